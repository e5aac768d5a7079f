//! The ways in which people write checklists.

use super::*;

#[test]
fn each_kind_of_box_has_its_mark() {
    for (mark, lines) in [
        ("o", &["- [ ] a", "- [] a", "- [-] a", "- [/] a", "* [ ] a", "+ [ ] a", "1. [ ] a", "2) [ ] a"][..]),
        (
            "o",
            &[
                "-[ ] a",
                "- [ ]a",
                "-\t[ ]\ta",
                "-\u{a0}[\u{a0}]\u{a0}a",
                "> - [ ] a",
                "\u{feff}- [ ] a",
                "• [ ] a",
            ],
        ),
        (
            "o",
            &[
                "- [ ] **bold**",
                "- [ ] a {completed}",
                "- [ ] ~~old~~ new",
                "- [ ] ~~a~~ b ~~c~~",
                "      - [ ] a",
            ],
        ),
        (
            "d",
            &[
                "- [x] a",
                "- [X] a",
                "- [x]* a",
                "- [x]a",
                "- [ x] a",
                "- [x] ~~a~~",
                "- [x] a {status: failed}",
            ],
        ),
        (
            "w",
            &[
                "- [~] a",
                "- [!] a",
                "- [?] a",
                "- [>] a",
                "- [✔️] a",
                "- [ ]",
                "- [ ] a {agent: -, status: escalated}",
            ],
        ),
        ("w", &["- [ ] a {agent: -, status: on hold}"]),
        (
            "s",
            &[
                "- [ ]* a",
                "- [ ] ~~a~~",
                "- [ ] A-1: ~~a~~",
                "- [ ] ~~a~~ (moved)",
                "- ~~[ ] a~~",
                "~~- [ ] a~~",
            ],
        ),
        ("s", &["- [ ] a {agent: -, status: skipped}", "- [ ] a {rejected}"]),
        ("f", &["- [ ] a {status: failed}"]),
        (
            "",
            &[
                "- [2026-01-29] note",
                "- [P] tasks = different files",
                "- [x](a.md)",
                "- []byte",
                "- [1] a",
                "1. a",
            ],
        ),
    ] {
        for line in lines {
            let tracker = plain(line);
            assert_eq!((marks(&tracker).as_str(), tracker.warnings()), (mark, &[][..]), "{line}");
        }
    }
}

#[test]
fn ids_are_told_from_titles() {
    for (text, id, title) in [
        ("T012 [P] [US1] Add model", "T012", "[US1] Add model"),
        ("T013a Trim", "T013a", "Trim"),
        ("2. Parent", "2", "Parent"),
        ("2.10 child", "2.10", "child"),
        ("PRD-07: Tags", "PRD-07", "Tags"),
        ("E2E-1 - Log in", "E2E-1", "Log in"),
        ("task-3: a", "task-3", "a"),
        ("[T001] a", "T001", "a"),
        ("**P1.1** a", "P1.1", "a"),
        ("**#3** a", "#3", "a"),
        ("**P1-01:** a", "P1-01", "a"),
        ("**1.4 — Deal**: a", "1.4", "Deal: a"),
        ("**TASK-002-001**: a", "TASK-002-001", "a"),
        ("~~TC-6: Dropped~~", "TC-6", "Dropped"),
    ] {
        let tracker = plain(&format!("- [ ] {text}"));
        assert_eq!((tracker.items()[0].id.as_str(), tracker.items()[0].title.as_str()), (id, title));
    }
    for title in [
        "**Backend router**: a",
        "24 languages: a",
        "UTF-8 support",
        "S3 bucket",
        "1.5 seconds at most",
        "10:30 meeting",
        "2026-01-29: call",
        "Return `{ hit, stand }`",
        "Return {status: 200}",
        "Use {agent: x, colour: red}",
        "Edit src/{stage: a}",
        "Press [P] to pause",
        "Decode &#39; and C:\\*",
        "实现图表 ✅",
    ] {
        let tracker = plain(&format!("- [ ] {title}"));
        let item = &tracker.items()[0];
        assert_eq!((item.title.as_str(), &item.id[..2], item.parallel), (title, "t-", false));
    }
}

#[test]
fn a_generated_id_survives_moving_ticking_and_striking() {
    let id = plain("- [ ] Print support").items()[0].id.clone();
    for text in ["- [ ] b\n\n## Later\n* [x] Print  support ", "- [ ] b\n- [ ] ~~Print support~~ {round: 2}"]
    {
        assert_eq!(plain(text).find(&id), Some(1));
    }
}

