//! Which runs are live, and the requests that other processes leave for them.

use std::path::{Path, PathBuf};
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::record;
use crate::model::diagnostic::Result;
use crate::model::item::Key;
use crate::system::fs::Lock;
use crate::tasks::journal;
use crate::tasks::project::{Project, flows};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "ask", rename_all = "snake_case")]
pub enum RunRequest {
    Stop {
        now: bool,
    },
    Agents {
        count: usize,
    },
    ResetBreaker,
    /// An agent has posted this over HTTP.
    Decision {
        item: Key,
        agent: String,
        text: String,
    },
}

/// Held for as long as a run lasts.
pub struct Presence {
    _lock: Lock,
    alive: PathBuf,
    pub inbox: PathBuf,
    asks_read: usize,
}

/// In a folder of its own, so that watching it does not mean hearing of every journal line.
fn inbox(state: &Path, run: &str) -> PathBuf {
    journal::folder(state, run).join("inbox/asks.jsonl")
}

pub fn breaker_file(project: &Project) -> PathBuf {
    project.state.join("breaker.json")
}

impl Presence {
    pub fn announce(project: &Project, run: &str) -> Result<Self> {
        let (alive, inbox) = (flows::alive_file(&project.state, run), inbox(&project.state, run));
        Ok(Self { _lock: Self::show(project, &alive, &inbox)?, alive, inbox, asks_read: 0 })
    }

    /// Once the state folder is deleted, as by `git clean -x`, nobody could see the run or stop it.
    pub fn renew(&mut self, project: &Project) {
        if !self.alive.exists()
            && let Ok(lock) = Self::show(project, &self.alive, &self.inbox)
        {
            self._lock = lock;
            self.asks_read = 0;
        }
    }

    fn show(project: &Project, alive: &Path, inbox: &Path) -> Result<Lock> {
        project.ensure_state()?;
        let _ = std::fs::create_dir_all(inbox.parent().unwrap_or(inbox));
        Lock::acquire(alive, Duration::from_secs(2))
    }

    pub fn new_asks(&mut self) -> Vec<RunRequest> {
        let all: Vec<RunRequest> =
            record::lines(&self.inbox, &std::fs::read(&self.inbox).unwrap_or_default()).unwrap_or_default();
        let new: Vec<RunRequest> = all.into_iter().skip(self.asks_read).collect();
        self.asks_read += new.len();
        new
    }
}

impl Drop for Presence {
    fn drop(&mut self) {
        let _ = std::fs::remove_file(&self.alive);
    }
}

pub fn ask(state: &Path, run: &str, ask: &RunRequest) -> Result<()> {
    record::append(&inbox(state, run), ask).map(drop)
}

/// The state folders of all that has run in a project, bare checklists included.
pub fn state_folders(root: &Path) -> Vec<PathBuf> {
    let entries = std::fs::read_dir(root.join(".ralph-flow/.state")).into_iter().flatten().flatten();
    entries.map(|entry| entry.path()).filter(|path| path.is_dir()).collect()
}
