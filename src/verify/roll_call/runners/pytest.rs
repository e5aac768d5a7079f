//! pytest names a test as it runs and again in its summary. A project's flags may switch off either.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use regex::Regex;

use super::reading::{Line, MAX_RESULTS, Pending, Runner, count_of, pattern};
use crate::model::roll::{Roll, TestStatus};

const WORDS: &str = "(?<word>PASSED|FAILED|ERROR|SKIPPED|XFAIL|XPASS)";
const ID: &str = r"(?<id>[^\s\[][^\[]*?::[^\s\[]+(?:\[.*?\])?)";

static AS_IT_RUNS: LazyLock<Regex> =
    LazyLock::new(|| pattern(&format!(r"^{ID}(?: <- \S+)? {WORDS}(?: \(.*\))?(?: +\[[ \d%/]+\])?$")));
/// Also the form in which pytest-xdist reports.
static IN_SUMMARY: LazyLock<Regex> = LazyLock::new(|| {
    pattern(&format!(r"^(?:\[gw\d+\] (?:\[[ \d%/]+\] )?|SUB)?{WORDS}(?:[(\[].*?[)\]])? {ID}(?: - .*)?$"))
});
static NOT_COLLECTED: LazyLock<Regex> = LazyLock::new(|| pattern(r"^ERROR (\S+\.py)(?: - .*)?$"));
static CLOSING: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"^=* ?(?:no tests ran|\d+ (?:passed|failed|skipped|deselected|xfailed|xpassed|errors?|warnings?)\b[\w ,]*) in [\d.]+s",
    )
});

#[derive(Default)]
pub struct Pytest {
    results: BTreeMap<String, TestStatus>,
    /// All tests have run. With `-qq`, no closing line will come.
    is_at_end: bool,
}

impl Runner for Pytest {
    fn read(&mut self, line: &str, roll: &mut Roll) -> Line {
        if line.contains("::")
            && let Some(found) = IN_SUMMARY.captures(line).or_else(|| AS_IT_RUNS.captures(line))
        {
            let status = match &found["word"] {
                "PASSED" | "XPASS" => TestStatus::Passed,
                "FAILED" | "ERROR" => TestStatus::Failed,
                _ => TestStatus::Skipped,
            };
            self.note(&found["id"], status, roll);
            if line.ends_with("[100%]") {
                self.reach_the_end(roll);
            }
            return if status == TestStatus::Failed { Line::Keep } else { Line::Noise };
        }
        if line.starts_with("ERROR ")
            && let Some(found) = NOT_COLLECTED.captures(line)
        {
            self.note(&found[1], TestStatus::Broken, roll);
        } else if line.contains(" in ") && CLOSING.is_match(line) {
            self.close(line, roll);
        } else if line.starts_with('=') && line.contains("= short test summary info =") {
            self.reach_the_end(roll);
        }
        Line::Keep
    }
}

impl Pytest {
    /// A test that passes can still fail in a subtest or in its teardown.
    fn note(&mut self, id: &str, status: TestStatus, roll: &mut Roll) {
        if self.results.get(id) != Some(&TestStatus::Failed) && self.results.len() < MAX_RESULTS {
            self.results.insert(id.into(), status);
            if self.is_at_end {
                roll.tests.insert(id.into(), status);
            }
        }
    }

    fn reach_the_end(&mut self, roll: &mut Roll) {
        self.is_at_end = true;
        Pending(self.results.clone().into_iter().collect()).replace_in(roll);
    }

    fn close(&mut self, summary: &str, roll: &mut Roll) {
        let mut results = Pending(std::mem::take(self).results.into_iter().collect());
        if results.passes() == 0 {
            roll.unnamed += count_of("passed", summary);
        }
        results.replace_in(roll);
    }
}
