# From a question to a document with sources. Everything is written under docs/research/.
version: 2
name: research
description: A question becomes topics, sourced findings, an argument and a checked document

agent:
  cli: claude

# For one run. A run that reaches a limit stops, and the next one carries on.
limits:
  cost_usd: 25
  time: 8h
  launches: 100

loops:
  # Splits each brief into topics. It interviews you when a brief is unclear.
  discovery-loop:
    order: 0
    prompt: 00-discovery-loop/prompt.md
    tracker: 00-discovery-loop/tracker.md
    data_files: [00-discovery-loop/briefs.md]
    prefix: BRIEF
    feeds: [research-loop]

  # Studies the topics in parallel. To use the web, the CLI must allow its own search and
  # fetch tools: see agent.args and agent.allowed_tools.
  research-loop:
    order: 1
    prompt: 01-research-loop/prompt.md
    tracker: 01-research-loop/tracker.md
    data_files: [01-research-loop/topics.md]
    prefix: TOPIC

  # Draws a brief's findings into an argument, or sends gaps back as new topics.
  story-loop:
    order: 2
    prompt: 02-story-loop/prompt.md
    tracker: 02-story-loop/tracker.md
    prefix: STORY
    for_each: discovery-loop
    rounds: 3
    feeds: [research-loop]

  # Writes the document, and traces each of its claims to a source.
  document-loop:
    order: 3
    prompt: 03-document-loop/prompt.md
    tracker: 03-document-loop/tracker.md
    prefix: DOC
    for_each: story-loop
    rounds: 3
    feeds: [research-loop]
