version: 2
agent: {command: [sh, agent.sh]}
loops:
  pet:
    order: 1
    prompt: prompt.md
    tracker: pet.md
    conversation: true
    outputs: {pet: {schema: {type: object, required: [name]}}}
  home:
    order: 2
    prompt: prompt.md
    tracker: home.md
    conversation: true
