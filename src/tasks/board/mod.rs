//! Every item of a flow with its state, worked out from the trackers and data files alone.

mod adding;
pub mod changes;
mod entry;
mod graph;
mod links;
mod snapshot;
mod turns;
pub mod upkeep;

#[cfg(test)]
pub mod tests;

use std::ops::Range;
use std::sync::Arc;

pub use adding::with_real_ids;
pub use entry::Entry;
pub use snapshot::{LoopMemory, LoopSnapshot, Sections};
pub use turns::unseen;

use crate::model::diagnostic::{Diagnostic, Result};
use crate::model::flow::{Flow, Loop, TrackedBy};
use crate::model::item::{Counts, Key, State};
use crate::tasks::tracker::{Item, Mark};

pub struct Board {
    flow: Arc<Flow>,
    snapshots: Vec<LoopSnapshot>,
    loops: Vec<BoardLoop>,
    nodes: Vec<Node>,
    /// Faults that stop a run, such as a cycle.
    errors: Vec<Diagnostic>,
    /// Dependencies on unknown ids, which hold one item each.
    dangling: Vec<Diagnostic>,
}

pub struct BoardLoop {
    pub key: String,
    pub counts: Counts,
    pub complete: bool,
    /// The loop as a whole has work for a launch that is given no item.
    pub wants_turn: bool,
    /// What such a launch asked, until it is answered.
    pub question: Option<String>,
    nodes: Range<usize>,
}

/// The items that an agent could start now.
pub struct Ready {
    /// For each loop, positions for [`Board::at`], best first.
    pub by_loop: Vec<Vec<usize>>,
    weights: Vec<u32>,
}

impl Ready {
    pub fn has_dependants(&self, entry: Entry<'_>) -> bool {
        self.weights[entry.index] > 0
    }
}

#[derive(Clone)]
struct Node {
    loop_index: usize,
    state: State,
    cause: Cause,
    /// The nodes that must close first.
    needs: Vec<usize>,
    /// The node that this one was made from.
    source: Option<usize>,
    /// Its children are the work; it is ticked after them.
    container: bool,
    agent: Option<String>,
}

/// Why a node is in its state.
#[derive(Clone, Copy, PartialEq)]
enum Cause {
    Mark,
    Needs,
    Phase,
    Parent,
    /// An index into `Board::dangling`.
    Dangling(usize),
    SourceDropped,
}

impl Board {
    pub fn new(flow: Arc<Flow>, snapshots: Vec<LoopSnapshot>) -> Self {
        let mut nodes = Vec::with_capacity(snapshots.iter().map(|snapshot| snapshot.items().len()).sum());
        let mut loops = Vec::new();
        for (loop_index, (spec, snapshot)) in flow.loops.iter().zip(&snapshots).enumerate() {
            let start = nodes.len();
            nodes.extend(snapshot.items().iter().map(|item| Node::marked(loop_index, item)));
            loops.push(BoardLoop {
                key: spec.key.clone(),
                counts: Counts::default(),
                complete: false,
                wants_turn: false,
                question: snapshot.memory.question.clone().filter(|_| snapshot.memory.answer.is_none()),
                nodes: start..nodes.len(),
            });
        }
        let mut board = Self { flow, snapshots, loops, nodes, errors: Vec::new(), dangling: Vec::new() };
        links::connect(&mut board);
        board.errors.extend(graph::cycle(&board));
        (0..board.loops.len()).for_each(|index| board.derive_states(index));
        board.tally();
        board
    }

    fn derive_states(&mut self, loop_index: usize) {
        let range = self.loops[loop_index].nodes.clone();
        let snapshot = &self.snapshots[loop_index];
        let open = |(item, node): &(&Item, &Node)| item.phase > 0 && !item.is_step && !node.state.is_closed();
        let pairs = snapshot.items().iter().zip(&self.nodes[range.clone()]);
        let open_phase = pairs.filter(open).map(|(item, _)| item.phase).min().unwrap_or(u32::MAX);
        let in_phase = range.clone().filter(|&index| self.at(index).item().phase == open_phase);
        // Behind the barrier, what the open phase needs could never run, and nor could that phase end.
        let let_through = graph::needed_by(self, in_phase);
        for (item, index) in snapshot.items().iter().zip(range.clone()) {
            let node = &self.nodes[index];
            if node.state != State::Pending {
                continue;
            }
            let parent = item.parent.map(|parent| &self.nodes[range.start + parent]);
            let held_by_parent = parent.is_some_and(|parent| match parent.state {
                State::Waiting | State::Failed => true,
                State::Blocked => item.is_step || parent.cause == Cause::Parent,
                _ => false,
            });
            let outsider = item.claimed_by.as_ref().filter(|agent| snapshot.present.contains(agent));
            let (state, cause) = if outsider.is_some() {
                (State::InProgress, Cause::Mark)
            } else if held_by_parent {
                (State::Blocked, Cause::Parent)
            } else if node.needs.iter().any(|&need| !self.nodes[need].state.is_closed()) {
                (State::Blocked, Cause::Needs)
            } else if item.phase > open_phase && !let_through.contains(&index) {
                (State::Blocked, Cause::Phase)
            } else {
                continue;
            };
            let node = &mut self.nodes[index];
            (node.state, node.cause, node.agent) = (state, cause, outsider.cloned());
        }
    }

