//! Packs a job for the journey, with no key of this machine in it.

use std::time::Duration;

use crate::model::diagnostic::{Diagnostic, Result};
use crate::model::flow::{MAX_BYTES, Program};
use crate::model::job::Job;
use crate::run::remote::wire::JobOrder;
use crate::system::git::Repo;
use crate::system::{fs, process};
use crate::tasks::store::record;

/// What a job's loop and run add to it.
pub struct JobTerms {
    pub repo: Repo,
    pub flow: String,
    pub stale: Duration,
    pub needs_cost: bool,
}

/// `mask` hides the secrets of this process's environment.
pub fn pack(mut job: Job, terms: &JobTerms, mask: impl Fn(&str) -> String) -> Result<JobOrder> {
    let program = match &job.agent.program {
        Program::Cli { path, .. } | Program::Acp { path, .. } => path.clone().unwrap_or_default(),
        Program::Command(argv) => argv.clone(),
        Program::Script(_) => Vec::new(),
    };
    // Masked, a command would fail on the worker in some puzzling way.
    let commands = [
        ("the agent's command", [program, job.agent.args.clone()].concat().join(" ")),
        ("the gate", job.rules.gate.as_ref().map(|gate| gate.run.clone()).unwrap_or_default()),
        ("worktree.setup", job.rules.worktree.setup.clone().unwrap_or_default()),
    ];
    if let Some((what, line)) = commands.iter().find(|(_, line)| mask(line) != *line) {
        return Err(Diagnostic::error(format!(
            "{what} holds a secret, and keys never travel: {}",
            mask(line)
        ))
        .help(
            "name the variable in it instead, in single quotes on a command line, and set it on each worker",
        ));
    }
    // The prompt has what is needed of these, and the scheduler keeps them.
    job.progress.reply.clear();
    job.progress.evidence.review = None;
    let texts = [&mut job.prompt, &mut job.title, &mut job.progress.feedback];
    texts.into_iter().chain(job.env.iter_mut().map(|(_, value)| value)).for_each(|text| *text = mask(text));

    let script = match &mut job.agent.program {
        Program::Script(path) => {
            let missing =
                || Diagnostic::error(format!("the agent's script {} does not exist", path.display()));
            let text = fs::read_text(path, MAX_BYTES)?.ok_or_else(missing)?.text;
            *path = "script.yaml".into();
            Some(mask(&text))
        }
        _ => None,
    };
    let top = terms.repo.top();
    let name = top.file_name().unwrap_or_default().display();
    Ok(JobOrder {
        project: record::file_name(&format!("{name} {} {}", process::me().host, top.display())),
        prefix: terms.repo.prefix().to_string_lossy().into(),
        flow: terms.flow.clone(),
        stale: terms.stale,
        needs_cost: terms.needs_cost,
        script,
        job,
    })
}
