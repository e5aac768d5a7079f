//! Who may move the branch next: the rounds of every run's queue, and items that have lost a race.
//!
//! This only saves launches and runs of the gate. The branch moves by compare-and-swap, so nothing is
//! lost if two do go at once.

use std::path::PathBuf;
use std::sync::{Arc, Weak};
use std::time::{Duration, SystemTime};

use tokio::sync::{Mutex, OwnedRwLockWriteGuard, RwLock, RwLockReadGuard};
use tokio_util::sync::CancellationToken;

use crate::model::diagnostic::Result;
use crate::system::fs::Lock;
use crate::system::git::blocking;

const HEARTBEAT: Duration = Duration::from_secs(1);
const FROZEN_AFTER: Duration = Duration::from_secs(8);

pub struct Turns {
    path: PathBuf,
    /// Shared by this run's landings. It is fair, so they and the turns alternate.
    in_this_run: Arc<RwLock<()>>,
    against_other_runs: Mutex<Weak<Lock>>,
}

/// While this is held, no other item lands on the branch.
pub struct Turn {
    _in_this_run: OwnedRwLockWriteGuard<()>,
    _against_other_runs: Arc<Lock>,
}

impl Turns {
    pub fn new(path: PathBuf) -> Self {
        Self { path, in_this_run: Arc::default(), against_other_runs: Mutex::default() }
    }

    /// Waits for the landings that are under way. `None` if cancelled.
    pub async fn take(&self, cancel: &CancellationToken) -> Result<Option<Turn>> {
        let Some(own) = cancel.run_until_cancelled(self.in_this_run.clone().write_owned()).await else {
            return Ok(None);
        };
        let cancel = cancel.clone();
        let lock = self.lock_branch(move || !cancel.is_cancelled()).await?;
        Ok(lock.map(|lock| Turn { _in_this_run: own, _against_other_runs: lock }))
    }

    /// Waits while another item has its turn, and keeps the next turn waiting.
    pub async fn between(&self) -> RwLockReadGuard<'_, ()> {
        self.in_this_run.read().await
    }

    /// Keeps other runs off the branch. `None` once it `is_wanted` no more.
    pub async fn lock_branch(
        &self,
        is_wanted: impl Fn() -> bool + Send + 'static,
    ) -> Result<Option<Arc<Lock>>> {
        let mut held = self.against_other_runs.lock().await;
        if let Some(lock) = held.upgrade() {
            return Ok(Some(lock));
        }
        let path = self.path.clone();
        let taken = blocking(move || {
            // Whoever waits holds this one, so a run that has just had the branch cannot take it straight back.
            let _next = Lock::acquire_while(&path.with_extension("next"), FROZEN_AFTER, &is_wanted)?;
            Lock::acquire_while(&path, FROZEN_AFTER, &is_wanted)
        });
        let Some(lock) = taken.await?.map(Arc::new) else { return Ok(None) };
        *held = Arc::downgrade(&lock);
        tokio::spawn(show_life(held.clone()));
        Ok(Some(lock))
    }
}

async fn show_life(lock: Weak<Lock>) {
    loop {
        tokio::time::sleep(HEARTBEAT).await;
        let Some(lock) = lock.upgrade() else { return };
        lock.file().set_modified(SystemTime::now()).ok();
    }
}
