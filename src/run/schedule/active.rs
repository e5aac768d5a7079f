//! An item whose claim this run holds or is taking.

use std::collections::{BTreeMap, HashSet};

use chrono::{DateTime, Utc};

use crate::model::flow::Policy;
use crate::model::item::Key;
use crate::model::job::Progress;
use crate::model::verdict::Verdict;
use crate::tasks::board::Entry;

pub struct ActiveItem {
    pub loop_index: usize,
    pub policy: Policy,
    pub slot: Option<usize>,
    pub awaiting: Awaiting,
    pub progress: Progress,
    /// It may overlap with others in a file that uses `[P]`.
    pub parallel: bool,
    /// The source files that its text names.
    pub named_files: Vec<String>,
    /// A position among the loop's agent and its fallbacks.
    pub provider: usize,
    /// The titles of its open steps at its first launch. One that is added later is not part of this work.
    pub shown_steps: Option<HashSet<String>>,
    /// A person has approved work whose claim is gone. That holds if it passes verify with no launch.
    pub has_approval: bool,
    pub launches: u64,
    pub since: DateTime<Utc>,
}

impl ActiveItem {
    /// It is done, and the tracker has nothing to learn but its tick.
    pub fn is_simply_done(&self) -> bool {
        matches!(self.progress.verdict(), Some(Verdict::Done { items }) if items.is_empty())
    }

    /// Its work has landed and its claim says so. The tick is on its way to the tracker.
    pub fn is_being_ticked(&self) -> bool {
        self.awaiting == Awaiting::Closed(Then::Recorded) && self.is_simply_done()
    }
}

/// Whether an item can start, counting the ticks that are on their way. If each link of a chain waited
/// for a write of the whole tracker, a long chain would take quadratic time.
pub fn can_start(entry: Entry<'_>, active: &BTreeMap<Key, ActiveItem>) -> bool {
    let is_met = |need: Entry<'_>| {
        need.state().is_closed() || active.get(&need.key()).is_some_and(ActiveItem::is_being_ticked)
    };
    entry.is_ready() || entry.waits_only_for_needs() && entry.needs().all(is_met)
}

/// What the scheduler has asked for, and has yet to hear back about.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Awaiting {
    Claim,
    /// The tracker is to show the claim, and is then known to be current.
    Shown {
        is_prepared: bool,
    },
    /// A launch, or what comes before one.
    Attempt(Option<HandEdit>),
    Landing(Option<HandEdit>),
    /// The tracker is to show the result; the claim is then given up.
    Closed(Then),
}

/// What became of an item's line while work on it was under way.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum HandEdit {
    /// Settled, deleted, or taken over.
    Dropped,
    /// Ticked in the shared checkout, perhaps by the agent, so verify still has a say.
    Ticked,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Then {
    Recorded,
    /// Ready again at once, in its usual place.
    Ready,
    /// Ready again behind fresh items, and not before this time.
    Retry(DateTime<Utc>),
}

impl Awaiting {
    pub fn is_starting(self) -> bool {
        matches!(self, Self::Claim | Self::Shown { .. })
    }

    pub fn is_under_way(self) -> bool {
        matches!(self, Self::Attempt(_) | Self::Landing(_))
    }

    pub fn edit(self) -> Option<HandEdit> {
        match self {
            Self::Attempt(edit) | Self::Landing(edit) => edit,
            _ => None,
        }
    }

    pub fn note(&mut self, new: HandEdit) {
        if let Self::Attempt(edit) | Self::Landing(edit) = self {
            *edit = Some(new);
        }
    }
}
