//! Watches the start of a reply that is too long to keep, for anything that would be missed.
//!
//! A command may print any amount of logs before its promise. It may not have its items, a question or
//! a file thrown away while that promise counts.

use memchr::{memchr, memchr3, memrchr};

use super::blocks::file_in;
use super::markdown::{Fences, Zone};
use super::scan::{self, Pairing, TagKind};

/// Only this much of each line is looked at.
const LINE_BYTES: usize = 8 << 10;

#[derive(Debug, Default)]
pub struct Dropped {
    line: Vec<u8>,
    fences: Fences,
    is_missed: bool,
}

impl Dropped {
    /// Takes the bytes that are thrown away, in order.
    pub fn read(&mut self, mut bytes: &[u8]) {
        while let Some(end) = memchr(b'\n', bytes) {
            self.extend_line(&bytes[..end]);
            self.end_line();
            bytes = &bytes[end + 1..];
            // Lines that can hold neither a tag nor a fence are passed over in one step.
            let plain = &bytes[..memchr3(b'<', b'`', b'~', bytes).unwrap_or(bytes.len())];
            bytes = &bytes[memrchr(b'\n', plain).map_or(0, |end| end + 1)..];
        }
        self.extend_line(bytes);
    }

    /// Whether `kept`, the rest of the reply, would mislead when read alone.
    pub fn misleads(mut self, kept: &str) -> bool {
        self.end_line();
        // The end of a fence would pass for a start, and turn examples into tags and tags into examples.
        let tears_a_fence =
            self.fences.is_open() && kept.lines().any(|line| self.fences.enter(line) == Zone::FenceMark);
        self.is_missed || tears_a_fence
    }

    fn extend_line(&mut self, bytes: &[u8]) {
        let room = LINE_BYTES - self.line.len();
        self.line.extend_from_slice(&bytes[..bytes.len().min(room)]);
    }

    fn end_line(&mut self) {
        let line = String::from_utf8_lossy(&self.line);
        self.is_missed |= match self.fences.enter(&line) {
            Zone::Text => asks_for_something(&line),
            Zone::FenceMark => file_in(line.trim().trim_start_matches(['`', '~'])).is_some(),
            Zone::Fenced => false,
        };
        self.line.clear();
    }
}

fn asks_for_something(line: &str) -> bool {
    // Most lines of a log are spared the scan.
    if !line.contains("</") && !line.contains("<items") {
        return false;
    }
    scan::scan(line).tags.iter().any(|tag| match tag.kind {
        TagKind::Items => true,
        TagKind::Question => tag.pairing != Pairing::NeverClosed,
        TagKind::Promise | TagKind::Decision | TagKind::Tests | TagKind::Commit | TagKind::Status => false,
    })
}
