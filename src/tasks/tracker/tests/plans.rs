//! Plans whose unit, order and general text have to be worked out.

use super::*;
use crate::model::flow::Unit;

const TASKS: &str = "\
# Export

Never change a public signature.

## Steps

### Task 1: Write rows

**Files:** `rows.py`

- [ ] **Step 1: Add a test**

```py
assert rows([]) == ''
```

- [ ] **Step 2: Commit**

---

### Task 2: Quote cells
- [ ] Double each quote
- [ ] ~~Use tabs~~

## Success criteria

- [ ] It opens in a spreadsheet
";

fn by(unit: Unit, text: &str) -> Tracker {
    Tracker::parse(Path::new("plan.md"), text.into(), &Options { unit, ..Options::default() }).unwrap()
}

fn work(tracker: &Tracker) -> impl Iterator<Item = &Item> {
    tracker.items().iter().filter(|item| !item.is_step)
}

fn titles(tracker: &Tracker) -> Vec<&str> {
    work(tracker).map(|item| item.title.as_str()).collect()
}

fn phases(text: &str) -> Vec<u32> {
    work(&plain(text)).map(|item| item.phase).collect()
}

fn tasks(headings: &[&str]) -> String {
    headings.iter().map(|heading| format!("## {heading}\n- [ ] a step\n")).collect()
}

#[test]
fn a_task_heading_is_one_item_with_its_whole_section() {
    let tracker = plain(TASKS);
    assert_eq!(titles(&tracker), ["Write rows", "Quote cells"]);
    assert_eq!((tracker.items()[1].id.as_str(), tracker.items()[1].line), ("2", 21));
    let body = tracker.body(0);
    assert!(
        body.starts_with("**Files:**") && body.contains("assert rows") && body.ends_with("Commit**"),
        "{body}"
    );
    assert_eq!(tracker.headings(0), ["Steps"]);
    assert_eq!(tracker.warnings(), []);
}

#[test]
fn a_finished_task_differs_only_in_its_ticks() {
    let edits =
        [claim("1"), ask("1", "Which?\nA or B"), answer("1", "B"), fail("1", "red"), reopen("1"), tick("1")];
    let finished = edited("plan.md", TASKS, &edits);
    assert_eq!(finished.text(), TASKS.replace("[ ] **Step", "[x] **Step"));
    assert_eq!(marks(&finished), "do");
    assert_eq!(finished.text_after(&[reopen("1")]), TASKS);
    assert!(finished.text_after(&[tick("2")]).contains("- [x] Double each quote\n- [ ] ~~Use tabs~~"));
}

#[test]
fn a_tasks_question_stands_under_its_heading_and_can_be_answered_there() {
    let asked = edited("plan.md", TASKS, &[ask("2", "Which quote?")]);
    let written = "### Task 2: Quote cells {status: waiting}\n- Question (ralph): Which quote?\n- Answer:\n- [ ] Double";
    assert!(asked.text().contains(written), "{}", asked.text());
    assert_eq!(asked.body(1), plain(TASKS).body(1));
    for typed in ["- Answer: Double\n", "- Answer:\n  Double\n"] {
        let answered = plain(&asked.text().replace("- Answer:\n", typed));
        let note = Note::Question { text: "Which quote?".into(), answer: Some("Double".into()) };
        assert_eq!((marks(&answered).as_str(), &answered.items()[1].notes[..]), ("oo", &[note][..]));
    }
    let indented = edited("plan.md", &tasks(&["Task 1: a\n  prose", "Task 2: b"]), &[ask("1", "Why?")]);
    assert_eq!((marks(&indented), indented.body(0)), ("wo".into(), "  prose\n- [ ] a step".into()));
}

