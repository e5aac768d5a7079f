//! What the scheduler is told, and what it asks for.

use std::sync::Arc;

use chrono::{DateTime, Utc};

use super::breaker::Breaker;
use crate::model::diagnostic::Diagnostic;
use crate::model::event::{EventKind, Level, RunEnding};
use crate::model::flow::Placement;
use crate::model::forge::{ForgeError, ForgeResult};
use crate::model::item::Key;
use crate::model::job::{Outcome, Prepared, Progress};
use crate::model::question::Question;
use crate::tasks::board::Board;
use crate::tasks::board::changes::Change;

pub enum Input {
    /// The names of the agents that may be given work from now on.
    Agents(Vec<String>),
    /// The trackers as they now stand. `edited`: someone else wrote to them.
    Stored {
        board: Arc<Board>,
        edited: bool,
        acked: Vec<Key>,
    },
    /// The trackers cannot be read or written, so these writes did not happen.
    Unwritable {
        problem: Diagnostic,
        unacked: Vec<Key>,
    },
    GatesChecked {
        green: bool,
    },
    /// Those of the commits asked about whose work the branch no longer has.
    BranchChecked {
        reset_away: Vec<String>,
    },
    /// Those of the items asked about whose pull requests have news.
    PullsChecked(ForgeResult<Vec<Key>>),
    Claimed(Claimed),
    /// Another process holds the item.
    Refused(Key),
    /// An hourly cap kept the launch from starting.
    Throttled {
        key: Key,
        until: DateTime<Utc>,
        reason: String,
    },
    Finished {
        key: Key,
        outcome: Box<Outcome>,
    },
    Landed {
        key: Key,
        landed: Landed,
    },
    /// A landing by pull request has come this far, which `progress` records.
    Proposed {
        key: Key,
        progress: Box<Progress>,
        proposed: Proposed,
    },
    /// Another process took the claim while this one was silent.
    Lost(Key),
    /// `None`: there are no more answers.
    Answered {
        key: Key,
        answer: Option<String>,
    },
    Prepared {
        key: Key,
        prepared: Box<Prepared>,
    },
    ResetBreaker,
    Stop {
        now: bool,
    },
    Broken(Diagnostic),
    Tick,
}

pub struct Claimed {
    pub key: Key,
    pub progress: Box<Progress>,
    /// The item was held before, or its tracker is in doubt, so what this run last read may be out of date.
    pub used: bool,
    /// This run had finished it, and nobody asked for it to be reopened.
    pub undone: bool,
    /// Its work had landed, and the branch no longer has it.
    pub reset_away: bool,
}

#[derive(Debug)]
pub enum Landed {
    Yes {
        commit: Option<String>,
    },
    SentBack(SentBack),
    /// Only a person can clear the way.
    Obstructed(String),
    Cancelled,
}

#[derive(Debug)]
pub enum Proposed {
    /// The pull request is open, and has all of the work.
    Waits,
    /// With the commit that it became on the base branch.
    Merged(String),
    Closed,
    /// An agent has to go on with the work, which `progress` holds.
    Returned {
        reason: String,
        detail: String,
    },
    /// The forge is down, slow or rate-limited.
    Delayed(ForgeError),
    /// It ended as a landing on the branch would have.
    Landed(Landed),
}

/// `head` is the work merged onto the new `base`; `conflicts` are its files with markers.
#[derive(Debug)]
pub struct SentBack {
    pub base: String,
    pub head: String,
    pub conflicts: Vec<String>,
    pub reason: String,
    pub detail: String,
}

#[derive(Debug)]
pub enum Action {
    CheckGates,
    /// Look whether the branch still has the work of these commits.
    CheckBranch(Vec<String>),
    /// Ask the forge about the pull requests of these items.
    CheckPulls(Vec<Key>),
    Claim {
        key: Key,
        agent: String,
    },
    /// `ack` comes back in [`Input::Stored`]. The changes are dropped if the claim on `key` is lost.
    Write {
        key: Key,
        changes: Vec<Change>,
        ack: bool,
    },
    /// Somebody waits for the writes so far.
    Flush,
    /// Keep this in the claim, so that a crash loses nothing that was finished.
    Save {
        key: Key,
        progress: Box<Progress>,
    },
    Launch(Box<Launch>),
    Land {
        key: Key,
        title: String,
        progress: Box<Progress>,
    },
    /// Put a failed item's work on a branch, then tell of `finished`.
    Keep {
        head: String,
        finished: EventKind,
    },
    /// `recorded`: the tracker shows its verdict.
    Release {
        key: Key,
        progress: Box<Progress>,
        recorded: bool,
    },
    Cancel(Key),
    /// End the agent, and judge what it left as if it had promised.
    CutShort(Key),
    /// Passes a note to the item's running agent, if that takes any.
    Steer {
        key: Key,
        note: String,
    },
    /// `attended`: somebody could be asked for consent.
    Prepare {
        key: Key,
        progress: Box<Progress>,
        attended: bool,
    },
    Ask {
        key: Key,
        question: Question,
    },
    /// The last question needs no answer any more.
    Withdraw,
    /// A person has sent the work back; what the `stale` items produced no longer stands.
    GoBack {
        reopened: Vec<Key>,
        stale: Vec<Key>,
    },
    CancelAll,
    SaveBreaker(Breaker),
    Emit(EventKind),
    Finish(Finish),
}

#[derive(Clone, Debug)]
pub struct Finish {
    pub ending: RunEnding,
    pub reason: String,
    pub cause: Option<Cause>,
}

/// The causes of an ending that other programs are told apart.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Cause {
    /// The agent was denied what it needed.
    Denied,
    /// Launch after launch only ran tests.
    OnlyTests,
}

impl Finish {
    pub fn new(ending: RunEnding, reason: impl Into<String>) -> Self {
        Self { ending, reason: reason.into(), cause: None }
    }
}

#[derive(Clone, Debug)]
pub struct Launch {
    pub number: u64,
    pub key: Key,
    pub loop_index: usize,
    pub placement: Placement,
    pub agent: String,
    /// 0 is the loop's own agent; the fallbacks follow.
    pub provider: usize,
    pub progress: Progress,
    /// The item was set aside, so the branch may have moved on since its last launch.
    pub resumed: bool,
}

/// The actions of one step, in order.
#[derive(Default)]
pub struct Outbox(pub Vec<Action>);

impl Outbox {
    pub fn push(&mut self, action: Action) {
        self.0.push(action);
    }

    pub fn save(&mut self, key: &Key, progress: &Progress) {
        self.push(Action::Save { key: key.clone(), progress: Box::new(progress.clone()) });
    }

    /// A write that nothing waits for.
    pub fn write(&mut self, key: &Key, changes: Vec<Change>) {
        self.push(Action::Write { key: key.clone(), changes, ack: false });
    }

    pub fn emit(&mut self, kind: EventKind) {
        self.push(Action::Emit(kind));
    }

    pub fn inform(&mut self, text: String) {
        self.emit(EventKind::Notice { level: Level::Info, text });
    }

    pub fn warn(&mut self, text: String) {
        self.emit(EventKind::Notice { level: Level::Warning, text });
    }
}
