//! ralphflow's 29 routes and its 7 socket messages keep their shapes.

use serde_json::Value::Null;
use serde_json::{Value, json};

use super::Server;
use crate::support::{Sandbox, eventually};

const YAML: &str = "name: mine
description: Two steps
version: 1
loops:
  # This comment stays.
  tasks-loop:
    order: 0
    name: Tasks Loop
    prompt: 00-tasks-loop/prompt.md
    tracker: 00-tasks-loop/tracker.md
    stages: [plan, build]
    completion: ALL DONE
    model: first
";
const TRACKER: &str = ".ralph-flow/app/00-tasks-loop/tracker.md";
const QUEUE: &str = "# Tracker\n\n- stage: plan\n- active_task: TASK-2\n\n## Tasks Queue\n- [x] TASK-1: One\n- [ ] TASK-2: Two\n";
const LOOP: &str = "/api/apps/app/loops/tasks-loop";

fn ralphflow_project() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write(".ralph-flow/app/ralphflow.yaml", YAML).write(TRACKER, QUEUE);
    sandbox.write(".ralph-flow/app/00-tasks-loop/prompt.md", "Work.\n");
    sandbox
}

fn fields(value: &Value) -> Vec<&str> {
    value.as_object().unwrap().keys().map(String::as_str).collect()
}

#[test]
fn flows_and_their_files_are_read_and_changed() {
    let sandbox = ralphflow_project();
    let server = Server::start(&sandbox, &[]);
    let context = server.get("/api/context");
    assert_eq!((&context["projectName"], &context["port"]), (&json!("project"), &json!(server.port)));
    let the_loop = json!({
        "key": "tasks-loop", "name": "Tasks Loop", "order": 0, "stages": ["plan", "build"],
        "multiAgent": false, "model": "first", "feeds": [], "fed_by": [],
    });
    let app = json!({ "appName": "app", "appType": "mine", "description": "Two steps", "loops": [the_loop] });
    assert_eq!(server.get("/api/apps"), json!([app]));
    assert_eq!(
        server.get("/api/apps/app/status"),
        json!([{ "key": "tasks-loop", "loop": "Tasks Loop", "stage": "plan", "active": "TASK-2", "completed": 1, "total": 2 }])
    );
    assert_eq!(server.get("/api/apps/app/db"), json!([]));
    assert_eq!(
        server.get(&format!("{LOOP}/tracker")),
        json!({ "path": "00-tasks-loop/tracker.md", "content": QUEUE })
    );
    let file = |name| json!({ "name": name, "isDirectory": false });
    assert_eq!(
        server.get(&format!("{LOOP}/files")),
        json!({ "files": [file("prompt.md"), file("tracker.md")] })
    );

    assert_eq!(
        server.call(&format!("PUT {LOOP}/prompt"), json!({ "content": "Rest.\n" }), 200),
        json!({ "ok": true })
    );
    assert_eq!(
        server.get(&format!("{LOOP}/prompt")),
        json!({ "path": "00-tasks-loop/prompt.md", "content": "Rest.\n" })
    );
    let chosen = server.call(
        "PUT /api/apps/app/config/model",
        json!({ "loop": "tasks-loop", "model": "second" }),
        200,
    );
    assert_eq!(chosen, json!({ "ok": true, "loop": "tasks-loop", "model": "second" }));
    let config = server.get("/api/apps/app/config");
    assert_eq!(config["loops"]["tasks-loop"]["model"], "second");
    assert_eq!(config["_rawYaml"], YAML.replace("first", "second"));

    server.call("PUT /api/apps/app/config/model", json!({ "loop": "other" }), 404);
    server.call("PUT /api/apps/app/config/model", json!([]), 400);
    server.call("GET /api/apps/other/status", Null, 404);
    server.call("GET /api/apps/app/loops/other/prompt", Null, 404);
    server.call(&format!("PUT {LOOP}/tracker"), json!({ "content": "" }), 405);
}

