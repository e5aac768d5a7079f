//! Agents on other machines, by way of NATS JetStream.
//!
//! A run hands a job to its [`Coordinator`] where it would hand it to a local agent, and gets the
//! same outcome back. The server holds nothing that cannot be made again.
//!
//! Two fences keep a result from landing twice. An offer's lease changes only by compare-and-set,
//! which picks one worker and shuts it out once the offer is closed. The item's claim then says
//! whether the run still owns the item, as it does for a local agent.

mod blobs;
mod broker;
mod connect;
mod coordinator;
mod server;
#[cfg(test)]
mod tests;
mod wire;
pub mod worker;

use std::sync::Arc;

pub use self::coordinator::{Coordinator, JobTerms};
pub use self::server::{Access, Server};
use crate::model::event::Level;

/// Tells a person what happened. It must not block.
pub type Say = Arc<dyn Fn(Level, String) + Send + Sync>;

/// Unique across machines, and fit for a subject or a key.
fn new_id() -> String {
    use std::hash::BuildHasher;
    // The standard hasher is keyed by the system, so machines that start together still differ.
    let random = || std::hash::RandomState::new().hash_one(fastrand::u64(..));
    format!("{:016x}{:08x}", random(), random() as u32)
}
