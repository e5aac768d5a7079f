//! What runs and workers say to each other, all as JSON.
//!
//! [`Ticket`] and [`Hello`] keep their fields in every version, so that any release can tell that
//! it is too old. Any other change here, or in what a job or an outcome holds, raises [`VERSION`].

use std::time::Duration;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::model::event::EventKind;
use crate::model::job::{Job, Outcome};

pub const VERSION: u32 = 1;

/// How often a worker says [`Hello`].
pub const GREETING: Duration = Duration::from_secs(2);

/// The message in the work queue. It only points to an offer, so any copy of it is harmless.
#[derive(Debug, Serialize, Deserialize)]
pub struct Ticket {
    pub version: u32,
    pub offer: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Hello {
    pub version: u32,
    /// New each time that a worker starts.
    pub worker: String,
    pub host: String,
    /// 0 when it leaves.
    pub agents: usize,
}

/// A job, and what a machine that has never seen the project needs besides.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct JobOrder {
    pub job: Job,
    /// The same for every run of one checkout, so that a worker's caches stay warm.
    pub project: String,
    /// The project's root within the repository.
    pub prefix: String,
    pub flow: String,
    pub stale: Duration,
    /// The text that a script agent plays.
    pub script: Option<String>,
    /// `--max-cost` was given, so an agent whose cost is unknown may not run.
    pub needs_cost: bool,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct JobReport {
    pub outcome: Outcome,
    /// The gates' events and notices, which unlike activity must not get lost.
    pub events: Vec<EventKind>,
    pub log_bytes: u64,
}

/// An offer's entry in the key-value store.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "state", rename_all = "snake_case")]
pub enum Lease {
    Offered,
    /// Written again at every beat.
    Held {
        by: LeaseHolder,
    },
    /// The report, the work and the log are in the object store.
    Done {
        by: LeaseHolder,
    },
    /// Given back with nothing done.
    Returned {
        by: LeaseHolder,
    },
    /// Something on the worker's machine has to be mended.
    Refused {
        by: LeaseHolder,
        reason: String,
    },
    /// The run has taken the result, or no longer wants one.
    Closed,
}

/// One worker's hold on one offer.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct LeaseHolder {
    pub nonce: String,
    pub worker: String,
    pub host: String,
    /// A worker may run another agent than the job names.
    pub cli: String,
    pub model: Option<String>,
}

/// From a worker to the run. Nobody listens once the offer is closed or the run has ended.
#[derive(Debug, Serialize, Deserialize)]
#[serde(tag = "note", rename_all = "snake_case")]
pub enum WorkerMessage {
    /// May this worker take the job?
    Apply {
        worker: String,
        /// A worker that does not say so would overlook a job's `sandbox`, and run it unconfined.
        #[serde(default)]
        knows_sandbox: bool,
    },
    /// Is the job still wanted?
    Beat,
    /// Asks for the job's commit, less what these commits hold.
    Code {
        has: Vec<String>,
    },
    /// The lease has changed.
    Look,
    Activity {
        text: String,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Answer {
    Yes,
    No,
    /// Leave it for another worker.
    NotYou,
}

impl Lease {
    pub fn holder(&self) -> Option<&LeaseHolder> {
        match self {
            Self::Held { by } | Self::Done { by } | Self::Returned { by } | Self::Refused { by, .. } => {
                Some(by)
            }
            Self::Offered | Self::Closed => None,
        }
    }
}

impl JobOrder {
    /// The one commit that the worker needs; a head brings its base with it.
    pub fn commit(&self) -> &str {
        let progress = &self.job.progress;
        progress.head.as_deref().or(progress.base.as_deref()).unwrap_or_default()
    }
}

/// How often a lease is renewed, and looked at.
pub fn beat(stale: Duration) -> Duration {
    (stale / 4).clamp(Duration::from_millis(50), Duration::from_secs(5))
}

/// The object that holds an offer's `order` or `code`.
pub fn input(offer: &str, part: &str) -> String {
    format!("{offer}/{part}")
}

/// The object that holds a `report`, `work` or `log`. A loser cannot overwrite the winner's.
pub fn output(offer: &str, by: &LeaseHolder, part: &str) -> String {
    format!("{offer}/{}/{part}", by.nonce)
}

/// Whether text from the wire may go into a subject, a key or a git command.
pub fn is_id(text: &str) -> bool {
    (1..=64).contains(&text.len()) && text.bytes().all(|byte| byte.is_ascii_hexdigit())
}

pub fn encode(value: &impl Serialize) -> Vec<u8> {
    serde_json::to_vec(value).unwrap_or_default()
}

pub fn decode<T: DeserializeOwned>(bytes: &[u8]) -> Option<T> {
    serde_json::from_slice(bytes).ok()
}
