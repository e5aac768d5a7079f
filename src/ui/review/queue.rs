//! All that waits or has landed, in the order in which it deserves a look.

use std::cmp::Reverse;
use std::collections::HashSet;

use serde::Serialize;

use super::record::{ItemRecord, PullRequest};
use crate::model::evidence::Evidence;
use crate::model::evidence_text::Concern;
use crate::model::item::{Key, State};
use crate::tasks::board::Board;
use crate::tasks::store::claims::Claims;
use crate::ui::view::RunView;

const LISTED: usize = 500;

#[derive(Debug, Default, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct ReviewQueue {
    items: Vec<ReviewItem>,
    /// How many more there are. They come last in the order.
    left_out: usize,
}

#[derive(Debug, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
struct ReviewItem {
    key: String,
    group: ReviewGroup,
    /// The weightiest first.
    concerns: Vec<&'static str>,
    pull_request: Option<PullRequest>,
    /// Names its latest launch, so that the page can tell work that was read from newer work.
    launch: String,
}

/// In the order in which they are read.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "snake_case")]
enum ReviewGroup {
    Waiting,
    /// Finished, with a concern.
    Flagged,
    Failed,
    /// An agent is to update its pull request.
    Returned,
    Skipped,
    Landed,
}

impl ReviewQueue {
    /// `runs` come oldest first. Items that were ticked or skipped with no launch have nothing to review.
    pub fn new(board: &Board, runs: &[&RunView], claims: &Claims) -> Self {
        let touched: HashSet<&Key> =
            runs.iter().flat_map(|view| &view.items).map(|history| &history.item).collect();
        let mut ranked = Vec::new();
        for entry in board.entries() {
            if !matches!(entry.state(), State::Waiting | State::Failed) && !touched.contains(&entry.key()) {
                continue;
            }
            let record = ItemRecord::new(entry, runs, claims);
            let concerns = record.evidence().map(Evidence::concerns).unwrap_or_default();
            let pull_request = record.pull_request();
            let launch = record.past.iter().find_map(|&(view, history)| {
                Some((view.run.as_str(), view.launches_of(history).next_back()?.launch))
            });
            let group = match entry.state() {
                State::Waiting => ReviewGroup::Waiting,
                State::Failed => ReviewGroup::Failed,
                State::Done | State::Skipped if launch.is_none() => continue,
                State::Done | State::Skipped if !concerns.is_empty() => ReviewGroup::Flagged,
                State::Done => ReviewGroup::Landed,
                State::Skipped => ReviewGroup::Skipped,
                _ if pull_request.is_some() => ReviewGroup::Returned,
                State::Pending | State::Blocked | State::InProgress => continue,
            };
            let weightiest: Option<Concern> = concerns.first().copied();
            // Last night's work comes before that of earlier nights, and otherwise the plan's order holds.
            let rank = (group, weightiest.is_none(), weightiest, Reverse(launch.map(|(run, _)| run)));
            let item = ReviewItem {
                key: entry.key().to_string(),
                group,
                concerns: concerns.into_iter().map(Concern::words).collect(),
                pull_request,
                launch: launch.map(|(run, number)| format!("{run}/{number}")).unwrap_or_default(),
            };
            ranked.push((rank, item));
        }
        ranked.sort_by_key(|(rank, _)| *rank);
        let left_out = ranked.len().saturating_sub(LISTED);
        Self { items: ranked.into_iter().take(LISTED).map(|(_, item)| item).collect(), left_out }
    }
}
