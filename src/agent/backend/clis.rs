//! What differs from one CLI to the next, looked up by [`Cli`].

use serde_json::Value;

use super::fact::Fact;
use super::request::{CliRequest, Invocation};
use super::{claude, codex, copilot, gemini, opencode};
use crate::model::flow::{Agent, Cli, Program, Reports};

/// `program` is the command that starts the CLI.
pub fn invocation(cli: Cli, program: Vec<String>, request: &CliRequest) -> Invocation {
    let mut call = Invocation { argv: program, ..Invocation::default() };
    match cli {
        Cli::Claude => claude::invoke(&mut call, request),
        Cli::Codex => codex::invoke(&mut call, request),
        Cli::Gemini => gemini::invoke(&mut call, request),
        Cli::Opencode => opencode::invoke(&mut call, request),
        Cli::Copilot => copilot::invoke(&mut call, request),
    }
    call
}

pub fn facts(cli: Cli, event: &Value) -> Vec<Fact> {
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
        Program::Acp { preset, .. } => match preset.reports {
            Reports::Nothing => false,
            Reports::Tokens => agent.prices.is_some(),
            Reports::Unknown => true,
        },
        // It does if it asks claude for JSON and passes that on.
        Program::Command(argv) => {
            let line = [argv.as_slice(), &agent.args].concat().join(" ").replace('=', " ");
            line.contains("--output-format json") || line.contains("--output-format stream-json")
        }
    }
}

/// Whether a conversation can go on in another folder than the one that it began in. opencode hangs.
pub fn resumes_anywhere(cli: Cli) -> bool {
    cli != Cli::Opencode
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

pub fn login_hint(cli: Cli) -> &'static str {
    match cli {
        Cli::Claude => "run `claude` and type /login, or set ANTHROPIC_API_KEY",
        Cli::Codex => "run `codex login`",
        Cli::Gemini => "run `gemini` and sign in, or set GEMINI_API_KEY",
        Cli::Opencode => "run `opencode auth login`",
        Cli::Copilot => "run `copilot` and type /login",
    }
}
