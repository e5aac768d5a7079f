//! What people and monitors read about runs, computed from the journals.

mod runs;

pub use runs::Runs;
