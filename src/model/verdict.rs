//! What the tracker is to say about an item.

use serde::{Deserialize, Serialize};

use crate::model::item::{NewItem, State};
use crate::model::question::Question;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "is", rename_all = "snake_case")]
pub enum Verdict {
    Done { items: Vec<NewItem> },
    Again { items: Vec<NewItem>, round: u32 },
    Skipped { reason: String },
    Failed { reason: String },
    Waiting { question: Question },
}

impl Verdict {
    pub fn state(&self) -> State {
        match self {
            Self::Done { .. } => State::Done,
            Self::Again { .. } => State::Blocked,
            Self::Skipped { .. } => State::Skipped,
            Self::Failed { .. } => State::Failed,
            Self::Waiting { .. } => State::Waiting,
        }
    }

    pub fn reason(&self) -> String {
        match self {
            Self::Done { .. } => String::new(),
            Self::Again { items, .. } => format!("it found: {}", titles(items)),
            Self::Skipped { reason } | Self::Failed { reason } => reason.clone(),
            Self::Waiting { question } => question.to_string(),
        }
    }
}

pub fn titles(items: &[NewItem]) -> String {
    items.iter().map(|item| item.title.as_str()).collect::<Vec<_>>().join("; ")
}
