//! `cargo nextest run`.

use std::sync::LazyLock;

use regex::Regex;

use super::reading::{Line, Pending, Runner, count_of, pattern};
use crate::model::roll::{Roll, TestStatus};

static RESULT: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r"^ *(?:TRY \d+ )?([A-Z][A-Z +-]*?) \[ *[\d.]+s\] (?:\([^)]*\) )? *(\S+ \S.*)$")
});

#[derive(Default)]
pub struct Nextest {
    pending: Pending,
}

impl Runner for Nextest {
    fn read(&mut self, line: &str, roll: &mut Roll) -> Line {
        if !line.contains("s] ") {
            // The summary of the run before is followed by its failures once more.
            if line.trim_start().starts_with("Starting ") {
                self.pending = Pending::default();
            }
        } else if line.trim_start().starts_with("Summary [") {
            if self.pending.passes() == 0 {
                roll.unnamed += count_of("passed", line);
            }
            self.pending.replace_in(roll);
        } else if let Some(found) = RESULT.captures(line) {
            let status = match &found[1] {
                "SLOW" | "START" | "SETUP" | "SETUP PASS" => return Line::Keep,
                "PASS" | "LEAK" | "TIMEOUT-PASS" => TestStatus::Passed,
                _ => TestStatus::Failed,
            };
            return self.pending.push(&found[2], status);
        }
        Line::Keep
    }
}
