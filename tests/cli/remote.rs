//! What `--remote` and `worker` settle before any server is involved.

use std::net::TcpListener;

use crate::support::{DONE, Sandbox, numbered};

/// A listener of our own that hangs up on everyone.
fn rude_server() -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("nats://{}", listener.local_addr().unwrap());
    std::thread::spawn(move || listener.incoming().for_each(drop));
    url
}

#[test]
fn a_loop_that_cannot_travel_says_so_before_anything_starts() {
    let (project, url) = (Sandbox::with_checklist(&numbered(1)), rude_server());
    let refused = |flags: &[&str], why: &str| {
        project
            .ralph(&[&["run", "--remote", &url], flags].concat())
            .exits(1)
            .says("cannot run remotely")
            .says(why);
    };
    refused(&["tasks.md"], "use a git repository with a commit");
    project.commit();
    refused(&["tasks.md", "--in-place"], "only commits can travel");
    project.flow("", "tracked_by: agent");
    refused(&[], "its agent edits the tracker");
    project.write("ralphflow.yaml", "version: 2\nloops: {work: {prompt: prompt.md}}\n");
    refused(&["--dry-run"], "it has no items");
    assert!(!project.exists(".ralph-flow"));
}

#[test]
fn a_run_needs_no_agent_cli_but_does_need_its_server() {
    let (project, url) = (Sandbox::with_checklist(&numbered(1)), rude_server());
    project.commit();
    project.ralph(&["run", "tasks.md", "--remote", &url, "--dry-run"]).exits(0);
    let with_password = url.replace("://", "://me:hunter2@");
    for command in [&["run", "tasks.md"][..], &["worker"]] {
        let ran = project.ralph(&[command, &["--remote", &with_password]].concat()).exits(1);
        assert!(!ran.says(&format!("cannot reach the server at {url}")).has("hunter2"));
    }
    assert_eq!(project.read("tasks.md"), numbered(1));
}

#[test]
fn a_worker_checks_its_flags_before_it_connects() {
    let (machine, url) = (Sandbox::new(), rude_server());
    machine.write("notes.txt", "no key here");
    machine.ralph(&["worker"]).exits(2).says("--remote <URL>");
    machine.ralph(&["run", "--pool", "linux"]).exits(2).says("--remote <URL>");
    let worker = |flags: &[&str]| machine.ralph(&[&["worker", "--remote", &url], flags].concat());
    worker(&["--cli", "clod"]).exits(2).says("claude");
    worker(&["--cli", "codex"]).exits(1).says("the agent CLI `codex` was not found");
    worker(&["--pool", "a.b"]).exits(1).says("cannot name a pool");
    worker(&["--copy-from", "nowhere"]).exits(1).says("cannot open nowhere");
    worker(&["--remote-ca", "ca.pem"]).exits(1).says("ca.pem does not exist");
    worker(&["--remote-ca", "notes.txt"]).exits(1).says("holds no certificate");
    worker(&["--remote-creds", "notes.txt"]).exits(1).says("holds no NATS credentials");
}

#[test]
fn no_agent_or_gate_inherits_the_servers_credentials() {
    let mut project = Sandbox::with_checklist(&numbered(1));
    project.set_env("RALPH_REMOTE_PASSWORD", "opens the server");
    project.set_env("RALPH_REMOTE_TOKEN", "opens the server");
    project.run(&format!("env >> $OUT/seen; {DONE}"), &["--gate", "env >> $OUT/seen"]).exits(0);
    let seen = project.noted("seen").join("\n");
    assert!(seen.contains("RALPH_ITEM_ID") && !seen.contains("opens the server"), "{seen}");
}
