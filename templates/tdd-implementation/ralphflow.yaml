# Test-driven development, with red and green proved by the engine.
version: 2
name: tdd-implementation
description: Specs become test cases, each built test-first, then verified and fixed

vars:
  # The command that runs the tests. The engine runs it, and work counts only when it agrees.
  test: ""

agent:
  cli: claude

# For one run. A run that reaches a limit stops, and the next one carries on.
limits:
  cost_usd: 40
  time: 8h
  launches: 300

loops:
  # Turns each spec into test cases, often one. It asks you when a spec is unclear.
  spec-loop:
    order: 0
    prompt: 00-spec-loop/prompt.md
    tracker: 00-spec-loop/tracker.md
    data_files: [00-spec-loop/specs.md]
    prefix: SPEC
    feeds: [tdd-loop]
    agent:
      permissions: read

  # Builds each case test-first, usually in one launch. Only a finished, green case lands.
  tdd-loop:
    order: 1
    prompt: 01-tdd-loop/prompt.md
    tracker: 01-tdd-loop/tracker.md
    data_files: [01-tdd-loop/test-cases.md]
    prefix: TC
    gate: "{{vars.test}}"
    protect: true      # a change to an existing test waits for your yes
    prove: true        # the engine runs the new test on the old code, where it has to fail
    allow_skip: true   # for a case that is covered already
    stages:
      - {name: red, expect: fail}
      - {name: green, freeze: red}
      - refactor

  # Checks each spec once its cases have landed. What it finds goes to fix-loop, and it
  # checks again. A spec that keeps failing is left for you.
  verify-loop:
    order: 2
    prompt: 02-verify-loop/prompt.md
    tracker: 02-verify-loop/tracker.md
    prefix: VERIFY
    for_each: spec-loop
    rounds: 3
    feeds: [fix-loop]
    gate: "{{vars.test}}"

  # Mends what verification found.
  fix-loop:
    order: 3
    prompt: 03-fix-loop/prompt.md
    tracker: 03-fix-loop/tracker.md
    data_files: [03-fix-loop/fixes.md]
    prefix: FIX
    gate: "{{vars.test}}"
    protect: true
    allow_skip: true
