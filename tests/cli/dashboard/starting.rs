//! Which of the last run's settings `start` takes over, and stopping a flow that no longer loads.

use serde_json::Value::Null;
use serde_json::{Value, json};

use super::{Server, StopsRuns};
use crate::support::{DONE, Sandbox, eventually, numbered};

/// The flags of the run that `body` starts, once it has ended.
fn started(server: &Server, sandbox: &Sandbox, flow: &str, body: Value) -> Vec<String> {
    let reply = server.call(&format!("POST /api/apps/{flow}/start"), body, 200);
    sandbox.ralph(&["stop", "--now"]).exits(0);
    let mut flags = shlex::split(reply["command"].as_str().unwrap()).unwrap().split_off(3);
    flags.sort();
    flags
}

#[test]
fn a_checklist_keeps_its_agent_gate_and_limits_unless_told_otherwise() {
    let sandbox = Sandbox::with_checklist(&numbered(9));
    sandbox.write("answers", "yes\n");
    let flags = ["--gate", "true", "-n1", "--max-time", "1h", "--agents=2", "--answers", "answers", "--json"];
    sandbox.run(DONE, &flags).exits(4);
    let (server, _stops) = (Server::start(&sandbox, &[]), StopsRuns(&sandbox));
    let start = |body| started(&server, &sandbox, "tasks.md", body);
    let command = &*format!("--command={DONE}");
    assert_eq!(
        start(json!({ "again": true, "max_time": null })),
        ["--agents=2", command, "--gate=true", "--max-iterations=1", "--max-time=1h"]
    );
    assert_eq!(
        start(json!({ "max_time": "2h" })),
        [command, "--gate=true", "--max-iterations=1", "--max-time=2h"]
    );
    sandbox.write("script.yaml", "steps: [{sleep: 10m}]");
    assert_eq!(
        start(json!({ "again": true, "cli": "script", "without": ["max_time"] })),
        ["--cli=script", "--gate=true", "--max-iterations=1"]
    );
    assert_eq!(start(json!({ "again": false, "cli": "script" })), ["--cli=script"]);
}

#[test]
fn a_flow_has_its_own_settings_unless_the_last_are_asked_for() {
    let sandbox = Sandbox::with_checklist(&numbered(9));
    let loops =
        "loops: {work: {prompt: prompt.md, tracker: tasks.md}, more: {prompt: prompt.md, tracker: more.md}}";
    let yaml = format!("version: 2\nagent: {{command: {}}}\n{loops}", json!(DONE));
    sandbox.write("ralphflow.yaml", yaml).write("prompt.md", "Work.").write("more.md", "- [ ] More\n");
    let (server, _stops) = (Server::start(&sandbox, &[]), StopsRuns(&sandbox));
    server.call("POST /api/apps/project/start", json!({ "again": true }), 400);
    sandbox.ralph(&["run", "--no-protect", "work", "-n", "1"]).exits(4);
    let start = |body| started(&server, &sandbox, "project", body);
    assert_eq!(start(json!({ "again": true })), ["--max-iterations=1", "--no-protect", "work"]);
    assert_eq!(start(json!({ "again": true, "without": ["loop"] })), ["--max-iterations=1", "--no-protect"]);
    assert_eq!(start(json!({ "loop": null, "agents": 2, "watch": false })), ["--agents=2"]);
}

#[test]
fn a_run_can_be_stopped_when_its_flow_file_is_broken_or_gone() {
    let sandbox = Sandbox::with_checklist(&numbered(1));
    let (server, _stops) = (Server::start(&sandbox, &[]), StopsRuns(&sandbox));
    let file = sandbox.root.join("ralphflow.yaml");
    for (is_gone, name) in [(false, "project"), (false, "ralphflow.yaml"), (false, "."), (true, "project")] {
        for by_route in [false, true] {
            let _ = std::fs::remove_file(sandbox.outside("out/began"));
            sandbox.flow("agent: {command: 'touch $OUT/began; sleep 600'}", "");
            let run = sandbox.spawn(&["run"]);
            eventually("the agent works", || sandbox.outside("out/began").exists());
            if is_gone { std::fs::remove_file(&file) } else { std::fs::write(&file, "loops: [") }.unwrap();
            sandbox.ralph(&["stop", "-f", "another"]).exits(1);
            if by_route {
                server.call("POST /api/apps/project/start", Null, 422);
                server.call("POST /api/apps/project/stop", json!({ "now": true }), 200);
            } else {
                sandbox.ralph(&["stop", "--now", "-f", name]).exits(0).says("Stopped.");
            }
            run.wait();
        }
    }
}
