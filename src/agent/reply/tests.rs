use proptest::prelude::*;

use super::*;

const DONE: &str = "<promise>DONE</promise>";

fn read(text: &str) -> Reply {
    parse(text, "Do the work.", None)
}

#[test]
fn a_promise_counts_alone_on_its_line_or_after_the_last_sentence() {
    for text in [
        DONE,
        "Work.\r\n<promise>DONE</promise>\r\nMore words.",
        "\u{feff}  **<promise>done</promise>**\u{a0}",
        "`<promise>DONE</promise>`",
        "```<promise>DONE</promise>```",
        "< PROMISE >  Done </ Promise >",
        "<promise>\nDONE\n</promise>",
        "<promise>**DONE**</promise>",
        "All tests pass. <promise>DONE</promise>\n\n",
        "It works (really!) `<promise>DONE</promise>`",
        "I had no <question> to ask. <promise>DONE</promise>",
        "<decision>Kept it.</decision> <promise>DONE</promise>",
        "<promise>DONE</promise><decision>Kept it.</decision>",
        "````\n```\n````\n<promise>DONE</promise>\n<promise>DONE</promise>",
        "50%\r100%\r<promise>DONE</promise>",
    ] {
        assert_eq!(read(text).promise, Some(Promise::Done), "{text:?}");
    }
}

#[test]
fn a_promise_that_is_only_mentioned_does_nothing() {
    for text in [
        "",
        "done, all complete, finished",
        "DONE",
        "I will print <promise>DONE</promise>",
        "I cannot say: <promise>DONE</promise>",
        "Not yet, e.g. <promise>DONE</promise>",
        "Stuck. <promise>DONE</promise> would be a lie.",
        "Stuck. <promise>DONE</promise>\nwould be a lie.",
        "<promise>DONE</promise> is what I would say.",
        "It prints `ok. <promise>DONE</promise>`",
        "\"<promise>DONE</promise>\"",
        "~~<promise>DONE</promise>~~",
        "> <promise>DONE</promise>",
        "- > Fine. <promise>DONE</promise>",
        "```\n<promise>DONE</promise>\n```",
        "~~~text\n```\n<promise>DONE</promise>",
        "````md\n```\n<promise>DONE</promise>\n```\n````",
        "1. ```sh\n   <promise>DONE</promise>\n   ```",
    ] {
        assert_eq!(read(text), Reply::default(), "{text:?}");
    }
}

#[test]
fn each_promise_has_its_meaning() {
    let promise =
        |word: &str| parse(&format!("<promise>{word}</promise>"), "", Some("ALL  TASKS DONE")).promise;
    assert_eq!(promise("all tasks done"), Some(Promise::Done));
    assert_eq!(promise("AGAIN"), Some(Promise::Again));
    assert_eq!(promise("SKIP: see `a<b`"), Some(Promise::Skip("see `a<b`".into())));
    assert_eq!(promise("blocked — no key,\nno login"), Some(Promise::Blocked("no key,\nno login".into())));
    assert_eq!(promise("BLOCKED"), Some(Promise::Blocked("no reason given".into())));
    for word in ["NOT DONE", "DONE soon", "SKIPPER", "ALL TASKS", ""] {
        assert_eq!(promise(word), None, "{word}");
    }
}

#[test]
fn an_empty_completion_phrase_is_no_phrase() {
    assert_eq!(parse("<promise></promise>", "", Some("")).promise, None);
    assert_eq!(parse("<promise> </promise>", "", Some(" ")).promise, None);
}

#[test]
fn unknown_and_contradictory_promises_are_problems() {
    assert!(read("<promise>FINISHED</promise>").problems[0].contains("FINISHED"));
    let reply = read("<promise>DONE</promise>\n<promise>BLOCKED: no key</promise>");
    assert_eq!(reply.promise, None);
    assert!(reply.problems[0].contains("both DONE and BLOCKED"));
}

const PROMPT: &str = "Fix the parser.\n\nAsk like this:\n<question>Which one?</question>\n\
    <decision>What you chose</decision>\n<items to=\"fix-loop\">\n## NEW-1: title\n**Depends on:** None\n</items>\n\
    <promise>DONE</promise>\nThen report:\n---RALPH_STATUS---\nEXIT_SIGNAL: true\n---END_RALPH_STATUS---\n\
    Say this when the work is all finished.\n<promise>DONE</promise>\n";

#[test]
fn an_echo_of_the_prompt_does_nothing() {
    let crlf = PROMPT.replace('\n', "\r\n");
    let indented = PROMPT.replace('\n', "\n  ");
    let tail = &PROMPT[PROMPT.find("Say this").unwrap()..];
    let head = &PROMPT[..PROMPT.find("## NEW").unwrap()];
    let framed = format!("You said: {PROMPT}\nI cannot.");
    for text in [PROMPT, &PROMPT.repeat(2), &crlf, &indented, tail, head, &framed, &markdown::squeeze(tail)] {
        assert_eq!(parse(text, PROMPT, None), Reply::default(), "{text:?}");
    }
    let one_line = "Stop here. <promise>DONE</promise>";
    assert_eq!(parse(one_line, &format!("Work.\n{one_line}\nThanks."), None), Reply::default());
}

