//! Every item of a flow with its state, worked out from the trackers and data files alone.

mod adding;
mod affected;
mod arrivals;
pub mod changes;
mod entry;
mod graph;
mod links;
mod nodes;
mod reading;
mod ready;
mod snapshot;
mod turns;
pub mod upkeep;

#[cfg(test)]
pub mod tests;

use std::sync::Arc;

use crate::model::diagnostic::{Diagnostic, Result};
use crate::model::flow::Flow;
use crate::model::item::{Counts, Key, State};
use crate::tasks::tracker::Item;
use nodes::{Cause, Node};

pub use adding::with_real_ids;
pub use affected::{Reach, affected_by};
pub use entry::Entry;
pub use nodes::{Board, BoardLoop};
pub use ready::Ready;
pub use snapshot::{LoopMemory, LoopSnapshot, Sections};
pub use turns::unseen;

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
                question: if snapshot.memory.answer.is_some() {
                    None
                } else {
                    snapshot.memory.question.clone()
                },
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
            } else if item.phase > open_phase && !node.container && !let_through.contains(&index) {
                (State::Blocked, Cause::Phase)
            } else {
                continue;
            };
            let node = &mut self.nodes[index];
            node.state = state;
            node.cause = cause;
            node.agent = outsider.cloned();
        }
    }

    fn tally(&mut self) {
        for index in 0..self.loops.len() {
            let in_scope = self.entries_of(index).filter(Entry::is_in_scope);
            self.loops[index].counts = in_scope.map(|entry| entry.state()).collect();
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
            node.state = State::InProgress;
            node.cause = Cause::Mark;
            node.agent = Some(agent);
        }
        self.tally();
    }

    /// The open items in the order in which one agent would run them, if all went well.
    pub fn running_order(&self) -> Vec<Entry<'_>> {
        let open = graph::running_order(self).into_iter().map(|index| self.at(index));
        open.filter(|entry| entry.is_work() && entry.is_in_scope()).collect()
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
            [] if self.flow.position(name).is_some() => Ok(Key::whole_loop(name)),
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
            |index: usize| self.loops[index].key != key.loop_key && self.find(index, key.id()).is_some();
        if (0..self.loops.len()).any(elsewhere) { key.to_string() } else { key.label().into() }
    }
}
