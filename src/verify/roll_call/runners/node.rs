//! `node --test` prints TAP up to Node 22, and its `spec` form since. Neither names a test's file.

use std::sync::LazyLock;

use regex::Regex;

use super::reading::{Groups, Line, Pending, Runner, pattern, split_indent};
use crate::model::roll::{Roll, TestStatus};

static TAP: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"^(?<mark>ok|not ok) \d+ - (?<name>.*?)(?<aside> # (?:SKIP|TODO).*)?$"));
static SPEC: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"^(?<mark>[✔✖﹣⚠▶]) (?<name>.*?) \([\d.]+ms\)(?<aside> # .*)?$"));
static FILE: LazyLock<Regex> = LazyLock::new(|| pattern(r"^(/.*|\S+)\.[cm]?[jt]sx?$"));

#[derive(Default)]
pub struct NodeTest {
    pending: Pending,
    groups: Groups,
    /// The summary is followed by the failures once more.
    is_repeating: bool,
    last_has_passed: bool,
}

impl Runner for NodeTest {
    fn read(&mut self, line: &str, roll: &mut Roll) -> Line {
        let (indent, text) = split_indent(line);
        if line.starts_with("test at ") {
            self.is_repeating = true;
        } else if line.starts_with("ℹ duration_ms ") || line.starts_with("# duration_ms ") {
            std::mem::take(self).pending.add_to(roll);
        } else if let Some(name) = text.strip_prefix("# Subtest: ") {
            self.groups.open(indent, name);
            return Line::Noise;
        } else if text.starts_with(['o', 'n', '✔', '✖', '﹣', '⚠', '▶'])
            && let Some(found) = TAP.captures(text).or_else(|| SPEC.captures(text))
        {
            let status = match &found["mark"] {
                _ if found.name("aside").is_some() => TestStatus::Skipped,
                "not ok" | "✖" => TestStatus::Failed,
                _ => TestStatus::Passed,
            };
            return self.note(indent, &found["name"], status);
        } else if let Some(name) = text.strip_prefix("▶ ") {
            self.groups.open(indent, name);
        } else if self.last_has_passed && is_tap_detail(text) {
            return Line::Noise;
        }
        Line::Keep
    }
}

impl NodeTest {
    fn note(&mut self, indent: usize, name: &str, status: TestStatus) -> Line {
        self.last_has_passed = status == TestStatus::Passed;
        if std::mem::take(&mut self.is_repeating) {
            return Line::Keep;
        }
        let full_name = self.groups.full_name(indent, name);
        // A file stands in for its tests when it reports none, as when it exits while it loads.
        match status {
            _ if indent > 0 || !FILE.is_match(name) => self.pending.push(full_name, status),
            TestStatus::Failed => self.pending.push(name, TestStatus::Broken),
            _ => Line::Keep,
        }
    }
}

fn is_tap_detail(text: &str) -> bool {
    matches!(text, "---" | "...") || text.starts_with("duration_ms: ") || text.starts_with("type: '")
}
