# shellcheck shell=sh source=/dev/null disable=SC1091
. ./lib/minutes.sh
