//! A tick means that the work for this text is on the branch, and a run says what it does.

use nix::sys::signal::Signal;

use crate::support::{DONE, Running, Sandbox, eventually, logging, numbered};

/// Holds an agent until the test writes `go`.
const HOLD: &str = "until [ -e $OUT/go ]; do sleep 0.02; done";

fn committed(text: &str) -> Sandbox {
    let project = Sandbox::with_checklist(text);
    project.commit();
    project
}

/// Starts a run, and waits for so many launches.
fn start(project: &Sandbox, agent: &str, flags: &[&str], launches: usize) -> Running {
    let run = project.spawn(&[&["run", "tasks.md", "--command", &logging(agent)], flags].concat());
    eventually("the agents work", || project.noted("launches").len() == launches);
    run
}

fn go(project: &Sandbox) {
    project.write("../out/go", "");
}

fn add_below_the_first_item(project: &Sandbox, line: &str) {
    project.write("tasks.md", project.read("tasks.md").replacen('\n', &format!("\n{line}\n"), 1));
}

#[test]
fn an_item_whose_text_changes_is_done_for_the_new_text() {
    let agent = format!(
        "colour=$(grep -oE 'Make it (red|blue)' | sort | head -1); {HOLD}; echo $colour > colour; {DONE}"
    );
    for flags in [&[][..], &["--gate", "true"], &["--in-place"], &["--in-place", "--gate", "true"]] {
        let project = committed("- [ ] A-1: Make it red\n");
        let run = start(&project, &agent, flags, 1);
        add_below_the_first_item(&project, "  No. Make it blue");
        go(&project);
        run.wait().exits(0).says("the text of A-1 has changed");
        assert_eq!(project.read("colour"), "Make it blue\n", "{flags:?}");
        assert_eq!(project.noted("launches"), ["A-1", "A-1"]);
        assert!(!project.git(&["log", "-p", "--", "colour"]).contains("+Make it red"));
    }
}

#[test]
fn new_line_endings_and_blank_lines_are_no_new_text() {
    let project = committed("- [ ] A-1: Paint\n  it red\n");
    let run = start(&project, &format!("{HOLD}; touch work; {DONE}"), &[], 1);
    project.write("tasks.md", project.read("tasks.md").replace('\n', " \r\n\r\n"));
    go(&project);
    run.wait().exits(0);
    assert_eq!(project.noted("launches"), ["A-1"]);
}

#[test]
fn an_approval_does_not_hold_for_a_new_text() {
    let project = Sandbox::with_checklist(&numbered(1));
    project.flow("", "approval: true").commit();
    let agent = logging(&format!("touch work; {DONE}"));
    project.run(&agent, &[]).exits(3);
    add_below_the_first_item(&project, "  The other way round.");
    project.ralph(&["answer", "A-1", "continue"]).exits(0);
    project.run(&agent, &[]).exits(3);
    assert_eq!(project.noted("launches"), ["A-1", "A-1"]);
    assert!(!project.exists("work"));
}

#[test]
fn an_agent_that_keeps_rewriting_its_item_is_given_up_on() {
    let project = committed(&numbered(1));
    let agent = logging(&format!("echo '  More.' >> tasks.md; {DONE}"));
    project.run(&agent, &["--in-place", "--gate", "true"]).exits(3).says("its text changed during each of 4");
}

#[test]
fn items_whose_workspaces_are_deleted_run_again_at_no_cost_in_attempts() {
    let project = committed(&numbered(2));
    let agent = format!("touch $RALPH_ITEM_ID $OUT/$RALPH_ITEM_ID; {HOLD}; {DONE}");
    let run = start(&project, &agent, &["--agents", "2", "--attempts", "1"], 2);
    eventually("both have written", || project.exists("../out/A-1") && project.exists("../out/A-2"));
    std::fs::remove_dir_all(project.outside("home/.cache")).unwrap();
    go(&project);
    run.wait().exits(0).says("its workspace was deleted");
    assert_eq!(project.git(&["ls-tree", "--name-only", "main"]), "A-1\nA-2\ntasks.md");
    assert_eq!(project.noted("launches").len(), 4);
}

/// A run in which A-1 has landed and is ticked, and A-2 is at work until the test writes `go`.
fn with_the_second_item_held(checklist: &str, tracker_is_ignored: bool) -> (Sandbox, Running) {
    let project = Sandbox::with_checklist(checklist);
    project.write(".gitignore", if tracker_is_ignored { "tasks.md\n" } else { "" }).commit();
    let agent = format!("[ $RALPH_ITEM_ID != A-2 ] || {HOLD}; touch $RALPH_ITEM_ID; {DONE}");
    let run = start(&project, &agent, &[], 2);
    eventually("the tracker is at rest", || {
        let tracker = project.read("tasks.md");
        tracker.contains("[x] A-1") && tracker.contains("in_progress")
    });
    (project, run)
}

