# Stands in for a model that follows a ralphflow prompt: it keeps the tracker itself, under the
# lock that those prompts take, and ends its turn by interrupting its parent.
# The prompt's `name=value` lines say what this loop's queue looks like.
# shellcheck shell=sh disable=SC2154

prompt=$(cat)
eval "$(echo "$prompt" | grep '^[a-z_]*=')"
flow=.ralph-flow/$app
tracker=$flow/$folder/tracker.md

# rewrite FILE AWK-ARGUMENTS...
rewrite() {
    file=$1 lock=$(dirname "$1")/.tracker-lock
    shift
    until (set -C && echo "$me $(date -u +%FT%TZ)" >"$lock") 2>/dev/null; do sleep 0.05; done
    awk "$@" "$file" >"$file.$me" && mv "$file.$me" "$file"
    rm "$lock"
}

# shellcheck disable=SC2016
add_under() { rewrite "$1" -v heading="## $2" -v line="$3" '{ print } $0 == heading { print line }'; }
# shellcheck disable=SC2016
replace() { rewrite "$tracker" -v old="$1" -v new="$2" '$0 != old { print } $0 == old && new { print new }'; }
queued() { sed -n "/^## $queue Queue/,/^## [^$]/p" "$tracker" | grep '^- \['; }
numbers() { sed -n "s/^## $from_id-\([0-9]*\):.*/\1/p" "$flow/$from"; }
progress_events() {
    cat .ralph-flow/.state/"$app"/runs/*/journal.jsonl | grep -c '"type":"progress"'
}

produce() {
    [ -z "$to" ] || printf '\n## %s-%s: Thing %s\n- [ ] A criterion, not an item\n' "$to_id" "$1" "$1" >>"$flow/$to"
    [ -z "$push" ] || add_under "$flow/$push/tracker.md" "$push_queue Queue" "- [ ] $push_id-$1: Thing $1$push_form"
}

if [ "$me" = solo ]; then
    line=$(queued | grep '^- \[ \]' | head -1)
else
    line=$(queued | grep -F "{agent: $me, status: in_progress}" | head -1)
fi
did=idle
if [ -n "$line" ]; then
    number=$(echo "$line" | sed 's/[^0-9]*\([0-9]*\).*/\1/')
    did=$id-$number
    events_before=$(progress_events)
    if [ "$closes" = moved ]; then
        add_under "$tracker" Delivered "- [x] $did: Thing $number"
        replace "$line" ""
    else
        replace "$line" "- [x] $did: Thing $number$closes"
    fi
    # ralph has to see the tick before the work that follows from it, and still wait for that.
    until [ "$(progress_events)" -gt "$events_before" ]; do sleep 0.02; done
    produce "$number"
elif [ -z "$(queued)" ] || [ "$rescans" = yes ] || echo "$prompt" | grep -q 'is new since'; then
    for number in $(numbers); do
        if [ "$closes" = never ]; then
            grep -q "saw $number" "$tracker" && continue
            produce "$number"
            echo "saw $number" >>"$tracker"
        else
            grep -q "$id-$number:" "$tracker" && continue
            add_under "$tracker" "$queue Queue" "- [ ] $id-$number: Thing $number$opens"
        fi
        did=scan
    done
fi
if [ "$did" = idle ] || [ "$closes" = never ]; then
    echo "<promise>$phrase</promise>" >>"$tracker"
fi
echo "$RALPHFLOW_LOOP $did" >>"$OUT/launches"
kill -INT $PPID
