# Three views of a story, written to docs/specs/. No code is written.
# A small story gets the short form; put "Form: short" or "Form: full" in its text to choose.
version: 2
name: spec-workshop
description: Product, developer and tester views turn a story into a spec that is ready to build

agent:
  cli: claude

# For one run. A run that reaches a limit stops, and the next one carries on.
limits:
  cost_usd: 15
  time: 4h
  launches: 60

loops:
  # The product view. It interviews you when a story is unclear, and writes the whole of
  # a short form by itself.
  story-loop:
    order: 0
    prompt: 00-story-loop/prompt.md
    tracker: 00-story-loop/tracker.md
    data_files: [00-story-loop/stories.md]
    prefix: STORY
    feeds: [workshop-loop]

  # The developer view, then the tester view, each in a launch of its own.
  workshop-loop:
    order: 1
    prompt: 01-workshop-loop/prompt.md
    tracker: 01-workshop-loop/tracker.md
    data_files: [01-workshop-loop/views.md]
    prefix: VIEW
    stages: [developer, tester]

  # Is the spec ready to build? Gaps go back to workshop-loop.
  ready-loop:
    order: 2
    prompt: 02-ready-loop/prompt.md
    tracker: 02-ready-loop/tracker.md
    prefix: READY
    for_each: story-loop
    rounds: 3
    feeds: [workshop-loop]
    agent:
      permissions: read
