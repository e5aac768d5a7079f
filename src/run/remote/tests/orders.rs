use std::time::Duration;

use crate::model::flow::{Cli, Permissions, Program};
use crate::model::job::Job;
use crate::run::remote::JobTerms;
use crate::run::remote::coordinator::order::pack;
use crate::run::remote::wire::{self, JobOrder};
use crate::run::remote::worker::Choice;
use crate::system::git::scratch::Scratch;

fn job() -> Job {
    let order: Result<JobOrder, _> = serde_json::from_str(include_str!("order-v1.json"));
    order.expect("a worker must read protocol 1: give the new field a default, or raise the version").job
}

#[test]
fn an_order_holds_no_key_and_no_path_of_this_machine() {
    let project = Scratch::with(&[("script.yaml", "steps: [{reply: sk-secret}]")]);
    let terms =
        JobTerms { repo: project.repo(), flow: "app".into(), stale: Duration::ZERO, needs_cost: false };
    let packed = |job| pack(job, &terms, |text| text.replace("sk-secret", "[masked]"));
    let mut secretive = job();
    secretive.agent.program = Program::Script(project.top.join("script.yaml"));
    (secretive.prompt, secretive.title) = ("Use sk-secret".into(), "Rotate sk-secret".into());
    secretive.env[0].1 = "Rotate sk-secret".into();
    let sent = String::from_utf8(wire::encode(&packed(secretive).unwrap())).unwrap();
    assert!(sent.contains("steps: [") && !sent.contains("sk-secret"), "{sent}");
    assert!(!sent.contains(project.top.to_str().unwrap()), "{sent}");

    let spoilers: [fn(&mut Job); 3] = [
        |job| job.agent.args.push("--key=sk-secret".into()),
        |job| job.rules.gate.as_mut().unwrap().run = "KEY=sk-secret make".into(),
        |job| job.rules.worktree.setup = Some("login sk-secret".into()),
    ];
    for spoil in spoilers {
        let mut job = job();
        spoil(&mut job);
        let problem = packed(job).unwrap_err().to_string();
        assert!(problem.contains("keys never travel") && !problem.contains("sk-secret"), "{problem}");
    }
}

#[test]
fn a_workers_own_cli_drops_what_was_written_for_another() {
    let chosen = |cli: Option<Cli>, model: Option<&str>| {
        let mut job = job();
        let program = cli.map(|cli| Program::Cli { cli, path: None });
        Choice { program, model: model.map(String::from), is_strict: false }.apply(&mut job);
        job
    };
    assert_eq!(chosen(None, None).agent, job().agent);
    let same = chosen(Some(Cli::Claude), None);
    assert_eq!((same.model.as_deref(), same.agent.args.len()), (Some("sonnet"), 1));
    assert_eq!(same.agent.program, Program::Cli { cli: Cli::Claude, path: None });
    let other = chosen(Some(Cli::Codex), None);
    assert_eq!((other.model, other.agent.model, other.agent.prices), (None, None, None));
    assert!(other.agent.args.is_empty() && other.agent.allowed_tools.is_empty());
    assert_eq!((other.agent.permissions, other.agent.timeout), (Permissions::Edit, job().agent.timeout));
    assert_eq!(chosen(Some(Cli::Codex), Some("mini")).model.as_deref(), Some("mini"));
}
