//! What an event says, in words that all the CLIs share.

use chrono::{DateTime, Utc};
use serde_json::Value;

use super::trouble::Trouble;
use crate::model::item::Usage;

#[derive(Clone, Debug, PartialEq)]
pub enum Fact {
    Session(String),
    /// A whole message from the model.
    Said(String),
    /// The next piece of a message.
    Saying(String),
    Called {
        id: String,
        action: String,
    },
    /// Only ever shown: no decision rests on what a tool printed.
    ToolOutput(String),
    /// The call with this id was refused.
    Denied(String),
    /// The final list of refused actions.
    Denials(Vec<String>),
    /// What one request to the model spent. Repeats of an id count once.
    Step {
        id: String,
        usage: Usage,
    },
    /// The CLI's own total, which outranks the steps.
    Total(Usage),
    /// Tokens that this launch alone spent, whatever a total over its conversation suggests.
    AtLeast(Usage),
    /// All that now runs in the background. The CLI wakes the model when one of them ends.
    Background(Background),
    ResetsAt(DateTime<Utc>),
    /// The CLI has met this and is trying again.
    Retrying(Trouble),
    /// An ending that was reported has turned out not to be one.
    Working,
    Ended(TurnEnding),
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Background {
    /// One may be a server, which never ends.
    pub has_commands: bool,
    pub has_agents: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub enum TurnEnding {
    /// With the reply, if it is not simply the last message.
    Success(Option<String>),
    /// A success if nothing follows, however long that takes.
    Pause,
    Interrupted,
    Error(Trouble),
}

pub fn text(value: &Value) -> String {
    value.as_str().unwrap_or_default().to_owned()
}

pub fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

pub fn session(id: &Value) -> Option<Fact> {
    // The id goes back on a command line.
    id.as_str().filter(|id| !id.is_empty() && !id.starts_with('-')).map(|id| Fact::Session(id.into()))
}

pub fn called(id: &Value, tool: &Value, input: &Value) -> Fact {
    Fact::Called { id: text(id), action: action(tool, input) }
}

/// A tool's name and its most telling argument, such as `Bash: cargo test`.
pub fn action(tool: &Value, input: &Value) -> String {
    let keys = ["command", "file_path", "filePath", "pattern", "path", "url", "query", "description"];
    match keys.iter().find_map(|key| input[key].as_str()) {
        Some(argument) => format!("{}: {argument}", text(tool)),
        None => text(tool),
    }
}

/// `None` for text that is not JSON, or has so many parts that its tree would be huge.
pub fn parse(json: &[u8]) -> Option<Value> {
    const MOST_PARTS: usize = 100_000;
    let is_json = matches!(json.trim_ascii_start().first(), Some(b'{' | b'['));
    let fits = || memchr::memchr3_iter(b',', b'[', b'{', json).nth(MOST_PARTS).is_none();
    if is_json && fits() { serde_json::from_str(&String::from_utf8_lossy(json)).ok() } else { None }
}
