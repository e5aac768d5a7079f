//! The changes that can be made to a tracker, as values.

use std::collections::HashMap;

use serde::{Deserialize, Serialize};

use super::contents::Tracker;
use super::lines::trim;
use super::queued::Queued;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "edit", rename_all = "snake_case")]
pub enum Edit {
    Claim {
        id: String,
        agent: String,
        stage: String,
    },
    Release {
        id: String,
    },
    /// Ticks the item's steps too.
    Tick {
        id: String,
    },
    Skip {
        id: String,
        reason: String,
    },
    Fail {
        id: String,
        reason: String,
    },
    Ask {
        id: String,
        question: String,
    },
    /// Answers the last question. With none open, it reopens the item with the text as a hint.
    Answer {
        id: String,
        text: String,
    },
    /// Removes this question, if it is still open, and with it the wait.
    Withdraw {
        id: String,
        question: String,
    },
    /// Adds a hint, and changes nothing else.
    Note {
        id: String,
        text: String,
    },
    /// Removes the answered questions and the hints with these texts, once they have been acted on.
    Forget {
        id: String,
        texts: Vec<String>,
    },
    /// From any mark. Clears the failure and the round, and unticks the item's steps.
    Reopen {
        id: String,
        hint: Option<String>,
    },
    /// Only in a queue tracker, on a line that says `pending` or `blocked`.
    ShowBlocked {
        id: String,
        blocked: bool,
    },
    SetRound {
        id: String,
        round: u32,
    },
    /// At the end of the queue, unless an item with this id and title is already there.
    /// Dependencies come from `depends_on` alone, never from the title or body.
    Add {
        id: Option<String>,
        title: String,
        body: String,
        depends_on: Vec<String>,
    },
    AddDependencies {
        id: String,
        on: Vec<String>,
    },
    /// Remembers names, so that an item whose line is deleted is not queued again.
    RecordQueued {
        names: Vec<String>,
    },
    /// Only where the file has an Agent Status table.
    AgentRow {
        agent: String,
        item: Option<String>,
        stage: String,
        at: String,
    },
}

impl Edit {
    /// The existing item that this edit changes.
    pub fn item(&self) -> Option<&str> {
        match self {
            Self::Claim { id, .. }
            | Self::Release { id }
            | Self::Tick { id }
            | Self::Skip { id, .. }
            | Self::Fail { id, .. }
            | Self::Ask { id, .. }
            | Self::Answer { id, .. }
            | Self::Withdraw { id, .. }
            | Self::Note { id, .. }
            | Self::Forget { id, .. }
            | Self::Reopen { id, .. }
            | Self::ShowBlocked { id, .. }
            | Self::SetRound { id, .. }
            | Self::AddDependencies { id, .. } => Some(id),
            Self::Add { .. } | Self::RecordQueued { .. } | Self::AgentRow { .. } => None,
        }
    }
}

/// An item to be added, with every dependency that its batch gives it.
pub struct Addition<'a> {
    pub id: Option<&'a str>,
    pub title: &'a str,
    pub body: &'a str,
    pub depends_on: Vec<String>,
}

impl Tracker {
    /// Leaves out an item that is there already, so that repeating a batch adds nothing twice.
    pub(super) fn additions<'a>(&self, edits: &'a [Edit]) -> Vec<Addition<'a>> {
        let mut added: Vec<Addition> = Vec::new();
        let mut positions: HashMap<&str, usize> = HashMap::new();
        for edit in edits {
            match edit {
                Edit::Add { id, title, body, depends_on } => {
                    let id = id.as_deref();
                    let in_file = id.and_then(|id| self.find(id)).map(|at| self.items()[at].title.as_str());
                    let in_batch = id.and_then(|id| positions.get(id)).map(|&at| trim(added[at].title));
                    if ![in_file, in_batch].contains(&Some(trim(title))) {
                        positions.extend(id.map(|id| (id, added.len())));
                        added.push(Addition { id, title, body, depends_on: depends_on.clone() });
                    }
                }
                Edit::AddDependencies { id, on } => {
                    if let Some(&at) = positions.get(id.as_str()) {
                        added[at].depends_on.extend_from_slice(on);
                    }
                }
                _ => {}
            }
        }
        added
    }

    /// `None` if the edits record nothing new.
    pub(super) fn queued_after(&self, edits: &[Edit]) -> Option<Queued> {
        let names = edits.iter().flat_map(|edit| match edit {
            Edit::RecordQueued { names } => &names[..],
            _ => &[],
        });
        let mut queued = None;
        for name in names.filter(|name| !self.was_queued(name)) {
            queued.get_or_insert_with(|| self.queued.clone()).insert(name);
        }
        queued
    }
}
