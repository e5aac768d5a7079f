//! What work is checked with: the gate, each test's result, and what a change does to the checks.
//!
//! It imports `model` and `system`.

pub mod checks;
pub mod gate;
pub mod junit;
pub mod records;
pub mod roll_call;
pub mod test_guard;
