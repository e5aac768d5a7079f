//! What a worker keeps from one job to the next.

use std::collections::HashMap;
use std::sync::atomic::AtomicU32;

use tokio_util::sync::CancellationToken;

use super::choice::Choice;
use super::mirror::Mirrors;
use crate::attempt::Workspace;
use crate::model::event::Level;
use crate::run::remote::broker::Broker;

#[derive(Clone, Default)]
pub struct Shutdown {
    /// Take no more jobs, and finish those under way.
    pub soon: CancellationToken,
    /// End the agents, and give their jobs back.
    pub now: CancellationToken,
}

pub struct Worker {
    pub(super) id: String,
    pub(super) host: String,
    pub(super) choice: Choice,
    pub(super) broker: Broker,
    pub(super) mirrors: Mirrors,
    pub(super) stop: Shutdown,
    /// The protocol version that was last refused aloud.
    pub(super) refused: AtomicU32,
}

/// One agent, with its worktree for each project, root and flow.
pub struct Slot {
    pub(super) name: String,
    pub(super) workspaces: HashMap<[String; 3], Workspace>,
}

impl Worker {
    pub(super) fn say(&self, level: Level, text: String) {
        (self.broker.say)(level, text);
    }
}
