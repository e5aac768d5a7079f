//! One attempt at an item: prepare, launch, read, verify. A local agent and a remote worker both run it.
//!
//! `pipeline` holds the order, and `modes` all that differs between kinds of loop. It imports every
//! folder but `run` and `ui`.

mod checkout;
mod context;
mod evidence;
mod gate_runner;
mod inquiry;
mod launch;
pub mod modes;
mod objections;
pub mod one_off;
mod packages;
mod pipeline;
mod proof;
mod review;
pub mod sandbox;
mod test_snapshot;
mod verify;
mod workspace;

pub use self::checkout::{digest_of_checks, forget_checks};
pub use self::context::{AttemptContext, Emit, ItemContext};
pub use self::launch::request;
pub use self::objections::own_flaky_tests;
pub use self::pipeline::{prepare, run};
pub use self::workspace::Workspace;
