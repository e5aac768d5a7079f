//! One launch: starts an agent, logs what it prints, and says how it ended.

mod command;
mod log;
mod script;
#[cfg(test)]
mod tests;

use std::path::PathBuf;

use chrono::Local;
use tokio_util::sync::CancellationToken;

use crate::agent::backend::{Circumstances, Standing, Stop, Transcript, Verdict};
use crate::model::diagnostic::{Diagnostic, Result};
use crate::model::flow::{Agent, Program};
use crate::model::job::{Session, Usage};
use crate::system::git;
use crate::system::process::{self, Exit, Next, Secrets, Stream};
use command::Prepared;
use log::Log;

pub use crate::agent::backend::End;
pub use command::{command_line, find_cli, preflight};
pub use script::play_if_script;

const LONGEST_ACTION: usize = 200;
const LONGEST_REASON: usize = 600;

#[derive(Clone, Debug)]
pub struct Request {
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
}

impl Request {
    fn is_interactive(&self) -> bool {
        self.interactive && matches!(self.agent.program, Program::Cli { .. })
    }

    /// A server's headers are there to log in with, whatever their names.
    fn secrets(&self) -> Secrets {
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

    fn resumed(&self) -> Option<&Session> {
        let is_cli = matches!(self.agent.program, Program::Cli { .. });
        self.session.as_ref().filter(|session| is_cli && session.cli == self.agent.program.name())
    }
}

/// Every text in it has its secrets masked.
#[derive(Clone, Debug)]
pub struct Launched {
    pub end: End,
    /// Empty unless it ended [`End::Replied`].
    pub reply: String,
    /// For this launch alone.
    pub usage: Usage,
    pub session: Option<Session>,
    pub denials: Vec<String>,
}

pub async fn run(
    mut request: Request,
    cancel: &CancellationToken,
    mut on_activity: impl FnMut(String) + Send,
) -> Launched {
    let secrets = request.secrets();
    let mut on_activity = |action: String| on_activity(one_line(&secrets.mask(&action), LONGEST_ACTION));
    let logged = async {
        let mut log = Log::create(&request, &secrets)?;
        let mut verdict = once(&request, &mut log, cancel, &mut on_activity).await?;
        let has_failed = matches!(verdict.end, End::Failed(_) | End::Fatal(_));
        if has_failed && !verdict.has_worked && request.resumed().is_some() {
            log.note("the conversation could not be resumed; starting a new one");
            request.session = None;
            verdict = once(&request, &mut log, cancel, &mut on_activity).await?;
        }
        log.finish(&verdict.end)?;
        Ok(verdict)
    };
    match logged.await {
        Ok(verdict) => masked(verdict, &secrets),
        Err(problem) => Launched {
            end: End::Fatal(problem),
            reply: String::new(),
            usage: Usage::default(),
            session: None,
            denials: Vec::new(),
        },
    }
}

async fn once(
    request: &Request,
    log: &mut Log,
    cancel: &CancellationToken,
    on_activity: &mut (impl FnMut(String) + Send),
) -> Result<Verdict> {
    let agent = &request.agent;
    let (spec, files) = Prepared::new(request)?;
    let program = spec.argv.first().cloned().unwrap_or_default();
    let mut transcript = Transcript::new(&agent.program);
    let exit = if request.is_interactive() && process::has_terminal() {
        process::interactive(spec, cancel).await
    } else {
        let on_output = |stream, bytes: &[u8]| {
            log.output(stream, bytes);
            match stream {
                Stream::Stdout => transcript.read_stdout(bytes).into_iter().for_each(&mut *on_activity),
                Stream::Stderr => transcript.read_stderr(bytes),
            }
            match transcript.standing() {
                _ if log.has_failed() => Next::End,
                Standing::Working => Next::Continue,
                Standing::Finished => Next::Linger,
                Standing::Hopeless => Next::End,
            }
        };
        process::run(spec, cancel, on_output).await
    };
    let stop = match exit.map_err(|error| command::not_started(request, &program, &error))? {
        Exit::Code(code) => Stop::Code(code),
        Exit::Signal(signal) => Stop::Signal(signal),
        Exit::TimedOut => Stop::Overran(agent.timeout),
        Exit::Idle => Stop::Silent(agent.idle_timeout),
        Exit::Cancelled => Stop::Cancelled,
        Exit::Ended => Stop::Dismissed,
    };
    if let Some(counts) = files.usage() {
        transcript.read_usage_file(&counts);
    }
    Ok(transcript.judge(&Circumstances {
        stop,
        now: Local::now().fixed_offset(),
        resumed: request.resumed(),
        prices: agent.prices,
        self_interrupt_ok: request.self_interrupt_ok,
        interactive: request.is_interactive(),
    }))
}

/// Masks before it shortens, so that no part of a secret is left at the cut.
fn masked(verdict: Verdict, secrets: &Secrets) -> Launched {
    let short = |text: &str, longest| one_line(&secrets.mask(text), longest);
    let reason = |text: String| short(&text, LONGEST_REASON);
    let end = match verdict.end {
        End::Failed(text) => End::Failed(reason(text)),
        End::Outage(text) => End::Outage(reason(text)),
        End::UsageLimit { until, message } => End::UsageLimit { until, message: reason(message) },
        End::Fatal(problem) => End::Fatal(Diagnostic { message: reason(problem.message), ..problem }),
        end @ (End::Replied | End::TimedOut(_) | End::Cancelled) => end,
    };
    let denials = verdict.denials.iter().map(|action| short(action, LONGEST_ACTION)).collect();
    Launched {
        end,
        reply: secrets.mask(&verdict.reply),
        usage: verdict.usage,
        session: verdict.session,
        denials,
    }
}

fn one_line(text: &str, longest: usize) -> String {
    let plain = console::strip_ansi_codes(&text[..text.floor_char_boundary(8 * longest)]);
    let mut line = git::one_line(&plain);
    if line.len() > longest {
        line.replace_range(line.floor_char_boundary(longest).., "…");
    }
    line
}
