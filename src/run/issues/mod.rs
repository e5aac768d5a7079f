//! Issues as a source of items.
//!
//! The forge owns an issue's text, its dependencies and whether it is wanted; ralph owns progress.
//! Nothing is remembered but in the trackers and on the forge, so a crash loses and repeats nothing.

mod closures;
mod follower;
mod intake;
mod order;
mod questions;
mod wording;

pub use follower::Sources;
