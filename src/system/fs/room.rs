//! How much room is left on a disk, and for open files.

use std::io::{self, Write};
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use nix::sys::resource::{Resource, getrlimit};

use crate::model::diagnostic::DiagnosticKind;

/// More than a file system keeps in a file's own record, where it would need no block.
const PROBE_BYTES: usize = 16 << 10;
/// A program that meets a full disk may delete what it wrote, and so leave this much.
const NEARLY_FULL: u64 = 256 << 20;

/// Fails if the disk that holds `folder` is full. A real write is tried, as no count shows a quota.
/// `said` is the output of a program that has just run there.
pub fn check_room(folder: &Path, said: &str) -> io::Result<()> {
    let written = tempfile::tempfile_in(folder).and_then(|mut file| file.write_all(&[1; PROBE_BYTES]));
    match written {
        Err(error) if DiagnosticKind::of(&error) == DiagnosticKind::DiskFull => Err(error),
        _ if said.to_lowercase().contains("no space left on device") && free_bytes(folder) < NEARLY_FULL => {
            Err(nix::errno::Errno::ENOSPC.into())
        }
        _ => Ok(()),
    }
}

/// What an ordinary user may still write to the disk that holds `path`, or would; no limit if that is unknown.
pub fn free_bytes(path: &Path) -> u64 {
    let disk = path.ancestors().find_map(|path| rustix::fs::statvfs(path).ok());
    disk.map_or(u64::MAX, |disk| disk.f_bavail.saturating_mul(disk.f_frsize))
}

/// The space that a file, or all in a folder, takes. Links are not followed.
pub fn disk_usage(path: &Path) -> u64 {
    let Ok(found) = path.symlink_metadata() else { return 0 };
    if !found.is_dir() {
        // Package managers link files from a store, where they stay.
        return if found.nlink() > 1 { 0 } else { found.blocks() * 512 };
    }
    let inside = std::fs::read_dir(path).into_iter().flatten().flatten();
    found.blocks() * 512 + inside.map(|entry| disk_usage(&entry.path())).sum::<u64>()
}

/// How many files this process may have open, once it has raised its own limit.
pub fn most_open_files() -> usize {
    getrlimit(Resource::RLIMIT_NOFILE).map_or(usize::MAX, |(_, hard)| hard.try_into().unwrap_or(usize::MAX))
}
