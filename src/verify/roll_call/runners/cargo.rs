//! `cargo test`. With `--quiet` it names only failures, and counts the rest.

use std::sync::LazyLock;

use regex::Regex;

use super::reading::{Line, Pending, Runner, count_of, pattern};
use crate::model::roll::{Roll, TestStatus};

static OPENING: LazyLock<Regex> = LazyLock::new(|| pattern(r"^running \d+ tests?$"));
/// With one thread, what a test's children print stands between its name and its result.
static RESULT: LazyLock<Regex> = LazyLock::new(|| pattern(r"^test (.+?) \.\.\.(?: (ignored)\b)?"));
/// A documentation test's line moves with every edit above it.
static ASIDES: LazyLock<Regex> =
    LazyLock::new(|| pattern(r" \(line \d+\)| - (should panic|compile( fail)?)$"));

#[derive(Default)]
pub struct CargoTest {
    named: Pending,
    /// The list that follows the last "failures:", which is the one place that always names them.
    failures: Vec<String>,
    is_in_failures: bool,
    /// The roll was cut short before the program that is running now.
    was_cut_short: bool,
}

impl Runner for CargoTest {
    fn read(&mut self, line: &str, roll: &mut Roll) -> Line {
        if line.starts_with("test result: ") {
            roll.is_cut_short = self.was_cut_short;
            std::mem::take(self).close(line, roll);
        } else if line == "failures:" {
            self.failures.clear();
            self.is_in_failures = true;
        } else if self.is_in_failures {
            match line.strip_prefix("    ") {
                Some(name) if self.failures.len() < super::reading::MAX_RESULTS => {
                    self.failures.push(name.into())
                }
                _ => self.is_in_failures = false,
            }
        } else if line.starts_with("running ") && OPENING.is_match(line) {
            // What came before belongs to a program that never finished.
            *self = Self { was_cut_short: roll.is_cut_short, ..Self::default() };
            roll.is_cut_short = true;
        } else if line.starts_with("test ")
            && let Some(found) = RESULT.captures(line)
        {
            let status = if found.get(2).is_some() { TestStatus::Skipped } else { TestStatus::Passed };
            self.named.push(&found[1], status);
            return if line.ends_with("... ok") { Line::Noise } else { Line::Keep };
        }
        Line::Keep
    }
}

impl CargoTest {
    fn close(mut self, summary: &str, roll: &mut Roll) {
        let results = &mut self.named.0;
        if results.is_empty() {
            roll.unnamed += count_of("passed", summary);
        }
        if count_of("failed", summary) > 0 {
            self.failures.sort();
            results.retain(|(name, _)| {
                let listed = name.split(" - should panic").next().unwrap_or(name);
                self.failures.binary_search_by(|failure| failure.as_str().cmp(listed)).is_err()
            });
            results.extend(self.failures.into_iter().map(|name| (name, TestStatus::Failed)));
        }
        // Threads finish in any order, and tests that share a name are numbered by theirs.
        results.sort_by(|(one, _), (other, _)| one.cmp(other));
        for (name, _) in results {
            *name = ASIDES.replace_all(name, "").into_owned();
        }
        self.named.add_to(roll);
    }
}
