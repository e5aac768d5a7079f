//! The merge queue: work reaches the branch only as a tree that passed its gate.
//!
//! Commits are built without a checkout. Items that are ready together share one run of the gate,
//! and a batch that fails is halved until the culprit stands alone.

mod build;
mod line;
mod round;
#[cfg(test)]
mod tests;
mod undo;

use std::sync::Arc;

use tokio::sync::Mutex;
use tokio_util::sync::CancellationToken;

use self::line::WaitingLine;
use self::round::Merger;
pub use self::undo::{refuse_namesake, undo};
use crate::model::diagnostic::{Diagnostic, Result};
use crate::model::event;
use crate::model::flow::{self, Gate};
use crate::model::item::Key;
use crate::system::git::{Repo, Target};
use crate::verify::gate;

pub type Emit = Arc<dyn Fn(event::EventKind) + Send + Sync>;

/// Told the commit that is about to become the tip. False means that the claim is lost.
pub type Fence = Arc<dyn Fn(&str) -> bool + Send + Sync>;

#[derive(Clone)]
pub struct LandRequest {
    pub key: Key,
    pub title: String,
    pub job: String,
    pub base: String,
    /// A checkpoint on top of `base`, which has passed `gate` unless `gate_is_new`.
    pub head: String,
    pub gate: Option<Gate>,
    pub gate_is_new: bool,
    /// Paths that lay beside `head` when it passed, and that git does not record.
    pub strays: Vec<String>,
    pub worktree: flow::Worktree,
    pub env: Vec<(String, String)>,
    pub cancel: CancellationToken,
    pub fence: Fence,
}

#[derive(Clone, Debug, PartialEq)]
pub enum LandResult {
    /// The item's own commit; `None` if the branch already had everything.
    Landed {
        commit: Option<String>,
    },
    /// `head` is the work merged onto the new `base`, with markers in `files`.
    Conflict {
        base: String,
        head: String,
        files: Vec<String>,
    },
    /// `head` is the work merged onto the new `base`, where it fails the gate.
    Red {
        base: String,
        head: String,
        feedback: String,
    },
    /// The user's uncommitted edits, or a git operation of theirs, are in the way.
    Obstructed(String),
    Cancelled,
    Broken(Diagnostic),
}

#[derive(Clone)]
pub struct MergeQueue {
    line: Arc<WaitingLine>,
    merger: Arc<Mutex<Merger>>,
}

impl MergeQueue {
    pub fn start(repo: Repo, target: Target, flow: String, emit: Emit) -> Self {
        let line = Arc::new(WaitingLine::default());
        let merger = Merger::new(repo, target, flow, emit, line.clone());
        Self { line, merger: Arc::new(Mutex::new(merger)) }
    }

    pub async fn land(&self, request: LandRequest) -> LandResult {
        let cancel = request.cancel.clone();
        let mut answer = self.line.join(request);
        let merger = self.merger.clone();
        // A task of its own, because the round that it runs decides for other items too.
        tokio::spawn(async move { merger.lock().await.drain().await });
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

/// Why work cannot land, for the person who can clear the way.
fn obstruction(reason: &str, files: &[String]) -> String {
    const SHOWN: usize = 10;
    match files.len() {
        0 => reason.into(),
        count @ ..=SHOWN => format!("{reason}: commit, stash or move {}", files[..count].join(", ")),
        count => format!(
            "{reason}: commit, stash or move {} and {} more",
            files[..SHOWN].join(", "),
            count - SHOWN
        ),
    }
}
