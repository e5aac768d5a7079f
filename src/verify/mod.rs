//! What work is checked with: the gate, its test report, and the guard on tests.
//!
//! It imports `model` and `system`.

pub mod gate;
pub mod junit;
pub mod test_guard;
