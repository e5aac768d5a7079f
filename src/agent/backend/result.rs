//! Judges a finished launch from its events and its exit status.

use std::time::Duration;

use chrono::{DateTime, FixedOffset, Utc};
use humantime::format_duration;

use super::clis::login_hint;
use super::fact::TurnEnding;
use super::reset::reset_time;
use super::transcript::Transcript;
use super::trouble::{Trouble, TroubleKind, is_limit_notice};
use super::{gemini, usage};
use crate::model::diagnostic::Diagnostic;
use crate::model::flow::{Cli, Prices};
use crate::model::item::{Session, Usage};

const SIGINT: i32 = 2;

/// Why the process is gone.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ExitCause {
    Code(i32),
    Signal(i32),
    Overran(Duration),
    Silent(Duration),
    Cancelled,
    /// We ended it, because of its [`super::StreamState`].
    Dismissed,
}

#[derive(Clone, Copy, Debug)]
pub struct LaunchFacts<'a> {
    pub stop: ExitCause,
    /// In the machine's time zone.
    pub now: DateTime<FixedOffset>,
    pub resumed: Option<&'a Session>,
    pub prices: Option<Prices>,
    /// The prompt tells the agent to end with `kill -INT $PPID`.
    pub self_interrupt_ok: bool,
    /// A session on the terminal, whose output we do not see.
    pub interactive: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub struct LaunchResult {
    pub end: AgentEnd,
    /// Empty unless it ended [`AgentEnd::Replied`].
    pub reply: String,
    /// For this launch alone.
    pub usage: Usage,
    pub session: Option<Session>,
    pub denials: Vec<String>,
    /// Whether the model said or did anything.
    pub has_worked: bool,
}

impl Transcript {
    pub fn judge(mut self, how: &LaunchFacts) -> LaunchResult {
        self.close();
        let (end, reply) = match self.end(how) {
            AgentEnd::Replied => match self.take_reply() {
                Ok(reply) => (AgentEnd::Replied, reply),
                Err(why) => (AgentEnd::Failed(why), String::new()),
            },
            end => (end, String::new()),
        };
        let before = how.resumed.map(|session| session.spent).unwrap_or_default();
        let own = self.total.map(|total| self.dialect.map_or(total, |cli| usage::share(cli, total, before)));
        let own = usage::at_least(own.unwrap_or(self.steps), self.least);
        // With no total, what this launch spent shows up in the next one's.
        let spent = if self.total.is_some() { usage::sum(before, own) } else { before };
        let id = self.session.or_else(|| Some(how.resumed?.id.clone()));
        LaunchResult {
            end,
            reply,
            usage: usage::priced(own, how.prices),
            session: id.map(|id| Session { cli: self.name.into(), id, spent, folder: None }),
            denials: self.denials,
            has_worked: self.has_worked,
        }
    }

    fn end(&mut self, how: &LaunchFacts) -> AgentEnd {
        let name = self.name;
        let is_interrupt = matches!(how.stop, ExitCause::Signal(SIGINT) | ExitCause::Code(130));
        // copilot reports success even as it is being ended.
        let has_timed_out = matches!(how.stop, ExitCause::Overran(_) | ExitCause::Silent(_));
        if has_timed_out && self.dialect == Some(Cli::Copilot) {
            self.ending.take_if(|ending| !matches!(ending, TurnEnding::Error(_)));
        }
        match (self.ending.clone(), how.stop) {
            (Some(TurnEnding::Success(_)), ExitCause::Cancelled) => AgentEnd::Replied,
            (_, ExitCause::Cancelled) => AgentEnd::Cancelled,
            (Some(TurnEnding::Error(trouble)), _) => self.classed(trouble, how),
            (Some(TurnEnding::Interrupted), _) => self.interrupted(how),
            _ if is_interrupt => self.interrupted(how),
            (
                Some(_),
                ExitCause::Code(0) | ExitCause::Dismissed | ExitCause::Overran(_) | ExitCause::Silent(_),
            ) => AgentEnd::Replied,
            (None, _) if let Some(trouble) = self.retrying.clone() => self.classed(trouble, how),
            // Many agents wait out a failing provider without a word. That says nothing of the item.
            (_, ExitCause::Silent(limit)) if self.awaits_first_answer() => {
                let waited = format_duration(limit);
                AgentEnd::Outage(format!(
                    "{name}: no answer from its provider in {waited}, perhaps for a usage limit"
                ))
            }
            (_, ExitCause::Overran(limit)) => {
                AgentEnd::TimedOut(format!("{name} was still running after {}", format_duration(limit)))
            }
            (_, ExitCause::Silent(limit)) => {
                AgentEnd::TimedOut(format!("{name} printed nothing for {}", format_duration(limit)))
            }
            (_, ExitCause::Signal(signal)) => {
                AgentEnd::Failed(format!("{name} was ended by signal {signal}"))
            }
            (_, ExitCause::Code(code)) => self.exited(code, how),
            (_, ExitCause::Dismissed) => AgentEnd::Failed(format!("{name} went on after its final event")),
        }
    }