#[test]
fn templates_make_flows_which_are_archived_and_deleted() {
    let sandbox = Sandbox::new();
    let server = Server::start(&sandbox, &[]);
    let definition = json!({ "name": "mine", "description": "Mine", "loops": [{ "name": "Write Up", "stages": ["draft"], "completion": "DONE" }] });
    assert_eq!(
        fields(&server.call("POST /api/templates", definition.clone(), 201)),
        ["ok", "templateName", "message"]
    );
    server.call("POST /api/templates", definition, 409);
    let listed = json!({ "name": "mine", "type": "custom", "description": "Mine", "loopCount": 1 });
    assert!(server.get("/api/templates").as_array().unwrap().contains(&listed));
    assert_eq!(
        server.get("/api/templates/mine/config")["loops"]["write-up-loop"]["stages"],
        json!(["draft"])
    );
    let prompt = "/api/templates/mine/loops/write-up-loop/prompt";
    server.call(&format!("PUT {prompt}"), json!({ "content": "Write {{item.title}}." }), 200);
    assert_eq!(server.get(prompt)["content"], "Write {{item.title}}.");
    let cloned = server.call("POST /api/templates/research/clone", json!({ "newName": "copy" }), 201);
    assert_eq!(fields(&cloned), ["ok", "source", "templateName", "message"]);
    assert_eq!(
        server.call("DELETE /api/templates/copy", Null, 200),
        json!({ "ok": true, "templateName": "copy" })
    );
    server.call("DELETE /api/templates/copy", Null, 404);
    server.call("DELETE /api/templates/research", Null, 403);

    let new = json!({ "template": "mine", "name": "app" });
    assert_eq!(
        fields(&server.call("POST /api/apps", new.clone(), 201)),
        ["ok", "appName", "warning", "commands"]
    );
    server.call("POST /api/apps", new, 409);
    server.call("POST /api/apps", json!({ "template": "none", "name": "other" }), 400);
    sandbox.ralph(&["add", "The first page"]).exits(0);
    let archived = server.call("POST /api/apps/app/archive", Null, 200);
    let archives = server.get("/api/apps/app/archives");
    assert_eq!(fields(&archives[0]), ["timestamp", "summary", "fileCount"]);
    assert_eq!(archives[0]["timestamp"], archived["timestamp"]);
    let files = format!("/api/apps/app/archives/{}/files", archived["timestamp"].as_str().unwrap());
    let tracker = "00-write-up-loop/tracker.md";
    assert!(
        server.get(&files).as_array().unwrap().contains(&json!({ "path": tracker, "isDirectory": false }))
    );
    assert!(
        server.get(&format!("{files}/{tracker}"))["content"].as_str().unwrap().contains("The first page")
    );
    assert_eq!(server.get("/api/apps/app/status")[0]["total"], 0);
    assert_eq!(server.call("DELETE /api/apps/app", Null, 200), json!({ "ok": true, "appName": "app" }));
    server.call("DELETE /api/apps/app", Null, 404);
}

#[test]
fn the_socket_tells_of_trackers_files_and_posts_which_survive_a_restart() {
    let sandbox = ralphflow_project();
    let server = Server::start(&sandbox, &[]);
    let mut socket = server.listen("/ws");
    assert_eq!(socket.next("status:full")["apps"][0]["loops"][0]["status"]["completed"], 1);
    sandbox.write(TRACKER, QUEUE.replace("[ ]", "[x]"));
    let updated = socket.until("tracker:updated", |message| message["status"]["completed"] == 2);
    assert_eq!(
        [&updated["app"], &updated["loop"], &updated["status"]["key"]],
        ["app", "tasks-loop", "tasks-loop"]
    );
    sandbox.write(".ralph-flow/app/00-tasks-loop/prompt.md", "Other words.\n");
    assert_eq!(socket.next("file:changed")["path"], "app/00-tasks-loop/prompt.md");

    let notification: Value =
        serde_json::from_str(&server.send("POST /api/notification", &[], "no JSON").body).unwrap();
    assert_eq!(fields(&notification), ["id", "timestamp", "app", "loop", "payload"]);
    assert_eq!((&notification["app"], &notification["payload"]), (&json!("unknown"), &json!({})));
    assert_eq!(socket.next("notification:attention")["notification"], notification);
    server.call("POST /api/decision", json!({ "item": "TASK-2" }), 400);
    let decision = server.call(
        "POST /api/decision?app=app&loop=tasks-loop",
        json!({ "item": "TASK-2", "decision": "Tabs" }),
        200,
    );
    assert_eq!(
        fields(&decision),
        ["id", "timestamp", "app", "loop", "item", "agent", "decision", "reasoning"]
    );
    assert_eq!(socket.next("decision:reported")["decision"], decision);

    drop(server);
    let server = Server::start(&sandbox, &[]);
    let mut socket = server.listen("/ws");
    socket.next("status:full");
    for (noun, post) in [("notification", notification), ("decision", decision)] {
        assert_eq!(server.get(&format!("/api/{noun}s")), json!([post]));
        let dismissal = format!("DELETE /api/{noun}/{}", post["id"].as_str().unwrap());
        assert_eq!(server.call(&dismissal, Null, 200), json!({ "ok": true }));
        assert_eq!(socket.next(&format!("{noun}:dismissed"))["id"], post["id"]);
        server.call(&dismissal, Null, 404);
    }
}

