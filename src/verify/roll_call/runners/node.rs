//! The `spec` form, which `node --test` prints since Node 23. It does not name a test's file.

use std::sync::LazyLock;

use regex::Regex;

use super::reading::{Groups, Line, Pending, Runner, pattern, split_indent};
use crate::model::roll::{Roll, TestStatus};

static SPEC: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"^(?<mark>[✔✖﹣⚠▶]) (?<name>.*?) \([\d.]+ms\)(?<aside> # .*)?$"));

#[derive(Default)]
pub struct NodeTest {
    pending: Pending,
    groups: Groups,
    /// The summary is followed by the failures once more.
    is_repeating: bool,
}

impl Runner for NodeTest {
    fn read(&mut self, line: &str, roll: &mut Roll) -> Line {
        let (indent, text) = split_indent(line);
        if line.starts_with("test at ") {
            self.is_repeating = true;
        } else if line.starts_with("ℹ duration_ms ") {
            std::mem::take(self).pending.add_to(roll);
        } else if text.starts_with(['✔', '✖', '﹣', '⚠', '▶'])
            && let Some(found) = SPEC.captures(text)
        {
            let status = match &found["mark"] {
                _ if found.name("aside").is_some() => TestStatus::Skipped,
                "✖" => TestStatus::Failed,
                _ => TestStatus::Passed,
            };
            return self.note(indent, &found["name"], status);
        } else if let Some(name) = text.strip_prefix("▶ ") {
            self.groups.open(indent, name);
        }
        Line::Keep
    }
}

impl NodeTest {
    fn note(&mut self, indent: usize, name: &str, status: TestStatus) -> Line {
        if std::mem::take(&mut self.is_repeating) {
            return Line::Keep;
        }
        self.pending.push_test_or_file(&mut self.groups, indent, name, status)
    }
}
