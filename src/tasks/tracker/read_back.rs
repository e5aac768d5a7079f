//! Holds an edited tracker against what its edits meant, in any format, before it is saved.

use std::collections::HashMap;
use std::mem::discriminant;

use super::contents::Tracker;
use super::edit::Edit;
use super::item::{Item, Mark};
use super::lines::trim;
use crate::model::diagnostic::{Diagnostic, Result};

/// `after` is what reading the new text gave.
pub fn check(before: &Tracker, edits: &[Edit], after: Result<Tracker>) -> Result<Tracker> {
    let refusal = |line: usize, harm: String| {
        Diagnostic::error(format!("an edit was not saved, because {harm}"))
            .at_line(&before.path, line)
            .help("look near this line for an open code fence, a stray `~~` or a repeated id, and mend it")
    };
    let after = after.map_err(|problem| {
        let line = problem.place.as_ref().map_or(1, |place| place.line);
        refusal(line, format!("the file could not be read afterwards: {}", problem.message))
    })?;
    match harm(before, edits, &after) {
        Some((line, harm)) => Err(refusal(line, harm)),
        None => Ok(after),
    }
}

/// The first difference that no edit asked for, with its line.
fn harm(before: &Tracker, edits: &[Edit], after: &Tracker) -> Option<(usize, String)> {
    let mut edits_of: HashMap<usize, Vec<&Edit>> = HashMap::new();
    for edit in edits {
        if let Some(at) = edit.item().and_then(|id| before.find(id)) {
            edits_of.entry(at).or_default().push(edit);
        }
    }
    let mut is_touched = vec![false; before.items().len()];
    edits_of.keys().for_each(|&at| is_touched[at] = true);
    for (at, old) in before.items().iter().enumerate() {
        let in_place = after.items().get(at).filter(|new| new.id == old.id);
        let new = in_place.or_else(|| Some(&after.items()[after.find(&old.id)?]));
        let Some(new) = new.filter(|new| new.title == old.title) else {
            return Some((old.line, format!("{} would have been lost or renamed", old.id)));
        };
        if is_touched[at] && !has_taken(&edits_of[&at], old, new) {
            return Some((old.line, format!("it would have had the wrong effect on {}", old.id)));
        }
        // What happens to a parent reaches its children, which come after it.
        is_touched[at] |= old.parent.is_some_and(|parent| is_touched[parent]);
        if !is_touched[at] && !is_same(old, new) {
            return Some((old.line, format!("it would have changed {} as well", old.id)));
        }
    }
    wrong_addition(before, edits, after)
}

fn is_same(old: &Item, new: &Item) -> bool {
    let same_needs =
        old.depends_on.iter().map(|need| &need.id).eq(new.depends_on.iter().map(|need| &need.id));
    // A mark's reason may name a line, and lines move.
    let same_mark = discriminant(&old.mark) == discriminant(&new.mark);
    same_needs && same_mark && old.notes == new.notes && old.claimed_by == new.claimed_by
}

/// Whether the item is where its edits, taken in order, should leave it.
fn has_taken(edits: &[&Edit], old: &Item, new: &Item) -> bool {
    let mut is_done = old.mark == Mark::Done;
    let mut deciding = None;
    for &edit in edits {
        match edit {
            Edit::Tick { .. } => is_done = true,
            Edit::Reopen { .. } => is_done = false,
            Edit::AddDependencies { on, .. } if !new.lacks(on).is_empty() => return false,
            _ => {}
        }
        match edit {
            Edit::Reopen { .. } | Edit::Skip { .. } | Edit::Fail { .. } | Edit::Ask { .. } => {
                deciding = Some(edit)
            }
            Edit::Claim { .. } | Edit::Answer { .. } | Edit::Withdraw { .. } => deciding = None,
            _ => {}
        }
    }
    match (deciding, &new.mark) {
        // A step follows its parent, which may have been edited too.
        _ if old.is_step => true,
        (_, mark) if is_done || *mark == Mark::Done => is_done && *mark == Mark::Done,
        (Some(Edit::Reopen { .. }), mark) => *mark == Mark::Open,
        (Some(Edit::Skip { .. }), mark) => matches!(mark, Mark::Skipped(_)),
        (Some(Edit::Fail { .. }), mark) => matches!(mark, Mark::Failed(_)),
        (Some(Edit::Ask { .. }), mark) => matches!(mark, Mark::Waiting(_)),
        _ => true,
    }
}

fn wrong_addition(before: &Tracker, edits: &[Edit], after: &Tracker) -> Option<(usize, String)> {
    let additions = before.additions(edits);
    let last_line = before.items().last().map_or(1, |item| item.line);
    let gained = after.items().len() - before.items().len();
    if gained != additions.len() {
        return Some((
            last_line,
            format!("it would have added {gained} items in place of {}", additions.len()),
        ));
    }
    if additions.is_empty() {
        return None;
    }
    let mut new = after.items().iter().filter(|item| before.find(&item.id).is_none());
    let unfit = new.find(|item| item.is_step || matches!(item.mark, Mark::Done | Mark::Skipped(_)))?;
    Some((last_line, format!("the new item \"{}\" would never have run", trim(&unfit.title))))
}
