//! A run: the scheduler decides, the dispatcher carries out, and workers and other processes join in.
//!
//! It imports every folder but `ui`.

pub mod control;
pub mod dispatch;
mod issues;
pub mod remote;
pub mod schedule;
