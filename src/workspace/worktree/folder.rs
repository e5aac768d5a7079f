//! A workspace on disk: where it is, who has it, and how it is put back in order.
//!
//! All that belongs to it lies beside its files as `NAME.*`, such as `NAME.git`, the engine's git folder.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::caches;
use super::places::home_of;
use super::provisions::Provisions;
use super::repository::Repository;
use crate::model::diagnostic::{Diagnostic, Result};
use crate::system::fs::{Lock, remove, write_atomic};
use crate::system::git::{EngineGit, Repo, safe_name};

/// How many runs of one project may be live at once.
const MAX_SPARES: usize = 256;

pub struct Folder {
    pub repo: Repo,
    /// The top of the files.
    pub path: PathBuf,
    pub repository: Repository,
    /// The commit that the files were last made to match.
    pub at: String,
    pub provisions: Provisions,
    /// Commands here run in a view, which mounts the checkout's dependency folders.
    pub has_view: bool,
}

impl Folder {
    pub fn take(repo: &Repo, name: &str) -> Result<Self> {
        let home = home_of(repo);
        fs::create_dir_all(&home).map_err(|error| {
            Diagnostic::io("create", &home, &error)
                .help("set XDG_CACHE_HOME to a folder with room for worktrees")
        })?;
        let home = home.canonicalize().unwrap_or(home);
        if home.starts_with(repo.top()) {
            // The home folder is itself the repository.
            write_atomic(&home.join(".gitignore"), b"*\n")?;
        }
        for spare in 1..=MAX_SPARES {
            let path =
                home.join(safe_name(&if spare == 1 { name.into() } else { format!("{name}_{spare}") }));
            if let Some(lock) = Lock::try_acquire(&path.with_added_extension("lock"))? {
                let engine_folder = path.with_added_extension("git");
                return Ok(Self {
                    repo: repo.clone(),
                    repository: Repository::open(repo.top(), path.clone(), engine_folder, Arc::new(lock))?,
                    provisions: Provisions::load(&path)?,
                    at: String::new(),
                    has_view: false,
                    path,
                });
            }
        }
        Err(Diagnostic::error(format!("every worktree in {} is in use", home.display()))
            .help("stop some of this project's runs with `ralph stop`"))
    }

    pub fn root(&self) -> PathBuf {
        self.path.components().chain(self.repo.prefix().components()).collect()
    }

    /// For what a sandbox keeps from one command to the next.
    pub fn scratch(&self) -> PathBuf {
        self.path.with_added_extension("scratch")
    }

    pub fn engine(&self) -> &EngineGit {
        &self.repository.engine
    }

    /// Undoes whatever an agent, a gate or a crash left, and checks out `commit`.
    pub fn reset(&mut self, commit: &str) -> Result<()> {
        self.renew_lock()?;
        let is_there = self.path.symlink_metadata().is_ok_and(|found| found.is_dir());
        if is_there && self.check_out(commit).is_ok() {
            return Ok(());
        }
        if is_there {
            // Before the caches go: a commit that does not exist is not the workspace's fault.
            self.repo.stored_tree_of(commit)?;
        }
        self.provisions = Provisions::default();
        self.provisions.save(&self.path)?;
        remove(&self.path)?;
        remove(&self.engine().folder)?;
        self.check_out(commit)
    }

    /// Makes the engine's git folder again, and leaves the files as they are.
    pub fn renew_index(&mut self) -> Result<()> {
        self.repository.engine.make_ready(&self.at)?;
        self.write_excludes()?;
        self.engine().git().args(["read-tree", &self.at]).run()
    }

    /// The lock's file goes with the cache, if somebody deletes that.
    fn renew_lock(&mut self) -> Result<()> {
        if self.engine().lock.is_ours() {
            return Ok(());
        }
        let taken = || Diagnostic::error(format!("another run has taken {}", self.path.display()));
        let lock = Lock::try_acquire(&self.path.with_added_extension("lock"))?.ok_or_else(taken)?;
        let engine_folder = self.engine().folder.clone();
        self.repository =
            Repository::open(self.repo.top(), self.path.clone(), engine_folder, Arc::new(lock))?;
        Ok(())
    }

    fn check_out(&mut self, commit: &str) -> Result<()> {
        self.repository.engine.make_ready(commit)?;
        self.write_excludes()?;
        self.repository.check_out(commit)?;
        let empty = self.provisions.empty_folders.iter().map(|folder| self.path.join(folder));
        for folder in empty.chain([self.root()]) {
            fs::create_dir_all(&folder).map_err(|error| Diagnostic::io("create", &folder, &error))?;
        }
        self.at = commit.into();
        Ok(())
    }

    /// Hides the provisions from `git add` and `git clean`.
    fn write_excludes(&mut self) -> Result<()> {
        let path = self.engine().excludes.clone();
        if self.provisions.is_excluded && path.exists() {
            return Ok(());
        }
        let mut text = self.repo.global_ignores();
        let kept = self.provisions.kept().map(|path| pattern_for(path));
        for line in caches::NAMES.into_iter().map(String::from).chain(kept) {
            text.push(b'\n');
            text.extend(line.bytes());
        }
        fs::write(&path, text).map_err(|error| Diagnostic::io("write", &path, &error))?;
        self.provisions.is_excluded = true;
        Ok(())
    }

    /// Hides new provisions from the agent's git too.
    pub fn hide_provisions(&mut self) -> Result<()> {
        if self.provisions.is_excluded {
            return Ok(());
        }
        self.write_excludes()?;
        self.repository.hand_over(&self.at)
    }

    /// Whether the commit has this file, or files in this folder.
    pub fn tracks(&self, path: &Path) -> Result<bool> {
        let pathspec = format!(":(literal){}", path.display());
        Ok(!self.engine().files(&["--", &pathspec])?.is_empty())
    }
}

/// The ignore pattern that matches only `path`.
fn pattern_for(path: &str) -> String {
    path.chars().fold(String::from("/"), |mut pattern, c| {
        if matches!(c, '*' | '?' | '[' | '\\' | ' ') {
            pattern.push('\\');
        }
        pattern.push(if c.is_control() { '?' } else { c });
        pattern
    })
}
