//! Decides what a run does next. It has no files, processes or clock: the dispatcher tells it
//! what happened and the time, and carries out the actions that it returns.
//!
//! An item goes through `starting`, `results` and `closing`, in that order. The other files are the
//! parts that those three ask.

mod active;
mod admission;
mod agents;
mod announcer;
mod approval;
pub mod breaker;
mod budget;
mod closing;
mod consent;
mod ending;
mod finished;
mod judge;
mod loop_launches;
mod message;
mod overlaps;
mod picker;
mod proposals;
mod providers;
mod pulls;
mod questions;
mod results;
mod reviewer;
mod scheduler;
mod starting;

#[cfg(test)]
mod tests;

pub use self::approval::rests_on;
pub use self::budget::limits_in_force;
pub use self::message::{Action, Cause, Claimed, Finish, Input, Landed, Launch, Proposed, SentBack};
pub use self::proposals::has_news;
pub use self::scheduler::{Scheduler, Settings};
