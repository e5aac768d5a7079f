//! The routes and the socket that the page itself uses.

use nix::sys::signal::Signal;
use serde_json::Value::Null;
use serde_json::{Value, json};

use super::{Server, StopsRuns};
use crate::support::{DONE, Sandbox, eventually, numbered};

const FLOW: &str = "/api/apps/project";

fn project(items: &str, agent: &str) -> Sandbox {
    let sandbox = Sandbox::with_checklist(items);
    sandbox.flow(&format!("name: project\nagent: {{command: {}}}", json!(["sh", "-c", agent])), "");
    sandbox
}

fn post(server: &Server, action: &str, body: Value) -> Value {
    server.call(&format!("POST {FLOW}/{action}"), body, 200)
}

#[test]
fn a_run_is_started_answered_resized_and_stopped_and_its_work_undone() {
    let agent = format!(
        "grep -q Postgres || {{ echo '<question>Which store?</question>'; exit; }}; echo kept > made; {DONE}"
    );
    let sandbox = project(&numbered(1), &agent);
    sandbox.commit();
    let (server, _stops) = (Server::start(&sandbox, &[]), StopsRuns(&sandbox));
    let mut socket = server.listen("/live");
    let run = post(&server, "start", json!({ "watch": true }))["run"].clone();
    let asked = socket.until("items", |message| message["set"][0][1]["state"] == "waiting");
    assert_eq!(asked["set"][0][1]["question"]["text"], "Which store?");
    post(&server, "agents", json!({ "count": 3 }));
    socket.until("flow", |message| message["flow"]["run"]["agents"] == 3);
    post(&server, "answer", json!({ "item": "A-1", "text": "Postgres" }));
    socket.until("flow", |message| message["flow"]["run"]["done"] == 1);
    assert_eq!(post(&server, "stop", Null)["stopping"], json!([run]));
    socket.until("flow", |message| message["flow"]["run"]["status"] == "finished");

    let item = server.get(&format!("{FLOW}/item?loop=work&id=A-1"));
    assert_eq!(
        [&item["attempts"][0]["result"], &item["attempts"][1]["result"]],
        ["needs a person", "passed"]
    );
    let log = server.get(&format!("{FLOW}/transcript?run={}&launch=1", run.as_str().unwrap()));
    assert!(log["lines"].as_array().unwrap().contains(&json!("<question>Which store?</question>")), "{log}");
    let made = server.get(&format!("{FLOW}/changes?loop=work&id=A-1"))[0]["files"][0]["new"].clone();
    let diff = server.get(&format!("{FLOW}/diff?new={}", made.as_str().unwrap()));
    assert_eq!(diff["hunks"][0][0]["parts"], json!(["kept"]));
    post(&server, "undo", json!({ "item": "A-1" }));
    assert_eq!((sandbox.exists("made"), sandbox.states(&[])), (false, vec!["pending".into()]));
    assert_eq!(post(&server, "tell", json!({ "item": "A-1", "text": "Use SQLite" }))["id"], "A-1");
    assert!(sandbox.read("tasks.md").contains("Note (ralph): Use SQLite"));
    server.call(&format!("POST {FLOW}/agents"), json!({ "count": 2 }), 400);
    server.call(&format!("POST {FLOW}/start"), json!({ "max_time": "soon" }), 400);
}

#[test]
fn a_run_started_elsewhere_shows_and_is_dead_once_killed() {
    let sandbox = project(&numbered(1), "sleep 600");
    let server = Server::start(&sandbox, &[]);
    let mut socket = server.listen("/live");
    let run = sandbox.spawn(&["run"]);
    socket.until("flow", |message| message["flow"]["working"][0]["item"]["id"] == "A-1");
    run.signal(Signal::SIGKILL);
    run.wait();
    let is_dead = |flow: &Value| flow["run"]["status"] == "dead" && flow["counts"]["in_progress"] == 0;
    assert_eq!(socket.until("flow", |message| is_dead(&message["flow"]))["flow"]["working"], json!([]));
    assert_eq!(server.call("GET /health", Null, 503)["status"], "failing");
}

#[test]
fn a_hand_edit_of_ten_thousand_items_sends_only_what_changed() {
    let sandbox = Sandbox::with_checklist(&numbered(10_000));
    let server = Server::start(&sandbox, &["tasks.md"]);
    let mut socket = server.listen("/live");
    assert_eq!(socket.next("items")["insert"].as_array().unwrap().len(), 10_000);
    sandbox.write("new.md", numbered(10_000).replace("[ ] A-7000:", "[x] A-7000:"));
    std::fs::rename(sandbox.root.join("new.md"), sandbox.root.join("tasks.md")).unwrap();
    let change = socket.next("items");
    assert_eq!((&change["insert"], change["set"].as_array().unwrap().len()), (&json!([]), 1));
    assert_eq!((&change["set"][0][0], &change["set"][0][1]["state"]), (&json!(6999), &json!("done")));
}

