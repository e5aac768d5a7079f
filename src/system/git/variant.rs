//! A commit that takes some files from another, for a gate to run on.

use std::os::unix::ffi::OsStrExt;
use std::path::{Component, Path, PathBuf};

use super::Repo;
use crate::model::diagnostic::{Diagnostic, Result};

/// `onto` with other contents for `files`, whose paths are from the project's root: the text that is
/// given, or else whatever `other` has there.
pub fn variant(repo: &Repo, onto: &str, other: &str, files: &[(String, Option<String>)]) -> Result<String> {
    let differences = repo.changed_files(onto, other)?;
    let mut entries = Vec::new();
    for (name, text) in files {
        let path = from_top(repo.prefix(), name);
        let difference = differences.iter().find(|file| file.path == path);
        let entry = match (text, difference) {
            (None, None) => continue,
            (None, Some(file)) => format!("{} {}", file.new.mode, file.new.id),
            (Some(text), _) => {
                let id = repo.git().args(["hash-object", "-w", "--stdin"]).input(text.clone()).text()?;
                let is_program = difference
                    .is_some_and(|file| [&file.old, &file.new].iter().any(|side| side.mode == "100755"));
                format!("{} {id}", if is_program { "100755" } else { "100644" })
            }
        };
        entries.extend([entry.as_bytes(), b"\t", path.as_os_str().as_bytes(), b"\0"].concat());
    }
    repo.draft_commit(&tree_with(repo, onto, entries)?, onto, "A variant for the gate")
}

/// The tree of `onto` with these `entries`, each `MODE ID<tab>PATH` and a NUL.
pub(super) fn tree_with(repo: &Repo, onto: &str, entries: Vec<u8>) -> Result<String> {
    let scratch = tempfile::tempdir()
        .map_err(|error| Diagnostic::io("create a folder in", &std::env::temp_dir(), &error))?;
    let git = || {
        let git = repo.git().env("GIT_INDEX_FILE", scratch.path().join("index"));
        git.setting("core.splitIndex=false").setting("core.sparseCheckout=false")
    };
    git().args(["read-tree", onto]).run()?;
    git().args(["update-index", "-z", "--index-info"]).input(entries).run()?;
    git().arg("write-tree").text()
}

fn from_top(prefix: &Path, name: &str) -> PathBuf {
    let mut path = prefix.to_owned();
    for part in Path::new(name).components() {
        if part == Component::ParentDir {
            path.pop();
        } else {
            path.push(part);
        }
    }
    path
}
