//! The temporary file behind every write, and what to do with one that a crash left.

use std::fs::{File, Metadata};
use std::io::{self, Write};
use std::os::unix::fs::{MetadataExt, fchown};
use std::path::{Path, PathBuf};

use nix::errno::Errno;
use nix::unistd::Pid;

use super::swap;
use crate::model::diagnostic::{Diagnostic, Result};

/// Replaces a file that nobody else edits. A reader sees the old bytes or the new, never a mix.
pub fn write_atomic(path: &Path, bytes: &[u8]) -> Result<()> {
    let write = || {
        let target = follow(path);
        std::fs::create_dir_all(folder(&target))?;
        let temp = Temp::write(&target, bytes, target.metadata().ok().as_ref())?;
        std::fs::rename(&temp.path, &target)
    };
    write().map_err(|error| Diagnostic::io("write", path, &error))
}

/// Where a symbolic link leads, even if nothing is there yet.
pub(super) fn follow(path: &Path) -> PathBuf {
    const MAX_LINKS: usize = 40;
    let next = |path: &PathBuf| path.read_link().ok().map(|link| folder(path).join(link));
    std::iter::successors(Some(path.to_owned()), next).take(MAX_LINKS).last().unwrap_or_default()
}

pub(super) fn folder(path: &Path) -> &Path {
    path.parent().filter(|parent| !parent.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

/// A synced file beside its target. Whatever is at its path is removed on drop.
pub(super) struct Temp {
    pub path: PathBuf,
    pub file: File,
}

impl Temp {
    pub fn write(target: &Path, bytes: &[u8], like: Option<&Metadata>) -> io::Result<Self> {
        let path = named(target, &format!("{:x}", fastrand::u64(..)));
        let file = File::options().append(true).create_new(true).open(&path)?;
        let mut temp = Self { path, file };
        if let Some(like) = like {
            // Only root may give a file away; anyone else becomes its owner, as with an editor.
            fchown(&temp.file, Some(like.uid()), Some(like.gid()))
                .or_else(|_| fchown(&temp.file, None, Some(like.gid())))
                .ok();
            if temp.file.metadata()?.mode() != like.mode() {
                temp.file.set_permissions(like.permissions())?;
            }
        }
        temp.file.write_all(bytes)?;
        temp.file.sync_data()?;
        Ok(temp)
    }

    /// Records in the file's name what the swap is expected to bring here, for [`recover`].
    pub fn expect(&mut self, target: &Path, old: &[u8]) -> io::Result<()> {
        let inode = self.file.metadata()?.ino();
        let path = named(target, &format!("{inode:x}-{:x}-{:x}", old.len(), checksum(old)));
        std::fs::rename(&self.path, &path)?;
        self.path = path;
        Ok(())
    }
}

impl Drop for Temp {
    fn drop(&mut self) {
        std::fs::remove_file(&self.path).ok();
    }
}

fn prefix(target: &Path) -> String {
    let name = target.file_name().unwrap_or_default().to_string_lossy();
    format!(".{}.ralph-", &name[..name.floor_char_boundary(150)])
}

fn named(target: &Path, tail: &str) -> PathBuf {
    folder(target).join(format!("{}{:x}-{tail}", prefix(target), std::process::id()))
}

fn checksum(bytes: &[u8]) -> u64 {
    let (words, rest) = bytes.as_chunks::<8>();
    let values = words.iter().copied().map(u64::from_le_bytes).chain(rest.iter().copied().map(u64::from));
    values.fold(0, |sum, value| (sum.rotate_left(23) ^ value).wrapping_mul(0x9e37_79b9_7f4a_7c15))
}

/// Clears away the temporary files of dead processes. One that died just after its swap left
/// the old file here, perhaps with somebody's last-moment edit in it.
pub(super) fn recover(target: &Path) -> io::Result<()> {
    let prefix = prefix(target);
    for entry in folder(target).read_dir()? {
        let entry = entry?;
        let name = entry.file_name();
        let Some(tail) = name.to_str().and_then(|name| name.strip_prefix(&prefix)) else { continue };
        let numbers: Option<Vec<u64>> = tail.split('-').map(|n| u64::from_str_radix(n, 16).ok()).collect();
        let path = entry.path();
        let cleared = match numbers.as_deref() {
            Some(&[pid, ..]) if is_running(pid) => continue,
            Some(&[_, ours, length, sum]) => rescue(target, &path, ours, length as usize, sum),
            Some(&[_, _]) => std::fs::remove_file(&path),
            _ => continue,
        };
        // Another process may be clearing the same file.
        cleared.or_else(|error| if error.kind() == io::ErrorKind::NotFound { Ok(()) } else { Err(error) })?;
    }
    Ok(())
}

fn is_running(pid: u64) -> bool {
    i32::try_from(pid).is_ok_and(|pid| nix::sys::signal::kill(Pid::from_raw(pid), None) != Err(Errno::ESRCH))
}

fn rescue(target: &Path, left: &Path, our_inode: u64, length: usize, sum: u64) -> io::Result<()> {
    if left.metadata()?.ino() == our_inode {
        return std::fs::remove_file(left);
    }
    let bytes = std::fs::read(left)?;
    let Ok(current) = std::fs::read(target) else { return swap::rename_new(left, target) };
    match bytes.split_at_checked(length) {
        Some((old, added)) if checksum(old) == sum => {
            if memchr::memmem::find(&current, added).is_none() {
                append(target, added)?;
            }
            std::fs::remove_file(left)
        }
        _ if bytes.is_empty() => std::fs::remove_file(left),
        // A whole save. The file may have been edited again since, so both versions stay.
        _ => std::fs::rename(left, kept_path(target)),
    }
}

pub(super) fn append(target: &Path, bytes: &[u8]) -> io::Result<()> {
    File::options().append(true).open(target)?.write_all(bytes)
}

/// A free name, in plain sight, for a version that could not be merged.
pub(super) fn kept_path(target: &Path) -> PathBuf {
    let numbered = (1..).map(|number| target.with_added_extension(format!("kept-{number}")));
    numbered.into_iter().find(|path| !path.exists()).unwrap_or_default()
}
