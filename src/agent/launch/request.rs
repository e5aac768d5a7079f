//! All that one launch is asked to do.

use std::path::PathBuf;

use super::steering::Steering;
use crate::agent::backend;
use crate::model::flow::{Agent, Program};
use crate::model::item::Session;
use crate::system::process::Secrets;
use crate::system::sandbox::Confinement;

#[derive(Clone, Debug)]
pub struct LaunchRequest {
    pub agent: Agent,
    /// Outranks the agent's own.
    pub model: Option<String>,
    pub prompt: String,
    pub cwd: PathBuf,
    pub env: Vec<(String, String)>,
    pub log: PathBuf,
    /// The gate's shell line, which `permissions: edit` lets the agent run.
    pub gate: Option<String>,
    /// The conversation to continue. One that is another CLI's, or is gone, is started afresh.
    pub session: Option<Session>,
    /// Hand the terminal to the CLI. Such a launch has no reply. Commands and scripts ignore this.
    pub interactive: bool,
    /// `kill -INT $PPID` is a normal end.
    pub self_interrupt_ok: bool,
    /// By name: `{command, args, env}` or `{url, headers}`.
    pub mcp: Option<serde_json::Value>,
    /// As for a gate in `cwd`. What the agent's program needs besides is added to it.
    pub sandbox: Confinement,
    /// For an agent that takes messages while it works.
    pub steering: Steering,
}

impl LaunchRequest {
    pub(super) fn is_interactive(&self) -> bool {
        self.interactive && matches!(self.agent.program, Program::Cli { .. })
    }

    /// A server's headers are there to log in with, whatever their names.
    pub(super) fn secrets(&self) -> Secrets {
        let servers = self.mcp.iter().filter_map(|servers| servers.as_object()).flat_map(|all| all.values());
        let mut pairs = self.env.clone();
        for (server, part) in servers.flat_map(|server| [(server, "env"), (server, "headers")]) {
            for (name, value) in server[part].as_object().into_iter().flatten() {
                let name = if part == "env" { name } else { "TOKEN" };
                pairs.extend(value.as_str().map(|value| (name.into(), value.into())));
            }
        }
        Secrets::with(&pairs)
    }

    pub(super) fn resumed(&self) -> Option<&Session> {
        let program = &self.agent.program;
        let resumes_anywhere = match program {
            Program::Cli { cli, .. } => backend::resumes_anywhere(*cli),
            // Some would go on working in the old folder.
            Program::Acp { .. } => false,
            Program::Script(_) | Program::Command(_) => return None,
        };
        let session = self.session.as_ref().filter(|session| session.cli == program.name())?;
        if resumes_anywhere || session.folder == Some(self.folder()) { Some(session) } else { None }
    }

    pub(super) fn folder(&self) -> String {
        self.cwd.to_string_lossy().into_owned()
    }
}
