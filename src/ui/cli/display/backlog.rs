//! Lines that wait for a slow reader: the first megabyte in memory, the rest in a nameless file.

use std::fs::File;
use std::os::unix::fs::FileExt;

const IN_MEMORY: usize = 1 << 20;

#[derive(Default)]
pub struct Backlog {
    /// Holds the older lines, between `read` and `written`.
    spill: Option<File>,
    read: u64,
    written: u64,
    newest: Vec<u8>,
}

impl Backlog {
    pub fn push(&mut self, line: &str) {
        self.newest.extend_from_slice(line.as_bytes());
        self.newest.push(b'\n');
        if self.newest.len() < IN_MEMORY {
            return;
        }
        self.spill = self.spill.take().or_else(|| tempfile::tempfile().ok());
        // With no room on disk the lines stay in memory, rather than be lost.
        if self.spill.as_ref().is_some_and(|file| file.write_all_at(&self.newest, self.written).is_ok()) {
            self.written += self.newest.len() as u64;
            self.newest.clear();
        }
    }

    /// The oldest lines, up to about a megabyte.
    pub fn take(&mut self) -> Vec<u8> {
        let file = match &self.spill {
            Some(file) if self.is_long() => file,
            _ => return std::mem::take(&mut self.newest),
        };
        let mut lines = vec![0; IN_MEMORY.min((self.written - self.read) as usize)];
        if file.read_exact_at(&mut lines, self.read).is_ok() {
            lines.truncate(memchr::memrchr(b'\n', &lines).map_or(lines.len(), |end| end + 1));
            self.read += lines.len() as u64;
        } else {
            self.read = self.written;
            lines = Vec::new();
        }
        if self.read == self.written {
            self.spill = None;
            self.read = 0;
            self.written = 0;
        }
        lines
    }

    pub fn is_empty(&self) -> bool {
        self.newest.is_empty() && !self.is_long()
    }

    /// The reader is more than a megabyte behind.
    pub fn is_long(&self) -> bool {
        self.read < self.written
    }
}