/// A-1 lands, and while A-2 is at work a person gives git these commands. Gives the launches.
fn launches_after(commands: &[&[&str]], tracker_is_ignored: bool) -> (Vec<String>, bool) {
    let (project, run) = with_the_second_item_held(&numbered(2), tracker_is_ignored);
    for command in commands {
        project.git(command);
    }
    go(&project);
    let ran = run.wait().exits(0);
    assert!(project.exists("A-1") && project.exists("A-2"));
    assert_eq!(project.states(&["-f", "tasks.md"]), ["done", "done"]);
    (project.noted("launches"), ran.has("the branch no longer has the work of A-1"))
}

#[test]
fn an_item_whose_commit_is_reset_away_is_open_again() {
    for tracker_is_ignored in [false, true] {
        let (launches, is_told) = launches_after(&[&["reset", "-q", "--hard", "HEAD~1"]], tracker_is_ignored);
        assert_eq!(launches, ["A-1", "A-2", "A-1"]);
        assert!(is_told);
    }
}

#[test]
fn an_item_whose_commit_is_reworded_or_squashed_stays_done() {
    let amend: &[&[&str]] = &[&["commit", "-q", "--amend", "--no-edit", "--date=2001-01-01T00:00:00"]];
    let squash: &[&[&str]] =
        &[&["reset", "-q", "--soft", "HEAD~1"], &["commit", "-q", "--amend", "-m", "All"]];
    for commands in [amend, squash] {
        assert_eq!(launches_after(commands, false), (vec!["A-1".to_owned(), "A-2".to_owned()], false));
    }
}

#[test]
fn what_rested_on_work_that_is_reset_away_is_done_again_after_it() {
    let checklist = "- [ ] A-1: Base\n- [ ] A-2: On top\n  - After (ralph): A-1\n- [ ] A-3: Apart\n";
    for tracker_is_ignored in [false, true] {
        let (project, run) = with_the_second_item_held(checklist, tracker_is_ignored);
        project.git(&["reset", "-q", "--hard", "HEAD~1"]);
        if !tracker_is_ignored {
            // The reset has rewritten the tracker too, so the run sees it at once.
            eventually("the base is done again", || project.exists("A-1"));
        }
        go(&project);
        let ran = run.wait().exits(0);
        assert!(ran.has(if tracker_is_ignored { "A-2 rested on A-1" } else { "A-2 rests on A-1" }));
        let (apart, chain): (Vec<_>, Vec<_>) =
            project.noted("launches").into_iter().partition(|id| id == "A-3");
        assert_eq!(chain, ["A-1", "A-2", "A-1", "A-2"]);
        assert_eq!(apart.len(), 1);
        assert_eq!(project.states(&["-f", "tasks.md"]), ["done", "done", "done"]);
    }
}

#[test]
fn a_run_names_the_ticks_whose_work_was_reset_away_before_it() {
    let project = Sandbox::with_checklist(&numbered(2));
    project.write(".gitignore", "tasks.md\n").commit();
    let agent = logging(&format!("touch $RALPH_ITEM_ID; {DONE}"));
    project.run(&agent, &[]).exits(0);
    project.git(&["commit", "-q", "--amend", "-m", "In my words"]);
    assert!(!project.run(&agent, &[]).exits(0).has("no longer has"));

    project.git(&["reset", "-q", "--hard", "HEAD~1"]);
    project.run(&agent, &[]).exits(0).says("main no longer has the work of A-2, as").says("ralph undo A-2");
    project.ralph(&["undo", "A-2", "-f", "tasks.md"]).exits(0);
    assert!(!project.run(&agent, &[]).exits(0).has("no longer has"));
    assert_eq!(project.noted("launches"), ["A-1", "A-2", "A-2"]);
}

#[test]
fn a_run_says_that_a_change_to_its_flow_needs_a_restart() {
    for (keys, is_told) in [("protect: true", true), ("protect: false", false)] {
        let project = Sandbox::with_checklist(&numbered(1));
        project.flow("", "protect: false");
        let run = start(&project, &format!("{HOLD}; {DONE}"), &[], 1);
        project.flow("", keys);
        go(&project);
        assert_eq!(run.wait().exits(0).has("ralphflow.yaml has changed"), is_told);
    }
}

#[test]
fn max_cost_stops_the_run_at_the_first_launch_of_unknown_cost() {
    let priced = r#"echo '{"type":"result","result":"<promise>DONE</promise>","total_cost_usd":0.001}'"#;
    for (reply, code, launches) in [(DONE, 1, 1), (priced, 0, 3)] {
        let project = Sandbox::with_checklist(&numbered(3));
        let agent = logging(&format!("{reply} # --output-format json"));
        let ran = project.run(&agent, &["--max-cost", "0.01"]).exits(code);
        assert_eq!(ran.has("--max-cost cannot hold"), code == 1);
        assert_eq!(project.noted("launches").len(), launches);
    }
}

#[test]
fn a_run_that_wakes_after_a_takeover_lists_nothing_as_open_that_is_done() {
    let project = Sandbox::with_checklist(&numbered(1));
    project.flow("lock: {stale_seconds: 1}", "");
    let frozen = start(&project, &format!("{HOLD}; {DONE}"), &[], 1);
    frozen.signal(Signal::SIGSTOP);
    project.run(DONE, &[]).exits(0);
    frozen.signal(Signal::SIGCONT);
    let ran = frozen.wait().exits(0).says("everything is done");
    assert!(!ran.has("  open"), "{}", ran.stdout);
}
