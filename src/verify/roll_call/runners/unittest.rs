//! unittest names its tests through `hooks/sitecustomize.py`. Without that, it names only failures.

use std::sync::LazyLock;

use regex::Regex;

use super::reading::{Line, Pending, Runner, pattern};
use crate::model::roll::{Roll, TestStatus};

const HOOK_PREFIX: &str = "ralph roll call: ";

static FAILURE: LazyLock<Regex> = LazyLock::new(|| pattern(r"^(?:FAIL|ERROR): (\S+) \(([\w.]+)\)"));
static RAN: LazyLock<Regex> = LazyLock::new(|| pattern(r"^Ran (\d+) tests? in [\d.]+s$"));
static NOT_PASSED: LazyLock<Regex> = LazyLock::new(|| pattern(r"=(\d+)"));

#[derive(Default)]
pub struct Unittest {
    from_hook: Pending,
    failures: Pending,
    ran: Option<u32>,
}

impl Runner for Unittest {
    fn read(&mut self, line: &str, roll: &mut Roll) -> Line {
        if let Some((word, name)) = line.strip_prefix(HOOK_PREFIX).and_then(|rest| rest.split_once(' ')) {
            let status = match word {
                "passed" => TestStatus::Passed,
                "failed" => TestStatus::Failed,
                "broken" => TestStatus::Broken,
                _ => TestStatus::Skipped,
            };
            self.from_hook.push(name, status);
            return Line::Noise;
        }
        if line.starts_with(['F', 'E'])
            && let Some(found) = FAILURE.captures(line)
        {
            let (_, [method, place]) = found.extract();
            let is_test = method.starts_with("test") && !place.starts_with("unittest.loader");
            // Before Python 3.11 the brackets hold only the class.
            let name = if place.ends_with(method) { place.into() } else { format!("{place}.{method}") };
            self.failures.push(name, if is_test { TestStatus::Failed } else { TestStatus::Broken });
        } else if line.starts_with("Ran ") {
            self.ran = RAN.captures(line).and_then(|found| found[1].parse().ok());
        } else if !line.is_empty()
            && let Some(ran) = self.ran.take()
        {
            self.close(ran, line, roll);
        }
        Line::Keep
    }
}

impl Unittest {
    /// `verdict` is "OK", or such as "FAILED (failures=1, skipped=2)".
    fn close(&mut self, ran: u32, verdict: &str, roll: &mut Roll) {
        let Self { mut from_hook, mut failures, .. } = std::mem::take(self);
        if !from_hook.0.is_empty() {
            return from_hook.replace_in(roll);
        }
        let counts = NOT_PASSED.captures_iter(verdict).filter_map(|found| found[1].parse().ok());
        roll.unnamed += counts.fold(ran, u32::saturating_sub) as usize;
        failures.replace_in(roll);
    }
}
