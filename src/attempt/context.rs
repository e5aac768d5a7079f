//! What the machine that runs an attempt lends to it.

use std::path::PathBuf;
use std::sync::Arc;

use tokio_util::sync::CancellationToken;

use crate::agent::launch::Steering;
use crate::model::event::EventKind;
use crate::model::item::Key;
use crate::model::job::{Job, Rules};

pub type Emit = Arc<dyn Fn(EventKind) + Send + Sync>;

pub struct AttemptContext {
    pub log: PathBuf,
    pub cancel: CancellationToken,
    /// A child of `cancel` that ends the agent alone; it is then taken to have promised.
    pub cut_short: CancellationToken,
    pub steering: Steering,
    pub emit: Emit,
}

/// What steps and gates run with, whether or not there is a launch.
#[derive(Clone, Copy)]
pub struct ItemContext<'a> {
    pub key: &'a Key,
    pub launch: Option<u64>,
    pub rules: &'a Rules,
    /// The `RALPH_*` variables.
    pub env: &'a [(String, String)],
    pub cancel: &'a CancellationToken,
    pub emit: &'a Emit,
}

impl AttemptContext {
    pub fn item<'a>(&'a self, job: &'a Job) -> ItemContext<'a> {
        let Job { key, launch, rules, env, .. } = job;
        ItemContext { key, launch: Some(*launch), rules, env, cancel: &self.cancel, emit: &self.emit }
    }
}
