//! Turning whatever an agent left in its workspace into one commit.

use std::path::{Path, PathBuf};
use std::time::SystemTime;

use super::folder::Folder;
use super::{caches, confinement, history, in_place};
use crate::model::diagnostic::Result;
use crate::model::text::one_line;
use crate::system::fs::remove;
use crate::system::git::refs::Refs;
use crate::system::git::{Difference, Repo, differences};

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
    /// That of the last commit that the agent made in this launch. Empty if it made none.
    pub last_message: String,
    /// The branches and tags that the agent made.
    pub refs: Refs,
    /// Files that hold conflict markers, as the agent worked on an older commit.
    pub conflicts: Vec<String>,
    pub stash: Stash,
    /// The agent moved HEAD to a commit before the base. What that took from the files is back.
    pub went_back: bool,
    /// A commit of the agent's that HEAD has left, and whose work is not in the files.
    pub left_commit: Option<String>,
}

/// What became of work that the agent left in its stash.
#[derive(Clone, Debug, PartialEq)]
pub enum Stash {
    Empty,
    /// It was all that the agent did, so it is back in the files, which the agent has not seen so.
    Restored,
    /// The agent went on without it. This commit holds it.
    Abandoned(String),
}

/// The work that is in the engine's index.
struct Staged {
    tree: String,
    /// It differs from what the agent was given.
    changed: bool,
    /// How it differs from the base.
    files: Vec<Difference>,
}

impl Folder {
    pub fn checkpoint(&mut self, base: &str, own_files: &[String], message: &str) -> Result<Checkpoint> {
        if !self.path.is_dir() {
            self.reset(&self.at.clone())?;
        } else if !self.engine().index().exists() {
            self.renew_index()?;
        }
        let commits = history::commits(self, base)?;
        history::restore_left_out(&self.repository)?;
        self.stage_added_by_force()?;
        self.repository.stage_moved_submodules()?;
        let mut conflicts = Vec::new();
        if let Some(older) = &commits.went_back_to {
            self.stage_everything(base)?;
            conflicts = history::bring_forward(self, older, base)?;
        }
        let mut staged = self.stage_work(base, own_files)?;
        let mut stash = Stash::Empty;
        if let Some(entry) = self.repository.agent.stash() {
            if staged.changed {
                if self.repository.agent.export(self.engine(), &entry, &self.at).is_ok() {
                    stash = Stash::Abandoned(entry);
                }
            } else if let Ok(clashes) = history::apply_stash(self, &entry) {
                conflicts.extend(clashes);
                staged = self.stage_work(base, own_files)?;
                if staged.changed {
                    stash = Stash::Restored;
                }
            }
        }
        let refs = history::export_new_refs(self);

        let message = format!("{}\n\n{}", one_line(message), self.body(base, &commits.subjects));
        let Staged { tree, changed, files } = staged;
        let empty = files.is_empty();
        let commit = self.repo.draft_commit(&tree, base, &message)?;
        self.repo.recent.note_changes(base, &commit, files);
        let is_work = |path: &Path| !is_own(&self.repo, own_files, path) && !self.provisions.hold(path, true);
        let left_commit = history::left_commit(self, base, &commit, is_work);
        // The gate then sees a clean checkout, as it does in the merge queue.
        self.repository.hand_over(&commit)?;
        self.at.clone_from(&commit);
        Ok(Checkpoint {
            commit,
            tree,
            changed,
            empty,
            last_message: commits.last_message,
            refs,
            conflicts,
            stash,
            went_back: commits.went_back_to.is_some(),
            left_commit,
        })
    }

    /// What a gate sees here and will not see elsewhere: ignored files and empty folders, without
    /// caches. With packages that only this workspace has there is none, as the gate can pass nowhere else.
    pub fn strays(&self, has_setup: bool) -> Result<Vec<String>> {
        let (layers, paths): (Vec<_>, Vec<_>) =
            self.unrecorded()?.into_iter().partition(|path| confinement::is_layer(self, path));
        let is_changed_layer = |path: &PathBuf| {
            caches::holds_packages(&self.repo.top().join(path)) && confinement::has_installed(self, path)
        };
        let is_ours_alone = |path: &PathBuf| {
            caches::holds_packages(&self.path.join(path)) && !self.provisions.is_as_shared(&self.path, path)
        };
        if !has_setup && (paths.iter().any(is_ours_alone) || layers.iter().any(is_changed_layer)) {
            return Ok(Vec::new());
        }
        let files = paths.iter().filter(|path| !in_place::is_nobodys_work(&self.path.join(path), true));
        let mut strays: Vec<String> = files.take(MAX_STRAYS).map(|path| self.repo.relative(path)).collect();
        for submodule in self.repository.edited_submodules() {
            strays.push(format!("the edits in {}", self.repo.relative(&submodule)));
        }
        Ok(strays)
    }

