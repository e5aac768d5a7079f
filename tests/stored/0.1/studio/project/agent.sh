#!/bin/sh
prompt=$(cat)
case $RALPH_LOOP:$prompt in
pet:*) cat rex.txt ;;
home:*shed*) printf '%s\n' "$prompt" >heard && echo '<promise>DONE</promise>' ;;
home:*) echo 'Where does it sleep?' ;;
build:*oak*) printf '%s\n' "$prompt" >built && echo 'Built.' ;;
build:*) echo pine >planks && echo 'Sawn.' ;;
esac
