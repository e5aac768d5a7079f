//! TLS, credentials, and keys that stay at home.

use super::network::Network;
use super::{LINGERS, Worker, assert_each_landed_once, hears, project, start, working};
use crate::support::nats::Nats;
use crate::support::{RALPH, Ran, Sandbox};

pub const PASSWORD: &str = "correct/horse@battery";

pub fn authorization() -> String {
    format!("authorization {{ user: ralph, password: \"{PASSWORD}\", timeout: 20 }}\n")
}

pub fn log_in(machine: &mut Sandbox, password: &str) {
    machine.set_env("RALPH_REMOTE_USER", "ralph");
    machine.set_env("RALPH_REMOTE_PASSWORD", password);
}

#[test]
fn tls_and_credentials_work_and_each_mistake_is_named() {
    let mut nats = Nats::on_loopback();
    nats.serve(&(authorization() + nats.certify()));
    let (ca, mut project) = (nats.ca(), project(2, "", ""));
    let trusting = ["--remote-ca", &ca];
    start(&project, &nats, &trusting)
        .wait()
        .exits(1)
        .says("asks for credentials")
        .says("RALPH_REMOTE_PASSWORD");
    log_in(&mut project, "a wrong password");
    for command in ["run", "worker"] {
        let ran = project.ralph(&[command, "--remote", &nats.url(), "--remote-ca", &ca]).exits(1);
        assert!(
            !ran.says("refused the credentials: the password of the user `ralph`").has("a wrong password")
        );
    }
    log_in(&mut project, PASSWORD);
    start(&project, &nats, &[]).wait().exits(1).says("is not trusted").says("--remote-ca");
    assert!(!project.exists(".ralph-flow"), "a run that could not connect left state behind");

    let mut machine = Sandbox::new();
    log_in(&mut machine, PASSWORD);
    let agent = working("env > $OUT/environment");
    let worker = Worker::join_from(machine, &nats, "far", &["--remote-ca", &ca, "--command", &agent]);
    log_in(&mut project, "");
    let url = format!("tls://ralph:correct%2Fhorse%40battery@{}", nats.address);
    let ran = project.ralph(&["run", "--json", "--remote", &url, "--remote-ca", &ca]).exits(0);
    assert!(!ran.has("horse"), "{}", ran.stdout);
    assert_each_landed_once(&project, 2);
    assert!(!worker.noted("environment").concat().contains("horse"), "the agent can publish jobs");
}

#[test]
fn off_loopback_tls_and_credentials_are_required_unless_waived_by_name() {
    let mut network = Network::new();
    let (host, mut nats) = (network.add_host(), network.server());
    let (mut project, url) = (project(1, "", ""), nats.url());
    let try_both = |project: &Sandbox, flags: &[&str], expected: &str| {
        for verb in ["run", "worker"] {
            let mut command = host.command(project, RALPH);
            Ran::from(command.args([verb, "--remote", &url]).args(flags).output().unwrap())
                .exits(1)
                .says(expected);
        }
    };
    nats.serve("");
    try_both(&project, &[], "is not on loopback, so it needs credentials and TLS");
    log_in(&mut project, PASSWORD);
    nats.serve(&authorization());
    try_both(&project, &[], "TLS is required off loopback");
    let tls = nats.certify();
    nats.serve(tls);
    try_both(&project, &["--remote-ca", &nats.ca()], "lets anyone in");

    nats.serve("");
    let (machine, waived) = (Sandbox::new(), ["--remote", &url, "--remote-insecure"]);
    let _worker = machine.start(host.command(&machine, RALPH).arg("worker").args(waived));
    let mut run = host.command(&project, RALPH);
    project.start(run.args(["run", "--command", &working("true")]).args(waived)).wait().exits(0);
}

#[test]
fn a_server_without_jetstream_or_open_to_the_network_is_pointed_out() {
    let mut nats = Nats::on_loopback();
    nats.serve_only("");
    start(&project(1, "", ""), &nats, &[]).wait().exits(1).says("runs without JetStream");

    let (network, machine) = (Network::new(), Sandbox::new());
    let mut nats = Nats::at("0.0.0.0:4222", network.hub.way_in());
    nats.serve("");
    let worker =
        machine.start(network.hub.command(&machine, RALPH).args(["worker", "--remote", "127.0.0.1"]));
    hears(&worker, "listens on 0.0.0.0 and lets anyone in");
}

#[test]
fn no_key_reaches_the_server_and_a_worker_copies_its_own_files() {
    let (nats, mut project) = (Nats::start(), project(1, "", "worktree: {copy: [.env]}"));
    project.set_env("MODEL_API_KEY", "sk-of-the-coordinator");
    project
        .write(".env", "sk-in-a-file\n")
        .write("prompt.md", "Find the needle. Use sk-of-the-coordinator.\n");
    let spelt_out =
        start(&project, &nats, &["--command", "agent --key sk-of-the-coordinator"]).wait().exits(1);
    assert!(!spelt_out.says("the agent's command holds a secret").has("sk-of-the-coordinator"));

    let mut machine = Sandbox::new();
    machine.set_env("MODEL_API_KEY", "sk-of-the-worker");
    machine.write("keys/.env", "the worker's own\n");
    let agent = working(&format!("cp .env $OUT/copied; echo $MODEL_API_KEY; {LINGERS}"));
    let worker = Worker::join_from(machine, &nats, "far", &["--copy-from", "keys", "--command", &agent]);
    let run = start(&project, &nats, &[]);
    worker.lingering();
    let is_stored =
        |text| nats.folder.command("grep").args(["-rq", text, "store"]).status().unwrap().success();
    assert_eq!(
        [is_stored("Find the needle"), is_stored("sk-of-the"), is_stored("sk-in-a")],
        [true, false, false]
    );
    worker.write("../out/go", "");
    run.wait().exits(0).says(".env in worktree.copy will not travel");
    assert_eq!(worker.noted("copied"), ["the worker's own"]);
    assert!(!project.ralph(&["logs", "--raw"]).says("[masked]").has("sk-of-the"));
    assert!(!project.git(&["ls-files"]).contains(".env"));
}