#[test]
fn a_version_1_run_records_posted_decisions_with_no_dashboard() {
    let mut sandbox = ralphflow_project();
    sandbox.set_env("RALPH_DECISION_PORT", "0");
    let agent = format!(
        "touch $OUT/started; until test -e $OUT/posted; do sleep 0.02; done; \
         sed 's/\\[ \\]/[x]/' {TRACKER} > $OUT/new; cp $OUT/new {TRACKER}; echo '<promise>ALL DONE</promise>'"
    );
    let server = Server::of(sandbox.spawn(&["run", "--command", &agent]));
    eventually("the agent works", || sandbox.outside("out/started").exists());
    let post =
        json!({ "item": "TASK-2", "agent": "agent-1", "decision": "Use tabs", "reasoning": "The rest does" });
    server.call("POST /api/decision?app=app&loop=tasks-loop", post, 200);
    server.call("GET /api/apps", Null, 404);
    std::fs::write(sandbox.outside("out/posted"), "").unwrap();
    server.process.wait().exits(0);

    sandbox.ralph(&["report", "--json"]).exits(0).says("Use tabs: The rest does");
    let server = Server::start(&sandbox, &[]);
    assert_eq!(server.get("/api/decisions")[0]["decision"], "Use tabs");
    let row = &server.get("/api/apps/app/db")[0];
    assert_eq!(fields(row), ["flow_name", "loop_key", "status", "iterations_run", "completed_at"]);
    assert_eq!([&row["loop_key"], &row["status"]], ["Tasks Loop", "complete"]);
}

#[test]
fn one_broken_flow_does_not_hide_the_others() {
    let sandbox = ralphflow_project();
    sandbox.write(".ralph-flow/bad/ralphflow.yaml", "loops: [\n");
    let server = Server::start(&sandbox, &[]);
    let apps = server.get("/api/apps");
    assert_eq!(apps[0]["loops"][0]["key"], "tasks-loop");
    assert!(apps[1]["error"].as_str().unwrap().contains("ralphflow.yaml"), "{apps}");
    server.call("GET /api/apps/bad/status", Null, 422);
    assert_eq!(server.call("GET /health", Null, 503)["flows"][0]["status"], "ok");
    let metrics = server.send("GET /metrics", &[], "").body;
    assert!(metrics.contains("ralph_items{flow=\"app\",state=\"done\"} 1\n"), "{metrics}");
}

#[test]
fn posts_from_an_earlier_release_are_served_and_those_from_a_later_one_refused() {
    let stored = include_str!("../../stored/0.1/shop/project/dot-ralph-flow/dot-state/@posts/posts.json");
    let (sandbox, file) = (ralphflow_project(), ".ralph-flow/.state/@posts/posts.json");
    let server = Server::start(sandbox.write(file, stored), &[]);
    let posts: serde_json::Value = serde_json::from_str(stored).unwrap();
    assert_eq!(server.get("/api/decisions"), posts["decisions"]);
    assert_eq!(server.get("/api/notifications"), posts["notifications"]);
    sandbox.write(file, stored.replace("\"version\":1", "\"version\":9"));
    assert!(server.send("GET /api/decisions", &[], "").body.contains("posts.json has version 9"));
}
