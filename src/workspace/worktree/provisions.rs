//! The record of what `share`, `copy` and `setup` put in a workspace. That stays there, and never lands.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;

use serde::{Deserialize, Serialize};

use super::{caches, python};
use crate::model::diagnostic::{Diagnostic, Result};
use crate::model::hash;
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
    /// The command whose files those are.
    pub(super) made_by: Option<String>,
    pub empty_folders: BTreeSet<String>,
    pub(super) copied: BTreeSet<String>,
    pub(super) caches: BTreeSet<String>,
    /// A folder that lies beside the workspace has its absolute path here.
    pub(super) shared: BTreeMap<String, Copied>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(super) installs: Vec<Install>,
    /// Whether the ignore file lists all of the above.
    #[serde(skip)]
    pub(super) is_excluded: bool,
}

/// The [`fingerprint`]s of a shared folder and of its copy, when that was made.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Copied {
    pub source: u64,
    pub copy: u64,
    pub is_layer: bool,
}

/// What an agent installed in a dependency folder, and later items may need.
#[derive(Serialize, Deserialize)]
pub struct Install {
    pub folder: String,
    pub parts: BTreeSet<String>,
    /// The commit that its work started from, if that work changes a manifest.
    pub since: Option<String>,
    /// It is to be undone.
    #[serde(skip)]
    pub is_spent: bool,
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
        self.version = VERSION;
        self.is_excluded = false;
        let path = worktree.with_added_extension("json");
        if self.setup.is_none()
            && self.kept().next().is_none()
            && self.shared.is_empty()
            && self.installs.is_empty()
        {
            return remove(&path);
        }
        write_atomic(&path, &serde_json::to_vec(self).unwrap_or_default())
    }

    pub(super) fn kept(&self) -> impl Iterator<Item = &String> {
        let shared = self.shared.keys().filter(|name| Path::new(name).is_relative());
        self.made.iter().chain(&self.copied).chain(&self.caches).chain(shared)
    }

    /// Whether `path` is a shared folder in which nothing has been installed since it was copied.
    pub fn is_as_shared(&self, worktree: &Path, path: &Path) -> bool {
        let copied = self.shared.get(path.to_string_lossy().trim_end_matches('/'));
        copied.is_some_and(|copied| copied.copy == fingerprint(&worktree.join(path)))
    }

    /// Whether a change to `path` is none of the agent's work.
    pub fn hold(&self, path: &Path, is_new: bool) -> bool {
        let is_under =
            |set: &BTreeSet<String>| path.ancestors().any(|part| set.contains(&*part.to_string_lossy()));
        is_under(&self.copied)
            || path.ancestors().any(|part| self.shared.contains_key(&*part.to_string_lossy()))
            || is_new && (caches::is_in_cache(path) || is_under(&self.made) || is_under(&self.caches))
    }
}

/// Changes when a package is installed in a dependency folder or removed from it, and not when tests
/// write their caches there. Package managers name a folder for each, or keep a list beside them.
pub fn fingerprint(folder: &Path) -> u64 {
    let listed =
        [folder.to_owned(), folder.join("composer")].into_iter().chain(python::site_packages(folder));
    let mut sum = 0_u64;
    for entry in listed.flat_map(fs::read_dir).flatten().flatten() {
        let name = entry.file_name().to_string_lossy().into_owned();
        // Most entries are folders, which need no closer look.
        let is_file = entry.file_type().is_ok_and(|kind| kind.is_file());
        let seen = match is_file.then(|| entry.metadata()) {
            Some(Ok(file)) => format!("{name} {} {:?}", file.len(), file.modified().ok()),
            _ if name.starts_with('.') || name == "__pycache__" => continue,
            _ => name,
        };
        sum = sum.wrapping_add(hash::digest(seen.as_bytes()));
    }
    sum
}
