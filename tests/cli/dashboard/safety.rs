//! Whoever can edit a prompt can run code, so only the user's own page and scripts may.

use serde_json::Value::Null;
use serde_json::json;

use super::Server;
use crate::support::Sandbox;

const PUT_PROMPT: &str = "PUT /api/apps/project/loops/work/prompt";
const EDIT: &str = r#"{"content": "Changed"}"#;

fn project() -> Sandbox {
    let sandbox = Sandbox::with_checklist("- [ ] T-1: Parse dates\n");
    sandbox.flow("name: project", "");
    sandbox
}

#[test]
fn other_sites_and_hosts_are_refused_and_local_scripts_are_not() {
    let sandbox = project();
    let server = Server::start(&sandbox, &[]);
    let foreign = [
        "Origin: https://example.com",
        "Origin: null",
        "Origin: http://127.0.0.1:1",
        "Host: example.com",
        "Sec-Fetch-Site: cross-site",
    ];
    for header in foreign {
        let reply = server.send(PUT_PROMPT, &[header], EDIT);
        assert_eq!(reply.status, 403, "{header}");
        assert!(!reply.head.contains("access-control"));
        assert_eq!([server.upgrade("/ws", &[header]).0, server.upgrade("/live", &[header]).0], ["403"; 2]);
    }
    assert_eq!(sandbox.read("prompt.md"), "Do the work.\n");
    assert_eq!(
        server.send(PUT_PROMPT, &[&format!("Origin: http://127.0.0.1:{}", server.port)], EDIT).status,
        200
    );
    assert_eq!(server.send(PUT_PROMPT, &["Host: localhost:9"], EDIT).status, 200);
    assert_eq!(sandbox.read("prompt.md"), "Changed");
    assert!(server.send("GET /", &[], "").head.contains("default-src 'none'"));
}

#[test]
fn a_dashboard_that_others_can_reach_needs_its_token_on_every_request() {
    let sandbox = project();
    let server = Server::start(&sandbox, &["--allow-host", "proxy.test"]);
    let printed = server.process.output();
    let token = printed.split_once("?token=").unwrap().1.lines().next().unwrap();
    for line in
        ["GET /", "GET /main.js", "GET /health", "GET /metrics", "GET /ws", "POST /api/decision", PUT_PROMPT]
    {
        assert_eq!(server.send(line, &["Authorization: Bearer wrong"], EDIT).status, 401, "{line}");
    }
    let bearer = format!("Authorization: Bearer {token}");
    assert_eq!(server.send(PUT_PROMPT, &["Host: proxy.test", &bearer], EDIT).status, 200);
    let page = server.send(&format!("GET /?token={token}"), &[], "").head;
    let cookie = page.split_once("set-cookie: ").unwrap().1.split_once(';').unwrap().0;
    assert_eq!(server.upgrade("/live", &[&format!("Cookie: {cookie}")]).0, "101");
    sandbox.ralph(&["dashboard", "--token", "short"]).exits(1).says("too short");
}

#[test]
fn paths_stay_inside_the_flow_and_bodies_have_a_limit() {
    let sandbox = project();
    sandbox.write("notes.txt", "Not the flow's");
    let outside = sandbox.outside("out/file.md");
    std::fs::write(&outside, "Outside").unwrap();
    let server = Server::start(&sandbox, &[]);
    let stamp = server.call("POST /api/apps/project/archive", Null, 200)["timestamp"].clone();
    let archive = format!("/api/apps/project/archives/{}/files", stamp.as_str().unwrap());
    let refused = [
        "GET /api/apps/project/document?path=notes.txt".into(),
        "GET /api/apps/project/document?path=../out/file.md".into(),
        format!("GET /api/apps/project/document?path={}", outside.display()),
        format!("GET {archive}/..%2F..%2F..%2F..%2Fnotes.txt"),
        "GET /api/apps/project/archives/..%2F..%2F../files".into(),
        "GET /api/templates/..%2F../config".into(),
        "DELETE /api/apps/..".into(),
        "DELETE /api/templates/..".into(),
        "GET /../Cargo.toml".into(),
    ];
    for line in refused {
        assert!([400, 403, 404].contains(&server.send(&line, &[], "").status), "{line}");
    }
    server.call("POST /api/apps", json!({ "template": "research", "name": "../escaped" }), 400);
    server.call(PUT_PROMPT, json!({ "content": "x".repeat(2 << 20) }), 413);
    server.call("POST /api/decision", json!({ "item": "T-1", "decision": "x".repeat(64 << 10) }), 413);

    std::fs::remove_file(sandbox.root.join("prompt.md")).unwrap();
    std::os::unix::fs::symlink(&outside, sandbox.root.join("prompt.md")).unwrap();
    assert!([403, 422].contains(&server.send(PUT_PROMPT, &[], EDIT).status));
    assert_eq!(std::fs::read_to_string(outside).unwrap(), "Outside");
}
