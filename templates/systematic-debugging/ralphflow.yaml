# No fix without a proven cause. Each bug has a case file under docs/debugging/.
version: 2
name: systematic-debugging
description: Reproduce a bug, prove its root cause by experiment, and only then fix it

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
  # Reproduces a bug and proposes one cause at a time. The bug stays open until one is
  # confirmed. After three are disproved, the fourth round asks you.
  investigate-loop:
    order: 0
    prompt: 00-investigate-loop/prompt.md
    tracker: 00-investigate-loop/tracker.md
    data_files: [00-investigate-loop/bugs.md]
    prefix: BUG
    rounds: 4
    feeds: [hypothesize-loop, fix-loop]

  # Tests one hypothesis, and writes the verdict in the bug's case file.
  hypothesize-loop:
    order: 1
    prompt: 01-hypothesize-loop/prompt.md
    tracker: 01-hypothesize-loop/tracker.md
    data_files: [01-hypothesize-loop/hypotheses.md]
    prefix: HYP

  # Fixes the confirmed cause. After three failed attempts the fix is left for you.
  fix-loop:
    order: 2
    prompt: 02-fix-loop/prompt.md
    tracker: 02-fix-loop/tracker.md
    data_files: [02-fix-loop/fixes.md]
    prefix: FIX
    gate: "{{vars.test}}"
    protect: true   # a change to an existing test waits for your yes
