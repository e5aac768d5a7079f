//! When a loop whose own prompt fills its queue is owed a launch that is given no item.

use std::collections::BTreeSet;

use super::nodes::Board;

pub fn wants_turn(board: &Board, index: usize) -> bool {
    let (spec, snapshot, counts) =
        (&board.flow.loops[index], &board.snapshots[index], board.loops[index].counts);
    let Some(tracker) = &snapshot.tracker else { return true };
    if !spec.shares_tracker() {
        return false;
    }
    if counts.open() > 0 {
        return !spec.assigns_items() && counts.pending + counts.in_progress > 0;
    }
    if snapshot.memory.answer.is_some() {
        return true;
    }
    // Without a phrase it is a plain plan, which is never finished while it is empty.
    let Some(phrase) = &spec.completion else { return counts.total == 0 };
    match &snapshot.memory.seen {
        // Prompts for several agents look upstream only while their queue is empty.
        _ if spec.assigns_items() && counts.total > 0 => false,
        Some(seen) => !upstream(board, index).is_subset(seen),
        None => counts.total == 0 && !tracker.declares(phrase),
    }
}

pub fn feeders(board: &Board, index: usize) -> impl Iterator<Item = usize> {
    let spec = &board.flow.loops[index];
    (0..index).filter(move |&other| {
        let other = &board.flow.loops[other];
        spec.fed_by.contains(&other.key) || other.feeds.contains(&spec.key)
    })
}

/// What a loop's prompt may make items of: the finished items of the loops that feed it, and the
/// sections that a loop with an empty queue has, since those are all that it has to show.
pub fn upstream(board: &Board, index: usize) -> BTreeSet<String> {
    let finished = feeders(board, index).flat_map(|other| board.entries_of(other));
    let finished = finished.filter(|entry| entry.state().is_closed()).map(|entry| entry.key().to_string());
    let empty = feeders(board, index).chain([index]).filter(|&other| board.loops[other].counts.total == 0);
    finished
        .chain(empty.flat_map(|other| board.snapshots[other].sections()).map(|section| section.id.clone()))
        .collect()
}

/// What has come upstream since a finished loop last looked.
pub fn unseen(board: &Board, index: usize) -> Vec<String> {
    let seen = if board.loops[index].counts.open() == 0 {
        board.snapshots[index].memory.seen.as_ref()
    } else {
        None
    };
    seen.map(|seen| upstream(board, index).difference(seen).cloned().collect()).unwrap_or_default()
}
