version: 1
steps:
  - {when: {loop: notes}, run: ralph stop; sleep 1, reply: "<question>Who reads the notes?</question>"}
  - when: {item: TC-1}
    write: {cart.txt: cart}
    cost: 0.25
    tokens: {input: 60, output: 40}
    reply: "<decision>Prices are in cents.</decision>\n<promise>DONE</promise>"
  - {when: {item: TC-2}, write: {broken: "{{attempt}}"}, reply: <promise>DONE</promise>}
  - when: {item: TC-3}
    write: {prices.txt: theirs}
    reply: "<items>\n## NEW-1: Rounds prices\nTo the cent.\n</items>\n<promise>DONE</promise>"
  - {when: {item: TC-4}, reply: "<promise>SKIP: covered already</promise>"}
  - {when: {stage: red}, write: {tests/refund.sh: test -e refund.txt}, reply: <promise>DONE</promise>}
  - {when: {prompt: in full}, write: {refund.txt: refund}, reply: <promise>DONE</promise>}
  - {when: {stage: green}, reply: "<question>How much is refunded?</question>"}
  - {reply: <promise>DONE</promise>}
