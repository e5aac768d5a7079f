//! Where an agent works: a worktree of its own, or the user's checkout.

use std::fs::File;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use super::checkout::Checkout;
use super::context::ItemContext;
use crate::model::commit::AgentMessage;
use crate::model::diagnostic::{Diagnostic, Result};
use crate::model::event::{EventKind, Level};
use crate::model::job::{Conclusion, Job, Outcome, Progress, Rules};
use crate::system::process;
use crate::system::sandbox::{Confinement, View};
use crate::verify::checks::Checks;
use crate::verify::test_guard::{FileChange, Matcher};
use crate::workspace::worktree::{Checkpoint, Stash, Worktree};

pub enum Workspace {
    Isolated { tree: Box<Worktree>, changed: bool },
    Checkout(Box<Checkout>),
}

/// A folder that is kept open, so that no new one at its path can be given its number.
pub struct HeldFolder {
    path: PathBuf,
    folder: File,
    /// A view that mounts something in the workspace, which a command can then empty but not remove.
    view: Option<View>,
}

impl HeldFolder {
    pub fn has_vanished(&self) -> bool {
        let identity = |found: std::io::Result<std::fs::Metadata>| found.ok().map(|it| (it.dev(), it.ino()));
        let was_emptied = |view: &View| !view.scratch.exists() || !holds_a_file(&view.workspace);
        identity(self.path.metadata()) != identity(self.folder.metadata())
            || self.view.as_ref().is_some_and(was_emptied)
    }
}

