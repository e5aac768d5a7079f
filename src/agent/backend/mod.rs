//! What each agent CLI is told, and what its output means. A file for each CLI turns a request
//! into arguments and an event into [`Fact`]s; everything after that is shared.

mod allow;
mod claude;
mod codex;
mod copilot;
mod fact;
mod gemini;
mod opencode;
mod readable;
mod reset;
mod result;
#[cfg(test)]
pub mod tests;
mod transcript;
mod trouble;
mod usage;

use std::path::{Path, PathBuf};

use chrono::{DateTime, Utc};
use serde_json::{Map, Value};

use crate::model::diagnostic::Diagnostic;
use crate::model::flow::{Agent, Cli, Program};
use fact::Fact;

pub use readable::{NOTE_MARK, PROMPT_MARK, readable};
pub use result::{ExitCause, LaunchFacts, LaunchResult};
pub use transcript::{StreamState, Transcript};

/// How a launch ended, before anyone has read its reply.
#[derive(Clone, Debug, PartialEq)]
pub enum AgentEnd {
    Replied,
    Failed(String),
    TimedOut(String),
    UsageLimit {
        until: Option<DateTime<Utc>>,
        message: String,
    },
    Outage(String),
    /// Every other launch would end the same way: a missing CLI, a bad login, a full disk.
    Fatal(Diagnostic),
    Cancelled,
}

/// All that decides a CLI's arguments.
#[derive(Clone, Copy, Debug)]
pub struct CliRequest<'a> {
    pub agent: &'a Agent,
    pub model: Option<&'a str>,
    pub gate: Option<&'a str>,
    /// The id of the conversation to continue.
    pub resume: Option<&'a str>,
    /// The prompt of a session on the terminal. A headless one gets it on stdin.
    pub interactive: Option<&'a str>,
    /// By name: `{command, args, env}` or `{url, headers}`.
    pub mcp: Option<&'a Map<String, Value>>,
    /// Where [`Invocation::mcp_config`] will be written.
    pub mcp_file: &'a Path,
    /// Where a CLI may leave its token counts.
    pub usage_file: &'a Path,
    /// The folders that git writes to for a commit here.
    pub git_folders: &'a [PathBuf],
    pub is_root: bool,
}

impl CliRequest<'_> {
    /// Whether the user's own `args` hold one of these flags, which ours would then clash with.
    fn user_sets(&self, flags: &[&str]) -> bool {
        self.agent.args.iter().any(|arg| flags.contains(&arg.split('=').next().unwrap_or_default()))
    }

    fn servers(&self) -> impl Iterator<Item = (&String, &Value)> {
        self.mcp.into_iter().flatten()
    }
}

#[derive(Debug, Default, PartialEq)]
pub struct Invocation {
    pub argv: Vec<String>,
    pub env: Vec<(String, String)>,
    /// In a file, since it may hold keys and anyone can read a command line.
    pub mcp_config: Option<String>,
}

impl Invocation {
    fn add<T: Into<String>>(&mut self, args: impl IntoIterator<Item = T>) {
        self.argv.extend(args.into_iter().map(Into::into));
    }

    /// The flag and a value, once for each value.
    fn option<T: Into<String>>(&mut self, flag: &str, values: impl IntoIterator<Item = T>) {
        self.argv.extend(values.into_iter().flat_map(|value| [flag.into(), value.into()]));
    }
}

/// `program` is the command that starts the CLI.
pub fn invocation(cli: Cli, program: Vec<String>, ask: &CliRequest) -> Invocation {
    let mut call = Invocation { argv: program, ..Invocation::default() };
    match cli {
        Cli::Claude => claude::invoke(&mut call, ask),
        Cli::Codex => codex::invoke(&mut call, ask),
        Cli::Gemini => gemini::invoke(&mut call, ask),
        Cli::Opencode => opencode::invoke(&mut call, ask),
        Cli::Copilot => copilot::invoke(&mut call, ask),
    }
    call
}

fn facts(cli: Cli, event: &Value) -> Vec<Fact> {
    match cli {
        Cli::Claude => claude::facts(event),
        Cli::Codex => codex::facts(event),
        Cli::Gemini => gemini::facts(event),
        Cli::Opencode => opencode::facts(event),
        Cli::Copilot => copilot::facts(event),
    }
}

/// Whether a limit on cost can be kept with this agent.
pub fn reports_cost(agent: &Agent) -> bool {
    match &agent.program {
        Program::Script(_) | Program::Cli { cli: Cli::Claude | Cli::Opencode, .. } => true,
        Program::Cli { .. } => agent.prices.is_some(),
        // It does if it asks claude for JSON and passes that on.
        Program::Command(argv) => {
            let line = [argv.as_slice(), &agent.args].concat().join(" ").replace('=', " ");
            line.contains("--output-format json") || line.contains("--output-format stream-json")
        }
    }
}

/// The package on npm, for a hint when the CLI is missing.
pub fn package(cli: Cli) -> &'static str {
    match cli {
        Cli::Claude => "@anthropic-ai/claude-code",
        Cli::Codex => "@openai/codex",
        Cli::Gemini => "@google/gemini-cli",
        Cli::Opencode => "opencode-ai",
        Cli::Copilot => "@github/copilot",
    }
}

fn login_hint(cli: Cli) -> &'static str {
    match cli {
        Cli::Claude => "run `claude` and type /login, or set ANTHROPIC_API_KEY",
        Cli::Codex => "run `codex login`",
        Cli::Gemini => "run `gemini` and sign in, or set GEMINI_API_KEY",
        Cli::Opencode => "run `opencode auth login`",
        Cli::Copilot => "run `copilot` and type /login",
    }
}
