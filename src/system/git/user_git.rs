//! The user's git folder, and what a workspace takes over from it.

use std::path::{Path, PathBuf};

use super::Git;
use super::refs::{self, Refs};
use crate::model::diagnostic::Result;

const SHOWN_REFS: [&str; 5] = ["refs/heads/", "refs/remotes/", "refs/tags/", "refs/notes/", "refs/replace/"];

/// Settings that a conditional include may give, although its condition holds only in the checkout.
const FROM_ANY_FILE: [&str; 6] = ["user.", "author.", "committer.", "gpg.", "commit.", "core.sshcommand"];

/// Settings that describe the user's own git folder and index.
const NOT_CARRIED: [&str; 15] = [
    "include.",
    "includeif.",
    "index.",
    "lfs.storage",
    "maintenance.",
    "core.bare",
    "core.fsmonitor",
    "core.hookspath",
    "core.ignorestat",
    "core.repositoryformatversion",
    "core.splitindex",
    "core.worktree",
    "extensions.refstorage",
    "extensions.relativeworktrees",
    "extensions.worktreeconfig",
];

/// A checkout of the user's, or one of its submodules.
#[derive(Debug)]
pub struct UserGit {
    pub top: PathBuf,
    /// This checkout's own git folder.
    pub folder: PathBuf,
    /// The one that it shares with its linked worktrees.
    pub common: PathBuf,
    /// What a workspace's git folder is to say too, in order.
    pub settings: Vec<(String, String)>,
}

impl UserGit {
    pub fn open(top: &Path) -> Result<Self> {
        let folder = refs::git_folder(top);
        let common = folder.join(refs::text_of(&folder.join("commondir")));
        let common = common.canonicalize().unwrap_or(common);
        let listing = Git::at(top).args(["config", "--list", "--show-scope", "-z"]).text()?;
        let mut user = Self { top: top.into(), folder, common, settings: Vec::new() };
        let mut records = listing.split('\0');
        while let (Some(scope), Some(setting)) = (records.next(), records.next()) {
            let (name, value) = setting.split_once('\n').unwrap_or((setting, "true"));
            user.take_setting(matches!(scope, "local" | "worktree"), name, value);
        }
        Ok(user)
    }

    fn take_setting(&mut self, is_local: bool, name: &str, value: &str) {
        let is_among = |starts: &[&str]| starts.iter().any(|start| name.starts_with(start));
        if is_among(&NOT_CARRIED) || !is_local && !is_among(&FROM_ANY_FILE) {
            return;
        }
        let is_address = name.starts_with("remote.") && name.ends_with("url");
        let value = if is_address && (value.starts_with("./") || value.starts_with("../")) {
            self.top.join(value).display().to_string()
        } else {
            value.into()
        };
        self.settings.push((name.into(), value));
    }

    pub fn objects(&self) -> PathBuf {
        self.common.join("objects")
    }

    /// Its branches, remote branches and tags as they are now. The stash is not among them.
    pub fn refs(&self) -> Result<Refs> {
        refs::list(&self.common, &SHOWN_REFS)
    }

    pub fn is_on(&self, name: &str) -> bool {
        let last = self.settings.iter().rfind(|(found, _)| found == name);
        last.is_some_and(|(_, value)| matches!(value.to_lowercase().as_str(), "true" | "yes" | "on" | "1"))
    }

    /// The patterns of a sparse checkout; empty for a full one.
    pub fn sparse_patterns(&self) -> String {
        if !self.is_on("core.sparsecheckout") {
            return String::new();
        }
        refs::text_of(&self.folder.join("info/sparse-checkout"))
    }
}
