//! Folds a launch's output, in bounded memory, into what is needed to judge it.

use std::collections::VecDeque;

use chrono::{DateTime, Utc};
use memchr::{memchr_iter, memrchr};

use super::fact::{self, Background, Fact, TurnEnding};
use super::trouble::{Trouble, TroubleKind};
use super::{claude, copilot, usage};
use crate::agent::reply::Dropped;
use crate::model::flow::{Cli, Preset, Program};
use crate::model::item::Usage;
use crate::model::tail::Tail;

/// A longer event is skipped; in practice it is a tool's output.
const LONGEST_EVENT: usize = 4 << 20;
const LONGEST_REPLY: usize = 1 << 20;
const KEPT_STDERR: usize = 16 << 10;
const KEPT_CALLS: usize = 64;
const LONGEST_ACTION: usize = 8 << 10;
/// One refusal of a login may pass, as when a token is being renewed. So many in a row do not.
const MOST_REFUSED_LOGINS: u32 = 3;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum StreamState {
    Working,
    /// The final event has come.
    Finished,
    /// It is retrying something that cannot succeed.
    Hopeless,
}

#[derive(Debug)]
pub struct Transcript {
    pub(super) name: &'static str,
    /// Whose events these are; `None` for plain text, and for the Agent Client Protocol.
    pub(super) dialect: Option<Cli>,
    /// Set for an agent whose output [`super::AcpClient`] reads.
    pub(super) preset: Option<&'static Preset>,
    /// The line being read; `None` while one that is too long goes by.
    line: Option<Vec<u8>>,
    pub(super) stdout: Tail,
    pub(super) stderr: Tail,
    pub(super) has_events: bool,
    pub(super) has_worked: bool,
    pub(super) has_skipped: bool,
    pub(super) session: Option<String>,
    /// What the model has said since its last tool call, or else before it.
    message: String,
    /// What did not fit of the message, or of plain text.
    dropped: Dropped,
    /// An event that was too long came after the message, and may have been the real one.
    is_message_stale: bool,
    is_message_closed: bool,
    calls: VecDeque<(String, String)>,
    pub(super) denials: Vec<String>,
    last_step: String,
    pub(super) steps: Usage,
    pub(super) total: Option<Usage>,
    pub(super) least: Usage,
    background: Background,
    refused_logins: u32,
    pub(super) resets_at: Option<DateTime<Utc>>,
    pub(super) retrying: Option<Trouble>,
    pub(super) ending: Option<TurnEnding>,
    activity: Option<String>,
}

impl Transcript {
    pub fn new(program: &Program) -> Self {
        let dialect = match program {
            Program::Cli { cli, .. } => Some(*cli),
            Program::Script(_) => Some(Cli::Claude),
            Program::Command(_) | Program::Acp { .. } => None,
        };
        let preset = match program {
            Program::Acp { preset, .. } => Some(*preset),
            _ => None,
        };
        Self {
            name: program.name(),
            dialect,
            preset,
            line: Some(Vec::new()),
            stdout: Tail::new(if dialect.is_some() { KEPT_STDERR } else { LONGEST_REPLY }),
            stderr: Tail::new(KEPT_STDERR),
            has_events: false,
            has_worked: false,
            has_skipped: false,
            session: None,
            message: String::new(),
            dropped: Dropped::default(),
            is_message_stale: false,
            is_message_closed: false,
            calls: VecDeque::new(),
            denials: Vec::new(),
            last_step: String::new(),
            steps: Usage::default(),
            total: None,
            least: Usage::default(),
            background: Background::default(),
            refused_logins: 0,
            resets_at: None,
            retrying: None,
            ending: None,
            activity: None,
        }
    }

    /// Returns the agent's latest action, if these bytes told of one.
    pub fn read_stdout(&mut self, bytes: &[u8]) -> Option<String> {
        match self.dialect {
            Some(_) => self.stdout.push(bytes),
            None => self.stdout.push_and_show(bytes, |bytes| self.dropped.read(bytes)),
        }
        let mut start = 0;
        if self.dialect.is_none()
            && let Some(before) = memrchr(b'\n', bytes[..memrchr(b'\n', bytes).unwrap_or(0)].trim_ascii_end())
        {
            // Of plain text only the last whole line is of use, however many came.
            self.line = Some(Vec::new());
            start = before + 1;
        }
        let first = start;
        for end in memchr_iter(b'\n', &bytes[first..]).map(|end| first + end) {
            self.extend_line(&bytes[start..end]);
            self.end_line();
            start = end + 1;
        }
        self.extend_line(&bytes[start..]);
        self.activity.take()
    }

    /// The same, for output that has been turned into facts already.
    pub fn read_facts(&mut self, facts: Vec<Fact>) -> Option<String> {
        self.has_events |= !facts.is_empty();
        facts.into_iter().for_each(|fact| self.learn(fact));
        self.activity.take()
    }

    pub(super) fn is_plain_text(&self) -> bool {
        self.dialect.is_none() && self.preset.is_none()
    }

    pub fn read_stderr(&mut self, bytes: &[u8]) {
        self.stderr.push(bytes);
    }

    /// What the CLI left in [`super::CliRequest::usage_file`].
    pub fn read_usage_file(&mut self, bytes: &[u8]) {
        self.total = fact::parse(bytes).as_ref().and_then(copilot::usage_in);
    }

    pub fn state(&self) -> StreamState {
        let is_locked_out = self.dialect == Some(Cli::Claude) && self.refused_logins >= MOST_REFUSED_LOGINS;
        match &self.ending {
            None if is_locked_out => StreamState::Hopeless,
            None | Some(TurnEnding::Pause) => StreamState::Working,
            Some(TurnEnding::Success(Some(reply))) if self.awaits_background(reply) => StreamState::Working,
            Some(_) => StreamState::Finished,
        }
    }

