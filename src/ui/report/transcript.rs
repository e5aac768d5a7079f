//! A launch's log, read as it grows and in bounded memory.

use std::fs::File;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

use crate::agent::backend;
use crate::model::launch::LaunchRecord;
use crate::model::text;
use crate::system::fs;

/// The most that one read takes; a longer line comes in pieces.
const CHUNK: u64 = 2 << 20;

pub struct Transcript {
    /// `None` if the journal names a place outside the state folder.
    path: Option<PathBuf>,
    /// Whose events the log holds. A worker may change it when it takes the launch.
    pub cli: String,
    offset: u64,
    /// The offset may be in the middle of a line.
    adrift: bool,
    has_prompt: bool,
}

impl Transcript {
    pub fn open(state: &Path, launch: &LaunchRecord) -> Self {
        Self {
            path: fs::confine(state, &launch.log).ok(),
            cli: launch.cli.clone(),
            offset: 0,
            adrift: false,
            has_prompt: true,
        }
    }

    /// Starts at the first whole line of the last `bytes`.
    pub fn end_of(state: &Path, launch: &LaunchRecord, bytes: u64) -> Self {
        let whole = Self::open(state, launch);
        let offset = whole.length().unwrap_or(0).saturating_sub(bytes);
        Self { offset, adrift: offset > 0, ..whole }
    }

    /// Leaves the prompt out of the lines for people, where it would bury what the agent did.
    pub fn without_prompt(self) -> Self {
        Self { has_prompt: false, ..self }
    }

    /// `None` if there is no log.
    pub fn length(&self) -> Option<u64> {
        Some(self.path.as_ref()?.metadata().ok().filter(|file| file.is_file())?.len())
    }

    /// The next lines as they were logged, or `None` if there are no more for now. A last line
    /// without its end is held back until the launch has `ended`.
    pub fn read_raw(&mut self, ended: bool) -> Option<Vec<u8>> {
        let left = self.length()?.checked_sub(self.offset).filter(|&left| left > 0)?;
        let mut bytes = vec![0; left.min(CHUNK) as usize];
        File::open(self.path.as_ref()?).ok()?.read_exact_at(&mut bytes, self.offset).ok()?;
        if !ended || left > CHUNK {
            let whole_lines = memchr::memrchr(b'\n', &bytes).map(|end| end + 1);
            if whole_lines.is_none() && left <= CHUNK {
                return None;
            }
            bytes.truncate(whole_lines.unwrap_or(bytes.len()));
        }
        self.offset += bytes.len() as u64;
        if std::mem::take(&mut self.adrift) {
            bytes.drain(..memchr::memchr(b'\n', &bytes).map_or(0, |end| end + 1));
        }
        Some(bytes)
    }

    /// The same, as lines for people: a CLI's events in words, and no control codes.
    pub fn read(&mut self, ended: bool) -> Option<Vec<String>> {
        let bytes = self.read_raw(ended)?;
        let raw = String::from_utf8_lossy(&bytes);
        let wanted = raw.lines().filter(|line| self.has_prompt || !line.starts_with(backend::PROMPT_MARK));
        let told = wanted.filter_map(|line| backend::readable(&self.cli, line));
        Some(
            told.flat_map(|told| text::clean(&told).split('\n').map(String::from).collect::<Vec<_>>())
                .collect(),
        )
    }

    /// All that is left, so best used after [`Self::end_of`].
    pub fn read_all(&mut self, ended: bool) -> Vec<String> {
        std::iter::from_fn(|| self.read(ended)).flatten().collect()
    }
}
