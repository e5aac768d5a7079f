//! A bare checklist from `status` to the last tick.

use crate::support::{DONE, Sandbox, logging};

#[test]
fn a_finished_checklist_differs_only_in_its_ticks() {
    let text = "\u{feff}# Plan\r\n\r\n* [ ] One `{a: b}`  \r\n  - a detail\r\n  - [ ] a step\r\n1. [ ] Two\r\n\r\n```\r\n- [ ] text\r\n```\r\n- [ ] Three";
    let project = Sandbox::with_checklist(text);
    project.run(&logging(DONE), &["--agents", "2"]).exits(0);
    assert_eq!(project.read("tasks.md"), text.replace("[ ]", "[x]").replace("[x] text", "[ ] text"));
    assert_eq!(project.noted("launches").len(), 3);
}

#[test]
fn unticking_one_item_redoes_that_item_and_no_other() {
    let project = Sandbox::with_checklist("- [ ] A-1: a\n- [ ] A-2: b (depends on A-1)\n");
    project.run(&logging(DONE), &[]).exits(0);
    project.write("tasks.md", project.read("tasks.md").replacen("[x]", "[ ]", 1));
    project.run(&logging(DONE), &[]).exits(0);
    assert_eq!(project.noted("launches"), ["A-1", "A-2", "A-1"]);
}

#[test]
fn a_prd_runs_in_order_of_priority() {
    let project = Sandbox::new();
    let story = |id, priority| {
        format!(r#"{{"id": "{id}", "title": "Täsk", "priority": {priority}, "passes": false}}"#)
    };
    let text = format!(
        "{{\"branchName\": \"x\",\n \"userStories\": [{},\n {}]}}\n",
        story("US-001", 2),
        story("US-002", 1)
    );
    project.write("prd.json", &text);
    project.ralph(&["run", "prd.json", "--command", &logging(DONE)]).exits(0);
    assert_eq!(project.noted("launches"), ["US-002", "US-001"]);
    assert_eq!(project.read("prd.json"), text.replace("false", "true"));
}

#[test]
fn a_file_that_cannot_be_trusted_is_never_complete() {
    for (text, cause) in [
        ("| T-1 | not started |\n", "no items"),
        ("<<<<<<< ours\n- [x] a\n=======\n- [x] b\n>>>>>>> theirs\n", "conflict"),
        ("- [ ] A-1: a (depends on A-2)\n- [ ] A-2: b (depends on A-1)\n", "cycle"),
    ] {
        let project = Sandbox::with_checklist(text);
        project.run(&logging(DONE), &[]).exits(1).says(cause).says("tasks.md:1");
        project.ralph(&["status", "tasks.md"]).exits(1).says(cause);
        assert!(project.noted("launches").is_empty());
    }
}

#[test]
fn status_check_and_a_dry_run_write_and_spend_nothing() {
    let project = Sandbox::with_checklist(
        "- [ ] A-1: Last (depends on A-2)\n- [ ] A-2: First\n  with a body\n- [?] A-3: Unclear\n",
    );
    assert_eq!(project.states(&["tasks.md"]), ["blocked", "pending", "waiting"]);
    project.ralph(&["status", "tasks.md"]).exits(0).says("0/3 done").says("line 4");
    project.ralph(&["check", "tasks.md", "--command", DONE]).exits(0);
    project.run(&logging(DONE), &["--dry-run"]).exits(0).says("1. A-2  First\n   2. A-1").says("with a body");
    assert!(project.noted("launches").is_empty());
    assert_eq!(std::fs::read_dir(&project.root).unwrap().count(), 1);
}

#[test]
fn check_fails_on_an_unknown_dependency_a_missing_cli_and_a_missing_gate() {
    let project = Sandbox::with_checklist("- [ ] A-1: a (depends on A-9)\n");
    let checked = project.ralph(&["check", "tasks.md", "--gate", "no-such-runner --all"]).exits(1);
    checked.says("A-9, which does not exist").says("claude").says("no-such-runner").says("3 errors");
}

#[test]
fn check_names_another_ralph_that_comes_first_on_path() {
    let project = Sandbox::with_checklist("- [ ] a\n");
    project.program("ralph", "exit 0");
    project.ralph(&["check", "tasks.md", "--command", DONE]).exits(0).says("is another program");
}

#[test]
fn add_skip_and_retry_work_on_items_without_ids() {
    let project = Sandbox::with_checklist("- [ ] First\n");
    let first = project.items(&["tasks.md"])[0]["id"].as_str().unwrap().to_owned();
    let title = "Say $(touch pwned) `touch pwned` {{stage}} {status: failed}";
    let second =
        project.ralph(&["add", "-f", "tasks.md", title, "--after", &first]).exits(0).stdout.trim().to_owned();
    assert_eq!(project.items(&["tasks.md"])[1]["id"], second.as_str());
    assert_eq!(project.states(&["tasks.md"]), ["pending", "blocked"]);

    project.ralph(&["skip", "-f", "tasks.md", &first]).exits(0);
    project.run(&format!("cat > $OUT/prompt; echo \"$RALPH_ITEM_TITLE\" > $OUT/title; {DONE}"), &[]).exits(0);
    assert_eq!(project.noted("title"), [title]);
    assert!(project.noted("prompt").concat().contains(title) && !project.exists("pwned"));
    project.ralph(&["retry", "-f", "tasks.md", &first]).exits(0);
    assert_eq!(project.states(&["tasks.md"]), ["pending", "done"]);
    project.ralph(&["retry", "-f", "tasks.md", "A-404"]).exits(1).says("there is no item A-404");
}

#[test]
fn only_items_marked_parallel_overlap() {
    let project = Sandbox::with_checklist("- [ ] T001 a\n- [ ] T002 [P] b\n- [ ] T003 [P] c\n- [ ] T004 d\n");
    let agent = format!(
        "echo +$RALPH_ITEM_ID >> $OUT/log
         case $RALPH_ITEM_ID in T002|T003) until [ $(grep -c '+T00[23]' $OUT/log) = 2 ]; do sleep 0.02; done;; esac
         echo -$RALPH_ITEM_ID >> $OUT/log; {DONE}"
    );
    project.run(&agent, &["--agents", "4"]).exits(0);
    let log = project.noted("log");
    assert_eq!([&log[..2], &log[6..]], [["+T001", "-T001"], ["+T004", "-T004"]]);
}

#[test]
fn optional_items_run_only_when_asked_for() {
    let project = Sandbox::with_checklist("- [ ] A-1: a\n\n## Future\n- [ ] A-2: b\n");
    project.run(&logging(DONE), &[]).exits(0);
    assert_eq!(project.noted("launches"), ["A-1"]);
    project.run(&logging(DONE), &["--optional"]).exits(0);
    assert_eq!(project.noted("launches"), ["A-1", "A-2"]);
}

#[test]
fn a_box_with_an_unknown_mark_has_its_line_named_once() {
    let project = Sandbox::with_checklist("- [ ] A-1: Clear\n- [?] A-2: Unclear\n");
    project.ralph(&["status", "tasks.md", "--items"]).exits(0).says("  line 2: [?] has no agreed meaning");
}
