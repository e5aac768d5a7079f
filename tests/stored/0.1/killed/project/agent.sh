prompt=$(cat)
case $RALPH_ITEM_ID in
A-2) echo half >> basket.txt; [ -e "$OUT/go" ] || { touch "$OUT/busy"; sleep 600; } ;;
A-3) echo draft > currency.txt; echo "$prompt" | grep -q Euros || { echo '<question>Which currency?</question>'; exit; } ;;
esac
echo "$RALPH_ITEM_ID" >> "$OUT/finished"
echo work > "$RALPH_ITEM_ID.txt"
echo '<promise>DONE</promise>'
