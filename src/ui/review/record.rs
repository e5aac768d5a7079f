//! What the tracker, the claim and the journals hold of one item, read together.

use serde::Serialize;

use crate::model::evidence::Evidence;
use crate::model::item::State;
use crate::model::job::Progress;
use crate::tasks::board::Entry;
use crate::tasks::store::claims::Claims;
use crate::ui::prose;
use crate::ui::view::{History, RunView};

pub struct ItemRecord<'a> {
    pub(super) entry: Entry<'a>,
    /// What each run did to it, newest first.
    pub(super) past: Vec<(&'a RunView, &'a History)>,
    progress: Progress,
}

#[derive(Debug, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct PullRequest {
    url: String,
    state: PullRequestState,
}

/// As the latest run saw it. The page does not ask the forge.
#[derive(Debug, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "snake_case")]
enum PullRequestState {
    Open,
    /// An agent has yet to act on a comment or a failed check.
    Updating,
    Merged,
    Closed,
}

impl<'a> ItemRecord<'a> {
    /// `runs` come oldest first.
    pub fn new(entry: Entry<'a>, runs: &[&'a RunView], claims: &Claims) -> Self {
        let key = entry.key();
        let past = runs.iter().rev().filter_map(|&view| Some((view, view.history(&key)?))).collect();
        let progress = if entry.state().is_closed() { Progress::default() } else { claims.progress(&key) };
        Self { entry, past, progress }
    }

    /// Of the work in hand, or else of the latest run that settled the item.
    pub(super) fn evidence(&self) -> Option<&Evidence> {
        if self.progress.head.is_some() || self.progress.proposal.is_some() {
            return Some(&self.progress.evidence);
        }
        self.past.first()?.1.evidence.as_deref()
    }

    pub(super) fn pull_request(&self) -> Option<PullRequest> {
        let waits_in = self.entry.pull_request();
        let claimed = self.progress.proposal.as_ref().and_then(|proposal| proposal.url.as_deref());
        let told = self.past.iter().find_map(|(_, history)| history.pull_request.as_deref());
        let url = waits_in.or(claimed).or(told).filter(|url| prose::is_safe(url))?;
        let state = match self.entry.state() {
            State::Done => PullRequestState::Merged,
            _ if waits_in.is_some() => PullRequestState::Open,
            State::Pending | State::InProgress if claimed.is_some() => PullRequestState::Updating,
            _ if claimed.is_some() => PullRequestState::Open,
            State::Failed => PullRequestState::Closed,
            // It was skipped or reopened, and no run has looked since.
            _ => return None,
        };
        Some(PullRequest { url: url.into(), state })
    }

    /// What a forge made of its pull request, which the local branch may not have yet.
    pub fn merged_commit(&self) -> Option<String> {
        let was_proposed = self.past.iter().any(|(_, history)| history.pull_request.is_some());
        if self.entry.state() != State::Done || !was_proposed {
            return None;
        }
        self.past.iter().find_map(|(_, history)| history.commits.last().cloned())
    }
}
