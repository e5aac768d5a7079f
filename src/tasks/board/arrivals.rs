//! The later arrivals that the engine adds to a queue which its own prompt fills.

use std::collections::HashSet;

use super::changes::EditPlan;
use super::nodes::{Board, BoardLoop};
use super::turns::{feeders, upstream};
use crate::model::item::State;
use crate::tasks::tracker::Edit;

pub fn upkeep(plan: &mut EditPlan<'_>, index: usize) {
    let board = plan.board;
    let (spec, summary, memory) =
        (&board.flow.loops[index], &board.loops[index], &board.snapshots[index].memory);
    if !spec.shares_tracker() || spec.completion.is_none() || spec.tracker.is_none() {
        return;
    }
    if memory.seen.is_none() && (summary.counts.total > 0 || summary.complete) {
        plan.memory(&spec.key, |memory| memory.seen = Some(upstream(board, index)));
    }
    queue_arrivals(plan, index);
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
    let feeding: Vec<usize> = if spec.assigns_items() { feeders(board, index).collect() } else { Vec::new() };
    for other in feeding {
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