    /// A command that is left behind a reply with its conclusion is likely a server, and is not waited for.
    fn awaits_background(&self, reply: &str) -> bool {
        let has_concluded = || ["</promise>", "---END_RALPH_STATUS---"].iter().any(|end| reply.contains(end));
        self.background.has_agents || self.background.has_commands && !has_concluded()
    }

    /// Reads a last line that has no line end, and a result of claude's that is not one event on a line.
    pub(super) fn close(&mut self) {
        self.end_line();
        if self.ending.is_some() || self.dialect.is_some_and(|cli| cli != Cli::Claude) {
            return;
        }
        let output = self.stdout.bytes().trim_ascii();
        let last_line = &output[memrchr(b'\n', output).map_or(0, |at| at + 1)..];
        let last = fact::parse(output).or_else(|| fact::parse(last_line)).unwrap_or_default();
        // With `--verbose`, `--output-format json` is a list of all the events.
        let last = fact::list(&last).last().unwrap_or(&last);
        if claude::is_result(last) {
            self.dialect = Some(Cli::Claude);
            self.has_events = true;
            self.dropped = Dropped::default();
            claude::facts(last).into_iter().for_each(|fact| self.learn(fact));
        }
    }

    /// The final message. `Err` says why what is left of it must not count.
    pub(super) fn take_reply(&mut self) -> Result<String, String> {
        let reply = match self.ending.take() {
            Some(TurnEnding::Success(Some(whole))) => return Ok(whole),
            _ if self.is_message_stale => {
                return Err(format!(
                    "{} ended on an event of over 4 MB, so its reply cannot be read",
                    self.name
                ));
            }
            _ if !self.is_plain_text() => std::mem::take(&mut self.message),
            _ => self.stdout.text(),
        };
        if std::mem::take(&mut self.dropped).misleads(&reply) {
            return Err(
                "the reply is over 1 MB, and its start, which held items, a question or a fenced block, \
                was cut off; give a shorter one"
                    .into(),
            );
        }
        Ok(reply)
    }

    fn extend_line(&mut self, bytes: &[u8]) {
        let longest = if self.dialect.is_some() { LONGEST_EVENT } else { LONGEST_ACTION };
        match &mut self.line {
            Some(line) if line.len() + bytes.len() <= longest => line.extend_from_slice(bytes),
            _ => {
                self.line = None;
                self.has_skipped = true;
                self.is_message_stale = self.dialect.is_some();
            }
        }
    }

    fn end_line(&mut self) {
        let Some(line) = self.line.replace(Vec::new()) else { return };
        match (self.dialect, fact::parse(&line)) {
            (Some(cli), Some(event)) => {
                self.has_events = true;
                super::facts(cli, &event).into_iter().for_each(|fact| self.learn(fact));
            }
            (None, None) if !line.trim_ascii().is_empty() => {
                self.activity = Some(String::from_utf8_lossy(&line).into_owned());
            }
            _ => {}
        }
    }

    fn learn(&mut self, fact: Fact) {
        if matches!(fact, Fact::Said(_) | Fact::Saying(_) | Fact::Called { .. }) {
            self.has_worked = true;
            self.retrying = None;
            self.refused_logins = 0;
        }
        match fact {
            Fact::Session(id) => self.session = Some(id),
            Fact::Said(text) => {
                self.is_message_closed |= !text.is_empty();
                self.activity = Some(text.clone()).filter(|text| !text.is_empty());
                self.say(&text);
            }
            Fact::Saying(text) => self.say(&text),
            Fact::Called { id, mut action } => {
                action.truncate(action.floor_char_boundary(LONGEST_ACTION));
                self.is_message_closed = true;
                self.activity = Some(action.clone());
                self.calls.truncate(KEPT_CALLS);
                self.calls.push_front((id, action));
            }
            Fact::Denied(id) => {
                let action = self.calls.iter().find(|call| call.0 == id).map(|call| call.1.clone());
                self.deny(action.unwrap_or("a tool call".into()));
            }
            Fact::Denials(actions) => actions.into_iter().for_each(|action| self.deny(action)),
            Fact::Step { id, usage } if id.is_empty() || id != self.last_step => {
                self.last_step = id;
                self.steps = usage::sum(self.steps, usage);
            }
            Fact::Total(usage) => self.total = Some(usage),
            Fact::AtLeast(usage) => self.least = usage,
            Fact::Background(background) => self.background = background,
            Fact::ResetsAt(at) => self.resets_at = Some(at),
            Fact::Retrying(trouble) => {
                self.activity = Some(trouble.message.clone());
                let is_login = trouble.kind == TroubleKind::Login;
                self.refused_logins = if is_login { self.refused_logins.saturating_add(1) } else { 0 };
                self.retrying = Some(trouble);
            }
            Fact::Working => self.ending = None,
            Fact::Ended(ending) => self.ending = Some(ending),
            Fact::ToolOutput(_) | Fact::Step { .. } => {}
        }
    }

    fn say(&mut self, text: &str) {
        if text.is_empty() {
            return;
        }
        if std::mem::take(&mut self.is_message_closed) {
            self.message.clear();
            self.dropped = Dropped::default();
        }
        self.is_message_stale = false;
        self.message.push_str(text);
        if self.message.len() > 2 * LONGEST_REPLY {
            let cut = self.message.ceil_char_boundary(self.message.len() - LONGEST_REPLY);
            self.dropped.read(self.message.drain(..cut).as_str().as_bytes());
        }
    }

    fn deny(&mut self, action: String) {
        if self.denials.len() < KEPT_CALLS && !self.denials.contains(&action) {
            self.denials.push(action);
        }
    }
}
