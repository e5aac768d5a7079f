//! The edits that keep trackers in step with each other and with their data files.

use std::collections::HashSet;

use super::arrivals;
use super::changes::EditPlan;
use super::nodes::Board;
use crate::model::item::State;
use crate::tasks::tracker::{Edit, Tracker, number_after};

/// How the queued record names the source of a `for_each` item.
pub fn for_each_name(source_id: &str) -> String {
    format!("@{source_id}")
}

/// Lines for the sections and `for_each` sources that never had one.
pub fn missing_lines(board: &Board) -> EditPlan<'_> {
    let mut plan = EditPlan::new(board);
    for (index, spec) in board.flow.loops.iter().enumerate() {
        if let Some(tracker) = board.snapshots[index].tracker.as_deref()
            && !spec.shares_tracker()
        {
            queue_sections(&mut plan, index, tracker);
            queue_followers(&mut plan, index, tracker);
        }
    }
    plan
}

/// All that a run keeps in step: missing lines, finished parents, and which lines show as blocked.
pub fn plan(board: &Board) -> EditPlan<'_> {
    let mut plan = missing_lines(board);
    for entry in board.entries().filter(|entry| entry.is_unsettled() && entry.spec().assigns_items()) {
        let edits = &mut plan.loop_edits[entry.loop_index()].edits;
        let blocked = entry.state() == State::Blocked;
        if board.nodes[entry.index].container && !blocked {
            edits.push(Edit::Tick { id: entry.id().into() });
        } else if entry.claimed_by().is_none() && entry.item().shown_blocked == Some(!blocked) {
            edits.push(Edit::ShowBlocked { id: entry.id().into(), blocked });
        }
    }
    (0..board.loops.len()).for_each(|index| arrivals::upkeep(&mut plan, index));
    plan
}

fn queue_sections(plan: &mut EditPlan<'_>, index: usize, tracker: &Tracker) {
    let board = plan.board;
    // A data file may be listed by several loops; a section belongs to the one with its prefix.
    let belongs_elsewhere = |id: &str| {
        let has_prefix = |other: usize| {
            board.flow.loops[other].prefix.as_deref().is_some_and(|prefix| number_after(prefix, id).is_some())
        };
        let reads_it = |other: &usize| board.snapshots[*other].section(id).is_some();
        !has_prefix(index) && (0..board.loops.len()).filter(reads_it).any(has_prefix)
    };
    let mut seen = HashSet::new();
    let new = board.snapshots[index].sections().filter(|section| !tracker.was_queued(&section.id));
    for section in new.filter(|section| !belongs_elsewhere(&section.id) && seen.insert(&section.id)) {
        let edits = &mut plan.loop_edits[index].edits;
        if tracker.find(&section.id).is_none() {
            let (id, title) = (Some(section.id.clone()), section.title.clone());
            edits.push(Edit::Add { id, title, body: String::new(), depends_on: Vec::new() });
        }
        edits.push(Edit::RecordQueued { names: vec![section.id.clone()] });
    }
}

fn queue_followers(plan: &mut EditPlan<'_>, index: usize, tracker: &Tracker) {
    let board = plan.board;
    let Some(upstream) = board.flow.loops[index].for_each.as_ref().and_then(|key| board.flow.position(key))
    else {
        return;
    };
    // A section whose line was lost, to a crash or an old editor buffer, is queued again above.
    let in_sections =
        board.snapshots[index].sections().filter_map(|section| section.fields.source.as_deref());
    let followed: HashSet<&str> = in_sections
        .chain(board.entries_of(index).filter_map(|entry| entry.field(|fields| &fields.source)))
        .filter_map(|name| name.rsplit('/').next())
        .collect();
    for source in
        board.entries_of(upstream).filter(|entry| entry.is_work() && entry.state() != State::Skipped)
    {
        let name = for_each_name(source.id());
        if tracker.was_queued(&name) {
            continue;
        }
        if !followed.contains(source.id()) {
            let id = plan.next_id(index, true);
            let body = format!("**Source:** {}", board.short_name(&source.key()));
            plan.enter(index, id, source.title(), body, Vec::new());
        }
        plan.loop_edits[index].edits.push(Edit::RecordQueued { names: vec![name] });
    }
}
