//! Deleting whatever is at a path.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use crate::model::diagnostic::{Diagnostic, Result};

/// Removes a file or a folder, if it is there, even one that a tool made read-only.
pub fn remove(path: &Path) -> Result<()> {
    let Ok(found) = path.symlink_metadata() else { return Ok(()) };
    let removed = match found.is_dir() {
        false => fs::remove_file(path),
        true => fs::remove_dir_all(path).or_else(|_| {
            make_writable(path);
            fs::remove_dir_all(path)
        }),
    };
    removed.map_err(|error| Diagnostic::io("remove", path, &error))
}

fn make_writable(folder: &Path) {
    let _ = fs::set_permissions(folder, fs::Permissions::from_mode(0o700));
    for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
        if entry.file_type().is_ok_and(|kind| kind.is_dir()) {
            make_writable(&entry.path());
        }
    }
}
