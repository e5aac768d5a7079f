//! Reading a text file, and telling cheaply whether it has changed since.

use std::fs::{File, Metadata};
use std::io::{self, ErrorKind, Read, Seek};
use std::os::unix::fs::{MetadataExt, OpenOptionsExt};
use std::path::Path;

use super::encoding::{self, Encoding};
use crate::model::diagnostic::{Diagnostic, Result};

#[derive(Clone, Debug)]
pub struct TextFile {
    /// Without its byte order mark.
    pub text: String,
    pub stamp: Stamp,
    pub(super) encoding: Encoding,
}

impl TextFile {
    /// The text with LF line ends, for a file that is never written back.
    pub fn into_plain(self) -> String {
        unix_line_ends(self.text)
    }
}

/// Differs once a file has been written or replaced.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Stamp {
    pub(super) inode: u64,
    pub(super) size: u64,
    pub(super) modified: (i64, i64),
    pub(super) changed: (i64, i64),
}

impl Stamp {
    pub(super) fn of(metadata: &Metadata) -> Self {
        Self {
            inode: metadata.ino(),
            size: metadata.size(),
            modified: (metadata.mtime(), metadata.mtime_nsec()),
            changed: (metadata.ctime(), metadata.ctime_nsec()),
        }
    }
}

pub fn stamp(path: &Path) -> Option<Stamp> {
    path.metadata().ok().map(|metadata| Stamp::of(&metadata))
}

/// `None` when there is no such file.
pub fn read_text(path: &Path, max_bytes: u64) -> Result<Option<TextFile>> {
    let failed = |error| Diagnostic::io("read", path, &error);
    let Some(file) = open(path).map_err(failed)? else { return Ok(None) };
    // Taken before reading, so that a write during the read shows as a change afterwards.
    let metadata = file.metadata().map_err(failed)?;
    if !metadata.is_file() {
        let why = if metadata.is_dir() { "it is a folder" } else { "it is not a regular file" };
        return Err(refused(path, why).help("name a text file"));
    }
    check_size(path, metadata.len(), max_bytes)?;
    let mut bytes = Vec::with_capacity(metadata.len() as usize + 1);
    file.take(max_bytes.saturating_add(1)).read_to_end(&mut bytes).map_err(failed)?;
    let (text, encoding) = decode(path, &bytes, max_bytes)?;
    Ok(Some(TextFile { text, stamp: Stamp::of(&metadata), encoding }))
}

pub(super) fn decode(path: &Path, bytes: &[u8], max_bytes: u64) -> Result<(String, Encoding)> {
    check_size(path, bytes.len() as u64, max_bytes)?;
    encoding::decode(bytes).map_err(|why| refused(path, why).help("save it as UTF-8"))
}

fn check_size(path: &Path, size: u64, max_bytes: u64) -> Result<()> {
    if size <= max_bytes {
        return Ok(());
    }
    let limit = match max_bytes % (1 << 20) {
        0 => format!("{} MB", max_bytes >> 20),
        _ => format!("{max_bytes} bytes"),
    };
    let problem = refused(path, &format!("it is larger than the limit of {limit}"));
    Err(problem.help("check that this is the right file, or split it"))
}

fn refused(path: &Path, why: &str) -> Diagnostic {
    Diagnostic::error(format!("cannot read {}: {why}", path.display()))
}

pub(super) fn unix_line_ends(text: String) -> String {
    if text.contains('\r') { text.replace("\r\n", "\n").replace('\r', "\n") } else { text }
}

/// Opens for reading, without waiting for a writer if it is a FIFO.
pub(super) fn open(path: &Path) -> io::Result<Option<File>> {
    match File::options().read(true).custom_flags(nix::libc::O_NONBLOCK).open(path) {
        Ok(file) => Ok(Some(file)),
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        Err(error) => Err(error),
    }
}

pub(super) fn contents(mut file: &File) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    file.rewind()?;
    file.read_to_end(&mut bytes)?;
    Ok(bytes)
}
