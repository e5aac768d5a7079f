//! Plans as planning tools write them, from what is said before the first launch to the last tick.

use crate::support::{DONE, Sandbox, logging};

const PLAN: &str = "\
# CSV export

Never rename a public function.

### Task 1: Write rows

- [ ] Add a test

```py
assert rows([]) == ''
```

- [ ] Commit

### Task 2: Quote cells

- [ ] Double each quote
- [ ] Commit

### Task 3: Run every test

- [ ] Run them
";

/// Notes when each launch begins and ends, and keeps its prompt.
const TRACING: &str = "cat > $OUT/prompt-$RALPH_ITEM_ID; echo \"+$RALPH_ITEM_TITLE\" >> $OUT/trace; sleep 0.1; \
    echo \"-$RALPH_ITEM_TITLE\" >> $OUT/trace; echo '<promise>DONE</promise>'";

fn in_turn(titles: &[&str]) -> Vec<String> {
    titles.iter().flat_map(|title| [format!("+{title}"), format!("-{title}")]).collect()
}

#[test]
fn each_task_takes_one_launch_in_order_and_only_ticks_change() {
    let project = Sandbox::with_checklist(PLAN);
    project.commit().run(TRACING, &["--agents", "3"]).exits(0);
    assert_eq!(project.noted("trace"), in_turn(&["Write rows", "Quote cells", "Run every test"]));
    assert_eq!(project.read("tasks.md"), PLAN.replace("[ ]", "[x]"));

    let prompt = project.noted("prompt-1").join("\n");
    for wanted in ["`tasks.md`", "Never rename a public function.", "assert rows([])", "- [ ] Commit"] {
        assert!(prompt.contains(wanted), "no {wanted:?} in:\n{prompt}");
    }
    assert!(!prompt.contains("Double each quote"), "{prompt}");
}

#[test]
fn how_a_plan_was_read_is_said_before_anything_is_spent() {
    let project = Sandbox::with_checklist(PLAN);
    let reading = "read as a plan of task headings: 3 items, which run in order, one at a time";
    project.ralph(&["status", "tasks.md"]).exits(0).says(reading).says("--unit box");
    project.run(DONE, &["--dry-run"]).exits(0).says(reading).says("--unit box");
    project
        .ralph(&["status", "tasks.md", "--unit", "box"])
        .exits(0)
        .says("5 items, which may run side by side");
    project.run(DONE, &[]).exits(0).says(reading).says("--unit box");
}

#[test]
fn a_plan_that_was_begun_by_boxes_carries_on_by_tasks() {
    let project = Sandbox::with_checklist(PLAN);
    project.run(DONE, &["--unit", "box", "-n", "3"]);
    // Until the next run, other commands know the items by the ids that this one printed.
    assert_eq!(project.states(&["tasks.md"]), ["done", "done", "done", "pending", "pending"]);

    project.run(TRACING, &[]).exits(0);
    assert_eq!(project.noted("trace"), in_turn(&["Quote cells", "Run every test"]));
    assert!(project.noted("prompt-2").contains(&"- [x] Double each quote".into()));
    assert_eq!(project.states(&["tasks.md"]), ["done"; 3]);
}

#[test]
fn a_plan_with_no_boxes_runs_by_its_headings_only_when_asked() {
    let project = Sandbox::with_checklist("## Task 1: Rows\nWrite them.\n## Task 2: Cells\nQuote them.\n");
    project.run(TRACING, &[]).exits(1).says("--unit heading");
    project.run(TRACING, &["--unit", "heading"]).exits(0);
    assert_eq!(project.noted("trace"), in_turn(&["Rows", "Cells"]));
}

#[test]
fn the_unit_can_be_set_in_a_flow() {
    let project = Sandbox::with_checklist("## Web\n- [ ] a\n- [ ] b\n## Server\n- [ ] c\n");
    project.flow("unit: heading", "").ralph(&["run", "--command", TRACING]).exits(0);
    assert_eq!(project.noted("trace"), in_turn(&["Web", "Server"]));
}