#[test]
fn giving_what_the_prompt_shows_is_no_echo() {
    let like_the_example = "<items to=\"fix-loop\">\n## NEW-1: Mine\n**Depends on:** None\n</items>\n";
    for before in ["", "Fixed it.\n", PROMPT, like_the_example] {
        assert_eq!(
            parse(&format!("{before}{DONE}"), PROMPT, None).promise,
            Some(Promise::Done),
            "{before:?}"
        );
    }
    let block = "Finished.\n---RALPH_STATUS---\nEXIT_SIGNAL: true\n---END_RALPH_STATUS---";
    assert_eq!(parse(block, PROMPT, None).status.unwrap().exit_signal, Some(true));

    let open_fence = "Fix this:\n```\nbroken";
    assert_eq!(parse(&format!("{open_fence}{DONE}"), open_fence, None).promise, Some(Promise::Done));
    assert_eq!(parse(DONE, "DONE", None).promise, Some(Promise::Done));
}

#[test]
fn questions_and_decisions_are_collected() {
    let reply = read(
        "One thing: <question>Which `</question>` port?</question>\n<QUESTION>\nTabs\r\nor spaces?\n</QUESTION>\n\
         - <decision>Used UTC</decision> and <decision>Used UTC</decision>\n<question> </question>",
    );
    assert_eq!(reply.questions, ["Which `</question>` port?", "Tabs\nor spaces?"]);
    assert_eq!(reply.decisions, ["Used UTC"]);
}

#[test]
fn no_tag_counts_in_a_fence_a_quote_or_inline_code() {
    for tag in ["<question>Why?</question>", "<decision>So.</decision>", "<items>## NEW-1: a</items>"] {
        assert_ne!(read(tag), Reply::default());
        for text in
            [format!("```\n{tag}\n```"), format!("> {tag}"), format!("`{tag}`"), format!("A ``{tag}`` b")]
        {
            assert_eq!(read(&text), Reply::default(), "{text:?}");
        }
    }
}

#[test]
fn items_keep_their_text_whatever_it_holds() {
    let body = "Given\n```\n## NEW-9: no\n</items>\n```\n## Notes\n### AC-1: x\n<promise>BLOCKED</promise>";
    let reply = read(&format!(
        "Cases: <items to='tdd-loop'>\n## NEW-1: First\n\n{body}\n\n### **new-2: Second**\n</items>\n\
         <items>\n  ## TC-7: Third\n  **Depends on:** NEW-2, SPEC-1\n</items>\n{DONE}"
    ));
    let seen: Vec<_> = (reply.items.iter())
        .map(|item| (item.to.as_deref(), item.draft_id.as_deref().unwrap(), &*item.title, &*item.body))
        .collect();
    let expected = [
        (Some("tdd-loop"), "NEW-1", "First", body),
        (Some("tdd-loop"), "NEW-2", "Second", ""),
        (None, "TC-7", "Third", "**Depends on:** NEW-2, SPEC-1"),
    ];
    assert_eq!(seen, expected);
    assert_eq!(reply.promise, Some(Promise::Done));
    assert_eq!(read(&format!("<items to=\"a\">\n</items>\n{DONE}")).promise, Some(Promise::Done));
}

#[test]
fn malformed_items_cost_the_promise_and_say_why() {
    let many: String = (0..1001).map(|number| format!("## NEW-{number}: a\n")).collect();
    for (block, why) in [
        ("<items to=\"a\">\n## NEW-1: a", "never closed"),
        ("<items>\n- a\n- b\n</items>", "holds no item"),
        ("<items loop=\"a\">\n## NEW-1: a\n</items>", "not understood"),
        ("<items>\n## NEW-1:\n</items>", "needs a title"),
        ("<items>\n## NEW-1: a\n## NEW-1: b\n</items>", "Two items"),
        ("<items>\n## NEW-1: a\nDepends on: NEW-3\n</items>", "NEW-3"),
        ("<items>\n## NEW-1: a\nDepends on: NEW-2\n## NEW-2: b\n- **Depends on:** NEW-1\n</items>", "circle"),
        (&format!("<items>\n{many}</items>"), "at most 1000"),
        ("<question>Which?", "never closed"),
        ("## NEW-1: a\n</items>", "closes nothing"),
        ("<items>\n## NEW-1: a\n</items>\n## NEW-2: b\n</items>", "closes nothing"),
        ("or the other?</question>", "closes nothing"),
    ] {
        let reply = read(&format!("{block}\n{DONE}"));
        assert!(reply.problems[0].contains(why), "{:?}", reply.problems);
        assert_eq!((reply.promise, reply.items), (None, vec![]));
    }
}

#[test]
fn an_end_tag_that_is_only_mentioned_costs_nothing() {
    for text in [
        "I added the </items> that the XML lacked.",
        "It ends in `</items>`",
        "```\n</items>\n```",
        "> </items>",
    ] {
        assert_eq!(read(&format!("{text}\n{DONE}")).promise, Some(Promise::Done), "{text}");
    }
}

