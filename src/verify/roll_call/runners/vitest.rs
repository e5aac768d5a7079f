//! Vitest's `verbose` reporter, which `hooks/verbose.cjs` asks for. Its others name only failures.

use std::sync::LazyLock;

use regex::Regex;

use super::reading::{Line, Pending, Runner, count_of, pattern};
use crate::model::roll::{Roll, TestStatus};

/// The `dot` reporter's marks may come first.
static RESULT: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"^[·x*-]* ([✓×↓□]) +(.+? > .+?)(?: [\d.]+m?s)?(?: \((?:retry|repeat) x\d+\))*(?: \d+ MB heap used)?$",
    )
});
static NOT_LOADED: LazyLock<Regex> = LazyLock::new(|| pattern(r"^ FAIL  .*\[ (.+) \]$"));
static CLOSING: LazyLock<Regex> = LazyLock::new(|| pattern(r"^ +Tests  (no tests|\d+ \w+.* \(\d+\))$"));

#[derive(Default)]
pub struct Vitest {
    pending: Pending,
    /// Each reporter prints its own closing line.
    last_closing: String,
}

impl Runner for Vitest {
    fn read(&mut self, line: &str, roll: &mut Roll) -> Line {
        if line.contains(" > ")
            && let Some(found) = RESULT.captures(line)
        {
            let status = match &found[1] {
                "✓" => TestStatus::Passed,
                "×" => TestStatus::Failed,
                _ => TestStatus::Skipped,
            };
            return self.pending.push(&found[2], status);
        }
        // This comes on the other stream, where no closing line follows.
        if line.starts_with(" FAIL  ")
            && let Some(found) = NOT_LOADED.captures(line)
        {
            Pending(vec![(found[1].into(), TestStatus::Broken)]).replace_in(roll);
        } else if line.contains(" Tests  ") && CLOSING.is_match(line) {
            if self.pending.passes() == 0 && self.last_closing != line {
                roll.unnamed += count_of("passed", line);
            }
            self.pending.add_to(roll);
            self.last_closing = line.into();
        }
        Line::Keep
    }
}
