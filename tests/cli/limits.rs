//! Ceilings, hourly caps, outages and the circuit breaker.

use crate::support::{DONE, Sandbox, eventually, logging, numbered};

fn costly(count: usize) -> Sandbox {
    let project = Sandbox::with_checklist(&numbered(count));
    let step = "{reply: <promise>DONE</promise>, cost: 1, tokens: {input: 60, output: 40}}";
    project.write("script.yaml", format!("version: 1\nsteps: [{step}]\n"));
    project
}

fn launches(project: &Sandbox, flags: &[&str], code: i32) -> usize {
    let args = [&["run", "tasks.md", "--json", "--script", "script.yaml"], flags].concat();
    project.ralph(&args).exits(code).events("launch_started").len()
}

#[test]
fn no_launch_starts_once_a_ceiling_is_reached() {
    assert_eq!(launches(&costly(9), &["--max-cost", "3"], 4), 3);
    assert_eq!(launches(&costly(9), &["--max-tokens", "150"], 4), 2);
    assert_eq!(launches(&costly(9), &["--max-iterations=3", "--agents", "8"], 4), 3);
    assert_eq!(launches(&costly(3), &["--max-cost", "3"], 0), 3);
    costly(1).ralph(&["run", "tasks.md", "--max-iteration=3"]).exits(2);
}

#[test]
fn a_time_limit_lets_the_running_launch_finish() {
    let project = Sandbox::with_checklist(&numbered(2));
    // A launch that lasts as long as the limit is sure to cross it, but a busy machine may not get to start one.
    eventually("a run has launched in time", || {
        project.run(&logging(&format!("sleep 3; {DONE}")), &["--max-time", "3s"]).exits(4);
        !project.noted("launches").is_empty()
    });
    assert_eq!(project.states(&["tasks.md"])[0], "done");
    assert_eq!(project.states(&["tasks.md"])[1], "pending");
    assert!(!project.read("tasks.md").contains("failed"));
}

#[test]
fn a_cost_limit_that_cannot_hold_is_refused_as_a_flag_and_a_warning_in_the_flow() {
    let project = Sandbox::with_checklist(&numbered(1));
    project.run(DONE, &["--max-cost", "3"]).exits(1).says("cost is unknown").says("--output-format json");
    project.flow("limits: {cost_usd: 3}", "");
    project.ralph(&["run", "--command", DONE]).exits(0).says("cost limit cannot hold");
}

#[test]
fn the_start_says_which_limits_are_in_force_and_where_each_came_from() {
    let project = Sandbox::with_checklist(&numbered(1));
    project.flow("limits: {launches: 7, time: 1h, attempts: 5}", "attempts: 4");
    let started =
        project.ralph(&["run", "--json", "-n", "2", "--command", DONE]).exits(0).events("run_started");
    let told = |limit: &serde_json::Value| {
        format!("{} {} {}", limit["name"], limit["value"], limit["source"]).replace('"', "")
    };
    let limits: Vec<_> = started[0]["limits"].as_array().unwrap().iter().map(told).collect();
    assert_eq!(limits, ["launches 2.0 command line", "time 3600.0 flow file", "attempts 4.0 loop"]);
}

#[test]
fn the_hourly_cap_counts_earlier_runs_and_waits() {
    let project = costly(5);
    assert_eq!(launches(&project, &["-n", "2"], 4), 2);
    let run = project.spawn(&[
        "run",
        "tasks.md",
        "--json",
        "--script",
        "script.yaml",
        "--calls",
        "3",
        "--agents",
        "2",
    ]);
    eventually("it pauses", || run.output().contains("3 calls an hour"));
    project.ralph(&["stop"]).exits(0);
    assert_eq!(run.wait().exits(130).events("launch_started").len(), 1);
}

const OUT_OF_USAGE: &str = "echo \"You're out of extra usage · resets 9pm\"; exit 1";

#[test]
fn a_usage_limit_waits_and_costs_no_attempt() {
    let project = Sandbox::with_checklist(&numbered(1));
    let run = project.spawn(&["run", "tasks.md", "--attempts", "1", "--command", &logging(OUT_OF_USAGE)]);
    eventually("it pauses", || run.output().contains("has reached its usage limit"));
    project.ralph(&["stop", "--now"]).exits(0);
    run.wait().exits(130);
    project.run(&format!("echo $RALPH_ATTEMPT >> $OUT/launches; {DONE}"), &[]).exits(0);
    assert_eq!(project.noted("launches"), ["A-1", "1"]);
}

#[test]
fn a_usage_limit_moves_the_work_to_the_fallback() {
    let project = Sandbox::with_checklist(&numbered(3));
    project.program("first", &logging(OUT_OF_USAGE)).program("second", DONE);
    project.flow("agent: {command: [first], fallback: [{command: [second]}]}\nlimits: {attempts: 1}", "");
    project.ralph(&["run"]).exits(0).says("takes over");
    assert_eq!(project.noted("launches"), ["A-1"]);
}

#[test]
fn an_outage_backs_off_and_costs_no_attempt() {
    let project = Sandbox::with_checklist(&numbered(1));
    let down = r#"{"type":"result","subtype":"success","is_error":true,"api_error_status":529,"result":"Overloaded"}"#;
    let up = r#"{"type":"result","subtype":"success","result":"<promise>DONE</promise>"}"#;
    project.program(
        "claude",
        &format!("if [ -e $OUT/seen ]; then echo '{up}'; else touch $OUT/seen; echo '{down}'; exit 1; fi"),
    );
    let ran = project.ralph(&["run", "tasks.md", "--json", "--attempts", "1"]).exits(0);
    assert_eq!((ran.events("launch_started").len(), ran.events("paused").len()), (2, 1));
}

#[test]
fn an_agent_that_does_nothing_opens_the_breaker_which_lasts_until_it_is_reset() {
    let project = Sandbox::with_checklist(&numbered(50));
    project.commit().write("old-edit.txt", "by the user");
    project.run(&logging("echo working hard"), &["--in-place"]).exits(5).says("no progress");
    assert_eq!(project.noted("launches"), ["A-1", "A-2", "A-3"]);
    project.run(&logging(DONE), &[]).exits(5).says("reset-breaker");
    project.ralph(&["status", "tasks.md"]).says("circuit breaker is open");
    assert_eq!(project.noted("launches").len(), 3);
    project.ralph(&["reset-breaker", "-f", "tasks.md"]).exits(0);
    project.run(DONE, &["--in-place"]).exits(0);
}

#[test]
fn four_idle_agents_are_stopped_within_six_launches() {
    let project = Sandbox::with_checklist(&numbered(50));
    project.commit();
    project.run(&logging("echo working hard"), &["--agents", "4"]).exits(5);
    assert!(project.noted("launches").len() <= 6);
}

#[test]
fn a_corrupt_breaker_file_is_reported_and_recovered_from() {
    let project = Sandbox::with_checklist(&numbered(1));
    project.ralph(&["reset-breaker", "-f", "tasks.md"]).exits(0);
    std::fs::write(project.state().join("breaker.json"), "{\"vers").unwrap();
    project.run(DONE, &[]).exits(0).says("corrupt");
}

#[test]
fn a_gate_or_a_limit_left_without_a_value_is_named() {
    let project = Sandbox::with_checklist(&numbered(1));
    project.flow("limits:\n  cost_usd:\ngate:", "");
    let checked = project.ralph(&["check", "--command", "true"]).exits(0);
    checked.says("`cost_usd` has no value").says("`gate` has no value");
}
