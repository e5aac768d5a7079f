use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;

use super::*;

#[rustfmt::skip]
const PIECES: &[&str] = &[
    "\n", "\n", "\n", "\n\n", "\r", " ", "  ", "\t", "\u{a0}", "a", "é实", "\\", "- ", "* ", "1. ", "> ", "[ ] ", "[x] ", "- [ ] ",
    "[P]", "# ", "## ", "#", "## B-7: ", "### ", "```", "```sh", "\n```\n", "~~~", "~~", "<!--", "-->", "<pre>", "---", "===", "|", "**",
    " {completed}", " {status: failed}", "{", "}", "B-7: ", "T012 ", "2.1 ", "Depends on: B-7", "(depends on B-7)", "&#10;", "&#38;",
    "&", "- Answer: ", "- Failed (ralph): ", "- After (ralph): B-7", "<<<<<<< ", "<!-- ralph v9 queued: -->", "\0", "\u{1b}",
    "\u{2028}", "☐", ":",
];

fn soup() -> impl Strategy<Value = String> {
    vec(select(PIECES), 0..14).prop_map(|pieces| pieces.concat())
}

/// Any text, but for the spaces around it, at the ends of its lines, and CRLF.
fn hostile() -> impl Strategy<Value = String> {
    let tidy =
        |text: String| text.split('\n').map(str::trim_end).collect::<Vec<_>>().join("\n").trim().to_owned();
    soup().prop_map(tidy).prop_filter("has text", |text| !text.is_empty())
}

/// A checklist, and the same with every item ticked.
fn checklist() -> impl Strategy<Value = (String, String)> {
    let before =
        select(&["", "", "\n", "# Phase 1\n", "Some prose\n", "```\n- [x] code\n```\n", "<!-- c -->\n"][..]);
    let bullet = select(&["- ", "* ", "1. ", " - ", "  - ", "\t- ", "> - ", "-\u{a0}"][..]);
    let mark = select(&[" ", "", "-", "/"][..]);
    let title = select(
        &[
            " a",
            " A-1: é",
            " 2.1 b  ",
            "* c",
            " `{a: b}`",
            " d {model: m}\t",
            " e { group: g }",
            " ~~f~~ g~",
            " h~~ i",
        ][..],
    );
    let body = select(&["", "", "\n      body", "\n\n      - more\n      ```\n      x\n      ```"][..]);
    let end = select(&["\n", "\r\n"][..]);
    (vec((before, bullet, mark, title, body, end), 1..7), any::<bool>()).prop_map(|(items, final_newline)| {
        let write = |ticked: bool| {
            let mut text = String::new();
            for (before, bullet, mark, title, body, end) in &items {
                text += &format!("{before}{bullet}[{}]{title}{body}{end}", if ticked { "x" } else { mark });
            }
            if final_newline { text } else { text.trim_end_matches(['\r', '\n']).into() }
        };
        (write(false), write(true))
    })
}

fn for_each(tracker: &Tracker, edit: impl Fn(&str) -> Edit) -> Tracker {
    plain(&tracker.text_after(&tracker.items().iter().map(|item| edit(&item.id)).collect::<Vec<_>>()))
}

fn config() -> ProptestConfig {
    ProptestConfig { rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..ProptestConfig::default() }
}

proptest! {
    #![proptest_config(config())]

    #[test]
    fn edits_change_no_other_byte((text, ticked) in checklist(), note in hostile()) {
        let tracker = plain(&text);
        let claimed = for_each(&tracker, claim);
        prop_assert_eq!(for_each(&claimed, release).text, text);
        let mut stuck = claimed;
        for (edit, mark) in [(ask as fn(&str, &str) -> Edit, "w"), (answer, ""), (fail, "f"), (skip, "s")] {
            stuck = for_each(&stuck, |id| edit(id, &note));
            prop_assert!(marks(&stuck).starts_with(&mark.repeat(tracker.items().len())), "{}", stuck.text());
            for (at, item) in tracker.items().iter().enumerate() {
                prop_assert_eq!(&stuck.items()[at].id, &item.id);
            }
        }
        prop_assert_eq!(for_each(&for_each(&stuck, reopen), tick).text, ticked);
    }

    #[test]
    fn a_new_item_reads_back_and_forges_nothing(
        title in hostile(), body in hostile(), id in select(&[None, Some("A-2")][..]), name in select(&["tracker.md", "a.md"][..]),
    ) {
        let tracker = edited(name, "## Queue\n- [ ] A-1: a\n", &[add(id, &title, &body, &[]), add(Some("A-3"), "c", "", &[])]);
        prop_assert_eq!(marks(&tracker), "ooo", "{}", tracker.text());
        let id = id.map_or_else(|| ids::generate(&title), String::from);
        prop_assert_eq!(&tracker.items()[1], &Item { id, title, line: 3, ..Item::default() });
        prop_assert_eq!(tracker.body(1), body);
        prop_assert_eq!((tracker.warnings(), tracker.items()[2].parent), (&[][..], None));
    }

    #[test]
    fn notes_read_back_and_forge_nothing(question in hostile(), reply in hostile(), why in hostile(), agent in hostile()) {
        let working = Edit::Claim { id: "A-1".into(), agent: agent.clone(), stage: agent.clone() };
        let edits = [ask("A-1", &question), answer("A-1", &reply), fail("A-1", &why), working];
        let tracker = edited("a.md", "- [ ] A-1: a\n  body\n- [ ] b\n", &edits);
        let item = &tracker.items()[0];
        prop_assert_eq!(&item.notes, &[Note::Question { text: question, answer: Some(reply) }, Note::Failure(why)]);
        prop_assert_eq!((marks(&tracker), tracker.body(0), item.title.as_str()), ("oo".into(), "body".into(), "a"));
        prop_assert_eq!((tracker.warnings(), &item.depends_on[..]), (&[][..], &[][..]));
        prop_assert!(item.claimed_by == Some(agent) || item.claimed_by.is_none() && item.stage.is_none());
    }

    #[test]
    fn sections_read_back_and_forge_nothing(written in vec((hostile(), hostile()), 1..4)) {
        let mut text = "# Cases".to_owned();
        for (title, body) in &written {
            append_section(&mut text, "A-1", title, body);
        }
        prop_assert_eq!(sections(&text).into_iter().map(|found| (found.title, found.body)).collect::<Vec<_>>(), written);
    }

    #[test]
    fn any_text_is_refused_or_can_be_finished(parts in vec(soup(), 1..5), name in select(&["tracker.md", "a.md"][..])) {
        let text = parts.join("\n- [ ] ");
        let Ok(tracker) = read(name, &text) else { return Ok(()) };
        prop_assert_eq!(tracker.text_after(&[]), text);
        let edits: Vec<Edit> = tracker.items().iter().flat_map(|item| [claim(&item.id), tick(&item.id)]).collect();
        let finished = read(name, &tracker.text_after(&edits)).unwrap();
        prop_assert_eq!(marks(&finished), "d".repeat(tracker.items().len()));
        prop_assert!((0..finished.items().len()).all(|item| finished.body(item).len() <= finished.text().len()));
    }
}
