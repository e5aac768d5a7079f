//! Adding to an item's instructions, also while it runs.

use super::trackers::{self, OpenTrackers};
use crate::model::diagnostic::{Diagnostic, Result};
use crate::model::item::{Key, State};
use crate::tasks::board::Entry;
use crate::tasks::board::changes::Change;
use crate::tasks::project::Project;
use crate::tasks::store;

pub struct Told {
    pub key: Key,
    /// When an agent gets the note, as a sentence.
    pub delivery: String,
}

/// Writes a note under the item. A run that works on it finds the note there.
pub fn tell(project: &Project, name: &str, text: &str) -> Result<Told> {
    let mut trackers = OpenTrackers::open(project)?;
    let key = trackers.board.resolve(name)?;
    if text.trim().is_empty() {
        return Err(Diagnostic::error("there is nothing to tell")
            .help(format!("try `ralph tell {name} \"what the agent should know\"`")));
    }
    if !trackers.entry(&key)?.is_work() {
        let problem = Diagnostic::error(format!("{} has no launch of its own", key.id()));
        return Err(problem.help("tell its children, or for a step its parent"));
    }
    if trackers.entry(&key)?.state() != State::Done {
        trackers.write(vec![Change::Note { key: key.clone(), text: text.into() }])?;
    }
    // A run may have ticked it since it was read. One that meets the note first does not.
    if trackers.entry(&key)?.state() == State::Done {
        return Err(Diagnostic::error(format!("{} is done already, so no agent was told", key.id())).help(
            format!("`ralph retry {name} --note TEXT` has an agent go on with it, and `ralph add` makes a new item"),
        ));
    }
    let with_claims = store::read(project)?;
    Ok(Told { delivery: delivery(trackers::item(&with_claims, &key)?, name), key })
}

fn delivery(entry: Entry<'_>, name: &str) -> String {
    match entry.state() {
        State::InProgress if entry.spec().shares_tracker() => {
            "Its agent keeps the tracker, and finds the note there unless it ticks the item first.".into()
        }
        State::InProgress => "An agent gets it before any of the work lands.".into(),
        State::Waiting if entry.pull_request().is_some() => {
            "An agent gets it, and updates the pull request.".into()
        }
        State::Waiting => "The item waits for your answer, and an agent gets the note after that.".into(),
        State::Failed | State::Skipped => {
            format!(
                "The item is {}; an agent gets the note after `ralph retry {name}`.",
                entry.state().name()
            )
        }
        State::Pending | State::Blocked | State::Done => "It will be in the item's next prompt.".into(),
    }
}
