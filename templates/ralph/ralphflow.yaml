# The classic loop: the same prompt again and again, in your checkout, until the plan is done.
version: 2
name: ralph
description: One loop over a plan that the agent keeps itself, ending each turn with a status block

vars:
  # The command that runs the tests. The engine runs it, and work counts only when it agrees.
  test: ""

agent:
  cli: claude

# For one run. A run that reaches a limit stops, and the next one carries on.
limits:
  cost_usd: 20
  time: 8h
  launches: 50

loops:
  # The agent picks a task and ticks it. An open box outranks its exit signal.
  ralph-loop:
    order: 0
    prompt: 00-ralph-loop/prompt.md
    tracker: 00-ralph-loop/tracker.md
    prefix: TASK
    tracked_by: agent
    gate: "{{vars.test}}"
