//! Runs that another process starts, and a ralph that has outlived its run.

use nix::sys::signal::Signal;

use crate::support::{DONE, Sandbox, eventually, numbered};

#[test]
fn a_detached_run_names_the_command_that_stops_it() {
    let project = Sandbox::new();
    project.write("app/tasks.md", numbered(1)).write("app/prompt.md", "Work.\n");
    project
        .write("app/ralphflow.yaml", "version: 2\nloops:\n  work: {prompt: prompt.md, tracker: tasks.md}\n");
    let ran = project.ralph(&["run", "--detach", "--command", "sleep 60", "--", "app/ralphflow.yaml"]);
    let stopped = project.ralph(&["stop", "--now", "--flow", "app"]);
    ran.exits(0).says("`ralph stop --flow app`");
    stopped.exits(0).says("Stopped.");
}

#[test]
fn the_monitor_can_start_a_bare_ralph_again() {
    let project = Sandbox::new();
    project.write(".ralph/PROMPT.md", "Work.\n").write(".ralph/fix_plan.md", "- [x] Done already\n");
    project.ralph(&["--run-id=again"]).exits(0);
    assert!(project.state().join("runs/again").exists());
}

#[test]
fn signals_work_again_once_the_run_has_ended() {
    let project = Sandbox::with_checklist(&numbered(1));
    project.commit().program("gh", "[ $2 = list ] && exit; echo up > $OUT/gh; sleep 60");
    let mut run = project.spawn(&["run", "tasks.md", "--pr", "--command", &format!("touch a; {DONE}")]);
    eventually("gh is called", || !project.noted("gh").is_empty());
    run.signal(Signal::SIGTERM);
    eventually("ralph ends", || run.has_ended());
    assert_eq!(run.wait().code, None, "the signal ended it, and not the end of gh");
}
