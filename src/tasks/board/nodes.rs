//! What a board holds: its loops, and a node for each item.

use std::ops::Range;
use std::sync::Arc;

use super::snapshot::LoopSnapshot;
use crate::model::diagnostic::Diagnostic;
use crate::model::flow::Flow;
use crate::model::item::{Counts, Key, State};
use crate::tasks::tracker::{Item, Mark};

pub struct Board {
    pub(super) flow: Arc<Flow>,
    pub(super) snapshots: Vec<LoopSnapshot>,
    pub(super) loops: Vec<BoardLoop>,
    pub(super) nodes: Vec<Node>,
    /// Faults that stop a run, such as a cycle.
    pub(super) errors: Vec<Diagnostic>,
    /// Dependencies on unknown ids, which hold one item each.
    pub(super) dangling: Vec<Diagnostic>,
}

pub struct BoardLoop {
    pub key: String,
    pub counts: Counts,
    pub complete: bool,
    /// The loop as a whole has work for a launch that is given no item.
    pub wants_turn: bool,
    /// What such a launch asked, until it is answered.
    pub question: Option<String>,
    pub(super) nodes: Range<usize>,
}

#[derive(Clone)]
pub struct Node {
    pub(super) loop_index: usize,
    pub(super) state: State,
    pub(super) cause: Cause,
    /// The nodes that must close first.
    pub(super) needs: Vec<usize>,
    /// The node that this one was made from.
    pub(super) source: Option<usize>,
    /// Its children are the work; it is ticked after them.
    pub(super) container: bool,
    pub(super) agent: Option<String>,
}

/// Why a node is in its state.
#[derive(Clone, Copy, PartialEq)]
pub enum Cause {
    Mark,
    Needs,
    Phase,
    Parent,
    /// An index into `Board::dangling`.
    Dangling(usize),
    SourceDropped,
}

impl Board {
    pub fn flow(&self) -> &Flow {
        &self.flow
    }

    /// In the order of the flow's loops.
    pub fn loops(&self) -> &[BoardLoop] {
        &self.loops
    }

    pub fn snapshot(&self, loop_index: usize) -> &LoopSnapshot {
        &self.snapshots[loop_index]
    }

    pub fn errors(&self) -> &[Diagnostic] {
        &self.errors
    }

    pub fn dangling(&self) -> &[Diagnostic] {
        &self.dangling
    }

    /// What the trackers hold that is odd but harmless, such as a repeated id.
    pub fn warnings(&self) -> impl Iterator<Item = &Diagnostic> {
        self.snapshots.iter().flat_map(|snapshot| {
            let in_data = snapshot.data.iter().flat_map(|file| &file.warnings);
            snapshot.tracker.iter().flat_map(|tracker| tracker.warnings()).chain(in_data)
        })
    }

    /// The stage that an agent which keeps the tracker itself has written down for an item, or for a whole loop.
    pub fn stage_left_at(&self, key: &Key) -> Option<String> {
        let tracker = self.snapshots[self.flow.position(&key.loop_key)?].tracker.as_deref()?;
        if key.is_whole_loop() {
            return tracker.header("stage").map(String::from);
        }
        tracker
            .agent_rows()
            .into_iter()
            .find(|row| row.item.as_deref() == Some(key.id()))
            .map(|row| row.stage)
    }

    pub(super) fn find(&self, loop_index: usize, id: &str) -> Option<usize> {
        Some(self.loops[loop_index].nodes.start + self.snapshots[loop_index].tracker.as_ref()?.find(id)?)
    }
}

impl Node {
    pub(super) fn marked(loop_index: usize, item: &Item) -> Self {
        let state = match item.mark {
            Mark::Open => State::Pending,
            Mark::Done => State::Done,
            Mark::Skipped(_) => State::Skipped,
            Mark::Waiting(_) => State::Waiting,
            Mark::Failed(_) => State::Failed,
        };
        Self {
            loop_index,
            state,
            cause: Cause::Mark,
            needs: Vec::new(),
            source: None,
            container: false,
            agent: None,
        }
    }
}
