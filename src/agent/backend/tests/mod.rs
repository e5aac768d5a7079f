mod arguments;
mod commands;
mod replay;

use std::time::Duration;

use chrono::DateTime;

use super::*;
use crate::model::flow::{Agent, Cli, Permissions, Program};

pub fn agent(program: Program) -> Agent {
    Agent {
        program,
        model: None,
        retry_model: None,
        args: Vec::new(),
        permissions: Permissions::Edit,
        allowed_tools: Vec::new(),
        timeout: Duration::from_secs(300),
        idle_timeout: Duration::from_secs(300),
        resume: false,
        prices: None,
    }
}

pub fn program(cli: Cli) -> Program {
    Program::Cli { cli, path: None }
}

fn how(stop: ExitCause) -> LaunchFacts<'static> {
    let now = DateTime::parse_from_rfc3339("2026-12-25T08:40:00Z").unwrap();
    LaunchFacts { stop, now, resumed: None, prices: None, self_interrupt_ok: false, interactive: false }
}

/// Reads the output in small pieces, as a pipe may deliver it.
fn heard(program: &Program, stdout: &str, stderr: &str) -> Transcript {
    let mut transcript = Transcript::new(program);
    for piece in stdout.as_bytes().chunks(61) {
        transcript.read_stdout(piece);
    }
    transcript.read_stderr(stderr.as_bytes());
    transcript
}

/// The kind of ending and its text, such as `outage: …`.
fn told(end: &AgentEnd) -> String {
    match end {
        AgentEnd::Replied => "replied".into(),
        AgentEnd::Cancelled => "cancelled".into(),
        AgentEnd::Failed(why) => format!("failed: {why}"),
        AgentEnd::TimedOut(why) => format!("timed out: {why}"),
        AgentEnd::Outage(why) => format!("outage: {why}"),
        AgentEnd::Fatal(problem) => format!("fatal: {problem}"),
        AgentEnd::UsageLimit { until: Some(at), message } => format!("limit until {}: {message}", at.time()),
        AgentEnd::UsageLimit { until: None, message } => format!("limit: {message}"),
    }
}

#[track_caller]
fn assert_ends(result: &LaunchResult, start: &str) {
    assert!(told(&result.end).starts_with(start), "expected {start:?}, got {:?}", told(&result.end));
}
