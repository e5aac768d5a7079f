# From a story to working code that you have approved.
version: 2
name: code-implementation
description: Stories become tasks, which are built in parallel and delivered for your approval

vars:
  # The command that runs the tests. The engine runs it, and work counts only when it agrees.
  test: ""

agent:
  cli: claude

# For one run. A run that reaches a limit stops, and the next one carries on.
limits:
  cost_usd: 40
  time: 8h
  launches: 200

loops:
  # Splits each story into tasks. It interviews you when a story is unclear.
  story-loop:
    order: 0
    prompt: 00-story-loop/prompt.md
    tracker: 00-story-loop/tracker.md
    data_files: [00-story-loop/stories.md]
    prefix: STORY
    feeds: [tasks-loop]
    agent:
      permissions: read

  # Builds each task. Tasks of one group stay with one agent.
  tasks-loop:
    order: 1
    prompt: 01-tasks-loop/prompt.md
    tracker: 01-tasks-loop/tracker.md
    data_files: [01-tasks-loop/tasks.md]
    prefix: TASK
    gate: "{{vars.test}}"
    allow_skip: true

  # Checks each finished story, then waits for your approval. Gaps, and the changes that
  # you ask for, become new tasks.
  delivery-loop:
    order: 2
    prompt: 02-delivery-loop/prompt.md
    tracker: 02-delivery-loop/tracker.md
    prefix: DELIVERY
    for_each: story-loop
    rounds: 3
    approval: true
    feeds: [tasks-loop]
    gate: "{{vars.test}}"
