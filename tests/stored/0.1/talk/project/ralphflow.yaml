version: 2
loops:
  talk:
    prompt: prompt.md
    tracker: tasks.md
    conversation: true
    record: history
    before: [{name: hint, run: echo it barks, consent: "May I look?"}]
    outputs: {pet: {schema: {required: [name]}}}
