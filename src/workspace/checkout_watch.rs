//! Noticing what changes in the user's checkout during a run. An agent can write there by an
//! absolute path, and nothing tells that from the user's own edit, so both are named and left alone.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use chrono::{DateTime, Utc};

use super::view;
use super::worktree::{home_of, python};
use crate::system::fs::{Stamp, stamp};
use crate::system::git::{Repo, Target, path_from, records};

/// What an agent's `git -C CHECKOUT` could change, besides files, commits and the configuration.
const IN_GIT_FOLDER: [&str; 2] = ["hooks", "refs/stash"];

/// Where people send the run's own output.
const LOG_ENDINGS: [&str; 3] = [".log", ".out", ".jsonl"];

pub struct CheckoutWatch {
    repo: Repo,
    target: Target,
    /// What ralph itself writes there.
    own_files: Vec<PathBuf>,
    began: DateTime<Utc>,
    /// The commits that were there then.
    known: Vec<String>,
    stamps: BTreeMap<String, Option<Stamp>>,
    /// By its text, since git writes it afresh whenever a branch is deleted.
    config: Vec<u8>,
    told: BTreeSet<String>,
}

impl CheckoutWatch {
    /// `uncommitted` is what [`Repo::uncommitted`] has just given.
    pub fn start(repo: Repo, target: Target, own_files: Vec<PathBuf>, uncommitted: Vec<String>) -> Self {
        let known = [&Target::HEAD, &target].iter().filter_map(|each| repo.tip(each).ok()).collect();
        let (stamps, told) = Default::default();
        let config = config_of(&repo);
        let mut watch = Self { repo, target, own_files, began: Utc::now(), known, stamps, config, told };
        let in_git_folder = IN_GIT_FOLDER.map(|name| watch.in_git_folder(name));
        for name in uncommitted.into_iter().chain(in_git_folder) {
            watch.stamps.insert(name.clone(), watch.stamp(&name));
        }
        watch
    }

    /// The files that were edited or committed past the merge queue, each only the first time. This blocks.
    pub fn news(&mut self) -> Vec<String> {
        if view::is_on_for_all() {
            return Vec::new();
        }
        let mut changed = self.repo.uncommitted(&self.own_files);
        changed.retain(|name| !self.stamps.contains_key(name));
        changed.extend(
            self.stamps.iter().filter(|(name, was)| self.stamp(name) != **was).map(|it| it.0.clone()),
        );
        changed.extend(self.committed());
        if config_of(&self.repo) != self.config {
            changed.push(self.in_git_folder("config"));
        }
        changed.retain(|name| !LOG_ENDINGS.iter().any(|ending| name.ends_with(ending)));
        changed.retain(|name| self.told.insert(name.clone()));
        changed.sort();
        changed
    }

    /// Whether `pip install -e` in a worktree has reached a Python of which there is no private copy. This blocks.
    pub fn python_imports_a_worktree(&self) -> bool {
        let Ok(home) = home_of(&self.repo).canonicalize() else { return false };
        python::is_project(&self.repo.root()) && !python::imports_from(&home).is_empty()
    }

    fn committed(&self) -> Vec<String> {
        let ask = [
            "log",
            "-z",
            "--format=",
            "--name-only",
            "--no-renames",
            "--no-show-signature",
            "--ignore-missing",
        ];
        let log = self.repo.git().args(ask).args(["--invert-grep", "--grep=^Ralph-Flow: ", "--basic-regexp"]);
        let log = log.arg(format!("--max-age={}", self.began.timestamp()));
        let log = log.args(["HEAD", &self.target.reference(), "--not"]).args(&self.known).arg("--");
        let listing = log.bytes().unwrap_or_default();
        let is_own =
            |path: &PathBuf| self.own_files.iter().any(|own| self.repo.top().join(path).starts_with(own));
        records(&listing)
            .map(path_from)
            .filter(|path| !is_own(path))
            .map(|path| self.repo.relative(&path))
            .collect()
    }

    fn in_git_folder(&self, name: &str) -> String {
        let path = self.repo.git_folder().join(name);
        match path.strip_prefix(self.repo.top()) {
            Ok(inside) => self.repo.relative(inside),
            Err(_) => path.display().to_string(),
        }
    }

    fn stamp(&self, name: &str) -> Option<Stamp> {
        stamp(&self.repo.root().join(name))
    }
}

fn config_of(repo: &Repo) -> Vec<u8> {
    std::fs::read(repo.git_folder().join("config")).unwrap_or_default()
}
