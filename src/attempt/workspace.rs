//! Where an agent works: a worktree of its own, or the user's checkout.

use std::fs::File;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use tokio_util::sync::CancellationToken;

use super::checkout::Checkout;
use crate::model::diagnostic::{Diagnostic, Result};
use crate::model::job::{Job, Progress};
use crate::verify::test_guard::{FileChange, Matcher};
use crate::workspace::worktree::Worktree;

pub enum Workspace {
    Isolated { tree: Box<Worktree>, changed: bool },
    Checkout(Box<Checkout>),
}

/// A folder that is kept open, so that no new one at its path can be given its number.
pub struct HeldFolder {
    path: PathBuf,
    folder: File,
}

impl HeldFolder {
    pub fn has_vanished(&self) -> bool {
        let identity = |found: std::io::Result<std::fs::Metadata>| found.ok().map(|it| (it.dev(), it.ino()));
        identity(self.path.metadata()) != identity(self.folder.metadata())
    }
}

impl Workspace {
    pub fn isolated(tree: Worktree) -> Self {
        Self::Isolated { tree: Box::new(tree), changed: false }
    }

    pub fn cwd(&self) -> &Path {
        match self {
            Self::Isolated { tree, .. } => tree.cwd(),
            Self::Checkout(checkout) => &checkout.root,
        }
    }

    pub(super) async fn prepare(&mut self, job: &Job, cancel: &CancellationToken) -> Result<()> {
        match self {
            Self::Isolated { tree, .. } => match &job.progress.head {
                // If the work so far broke the set-up, the agent is the one to mend it, and the gate will tell.
                Some(head) => tree.try_prepare(head, &job.rules.worktree, &job.env, cancel).await.map(drop),
                None => tree.prepare(base(&job.progress)?, &job.rules.worktree, &job.env, cancel).await,
            },
            Self::Checkout(checkout) => checkout.prepare(&job.rules, &job.progress),
        }
    }

    /// `None` for the checkout, where nothing could be done again.
    pub(super) fn hold_folder(&self) -> Option<HeldFolder> {
        let Self::Isolated { tree, .. } = self else { return None };
        Some(HeldFolder { folder: File::open(tree.cwd()).ok()?, path: tree.cwd().into() })
    }

    pub(super) async fn changes_only_tests(&self, job: &Job, progress: &Progress) -> Result<bool> {
        let (Self::Isolated { tree, .. }, Some(head)) = (self, &progress.head) else { return Ok(false) };
        let matcher = Matcher::new(&job.rules.tests)?;
        Ok(tree.changed_paths(base(progress)?, head).await?.iter().all(|path| matcher.is_test_file(path)))
    }

    pub fn is_checkout(&self) -> bool {
        matches!(self, Self::Checkout(_))
    }

    /// Makes the work so far a commit, from which any workspace can go on.
    pub(super) async fn keep(&mut self, job: &Job, progress: &mut Progress) -> Result<()> {
        if let Self::Isolated { tree, changed } = self {
            let message = format!("{}: {}", job.key.id(), job.title);
            let checkpoint = tree.checkpoint(base(progress)?, &job.rules.own_files, &message).await?;
            *changed = checkpoint.changed;
            progress.head = (!checkpoint.empty).then_some(checkpoint.commit);
            progress.gate = job.rules.gate.as_ref().map(|gate| gate.run.clone());
            if progress.gate.is_some() {
                progress.strays = tree.ready_for_gate(&job.rules.worktree).await?;
            }
        }
        Ok(())
    }

    /// A warning, if the launch that began at `start` did work that cannot land.
    pub(super) async fn left_behind(
        &self,
        job: &Job,
        progress: &Progress,
        start: SystemTime,
    ) -> Option<String> {
        let Self::Isolated { tree, .. } = self else { return None };
        let paths =
            tree.left_behind(start, progress.head.is_none()).await.ok().filter(|paths| !paths.is_empty())?;
        Some(format!(
            "{} wrote to {}, which git does not record here, so that does not land; it is in {}",
            job.key.label(),
            paths.join(", "),
            tree.cwd().display()
        ))
    }

    /// Whether the launch changed files or made commits.
    pub(super) async fn changed(&mut self) -> bool {
        match self {
            Self::Isolated { changed, .. } => *changed,
            Self::Checkout(checkout) => checkout.changed().await,
        }
    }

    /// The most tests that the gate has run at once for this item, `now` among them.
    pub(super) fn most_tests_run(&mut self, now: usize) -> Result<usize> {
        match self {
            Self::Isolated { .. } => Ok(now),
            Self::Checkout(checkout) => checkout.most_tests_run(now),
        }
    }

    /// What the item has done to test files since it began.
    pub(super) async fn test_changes(
        &mut self,
        progress: &Progress,
        matcher: &Matcher,
    ) -> Result<Vec<FileChange>> {
        match (self, &progress.head) {
            (Self::Isolated { tree, .. }, Some(head)) => {
                tree.test_changes(base(progress)?, head, matcher).await
            }
            (Self::Isolated { .. }, None) => Ok(Vec::new()),
            (Self::Checkout(checkout), _) => checkout.test_changes(matcher),
        }
    }

    pub(super) fn unresolved(&self, files: &[String]) -> Vec<String> {
        match self {
            Self::Isolated { tree, .. } => tree.unresolved(files),
            Self::Checkout(_) => Vec::new(),
        }
    }

    /// A missing file reads as empty.
    pub(super) fn read(&self, path: &str) -> String {
        String::from_utf8_lossy(&std::fs::read(self.cwd().join(path)).unwrap_or_default()).into_owned()
    }
}

fn base(progress: &Progress) -> Result<&str> {
    progress
        .base
        .as_deref()
        .ok_or_else(|| Diagnostic::error("a job for a worktree names no commit to start from"))
}
