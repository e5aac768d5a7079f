//! Whole folders: listing one, and making one appear complete or not at all.

use std::collections::BTreeMap;
use std::io::{self, ErrorKind, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};

use super::refusal::{Refusable, RefusalKind};
use crate::model::diagnostic::{Diagnostic, Result};

/// Contents by relative path.
pub type Files = BTreeMap<PathBuf, Vec<u8>>;

/// The files and links under `dir`, relative to it and sorted. Links are not followed, and
/// entries with a name in `except` are left out. It stops once it has more than `most`.
pub fn walk(dir: &Path, except: &[&str], most: usize) -> Result<Vec<PathBuf>> {
    let (mut files, mut pending) = (Vec::new(), vec![PathBuf::new()]);
    while files.len() <= most
        && let Some(inner) = pending.pop()
    {
        let failed = |error: io::Error| Diagnostic::io("read", &dir.join(&inner), &error);
        for entry in std::fs::read_dir(dir.join(&inner)).map_err(failed)? {
            let entry = entry.map_err(failed)?;
            let (name, kind) = (entry.file_name(), entry.file_type().map_err(failed)?);
            if except.iter().any(|unwanted| name == *unwanted) {
                continue;
            }
            if kind.is_dir() {
                pending.push(inner.join(name));
            } else if kind.is_file() || kind.is_symlink() {
                files.push(inner.join(name));
            }
        }
    }
    files.sort();
    Ok(files)
}

/// Fills a hidden folder and renames it to `dir`, which must be absent or empty.
pub fn publish(dir: &Path, fill: impl FnOnce(&Path) -> Result<()>) -> Refusable<()> {
    let parent = dir.parent().unwrap_or(dir);
    let draft = std::fs::create_dir_all(parent)
        .and_then(|()| tempfile::tempdir_in(parent))
        .map_err(|error| Diagnostic::io("create", dir, &error))?;
    fill(draft.path())?;
    std::fs::rename(draft.path(), dir).map_err(|error| match error.kind() {
        ErrorKind::DirectoryNotEmpty | ErrorKind::AlreadyExists | ErrorKind::NotADirectory => {
            RefusalKind::Exists
                .because(format!("there is already a {}", dir.display()), "choose another name")
        }
        _ => Diagnostic::io("create", dir, &error).into(),
    })
}

pub fn write(dir: &Path, files: &Files) -> Refusable<()> {
    publish(dir, |draft| {
        files.iter().try_for_each(|(path, bytes)| {
            create(&draft.join(path), bytes).map_err(|error| Diagnostic::io("write", &dir.join(path), &error))
        })
    })
}

/// The files under a folder that is built into the program.
pub fn embedded(top: &include_dir::Dir) -> Files {
    let mut files = Files::new();
    let mut pending = vec![top];
    while let Some(dir) = pending.pop() {
        pending.extend(dir.dirs());
        for file in dir.files() {
            let path = file.path().strip_prefix(top.path()).unwrap_or(file.path());
            files.insert(path.into(), file.contents().into());
        }
    }
    files
}

/// Embedded files have no mode, so a script is known by its first line.
fn create(path: &Path, bytes: &[u8]) -> io::Result<()> {
    std::fs::create_dir_all(path.parent().unwrap_or(path))?;
    let mode = if bytes.starts_with(b"#!") { 0o777 } else { 0o666 };
    std::fs::File::options().write(true).create_new(true).mode(mode).open(path)?.write_all(bytes)
}

/// Copies a file, or a link as a link. The copy is on disk when this returns, since the
/// original may be about to go.
pub fn copy(from: &Path, to: &Path) -> Result<()> {
    let copied = std::fs::create_dir_all(to.parent().unwrap_or(to)).and_then(|()| match from.read_link() {
        Ok(target) => std::os::unix::fs::symlink(target, to),
        Err(_) => std::fs::copy(from, to).and_then(|_| std::fs::File::open(to)?.sync_all()),
    });
    copied.map_err(|error| Diagnostic::io("copy", from, &error))
}
