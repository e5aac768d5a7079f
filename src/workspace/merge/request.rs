//! What the merge queue is asked, and what it answers.

use std::sync::Arc;

use tokio_util::sync::CancellationToken;

use super::wording::Wording;
use crate::model::commit::Draft;
use crate::model::diagnostic::{Diagnostic, Result};
use crate::model::event::EventKind;
use crate::model::evidence::Evidence;
use crate::model::flow::{self, Gate};
use crate::model::item::Key;
use crate::model::review::ApprovedWork;

pub type Emit = Arc<dyn Fn(EventKind) + Send + Sync>;

/// Told the commit that is about to become the tip. False means that the claim is lost.
pub type Fence = Arc<dyn Fn(&str) -> Result<bool> + Send + Sync>;

#[derive(Clone)]
pub struct LandRequest {
    pub key: Key,
    pub title: String,
    pub job: String,
    /// It has passed `gate`, unless `gate_is_new`.
    pub work: ApprovedWork,
    pub gate: Option<Gate>,
    pub gate_is_new: bool,
    /// Paths that lay beside the work when it passed, and that git does not record.
    pub strays: Vec<String>,
    pub evidence: Evidence,
    pub draft: Draft,
    /// What its author said last.
    pub reply: String,
    pub wording: Wording,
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
    /// These tests, which the work adds, both failed and passed on the merged tree.
    Flaky(Vec<String>),
    /// The repository's hook printed this of the work's message.
    MessageRefused(String),
    /// The user's uncommitted edits, or a git operation of theirs, are in the way.
    Obstructed(String),
    Cancelled,
    Broken(Diagnostic),
}

/// Why work cannot land, for the person who can clear the way.
pub fn obstruction(reason: &str, files: &[String]) -> String {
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
