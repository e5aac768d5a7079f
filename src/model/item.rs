//! The words that every layer shares about a piece of work.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::model::hash::digest;

/// Names what a launch works on, within a flow.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct Key {
    #[serde(rename = "loop")]
    pub loop_key: String,
    #[serde(rename = "id")]
    #[cfg_attr(test, ts(type = "string"))]
    pub subject: Subject,
}

/// JSON has an item's id here, and an empty one for a whole loop.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(from = "String", into = "String")]
pub enum Subject {
    /// The launch is given no item.
    WholeLoop,
    Item(String),
}

impl From<String> for Subject {
    fn from(id: String) -> Self {
        if id.is_empty() { Self::WholeLoop } else { Self::Item(id) }
    }
}

impl From<Subject> for String {
    fn from(subject: Subject) -> Self {
        match subject {
            Subject::WholeLoop => Self::new(),
            Subject::Item(id) => id,
        }
    }
}

impl Key {
    pub fn new(loop_key: &str, id: &str) -> Self {
        Self { loop_key: loop_key.into(), subject: id.to_owned().into() }
    }

    pub fn whole_loop(loop_key: &str) -> Self {
        Self { loop_key: loop_key.into(), subject: Subject::WholeLoop }
    }

    pub fn is_whole_loop(&self) -> bool {
        self.subject == Subject::WholeLoop
    }

    /// As JSON and the environment have it.
    pub fn id(&self) -> &str {
        match &self.subject {
            Subject::WholeLoop => "",
            Subject::Item(id) => id,
        }
    }

    /// The shortest name that means something to a person.
    pub fn label(&self) -> &str {
        match &self.subject {
            Subject::WholeLoop => &self.loop_key,
            Subject::Item(id) => id,
        }
    }
}

/// The form that every command accepts: `LOOP/ID`, or `LOOP` alone.
impl fmt::Display for Key {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.subject {
            Subject::WholeLoop => out.write_str(&self.loop_key),
            Subject::Item(id) => write!(out, "{}/{id}", self.loop_key),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "snake_case")]
pub enum State {
    Pending,
    Blocked,
    InProgress,
    Waiting,
    Failed,
    Skipped,
    Done,
}

impl State {
    /// Skipped counts as done for dependants.
    pub fn is_closed(self) -> bool {
        matches!(self, Self::Done | Self::Skipped)
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Pending => "pending",
            Self::Blocked => "blocked",
            Self::InProgress => "in_progress",
            Self::Waiting => "waiting",
            Self::Failed => "failed",
            Self::Skipped => "skipped",
            Self::Done => "done",
        }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct Counts {
    pub total: usize,
    pub done: usize,
    pub skipped: usize,
    pub pending: usize,
    pub blocked: usize,
    pub in_progress: usize,
    pub waiting: usize,
    pub failed: usize,
}

impl Counts {
    pub fn open(&self) -> usize {
        self.total - self.done - self.skipped
    }
}

impl FromIterator<State> for Counts {
    fn from_iter<I: IntoIterator<Item = State>>(states: I) -> Self {
        let mut counts = Self::default();
        for state in states {
            counts.total += 1;
            *match state {
                State::Pending => &mut counts.pending,
                State::Blocked => &mut counts.blocked,
                State::InProgress => &mut counts.in_progress,
                State::Waiting => &mut counts.waiting,
                State::Failed => &mut counts.failed,
                State::Skipped => &mut counts.skipped,
                State::Done => &mut counts.done,
            } += 1;
        }
        counts
    }
}

/// What one launch spent. `None` is unknown, which is never shown as zero.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct Usage {
    /// Not counting those read from the provider's cache.
    pub input_tokens: Option<u64>,
    pub output_tokens: Option<u64>,
    pub cached_tokens: Option<u64>,
    pub cost_usd: Option<f64>,
    /// The agent spent more than it told of, as on a subagent.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    #[cfg_attr(test, ts(optional, as = "Option<_>"))]
    pub is_partial: bool,
}

impl Usage {
    /// What counts against a token limit.
    pub fn tokens(&self) -> u64 {
        self.input_tokens.unwrap_or(0).saturating_add(self.output_tokens.unwrap_or(0))
    }
}

/// A CLI's conversation, with the totals so far: some CLIs report usage for the whole of it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Session {
    pub cli: String,
    pub id: String,
    pub spent: Usage,
    /// Where its last launch worked.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub folder: Option<String>,
}

/// Notes from a person that an agent has been given, as digests.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Heard(Vec<u64>);

impl Heard {
    pub fn add(&mut self, note: &str) {
        self.0.push(digest(note.as_bytes()));
    }

    pub fn has(&self, note: &str) -> bool {
        self.0.contains(&digest(note.as_bytes()))
    }
}

/// A process, told apart from a later one with the same pid.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Holder {
    pub host: String,
    pub pid: u32,
    pub started: u64,
}

/// An item that a reply or a person proposes.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct NewItem {
    /// The loop named by `<items to="...">`, if any.
    pub to: Option<String>,
    /// The stand-in id, such as `NEW-1`, by which others in the same reply refer to it.
    pub draft_id: Option<String>,
    pub title: String,
    pub body: String,
}
