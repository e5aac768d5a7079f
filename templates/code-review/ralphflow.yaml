# Two reviews of a change that is on this branch: first what it does, then how well.
# Each change has a record under docs/reviews/.
version: 2
name: code-review
description: A change is reviewed against its requirements, then for quality, and mended

vars:
  # The command that runs the tests. The engine runs it, and work counts only when it agrees.
  test: ""

agent:
  cli: claude

# For one run. A run that reaches a limit stops, and the next one carries on.
limits:
  cost_usd: 25
  time: 8h
  launches: 100

loops:
  # Pins down the commits and what they were meant to do.
  collect-loop:
    order: 0
    prompt: 00-collect-loop/prompt.md
    tracker: 00-collect-loop/tracker.md
    data_files: [00-collect-loop/changesets.md]
    prefix: CS

  # Does it do what was asked? Gaps go to fix-loop, and it looks again.
  spec-review-loop:
    order: 1
    prompt: 01-spec-review-loop/prompt.md
    tracker: 01-spec-review-loop/tracker.md
    prefix: SPECREV
    for_each: collect-loop
    rounds: 3
    feeds: [fix-loop]

  # Is it well made? Starts only once the spec review has passed. Critical and Important
  # findings go to fix-loop; Minor ones stay in the record.
  quality-review-loop:
    order: 2
    prompt: 02-quality-review-loop/prompt.md
    tracker: 02-quality-review-loop/tracker.md
    prefix: QUALITY
    for_each: spec-review-loop
    rounds: 3
    feeds: [fix-loop]

  # Mends each finding, or declines it with evidence. The reviewer checks either way.
  fix-loop:
    order: 3
    prompt: 03-fix-loop/prompt.md
    tracker: 03-fix-loop/tracker.md
    data_files: [03-fix-loop/issues.md]
    prefix: ISSUE
    gate: "{{vars.test}}"
    allow_skip: true
