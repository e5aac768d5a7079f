//! The sandbox's keys, and gates that take turns. What needs namespaces is in the second tier.

use crate::support::{DONE, Sandbox, numbered};

fn project(items: usize, flow_keys: &str, loop_keys: &str) -> Sandbox {
    let project = Sandbox::with_checklist(&numbered(items));
    project.flow(flow_keys, loop_keys).commit();
    project
}

#[test]
fn check_the_run_and_the_report_name_the_level_and_a_flag_beats_the_flow() {
    let project = project(1, "sandbox: strict", "");
    project.ralph(&["check", "--command", DONE, "--sandbox", "off"]).exits(0).says("ok  sandbox: off\n");
    project.ralph(&["run", "--command", DONE, "--sandbox", "off"]).exits(0).says("sandbox: off\n");
    project.ralph(&["report"]).says("Sandbox: off\n");
    assert_eq!(project.ralph(&["report", "--json"]).json()["sandbox"][0]["level"], "off");
    project.flow("sandbox: strict", "sandbox: auto");
    project
        .ralph(&["check", "--command", DONE, "--in-place"])
        .says("sandbox: auto, your checkout is not hidden from agents: agents work in the checkout");
}

#[test]
fn a_bad_key_is_shown_in_its_place() {
    for (written, problem) in [
        ("sandbox: {level: strict, hosts: ['https://a.example']}", "`https://a.example` is not a host"),
        ("sandbox: {level: strict, read: [data]}", "`data` is not a full path"),
        ("sandbox: {level: strict, ports: [70000]}", "70000"),
        ("sandbox: tight", "strict"),
    ] {
        let checked = project(1, written, "").ralph(&["check", "--command", DONE]);
        checked.exits(1).says(problem).says("ralphflow.yaml:2");
    }
    let forgotten = project(1, "sandbox: {hosts: [a.example]}", "");
    forgotten.ralph(&["check", "--command", DONE]).exits(0).says("these lists restrict nothing");
}

/// Holds something that only one can have, for long enough that three at once would meet.
fn holding(complaint: &str) -> String {
    format!(
        "mkdir $OUT/held 2> /dev/null || {{ echo {complaint}; echo >> $OUT/clashes; exit 1; }}; sleep 0.3; rm -r $OUT/held"
    )
}

/// Three agents that end together.
const TOGETHER: &str = "touch $RALPH_ITEM_ID; echo >> $OUT/launches; until [ $(wc -l < $OUT/launches) -ge 3 ]; do sleep 0.02; done";

#[test]
fn exclusive_gates_never_meet() {
    let project = project(3, "", &format!("gate: {{run: '{}', exclusive: true}}", holding("busy")));
    project.ralph(&["run", "--agents", "3", "--command", &format!("{TOGETHER}; {DONE}")]).exits(0);
    assert_eq!((project.noted("launches").len(), project.noted("clashes").len()), (3, 0));
}

#[test]
fn a_gate_that_finds_its_port_in_use_runs_again_alone_at_no_cost_to_the_agent() {
    let project = project(3, "", &format!("gate: '{}'", holding("EADDRINUSE")));
    let run = project.ralph(&["run", "--agents", "3", "--command", &format!("{TOGETHER}; {DONE}")]).exits(0);
    assert_eq!(
        run.stdout.matches("so gates take turns").count() + run.stderr.matches("so gates take turns").count(),
        1
    );
    assert_eq!(project.noted("launches").len(), 3);
}

#[test]
fn other_gates_run_side_by_side() {
    let gate =
        "ls A-* || exit 0; echo >> $OUT/gates; until [ $(wc -l < $OUT/gates) -ge 3 ]; do sleep 0.02; done";
    let project = project(3, "", &format!("gate: '{gate}'"));
    let run = project.ralph(&["run", "--agents", "3", "--command", &format!("{TOGETHER}; {DONE}")]).exits(0);
    assert!(!run.has("take turns"));
}
