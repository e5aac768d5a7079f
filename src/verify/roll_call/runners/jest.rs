//! Jest with `--verbose`, which `hooks/verbose.cjs` asks for: a file's name, and under it a tree of tests.

use std::sync::LazyLock;

use regex::Regex;

use super::reading::{Groups, Line, Pending, Runner, count_of, pattern, split_indent};
use crate::model::roll::{Roll, TestStatus};

static FILE: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"^ ?(?:PASS|FAIL) +(?:\./)?(.+?)(?: \([\d.]+ m?s.*\))?$"));
static RESULT: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"^(✓|✕|○ skipped|✎ todo) (.*?)(?: \([\d.]+ ?m?s\))?$"));

#[derive(Default)]
pub struct Jest {
    pending: Pending,
    /// The file is the outermost. Empty outside a tree.
    groups: Groups,
}

impl Runner for Jest {
    fn read(&mut self, line: &str, roll: &mut Roll) -> Line {
        let (indent, text) = split_indent(line);
        if (text.starts_with("PASS ") || text.starts_with("FAIL "))
            && let Some(found) = FILE.captures(line)
        {
            self.groups.open(0, &found[1]);
        } else if line.starts_with("Tests: ") && line.ends_with(" total") {
            if self.pending.passes() == 0 {
                roll.unnamed += count_of("passed", line);
            }
            self.pending.add_to(roll);
        } else if let Some((_, file)) = self.groups.0.first() {
            if text == "● Test suite failed to run" {
                // The summary of a long run repeats it.
                roll.tests.insert(file.clone(), TestStatus::Broken);
            }
            return self.read_tree(indent, text);
        }
        Line::Keep
    }
}

impl Jest {
    fn read_tree(&mut self, indent: usize, text: &str) -> Line {
        if indent == 0 || text.starts_with('●') {
            self.groups.close(0);
            return Line::Keep;
        }
        let Some(found) = RESULT.captures(text) else {
            self.groups.open(indent, text);
            return Line::Keep;
        };
        let status = match &found[1] {
            "✓" => TestStatus::Passed,
            "✕" => TestStatus::Failed,
            _ => TestStatus::Skipped,
        };
        self.pending.push(self.groups.full_name(indent, &found[2]), status)
    }
}
