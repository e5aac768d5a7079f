//! What else an undo reopens, and what it offers to revert.

use nix::sys::signal::Signal;
use serde_json::json;

use crate::rehearsal::{AGAIN, DONE as PROMISE, Rehearsal};
use crate::support::{DONE, Sandbox, eventually, logging};
use crate::worktrees::files;

fn ids_in(project: &Sandbox, state: &str) -> String {
    let items = project.items(&[]);
    let chosen = items.iter().filter(|item| item["state"] == state);
    chosen.map(|item| item["id"].as_str().unwrap()).collect::<Vec<_>>().join(" ")
}

/// Two verified specs with a test case each. The first needed a fix.
fn verified() -> Rehearsal {
    let flow = Rehearsal::start("tdd-implementation", true);
    let fix = json!({"tests/{{item.id}}": "fixed", "src/{{item.id}}": "fixed"});
    flow.add("Coupons", "They can expire.").add("Taxes", "They are rounded.").script(json!([
        {"when": {"loop": "spec-loop", "prompt": "They "}, "reply": flow.as_shown("00-spec-loop", "tdd-loop", PROMISE)},
        {"when": {"stage": "red", "prompt": "ends on"}, "write": {"tests/{{item.id}}": "built"}, "reply": PROMISE},
        {"when": {"stage": "green", "prompt": "ends on"}, "write": {"src/{{item.id}}": "built"}, "reply": PROMISE},
        {"when": {"stage": "refactor", "prompt": "ends on"}, "reply": PROMISE},
        {"when": {"loop": "verify-loop", "prompt": "was undone"}, "reply": PROMISE},
        {"when": {"item": "VERIFY-1", "prompt": "This is round 1."}, "reply": flow.as_shown("02-verify-loop", "fix-loop", AGAIN)},
        {"when": {"loop": "verify-loop", "prompt": "They "}, "reply": PROMISE},
        {"when": {"loop": "fix-loop", "prompt": "lower case"}, "write": fix, "reply": PROMISE},
    ]));
    flow.project.ralph(&["run"]).exits(0);
    assert_eq!(ids_in(&flow.project, "done"), "SPEC-1 SPEC-2 TC-1 TC-2 VERIFY-1 VERIFY-2 FIX-1");
    flow
}

#[test]
fn undoing_a_case_or_a_fix_has_its_spec_verified_again_and_no_other() {
    let flow = verified();
    flow.project.ralph(&["undo", "TC-2"]).exits(0).says("Reopened with it: VERIFY-2.");
    assert_eq!(ids_in(&flow.project, "done"), "SPEC-1 SPEC-2 TC-1 VERIFY-1 FIX-1");
    flow.runs("TC-2:red TC-2:green TC-2:refactor VERIFY-2", 0);

    flow.project.ralph(&["undo", "FIX-1"]).exits(0).says("Reopened with it: VERIFY-1.");
    flow.runs("FIX-1 VERIFY-1", 0);
}

#[test]
fn undoing_a_spec_offers_all_that_it_led_to() {
    let flow = verified();
    let project = &flow.project;
    let offer = project.ralph(&["undo", "SPEC-1"]).exits(0).says("The work of TC-1, FIX-1 followed from it");
    assert!(project.exists("src/TC-1") && project.exists("src/FIX-1"));
    assert_eq!(ids_in(project, "done"), "SPEC-2 TC-1 TC-2 VERIFY-2 FIX-1");

    let command = offer.stdout.trim().rsplit_once(": ralph ").unwrap().1;
    let undone = project.ralph(&command.split(' ').collect::<Vec<_>>()).exits(0);
    assert!(!undone.has("still on the branch"));
    assert_eq!(files(project, "main"), "src/TC-2 src/old test.sh tests/TC-2 tests/old");
    assert_eq!(ids_in(project, "done"), "SPEC-2 TC-2 VERIFY-2");
    project.ralph(&["run"]).exits(0);
    assert_eq!(project.items(&[]).len(), 7);
    assert!(project.exists("src/TC-1"));
}

const PLAN: &str = "- [ ] A-1: Base
- [ ] B-1: On the base (depends on A-1)
- [ ] C-1: On that (depends on B-1)
- [ ] P-1: Parent (depends on A-1)
  - [ ] P-2: Child
  - [ ] P-3: Sibling
- [ ] S-1: Dropped (depends on A-1)
- [ ] U-1: Unrelated
";

fn finished(agent: &str) -> Sandbox {
    let project = Sandbox::with_checklist(PLAN);
    project.flow("", "").commit().ralph(&["skip", "S-1"]).exits(0);
    project.ralph(&["run", "--command", &format!("{agent}; {DONE}")]).exits(0);
    project
}

