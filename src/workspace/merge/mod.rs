//! The merge queue: work reaches the branch only as a tree that passed its gate.
//!
//! Commits are built without a checkout. Items that are ready together share one run of the gate,
//! and a batch that fails is halved until the culprit stands alone.

mod additions;
mod build;
mod combine;
mod line;
pub mod lock_files;
mod merger;
mod propose;
mod relock;
mod request;
mod round;
#[cfg(test)]
mod tests;
mod turns;
mod undo;
mod wording;

use std::sync::Arc;

use tokio::sync::Mutex;
use tokio_util::sync::CancellationToken;

pub use self::combine::combine;
use self::line::WaitingLine;
use self::merger::Merger;
pub use self::request::{Emit, LandRequest, LandResult};
pub use self::turns::Turn;
use self::turns::Turns;
pub use self::undo::{has_title, undo};
pub use self::wording::{CommitSource, Wording, message_refused};
use crate::model::diagnostic::{Diagnostic, Result};
use crate::model::flow::{self, Gate};
use crate::model::hash;
use crate::model::roll::GateHistory;
use crate::system::git::{Repo, Target};
use crate::verify::gate;
use crate::verify::records::GateRecords;

#[derive(Clone)]
pub struct MergeQueue {
    line: Arc<WaitingLine>,
    merger: Arc<Mutex<Merger>>,
    turns: Arc<Turns>,
}

impl MergeQueue {
    pub fn start(repo: Repo, target: Target, flow: String, records: Arc<GateRecords>, emit: Emit) -> Self {
        let line = Arc::new(WaitingLine::default());
        let turns = Arc::new(Turns::new(
            repo.lock_path(&format!("turn-{:x}.lock", hash::short(target.to_string().as_bytes()))),
        ));
        let merger = Merger::new(repo, target, flow, records, emit, line.clone());
        Self { line, merger: Arc::new(Mutex::new(merger)), turns }
    }

    /// Holds the branch for an item that has lost a race. `None` if cancelled.
    pub async fn take_turn(&self, cancel: &CancellationToken) -> Result<Option<Turn>> {
        self.turns.take(cancel).await
    }

    /// Waits while another item has its turn.
    pub async fn land(&self, request: LandRequest) -> LandResult {
        let Some(_between_turns) = request.cancel.run_until_cancelled(self.turns.between()).await else {
            return LandResult::Cancelled;
        };
        self.join(request).await
    }

    pub async fn land_in_turn(&self, request: LandRequest, _turn: Turn) -> LandResult {
        self.join(request).await
    }

    /// Builds and tests the item's commit on top of `onto`, and moves no branch.
    pub async fn propose(&self, request: LandRequest, onto: &str) -> LandResult {
        let Some(mut merger) = request.cancel.run_until_cancelled(self.merger.lock()).await else {
            return LandResult::Cancelled;
        };
        merger.propose(request, onto).await.unwrap_or_else(LandResult::Broken)
    }

    async fn join(&self, request: LandRequest) -> LandResult {
        let cancel = request.cancel.clone();
        let mut answer = self.line.join(request);
        let (merger, turns) = (self.merger.clone(), self.turns.clone());
        // A task of its own, because the round that it runs decides for other items too.
        tokio::spawn(async move { merger.lock().await.drain(&turns).await });
        let answer = tokio::select! {
            answer = &mut answer => answer,
            () = cancel.cancelled() => {
                // If the item is in a round, only that round knows whether it landed first.
                self.line.dismiss_cancelled();
                answer.await
            }
        };
        answer
            .unwrap_or_else(|_| LandResult::Broken(Diagnostic::error("the merge queue stopped unexpectedly")))
    }

    /// Runs the gate once on a commit that is not to land, in a worktree.
    pub async fn try_gate(
        &self,
        commit: &str,
        gate: &Gate,
        worktree: &flow::Worktree,
        env: &[(String, String)],
        cancel: &CancellationToken,
    ) -> Result<gate::GateResult> {
        let once = Gate { reruns: 0, ..gate.clone() };
        self.merger.lock().await.try_gate(commit, &once, worktree, env, &GateHistory::default(), cancel).await
    }

    /// Runs the gate on the branch as it is, in a worktree.
    pub async fn check_tip(
        &self,
        gate: &Gate,
        worktree: &flow::Worktree,
        env: &[(String, String)],
        cancel: &CancellationToken,
    ) -> Result<gate::GateResult> {
        self.merger.lock().await.check_tip(gate, worktree, env, cancel).await
    }
}
