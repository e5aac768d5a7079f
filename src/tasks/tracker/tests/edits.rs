//! Edits to a plain checklist.

use super::*;

fn after(text: &str, edits: &[Edit]) -> String {
    edited("tasks.md", text, edits).text().into()
}

fn question(text: &str, answer: Option<&str>) -> Note {
    Note::Question { text: text.into(), answer: answer.map(String::from) }
}

#[test]
fn a_claim_shows_on_the_line_beside_the_users_own_braces() {
    let tracker = edited("tasks.md", "- [ ] A-1: a {model: opus}  \r\n", &[claim("A-1")]);
    assert_eq!(
        tracker.text(),
        "- [ ] A-1: a {model: opus, agent: agent-1, status: in_progress, stage: red}  \r\n"
    );
    let item = &tracker.items()[0];
    assert_eq!((item.claimed_by.as_deref(), item.stage.as_deref()), (Some("agent-1"), Some("red")));
    assert_eq!(tracker.text_after(&[tick("A-1"), tick("missing")]), "- [x] A-1: a {model: opus}  \r\n");
}

#[test]
fn steps_are_ticked_and_reopened_with_their_item() {
    let text =
        "- [ ] 1. a\n  - [ ] step\n    - [-] deeper\n  - [ ]* extra\n  - [ ] 1.1 child\n    - [ ] its step\n";
    assert_eq!(marks(&edited("tasks.md", text, &[tick("1")])), "dddsoo");
    assert_eq!(marks(&edited("tasks.md", text, &[tick("1"), reopen("1")])), "ooosoo");
    assert_eq!(marks(&edited("tasks.md", text, &[skip("1", "")])), "ssssss");
}

#[test]
fn skipping_strikes_the_title_and_reopening_undoes_it() {
    let text = "- [ ] A-1: a\n  body\n";
    let tracker = edited("tasks.md", text, &[claim("A-1"), skip("A-1", "covered")]);
    assert_eq!(tracker.text(), "- [ ] ~~A-1: a~~\n  body\n  - Skipped (ralph): covered\n");
    assert_eq!(tracker.items()[0].mark, Mark::Skipped("covered".into()));
    assert_eq!(tracker.text_after(&[reopen("A-1")]), text);
}

#[test]
fn a_title_stays_apart_from_its_box_when_the_strike_between_them_goes() {
    for (text, reopened) in [
        ("- [ ]~~* a~~", "- [ ] * a"),
        ("- [-]~~(a)~~", "- [-] (a)"),
        ("- ~~[ ]*~~ a", "- [ ] * a"),
        ("- ~~[ ]~~ a", "- [ ] a"),
    ] {
        let id = plain(text).items()[0].id.clone();
        assert_eq!(after(text, &[reopen(&id)]), reopened);
    }
}

#[test]
fn nothing_is_written_into_a_block_that_only_begins_indented() {
    for block in [" ```\ncode\n```\n", " <!--\nremark\n-->\n"] {
        let text = format!("- [ ] A-1: a\n{block}");
        let tracker = edited("tasks.md", &text, &[add(None, "b", "", &[]), ask("A-1", "Why?")]);
        assert!(tracker.text().contains(block), "{}", tracker.text());
        assert_eq!((tracker.items().len(), &tracker.items()[0].mark), (2, &Mark::Waiting("Why?".into())));
    }
}

#[test]
fn an_item_is_added_above_a_comment_that_opens_in_mid_line_and_never_closes() {
    let tracker = edited("tasks.md", "# Plan\n<pre> <!-- draft\nmore", &[add(None, "a", "", &[])]);
    assert_eq!(marks(&tracker), "o");
}

#[test]
fn a_stray_strike_before_the_box_does_not_rename_a_skipped_item() {
    let tracker = edited("tasks.md", "~~- [ ] A-1: a\n", &[skip("A-1", "covered")]);
    assert_eq!((marks(&tracker).as_str(), tracker.items()[0].title.as_str()), ("s", "a"));
}

#[test]
fn anything_can_be_reopened() {
    for text in
        ["- [X] A-1: a", "- [?] A-1: a", "- [ ]* A-1: a", "# Optional\n- [x] A-1: a", "~~- [ ] A-1: a~~"]
    {
        assert_eq!(
            marks(&edited("tasks.md", text, &[reopen("A-1"), claim("A-1"), release("A-1")])),
            "o",
            "{text}"
        );
    }
    assert_eq!(after("- [ ]* A-1: a", &[reopen("A-1"), tick("A-1")]), "- [x]* A-1: a");
}

#[test]
fn a_failure_lasts_until_a_retry_or_a_hand_edit() {
    let round = Edit::SetRound { id: "A-1".into(), round: 2 };
    let failed = edited(
        "tasks.md",
        "- [ ] A-1: a",
        &[round, fail("A-1", "old"), fail("A-1", "red\n\ngate"), release("A-1")],
    );
    assert_eq!(
        failed.text(),
        "- [ ] A-1: a {status: failed, round: 2}\n  - Failed (ralph): red\n    >\n    > gate"
    );
    assert_eq!((&failed.items()[0].mark, failed.items()[0].round), (&Mark::Failed("red\n\ngate".into()), 2));
    assert_eq!(marks(&plain(&failed.text().replace(" {status: failed, round: 2}", ""))), "o");
    assert_eq!(marks(&plain(&failed.text().replace("status: failed", "status: pending"))), "o");
    let retry = Edit::Reopen { id: "A-1".into(), hint: Some("use UTC".into()) };
    assert_eq!(failed.text_after(&[retry]), "- [ ] A-1: a\n  - Note (ralph): use UTC");
}