fn holds_a_file(folder: &Path) -> bool {
    let mut entries = std::fs::read_dir(folder).into_iter().flatten().flatten();
    entries.any(|entry| !entry.file_type().is_ok_and(|kind| kind.is_dir()) || holds_a_file(&entry.path()))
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

    /// For any command that runs here, once it is prepared.
    pub(super) fn sandbox(&self) -> &Confinement {
        match self {
            Self::Isolated { tree, .. } => tree.sandbox(),
            Self::Checkout(checkout) => &checkout.sandbox,
        }
    }

    /// The variables for a command here: `env`, and what leads it to this workspace's code.
    pub(super) fn env(&self, env: &[(String, String)]) -> Vec<(String, String)> {
        match self {
            Self::Isolated { tree, .. } => tree.env(env),
            Self::Checkout(_) => env.to_vec(),
        }
    }

    pub(super) async fn prepare(&mut self, job: &Job, item: ItemContext<'_>) -> Result<()> {
        let tree = match self {
            Self::Isolated { tree, .. } => tree,
            Self::Checkout(checkout) => return checkout.prepare(&job.rules, &job.progress),
        };
        let (emit, launch) = (item.emit.clone(), job.launch);
        tree.report_to(move |text| emit(EventKind::Activity { launch, text }));
        tree.expire_installs(job.progress.head.as_deref().map_or_else(|| base(&job.progress), Ok)?).await?;
        match &job.progress.head {
            // If the work so far broke the set-up, the agent is the one to mend it, and the gate will tell.
            Some(head) => tree.try_prepare(head, &job.rules.worktree, &job.env, item.cancel).await.map(drop),
            None => tree.prepare(base(&job.progress)?, &job.rules.worktree, &job.env, item.cancel).await,
        }
    }

    /// `None` for the checkout, where nothing could be done again.
    pub(super) fn hold_folder(&self) -> Option<HeldFolder> {
        let Self::Isolated { tree, .. } = self else { return None };
        let view =
            tree.sandbox().view.clone().filter(|view| !view.layers.is_empty() && view.scratch.exists());
        Some(HeldFolder { folder: File::open(tree.cwd()).ok()?, path: tree.cwd().into(), view })
    }

    pub(super) async fn changes_only_tests(&self, job: &Job, progress: &Progress) -> Result<bool> {
        let (Self::Isolated { tree, .. }, Some(head)) = (self, &progress.head) else { return Ok(false) };
        let matcher = Matcher::new(&job.rules.tests)?;
        Ok(tree.changed_paths(base(progress)?, head).await?.iter().all(|path| matcher.is_test_file(path)))
    }

    pub fn is_checkout(&self) -> bool {
        matches!(self, Self::Checkout(_))
    }

    /// Makes the work so far a commit, from which any workspace can go on. Gives the reason why a
    /// promise cannot stand, if the agent's use of git left other files than it meant to.
    pub(super) async fn keep(
        &mut self,
        job: &Job,
        item: ItemContext<'_>,
        outcome: &mut Outcome,
        is_promised: bool,
    ) -> Result<Option<Conclusion>> {
        let Self::Isolated { tree, changed } = self else { return Ok(None) };
        let progress = &mut outcome.progress;
        let message = format!("{}: {}", job.key.id(), job.title);
        let checkpoint = tree.checkpoint(base(progress)?, &job.rules.own_files, &message).await?;
        tree.keep(&job.key, &checkpoint).await?;
        *changed = checkpoint.changed;
        if outcome.commit_message.is_none() {
            outcome.commit_message = AgentMessage::new(&process::mask(&checkpoint.last_message), false);
        }
        progress.head = if checkpoint.empty { None } else { Some(checkpoint.commit.clone()) };
        progress.conflicts.extend(checkpoint.conflicts.iter().cloned());
        progress.gate = job.rules.gate.as_ref().map(|gate| gate.run.clone());
        if progress.gate.is_some() {
            progress.strays = tree.ready_for_gate(&job.rules.worktree).await?;
        }
        let label = job.key.label();
        let warn = |text| (item.emit)(EventKind::Notice { level: Level::Warning, text });
        if let Stash::Abandoned(commit) = &checkpoint.stash {
            let name = tree.save(&job.key, commit).await?;
            warn(format!(
                "{label} left changes in its stash, which do not land; `git stash apply {name}` brings them back"
            ));
        }
        if !job.rules.may_repeat
            && let Some(commit) = checkpoint.left_commit.as_ref()
        {
            let name = tree.save(&job.key, commit).await?;
            // An agent that has been told, and has other work to show, means it.
            if is_promised && (checkpoint.empty || !progress.has_left_a_commit) {
                progress.has_left_a_commit = true;
                return Ok(Some(left_a_commit(commit)));
            }
            warn(format!(
                "{label} moved away from a commit of its own, which does not land; it is kept as {name}"
            ));
        }
        Ok(if is_promised { objection(&checkpoint, job.rules.may_repeat) } else { None })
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

    /// Which files are checks, and what the item has done to them since it began.
    pub(super) async fn check_changes(
        &mut self,
        rules: &Rules,
        progress: &Progress,
    ) -> Result<(Checks, Vec<FileChange>)> {
        let (tree, head) = match (self, &progress.head) {
            (Self::Checkout(checkout), _) => return checkout.check_changes(rules),
            (Self::Isolated { tree, .. }, Some(head)) if rules.watches_checks() => (tree, head),
            _ => return Ok((Checks::none(&rules.tests)?, Vec::new())),
        };
        let gate = rules.gate.as_ref().map(|gate| gate.run.as_str());
        let now = Checks::in_folder(tree.cwd(), &rules.tests, gate, |_| None)?;
        let files = tree.check_changes(base(progress)?, head, &now).await?;
        // A script that the gate no longer runs is one of the old checks all the same.
        let as_it_was =
            |path: &str| files.iter().find(|file| file.path == path).map(|file| file.before.clone());
        let checks = Checks::in_folder(tree.cwd(), &rules.tests, gate, as_it_was)?;
        if checks.runs_the_same(&now) {
            return Ok((checks, files));
        }
        let files = tree.check_changes(base(progress)?, head, &checks).await?;
        Ok((checks, files))
    }

    /// The checks as they are now become those that later work is held against.
    pub(super) fn forget_checks(&self) {
        if let Self::Checkout(checkout) = self {
            let _ = std::fs::remove_file(&checkout.tests_file);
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

/// An agent that `only_judges` others' work may stash and check out as it likes.
fn objection(checkpoint: &Checkpoint, only_judges: bool) -> Option<Conclusion> {
    if only_judges {
        return None;
    }
    if checkpoint.stash == Stash::Restored {
        let detail =
            "Only the files land, never the stash. Your work is back in the files now: check it, and finish.";
        return Some(Conclusion::unfinished("the work was left in `git stash`", detail));
    }
    if checkpoint.went_back && !checkpoint.changed {
        let detail = "Commits that are on the branch stay, so the files are back as they were. \
                      To take a commit back, use `git revert`.";
        return Some(Conclusion::unfinished(
            "HEAD was moved to an older commit, and no work was done",
            detail,
        ));
    }
    None
}

fn left_a_commit(commit: &str) -> Conclusion {
    let detail = format!(
        "Only the files as you leave them land, and they lack the work of your commit {commit:.12}, since HEAD \
         was moved away from it. To bring it back, run `git merge --squash {commit}`, and do not switch \
         branches afterwards. If you meant to drop it, finish without it."
    );
    Conclusion::unfinished("a commit was left behind", detail)
}

fn base(progress: &Progress) -> Result<&str> {
    progress
        .base
        .as_deref()
        .ok_or_else(|| Diagnostic::error("a job for a worktree names no commit to start from"))
}
