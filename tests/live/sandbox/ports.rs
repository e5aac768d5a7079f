//! Gates that all use one port.

use super::{project, ralph};
use crate::machine::Machine;
use crate::support::{DONE, Ran};

/// Serves its own files, and fails if it cannot.
const BINDS: &str = "import socket, sys, time
server = socket.create_server(('127.0.0.1', int(sys.argv[1])))
time.sleep(1)";

/// Starts a server without a word, and judges whichever answers.
const TRUSTS: &str = r#"[ -e answer ] || exit 0
python3 -m http.server --bind 127.0.0.1 8123 > /dev/null 2>&1 &
sleep 1
[ "$(curl -s --retry 20 --retry-connrefused --retry-delay 1 localhost:8123/answer)" = good ] && sleep 3"#;

fn six_land_in_six(machine: Machine, level: &str, port: u16) -> Ran {
    let project = project(6, &format!("sandbox: {level}"), &format!("gate: python3 gate.py {port}"));
    project.write("gate.py", BINDS).commit();
    let agent = format!("touch $RALPH_ITEM_ID; {DONE}");
    let run = ralph(machine, &project, &["run", "--json", "--agents", "3", "--command", &agent]).exits(0);
    assert_eq!((run.events("launch_started").len(), run.events("landed").len()), (6, 6));
    assert!(run.events("gate_finished").iter().all(|gate| gate["passed"] == true), "{}", run.stdout);
    run
}

#[test]
fn gates_take_turns_with_the_view() {
    six_land_in_six(Machine::User, "auto", 8123).says("the gate listens on port 8123, so gates take turns");
}

#[test]
fn gates_take_turns_without_namespaces_and_on_a_port_that_looks_picked() {
    six_land_in_six(Machine::NoNamespaces, "off", 40123).says("so gates take turns");
}

#[test]
fn strict_gates_need_no_turns() {
    assert!(!six_land_in_six(Machine::User, "strict", 8123).has("take turns"));
}

#[test]
fn no_gate_passes_on_anothers_server() {
    for (machine, level) in [(Machine::NoNamespaces, "auto"), (Machine::User, "strict")] {
        let sandbox = format!("sandbox: {level}\nlimits: {{attempts: 1}}");
        let project = project(2, &sandbox, "gate: sh gate.sh");
        project.write("gate.sh", TRUSTS).commit();
        // Without namespaces, the wrong answer waits until the right one is being served.
        let wait =
            if level == "auto" { "until curl -s localhost:8123; do sleep 0.05; done" } else { "sleep 1" };
        let agent = format!(
            "case $RALPH_ITEM_ID in A-1) echo good;; *) {wait} >&2; echo bad;; esac > answer; {DONE}"
        );
        let run = ralph(machine, &project, &["run", "--json", "--agents", "2", "--command", &agent]).exits(3);
        assert_eq!(project.states(&[]), ["done", "failed"]);
        let passed = run.events("launch_finished").into_iter().filter(|launch| launch["outcome"] == "passed");
        assert_eq!(passed.count(), 1, "{}", run.stdout);
    }
}
