//! The trackers and claims as a person's action changes them.

use std::sync::Arc;
use std::time::{Duration, Instant};

use chrono::Utc;

use crate::model::diagnostic::{Diagnostic, Result};
use crate::model::item::{Key, State};
use crate::model::job::Progress;
use crate::tasks::board::changes::Change;
use crate::tasks::board::{Board, Entry};
use crate::tasks::journal;
use crate::tasks::project::Project;
use crate::tasks::store::claims::{Claim, Claims};
use crate::tasks::store::{Receipt, Store, WriteRequest};

/// An item to open again, and what its next prompt is to say.
pub struct Reopening {
    key: Key,
    note: Option<String>,
}

impl Reopening {
    pub fn new(key: &Key, note: Option<&str>) -> Self {
        Self { key: key.clone(), note: note.map(String::from) }
    }
}

/// The trackers, brought up to date so that every item that `status` shows has its line.
pub struct OpenTrackers<'a> {
    project: &'a Project,
    store: Store,
    pub board: Arc<Board>,
}

impl<'a> OpenTrackers<'a> {
    pub fn open(project: &'a Project) -> Result<Self> {
        let mut store = Store::new(project);
        store.board()?;
        store.write(&[])?;
        Ok(Self { project, board: store.board()?, store })
    }

    pub fn entry(&self, key: &Key) -> Result<Entry<'_>> {
        item(&self.board, key)
    }

    pub fn write(&mut self, changes: Vec<Change>) -> Result<Receipt> {
        let receipt = self.store.write(&[WriteRequest { claim: None, changes }])?;
        self.board = self.store.board()?;
        Ok(receipt)
    }

    /// Holding the claims tells a live run that this is no stale editor buffer.
    pub fn reopen(&mut self, items: Vec<Reopening>, first: impl FnOnce() -> Result<()>) -> Result<()> {
        let claims = Claims::new(self.project, &journal::new_run_id(Utc::now()));
        let mut held = Vec::new();
        let taken = items.iter().try_for_each(|item| take(&claims, &item.key).map(|claim| held.push(claim)));
        let before = self.board.clone();
        let reopen = |item: &Reopening| Change::Reopen { key: item.key.clone(), hint: item.note.clone() };
        let result =
            taken.and_then(|()| first()).and_then(|()| self.write(items.iter().map(reopen).collect()));
        for ((claim, mut progress), Reopening { note, .. }) in held.into_iter().zip(items) {
            let waited = before.entry(&claim.key).is_some_and(|entry| entry.state() == State::Waiting);
            let kept = match (&result, waited) {
                (Err(_), _) => progress,
                // Work that only waits to land is launched again if there is something to tell its agent.
                (Ok(_), true) if note.is_some() => {
                    progress.phase.withdraw_result();
                    Progress { failures: 0, ..progress }
                }
                (Ok(_), true) => Progress { failures: 0, ..progress },
                (Ok(_), false) => progress.keep_only_proposal(),
            };
            claim.release(kept, false)?;
        }
        result.map(drop)
    }
}

pub fn item<'b>(board: &'b Board, key: &Key) -> Result<Entry<'b>> {
    let problem =
        || Diagnostic::error(format!("{key} is a loop, not an item")).help("name an item by its id");
    board.entry(key).ok_or_else(problem)
}

/// A run gives a claim up a moment after the tracker shows the result, so this waits that long.
fn take(claims: &Claims, key: &Key) -> Result<(Claim, Progress)> {
    let give_up = Instant::now() + Duration::from_secs(2);
    while Instant::now() < give_up {
        if let Some(taken) = claims.take_for_person(key)? {
            return Ok(taken);
        }
        std::thread::sleep(Duration::from_millis(20));
    }
    let problem = Diagnostic::error(format!("an agent is working on {} now", key.label()));
    Err(problem.help(format!("wait for it, or stop that agent with `ralph skip {key}`")))
}
