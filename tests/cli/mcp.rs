//! MCP on the wire: `ralph mcp` as a server, and steps as the client of a server at a URL.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpListener;
use std::process::Stdio;
use std::sync::mpsc::{Receiver, channel};

use serde_json::{Value, json};

use crate::support::cast::PROMISE;
use crate::support::{DONE, RALPH, Sandbox, eventually};

/// The answers of `ralph mcp`, in the order of the requests.
fn ask(requests: &[(&str, Value)]) -> Vec<Value> {
    ask_in(&Sandbox::with_checklist("- [ ] T-1: Parse dates\n"), &["--flow", "tasks.md"], requests)
}

fn ask_in(project: &Sandbox, flags: &[&str], requests: &[(&str, Value)]) -> Vec<Value> {
    let mut command = project.command(RALPH);
    command.arg("mcp").args(flags).stdin(Stdio::piped()).stdout(Stdio::piped());
    let mut server = command.spawn().unwrap();
    let mut input = server.stdin.take().unwrap();
    input.write_all(b"not json \xff\n").unwrap();
    for (id, (method, params)) in requests.iter().enumerate() {
        write!(input, "{}\r\n", json!({"jsonrpc": "2.0", "id": id, "method": method, "params": params}))
            .unwrap();
    }
    drop(input);
    let output = server.wait_with_output().unwrap();
    assert!(output.status.success());
    let mut answers: Vec<Value> =
        output.stdout.lines().map(|line| serde_json::from_str(&line.unwrap()).unwrap()).collect();
    answers.sort_by_key(|answer| answer["id"].as_u64());
    answers
}

#[test]
fn a_client_that_greets_gets_a_version_that_both_speak() {
    let answers = ask(&[
        ("initialize", json!({"protocolVersion": "2024-11-05"})),
        ("initialize", json!({"protocolVersion": "2099-01-01"})),
        ("tools/call", json!({"name": "list"})),
        ("tools/call", json!({"name": "skip"})),
        ("tools/call", json!({"name": "none"})),
        ("resources/list", json!({})),
    ]);
    assert_eq!(answers[0]["result"]["protocolVersion"], "2024-11-05");
    assert_eq!(answers[1]["result"]["protocolVersion"], "2025-11-25");
    assert_eq!(answers[2]["result"]["structuredContent"]["items"][0]["title"], "Parse dates");
    assert_eq!(answers[2]["result"].get("resultType"), None);
    assert_eq!(answers[3]["result"]["isError"], true);
    assert_eq!(answers[4]["error"]["code"], -32602);
    assert_eq!(answers[5]["error"]["code"], -32601);
}

#[test]
fn a_client_may_name_the_version_in_each_request_and_never_greet() {
    let speaking = |version: &str| json!({"_meta": {"io.modelcontextprotocol/protocolVersion": version}});
    let answers = ask(&[
        ("server/discover", speaking("2026-07-28")),
        ("tools/list", speaking("2026-07-28")),
        ("tools/list", speaking("2099-01-01")),
    ]);
    assert_eq!(answers[0]["result"]["supportedVersions"][4], "2026-07-28");
    assert_eq!(answers[1]["result"]["resultType"], "complete");
    assert_eq!(answers[1]["result"]["tools"][0]["annotations"]["readOnlyHint"], true);
    assert_eq!(answers[2]["error"]["data"]["requested"], "2099-01-01");
}

#[test]
fn with_no_flow_a_tool_takes_the_checklist_that_ran_last() {
    let project = Sandbox::with_checklist("- [ ] T-1: Parse dates\n");
    let list = || ask_in(&project, &[], &[("tools/call", json!({"name": "list"}))]).remove(0);
    assert_eq!(list()["result"]["isError"], true);
    project.ralph(&["run", "tasks.md", "--command", DONE]).exits(0);
    assert_eq!(list()["result"]["structuredContent"]["items"][0]["state"], "done");
}

#[test]
fn a_run_whose_flow_no_longer_loads_can_be_stopped() {
    let project = Sandbox::with_checklist("- [ ] T-1: Parse dates\n");
    let run = project.flow("", "").spawn(&["run", "--command", "echo yes > $OUT/began; sleep 60"]);
    eventually("the agent begins", || !project.noted("began").is_empty());
    project.write("ralphflow.yaml", "loops: [");
    let answers =
        ask_in(&project, &[], &[("tools/call", json!({"name": "stop", "arguments": {"now": true}}))]);
    assert_ne!(answers[0]["result"]["isError"], true, "{answers:?}");
    run.wait().exits(130);
}

/// Gives each of `replies` (a content type and a body) in turn, and passes on each request.
fn serve(replies: Vec<(&'static str, String)>) -> (String, Receiver<String>) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}/mcp", listener.local_addr().unwrap());
    let (seen, requests) = channel();
    std::thread::spawn(move || {
        for ((kind, body), stream) in replies.into_iter().zip(listener.incoming().flatten()) {
            let mut reader = BufReader::new(&stream);
            let mut request = String::new();
            while reader.read_line(&mut request).unwrap() > 2 {}
            let length = request.lines().find_map(|line| line.strip_prefix("content-length: "));
            let length = length.map_or(0, |length| length.parse().unwrap());
            reader.take(length).read_to_string(&mut request).unwrap();
            seen.send(request).unwrap();
            let head = format!("content-type: {kind}\r\nmcp-session-id: s-1\r\nconnection: close");
            write!(&stream, "HTTP/1.1 200 OK\r\n{head}\r\n\r\n{body}").unwrap();
        }
    });
    (url, requests)
}

#[test]
fn a_server_may_ping_and_end_its_stream_before_it_answers() {
    let greeting = json!({"jsonrpc": "2.0", "id": 1, "result": {"protocolVersion": "2025-06-18"}});
    let ping = json!({"jsonrpc": "2.0", "id": "p", "method": "ping"});
    let result = json!({"jsonrpc": "2.0", "id": 2, "result": {"content": [{"type": "text", "text": "rye"}]}});
    let nothing = || ("text/plain", String::new());
    let (url, requests) = serve(vec![
        ("application/json", greeting.to_string()),
        nothing(),
        ("text/event-stream", format!("id: e-1\r\nretry: 1\r\ndata: {ping}\r\n\r\n")),
        nothing(),
        ("text/event-stream", format!(": waiting\n\ndata: {result}\n\n")),
        nothing(),
    ]);
    let project = Sandbox::with_checklist("- [ ] T-1: Look it up\n");
    project.flow("", "before: [{name: found, call: web/search}]").cast("work", &[PROMISE]);
    project.write(".mcp.json", json!({"mcpServers": {"web": {"url": url}}}).to_string());
    project.write("prompt.md", "<{{steps.found.text}}>").play("", &[]).exits(0);

    assert!(project.prompt("work", 1).starts_with("<rye>"));
    let requests: Vec<String> = requests.try_iter().collect();
    assert!(requests[2].contains("mcp-session-id: s-1"));
    assert!(requests[2].contains("mcp-protocol-version: 2025-06-18"));
    assert!(requests[3].contains(r#""id":"p","result":{}"#));
    assert!(requests[4].starts_with("GET") && requests[4].contains("last-event-id: e-1"));
    assert!(requests[5].starts_with("DELETE"));
}