#[test]
fn a_task_carries_on_from_what_a_run_by_boxes_left() {
    let text = "## Task 1: a\n- [x] one\n- [ ] two {agent: agent-1, status: in_progress}\n\
                ## Task 2: b\n- [x] one\n- [ ] two {status: waiting}\n  - Question (ralph): Why?\n  - Answer:\n\
                ## Task 3: c\n- [ ] one {status: failed}\n  - Failed (ralph): red\n";
    assert_eq!(marks(&plain(text)), "owf");
    let resumed = edited("plan.md", text, &[answer("2", "So"), reopen("3")]);
    assert_eq!((marks(&resumed).as_str(), resumed.text().matches("[x]").count()), ("ooo", 2));
    assert_eq!(resumed.items()[1].notes, [Note::Question { text: "Why?".into(), answer: Some("So".into()) }]);
    let finished =
        "## Task 1: a\n- [x] one\n- [x] two\n## Task 2: b\n- [x] one\n- [x] two\n## Task 3: c\n- [x] one\n";
    assert_eq!(resumed.text_after(&[tick("1"), tick("2"), tick("3")]), finished);
}

#[test]
fn a_task_with_no_box_is_still_run_and_marked() {
    let text = "## Task 1: a\n- [x] one\n## Task 2: Try it by hand\nOpen the page.\n";
    let finished = edited("plan.md", text, &[claim("2"), tick("2")]);
    assert_eq!((marks(&plain(text)).as_str(), marks(&finished).as_str()), ("do", "dd"));
    assert_eq!(finished.text(), text.replace("by hand", "by hand {completed}"));
    assert_eq!(finished.text_after(&[reopen("2")]), text);

    let by_hand = "## Task 1: a ✅\n## Task 2: b (completed)\n## Task 3: Complete the form\n## Task 4: d ✅\n- [ ] one\n";
    assert_eq!(marks(&plain(by_hand)), "ddoo");
    assert_eq!(marks(&edited("plan.md", by_hand, &[reopen("1"), claim("1"), release("1")])), "odoo");
}

#[test]
fn a_task_is_held_back_as_a_box_would_be() {
    let text = tasks(&["~~Task 1: a~~", "Task 2: b (optional)", "Task 3: c\n- [?] odd", "Task 4: d"]);
    assert_eq!(marks(&plain(&text)), "sswo");
    let reopened = edited("plan.md", &text, &[reopen("1"), reopen("2"), reopen("3"), skip("4", "covered")]);
    assert_eq!(marks(&reopened), "ooos");
    assert_eq!(marks(&plain(&reopened.text_after(&[tick("1"), tick("2"), tick("3")]))), "ddds");
}

#[test]
fn headings_are_tasks_only_where_they_are_called_so() {
    for headings in [
        ["Task 1: a", "Task 2: b"],
        ["US-001: a", "US-002: b"],
        ["任务一：a", "任务二：b"],
        ["✅ **Tarea 1** - a", "Tarea 2. b"],
    ] {
        assert_eq!(titles(&plain(&tasks(&headings))), ["a", "b"], "{headings:?}");
    }
    for headings in [["Phase 1", "Phase 2"], ["1. Storage", "2. Checks"], ["Web", "Server"]] {
        assert_eq!(titles(&plain(&tasks(&headings))), ["a step", "a step"], "{headings:?}");
        assert_eq!(
            by(Unit::Heading, &tasks(&headings)).items().iter().filter(|item| item.is_heading).count(),
            2
        );
    }
    assert_eq!(titles(&plain("## Story 1\n- [ ] T001 a\n## Story 2\n- [ ] T002 b\n")), ["a", "b"]);
    assert_eq!(titles(&plain("# Story 4: Export\n## Tasks\n- [ ] a\n- [ ] b\n")), ["a", "b"]);
    assert_eq!(titles(&by(Unit::Box, TASKS)).len(), 5);
}

#[test]
fn a_box_outside_the_tasks_is_work_unless_it_repeats_one_or_is_a_criterion() {
    let text = format!(
        "- [ ] Task 1: a\n- [ ] Task 2: b\n{}## Bugs\n- [ ] Crash\n",
        tasks(&["Task 1: a", "Task 2: b"])
    );
    assert_eq!(titles(&plain(&text)), ["a", "b", "Crash"]);
    assert!(
        plain(&text)
            .text_after(&[tick("1")])
            .starts_with("- [x] Task 1: a\n- [ ] Task 2: b\n## Task 1: a\n- [x]")
    );
    assert!(plain(TASKS).reading().unwrap().remarks[0].starts_with("1 open box is a criterion"));
}