    fn tally(&mut self) {
        for index in 0..self.loops.len() {
            let nodes = &self.nodes[self.loops[index].nodes.clone()];
            self.loops[index].counts = nodes.iter().map(|node| node.state).collect();
            let wants_turn = turns::wants_turn(self, index);
            let summary = &mut self.loops[index];
            summary.complete = summary.counts.open() == 0 && !wants_turn && summary.question.is_none();
            summary.wants_turn = wants_turn && summary.question.is_none();
        }
    }

    /// Shows the items that agents hold as `in_progress`. `holder` names the live one, if any.
    pub fn show_claims(&mut self, holder: impl Fn(&Key) -> Option<String>) {
        let claimed = self.entries().filter(|entry| entry.claimed_by().is_some() && entry.is_unsettled());
        let held: Vec<_> = claimed.filter_map(|entry| Some((entry.index, holder(&entry.key())?))).collect();
        for (index, agent) in held {
            let node = &mut self.nodes[index];
            (node.state, node.cause, node.agent) = (State::InProgress, Cause::Mark, Some(agent));
        }
        self.tally();
    }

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

    pub fn entries(&self) -> impl Iterator<Item = Entry<'_>> {
        (0..self.nodes.len()).map(|index| self.at(index))
    }

    pub fn entries_of(&self, loop_index: usize) -> impl Iterator<Item = Entry<'_>> {
        self.loops[loop_index].nodes.clone().map(|index| self.at(index))
    }

    pub fn at(&self, index: usize) -> Entry<'_> {
        Entry { board: self, index }
    }

    pub fn entry(&self, key: &Key) -> Option<Entry<'_>> {
        self.find(self.flow.position(&key.loop_key)?, &key.id).map(|index| self.at(index))
    }

    /// The stage that an agent which keeps the tracker itself has written down for an item, or for a whole loop.
    pub fn stage_left_at(&self, key: &Key) -> Option<String> {
        let tracker = self.snapshots[self.flow.position(&key.loop_key)?].tracker.as_deref()?;
        if key.is_whole_loop() {
            return tracker.header("stage").map(String::from);
        }
        tracker.agent_rows().into_iter().find(|row| row.item.as_ref() == Some(&key.id)).map(|row| row.stage)
    }

    fn find(&self, loop_index: usize, id: &str) -> Option<usize> {
        Some(self.loops[loop_index].nodes.start + self.snapshots[loop_index].tracker.as_ref()?.find(id)?)
    }

    pub fn ready(&self) -> Ready {
        let weights = graph::unblocked_work(self);
        let of_loop = |index: usize| {
            let mut ready: Vec<usize> =
                self.entries_of(index).filter(Entry::is_ready).map(|entry| entry.index).collect();
            if !self.snapshots[index].uses_parallel_marks() {
                ready.sort_by_key(|&node| std::cmp::Reverse(weights[node]));
            }
            ready
        };
        Ready { by_loop: (0..self.loops.len()).map(of_loop).collect(), weights }
    }

    /// The open items in the order in which one agent would run them, if all went well.
    pub fn running_order(&self) -> Vec<Entry<'_>> {
        graph::running_order(self).into_iter().map(|index| self.at(index)).filter(Entry::is_work).collect()
    }

    /// The item that a person means by `ID` or `LOOP/ID`, in any letter case; or a whole loop by its key.
    pub fn resolve(&self, name: &str) -> Result<Key> {
        let name = name.trim();
        let within = name.split_once('/').and_then(|(word, id)| Some((self.flow.find_loop(word).ok()?, id)));
        let (loops, id) = within.map_or((0..self.loops.len(), name), |(index, id)| (index..index + 1, id));
        let mut found: Vec<_> = loops.clone().filter_map(|index| self.find(index, id)).collect();
        if found.is_empty() {
            let entries = loops.flat_map(|index| self.entries_of(index));
            found = entries
                .filter(|entry| entry.id().eq_ignore_ascii_case(id))
                .map(|entry| entry.index)
                .collect();
        }
        let keys: Vec<Key> = found.into_iter().map(|index| self.at(index).key()).collect();
        match keys.as_slice() {
            [key] => Ok(key.clone()),
            [] if self.flow.position(name).is_some() => Ok(Key::new(name, "")),
            [] => Err(Diagnostic::error(format!("there is no item {name}"))
                .help("`ralph status --items` lists the items with their ids")),
            several => {
                let names: Vec<String> = several.iter().map(Key::to_string).collect();
                Err(Diagnostic::error(format!("{name} is in more than one loop"))
                    .help(format!("name one of {}", names.join(", "))))
            }
        }
    }

    /// `ID`, or `LOOP/ID` where another loop has that id too.
    pub fn short_name(&self, key: &Key) -> String {
        let elsewhere =
            |index: usize| self.loops[index].key != key.loop_key && self.find(index, &key.id).is_some();
        if (0..self.loops.len()).any(elsewhere) { key.to_string() } else { key.label().into() }
    }
}

impl Node {
    fn marked(loop_index: usize, item: &Item) -> Self {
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

/// Whether the engine hands this loop's agents one item each.
pub fn assigns_items(spec: &Loop) -> bool {
    spec.tracker.is_some() && (spec.tracked_by == TrackedBy::Engine || spec.multi_agent)
}
