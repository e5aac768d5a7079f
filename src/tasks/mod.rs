//! What there is to do and what became of it: trackers, the board, projects, claims and the journal.
//!
//! It imports the folders above it in `lib.rs`, and starts no agent.

pub mod board;
pub mod journal;
pub mod landed;
pub mod project;
pub mod store;
pub mod tracker;
