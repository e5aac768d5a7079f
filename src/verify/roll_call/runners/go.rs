//! `go test -v`. A package's name comes after its tests.

use std::sync::LazyLock;

use regex::Regex;

use super::reading::{Line, Pending, Runner, pattern};
use crate::model::roll::{Roll, TestStatus};

/// It may follow what a test printed without a line end.
static RESULT: LazyLock<Regex> = LazyLock::new(|| pattern(r"--- (PASS|FAIL|SKIP): (\S+) \([\d.]+s\)$"));
static PACKAGE: LazyLock<Regex> = LazyLock::new(|| pattern(r"^(ok  |FAIL)\t(\S+)\s+[\d(\[]"));

#[derive(Default)]
pub struct GoTest {
    pending: Pending,
}

impl Runner for GoTest {
    fn read(&mut self, line: &str, roll: &mut Roll) -> Line {
        if ["=== RUN ", "=== PAUSE ", "=== CONT "].iter().any(|start| line.starts_with(start)) {
            return Line::Noise;
        }
        if line.ends_with("s)")
            && let Some(found) = RESULT.captures(line)
        {
            let status = match &found[1] {
                "PASS" => TestStatus::Passed,
                "FAIL" => TestStatus::Failed,
                _ => TestStatus::Skipped,
            };
            return self.pending.push(&found[2], status);
        }
        if line.starts_with(['o', 'F'])
            && let Some(found) = PACKAGE.captures(line)
        {
            self.close(&found[2], &found[1] == "FAIL", roll);
        }
        Line::Keep
    }
}

impl GoTest {
    fn close(&mut self, package: &str, has_failed: bool, roll: &mut Roll) {
        let results = &mut self.pending.0;
        if !has_failed {
            // A test printed these, as one of a testing library does.
            results.retain(|(_, status)| *status != TestStatus::Failed);
        }
        for (name, _) in results.iter_mut() {
            *name = format!("{package} {name}");
        }
        if has_failed && !results.iter().any(|(_, status)| *status == TestStatus::Failed) {
            results.push((package.into(), TestStatus::Broken));
        }
        if !results.is_empty() {
            self.pending.replace_in(roll);
        }
    }
}
