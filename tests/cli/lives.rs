//! Ids come round again when a flow is archived or made again, and the new items owe the old ones nothing.

use std::fs;

use crate::support::{DONE, Ran, Sandbox};
use crate::worktrees::files;

const FLOW: &str = ".ralph-flow/app";
const RECORD: &str = ".ralph-flow/.state/app%life.json";

fn init(project: &Sandbox) {
    project
        .ralph(&["init", "tdd-implementation", "--name", "app", "--cli", "script", "--gate", "true"])
        .exits(0);
}

/// Its item has the same id and title in every life.
fn add(project: &Sandbox) {
    project.ralph(&["add", "--loop", "fix-loop", "Mend it"]).exits(0).says("FIX-1");
}

fn started() -> Sandbox {
    let project = Sandbox::new();
    project.write("shared", "0\n").commit();
    init(&project);
    add(&project);
    project
}

fn run(project: &Sandbox, agent: &str) -> Ran {
    project.ralph(&["run", "--attempts", "1", "--command", agent])
}

fn lands(project: &Sandbox, file: &str) {
    run(project, &format!("touch {file}; echo made-{file}; {DONE}")).exits(0);
}

fn archive(project: &Sandbox) {
    project.ralph(&["archive"]).exits(0);
}

fn delete_and_init(project: &Sandbox) {
    fs::remove_dir_all(project.root.join(FLOW)).unwrap();
    init(project);
}

fn delete_everything_and_init(project: &Sandbox) {
    fs::remove_dir_all(project.root.join(".ralph-flow")).unwrap();
    init(project);
}

/// Releases that knew no lives left only the archive itself.
fn archive_without_a_record(project: &Sandbox) {
    archive(project);
    fs::remove_file(project.root.join(RECORD)).unwrap();
}

#[test]
fn undo_and_logs_know_only_the_items_of_this_life() {
    for start_again in [archive, delete_and_init, delete_everything_and_init, archive_without_a_record] {
        let project = started();
        lands(&project, "old");
        start_again(&project);
        add(&project);
        assert!(!project.ralph(&["logs", "FIX-1"]).exits(0).has("made-old"));
        project.ralph(&["undo", "FIX-1"]).exits(0).says("nothing on the branch").says("git revert");

        lands(&project, "new");
        assert!(!project.ralph(&["logs", "FIX-1"]).exits(0).says("made-new").has("made-old"));
        project.ralph(&["undo", "FIX-1"]).exits(0);
        assert_eq!(files(&project, "main"), "old shared");
    }
}

#[test]
fn within_one_life_all_of_an_items_commits_and_launches_are_its_own() {
    // The second flow is as an earlier release made it.
    for has_record in [true, false] {
        let project = started();
        if !has_record {
            fs::remove_file(project.root.join(RECORD)).unwrap();
        }
        lands(&project, "first");
        project.ralph(&["retry", "FIX-1"]).exits(0);
        // Another flow's life is its own affair.
        project.ralph(&["init", "research", "--cli", "script"]).exits(0);
        project.ralph(&["archive", "--flow", "research"]).exits(0);
        fs::remove_dir_all(project.root.join(".ralph-flow/research")).unwrap();
        lands(&project, "second");
        project.ralph(&["logs", "FIX-1"]).exits(0).says("made-first").says("made-second");
        project.ralph(&["undo", "FIX-1"]).exits(0);
        assert_eq!(files(&project, "main"), "shared");
    }
}

#[test]
fn an_earlier_lifes_run_can_still_be_read() {
    let project = started();
    lands(&project, "old");
    archive(&project);
    let report = project.ralph(&["report", "--json"]).exits(0).json();
    assert_eq!(report["items"][0]["state"], "done");
    project.ralph(&["logs", "FIX-1", "--run", report["run"].as_str().unwrap()]).exits(0).says("made-old");
}

#[test]
fn the_breaker_is_closed_in_a_new_life() {
    for start_again in [archive, delete_and_init] {
        let project = started();
        for title in ["Second", "Third", "Fourth"] {
            project.ralph(&["add", "--loop", "fix-loop", title]).exits(0);
        }
        run(&project, "exit 1").exits(5);
        run(&project, DONE).exits(5);
        start_again(&project);
        project.ralph(&["health"]).exits(0);
        add(&project);
        lands(&project, "new");
    }
}

#[test]
fn a_new_item_neither_takes_up_nor_deletes_the_work_of_one_that_failed() {
    for start_again in [archive, delete_and_init] {
        let project = started();
        run(&project, "touch unfinished").exits(3);
        start_again(&project);
        add(&project);
        lands(&project, "new");
        assert_eq!(files(&project, "main"), "new shared");
        let kept = project.git(&["branch", "--list", "ralph/failed/app-*", "--format=%(refname:short)"]);
        assert_eq!(files(&project, &kept), "shared unfinished");
    }
}
