//! Turning whatever an agent left in its worktree into one commit.

use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use super::folder::Folder;
use super::{caches, in_place};
use crate::model::diagnostic::Result;
use crate::system::fs::remove;
use crate::system::git::{Difference, differences, one_line, path_from, records};

const MAX_SUBJECTS: &str = "--max-count=50";
const MAX_STRAYS: usize = 50;

#[derive(Clone, Debug, PartialEq)]
pub struct Checkpoint {
    /// One commit on top of the base. Its body lists the subjects of the agent's own commits.
    pub commit: String,
    pub tree: String,
    /// It differs from what the agent was given.
    pub changed: bool,
    /// It does not differ from the base.
    pub empty: bool,
}

impl Folder {
    pub fn checkpoint(&mut self, base: &str, own_files: &[String], message: &str) -> Result<Checkpoint> {
        if !self.path.is_dir() {
            self.reset(&self.at.clone())?;
        }
        self.remove_stale_locks();
        let staged = self.stage_everything(base)?;
        for file in &staged {
            self.notice(&file.path, file.old.is_absent())?;
        }
        let own: Vec<PathBuf> = own_files.iter().map(|file| self.repo.prefix().join(file)).collect();
        let is_own = |path: &Path| {
            path.iter().any(|part| part == ".ralph-flow") || own.iter().any(|own| path.starts_with(own))
        };
        let (unwanted, work): (Vec<_>, Vec<_>) = staged
            .iter()
            .partition(|file| is_own(&file.path) || self.provisions.hold(&file.path, file.old.is_absent()));
        self.unstage(&unwanted)?;
        self.restore(unwanted.into_iter().filter(|file| is_own(&file.path)))?;

        let tree = self.git().arg("write-tree").text()?;
        let empty = work.is_empty();
        let changed = if self.at == base { !empty } else { tree != self.repo.tree_of(&self.at)? };
        let message = format!("{}\n\n{}", one_line(message), self.subjects(base));
        let commit = self.repo.draft_commit(&tree, base, &message)?;
        // The gate then sees a clean checkout, as it does in the merge queue.
        self.git().args(["update-ref", "--no-deref", "HEAD", &commit]).run()?;
        self.at.clone_from(&commit);
        Ok(Checkpoint { commit, tree, changed, empty })
    }

    /// Ignored files and empty folders, without caches. With packages that no setup would install
    /// elsewhere there are none, as the gate can then pass in this worktree alone.
    pub fn strays(&self, has_setup: bool) -> Result<Vec<String>> {
        let paths = self.unrecorded()?;
        if !has_setup && paths.iter().any(|path| caches::holds_packages(&self.path.join(path))) {
            return Ok(Vec::new());
        }
        let is_stray = |path: &&PathBuf| !in_place::is_nobodys_work(&self.path.join(path), true);
        Ok(paths.iter().filter(is_stray).take(MAX_STRAYS).map(|path| self.repo.relative(path)).collect())
    }

    /// Where the agent wrote, since `start`, what a checkpoint cannot hold. Builds write ignored
    /// files all the time, so those count only when the checkpoint `is_empty`.
    pub fn left_behind(&self, start: SystemTime, is_empty: bool) -> Result<Vec<String>> {
        let mut paths = if is_empty { self.unrecorded()? } else { Vec::new() };
        paths.retain(|path| !self.provisions.hold(path, true));
        if self.path.join(".gitmodules").exists() {
            let ask = ["diff", "-z", "--name-only", "--ignore-submodules=untracked"];
            let edited = self.git().args(ask).bytes()?;
            paths.extend(records(&edited).map(path_from).filter(|path| self.path.join(path).is_dir()));
        }
        paths.retain(|path| in_place::was_written(&self.path.join(path), start));
        Ok(paths.iter().take(MAX_STRAYS).map(|path| self.repo.relative(path)).collect())
    }

    fn unrecorded(&self) -> Result<Vec<PathBuf>> {
        let listing = self.git().args(["ls-files", "-z", "--others", "--directory"]).bytes()?;
        Ok(records(&listing).map(path_from).collect())
    }

    /// Scaffolding tools run `git init` in the folders that they make. Git would refuse such a
    /// folder or record a bare pointer to it, so it becomes ordinary files.
    fn stage_everything(&self, base: &str) -> Result<Vec<Difference>> {
        let stage = || {
            self.git().args(["add", "-A"]).run()?;
            let ask = ["diff-index", "--cached", "-z", "--raw", "--no-renames", base, "--"];
            self.git().args(ask).bytes().map(|raw| differences(&raw))
        };
        let staged = stage().or_else(|_| {
            let untracked = self.git().args(["ls-files", "-z", "--others", "--exclude-standard"]).bytes()?;
            for folder in records(&untracked).filter(|path| path.ends_with(b"/")) {
                remove(&self.path.join(path_from(folder)).join(".git"))?;
            }
            stage()
        })?;
        let nested: Vec<_> =
            staged.iter().filter(|file| file.new.is_repository() && !file.old.is_repository()).collect();
        let adds_submodule = staged.iter().any(|file| file.path == Path::new(".gitmodules"));
        if nested.is_empty() || adds_submodule {
            return Ok(staged);
        }
        for folder in &nested {
            remove(&self.path.join(&folder.path).join(".git"))?;
        }
        self.unstage(&nested)?;
        stage()
    }

    fn unstage(&self, files: &[&Difference]) -> Result<()> {
        if files.is_empty() {
            return Ok(());
        }
        let mut entries = Vec::new();
        for Difference { path, old, .. } in files {
            entries.extend(format!("{} {}\t", old.mode, old.id).bytes());
            entries.extend(path.as_os_str().as_bytes());
            entries.push(0);
        }
        self.git().args(["update-index", "-z", "--index-info"]).input(entries).run()
    }

    /// Puts unstaged files back on disk, so that the gate judges exactly what will land.
    fn restore<'a>(&self, files: impl Iterator<Item = &'a Difference>) -> Result<()> {
        let (added, altered): (Vec<_>, Vec<_>) = files.partition(|file| file.old.is_absent());
        for file in added {
            remove(&self.path.join(&file.path))?;
        }
        if altered.is_empty() {
            return Ok(());
        }
        self.git()
            .args(["checkout-index", "-f", "-u", "--"])
            .args(altered.iter().map(|file| &file.path))
            .run()
    }

    /// A line for each commit that agents made for this item, in this launch and earlier ones.
    fn subjects(&self, base: &str) -> String {
        let earlier = (self.at != base).then(|| self.repo.tree_and_body(&self.at).ok()).flatten();
        let mut lines: Vec<String> =
            earlier.iter().flat_map(|(_, body)| body.lines()).map(String::from).collect();
        if !self.head_is_unmoved() {
            let ask = [
                "rev-list",
                "--reverse",
                "--first-parent",
                "--no-commit-header",
                "--format=%s",
                MAX_SUBJECTS,
            ];
            // They are a courtesy: a HEAD that the agent wrecked must not cost its work.
            let log = self.git().args(ask).args(["HEAD", "--not", &self.at, "--"]).text().unwrap_or_default();
            lines.extend(log.lines().map(|subject| format!("- {}", one_line(subject))));
        }
        lines.into_iter().map(|line| line + "\n").collect()
    }
}