#[test]
fn dependants_reopen_at_any_remove_and_keep_their_work() {
    let project = finished("touch $RALPH_ITEM_ID");
    project.ralph(&["undo", "A-1"]).exits(0).says("The work of B-1, C-1, P-2, P-3 followed");
    assert_eq!([ids_in(&project, "done"), ids_in(&project, "skipped")], ["U-1", "S-1"]);
    assert!(!project.exists("A-1") && project.exists("C-1"));

    let agent = format!("grep -q 'A-1 was undone' && echo $RALPH_ITEM_ID >> $OUT/told; {DONE}");
    project.ralph(&["run", "--command", &agent]).exits(0);
    let mut told = project.noted("told");
    told.sort();
    assert_eq!(told, ["B-1", "C-1", "P-2", "P-3"]);
    assert!(!project.read("tasks.md").contains("undone"));
}

#[test]
fn an_undo_reopens_a_parent_but_no_sibling_and_nothing_that_came_before() {
    let project = finished("touch $RALPH_ITEM_ID");
    assert!(!project.ralph(&["undo", "P-2"]).exits(0).has("still on the branch"));
    assert_eq!(ids_in(&project, "done"), "A-1 B-1 C-1 P-3 U-1");
    assert!(!project.ralph(&["undo", "C-1"]).exits(0).has("Reopened with it"));
    project.ralph(&["undo", "P-1", "--all"]).exits(0);
    assert_eq!(ids_in(&project, "done"), "A-1 B-1 U-1");
    assert!(!project.exists("P-3"));
}

#[test]
fn work_that_builds_on_an_item_goes_with_it_or_nothing_changes() {
    let project = finished("[ $RALPH_ITEM_ID = U-1 ] || echo $RALPH_ITEM_ID >> lines");
    let before = project.read("tasks.md");
    project.ralph(&["undo", "A-1"]).exits(1).says("conflict with its removal in lines").says("--all");
    project.write("lines", "mine\n");
    project.ralph(&["undo", "A-1", "--all"]).exits(1).says("lines");
    assert_eq!(project.read("tasks.md"), before);

    project.git(&["checkout", "lines"]);
    project.ralph(&["undo", "A-1", "--all"]).exits(0);
    assert!(!project.exists("lines"));
}

const PAIR: &str = "- [ ] A-1: Base\n- [ ] B-1: On the base (depends on A-1)\n";

#[test]
fn work_that_awaits_approval_goes_back_to_an_agent() {
    let project = Sandbox::with_checklist(PAIR);
    project.flow("", "approval: true").commit();
    let agent = logging(&format!("touch $RALPH_ITEM_ID; {DONE}"));
    let run = || project.ralph(&["run", "--command", &agent]);
    run().exits(3);
    project.ralph(&["answer", "A-1", "continue"]).exits(0);
    run().exits(3);
    project.ralph(&["undo", "A-1"]).exits(0).says("Reopened with it: B-1.");
    project.ralph(&["answer", "B-1", "continue"]).exits(1);
    run().exits(3);
    project.ralph(&["answer", "A-1", "continue"]).exits(0);
    run().exits(3);
    assert_eq!(project.noted("launches"), ["A-1", "B-1", "A-1", "B-1"]);
}

#[test]
fn an_item_is_not_undone_under_an_agent_that_builds_on_it() {
    let project = Sandbox::with_checklist(PAIR);
    let wait = "[ $RALPH_ITEM_ID = A-1 ] || until [ -e $OUT/go ]; do sleep 0.02; done";
    let agent = logging(&format!("{wait}; touch $RALPH_ITEM_ID; {DONE}"));
    let run = project.flow("", "").commit().spawn(&["run", "--watch", "--command", &agent]);
    eventually("the dependant is at work", || project.noted("launches").len() == 2);
    project.ralph(&["undo", "A-1"]).exits(1).says("an agent is working on B-1, which rests on it");
    assert!(project.exists("A-1"));

    std::fs::write(project.outside("out/go"), "").unwrap();
    eventually("both are done", || project.states(&[]) == ["done"; 2]);
    project.ralph(&["undo", "A-1"]).exits(0).says("The run takes it from here");
    eventually("both are done again", || project.states(&[]) == ["done"; 2]);
    assert_eq!(project.noted("launches"), ["A-1", "B-1", "A-1", "B-1"]);
    project.ralph(&["stop"]).exits(0);
    run.wait();
}

/// A dependant starts as soon as the work has landed, while the tracker may still show it blocked.
#[test]
fn an_agent_at_work_holds_off_an_undo_before_the_tracker_shows_it() {
    let project = Sandbox::with_checklist(PAIR);
    let wait = "[ $RALPH_ITEM_ID = A-1 ] || until [ -e $OUT/go ]; do sleep 0.02; done";
    let agent = logging(&format!("{wait}; touch $RALPH_ITEM_ID; {DONE}"));
    let run = project.flow("", "").commit().spawn(&["run", "--command", &agent]);
    eventually("the tracker is at rest", || project.states(&[]) == ["done", "in_progress"]);

    run.signal(Signal::SIGSTOP);
    project.write("tasks.md", PAIR);
    let undo = project.ralph(&["undo", "A-1"]);
    run.signal(Signal::SIGCONT);
    undo.exits(1).says("an agent is working on B-1, which rests on it");
    assert!(project.exists("A-1"));

    std::fs::write(project.outside("out/go"), "").unwrap();
    run.wait();
}
