//! Copy-on-write folders: the user's own is the lower half, and what commands write is the upper.

use std::fs::{self, DirEntry};
use std::io;
use std::os::unix::fs::{DirBuilderExt, FileTypeExt};
use std::path::Path;

use super::plan::Source;
use crate::system::fs::remove;

/// `lower`, with its changes kept in `folder`.
pub fn overlay(lower: &Path, folder: &Path) -> io::Result<Source> {
    let (upper, work) = (folder.join("upper"), folder.join("work"));
    // As a copy that `git clean` took is made again.
    if was_emptied(lower, &upper) {
        remove(&upper).map_err(io::Error::other)?;
    }
    make_private_folder(folder)?;
    fs::create_dir_all(&upper)?;
    fs::create_dir_all(&work)?;
    Ok(Source::Overlay { lower: lower.into(), upper: upper.into(), work: work.into() })
}

/// Whether a command has added, changed or removed something in `inner`, a folder inside `lower`
/// that lists packages. Caches, which are hidden folders, do not count.
pub fn has_installed(lower: &Path, folder: &Path, inner: &Path) -> bool {
    entries(&folder.join("upper").join(inner)).any(|entry| {
        let name = entry.file_name();
        let is_cache = name.as_encoded_bytes().starts_with(b".") || name == "__pycache__";
        let is_folder = entry.file_type().is_ok_and(|kind| kind.is_dir());
        !is_folder || !is_cache && !lower.join(inner).join(name).exists()
    })
}

pub fn is_empty_folder(path: &Path) -> bool {
    path.symlink_metadata().is_ok_and(|found| found.is_dir()) && entries(path).next().is_none()
}

pub fn make_private_folder(folder: &Path) -> io::Result<()> {
    fs::DirBuilder::new().recursive(true).mode(0o700).create(folder)
}

fn was_emptied(lower: &Path, upper: &Path) -> bool {
    // The kernel notes a deletion as a device file.
    let is_deleted = |entry: DirEntry| {
        upper.join(entry.file_name()).symlink_metadata().is_ok_and(|found| found.file_type().is_char_device())
    };
    entries(lower).chain(entries(upper)).all(is_deleted)
}

fn entries(folder: &Path) -> impl Iterator<Item = DirEntry> + use<> {
    fs::read_dir(folder).into_iter().flatten().flatten()
}
