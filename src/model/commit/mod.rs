//! What ralph's commits say, and which new files they should not hold.

mod convention;
mod message;
pub mod new_files;
mod subjects;
#[cfg(test)]
mod tests;

use serde::{Deserialize, Serialize};

pub use self::convention::{Convention, Shape};
pub use self::message::{ItemCommitText, Message, summary_of, unfolded_trailers, with_trailers_last};
pub use self::subjects::{OwnCommit, Style, item_subject};

const MAX_DECISIONS: usize = 20;
const MAX_MESSAGE_BYTES: usize = 8000;

/// A commit message of an agent's.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct AgentMessage {
    pub text: String,
    /// It comes from `<commit>`, and not from a commit that the agent made.
    pub is_tagged: bool,
}

impl AgentMessage {
    /// `None` if the text says nothing.
    pub fn new(text: &str, is_tagged: bool) -> Option<Self> {
        let text = text.trim();
        let text = &text[..text.floor_char_boundary(MAX_MESSAGE_BYTES)];
        if text.is_empty() { None } else { Some(Self { text: text.into(), is_tagged }) }
    }
}

/// What an item's launches have given towards its commit.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Draft {
    pub message: Option<AgentMessage>,
    pub decisions: Vec<String>,
    /// The feedback with which its message last went back. Empty if it never has.
    pub refusal: String,
}

impl Draft {
    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }

    /// A tag speaks of the whole item, so a later commit, such as "Fix lint", does not replace it.
    pub fn add_launch(&mut self, message: Option<AgentMessage>, decisions: &[String]) {
        let has_tag = self.message.as_ref().is_some_and(|earlier| earlier.is_tagged);
        if let Some(message) = message.filter(|later| later.is_tagged || !has_tag) {
            self.message = Some(message);
        }
        for decision in decisions {
            if self.decisions.len() < MAX_DECISIONS && !self.decisions.contains(decision) {
                self.decisions.push(decision.clone());
            }
        }
    }
}