#[test]
fn a_failed_task_holds_back_the_later_ones_until_it_is_retried() {
    let project = Sandbox::with_checklist(PLAN);
    project
        .run(&logging("test $RALPH_ITEM_ID = 1 && echo '<promise>DONE</promise>'"), &["--attempts", "1"])
        .exits(3);
    assert_eq!(project.states(&["tasks.md"]), ["done", "failed", "blocked"]);
    project.ralph(&["retry", "2", "--flow", "tasks.md"]).exits(0);
    project.run(&logging(DONE), &[]).exits(0);
    assert_eq!(project.noted("launches"), ["1", "2", "2", "3"]);
    assert_eq!(project.read("tasks.md"), PLAN.replace("[ ]", "[x]"));
}

#[test]
fn a_step_that_is_typed_while_its_task_runs_is_not_ticked_unseen() {
    let project = Sandbox::with_checklist(PLAN);
    let agent = "cat > $OUT/prompt; grep -q 'Run them' $OUT/prompt && ! grep -q 'And lint' $OUT/prompt \
        && echo '- [ ] And lint' >> tasks.md; echo '<promise>DONE</promise>'";
    project.run(&logging(agent), &[]).exits(0);
    assert_eq!(project.noted("launches"), ["1", "2", "3", "3"]);
    assert!(project.read("tasks.md").ends_with("- [x] Run them\n- [x] And lint\n"));
}

#[test]
fn numbered_sections_run_in_order_and_their_documents_are_named() {
    let project = Sandbox::new();
    project.write(
        "changes/export/tasks.md",
        "## 1. Code\n- [ ] 1.1 Rows\n- [ ] 1.2 Cells\n## 2. Checks\n- [ ] 2.1 Run all\n",
    );
    for document in ["proposal.md", "specs/csv/spec.md", "scratch.md"] {
        project.write(&format!("changes/export/{document}"), "Text\n");
    }
    project
        .commit()
        .ralph(&["run", "changes/export/tasks.md", "--agents", "3", "--command", TRACING])
        .exits(0);
    assert_eq!(project.noted("trace"), in_turn(&["Rows", "Cells", "Run all"]));
    let named: Vec<String> =
        project.noted("prompt-2.1").into_iter().filter(|line| line.starts_with("changes/")).collect();
    assert_eq!(named, ["changes/export/proposal.md", "changes/export/specs/csv/spec.md"]);
}

#[test]
fn each_piece_of_a_roadmap_runs_once() {
    let text = "- [ ] Phase 1: Base\n- [ ] Phase 2: Web\n\n### Phase 1: Base\nKeep it in SQLite.\n- [ ] 01-01: Schema\n\
        - [ ] 01-02: Queries\n\n### Phase 2: Web\n**Depends on**: Phase 1\n";
    let project = Sandbox::with_checklist(text);
    project
        .run(TRACING, &["--agents", "3"])
        .exits(0)
        .says("a roadmap, with a section for each entry: 3 items");
    assert_eq!(project.noted("trace"), in_turn(&["01-01: Schema", "01-02: Queries", "Phase 2: Web"]));
    assert_eq!(project.read("tasks.md"), text.replace("[ ]", "[x]"));
}

#[test]
fn a_long_plan_is_shortened_in_the_prompt_and_the_items_own_text_is_not() {
    let (filler, body) = ("Background.\n".repeat(10_000), "  Detail.\n".repeat(5000));
    let project =
        Sandbox::with_checklist(&format!("First rule.\n{filler}Last rule.\n\n- [ ] A-1: a\n{body}"));
    project.run(TRACING, &[]).exits(0);
    let prompt = project.noted("prompt-A-1").join("\n");
    assert!(
        prompt.contains("First rule.") && prompt.contains("Last rule.") && prompt.contains("It is shortened")
    );
    assert_eq!(prompt.matches("Detail.").count(), 5000);
    assert!(prompt.matches("Background.").count() <= 2000);
}
