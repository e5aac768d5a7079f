#!/bin/sh
# Usage: sh blog.sh COMMAND [ARGUMENT...]
set -eu
cd "$(dirname "$0")"
# shellcheck source=/dev/null
. ./lib/all.sh

name=${1:?usage: sh blog.sh COMMAND [ARGUMENT...]}
shift
if ! command -v "blog_$name" >/dev/null; then
    echo "unknown command: $name" >&2
    exit 2
fi
"blog_$name" "$@"
