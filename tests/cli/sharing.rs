//! Several processes, and people, on one tracker.

use std::io::Write;
use std::time::Duration;

use nix::sys::signal::Signal;

use crate::support::observe::{events, wait_for_heartbeats};
use crate::support::{DONE, Running, Sandbox, eventually, logging, numbered};

/// Waits until the test lets it go.
fn held() -> String {
    logging(&format!(
        "until [ -e $OUT/go ]; do sleep 0.02; done; echo $RALPH_ITEM_ID >> $OUT/finished; {DONE}"
    ))
}

fn start(project: &Sandbox, flags: &[&str]) -> Running {
    let run = project.spawn(&[&["run", "tasks.md", "--command", &held()], flags].concat());
    eventually("an agent is at work", || !project.noted("launches").is_empty());
    run
}

fn let_go(project: &Sandbox) {
    std::fs::write(project.outside("out/go"), "").unwrap();
}

#[test]
fn two_processes_of_four_agents_finish_200_items_with_200_launches() {
    let project = Sandbox::with_checklist(&numbered(200));
    let runs = [(); 2].map(|()| project.spawn(&["run", "tasks.md", "--agents", "4", "--command", &held()]));
    eventually("all eight are at work", || project.noted("launches").len() == 8);
    let agents =
        project.items(&["tasks.md"]).into_iter().filter_map(|item| item["agent"].as_str().map(String::from));
    assert_eq!(agents.collect::<std::collections::HashSet<_>>().len(), 8);
    let_go(&project);
    runs.into_iter().for_each(|run| drop(run.wait().exits(0)));
    assert_eq!(project.noted("launches").len(), 200);
    assert_eq!(project.read("tasks.md"), numbered(200).replace("[ ]", "[x]"));
}

#[test]
fn a_run_waits_while_a_live_one_holds_the_last_item() {
    let project = Sandbox::with_checklist(&numbered(1));
    project.flow("", "lock: {stale_seconds: 4}");
    let first = start(&project, &[]);
    let mut second = project.spawn(&["run", "--command", &held()]);
    eventually("the second run has begun", || events(&project, "run_started").len() == 2);
    wait_for_heartbeats(&project, Duration::from_secs(5));
    assert!(!second.has_ended());
    let_go(&project);
    [first, second].into_iter().for_each(|run| drop(run.wait().exits(0)));
    assert_eq!(project.noted("launches"), ["A-1"]);
}

#[test]
fn a_frozen_run_loses_its_claim_and_cannot_write_when_it_wakes() {
    let project = Sandbox::with_checklist(&numbered(1));
    project.flow("", "lock: {stale_seconds: 1}").commit();
    let frozen = project.spawn(&["run", "--command", &format!("echo late > who; {}", held())]);
    eventually("it is at work", || !project.noted("launches").is_empty());
    frozen.signal(Signal::SIGSTOP);
    project.ralph(&["run", "--command", &format!("echo second > who; {DONE}")]).exits(0);
    let_go(&project);
    frozen.signal(Signal::SIGCONT);
    frozen.wait().exits(0).says("another run took over");
    assert_eq!(
        (project.read("who"), project.git(&["rev-list", "--count", "HEAD"])),
        ("second\n".into(), "2".into())
    );
}

#[test]
fn a_thousand_lines_appended_during_an_eight_agent_run_are_all_there() {
    let project = Sandbox::with_checklist(&numbered(300));
    let agent = logging(&format!("until [ -e $OUT/go-$RALPH_ITEM_ID ]; do sleep 0.02; done; {DONE}"));
    let run = project.spawn(&["run", "tasks.md", "--agents", "8", "--command", &agent]);
    // Neither side gets far ahead, so that on any machine the notes fall among the ticks.
    for number in 0..1000 {
        let item = number * 300 / 1000 + 1;
        eventually("the next item is at work", || project.noted("launches").len() >= item);
        std::fs::write(project.outside(&format!("out/go-A-{item}")), "").unwrap();
        let mut file = std::fs::File::options().append(true).open(project.root.join("tasks.md")).unwrap();
        file.write_all(format!("\nNote {number}.\n").as_bytes()).unwrap();
        std::thread::sleep(Duration::from_millis(1));
    }
    run.wait().exits(0);
    let text = project.read("tasks.md");
    assert!((0..1000).all(|number| text.matches(&format!("Note {number}.")).count() == 1));
    assert_eq!(text.matches("- [x]").count(), 300);
}

