version: 2
loops:
  work: {prompt: p.md, tracker: work.md}
  check: {prompt: p.md, tracker: check.md, for_each: work, feeds: [fix]}
  fix: {prompt: p.md, tracker: fix.md}
