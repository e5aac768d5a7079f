//! Each run's events on disk: `runs/<id>/journal.jsonl` in the flow's state folder, one writer to a file.

mod reader;
mod tail;

#[cfg(test)]
mod tests;

use std::collections::HashMap;
use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::time::Duration;

use chrono::{DateTime, Utc};
use serde::Serialize;

pub use tail::Tail;

use crate::model::diagnostic::{Diagnostic, Result};
use crate::model::event::{Event, EventKind, Invocation};
use crate::model::launch::LaunchRecord;
use crate::system::process;

const JOURNAL: &str = "journal.jsonl";

/// Sorts by time, also within a second. The last two digits tell apart runs that start together.
pub fn new_run_id(now: DateTime<Utc>) -> String {
    let fraction = (now.timestamp_subsec_micros() / 16).min(0xffff);
    format!("{}-{fraction:04x}{:02x}", now.format("%Y%m%d-%H%M%S"), std::process::id() % 256)
}

/// This process's command line, if its job is to run a flow.
pub fn invocation() -> Option<Invocation> {
    let password = regex::Regex::new(r"://[^/\s]+@").ok()?;
    let masked =
        |argument: String| password.replace_all(&process::mask(&argument), "://[masked]@").into_owned();
    let arguments = std::env::args_os().skip(1).map(|argument| argument.to_string_lossy().into_owned());
    let arguments: Vec<_> =
        arguments.filter(|argument| !argument.starts_with("--run-id=")).map(masked).collect();
    let starts_a_run = |verb: &String| ["run", "do", "e2e"].contains(&verb.as_str()) || verb.starts_with('-');
    let runs = arguments.first().is_none_or(starts_a_run);
    runs.then_some(Invocation { arguments, cwd: std::env::current_dir().ok()?.display().to_string() })
}

/// Holds a run's journal, metrics and logs.
pub fn folder(state: &Path, run: &str) -> PathBuf {
    state.join("runs").join(run)
}

/// Oldest first.
pub fn runs(state: &Path) -> Vec<String> {
    let entries = fs::read_dir(state.join("runs")).into_iter().flatten().flatten();
    let folders = entries.filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_dir()));
    let mut runs: Vec<String> = folders.filter_map(|entry| entry.file_name().into_string().ok()).collect();
    runs.sort_unstable();
    runs
}

/// How long ago a run last wrote to its journal.
pub fn silent_for(state: &Path, run: &str) -> Option<Duration> {
    let folder = folder(state, run);
    folder.join(JOURNAL).metadata().or_else(|_| folder.metadata()).ok()?.modified().ok()?.elapsed().ok()
}

/// Writes a run's journal, and a line of `metrics.jsonl` as each launch ends.
pub struct Writer {
    journal: Lines,
    metrics: Lines,
    running: HashMap<u64, LaunchRecord>,
}

impl Writer {
    pub fn create(state: &Path, run: &str) -> Result<Self> {
        let folder = folder(state, run);
        fs::create_dir_all(&folder).map_err(|error| Diagnostic::io("create", &folder, &error))?;
        let journal = Lines::create(folder.join(JOURNAL))?;
        Ok(Self { journal, metrics: Lines::create(folder.join("metrics.jsonl"))?, running: HashMap::new() })
    }

    /// Readers see the event at once. It survives a killed process; see [`Self::sync`] for a power cut.
    pub fn append(&mut self, event: &Event) -> Result<()> {
        self.running.extend(LaunchRecord::started_by(event).map(|launch| (launch.launch, launch)));
        self.journal.append(event)?;
        if let EventKind::LaunchPlaced { launch: number, .. }
        | EventKind::LaunchFinished { launch: number, .. } = event.kind
            && let Some(mut launch) = self.running.remove(&number)
        {
            launch.apply(event);
            if launch.outcome.is_some() {
                return self.metrics.append(&launch.metric(&event.run));
            }
            self.running.insert(number, launch);
        }
        Ok(())
    }

    pub fn sync(&mut self) -> Result<()> {
        let Lines { file, path, .. } = &self.journal;
        file.sync_data().map_err(|error| Diagnostic::io("write", path, &error))
    }
}

struct Lines {
    file: File,
    path: PathBuf,
    /// The last write failed, and may have left half a line.
    torn: bool,
}

impl Lines {
    fn create(path: PathBuf) -> Result<Self> {
        let file = File::options().append(true).create_new(true).open(&path);
        Ok(Self { file: file.map_err(|error| Diagnostic::io("create", &path, &error))?, path, torn: false })
    }

    fn append(&mut self, record: &impl Serialize) -> Result<()> {
        let mut line = Vec::with_capacity(512);
        if self.torn {
            line.push(b'\n');
        }
        let written = serde_json::to_writer(&mut line, record).map_err(std::io::Error::from).and_then(|()| {
            line.push(b'\n');
            self.file.write_all(&line)
        });
        self.torn = written.is_err();
        written.map_err(|error| Diagnostic::io("write", &self.path, &error))
    }
}
