# shellcheck shell=sh
expect 2 minutes 400
