//! What the engine does for a queue that its own prompt fills: when the loop is owed a launch
//! that is given no item, and which later arrivals it queues itself.

use std::collections::{BTreeSet, HashSet};

use super::changes::EditPlan;
use super::{Board, BoardLoop, assigns_items};
use crate::model::flow::TrackedBy;
use crate::model::item::State;
use crate::tasks::tracker::Edit;

pub fn wants_turn(board: &Board, index: usize) -> bool {
    let (spec, snapshot, counts) =
        (&board.flow.loops[index], &board.snapshots[index], board.loops[index].counts);
    let Some(tracker) = &snapshot.tracker else { return true };
    if spec.tracked_by == TrackedBy::Engine {
        return false;
    }
    if counts.open() > 0 {
        return !assigns_items(spec) && counts.pending + counts.in_progress > 0;
    }
    if snapshot.memory.answer.is_some() {
        return true;
    }
    // Without a phrase it is a plain plan, which is never finished while it is empty.
    let Some(phrase) = &spec.completion else { return counts.total == 0 };
    match &snapshot.memory.seen {
        // Prompts for several agents look upstream only while their queue is empty.
        _ if assigns_items(spec) && counts.total > 0 => false,
        Some(seen) => !upstream(board, index).is_subset(seen),
        None => counts.total == 0 && !tracker.declares(phrase),
    }
}

fn feeders(board: &Board, index: usize) -> impl Iterator<Item = usize> {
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

pub fn upkeep(plan: &mut EditPlan<'_>, index: usize) {
    let board = plan.board;
    let (spec, summary, memory) =
        (&board.flow.loops[index], &board.loops[index], &board.snapshots[index].memory);
    if spec.tracked_by == TrackedBy::Engine || spec.completion.is_none() || spec.tracker.is_none() {
        return;
    }
    if memory.seen.is_none() && (summary.counts.total > 0 || summary.complete) {
        plan.memory(&spec.key, |memory| memory.seen = Some(upstream(board, index)));
    }
    queue_arrivals(plan, index);
}

/// What has come upstream since a finished loop last looked.
pub fn unseen(board: &Board, index: usize) -> Vec<String> {
    let seen = board.snapshots[index].memory.seen.as_ref().filter(|_| board.loops[index].counts.open() == 0);
    seen.map(|seen| upstream(board, index).difference(seen).cloned().collect()).unwrap_or_default()
}

/// Reopens a finished queue with the items that have turned up since: most prompts would never look.
/// They are known by having ids like those already in the queue.
fn queue_arrivals(plan: &mut EditPlan<'_>, index: usize) {
    let board = plan.board;
    let (spec, snapshot) = (&board.flow.loops[index], &board.snapshots[index]);
    // While a feeder is at work, its agent may be about to add the line itself.
    let settled = |other: usize| {
        let BoardLoop { counts, wants_turn, .. } = board.loops[other];
        counts.pending + counts.in_progress == 0 && !wants_turn && !board.snapshots[other].in_launch
    };
    if board.loops[index].counts.open() > 0 || !feeders(board, index).all(settled) {
        return;
    }
    let own_kinds = kinds(board, index);
    let mut arrivals: Vec<(&str, &str)> =
        snapshot.sections().map(|section| (&*section.id, &*section.title)).collect();
    for other in feeders(board, index).filter(|_| assigns_items(spec)) {
        let done = board.entries_of(other).filter(|entry| entry.state() == State::Done);
        arrivals.extend(done.map(|entry| (entry.id(), entry.title())));
        // A section of the kind that the feeder itself queues has yet to pass through it.
        let its_input = kinds(board, other);
        let products = board.snapshots[other].sections().filter(|section| !is_of(&its_input, &section.id));
        arrivals.extend(products.map(|section| (&*section.id, &*section.title)));
    }
    let mut queued = snapshot.memory.queued.clone();
    queued.extend(board.entries_of(index).map(|entry| entry.id().to_owned()));
    let new: Vec<_> =
        arrivals.into_iter().filter(|(id, _)| is_of(&own_kinds, id) && queued.insert((*id).into())).collect();
    for &(id, title) in &new {
        let add = Edit::Add {
            id: Some(id.into()),
            title: title.into(),
            body: String::new(),
            depends_on: Vec::new(),
        };
        plan.loop_edits[index].edits.push(add);
    }
    if !new.is_empty() {
        plan.memory(&spec.key, |memory| memory.queued = queued);
    }
}

fn kinds(board: &Board, index: usize) -> HashSet<&str> {
    board.entries_of(index).filter_map(|entry| kind(entry.id())).collect()
}

fn is_of(kinds: &HashSet<&str>, id: &str) -> bool {
    kind(id).is_some_and(|kind| kinds.contains(kind))
}

/// `TC` for `TC-12`.
fn kind(id: &str) -> Option<&str> {
    id.rsplit_once('-').filter(|(_, number)| number.parse::<u64>().is_ok()).map(|(kind, _)| kind)
}
