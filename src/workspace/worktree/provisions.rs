//! The record of what `worktree.copy` and `worktree.setup` put in a worktree. That stays there, and never lands.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

use serde::{Deserialize, Serialize};

use super::caches;
use crate::model::diagnostic::{Diagnostic, Result};
use crate::system::fs::{remove, write_atomic};

const VERSION: u32 = 1;

/// Stored beside the worktree. Paths are from its top.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Provisions {
    version: u32,
    /// The command and dependency files of the last setup that succeeded.
    pub(super) setup: Option<String>,
    pub(super) made: BTreeSet<String>,
    pub empty_folders: BTreeSet<String>,
    pub(super) copied: BTreeSet<String>,
    pub(super) caches: BTreeSet<String>,
    /// Whether the ignore file lists all of the above.
    #[serde(skip)]
    pub(super) is_excluded: bool,
}

impl Provisions {
    pub fn load(worktree: &Path) -> Result<Self> {
        let path = worktree.with_added_extension("json");
        // Without the record, setup merely runs again.
        let stored: Self = serde_json::from_slice(&fs::read(&path).unwrap_or_default()).unwrap_or_default();
        if stored.version > VERSION {
            let problem = format!("{} has version {}, from a newer ralph", path.display(), stored.version);
            return Err(Diagnostic::error(problem).help("upgrade ralph, or delete the folder that holds it"));
        }
        Ok(stored)
    }

    pub fn save(&mut self, worktree: &Path) -> Result<()> {
        (self.version, self.is_excluded) = (VERSION, false);
        let path = worktree.with_added_extension("json");
        if self.setup.is_none() && self.kept().next().is_none() {
            return remove(&path);
        }
        write_atomic(&path, &serde_json::to_vec(self).unwrap_or_default())
    }

    pub(super) fn kept(&self) -> impl Iterator<Item = &String> {
        self.made.iter().chain(&self.copied).chain(&self.caches)
    }

    /// Whether a change to `path` is none of the agent's work.
    pub fn hold(&self, path: &Path, is_new: bool) -> bool {
        let is_under =
            |set: &BTreeSet<String>| path.ancestors().any(|part| set.contains(&*part.to_string_lossy()));
        is_under(&self.copied)
            || is_new && (caches::is_in_cache(path) || is_under(&self.made) || is_under(&self.caches))
    }
}