#[test]
fn the_subtasks_of_a_task_box_are_its_steps() {
    let text = "## Acceptance Criteria\n- [ ] It saves\n## Tasks\n- [ ] Task 1 (AC: 1)\n  - [ ] 1.1 a\n  - [ ] 1.2 b\n- [ ] Task 2: Test\n";
    let tracker = plain(text);
    assert_eq!((titles(&tracker), phases(text)), (vec!["Task 1 (AC: 1)", "Task 2: Test"], vec![1, 2]));
    assert_eq!(marks(&edited("plan.md", text, &[tick(&tracker.items()[0].id)])), "dddo");
    assert!(tracker.context(0).contains("It saves"));
}

#[test]
fn a_storys_tasks_run_in_turn_with_or_without_numbers() {
    assert_eq!(phases("## Tasks / Subtasks\n- [ ] Store it\n  - [ ] a\n- [ ] Show it\n"), [1, 2]);
    let with_notes = plain(
        "- [ ] Task 1: a\n  - [ ] one\n- [ ] Task 2: b\n## Notes\n### Task 1\nHint.\n### Task 2\nMore.\n",
    );
    assert_eq!(titles(&with_notes), ["Task 1: a", "Task 2: b"]);
    assert_eq!(with_notes.body(0), "- [ ] one\n\n### Task 1\nHint.");
}

#[test]
fn boxes_that_only_follow_the_work_are_not_taken_for_it_in_silence() {
    for (heading, count) in [
        ("Checklist (after Task 2)", 2),
        ("Out of scope", 2),
        ("Abnahmekriterien", 2),
        ("Implementation checklist", 3),
    ] {
        assert_eq!(plain(&tasks(&["Task 1: a", "Task 2: b", heading])).items().len(), count, "{heading}");
    }
    let criteria = "## Success criteria\n- [ ] It is fast\n";
    assert_eq!(titles(&plain(&format!("## Task 1: a\nText.\n## Task 2: b\nText.\n{criteria}"))), ["a", "b"]);
    assert_eq!(marks(&plain("## First\n- [x] Python\n## Task 1: a\nText.\n## Task 2: b\nText.\n")), "doo");
    assert!(
        plain("## Phase 1\nText.\n## Phase 2\n- [ ] a").reading().unwrap().remarks[0]
            .starts_with("1 numbered")
    );
    let phased = plain(&format!("## Fase 1\nText.\n## Fase 2\nText.\n{criteria}"));
    assert_eq!(phased.reading().unwrap().remarks[0], "2 numbered sections have no box, and will not be run");
}

#[test]
fn a_new_item_in_a_plan_of_tasks_is_a_task() {
    let added =
        plain(&plain(TASKS).text_after(&[
            add(None, "Read rows", "## not a heading", &["1"]),
            add(Some("X-1"), "b", "", &[]),
        ]));
    assert!(
        added.text().contains("~~Use tabs~~\n\n### Task 3: Read rows\n- After (ralph): 1\n"),
        "{}",
        added.text()
    );
    assert_eq!(titles(&added), ["Write rows", "Quote cells", "Read rows", "b"]);
    assert_eq!((needs(&added.items()[2].depends_on), added.items()[2].phase), (vec!["1"], 3));
    assert_eq!(added.body(2), "## not a heading\n\n- [ ] Read rows");
}

#[test]
fn headings_that_count_up_are_an_order_in_any_language() {
    for headings in [
        ["Fase 1: Base", "Fase 2: Web"],
        ["1. Storage", "2. Checks"],
        ["Этап 9", "Этап 10"],
        ["第一阶段", "第二阶段"],
        ["フェーズ１", "フェーズ２"],
        ["🚀 Teil I: a", "🧪 Teil II: b"],
        ["Part A", "Part B"],
        ["Round 2", "Round 2b"],
    ] {
        assert_eq!(phases(&tasks(&headings)), [1, 2], "{headings:?}");
        assert!(by(Unit::Box, &tasks(&headings)).items().iter().all(|item| item.phase == 0));
    }
    for headings in
        [["Web", "Server"], ["P0: Urgent", "P1: Soon"], ["Python 3", "Python 2"], ["OAuth 2", "HTTP 3"]]
    {
        assert_eq!(phases(&tasks(&headings)), [0, 0], "{headings:?}");
    }
    assert_eq!(phases(&tasks(&["Fase 1", "Fase 2", "Pruebas finales"])), [1, 2, 3]);
}

