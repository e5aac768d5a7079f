//! Judges a finished launch from its events and its exit status.

use std::time::Duration;

use chrono::{DateTime, FixedOffset};
use humantime::format_duration;

use super::fact::Ending;
use super::reset::reset_time;
use super::transcript::Transcript;
use super::trouble::{Kind, Trouble, is_limit_notice};
use super::{End, gemini, login_hint, usage};
use crate::model::diagnostic::Diagnostic;
use crate::model::flow::{Cli, Prices};
use crate::model::job::{Session, Usage};

const SIGINT: i32 = 2;

/// Why the process is gone.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stop {
    Code(i32),
    Signal(i32),
    Overran(Duration),
    Silent(Duration),
    Cancelled,
    /// We ended it, because of its [`super::Standing`].
    Dismissed,
}

#[derive(Clone, Copy, Debug)]
pub struct Circumstances<'a> {
    pub stop: Stop,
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
pub struct Verdict {
    pub end: End,
    /// Empty unless it ended [`End::Replied`].
    pub reply: String,
    /// For this launch alone.
    pub usage: Usage,
    pub session: Option<Session>,
    pub denials: Vec<String>,
    /// Whether the model said or did anything.
    pub has_worked: bool,
}

impl Transcript {
    pub fn judge(mut self, how: &Circumstances) -> Verdict {
        self.close();
        let end = self.end(how);
        let reply = match self.ending.take() {
            _ if end != End::Replied => String::new(),
            Some(Ending::Success(Some(reply))) => reply,
            _ if self.dialect.is_some() => self.message,
            _ => self.stdout.text(),
        };
        let before = how.resumed.map(|session| session.spent).unwrap_or_default();
        let own = self.dialect.zip(self.total).map(|(cli, total)| usage::share(cli, total, before));
        let own = own.unwrap_or(self.steps);
        // With no total, what this launch spent shows up in the next one's.
        let spent = if self.total.is_some() { usage::sum(before, own) } else { before };
        let id = self.session.or_else(|| Some(how.resumed?.id.clone()));
        Verdict {
            end,
            reply,
            usage: usage::priced(own, how.prices),
            session: id.map(|id| Session { cli: self.name.into(), id, spent }),
            denials: self.denials,
            has_worked: self.has_worked,
        }
    }

    fn end(&mut self, how: &Circumstances) -> End {
        let name = self.name;
        let is_interrupt = matches!(how.stop, Stop::Signal(SIGINT) | Stop::Code(130));
        match (self.ending.clone(), how.stop) {
            (Some(Ending::Success(_)), Stop::Cancelled) => End::Replied,
            (_, Stop::Cancelled) => End::Cancelled,
            (Some(Ending::Error(trouble)), _) => self.classed(trouble, how),
            (Some(Ending::Interrupted), _) => self.interrupted(how),
            _ if is_interrupt => self.interrupted(how),
            (Some(_), Stop::Code(0) | Stop::Dismissed | Stop::Overran(_) | Stop::Silent(_)) => End::Replied,
            (None, _) if let Some(trouble) = self.retrying.clone() => self.classed(trouble, how),
            // opencode waits out a usage limit without a word, and tells of a step once the model answers.
            (_, Stop::Silent(limit)) if self.dialect == Some(Cli::Opencode) && !self.has_events => {
                let waited = format_duration(limit);
                End::Outage(format!(
                    "{name}: no answer from its provider in {waited}, perhaps for a usage limit"
                ))
            }
            (_, Stop::Overran(limit)) => {
                End::TimedOut(format!("{name} was still running after {}", format_duration(limit)))
            }
            (_, Stop::Silent(limit)) => {
                End::TimedOut(format!("{name} printed nothing for {}", format_duration(limit)))
            }
            (_, Stop::Signal(signal)) => End::Failed(format!("{name} was ended by signal {signal}")),
            (_, Stop::Code(code)) => self.exited(code, how),
            (_, Stop::Dismissed) => End::Failed(format!("{name} went on after its final event")),
        }
    }

    fn interrupted(&self, how: &Circumstances) -> End {
        if how.self_interrupt_ok || how.interactive {
            return End::Replied;
        }
        End::Failed(format!("{} was interrupted before its final message", self.name))
    }

    /// It exited by itself, and no event says that all went well or what went wrong.
    fn exited(&mut self, code: i32, how: &Circumstances) -> End {
        let (name, stdout, stderr) = (self.name, self.stdout.text(), self.stderr.text());
        let (stdout, stderr) = (stdout.trim(), stderr.trim());
        let said = last_lines(if stderr.is_empty() && !self.has_events { stdout } else { stderr });
        let because = if said.is_empty() { String::new() } else { format!(": {said}") };
        let mut last_words = [stdout, stderr].into_iter().filter_map(|text| text.lines().next_back());
        let is_mute = stdout.is_empty() && !stderr.is_empty();
        match (code, self.dialect) {
            (0, _) if is_mute => End::Failed(format!("{name} wrote only to stderr{because}")),
            (0, None) => End::Replied,
            (0, _) if how.interactive || (how.self_interrupt_ok && !self.has_events) => End::Replied,
            (0, _) if self.has_skipped => {
                End::Failed(format!("{name} wrote an event of over 4 MB, and no reply"))
            }
            (0, _) => End::Failed(format!("{name} ended without a final message{because}")),
            (126 | 127, _) if stdout.is_empty() => End::Fatal(
                Diagnostic::error(format!("the agent's {name} could not be run{because}"))
                    .help("check that the program is installed, executable and on PATH"),
            ),
            // This is all that codex does when its own shell interrupts it.
            (1, Some(Cli::Codex)) if how.self_interrupt_ok && self.has_worked && self.ending.is_none() => {
                End::Replied
            }
            _ if !self.has_events
                && let Some(line) = last_words.find(|line| is_limit_notice(line)) =>
            {
                self.classed(Trouble { kind: Kind::Limit, message: line.into() }, how)
            }
            // No tool has run yet, so the words are the CLI's own.
            (_, Some(_)) if !self.has_events && !said.is_empty() => {
                self.classed(Trouble::at_start(if stderr.is_empty() { stdout } else { stderr }.into()), how)
            }
            _ => End::Failed(format!("{name} exited with status {code}{because}")),
        }
    }

    fn classed(&self, mut trouble: Trouble, how: &Circumstances) -> End {
        if let (Some(Cli::Gemini), Stop::Code(code)) = (self.dialect, how.stop)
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
            Kind::Login => End::Fatal(
                Diagnostic::error(format!("{name} is not logged in, or its key was refused: {said}"))
                    .help(login_hint(self.dialect.unwrap_or(Cli::Claude))),
            ),
            // Settings that have served for a while are not what is wrong.
            Kind::Refused if !self.has_worked => {
                End::Fatal(Diagnostic::error(format!("{name} would not start: {said}")).help(
                    "check the agent's `model` and `args`, the account, and that the CLI is up to date",
                ))
            }
            Kind::Limit => End::UsageLimit { until: until(), message },
            Kind::Throttled if is_long || until().is_some() => End::UsageLimit { until: until(), message },
            Kind::Throttled | Kind::Outage => End::Outage(message),
            Kind::Refused | Kind::Other => End::Failed(message),
        }
    }
}

fn last_lines(text: &str) -> &str {
    text.rmatch_indices('\n').nth(2).map_or(text, |(at, _)| text[at..].trim_start())
}
