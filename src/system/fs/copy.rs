//! Copying files and folders. Where the file system can, `std` clones them at no cost in space.

use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::os::unix::fs::symlink;
use std::path::Path;

/// Follows `from` itself if it is a link, and keeps the links inside it as they are.
/// Files keep their times, by which git and Python judge whether what they cached is fresh.
pub fn copy_tree(from: &Path, to: &Path) -> io::Result<()> {
    let found = from.metadata()?;
    if found.is_file() {
        fs::copy(from, to)?;
        return File::open(to)?.set_modified(found.modified()?);
    }
    fs::create_dir(to)?;
    for entry in fs::read_dir(from)? {
        let entry = entry?;
        let (kind, copy) = (entry.file_type()?, to.join(entry.file_name()));
        let copied = if kind.is_symlink() {
            fs::read_link(entry.path()).and_then(|target| symlink(target, copy))
        } else if kind.is_dir() || kind.is_file() {
            copy_tree(&entry.path(), &copy)
        } else {
            Ok(())
        };
        match copied {
            // Its owner deleted it meanwhile.
            Err(error) if error.kind() == ErrorKind::NotFound && !entry.path().exists() => {}
            other => other?,
        }
    }
    Ok(())
}