#[test]
fn boxes_that_count_up_run_in_turn_and_a_plain_list_does_not() {
    for text in [
        "1. [ ] a\n2. [ ] b",
        "- [ ] 1.1 a\n- [ ] 1.2 b",
        "- [ ] Schritt 1: a\n- [ ] **Schritt 2:** b",
        "- [ ] 7. a\n- [ ] 8. b",
    ] {
        assert_eq!(phases(text), [1, 2], "{text}");
    }
    for text in [
        "- [ ] a\n- [ ] b",
        "1. [ ] a\n1. [ ] b",
        "- [ ] A-1: a\n- [ ] A-2: b",
        "- [ ] Write page 1\n- [ ] Write page 2",
        "- [ ] Bug 31: a\n- [ ] Bug 207: b",
        "- [ ] 1.1 [P] a\n- [ ] 1.2 [P] b",
    ] {
        assert_eq!(phases(text), [0, 0], "{text}");
    }
    assert_eq!(
        phases("- [ ] 1. a\n  - [ ] 1.1 b\n  - [ ] 1.2 c\n- [ ] 2. d\n- [ ] typed later"),
        [3, 2, 3, 4, 5]
    );
}

#[test]
fn marks_and_dependencies_take_the_place_of_the_order() {
    assert_eq!(
        phases(&tasks(&["Task 1: a", "Task 2: b (parallel)", "Task 3: [P] c", "Task 4: d"])),
        [1, 2, 2, 3]
    );
    assert_eq!(
        phases(&tasks(&["Task 1: a (not parallel)", "Task 2: Parallel reads", "Task 3: c [P]"])),
        [1, 2, 3]
    );
    assert_eq!(
        phases("## Wave 1 (in parallel)\n- [ ] 1.1 a\n- [ ] 1.2 b\n## Wave 2\n- [ ] 2.1 c"),
        [1, 1, 2]
    );

    let text = tasks(&[
        "Task 1: a\n**Depends on:** None",
        "Task 2: b",
        "Task 3: c\n**Dependencies:** Tasks 1-2 (the schema)",
        "Task 4: d\nDepends on: Task 1 and Task 3",
        "Task 5: e\nDependencies: Node 2, all of the above",
    ]);
    assert_eq!(phases(&text), [1, 1, 1, 1, 2]);
    let tracker = plain(&text);
    let found: Vec<_> = tracker.items().iter().map(|item| needs(&item.depends_on)).collect();
    assert_eq!(found, [vec![], vec![], vec!["1", "2"], vec!["1", "3"], vec![]]);
}

#[test]
fn a_roadmaps_phase_is_its_parts_or_else_one_item() {
    let text = "- [ ] **Phase 1: Base**\n- [ ] **Phase 2: Web**\n- [ ] **Phase 3: Docs**\n\n\
                ### Phase 1: Base\n**Goal**: Store it\n- [ ] 01-01: Schema\n- [ ] 01-02: Queries\n\
                ### Phase 2: Web\n**Depends on**: Phase 1\nShow it.\n";
    let tracker = plain(text);
    let parents: Vec<_> = tracker.items().iter().map(|item| item.parent).collect();
    assert_eq!(parents, [None, None, None, Some(0), Some(0)]);
    let [base, web, docs, schema, queries] = phases(text)[..] else { panic!() };
    assert!(schema < queries && queries == base && base < web && web < docs, "{:?}", phases(text));
    assert_eq!(needs(&tracker.items()[1].depends_on), [&tracker.items()[0].id]);
    assert_eq!(edited("plan.md", text, &[claim(&tracker.items()[3].id)]).body(0), tracker.body(0));
    assert_eq!(tracker.reading().unwrap().remarks.len(), 1);
    assert!(tracker.body(1).ends_with("Show it."));
    // In the last phase's section, a new box would pass for all of that phase's work.
    assert!(
        edited("plan.md", text, &[add(None, "new", "", &[])])
            .items()
            .iter()
            .all(|item| item.parent != Some(1))
    );
}

