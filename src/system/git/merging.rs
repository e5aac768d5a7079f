//! Merging without a checkout.

use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use super::variant::tree_with;
use super::{Repo, path_from, records};
use crate::model::diagnostic::Result;

pub struct MarkedMerge {
    pub tree: String,
    pub conflicts: Vec<Conflict>,
    /// The label of the branch's side in conflict markers. The other side's is the work's commit.
    pub ours: String,
}

pub struct Conflict {
    /// From the repository's top, and from the project's root.
    pub path: PathBuf,
    pub name: String,
    /// `Some` for a plain file that was there before, and that both sides changed under this name and mode.
    pub mode: Option<String>,
}

#[derive(Clone, Copy)]
pub enum MarkerStyle {
    Plain,
    /// What both sides replaced stands between them.
    WithBase,
}

/// Applies to the tree `onto` what `head` changed since its ancestor `base`.
pub fn merge(repo: &Repo, base: &str, head: &str, onto: &str, style: MarkerStyle) -> Result<MarkedMerge> {
    // As a child of `base`, the tree merges against it whatever became of the branch's history.
    // `merge-tree --merge-base` says the same, but only from git 2.40.
    let ours = repo.draft_commit(onto, base, "The branch")?;
    let git = repo.git().setting(match style {
        MarkerStyle::Plain => "merge.conflictStyle=merge",
        MarkerStyle::WithBase => "merge.conflictStyle=diff3",
    });
    let output = git.args(["merge-tree", "--write-tree", "-z", "--no-messages", &ours, head]).output()?;
    let mut found = records(&output.stdout);
    let (Some(code @ (0 | 1)), Some(tree)) = (output.code, found.next()) else {
        return Err(output.problem());
    };
    // Each side that has a file gives `MODE ID STAGE<tab>PATH`.
    let sides: Vec<(&[u8], &[u8])> = found
        .filter_map(|record| Some((record.get(..6)?, &record[memchr::memchr(b'\t', record)? + 1..])))
        .collect();
    let of_file = |sides: &[(&[u8], &[u8])]| {
        let (mode, path) = (sides[0].0, path_from(sides[0].1));
        let is_plain =
            sides.len() == 3 && mode.starts_with(b"100") && sides.iter().all(|side| side.0 == mode);
        let mode = is_plain.then(|| String::from_utf8_lossy(mode).into());
        Conflict { name: repo.relative(&path), path, mode }
    };
    let mut conflicts: Vec<Conflict> = sides.chunk_by(|one, other| one.1 == other.1).map(of_file).collect();
    if code == 1 && conflicts.is_empty() {
        // A clash between renamed folders belongs to no one file.
        conflicts.push(Conflict { path: ".".into(), name: ".".into(), mode: None });
    }
    Ok(MarkedMerge { tree: String::from_utf8_lossy(tree).into(), conflicts, ours })
}

pub fn file_in(repo: &Repo, tree: &str, path: &Path) -> Result<Vec<u8>> {
    let mut name = std::ffi::OsString::from(format!("{tree}:"));
    name.push(path);
    repo.git().args(["cat-file", "blob"]).arg(name).bytes()
}

/// `tree` with other contents for these plain files.
pub fn with_files(repo: &Repo, tree: &str, files: &[(Conflict, Vec<u8>)]) -> Result<String> {
    if files.is_empty() {
        return Ok(tree.into());
    }
    let mut entries = Vec::new();
    for (file, bytes) in files {
        let id = repo.git().args(["hash-object", "-w", "--stdin"]).input(bytes.clone()).text()?;
        let entry = format!("{} {id}\t", file.mode.as_deref().unwrap_or("100644"));
        entries.extend([entry.as_bytes(), file.path.as_os_str().as_bytes(), b"\0"].concat());
    }
    tree_with(repo, tree, entries)
}
