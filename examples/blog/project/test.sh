#!/bin/sh
# Runs tests/*.sh, each a list of `expect OUTPUT COMMAND [ARGUMENT...]` lines.
cd "$(dirname "$0")" || exit 1
passed=0
failed=0

expect() {
    wanted=$1
    shift
    got=$(sh blog.sh "$@" 2>&1)
    if [ "$got" = "$wanted" ]; then
        passed=$((passed + 1))
    else
        failed=$((failed + 1))
        echo "FAIL $*: expected '$wanted', got '$got'"
    fi
}

for file in tests/*.sh; do
    # shellcheck source=/dev/null
    . "./$file"
done
echo "$passed passed, $failed failed"
[ "$failed" -eq 0 ]
