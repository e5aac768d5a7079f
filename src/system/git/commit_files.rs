//! The files that one commit changed, with their counts of lines.

use std::path::PathBuf;

use super::difference::TreeEntry;
use super::{Repo, path_from, records};
use crate::model::diagnostic::Result;

/// Its paths are from the top of the repository.
pub struct CommitFile {
    pub path: PathBuf,
    pub renamed_from: Option<PathBuf>,
    pub old: TreeEntry,
    pub new: TreeEntry,
    /// `None` for a binary file.
    pub added: Option<usize>,
    pub removed: Option<usize>,
}

/// Every file in which `commit` differs from its first parent.
pub fn files_of(repo: &Repo, commit: &str) -> Result<Vec<CommitFile>> {
    let ask = ["diff-tree", "-r", "-z", "--raw", "--numstat", "--find-renames", "--end-of-options"];
    let listing = repo.git().args(ask).args([&format!("{commit}^"), commit, "--"]).bytes()?;
    Ok(read(&listing).unwrap_or_default())
}

/// Git lists every file's entries, and then every file's counts in the same order.
fn read(listing: &[u8]) -> Option<Vec<CommitFile>> {
    let mut records = records(listing).peekable();
    let mut files = Vec::new();
    while let Some(header) = records.next_if(|record| record.starts_with(b":")) {
        let fields: Vec<&str> = str::from_utf8(&header[1..]).ok()?.split(' ').collect();
        let [old_mode, new_mode, old_id, new_id, status] = fields[..] else { return None };
        let renamed_from = if status.starts_with('R') { Some(path_from(records.next()?)) } else { None };
        files.push(CommitFile {
            path: path_from(records.next()?),
            renamed_from,
            old: TreeEntry { mode: old_mode.into(), id: old_id.into() },
            new: TreeEntry { mode: new_mode.into(), id: new_id.into() },
            added: None,
            removed: None,
        });
    }
    for file in &mut files {
        let mut counts = records.next()?.split(|&byte| byte == b'\t');
        let mut count = || str::from_utf8(counts.next()?).ok()?.parse().ok();
        file.added = count();
        file.removed = count();
        if file.renamed_from.is_some() {
            // Its two names follow as records of their own.
            records.nth(1)?;
        }
    }
    Some(files)
}
