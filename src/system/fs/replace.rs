//! Replacing a file that people edit without taking any lock.
//!
//! The new file and the old are swapped in one step, and the old one is then inspected. Lines
//! appended to it are carried over; any other edit puts it back.

use std::fs::File;
use std::io::{self, ErrorKind, Write};
use std::path::Path;
use std::time::{Duration, Instant};

use super::held::{self, Held, LateWrite};
use super::read::{self, Stamp, TextFile};
use super::room::most_open_files;
use super::swap;
use super::temp::{self, Temp};
use crate::model::diagnostic::{Diagnostic, Result};

/// Past either of these, swapped-out files are let go early.
const MAX_HELD_FILES: usize = 96;
const MAX_HELD_BYTES: usize = 16 << 20;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Replaced {
    /// The stamp is that of exactly the text given. If appended lines were carried over, the
    /// file's own stamp already differs from it.
    Written(Stamp),
    /// Somebody wrote first, and their text stands: read it and redo the edit.
    Changed,
}

#[derive(Default)]
pub struct Replacer {
    /// Oldest first.
    held: Vec<Held>,
}

impl Replacer {
    /// Writes `text` in the encoding and mode of `was`, if the file still is `was` (`None`: absent).
    pub fn replace(&mut self, path: &Path, was: Option<&TextFile>, text: &str) -> Result<Replaced> {
        let target = temp::follow(path);
        let replaced = match was {
            Some(was) => temp::recover(&target).and_then(|()| {
                self.swap_in(&target, &was.encoding.encode(&was.text), &was.encoding.encode(text))
            }),
            None => create(&target, text.as_bytes()),
        };
        let replaced = match replaced {
            Err(error) if was.is_some() && error.kind() == ErrorKind::NotFound => Replaced::Changed,
            other => other.map_err(|error| Diagnostic::io("write", path, &error))?,
        };
        self.settle()?;
        Ok(replaced)
    }

    /// Carries over late writes to swapped-out files. True while some are still held.
    pub fn settle(&mut self) -> Result<bool> {
        for index in 0..self.held.len() {
            match self.carry_over(index) {
                // An editor may be between moving the file away and writing it again.
                Err(error) if error.kind() == ErrorKind::NotFound => {}
                other => other.map_err(|error| Diagnostic::io("write", &self.held[index].target, &error))?,
            }
        }
        let most_files = MAX_HELD_FILES.min(most_open_files() / 8);
        let mut files = self.held.len();
        let mut bytes: usize = self.held.iter().map(|held| held.known.len()).sum();
        self.held.retain(|held| {
            let goes = held.may_go(files > most_files || (files > 1 && bytes > MAX_HELD_BYTES));
            if goes {
                files -= 1;
                bytes -= held.known.len();
            }
            !goes
        });
        Ok(!self.held.is_empty())
    }

    fn carry_over(&mut self, index: usize) -> io::Result<()> {
        let held = &mut self.held[index];
        match held.late_write()? {
            None => {}
            Some(LateWrite::Appended(added)) => {
                temp::append(&held.target, &added)?;
                held.known.extend(added);
            }
            Some(LateWrite::Saved(saved)) => {
                let target = held.target.clone();
                let current = std::fs::read(&target)?;
                let merged = held::merge(&held.known, &saved, &current);
                if self.swap_in(&target, &current, merged.as_ref().unwrap_or(&saved))? != Replaced::Changed {
                    self.held[index].known = saved;
                    if merged.is_none() {
                        std::fs::write(temp::kept_path(&target), current)?;
                    }
                }
            }
        }
        Ok(())
    }

    fn swap_in(&mut self, target: &Path, old: &[u8], new: &[u8]) -> io::Result<Replaced> {
        // A rename would succeed on a file that its owner has made read-only.
        nix::unistd::access(target, nix::unistd::AccessFlags::W_OK)?;
        let mut temp = Temp::write(target, new, Some(&target.metadata()?))?;
        let written = Stamp::of(&temp.file.metadata()?);
        let our_file = File::open(&temp.path)?;

        let Some(before) = read::open(target)? else { return Ok(Replaced::Changed) };
        let known = read::contents(&before)?;
        let Some(added) = appended(old, &known) else { return Ok(Replaced::Changed) };
        temp.file.write_all(added)?;
        temp.expect(target, &known)?;

        let swapped_out = if swap::exchange(&temp.path, target)? {
            let file = File::open(&temp.path)?;
            let bytes = read::contents(&file)?;
            if bytes != known && appended(&known, &bytes).is_none() {
                return self.swap_back(target, &temp, our_file, [new, added].concat());
            }
            // Before the old file loses its name, so that a crash cannot lose these lines.
            if bytes.len() > known.len() {
                temp.file.write_all(&bytes[known.len()..])?;
            }
            Held::new(target.into(), file, bytes)
        } else {
            std::fs::rename(&temp.path, target)?;
            Held::new(target.into(), before, known)
        };
        self.held.push(swapped_out);
        Ok(Replaced::Written(moved(written, &temp)?))
    }

    fn swap_back(&mut self, target: &Path, temp: &Temp, ours: File, known: Vec<u8>) -> io::Result<Replaced> {
        let inode = |file: &File| file.metadata().map(|metadata| Stamp::of(&metadata).inode);
        let mut expected = inode(&ours)?;
        self.held.push(Held::new(target.into(), ours, known));
        loop {
            let going_in = inode(&File::open(&temp.path)?)?;
            match swap::exchange(&temp.path, target) {
                Err(error) if error.kind() == ErrorKind::NotFound => swap::rename_new(&temp.path, target)?,
                Err(error) => return Err(error),
                // Anything but the file that we put there is a still newer save, which must stand.
                Ok(_) if inode(&File::open(&temp.path)?)? != expected => {
                    expected = going_in;
                    continue;
                }
                Ok(_) => {}
            }
            return Ok(Replaced::Changed);
        }
    }
}

impl Drop for Replacer {
    fn drop(&mut self) {
        const GRACE: Duration = Duration::from_millis(if cfg!(target_os = "linux") { 2 } else { 20 });
        const PATIENCE: Duration = Duration::from_secs(1);
        let start = Instant::now();
        loop {
            let busy = self.held.iter().any(|held| held.age() < GRACE || held.is_busy());
            let settled = self.settle().is_err() || !(busy || self.held.iter().any(Held::is_busy));
            if settled || start.elapsed() > PATIENCE {
                return;
            }
            std::thread::sleep(Duration::from_millis(1));
        }
    }
}

/// What `now` has after `old`, if it only grew by new lines. A file cut off within a line, or
/// empty, is more likely a save under way.
fn appended<'a>(old: &[u8], now: &'a [u8]) -> Option<&'a [u8]> {
    now.strip_prefix(old).filter(|added| added.is_empty() || old.ends_with(b"\n"))
}

/// A rename alters a file's change time, and nothing else in its stamp.
fn moved(written: Stamp, temp: &Temp) -> io::Result<Stamp> {
    Ok(Stamp { changed: Stamp::of(&temp.file.metadata()?).changed, ..written })
}

fn create(target: &Path, bytes: &[u8]) -> io::Result<Replaced> {
    std::fs::create_dir_all(temp::folder(target))?;
    temp::recover(target)?;
    let temp = Temp::write(target, bytes, None)?;
    let written = Stamp::of(&temp.file.metadata()?);
    match swap::rename_new(&temp.path, target) {
        Ok(()) => Ok(Replaced::Written(moved(written, &temp)?)),
        Err(error) if error.kind() == ErrorKind::AlreadyExists => Ok(Replaced::Changed),
        Err(error) => Err(error),
    }
}
