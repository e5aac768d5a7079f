//! What the readers of all runners share.

use std::sync::LazyLock;

use regex::Regex;

use crate::model::roll::{Roll, TestStatus};

/// Bounds the memory that a gate's output can take.
pub const MAX_RESULTS: usize = 500_000;

/// Whether a line is worth showing to whoever has to mend a failure.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Line {
    Keep,
    /// It says only that a test began or passed, or it is there only because ralph asked.
    Noise,
}

pub trait Runner {
    fn read(&mut self, line: &str, roll: &mut Roll) -> Line;
}

/// Results that wait for their runner's closing line.
#[derive(Default)]
pub struct Pending(pub Vec<(String, TestStatus)>);

impl Pending {
    pub fn push(&mut self, name: impl Into<String>, status: TestStatus) -> Line {
        if self.0.len() < MAX_RESULTS {
            self.0.push((name.into(), status));
        }
        if status == TestStatus::Passed { Line::Noise } else { Line::Keep }
    }

    /// Under Node, a file stands in for its tests when it reports none, as when it exits while it loads.
    pub fn push_test_or_file(
        &mut self,
        groups: &mut Groups,
        indent: usize,
        name: &str,
        status: TestStatus,
    ) -> Line {
        static FILE: LazyLock<Regex> = LazyLock::new(|| pattern(r"^(/.*|\S+)\.[cm]?[jt]sx?$"));
        let full_name = groups.full_name(indent, name);
        match status {
            _ if indent > 0 || !FILE.is_match(name) => self.push(full_name, status),
            TestStatus::Failed => self.push(name, TestStatus::Broken),
            _ => Line::Keep,
        }
    }

    pub fn passes(&self) -> usize {
        self.0.iter().filter(|(_, status)| *status == TestStatus::Passed).count()
    }

    /// For a runner whose names are unique, so that a second result is that of a second try.
    pub fn replace_in(&mut self, roll: &mut Roll) {
        roll.is_read = true;
        roll.tests.extend(self.0.drain(..).take(MAX_RESULTS.saturating_sub(roll.tests.len())));
    }

    pub fn add_to(&mut self, roll: &mut Roll) {
        roll.is_read = true;
        roll.add(self.0.drain(..).take(MAX_RESULTS.saturating_sub(roll.tests.len())));
    }
}

/// The groups around a test, for runners that show them by indentation.
#[derive(Default)]
pub struct Groups(pub Vec<(usize, String)>);

impl Groups {
    const MAX_DEPTH: usize = 64;

    pub fn open(&mut self, indent: usize, name: &str) {
        self.close(indent);
        if self.0.len() < Self::MAX_DEPTH {
            self.0.push((indent, name.into()));
        }
    }

    pub fn close(&mut self, indent: usize) {
        self.0.retain(|(own, _)| *own < indent);
    }

    pub fn full_name(&mut self, indent: usize, name: &str) -> String {
        self.close(indent);
        let groups = self.0.iter().map(|(_, group)| group.as_str());
        groups.chain([name]).collect::<Vec<_>>().join(" > ")
    }
}

pub fn split_indent(line: &str) -> (usize, &str) {
    let text = line.trim_start_matches(' ');
    (line.len() - text.len(), text)
}

/// The number before `word` in a summary such as "3 passed, 1 failed".
pub fn count_of(word: &str, summary: &str) -> usize {
    static COUNT: LazyLock<Regex> = LazyLock::new(|| pattern(r"(\d+) ([a-z]+)"));
    let found = COUNT.captures_iter(summary).find(|found| &found[2] == word);
    found.and_then(|found| found[1].parse::<u32>().ok()).unwrap_or(0) as usize
}

pub fn pattern(text: &str) -> Regex {
    Regex::new(text).expect("a valid pattern")
}