    /// Whether the agent has started and its model has not answered. opencode prints nothing until it has.
    fn awaits_first_answer(&self) -> bool {
        if self.dialect == Some(Cli::Opencode) {
            return !self.has_events;
        }
        let has_started = self.has_events || self.preset.is_some();
        has_started && !self.has_worked && self.name != "script"
    }

    fn interrupted(&self, how: &LaunchFacts) -> AgentEnd {
        if how.self_interrupt_ok || how.interactive {
            return AgentEnd::Replied;
        }
        AgentEnd::Failed(format!("{} was interrupted before its final message", self.name))
    }

    /// It exited by itself, and no event says that all went well or what went wrong.
    fn exited(&mut self, code: i32, how: &LaunchFacts) -> AgentEnd {
        let (name, stdout, stderr) = (self.name, self.stdout.text(), self.stderr.text());
        let (stdout, stderr) = (stdout.trim(), stderr.trim());
        let said = last_lines(if stderr.is_empty() && !self.has_events { stdout } else { stderr });
        let because = if said.is_empty() { String::new() } else { format!(": {said}") };
        let mut last_words = [stdout, stderr].into_iter().filter_map(|text| text.lines().next_back());
        let is_mute = !self.has_events && stdout.is_empty() && !stderr.is_empty();
        let has_no_session = self.preset.is_some() && !self.has_events;
        match (code, self.dialect) {
            // It never got as far as the prompt, so no item is to blame.
            _ if has_no_session && (code == 0 || said.is_empty()) => AgentEnd::Fatal(
                Diagnostic::error(format!("{name} exited with status {code} before it opened a session{because}"))
                    .help("check that the command starts an Agent Client Protocol server; `ralph logs` has its output"),
            ),
            (0, _) if is_mute => AgentEnd::Failed(format!("{name} wrote only to stderr{because}")),
            (0, _) if self.is_plain_text() => AgentEnd::Replied,
            (0, _) if how.interactive || (how.self_interrupt_ok && !self.has_events) => AgentEnd::Replied,
            (0, _) if self.has_skipped => {
                AgentEnd::Failed(format!("{name} wrote an event of over 4 MB, and no reply"))
            }
            (0, _) => AgentEnd::Failed(format!("{name} ended without a final message{because}")),
            (126 | 127, _) if stdout.is_empty() => AgentEnd::Fatal(
                Diagnostic::error(format!("the agent's {name} could not be run{because}"))
                    .help("check that the program is installed, executable and on PATH"),
            ),
            // This is all that codex does when its own shell interrupts it.
            (1, Some(Cli::Codex)) if how.self_interrupt_ok && self.has_worked && self.ending.is_none() => {
                AgentEnd::Replied
            }
            _ if !self.has_events
                && let Some(line) = last_words.find(|line| is_limit_notice(line)) =>
            {
                self.classed(Trouble { kind: TroubleKind::Limit, message: line.into() }, how)
            }
            // No tool has run yet, so the words are the CLI's own.
            _ if !self.is_plain_text() && !self.has_events && !said.is_empty() => {
                self.classed(Trouble::at_start(if stderr.is_empty() { stdout } else { stderr }.into()), how)
            }
            _ => AgentEnd::Failed(format!("{name} exited with status {code}{because}")),
        }
    }

    fn classed(&self, mut trouble: Trouble, how: &LaunchFacts) -> AgentEnd {
        if let (Some(Cli::Gemini), ExitCause::Code(code)) = (self.dialect, how.stop)
            && let Some(status) = gemini::status(code)
        {
            trouble = Trouble::new(Some(status), trouble.message);
        }
        let (name, said) = (self.name, trouble.message.trim());
        let message = format!("{name}: {said}");
        let until = || self.resets_at.or_else(|| reset_time(said, how.now));
        // claude retries a 429 unless it is told to wait for long.
        let is_long = self.dialect == Some(Cli::Claude) && self.retrying.is_none();
        match trouble.kind {
            TroubleKind::Login => AgentEnd::Fatal(
                Diagnostic::error(format!("{name} is not logged in, or its key was refused: {said}")).help(
                    self.preset
                        .map_or(login_hint(self.dialect.unwrap_or(Cli::Claude)), |preset| preset.login_hint),
                ),
            ),
            // Settings that have served for a while are not what is wrong.
            TroubleKind::Refused if !self.has_worked => {
                AgentEnd::Fatal(Diagnostic::error(format!("{name} would not start: {said}")).help(
                    "check the agent's `model` and `args`, the account, and that the CLI is up to date",
                ))
            }
            TroubleKind::Limit => AgentEnd::UsageLimit { until: until(), message },
            TroubleKind::Throttled if is_long || until().is_some() => {
                AgentEnd::UsageLimit { until: until(), message }
            }
            TroubleKind::Throttled | TroubleKind::Outage => AgentEnd::Outage(message),
            TroubleKind::Refused | TroubleKind::Other => AgentEnd::Failed(message),
        }
    }
}

fn last_lines(text: &str) -> &str {
    text.rmatch_indices('\n').nth(2).map_or(text, |(at, _)| text[at..].trim_start())
}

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
