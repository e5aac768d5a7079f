//! The last hour's launches and tokens, shared by all of a flow's runs.

use std::io::{Read, Seek, SeekFrom};
use std::path::PathBuf;
use std::time::Duration;

use chrono::{DateTime, Utc};

use super::record;
use crate::model::diagnostic::Result;
use crate::model::flow::Limits;
use crate::model::hourly::{self, Spend, WINDOW};
use crate::system::fs::Lock;
use crate::tasks::project::Project;

pub struct Hourly {
    path: PathBuf,
    limits: Limits,
    spent: Vec<Spend>,
    read_to: u64,
}

impl Hourly {
    pub fn new(project: &Project) -> Self {
        Self {
            path: project.state.join("hourly.jsonl"),
            limits: project.flow.limits.clone(),
            spent: Vec::new(),
            read_to: 0,
        }
    }

    /// Counts a launch, unless a cap is reached: then it gives when the cap lifts, and which it is.
    pub fn reserve(&mut self, now: DateTime<Utc>) -> Result<Option<(DateTime<Utc>, String)>> {
        let mut _lock = None;
        if self.limits.calls_per_hour.is_some() || self.limits.tokens_per_hour.is_some() {
            _lock = Some(Lock::acquire(&self.path.with_extension("lock"), Duration::from_secs(2))?);
            self.catch_up(now)?;
            if let Some(wait) = hourly::wait(&self.spent, &self.limits, now) {
                return Ok(Some(wait));
            }
        }
        record::append(&self.path, &Spend { at: now, calls: 1, tokens: 0 }).map(|_| None)
    }

    pub fn add_tokens(&self, tokens: u64, now: DateTime<Utc>) -> Result<()> {
        if tokens > 0 {
            record::append(&self.path, &Spend { at: now, calls: 0, tokens })?;
        }
        Ok(())
    }

    /// Calls and tokens in the last hour.
    pub fn used(&mut self, now: DateTime<Utc>) -> Result<(u64, u64)> {
        self.catch_up(now)?;
        Ok(self
            .spent
            .iter()
            .fold((0, 0), |(calls, tokens), spend| (calls + spend.calls, tokens + spend.tokens)))
    }

    /// Starts the file afresh once all of it is old. Only a run that is alone may do this.
    pub fn sweep(&mut self, now: DateTime<Utc>) {
        if self.catch_up(now).is_ok() && self.spent.is_empty() && std::fs::remove_file(&self.path).is_ok() {
            self.read_to = 0;
        }
    }

    fn catch_up(&mut self, now: DateTime<Utc>) -> Result<()> {
        let mut bytes = Vec::new();
        if let Ok(mut file) = std::fs::File::open(&self.path) {
            let _ = file.seek(SeekFrom::Start(self.read_to)).and_then(|_| file.read_to_end(&mut bytes));
        }
        let whole = memchr::memrchr(b'\n', &bytes).map_or(0, |end| end + 1);
        self.spent.extend(record::lines::<Spend>(&self.path, &bytes[..whole])?);
        self.read_to += whole as u64;
        // Lines from the future were written before the clock was set back.
        self.spent.iter_mut().for_each(|spend| spend.at = spend.at.min(now));
        self.spent.retain(|spend| now - spend.at < WINDOW);
        Ok(())
    }
}