#[test]
fn what_is_dropped_is_judged_alike_however_it_arrives() {
    for (start, is_missed) in [
        ("log\nlog\n<items>\n## NEW-1: a\n</items>\nlog\n", true),
        ("log\nlog\nSo: <question>Why?</question>", true),
        ("log\n~~~\nlog\n</items>\n~~~\nAsk in `<question>…</question>`.\n<b>log</b>\n", false),
    ] {
        for size in 1..=start.len() {
            let mut dropped = Dropped::default();
            start.as_bytes().chunks(size).for_each(|bytes| dropped.read(bytes));
            assert_eq!(dropped.misleads(DONE), is_missed, "{start:?} in pieces of {size}");
        }
    }
}

#[test]
fn counts_and_lengths_are_limited() {
    let tags = |name: &str| (0..300).map(|number| format!("<{name}>{number}</{name}>\n")).collect::<String>();
    assert_eq!(read(&tags("decision")).decisions.len(), MAX_DECISIONS);
    assert!(read(&tags("question")).problems[0].contains("at most 50"));
    let long = read(&format!("<question>{}</question>", "é".repeat(MAX_NOTE_BYTES)));
    assert_eq!(long.questions[0].len(), MAX_NOTE_BYTES + '…'.len_utf8());
}

fn status(text: &str) -> Option<StatusBlock> {
    read(text).status
}

#[test]
fn a_status_block_is_read_with_extra_fields_and_decoration() {
    let expected = StatusBlock {
        exit_signal: Some(false),
        status: Some(Status::Blocked),
        tests_failing: true,
        test_only: true,
        recommendation: "Ask: which key?".into(),
    };
    let fields = "STATUS: BLOCKED\r\nMOOD: low\nTESTS_STATUS: failing (2)\n- **WORK_TYPE:** TESTING\n\n\
        EXIT_SIGNAL: `False`\nRECOMMENDATION: Ask: which key?\n";
    for text in [
        format!("Work.\n---RALPH_STATUS---\n{fields}---END_RALPH_STATUS---\nBye."),
        format!("---RALPH_STATUS---\nstray words\n{fields}---END_RALPH_STATUS---"),
        format!("```\n---RALPH_STATUS---\n{fields}---END_RALPH_STATUS---\n```\n"),
        format!("RALPH_STATUS:\n{fields}And later on\nEXIT_SIGNAL: true"),
    ] {
        assert_eq!(status(&text).as_ref(), Some(&expected), "{text}");
    }
}

#[test]
fn the_last_status_block_wins_and_a_malformed_one_signals_nothing() {
    let block = |fields: &str| format!("---RALPH_STATUS---\n{fields}\n---END_RALPH_STATUS---\n");
    let exit = block("EXIT_SIGNAL: true");
    assert_eq!(status(&(exit.clone() + &block("EXIT_SIGNAL: false"))).unwrap().exit_signal, Some(false));
    for fields in [
        "EXIT_SIGNAL: true | false\nSTATUS: COMPLETE | BLOCKED",
        "EXIT_SIGNAL: not true",
        "X_STATUS: COMPLETE",
    ] {
        assert_eq!(status(&block(fields)), Some(StatusBlock::default()), "{fields}");
    }
    let example = format!("```\n{exit}```\nis what I will say later.");
    for text in
        ["EXIT_SIGNAL: true", &block("garbled"), &example, &format!("> {}", exit.replace('\n', "\n> "))]
    {
        assert_eq!(status(text), None, "{text}");
    }
    assert_eq!(read(&format!("RALPH_STATUS:\nSTATUS: COMPLETE\n{DONE}")).promise, Some(Promise::Done));
}

fn pieces() -> impl Strategy<Value = String> {
    let pieces = "<promise>|</promise>|<promise>DONE</promise>|<question>|</question>|<items to=\"a\">|</items>|\
        ## NEW-1: é|Depends on: NEW-1|RALPH_STATUS:|STATUS: COMPLETE|---END_RALPH_STATUS---|`|```|> |<|Fine. |\
        \n|\n|\n|\n|\r| |\u{a0}|*";
    prop::collection::vec(prop::sample::select(pieces.split('|').collect::<Vec<_>>()), 0..40)
        .prop_map(|all| all.concat())
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: prop::test_runner::RngSeed::Fixed(7), ..Default::default() })]

    #[test]
    fn any_prompt_echoed_is_silent_and_hides_no_promise_after_it(text in pieces(), other in pieces()) {
        let prompt = format!("Do this.\n{text}");
        prop_assert_eq!(parse(&prompt, &prompt, None), Reply::default());
        prop_assert_eq!(parse(&format!("{prompt}\n{DONE}"), &prompt, None).promise, Some(Promise::Done));
        let reply = parse(&other, &prompt, None);
        prop_assert!(reply.problems.is_empty() || reply.promise.is_none());
    }
}
