# From an idea to an approved design and a plan, under docs/designs/. No code is written.
version: 2
name: design-review
description: An idea is scoped, designed against alternatives, reviewed, approved and planned

agent:
  cli: claude

# For one run. A run that reaches a limit stops, and the next one carries on.
limits:
  cost_usd: 25
  time: 8h
  launches: 100

loops:
  # Finds the problem behind an idea. It interviews you when that is unclear.
  explore-loop:
    order: 0
    prompt: 00-explore-loop/prompt.md
    tracker: 00-explore-loop/tracker.md
    data_files: [00-explore-loop/ideas.md]
    prefix: IDEA
    feeds: [design-loop]
    agent:
      permissions: read

  # Weighs alternatives and writes the design, or revises it after a review.
  design-loop:
    order: 1
    prompt: 01-design-loop/prompt.md
    tracker: 01-design-loop/tracker.md
    data_files: [01-design-loop/designs.md]
    prefix: DESIGN

  # Reviews the design with fresh eyes, then waits for your approval. Its objections, and
  # the changes that you ask for, go back to design-loop.
  review-loop:
    order: 2
    prompt: 02-review-loop/prompt.md
    tracker: 02-review-loop/tracker.md
    prefix: REVIEW
    for_each: explore-loop
    rounds: 3
    approval: true
    feeds: [design-loop]
    agent:
      permissions: read

  # Turns an approved design into a checklist that `ralph run FILE` can build.
  plan-loop:
    order: 3
    prompt: 03-plan-loop/prompt.md
    tracker: 03-plan-loop/tracker.md
    prefix: PLAN
    for_each: review-loop