#[test]
fn a_repeated_id_is_a_warning_and_repeated_text_is_not() {
    let tracker = plain("- [x] PRD-04: Move\n - [ ] PRD-04: Move\n- [ ] Verify\n- [ ] Verify\n");
    assert_eq!(tracker.find("PRD-04~2"), Some(1));
    assert!(tracker.is_repeated("PRD-04") && !tracker.is_repeated(&tracker.items()[2].id));
    assert_eq!(tracker.warnings().len(), 1);
    assert!(tracker.warnings()[0].message.contains("lines 1 and 2"));
    assert_eq!(tracker.items()[1].parent, None);
    assert!(tracker.text_after(&[tick(&tracker.items()[3].id)]).ends_with("- [ ] Verify\n- [x] Verify\n"));
}

#[test]
fn nesting_comes_from_indentation_or_dotted_ids() {
    let tracker = plain(
        "- [ ] 2. API\n- [ ] 2.1 Route\n\t- [ ] step\n- [ ] 2.2 Auth\n- [x] Tests\n  - [ ] left over\n\
         - [ ] Group\n  - [ ] inner\n    - [ ] A-1: work\n# Again\n- [ ] 2. Other\n- [ ] 2.1 Child\n",
    );
    let shape: Vec<_> = tracker.items().iter().map(|item| (item.parent, item.is_step)).collect();
    let child = |parent| (Some(parent), false);
    let top = (None, false);
    assert_eq!(
        shape,
        [top, child(0), (Some(1), true), child(0), top, child(4), top, child(6), child(7), top, child(9)]
    );
}

#[test]
fn a_body_is_the_indented_text_or_the_section_under_the_box() {
    let tracker = plain("- [ ] a\r\n    - Use LRU\r\n\r\n      deeper\r\n    - [ ] step\r\nlazy\r\n");
    assert_eq!(tracker.body(0), "- Use LRU\n\n  deeper\n- [ ] step");

    let text = "- [ ] PRD-1: X\n\n# PRD-1: X\nFirst.\n## Future\n- [ ] fast\n\n- [ ] PRD-2: Y\n\n# PRD-2: Y\n### Dependencies\n\
                - PRD-1, PRD-33 (deletion)\n- GitHub Issue #7\n";
    let tracker = plain(text);
    assert_eq!(tracker.body(0), "# PRD-1: X\nFirst.\n## Future\n- [ ] fast");
    assert!(tracker.items()[1].is_step);
    assert_eq!(needs(&tracker.items()[2].depends_on), ["PRD-1", "PRD-33"]);
    assert_eq!(marks(&edited("tasks.md", text, &[tick("PRD-1")])), "ddo");
    assert_eq!(edited("tasks.md", text, &[add(None, "z", "", &[])]).body(2), tracker.body(2));
}

#[test]
fn boxes_in_fences_and_comments_are_text_with_a_warning() {
    for hidden in [
        "```md\n- [ ] a\n- [ ] b\n```",
        "~~~\n- [ ] a\n~~~",
        "<!--\n- [ ] a\n\n-->",
        "  ```\n  - [ ] a\n  ```",
    ] {
        for newline in ["\n", "\r\n", "\r"] {
            let tracker = plain(&format!("- [x] one\n{hidden}\n- [ ] two\n").replace('\n', newline));
            assert_eq!(marks(&tracker), "do", "{hidden} {newline:?}");
            assert_eq!(tracker.warnings().iter().map(line_of).collect::<Vec<_>>(), [3]);
        }
    }
    assert_eq!(marks(&plain("- [ ] a\n- [ ] b\n<!-- old\n- [ ] c\n- [ ] d\n-->\n- [ ] e")), "ooo");
    assert_eq!(marks(&plain("<details>\n- [ ] a\n</details>\n\ntext\n2. [ ] b <!-- c -->\n```\n```")), "oo");
}

#[test]
fn what_only_looks_like_a_box_is_named() {
    for line in ["[ ] a", "### [ ] a", "| 1 | [ ] | a |", "- ☐ a", "- [o] a", "- **[ ] a**"] {
        let tracker = plain(&format!("- [x] done\n\n{line}\n"));
        assert_eq!(tracker.warnings().iter().map(line_of).collect::<Vec<_>>(), [3], "{line}");
    }
    assert_eq!(plain(&"[ ] a\n".repeat(500)).warnings().len(), 101);
}

