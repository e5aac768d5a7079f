version: 2
name: shop
agent: {cli: script, script: script.yaml}
limits: {attempts: 2, calls_per_hour: 100}
loops:
  build:
    order: 1
    prompt: prompt.md
    tracker: build/tracker.md
    data_files: [build/cases.md]
    gate: test ! -e broken
    worktree: {setup: touch installed}
    allow_skip: true
  refunds:
    order: 2
    prompt: prompt.md
    tracker: refunds.md
    gate: "! grep -qs refund tests/refund.sh || test -e refund.txt"
    worktree: {strategy: shared}
    stages: [{name: red, expect: fail}, {name: green, freeze: red}]
  notes:
    order: 3
    prompt: prompt.md