#[test]
fn saving_keeps_the_files_form_and_refuses_a_stale_or_broken_edit() {
    let sandbox = project("\u{feff}- [ ] A-1: One\r\n", DONE);
    let server = Server::start(&sandbox, &[]);
    let save = |path: &str, content: &str, revision: &Value, status| {
        server.call(
            &format!("PUT {FLOW}/document?path={path}"),
            json!({ "content": content, "revision": revision }),
            status,
        )
    };
    let first = server.get(&format!("{FLOW}/document?path=tasks.md"))["revision"].clone();
    save("tasks.md", "- [ ] A-1: One\n- [ ] A-2: Two\n", &first, 200);
    save("tasks.md", "- [ ] Stale\n", &first, 409);
    assert_eq!(sandbox.read("tasks.md"), "\u{feff}- [ ] A-1: One\r\n- [ ] A-2: Two\r\n");
    let yaml = server.get(&format!("{FLOW}/document?path=ralphflow.yaml"));
    save("ralphflow.yaml", "loops: [", &yaml["revision"], 400);
    assert_eq!(sandbox.read("ralphflow.yaml"), yaml["content"]);
}

#[test]
fn run_ui_serves_the_page_until_the_run_ends_and_passes_a_taken_port() {
    let mut sandbox = project(&numbered(1), &format!("until test -e $OUT/go; do sleep 0.02; done; {DONE}"));
    let taken = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let port = taken.local_addr().unwrap().port();
    sandbox.set_env("RALPH_PORT", &port.to_string());
    let server = Server::of(sandbox.spawn(&["run", "--ui"]));
    assert!(server.port > port);
    let mut socket = server.listen("/live");
    socket.until("flow", |message| message["flow"]["live_runs"] == 1);
    std::fs::write(sandbox.outside("out/go"), "").unwrap();
    socket.until("flow", |message| message["flow"]["run"]["headline"] == "Complete");
    server.process.wait().exits(0);
}

#[test]
fn undo_tells_what_else_it_reopened_and_an_archive_leaves_new_items_no_past() {
    let items = "- [ ] A-1: Base\n- [ ] A-2: On the base (depends on A-1)\n";
    let sandbox = project(items, &format!("touch $RALPH_ITEM_ID; {DONE}"));
    sandbox.commit().ralph(&["run"]).exits(0);
    let server = Server::start(&sandbox, &[]);
    let undone = post(&server, "undo", json!({ "item": "A-1" }));
    assert_eq!([&undone["reopened"], &undone["remaining"]], [&json!(["work/A-2"]); 2]);
    post(&server, "undo", json!({ "item": "A-1", "all": true }));
    assert!(!sandbox.exists("A-2"));

    sandbox.ralph(&["run"]).exits(0);
    let past = || {
        let attempts = server.get(&format!("{FLOW}/item?loop=work&id=A-1"))["attempts"].clone();
        [attempts, server.get(&format!("{FLOW}/changes?loop=work&id=A-1"))]
            .map(|list| list.as_array().unwrap().len())
    };
    eventually("both runs show", || past() == [2, 1]);
    post(&server, "archive", Null);
    sandbox.write("tasks.md", items);
    assert_eq!(past(), [0, 0]);
}

#[test]
fn an_approval_that_names_a_commit_counts_only_for_that_one() {
    let sandbox = Sandbox::with_checklist(&numbered(1));
    let agent = json!(["sh", "-c", format!("echo more >> made; {DONE}")]);
    sandbox.flow(&format!("name: project\nagent: {{command: {agent}}}"), "approval: true");
    sandbox.commit().ralph(&["run"]).exits(3);
    let server = Server::start(&sandbox, &[]);
    let waiting = || server.get(&format!("{FLOW}/changes?loop=work&id=A-1"))[0]["commit"].clone();
    let refusal = |commit: Value| {
        let body = json!({ "item": "A-1", "text": "continue", "commit": commit });
        server.call(&format!("POST {FLOW}/answer"), body, 400)["error"].as_str().unwrap().to_owned()
    };
    let first = waiting();
    post(&server, "answer", json!({ "item": "A-1", "text": "refine Add more" }));
    assert!(refusal(first.clone()).contains("does not wait for an approval"));

    sandbox.ralph(&["run"]).exits(3);
    assert!(refusal(first).contains("has changed since it was shown"));
    assert!(refusal(json!("")).contains("has changed since it was shown"));
    assert!(refusal(json!(waiting().as_str().unwrap()[..1])).contains("at least 7 digits"));
    assert_eq!(sandbox.states(&[]), ["waiting"]);

    post(&server, "answer", json!({ "item": "A-1", "text": "continue", "commit": waiting() }));
    sandbox.ralph(&["run"]).exits(0);
    assert_eq!(sandbox.read("made"), "more\nmore\n");
}
