//! What the scheduler is told, and what it asks for.

use std::sync::Arc;

use chrono::{DateTime, Utc};

use super::breaker::Breaker;
use crate::model::event::{EventKind, RunEnding};
use crate::model::item::Key;
use crate::model::job::{Outcome, Prepared, Progress};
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
        reason: String,
        unacked: Vec<Key>,
    },
    GatesChecked {
        green: bool,
    },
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
    Broken(String),
    Tick,
}

pub struct Claimed {
    pub key: Key,
    pub progress: Box<Progress>,
    /// The item was held before, so what this run last read about it may be out of date.
    pub used: bool,
    /// This run had finished it, and nobody asked for it to be reopened.
    pub undone: bool,
}

#[derive(Debug)]
pub enum Landed {
    Yes {
        commit: Option<String>,
    },
    /// `head` is the work merged onto the new `base`; `conflicts` are its files with markers.
    SentBack {
        base: String,
        head: String,
        conflicts: Vec<String>,
        reason: String,
        detail: String,
    },
    /// Only a person can clear the way.
    Obstructed(String),
    Cancelled,
}

#[derive(Debug)]
pub enum Action {
    CheckGates,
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
    /// `recorded`: the tracker shows `progress.verdict`.
    Release {
        key: Key,
        progress: Box<Progress>,
        recorded: bool,
    },
    Cancel(Key),
    /// End the agent, and judge what it left as if it had promised.
    CutShort(Key),
    /// `attended`: somebody could be asked for consent.
    Prepare {
        key: Key,
        progress: Box<Progress>,
        attended: bool,
    },
    Ask {
        key: Key,
        question: String,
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
    Finish {
        ending: RunEnding,
        reason: String,
    },
}

#[derive(Debug)]
pub struct Launch {
    pub number: u64,
    pub key: Key,
    pub loop_index: usize,
    pub agent: String,
    /// 0 is the loop's own agent; the fallbacks follow.
    pub provider: usize,
    pub progress: Progress,
    /// The item was set aside, so the branch may have moved on since its last launch.
    pub resumed: bool,
}