#[test]
fn text_that_could_fake_a_finish_is_an_error_with_its_line() {
    for (rest, cause) in [
        ("```\n- [ ] a\n", "never closed"),
        ("```\n- [ ] a\n```rust\nlater\n```\n", "never closed"),
        ("```\n- [ ] a\n    ```\n", "never closed"),
        ("```\n- [ ] a\n> ```", "never closed"),
        ("```\n- [ ] a\n\u{b}```", "never closed"),
        ("<!-- note\n- [ ] a\n", "never closed"),
        ("<!-- note\n- [ ] a\n<!-- later -->\n", "never closed"),
        ("<<<<<<< HEAD\n- [x] a\n=======\n>>>>>>> other\n", "merge conflict"),
        ("<!-- ralph v2 queued: A-1 -->\n", "version 2"),
    ] {
        let problem = read("tasks.md", &format!("- [x] done\n{rest}")).unwrap_err();
        assert!(problem.message.contains(cause) && line_of(&problem) == 2, "{problem}");
    }
    for log in ["- Ran\n  ```\n  - [x] a\n", "> ```\n> output\n"] {
        assert_eq!(marks(&plain(&format!("- [ ] a\n\n# Log\n{log}"))), "o");
    }
    for rest in ["  <!--\n- [x] a\n", "  ```\n## Queue\n"] {
        let problem = read("tasks.md", &format!("Text\n{rest}")).unwrap_err();
        assert!(problem.message.contains("never closed") && line_of(&problem) == 2, "{problem}");
    }
    assert_eq!(marks(&plain("- [ ] a\n```\n<<<<<<< an example\n```\n```\nopen, but hides nothing")), "o");
}

#[test]
fn nesting_has_a_limit() {
    let text: String = (0..101).map(|depth| format!("{}- [ ] a\n", "  ".repeat(depth))).collect();
    assert_eq!(line_of(&read("tasks.md", &text).unwrap_err()), 101);
}

#[test]
fn headings_make_boxes_optional_or_leave_them_out() {
    let text = "## Future-proof the API\n- [ ] a\n## 🔮 Future Enhancements\n### More\n- [ ] b\n  - [ ] step\n- [x] c\n\
                ## Emotion (Optional)\n- [ ] d\n\nNice to Have\n---\n- [ ] e\n## ✅ SUCCESS CRITERIA (ALL)\n- [ ] f\n- [ ]* g\n";
    let with = |options| marks(&Tracker::parse(Path::new("a.md"), text.into(), &options).unwrap());
    assert_eq!(with(Options::default()), "ossdssos");
    assert_eq!(with(Options { run_optional: true, ..Options::default() }), "ooodoooo");
    assert_eq!(with(Options { ignore: strings(&["Success criteria"]), ..Options::default() }), "ossdss");
    assert_eq!(with(Options { optional_sections: strings(&["emotion"]), ..Options::default() }), "ooodsoos");
}

#[test]
fn phases_rise_through_the_file_even_when_their_numbers_restart() {
    let tracker = plain(
        "- [ ] a\n## Web\n### Phase 1: Base\n- [ ] b\n#### Tests\n- [ ] c\n### 🚀 Wave 2\n- [ ] T001 [P] d\n\
         ## Server\n### Phase 1\n- [ ] e\n## Phase out the old API\n- [ ] f\n```\n# Phase 9\n```\n- [ ] g\n",
    );
    assert_eq!(tracker.items().iter().map(|item| item.phase).collect::<Vec<_>>(), [0, 1, 1, 2, 3, 4, 4]);
    assert!(tracker.uses_parallel_marks());
}

#[test]
fn a_box_that_is_slightly_out_of_place_earns_a_warning() {
    for line in [
        "- 🔴 [ ] Urgent",
        "- TC-1: [ ] Parse",
        "a. [ ] First",
        "- []Crammed",
        "- [TODO] Later",
        r"- \[ \] Pasted",
    ] {
        assert_eq!(plain(&format!("- [x] a\n{line}\n")).warnings().len(), 1, "{line}");
    }
    for line in ["- completed_tasks: [ ]", "- Boxes start as [ ] here"] {
        assert_eq!(plain(&format!("- [x] a\n{line}\n")).warnings(), [], "{line}");
    }
}
