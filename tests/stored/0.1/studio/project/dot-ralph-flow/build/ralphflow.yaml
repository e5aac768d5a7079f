version: 2
agent: {command: [sh, agent.sh]}
loops:
  build:
    prompt: prompt.md
    tracker: build.md
    requires: [pet]
    attempts: 1
    gate: {run: sh test.sh, report: junit.xml}
    gate_first: true
    record: result
    before:
      - {name: measure, run: echo once >> measured; echo 40, consent: Measure it?}
