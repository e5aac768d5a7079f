//! What is the user's stays theirs: commits, notes, and the remote's default branch.

use crate::false_done::with_work_held_back;
use crate::support::{DONE, Sandbox};
use crate::worktrees::{committed, files};

#[test]
fn undo_leaves_alone_an_earlier_item_that_had_the_same_id() {
    let project = committed(1);
    project.run(&format!("touch old; {DONE}"), &[]).exits(0);
    project.write("tasks.md", "- [ ] A-1: Another week's work\n");
    project.ralph(&["undo", "A-1"]).exits(1).says("A-1: Task 1").says("git revert");
    project.run(&format!("touch new; {DONE}"), &[]).exits(0);
    project.ralph(&["undo", "A-1"]).exits(0);
    assert_eq!(files(&project, "main"), "old shared tasks.md");
}

#[test]
fn commits_on_a_failed_items_branch_outlast_its_next_failure_and_its_landing() {
    const KEPT: &str = "ralph/failed/tasks.md/tasks/A-1";
    let project = committed(1);
    let fail = |work: &str| {
        project.run(work, &["--attempts", "1"]).exits(3);
        project.ralph(&["retry", "A-1"]).exits(0);
    };
    fail("touch first");
    project.git(&["switch", "-q", KEPT]);
    project.git(&["commit", "-q", "--allow-empty", "-m", "Mine"]);
    project.git(&["switch", "-q", "main"]);
    fail("touch second");
    assert_eq!(files(&project, &KEPT.replace('/', "-")), "second shared tasks.md");
    project.run(&format!("touch third; {DONE}"), &[]).exits(0);
    let branches = project.git(&["branch", "--list", "ralph*", "--format=%(refname:short) %(subject)"]);
    assert_eq!(branches, format!("{KEPT} Mine"));
}

#[test]
fn a_note_reaches_an_agent_even_if_the_work_only_waited_to_land() {
    let project = with_work_held_back();
    project.ralph(&["retry", "A-1", "--note", "Add a line"]).exits(0);
    project.run(&format!("grep -q 'Add a line' && echo second >> made; {DONE}"), &[]).exits(0);
    assert_eq!(project.read("made"), "first\nsecond\n");
}

#[test]
fn a_default_branch_of_any_name_is_not_pushed_onto_and_the_push_runs_hooks() {
    let project = Sandbox::with_checklist("- [ ] A-1: Fly a kite\n");
    project.commit().program("gh", "echo \"$@\" > $OUT/gh").program("pre-push", "echo ran > $OUT/hook");
    let origin = project.outside("origin").display().to_string();
    project.git(&["branch", "-m", "trunk"]);
    project.git(&["clone", "-q", "--bare", ".", &origin]);
    project.git(&["remote", "add", "origin", &origin]);
    project.git(&["config", "core.hooksPath", project.outside("bin").to_str().unwrap()]);
    let before = project.git(&["ls-remote", "origin", "trunk"]);
    project.run(&format!("touch kite; {DONE}"), &["--pr"]).exits(0);
    assert!(project.noted("gh")[0].starts_with("pr create --head ralph/"));
    assert_eq!(
        (project.git(&["ls-remote", "origin", "trunk"]), project.noted("hook")),
        (before, vec!["ran".into()])
    );
}
