//! A file that was swapped out. Whoever opened it before the swap may still write to it.

use std::fs::File;
use std::io;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use super::read::{self, Stamp};
use super::swap;

/// How long a file is watched after its swap, and after a write that came late.
const HOLD: Duration = Duration::from_secs(2);
const HOLD_AFTER_WRITE: Duration = Duration::from_secs(30);
/// A save is taken to be whole once it has not grown for this long.
const SAVE_PAUSE: Duration = Duration::from_millis(50);

pub struct Held {
    pub target: PathBuf,
    /// The bytes of this file that the target already accounts for.
    pub known: Vec<u8>,
    file: File,
    seen: Option<Stamp>,
    since: Instant,
    written: bool,
    saving: bool,
}

pub enum LateWrite {
    Appended(Vec<u8>),
    Saved(Vec<u8>),
}

impl Held {
    pub fn new(target: PathBuf, file: File, known: Vec<u8>) -> Self {
        Self { target, known, file, seen: None, since: Instant::now(), written: false, saving: false }
    }

    /// What was written to the file and is not yet in `known`.
    pub fn late_write(&mut self) -> io::Result<Option<LateWrite>> {
        let stamp = Some(Stamp::of(&self.file.metadata()?));
        let moved = stamp != self.seen;
        if !moved && !self.saving {
            return Ok(None);
        }
        let bytes = read::contents(&self.file)?;
        self.saving = bytes != self.known;
        self.seen = stamp;
        if !self.saving {
            return Ok(None);
        }
        if moved {
            self.since = Instant::now();
            self.written = true;
        }
        if let Some(added) = bytes.strip_prefix(&self.known[..]) {
            return Ok(Some(LateWrite::Appended(added.to_vec())));
        }
        let whole = !bytes.is_empty() && self.since.elapsed() >= SAVE_PAUSE;
        Ok(whole.then_some(LateWrite::Saved(bytes)))
    }

    pub fn age(&self) -> Duration {
        self.since.elapsed()
    }

    /// Whether a write is under way, or can be expected.
    pub fn is_busy(&self) -> bool {
        (self.saving && self.age() < HOLD_AFTER_WRITE) || swap::has_writer(&self.file)
    }

    /// When `crowded`, a file that nobody has written to goes before its time.
    pub fn may_go(&self, crowded: bool) -> bool {
        let hold = match (self.written, crowded) {
            (true, false) => HOLD_AFTER_WRITE,
            (false, true) => Duration::ZERO,
            _ => HOLD,
        };
        // The stamp comes last: a writer may have finished since `late_write` looked.
        self.age() >= hold
            && !self.is_busy()
            && self.file.metadata().ok().is_none_or(|metadata| Some(Stamp::of(&metadata)) == self.seen)
    }
}

/// Makes in `current` the change that turned `base` into `saved`. `None` when the lines that it
/// replaced are no longer there, or are there twice.
pub fn merge(base: &[u8], saved: &[u8], current: &[u8]) -> Option<Vec<u8>> {
    fn lines(bytes: &[u8]) -> Vec<&[u8]> {
        bytes.split_inclusive(|&byte| byte == b'\n').collect()
    }
    let (old, new) = (lines(base), lines(saved));
    let head = old.iter().zip(&new).take_while(|(a, b)| a == b).count();
    let tail = old[head..].iter().rev().zip(new[head..].iter().rev()).take_while(|(a, b)| a == b).count();
    let removed = old[head..old.len() - tail].concat();
    let added = new[head..new.len() - tail].concat();
    let only_place = |needle: &[u8]| {
        let starts_line = |&at: &usize| at == 0 || current[at - 1] == b'\n';
        let mut places = memchr::memmem::find_iter(current, needle).filter(starts_line);
        match (places.next(), places.next()) {
            (Some(only), None) => Some(only),
            _ => None,
        }
    };
    let at = if !removed.is_empty() {
        only_place(&removed)?
    } else if head == 0 {
        0
    } else {
        let after_previous = only_place(old[head - 1]).map(|at| at + old[head - 1].len());
        after_previous.or_else(|| only_place(old.get(head)?))?
    };
    Some([&current[..at], &added, &current[at + removed.len()..]].concat())
}
