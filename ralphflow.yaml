# The flow with which ralph is developed. To use it:
#   ralph add --loop plan-loop "What should change"
#   ralph run --agents 2
version: 2
name: ralph-development
description: A change to ralph is planned, built with its tests and docs, and reviewed

vars:
  check: cargo fmt --check && cargo clippy --all-targets -- -D warnings && cargo test

agent:
  cli: claude
  timeout: 1h
  idle_timeout: 30m   # a worktree's first build is slow

limits:
  cost_usd: 30
  time: 8h
  launches: 60

loops:
  plan-loop:
    order: 0
    prompt: flow/00-plan-loop/prompt.md
    tracker: flow/00-plan-loop/tracker.md
    data_files: [flow/00-plan-loop/changes.md]
    prefix: CHANGE
    feeds: [build-loop]
    agent:
      permissions: read

  build-loop:
    order: 1
    prompt: flow/01-build-loop/prompt.md
    tracker: flow/01-build-loop/tracker.md
    data_files: [flow/01-build-loop/tasks.md]
    prefix: TASK
    gate: {run: "{{vars.check}}", timeout: 30m}
    allow_skip: true

  review-loop:
    order: 2
    prompt: flow/02-review-loop/prompt.md
    tracker: flow/02-review-loop/tracker.md
    prefix: REVIEW
    for_each: plan-loop
    rounds: 3
    feeds: [build-loop]
    gate: {run: "{{vars.check}}", timeout: 30m}