#[test]
fn a_question_is_answered_by_command_or_by_typing_under_it() {
    let asked = edited("tasks.md", "- [ ] A-1: a\n  - body\n- [ ] b\n", &[ask("A-1", "Which?\nA or B")]);
    let note = "  - Question (ralph): Which?\n    > A or B\n  - Answer:\n";
    assert_eq!(asked.text(), format!("- [ ] A-1: a {{status: waiting}}\n  - body\n{note}- [ ] b\n"));
    assert_eq!(asked.items()[0].mark, Mark::Waiting("Which?\nA or B".into()));

    let typed = [
        "  - Answer: B\n",
        "  - Answer:B\n",
        "  - Answer:\n    B\n",
        "  - Answer:\n\n\tB\n",
        "  B\n",
        "  B\n  - Answer:\n",
    ];
    let typed = typed.map(|typed| asked.text().replace("  - Answer:\n", typed));
    for text in typed.into_iter().chain([asked.text_after(&[answer("A-1", "B")])]) {
        let tracker = plain(&text);
        assert_eq!(marks(&tracker), "oo", "{text}");
        assert_eq!(tracker.items()[0].notes, [question("Which?\nA or B", Some("B"))], "{text}");
        assert_eq!(tracker.body(0), "- body");
        assert_eq!(tracker.text_after(&[tick("A-1")]), "- [x] A-1: a\n  - body\n- [ ] b\n");
    }
}

#[test]
fn answering_an_item_that_asked_nothing_reopens_it_with_a_hint() {
    let tracker = edited("tasks.md", "- [?] A-1: a", &[answer("A-1", "go on")]);
    assert_eq!(
        (marks(&tracker).as_str(), &tracker.items()[0].notes[..]),
        ("o", &[Note::Hint("go on".into())][..])
    );
}

#[test]
fn notes_stay_with_their_own_item() {
    for text in [
        "1. [ ] 1. a\n  - [ ] 1.1 b",
        "> - [ ] 1. a\n>\n>   - [ ] 1.1 b",
        "- [ ] 1. a\n  - [ ] 1.1 b\n    ```\n    open",
    ] {
        let tracker = plain(&plain(text).text_after(&[
            ask("1", "up\nper"),
            fail("1.1", "low\ner"),
            add(None, "c", "", &[]),
        ]));
        let found: Vec<_> = tracker.items().iter().map(|item| item.mark.clone()).collect();
        assert_eq!(
            found,
            [Mark::Waiting("up\nper".into()), Mark::Failed("low\ner".into()), Mark::Open],
            "{text}"
        );
    }
}

#[test]
fn a_box_that_a_person_ticked_outranks_the_run() {
    let ticked = after("- [ ] A-1: a\n", &[claim("A-1")]).replace("[ ]", "[X]");
    for edit in [release("A-1"), fail("A-1", "red"), claim("A-1"), tick("A-1")] {
        assert_eq!(after(&ticked, &[edit]), "- [X] A-1: a\n");
    }
}

#[test]
fn a_new_item_goes_where_it_will_run() {
    for (text, expected) in [
        ("", "- [ ] new\n"),
        ("# Plan\n", "# Plan\n\n- [ ] new\n"),
        ("* [ ] a\r\n  body\r\n\r\nThe end", "* [ ] a\r\n  body\r\n* [ ] new\r\n\r\nThe end"),
        ("- [ ] a\n## Future\n- [ ] b", "- [ ] a\n- [ ] new\n## Future\n- [ ] b"),
        ("## Future\n- [ ] b", "- [ ] new\n\n## Future\n- [ ] b"),
        ("1. [ ] a\n  ```\n  open", "1. [ ] a\n\n- [ ] new\n  ```\n  open"),
        ("Text\n```\nopen", "Text\n\n- [ ] new\n```\nopen"),
    ] {
        assert_eq!(after(text, &[add(None, "new", "", &[])]), expected);
    }
}

#[test]
fn repeating_an_addition_adds_nothing_but_a_clash_loses_nothing() {
    let first = add(Some("A-1"), "a", "```sh\n# run\n```", &[]);
    let tracker = plain(&plain("").text_after(&[first.clone(), first.clone()]));
    assert_eq!(tracker.text_after(&[first]), "- [ ] A-1: a\n  ```sh\n  # run\n  ```\n");
    assert_eq!(plain(&tracker.text_after(&[add(Some("A-1"), "b", "", &[])])).items()[1].id, "A-1~2");
}

#[test]
fn a_tick_never_turns_a_box_into_a_link() {
    let tracker = plain("- [ ](later) Print\n");
    assert_eq!(tracker.text_after(&[tick(&tracker.items()[0].id)]), "- [x] (later) Print\n");
}

#[test]
fn a_note_in_a_deep_quote_is_no_conflict_marker() {
    assert_eq!(marks(&edited("tasks.md", ">>>>>>>- [ ] A-1: a\n", &[fail("A-1", "why")])), "f");
}

#[test]
fn a_new_item_never_parts_a_heading_from_its_underline() {
    let tracker =
        edited("tracker.md", "## Queue\n\nNotes\n-----\n- [ ] text\n", &[add(None, "new", "", &[])]);
    assert_eq!(tracker.text(), "## Queue\n\n- [ ] new\n\nNotes\n-----\n- [ ] text\n");
}
