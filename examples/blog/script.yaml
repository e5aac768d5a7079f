# What the stand-in model does in the demo. The first step whose `when` matches is played.
# Its edits and commands are real, and so is all that the engine makes of them. The costs are made up.
version: 1
steps:
  # spec-loop: each spec becomes test cases.
  - when: {item: SPEC-1}
    say: Reading the spec and the code
    sleep: 1000ms
    cost: 0.04
    tokens: {input: 8000, output: 1000}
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
    say: Reading the spec and the code
    sleep: 1400ms
    cost: 0.03
    tokens: {input: 6000, output: 750}
    reply: |
      <decision>A word is whatever lies between spaces.</decision>
      <items to="tdd-loop">
      ## NEW-1: An excerpt keeps the first words
      Given 2 and "one two three", `excerpt` prints "one two...". A shorter text is left as it is.
      </items>
      <promise>DONE</promise>
  - when: {item: SPEC-3}
    say: Reading the spec and the code
    sleep: 1700ms
    cost: 0.02
    tokens: {input: 4000, output: 500}
    reply: |
      <items to="tdd-loop">
      ## NEW-1: Part of a minute counts as one
      Given 201 words, `minutes` prints 2.
      </items>
      <promise>DONE</promise>

  # tdd-loop, red. The engine checks that each new test really fails.
  - when: {stage: red, title: A slug is lower case}
    say: Writing a test that fails
    sleep: 700ms
    write:
      tests/slug.sh: |
        expect hello-world slug 'Hello World'
    cost: 0.03
    tokens: {input: 6000, output: 750}
    reply: &red The new test fails, as it should. <promise>DONE</promise>
  - when: {stage: red, title: Punctuation becomes}
    say: Writing a test that fails
    sleep: 700ms
    append:
      tests/slug.sh: |
        expect tips-tricks slug 'Tips & Tricks'
    cost: 0.02
    tokens: {input: 4000, output: 500}
    reply: *red
  - when: {stage: red, title: An excerpt keeps}
    say: Writing a test that fails
    sleep: 700ms
    write:
      tests/excerpt.sh: |
        expect 'one two...' excerpt 2 'one two three'
        expect 'one two' excerpt 2 'one two'
    cost: 0.03
    tokens: {input: 6000, output: 750}
    reply: *red
  - when: {stage: red, title: Part of a minute}
    say: Writing a test that fails
    sleep: 700ms
    append:
      tests/minutes.sh: |
        expect 2 minutes 201
    cost: 0.02
    tokens: {input: 4000, output: 500}
    reply: *red

  # tdd-loop, green. These two change the same line of lib/all.sh. Each then waits for the
  # other to have done so, so that the second to land meets a conflict on any machine. The wait is
  # bounded, for a run with one agent.
  - when: {stage: green, title: A slug is lower case}
    say: Writing lib/slug.sh
    sleep: 700ms
    write:
      lib/slug.sh: |
        # slug TITLE: the title as a part of a URL.
        blog_slug() {
            printf '%s\n' "$1" | tr 'A-Z ' 'a-z-'
        }
    run: &meet |
      parts=$(cd lib && ls | sed -n '/^all/!s/\.sh$//p' | tr '\n' ' ')
      list=$(sed "s/ in .*; do/ in ${parts% }; do/" lib/all.sh) && printf '%s\n' "$list" > lib/all.sh
      sh test.sh
      met=../demo-greens
      echo "$RALPH_ITEM_ID" >> "$met"
      tries=0
      while [ "$(wc -l < "$met")" -lt 2 ] && [ $((tries += 1)) -le 600 ]; do sleep 0.1; done
    cost: 0.05
    tokens: {input: 10000, output: 1250}
    reply: &green The tests pass. <promise>DONE</promise>
  - when: {stage: green, title: An excerpt keeps}
    say: Writing lib/excerpt.sh
    sleep: 700ms
    write:
      lib/excerpt.sh: |
        # excerpt COUNT TEXT: the first words of the text.
        blog_excerpt() {
            kept=$(printf '%s\n' "$2" | cut -d ' ' -f "1-$1")
            [ "$kept" = "$2" ] || kept="$kept..."
            printf '%s\n' "$kept"
        }
    run: *meet
    cost: 0.05
    tokens: {input: 10000, output: 1250}
    reply: *green
  - when: {stage: green, title: Punctuation becomes}
    say: Handling punctuation
    sleep: 700ms
    write:
      lib/slug.sh: |
        # slug TITLE: the title as a part of a URL.
        blog_slug() {
            printf '%s\n' "$1" | tr 'A-Z' 'a-z' | tr -cs 'a-z0-9\n' '-'
        }
    run: sh test.sh
    cost: 0.04
    tokens: {input: 8000, output: 1000}
    reply: *green

  # The first try breaks an older test and claims success anyway. The gate's output comes back in the
  # next prompt, and only then is the right version played.
  - when: {stage: green, title: Part of a minute, prompt: FAIL minutes 400}
    say: Reading the gate's output
    sleep: 700ms
    write:
      lib/minutes.sh: |
        # minutes WORDS: the reading time, at 200 words a minute, rounded up.
        blog_minutes() {
            echo $((($1 + 199) / 200))
        }
    run: sh test.sh
    cost: 0.04
    tokens: {input: 8000, output: 1000}
    reply: Adding one was wrong for whole minutes. <promise>DONE</promise>
  - when: {stage: green, title: Part of a minute}
    say: Adding a minute
    sleep: 700ms
    write:
      lib/minutes.sh: |
        # minutes WORDS: the reading time, at 200 words a minute, rounded up.
        blog_minutes() {
            echo $(($1 / 200 + 1))
        }
    cost: 0.03
    tokens: {input: 6000, output: 750}
    reply: That should do it. <promise>DONE</promise>

  # tdd-loop, refactor. Work that the merge queue sends back returns to this stage.
  - when: {stage: refactor, prompt: merge conflict in lib/all.sh}
    say: Resolving the conflict
    sleep: 1000ms
    run: |
      kept=$(sed '/^<<<<<<</,/^=======/d; /^>>>>>>>/d; s/ in .*; do/ in excerpt minutes slug; do/' lib/all.sh)
      printf '%s\n' "$kept" > lib/all.sh
      sh test.sh
    cost: 0.04
    tokens: {input: 8000, output: 1000}
    reply: Both sides added a command, so I kept both. <promise>DONE</promise>
  - when: {stage: refactor}
    say: Looking for things to tidy
    sleep: 500ms
    cost: 0.01
    tokens: {input: 2000, output: 250}
    reply: There is nothing to tidy. <promise>DONE</promise>

  # verify-loop. No test case covered the last sentence of the first spec.
  - when: {loop: verify-loop, title: URL slug, prompt: This is round 1.}
    say: Trying titles that no test covers
    sleep: 1000ms
    run: sh blog.sh slug 'Hello, World!'
    cost: 0.05
    tokens: {input: 10000, output: 1250}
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
    say: Checking each requirement
    sleep: 1000ms
    run: sh test.sh
    cost: 0.03
    tokens: {input: 6000, output: 750}
    reply: Every requirement is met. <promise>DONE</promise>

  - when: {loop: fix-loop, title: end with a hyphen}
    say: Reproducing the fault
    sleep: 1000ms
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
    tokens: {input: 10000, output: 1250}
    reply: Hyphens at either end are now trimmed. <promise>DONE</promise>

  - reply: "<promise>BLOCKED: the scripted model knows only the demo's items. Use a real one: ralph retry {{item.id}} && ralph run --cli claude</promise>"
