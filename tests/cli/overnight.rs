//! What a person who leaves a run alone relies on.

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;

use crate::support::{DONE, RALPH, Ran, Sandbox, eventually, logging, numbered};

#[test]
fn launches_that_time_out_count_against_the_cost_ceiling() {
    let project = Sandbox::with_checklist(&numbered(9));
    let steps = "[{when: {item: A-1}, reply: <promise>DONE</promise>, cost: 1}, {sleep: 1h}]";
    project.write("script.yaml", format!("version: 1\nsteps: {steps}\n"));
    let args = ["run", "tasks.md", "--script", "script.yaml", "--timeout", "4s", "--max-cost", "2"];
    project.ralph(&args).exits(4).says("2 launches").says("cost at least $1.00");
}

#[test]
fn a_run_says_when_it_has_no_ceiling_and_shows_what_a_failed_gate_printed() {
    let project = Sandbox::with_checklist(&numbered(1));
    let gate = "test ! -e broken || { seq 7 && false; }";
    let ran = project.run(&format!("touch broken; {DONE}"), &["--gate", gate, "--attempts", "1"]).exits(3);
    assert!(!ran.says("none on launches, cost or time").says("| 5\n").says("| 7\n").has("| 4"));
}

#[test]
fn under_nohup_a_run_outlives_its_terminal() {
    let project = Sandbox::with_checklist(&numbered(1));
    let agent = logging(&format!("until [ -e $OUT/go ]; do sleep 0.02; done; {DONE}"));
    let args = ["-c", "trap '' HUP; exec \"$@\"", "sh", RALPH, "run", "tasks.md", "--command", &agent];
    let run = project.command("sh").args(args).stdout(std::process::Stdio::piped()).spawn().unwrap();
    eventually("it is at work", || !project.noted("launches").is_empty());
    assert_eq!(project.ralph(&["health"]).json()["flows"][0]["run"]["holder"]["pid"], run.id());
    kill(Pid::from_raw(run.id().cast_signed()), Signal::SIGHUP).unwrap();
    std::fs::write(project.outside("out/go"), "").unwrap();
    Ran::from(run.wait_with_output().unwrap()).exits(0);
}

#[test]
fn with_no_flow_commands_mean_the_checklist_that_ran_last() {
    let project = Sandbox::with_checklist(&numbered(2));
    let agent = "[ $RALPH_ITEM_ID = A-1 ] && echo '<question>Why?</question>'";
    project.run(agent, &["--attempts", "1"]).exits(3);
    project.ralph(&["status"]).exits(0).says("Why?").says("ralph retry ID");
    project.ralph(&["answer", "A-1", "Because"]).exits(0);
    project.ralph(&["retry", "A-2"]).exits(0);
    assert_eq!(project.states(&[]), ["pending"; 2]);
}

#[test]
fn a_gate_that_can_never_start_stops_the_run_but_a_script_may_still_be_written() {
    let project = Sandbox::with_checklist(&numbered(1));
    let agent = logging(&format!("echo true > check; chmod +x check; {DONE}"));
    project.commit().run(&agent, &["--gate", "pytestt -q"]).exits(1).says("pytestt is not on PATH");
    assert!(project.noted("launches").is_empty());
    project.run(&agent, &["--gate", "./check"]).exits(0);
}

#[test]
fn a_checklist_without_a_gate_says_that_nothing_is_checked() {
    let project = Sandbox::with_checklist(&numbered(2));
    project.run(DONE, &["-n", "1"]).exits(4).says("no --gate");
    assert!(!project.run(DONE, &["--gate", "true"]).exits(0).has("no --gate"));
}
