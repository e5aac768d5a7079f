#!/usr/bin/env bash
# fuzz/run.sh TARGET [SECONDS [LIBFUZZER_FLAG...]]: fuzzes one parser with libFuzzer, on stable Rust.
# An input that breaks a rule is saved in fuzz/findings/. With no arguments this only builds.
set -euo pipefail
cd "$(dirname "$0")"

host=$(rustc --print host-tuple)
coverage=(level=4 inline-8bit-counters pc-table trace-compares)
RUSTFLAGS="--cfg fuzzing -Cpasses=sancov-module ${coverage[*]/#/-Cllvm-args=-sanitizer-coverage-}" \
    cargo build --locked --release --examples --target "$host"
(($#)) || exit 0

target=$1 seconds=${2:-600}
seeds=seeds/$target
[[ $target == stream ]] && seeds=../src/agent/backend/streams
mkdir -p "corpus/$target" findings
exec "target/$host/release/examples/$target" "corpus/$target" "$seeds" -dict="words/$target" \
    -artifact_prefix="findings/$target-" -max_total_time="$seconds" -max_len=4096 -timeout=60 \
    -print_final_stats=1 "${@:3}"
