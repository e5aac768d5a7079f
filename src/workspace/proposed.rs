//! Moves between an item's work, which is one commit on its base, and its pull request's branch, which
//! has a history that other people add to. Every call blocks.

use super::merge;
use crate::model::diagnostic::Result;
use crate::model::job::Progress;
use crate::system::git::Repo;

pub struct Work {
    pub base: String,
    pub head: String,
    /// The files that hold markers.
    pub conflicts: Vec<String>,
}

impl Work {
    /// All that the branch at `commit` proposes to the base branch at `tip`.
    pub fn of_branch(repo: &Repo, commit: &str, tip: &str) -> Result<Self> {
        let base = fork_point(repo, commit, tip)?;
        let head = repo.draft_commit(&repo.tree_of(commit)?, &base, &subject_of(repo, commit)?)?;
        Ok(Self { base, head, conflicts: Vec::new() })
    }

    pub fn of(progress: &Progress) -> Option<Self> {
        Some(Self { base: progress.base.clone()?, head: progress.head.clone()?, conflicts: Vec::new() })
    }

    pub fn put_in(self, progress: &mut Progress) {
        progress.base = Some(self.base);
        progress.head = Some(self.head);
        progress.conflicts = self.conflicts;
    }

    pub fn conflicts_with(&self, repo: &Repo, tip: &str) -> Result<bool> {
        Ok(self.base != tip && !repo.merge(&self.base, &self.head, &repo.tree_of(tip)?)?.conflicts.is_empty())
    }

    pub fn moved_to(&self, repo: &Repo, tip: &str, is_gated: bool) -> Result<Self> {
        let merged = merge::combine(repo, &self.base, &self.head, &repo.tree_of(tip)?, is_gated)?;
        let head = repo.restate(&self.head, &merged.tree, tip)?;
        Ok(Self { base: tip.into(), head, conflicts: merged.conflicts })
    }

    /// With what others have done to the branch, which was at `known` and is `now` elsewhere.
    pub fn with_pushes(
        &self,
        repo: &Repo,
        [known, now]: [&str; 2],
        tip: &str,
        is_gated: bool,
    ) -> Result<Self> {
        let own = repo.restate(&self.head, &repo.tree_of(&self.head)?, known)?;
        let merged = merge::combine(repo, known, &own, &repo.tree_of(now)?, is_gated)?;
        let base =
            if repo.is_ancestor(&self.base, now) { fork_point(repo, now, tip)? } else { self.base.clone() };
        let head = repo.restate(&self.head, &merged.tree, &base)?;
        Ok(Self { base, head, conflicts: merged.conflicts })
    }
}

/// What a branch that is at `now` should move to, so as to have the files of `built`, a commit on `base`.
///
/// It gets one more commit. Only if the work has moved to a later base, and nobody else has pushed, is
/// it replaced, so that the forge can still rebase it.
pub fn next_commit(repo: &Repo, now: &str, [base, built]: [&str; 2], is_shared: bool) -> Result<String> {
    let (tree, has_base) = (repo.tree_of(built)?, repo.is_ancestor(base, now));
    if has_base && tree == repo.tree_of(now)? {
        return Ok(now.into());
    }
    if !has_base && !is_shared {
        return Ok(built.into());
    }
    let parents = if has_base { vec![now] } else { vec![now, base] };
    repo.commit(&tree, &parents, &(format_of(repo, built, "%B")? + "\n"))
}

pub fn subject_of(repo: &Repo, commit: &str) -> Result<String> {
    format_of(repo, commit, "%s")
}

fn format_of(repo: &Repo, commit: &str, format: &str) -> Result<String> {
    let ask = ["rev-list", "--no-walk", "--no-commit-header", &format!("--format={format}"), commit, "--"];
    repo.git().args(ask).text()
}

fn fork_point(repo: &Repo, commit: &str, tip: &str) -> Result<String> {
    repo.git().args(["merge-base", "--end-of-options", commit, tip]).text()
}
