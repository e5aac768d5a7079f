//! When a loop is owed a launch that is given no item.

use std::collections::BTreeSet;

use super::{Board, assigns_items};
use crate::flow::TrackedBy;

pub fn wants_turn(board: &Board, index: usize) -> bool {
    let (spec, ledger, counts) = (&board.flow.loops[index], &board.ledgers[index], board.loops[index].counts);
    let Some(tracker) = &ledger.tracker else { return true };
    if spec.tracked_by == TrackedBy::Engine {
        return false;
    }
    if counts.open() > 0 {
        return !assigns_items(spec) && counts.pending + counts.in_progress > 0;
    }
    if ledger.standing.answer.is_some() {
        return true;
    }
    // Only a queue that its prompt fills can be finished while it is empty.
    let Some(phrase) = &spec.completion else { return counts.total == 0 };
    match &ledger.standing.seen {
        Some(seen) => !board.upstream(index).is_subset(seen),
        None => counts.total == 0 && !tracker.declares(phrase),
    }
}

impl Board {
    /// What an agent-tracked loop's prompt may turn into items: the sections of its data files
    /// that have no line yet, and the finished items of the loops that feed it.
    pub fn upstream(&self, index: usize) -> BTreeSet<String> {
        let spec = &self.flow.loops[index];
        let unqueued =
            self.ledgers[index].sections().filter(|section| self.find(index, &section.id).is_none());
        let feeds_it = |other: &usize| {
            let other = &self.flow.loops[*other];
            spec.fed_by.contains(&other.key) || other.feeds.contains(&spec.key)
        };
        let fed = (0..index).filter(feeds_it).flat_map(|other| self.entries_of(other));
        let finished = fed.filter(|entry| entry.state().is_closed()).map(|entry| entry.key().to_string());
        unqueued.map(|section| section.id.clone()).chain(finished).collect()
    }
}
