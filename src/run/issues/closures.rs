//! An issue that is closed, or loses its label, drops its item; one that comes back reopens it.

use std::collections::HashSet;

use super::intake::Round;
use crate::model::forge::{ForgeResult, PullState};
use crate::model::item::{Key, State};
use crate::model::job::Progress;
use crate::tasks::board::Entry;
use crate::tasks::store::claims::Claims;

pub const WITHDRAWN: &str = "its issue was closed or lost its label";

#[derive(Default)]
pub struct Closures {
    /// Items whose issue was closed by the merge of their own pull request, and which are about to be ticked.
    merged: HashSet<Key>,
}

impl Closures {
    /// The open items whose issues are no longer wanted.
    pub async fn withdrawn(&mut self, round: Round<'_>, claims: &Claims) -> ForgeResult<Vec<Key>> {
        let mut keys = Vec::new();
        for entry in round.board.entries_of(round.loop_index).filter(|entry| !entry.state().is_closed()) {
            let Some(number) = round.number_in(&entry.body()) else { continue };
            if is_listed(round, number) || self.merged.contains(&entry.key()) {
                continue;
            }
            // A list that changes while it is paged can miss an issue.
            if round
                .forge
                .issue(number)
                .await?
                .is_some_and(|issue| issue.is_open && issue.has_label(round.label))
            {
                continue;
            }
            if is_merged(round, entry, claims.progress(&entry.key())).await? {
                self.merged.insert(entry.key());
            } else {
                keys.push(entry.key());
            }
        }
        Ok(keys)
    }
}

/// The items that were dropped with their issues, which are wanted again.
pub fn returned(round: Round<'_>) -> Vec<Key> {
    let was_withdrawn = |entry: &Entry| {
        entry.state() == State::Skipped && entry.why().is_some_and(|why| why.contains(WITHDRAWN))
    };
    let is_back =
        |entry: &Entry| round.number_in(&entry.body()).is_some_and(|number| is_listed(round, number));
    round
        .board
        .entries_of(round.loop_index)
        .filter(was_withdrawn)
        .filter(is_back)
        .map(|entry| entry.key())
        .collect()
}

fn is_listed(round: Round<'_>, number: u64) -> bool {
    round.issues.iter().any(|issue| issue.number == number)
}

/// While a run looks at the item's pull request, or an agent mends it, only the claim names it.
async fn is_merged(round: Round<'_>, entry: Entry<'_>, progress: Progress) -> ForgeResult<bool> {
    if progress.head.is_none() && progress.phase.commit().is_some() {
        return Ok(true);
    }
    let in_tracker = entry.pull_request().and_then(|url| url.rsplit('/').next()?.parse().ok());
    let Some(number) = progress.proposal.and_then(|proposal| proposal.number()).or(in_tracker) else {
        return Ok(false);
    };
    let statuses = round.forge.base().poll(&[number]).await?;
    Ok(statuses.iter().any(|status| matches!(status.pull.state, PullState::Merged(_))))
}
