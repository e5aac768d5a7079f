//! What a strict command can connect to.

use super::{project, ralph_beside};
use crate::machine::Machine;
use crate::support::DONE;

const SERVERS: [&str; 4] = ["192.0.2.1:80", "192.0.2.1:81", "127.0.0.1:5432", "127.0.0.1:6379"];

#[test]
fn only_listed_hosts_and_ports_answer() {
    let asks = [
        "allowed.test/plain",
        "--proxytunnel allowed.test/tunnel",
        "localhost:5432/port",
        "refused.test/plain",
        "--proxytunnel refused.test/tunnel",
        "allowed.test:81/other-port",
        "--noproxy '*' 192.0.2.1/direct",
        "localhost:6379/closed-port",
        "--noproxy '' localhost:6379/by-proxy",
        "rebound.test:6379/name-of-loopback",
    ];
    let agent = asks.map(|ask| format!("curl -sS -m 20 {ask} >> heard 2>&1; ")).concat() + DONE;
    for machine in [Machine::Root, Machine::User] {
        let project = project(
            1,
            "sandbox: {level: strict, hosts: [allowed.test, 'rebound.test:6379'], ports: [5432]}",
            "",
        );
        project.commit();
        let run = ralph_beside(&SERVERS, machine, &project, &["run", "--command", &agent]).exits(0);
        assert_eq!(
            project.noted("requests"),
            ["allowed.test/plain", "allowed.test/tunnel", "localhost:5432/port"]
        );
        let heard = project.read("heard");
        assert_eq!(heard.matches("hello from").count(), 3, "{heard}");
        assert!(heard.contains("The sandbox refused to connect to refused.test."), "{heard}");
        run.says("the sandbox refused to connect to allowed.test:81, localhost:6379, refused.test");

        project.write("tasks.md", "- [ ] Again\n");
        ralph_beside(&SERVERS, machine, &project, &["run", "--command", &agent, "--sandbox", "auto"])
            .exits(0);
        assert_eq!(project.noted("requests").len(), 3 + asks.len());
    }
}

#[test]
fn the_agent_hears_of_a_refused_host_and_the_reports_line_allows_it() {
    let project = project(1, "sandbox: {level: strict, hosts: [allowed.test]}\nlimits: {attempts: 2}", "");
    project.commit();
    let agent = format!("grep -i sandbox; curl -sf --proxytunnel refused.test/data > data && {DONE}");
    let run = || ralph_beside(&SERVERS, Machine::User, &project, &["run", "--command", &agent]);
    run().exits(3);
    let log = std::fs::read_dir(project.state().join("runs")).unwrap().next().unwrap().unwrap().path();
    let second = std::fs::read_to_string(log.join("logs/2.log")).unwrap();
    let (prompt, _) = second.split_once("## Sandbox").unwrap();
    assert!(prompt.contains("The sandbox refused to connect to refused.test"), "{second}");
    assert_eq!(
        project.ralph(&["report", "--json"]).json()["refused_hosts"],
        serde_json::json!(["refused.test"])
    );

    let report = project.ralph(&["report"]).stdout;
    let line = report.lines().map(str::trim).find(|line| line.starts_with("sandbox: {")).expect(&report);
    assert_eq!(line, r#"sandbox: {level: strict, hosts: ["allowed.test", "refused.test"]}"#);
    project.flow(line, "").ralph(&["retry", "--failed"]).exits(0);
    run().exits(0);
    assert_eq!(project.read("data"), "hello from refused.test\n");
}

#[test]
fn a_setup_that_is_refused_a_host_stops_the_run_with_the_line_that_allows_it() {
    let project = project(1, "sandbox: strict", "");
    project.commit();
    let run = ["run", "--command", DONE, "--setup", "curl -sf refused.test"];
    ralph_beside(&SERVERS, Machine::User, &project, &run).exits(1).says(r#"hosts: ["refused.test"]}"#);
    assert!(project.noted("requests").is_empty());
}