    /// Where the agent wrote, since `start`, what a checkpoint cannot hold. Builds write ignored
    /// files all the time, so those count only when the checkpoint `is_empty`.
    pub fn left_behind(&self, start: SystemTime, is_empty: bool) -> Result<Vec<String>> {
        let mut paths = if is_empty { self.unrecorded()? } else { Vec::new() };
        paths.retain(|path| !self.provisions.hold(path, true));
        paths.extend(self.repository.foreign_submodules().map(Path::to_owned));
        paths.retain(|path| in_place::was_written(&self.path.join(path), start));
        paths.extend(self.repository.edited_submodules());
        Ok(paths.iter().take(MAX_STRAYS).map(|path| self.repo.relative(path)).collect())
    }

    pub fn unrecorded(&self) -> Result<Vec<PathBuf>> {
        self.engine().files(&["--others", "--directory"])
    }

    /// Stages all but the flow's own files and the provisions.
    fn stage_work(&mut self, base: &str, own_files: &[String]) -> Result<Staged> {
        let staged = self.stage_everything(base)?;
        for file in &staged {
            self.notice(&file.path, file.old.is_absent())?;
        }
        let is_own = |path: &Path| is_own(&self.repo, own_files, path);
        let (unwanted, work): (Vec<_>, Vec<_>) = staged
            .iter()
            .partition(|file| is_own(&file.path) || self.provisions.hold(&file.path, file.old.is_absent()));
        self.unstage(&unwanted)?;
        self.restore(unwanted.into_iter().filter(|file| is_own(&file.path)))?;

        let tree = self.engine().write_tree()?;
        let changed = if self.at == base { !work.is_empty() } else { tree != self.repo.tree_of(&self.at)? };
        Ok(Staged { tree, changed, files: work.into_iter().cloned().collect() })
    }

    /// The one thing that the agent's index decides: which ignored files are meant to land.
    fn stage_added_by_force(&self) -> Result<()> {
        let mut paths = self.repository.agent.ignored_in_index(self.engine());
        paths.retain(|path| {
            let file = self.path.join(path);
            let is_behind_a_link =
                file.parent().is_none_or(|folder| folder.canonicalize().ok().as_deref() != Some(folder));
            let is_file = file.symlink_metadata().is_ok_and(|found| !found.is_dir());
            is_file && !is_behind_a_link && !self.provisions.hold(path, true)
        });
        self.engine().on_paths(&["update-index", "--add", "--replace"], &paths)
    }

    /// Scaffolding tools run `git init` in the folders that they make. Git would refuse such a
    /// folder or record a bare pointer to it, so it becomes ordinary files.
    fn stage_everything(&self, base: &str) -> Result<Vec<Difference>> {
        let stage = || {
            self.engine().stage()?;
            let ask = ["diff-index", "--cached", "-z", "--raw", "--no-renames", "--ignore-submodules=none"];
            self.engine().git().args(ask).args([base, "--"]).bytes().map(|raw| differences(&raw))
        };
        let staged = stage().or_else(|_| {
            for path in self.engine().files(&["--others", "--exclude-standard"])? {
                remove(&self.path.join(path).join(".git"))?;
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
        let entries = files.iter().map(|file| (file.path.as_path(), &*file.old.mode, &*file.old.id));
        self.engine().set_entries(entries)
    }

    /// Puts unstaged files back on disk, so that the gate judges exactly what will land.
    fn restore<'a>(&self, files: impl Iterator<Item = &'a Difference>) -> Result<()> {
        let mut altered = Vec::new();
        for file in files {
            if file.old.is_absent() {
                remove(&self.path.join(&file.path))?;
            } else {
                altered.push(file.path.clone());
            }
        }
        self.engine().on_paths(&["checkout-index", "-f", "-u"], &altered)
    }

    /// A line for each commit that agents made for this item, in this launch and earlier ones.
    fn body(&self, base: &str, subjects: &[String]) -> String {
        let earlier = if self.at == base { None } else { self.repo.tree_and_body(&self.at).ok() };
        let earlier = earlier.iter().flat_map(|(_, body)| body.lines()).map(|line| format!("{line}\n"));
        earlier.chain(subjects.iter().map(|subject| format!("- {subject}\n"))).collect()
    }
}

fn is_own(repo: &Repo, own_files: &[String], path: &Path) -> bool {
    path.iter().any(|part| part == ".ralph-flow")
        || own_files.iter().any(|own| path.starts_with(repo.prefix().join(own)))
}