#[test]
fn ticking_or_deleting_a_running_item_stops_its_agent() {
    let project = Sandbox::with_checklist(&numbered(2));
    project.commit();
    let run = start(&project, &["--agents", "2"]);
    eventually("both are at work", || project.noted("launches").len() == 2);
    project.write("tasks.md.new", "- [x] A-1: Task 1\n");
    std::fs::rename(project.root.join("tasks.md.new"), project.root.join("tasks.md")).unwrap();
    run.wait().exits(0);
    assert!(project.noted("finished").is_empty());
    assert_eq!(project.read("tasks.md"), "- [x] A-1: Task 1\n");
}

#[test]
fn adding_reordering_and_rewording_take_effect_during_a_run() {
    let project = Sandbox::with_checklist(&numbered(3));
    let run = start(&project, &["--json"]);
    let first = project.read("tasks.md").lines().next().unwrap().to_owned();
    project.write("tasks.md", format!("{first}\n- [ ] A-3: Reworded\n- [ ] A-2: Task 2\n"));
    project.ralph(&["add", "-f", "tasks.md", "A-4: Added"]).exits(0);
    eventually("the run has seen it", || run.output().contains("\"total\":4"));
    let_go(&project);
    let launches = run.wait().exits(0).events("launch_started");
    let titles: Vec<_> = launches.iter().map(|launch| launch["title"].as_str().unwrap()).collect();
    assert_eq!(titles[..3], ["Task 1", "Reworded", "Task 2"]);
    assert_eq!(titles.len(), 4);
}

#[test]
fn an_old_editor_buffer_does_not_reopen_finished_work_but_retry_does() {
    let project = Sandbox::with_checklist(&numbered(1));
    let_go(&project);
    let run = start(&project, &["--watch"]);
    let is_done = || project.read("tasks.md").starts_with("- [x]");
    eventually("it is done", is_done);
    project.write("tasks.md", numbered(1));
    eventually("it is ticked again", || is_done() && run.output().contains("closed again"));
    assert_eq!(project.noted("launches").len(), 1);
    project.ralph(&["retry", "-f", "tasks.md", "A-1"]).exits(0);
    eventually("it is redone", || project.noted("launches").len() == 2 && is_done());
}

#[test]
fn a_tracker_that_vanishes_or_empties_stops_the_run_and_its_last_good_copy_is_kept() {
    for emptied in [false, true] {
        let project = Sandbox::with_checklist(&numbered(2));
        let run = start(&project, &[]);
        let path = project.root.join("tasks.md");
        if emptied { std::fs::write(&path, "") } else { std::fs::remove_file(&path) }.unwrap();
        run.wait().exits(1).says("last good copy");
        let folder = std::fs::read_dir(project.state().join("last-good")).unwrap().next().unwrap().unwrap();
        assert!(std::fs::read_to_string(folder.path().join("tasks.md")).unwrap().contains("A-2: Task 2"));
        assert_eq!(path.exists(), emptied);
    }
}

#[test]
fn an_interrupted_run_releases_its_claims_and_resumes() {
    for signal in [Signal::SIGINT, Signal::SIGTERM] {
        let project = Sandbox::with_checklist(&numbered(3));
        let run = start(&project, &["--agents", "2"]);
        run.signal(signal);
        run.wait().exits(130);
        assert_eq!(project.read("tasks.md"), numbered(3));
        project.run(&format!("echo $RALPH_ATTEMPT >> $OUT/attempts; {DONE}"), &[]).exits(0);
        assert_eq!(project.noted("attempts"), ["1"; 3]);
    }
}

#[test]
fn stop_lets_the_current_launch_count() {
    let project = Sandbox::with_checklist(&numbered(2));
    let run = start(&project, &["--json"]);
    project.ralph(&["stop"]).exits(0);
    eventually("it is stopping", || run.output().contains("stopping"));
    let_go(&project);
    run.wait().exits(130);
    assert_eq!(project.states(&["tasks.md"]), ["done", "pending"]);
}

#[test]
fn a_detached_run_outlives_its_starter_and_can_be_stopped() {
    let project = Sandbox::with_checklist(&numbered(1));
    project.run(&held(), &["--detach"]).exits(0).says("in the background");
    eventually("it is at work", || project.states(&["tasks.md"]) == ["in_progress"]);
    project.ralph(&["stop", "--now"]).exits(0).says("Stopped");
    assert_eq!(project.read("tasks.md"), numbered(1));
    project.ralph(&["stop"]).exits(0).says("No run is live");
}

#[test]
fn two_checklists_in_one_folder_keep_their_own_claims() {
    let project = Sandbox::with_checklist(&numbered(1));
    project.write("other.md", numbered(1));
    let run = start(&project, &[]);
    project.ralph(&["run", "other.md", "--command", DONE]).exits(0);
    assert_eq!(project.states(&["tasks.md"]), ["in_progress"]);
    let_go(&project);
    run.wait().exits(0);
}