#[test]
fn an_item_gets_the_general_text_and_that_of_its_own_section() {
    let text = "# Shop\nKeep the API.\n## Phase 1\nUse SQLite.\n- [ ] a\n  its body\n## Phase 2\nUse htmx.\n- [ ] b\n## Notes\nBe brief.\n";
    assert_eq!(
        plain(text).context(1),
        "## Phase 2\nUse htmx.\n\n# Shop\nKeep the API.\n\n## Notes\nBe brief."
    );
    assert_eq!(plain("- [ ] a\n- [ ] b\n").context(0), "");
    let context = plain(TASKS).context(1);
    assert!(
        context.contains("Never change") && context.contains("spreadsheet") && !context.contains("rows.py"),
        "{context}"
    );
}

#[test]
fn code_that_stands_unindented_between_boxes_is_the_body_of_the_one_above() {
    let tracker = plain("- [ ] a\n\n```\none\n```\n\n- [ ] b\n\nRun it.\n\n## Notes\nGeneral.\n");
    assert_eq!([tracker.body(0), tracker.body(1)], ["```\none\n```", "Run it."]);
    assert_eq!(tracker.context(0), "## Notes\nGeneral.");
    assert_eq!(plain("- [ ] a\n- [ ] b\n\nFor all of them.\n").context(0), "For all of them.");
}

#[test]
fn a_fence_nests_in_one_of_the_same_length() {
    let block = "```markdown\n# Usage\n```bash\nrun\n```\n## Task 9: quoted\n- [ ] an example\n  ```js\n  x\n  ```\n```\n";
    let tracker = plain(&format!("## Task 1: a\n- [ ] one\n{block}{block}## Task 2: b\n- [ ] two\n"));
    assert_eq!(titles(&tracker), ["a", "b"]);
    assert_eq!(tracker.text_after(&[tick("1"), tick("2")]).matches("[x]").count(), 2);
}

#[test]
fn a_heading_that_was_pasted_with_its_colours_earns_a_warning() {
    let tracker = plain(&TASKS.replace("### Task 2", "\u{1b}[1m### Task 2"));
    assert_eq!(tracker.warnings().iter().map(line_of).collect::<Vec<_>>(), [21]);
}

#[test]
fn a_rewording_after_a_strike_is_open_and_a_reason_is_not() {
    for title in ["T-1: ~~Old~~ **New**", "~~Old~~ -> New", "~~Old~~ → `new`", "~~Old~~ \"New\""] {
        assert_eq!(marks(&plain(&format!("- [ ] {title}"))), "o", "{title}");
    }
    for title in
        ["~~Old~~ **Cancelled**", "~~Old~~ -> moved to T-2", "~~Old~~ - too slow", "~~Old~~ *(later)*"]
    {
        assert_eq!(marks(&plain(&format!("- [ ] {title}"))), "s", "{title}");
    }
}

#[test]
fn braces_with_an_unknown_status_never_become_title_text() {
    let round = Edit::SetRound { id: "A-1".into(), round: 2 };
    let tracker = edited("plan.md", "- [ ] A-1: a {agent: -, status: odd}", &[round]);
    assert_eq!((titles(&tracker), marks(&tracker)), (vec!["a"], "w".into()));
}

#[test]
fn an_edit_that_would_change_another_item_is_refused_with_its_line() {
    let tracker = plain("- [ ] a\n## Future\n- [ ] b\n");
    let problem = tracker.edited(&[add(None, "b", "", &[])]).unwrap_err();
    assert!(problem.message.contains("not saved") && line_of(&problem) == 3, "{problem}");
    assert!(tracker.edited(&[add(None, "c", "", &[])]).is_ok());
    assert!(plain("- [ ] A-1: a\n- [?] moved down by the note").edited(&[ask("A-1", "Why?")]).is_ok());
}
