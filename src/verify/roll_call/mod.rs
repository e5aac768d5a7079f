//! Getting each test's result from a run of the gate, with no settings.
//!
//! `hooks` asks runners to name every test, `output` and `runners` read what they print, `reports`
//! reads the JUnit files that they write, and `compare` holds one roll against another.

mod compare;
mod hooks;
mod output;
mod reports;
mod runners;

pub use self::compare::{Comparison, compare, in_both, runs_are_comparable};
pub use self::hooks::Hooks;
pub use self::output::Output;
pub use self::reports::Reports;

/// What a run says once, and an item's evidence holds, where there is no roll to call.
pub fn unreadable(gate: &str) -> String {
    format!(
        "ralph cannot read each test's result from `{gate}`, so only its exit code is checked, and a run that \
         ends early would pass; ralph could read TAP, or JUnit XML in a folder named reports"
    )
}
