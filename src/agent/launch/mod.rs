//! One launch: starts an agent, logs what it prints, and says how it ended.

mod access;
mod acp;
mod billing;
mod command;
mod inherited;
mod log;
mod request;
mod script;
mod steering;
#[cfg(test)]
mod tests;

use chrono::Local;
use tokio_util::sync::CancellationToken;

use crate::agent::backend::{ExitCause, LaunchFacts, LaunchResult, StreamState, Transcript};
use crate::model::diagnostic::{Diagnostic, Result};
use crate::model::flow::Program;
use crate::model::item::{Session, Usage};
use crate::system::fs;
use crate::system::process::{self, Exit, Next, Secrets, Stream};
use command::Prepared;
use log::Log;

pub use crate::agent::backend::AgentEnd;
pub use billing::billing;
pub use command::{command_line, find_cli, preflight};
pub use request::LaunchRequest;
pub use script::play_if_script;
pub use steering::Steering;

const LONGEST_ACTION: usize = 200;
const LONGEST_REASON: usize = 600;

/// Every text in it has its secrets masked.
#[derive(Clone, Debug)]
pub struct Launched {
    pub end: AgentEnd,
    /// Empty unless it ended [`AgentEnd::Replied`].
    pub reply: String,
    /// For this launch alone.
    pub usage: Usage,
    pub session: Option<Session>,
    pub denials: Vec<String>,
}

pub async fn run(
    mut request: LaunchRequest,
    cancel: &CancellationToken,
    mut on_activity: impl FnMut(String) + Send,
) -> Launched {
    let secrets = request.secrets();
    let mut on_activity = |action: String| on_activity(one_line(&secrets.mask(&action), LONGEST_ACTION));
    let logged = async {
        let mut log = Log::create(&request, &secrets)?;
        let mut result = once(&request, &mut log, cancel, &mut on_activity).await?;
        let has_failed = matches!(result.end, AgentEnd::Failed(_) | AgentEnd::Fatal(_));
        if has_failed && !result.has_worked && request.resumed().is_some() {
            log.note("the conversation could not be resumed; starting a new one");
            request.session = None;
            result = once(&request, &mut log, cancel, &mut on_activity).await?;
        }
        log.finish(&result.end)?;
        if let Some(session) = &mut result.session {
            session.folder = Some(request.folder());
        }
        Ok(result)
    };
    match logged.await {
        Ok(result) => masked(result, &secrets),
        Err(problem) => Launched {
            end: AgentEnd::Fatal(problem),
            reply: String::new(),
            usage: Usage::default(),
            session: None,
            denials: Vec::new(),
        },
    }
}

async fn once(
    request: &LaunchRequest,
    log: &mut Log,
    cancel: &CancellationToken,
    on_activity: &mut (impl FnMut(String) + Send),
) -> Result<LaunchResult> {
    let agent = &request.agent;
    let check_room = |said: &str| {
        fs::check_room(&request.cwd, said).map_err(|error| Diagnostic::io("write in", &request.cwd, &error))
    };
    check_room("")?;
    let (mut spec, files) = Prepared::new(request)?;
    inherited::keep_users_settings(&mut spec.env);
    let program = spec.argv.first().cloned().unwrap_or_default();
    let mut transcript = Transcript::new(&agent.program);
    let exit = if let Program::Acp { preset, .. } = agent.program {
        acp::converse(request, preset, spec, &mut transcript, log, cancel, &mut *on_activity).await
    } else if request.is_interactive() && process::has_terminal() {
        process::interactive(spec, cancel).await
    } else {
        let on_output = |stream, bytes: &[u8]| {
            log.output(stream, bytes);
            match stream {
                Stream::Stdout => transcript.read_stdout(bytes).into_iter().for_each(&mut *on_activity),
                Stream::Stderr => transcript.read_stderr(bytes),
            }
            match transcript.state() {
                _ if log.has_failed() => Next::End,
                StreamState::Working => Next::Continue,
                StreamState::Finished => Next::Linger,
                StreamState::Hopeless => Next::End,
            }
        };
        process::run(spec, cancel, on_output).await
    };
    let stop = match exit.map_err(|error| command::not_started(request, &program, &error))? {
        Exit::Code(code) => ExitCause::Code(code),
        Exit::Signal(signal) => ExitCause::Signal(signal),
        Exit::TimedOut => ExitCause::Overran(agent.timeout),
        Exit::Idle => ExitCause::Silent(agent.idle_timeout),
        Exit::Cancelled => ExitCause::Cancelled,
        Exit::Ended => ExitCause::Dismissed,
    };
    if let Some(counts) = files.usage() {
        transcript.read_usage_file(&counts);
    }
    let mut result = transcript.judge(&LaunchFacts {
        stop,
        now: Local::now().fixed_offset(),
        resumed: request.resumed(),
        prices: agent.prices,
        self_interrupt_ok: request.self_interrupt_ok,
        interactive: request.is_interactive(),
    });
    // Whatever the agent claims, its files may have been cut short.
    let said = match &result.end {
        AgentEnd::Cancelled => return Ok(result),
        AgentEnd::Failed(reason) => reason,
        _ => &result.reply,
    };
    if let Err(problem) = check_room(said) {
        result.end = AgentEnd::Fatal(problem);
    }
    Ok(result)
}

/// Masks before it shortens, so that no part of a secret is left at the cut.
fn masked(result: LaunchResult, secrets: &Secrets) -> Launched {
    let short = |text: &str, longest| one_line(&secrets.mask(text), longest);
    let reason = |text: String| short(&text, LONGEST_REASON);
    let end = match result.end {
        AgentEnd::Failed(text) => AgentEnd::Failed(reason(text)),
        AgentEnd::Outage(text) => AgentEnd::Outage(reason(text)),
        AgentEnd::UsageLimit { until, message } => AgentEnd::UsageLimit { until, message: reason(message) },
        AgentEnd::Fatal(problem) => {
            AgentEnd::Fatal(Diagnostic { message: reason(problem.message), ..problem })
        }
        end @ (AgentEnd::Replied | AgentEnd::TimedOut(_) | AgentEnd::Cancelled) => end,
    };
    let denials = result.denials.iter().map(|action| short(action, LONGEST_ACTION)).collect();
    Launched {
        end,
        reply: secrets.mask(&result.reply),
        usage: result.usage,
        session: result.session,
        denials,
    }
}

fn one_line(text: &str, longest: usize) -> String {
    let plain = console::strip_ansi_codes(&text[..text.floor_char_boundary(8 * longest)]);
    let mut line = crate::model::text::one_line(&plain);
    if line.len() > longest {
        line.replace_range(line.floor_char_boundary(longest).., "…");
    }
    line
}
