# What the stand-in model does in the demo. The first step whose `when` matches is played.
# Its edits and commands are real, and so is all that the engine makes of them. The costs are made up.
version: 1
steps:
  # spec-loop: each spec becomes test cases.
  - when: {item: SPEC-1}
    sleep: 600ms
    cost: 0.04
    reply: |
      <items to="tdd-loop">
      ## NEW-1: A slug is lower case, with hyphens
      Given "Hello World", `slug` prints "hello-world".
      ## NEW-2: Punctuation becomes one hyphen
      Given "Tips & Tricks", `slug` prints "tips-tricks".
      **Depends on:** NEW-1
      </items>
      <promise>DONE</promise>
  - when: {item: SPEC-2}
    sleep: 800ms
    cost: 0.03
    reply: |
      <decision>A word is whatever lies between spaces.</decision>
      <items to="tdd-loop">
      ## NEW-1: An excerpt keeps the first words
      Given 2 and "one two three", `excerpt` prints "one two...". A shorter text is left as it is.
      </items>
      <promise>DONE</promise>
  - when: {item: SPEC-3}
    sleep: 1s
    cost: 0.02
    reply: |
      <items to="tdd-loop">
      ## NEW-1: Part of a minute counts as one
      Given 201 words, `minutes` prints 2.
      </items>
      <promise>DONE</promise>

  # tdd-loop, red. The engine checks that each new test really fails.
  - when: {stage: red, title: A slug is lower case}
    sleep: 400ms
    write:
      tests/slug.sh: |
        expect hello-world slug 'Hello World'
    cost: 0.03
    reply: &red The new test fails, as it should. <promise>DONE</promise>
  - when: {stage: red, title: Punctuation becomes}
    sleep: 400ms
    append:
      tests/slug.sh: |
        expect tips-tricks slug 'Tips & Tricks'
    cost: 0.02
    reply: *red
  - when: {stage: red, title: An excerpt keeps}
    sleep: 400ms
    write:
      tests/excerpt.sh: |
        expect 'one two...' excerpt 2 'one two three'
        expect 'one two' excerpt 2 'one two'
    cost: 0.03
    reply: *red
  - when: {stage: red, title: Part of a minute}
    sleep: 400ms
    append:
      tests/minutes.sh: |
        expect 2 minutes 201
    cost: 0.02
    reply: *red

  # tdd-loop, green. These two add a line at the same place in lib/all.sh. Each then waits for the
  # other to have done so, so that the second to land meets a conflict on any machine. The wait is
  # bounded, for a run with one agent.
  - when: {stage: green, title: A slug is lower case}
    sleep: 400ms
    write:
      lib/slug.sh: |
        # slug TITLE: the title as a part of a URL.
        blog_slug() {
            printf '%s\n' "$1" | tr 'A-Z ' 'a-z-'
        }
    append:
      lib/all.sh: |
        . ./lib/slug.sh
    run: &meet |
      sh test.sh
      met="$(git rev-parse --git-common-dir)/demo-greens"
      echo "$RALPH_ITEM_ID" >> "$met"
      tries=0
      while [ "$(wc -l < "$met")" -lt 2 ] && [ $((tries += 1)) -le 600 ]; do sleep 0.1; done
    cost: 0.05
    reply: &green The tests pass. <promise>DONE</promise>
  - when: {stage: green, title: An excerpt keeps}
    sleep: 400ms
    write:
      lib/excerpt.sh: |
        # excerpt COUNT TEXT: the first words of the text.
        blog_excerpt() {
            kept=$(printf '%s\n' "$2" | cut -d ' ' -f "1-$1")
            [ "$kept" = "$2" ] || kept="$kept..."
            printf '%s\n' "$kept"
        }
    append:
      lib/all.sh: |
        . ./lib/excerpt.sh
    run: *meet
    cost: 0.05
    reply: *green
  - when: {stage: green, title: Punctuation becomes}
    sleep: 400ms
    write:
      lib/slug.sh: |
        # slug TITLE: the title as a part of a URL.
        blog_slug() {
            printf '%s\n' "$1" | tr 'A-Z' 'a-z' | tr -cs 'a-z0-9\n' '-'
        }
    run: sh test.sh
    cost: 0.04
    reply: *green

  # The first try breaks an older test and claims success anyway. The gate's output comes back in the
  # next prompt, and only then is the right version played.
  - when: {stage: green, title: Part of a minute, prompt: FAIL minutes 400}
    sleep: 400ms
    write:
      lib/minutes.sh: |
        # minutes WORDS: the reading time, at 200 words a minute, rounded up.
        blog_minutes() {
            echo $((($1 + 199) / 200))
        }
    run: sh test.sh
    cost: 0.04
    reply: Adding one was wrong for whole minutes. <promise>DONE</promise>
  - when: {stage: green, title: Part of a minute}
    sleep: 400ms
    write:
      lib/minutes.sh: |
        # minutes WORDS: the reading time, at 200 words a minute, rounded up.
        blog_minutes() {
            echo $(($1 / 200 + 1))
        }
    cost: 0.03
    reply: That should do it. <promise>DONE</promise>

  # tdd-loop, refactor. Work that the merge queue sends back returns to this stage.
  - when: {stage: refactor, prompt: lib/all.sh}
    sleep: 600ms
    run: |
      kept=$(grep -v '^[<|=>]\{7\}' lib/all.sh) && printf '%s\n' "$kept" > lib/all.sh
      sh test.sh
    cost: 0.04
    reply: Both sides added a command, so I kept both. <promise>DONE</promise>
  - when: {stage: refactor}
    sleep: 300ms
    cost: 0.01
    reply: There is nothing to tidy. <promise>DONE</promise>

  # verify-loop. No test case covered the last sentence of the first spec.
  - when: {loop: verify-loop, title: URL slug, prompt: This is round 1.}
    sleep: 600ms
    run: sh blog.sh slug 'Hello, World!'
    cost: 0.05
    reply: |
      The tests pass, but the spec is not met.
      <items to="fix-loop">
      ## NEW-1: A slug can end with a hyphen
      Reproduce: sh blog.sh slug 'Hello, World!'
      Expected: hello-world
      Actual: hello-world-
      </items>
      <promise>AGAIN</promise>
  - when: {loop: verify-loop}
    sleep: 600ms
    run: sh test.sh
    cost: 0.03
    reply: Every requirement is met. <promise>DONE</promise>

  - when: {loop: fix-loop, title: end with a hyphen}
    sleep: 600ms
    write:
      lib/slug.sh: |
        # slug TITLE: the title as a part of a URL.
        blog_slug() {
            printf '%s\n' "$1" | tr 'A-Z' 'a-z' | tr -cs 'a-z0-9\n' '-' | sed 's/^-//; s/-$//'
        }
    append:
      tests/slug.sh: |
        expect hello-world slug '"Hello, World!"'
    run: sh test.sh
    cost: 0.05
    reply: Hyphens at either end are now trimmed. <promise>DONE</promise>

  - reply: "<promise>BLOCKED: the scripted model knows only the demo's items. Use a real one: ralph retry {{item.id}} && ralph run --cli claude</promise>"
