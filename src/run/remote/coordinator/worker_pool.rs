//! What all of a run's offers share: the way to the workers, and what is known of them.

use std::sync::{Mutex, MutexGuard, PoisonError};

use tokio::sync::{Semaphore, watch};

use super::roster::Roster;
use crate::run::remote::broker::Broker;

const BUNDLES_AT_ONCE: usize = 4;

pub struct WorkerPool {
    pub broker: Broker,
    roster: Mutex<Roster>,
    /// While true, offers that nobody has taken are withdrawn.
    pub closing: watch::Sender<bool>,
    pub packing: Semaphore,
}

impl WorkerPool {
    pub fn new(broker: Broker) -> Self {
        Self {
            broker,
            roster: Mutex::default(),
            closing: watch::Sender::new(false),
            packing: Semaphore::new(BUNDLES_AT_ONCE),
        }
    }

    pub fn roster(&self) -> MutexGuard<'_, Roster> {
        self.roster.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
