# shellcheck shell=sh source=/dev/null disable=SC2043
for part in minutes; do
    . "./lib/$part.sh"
done
