//! Every file that an item changed, commit by commit. The lines of each are asked for separately.

use serde::Serialize;

use super::work::{ItemWork, WorkState};
use crate::model::diagnostic::Result;
use crate::system::git::{CommitFile, Repo, TreeEntry, files_of};
use crate::verify::test_guard::Matcher;
use crate::workspace::merge::lock_files;

#[derive(Debug, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct CommitChanges {
    commit: String,
    state: WorkState,
    /// The commit, or the branch that keeps it.
    name: String,
    files: Vec<ChangedFile>,
}

#[derive(Debug, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
struct ChangedFile {
    /// From the project's root.
    path: String,
    renamed_from: Option<String>,
    kind: ChangedFileKind,
    /// Such as "new" or "now executable"; none if only its contents changed.
    note: Option<&'static str>,
    /// The ids of its contents before and after; none where it is absent, or is a repository.
    old: Option<String>,
    new: Option<String>,
    /// None for a binary file.
    added: Option<usize>,
    removed: Option<usize>,
}

/// In the order in which they are listed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "snake_case")]
enum ChangedFileKind {
    /// A file of tests that lost lines.
    ChangedTest,
    Plain,
    Lock,
}

/// Work that has not landed comes first, since that is what a person decides on.
pub fn changes(repo: &Repo, mut work: Vec<ItemWork>, tests: &Matcher) -> Result<Vec<CommitChanges>> {
    work.sort_by_key(|each| each.state == WorkState::Landed);
    let read = |ItemWork { commit, state, name }| {
        let files = files_of(repo, &commit)?.into_iter();
        let mut files: Vec<_> = files.map(|file| ChangedFile::new(repo, file, tests)).collect();
        files.sort_by_key(|file| file.kind);
        Ok(CommitChanges { commit, state, name, files })
    };
    work.into_iter().map(read).collect()
}

impl ChangedFile {
    fn new(repo: &Repo, file: CommitFile, tests: &Matcher) -> Self {
        let path = repo.relative(&file.path);
        let kind = if lock_files::is_one(&path) {
            ChangedFileKind::Lock
        } else if file.removed.is_some_and(|lines| lines > 0) && tests.is_test_file(&path) {
            ChangedFileKind::ChangedTest
        } else {
            ChangedFileKind::Plain
        };
        Self {
            path,
            renamed_from: file.renamed_from.as_deref().map(|from| repo.relative(from)),
            kind,
            note: note(&file.old, &file.new),
            old: contents_id(file.old),
            new: contents_id(file.new),
            added: file.added,
            removed: file.removed,
        }
    }
}

fn contents_id(entry: TreeEntry) -> Option<String> {
    if entry.is_absent() || entry.is_repository() { None } else { Some(entry.id) }
}

fn note(old: &TreeEntry, new: &TreeEntry) -> Option<&'static str> {
    match new.mode.as_str() {
        _ if new.is_absent() => Some("deleted"),
        _ if new.is_repository() => Some("submodule"),
        "120000" => Some("symlink"),
        "100755" if old.is_absent() => Some("new, executable"),
        _ if old.is_absent() => Some("new"),
        _ if old.mode == new.mode => None,
        "100755" => Some("now executable"),
        _ => Some("now a plain file"),
    }
}
