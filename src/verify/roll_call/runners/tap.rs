//! The Test Anything Protocol, as tape, Bats, Perl and `node --test` up to Node 22 print it.
//! Its plan, such as `1..4`, comes first or last, and results count once there are that many.

use std::sync::LazyLock;

use regex::Regex;

use super::reading::{Groups, Line, Pending, Runner, pattern, split_indent};
use crate::model::roll::{Roll, TestStatus};

/// The number may be left out, but is asked for here, since a test may well print "ok".
static RESULT: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"^(?<mark>ok|not ok) (?<number>\d+)(?<dash> -)?(?<name> .*?)??(?<aside> # (?i:skip|todo).*)?(?: # time=\S+)?$",
    )
});
static PLAN: LazyLock<Regex> = LazyLock::new(|| pattern(r"^1\.\.(\d+)(?: +#.*)?$"));

#[derive(Default)]
pub struct Tap {
    pending: Pending,
    groups: Groups,
    has_version: bool,
    /// By a plan that came first.
    planned: Option<usize>,
    /// The results so far, apart from those of subtests.
    count: usize,
    /// The last comment, if no result has come since.
    comment: Option<String>,
    /// As in tape, a comment names each test, and the results under it are its assertions.
    has_headings: bool,
    last_has_passed: bool,
    /// The indent of the block of YAML that is being read.
    details: Option<usize>,
    /// The roll was cut short before this stream began.
    was_cut_short: Option<bool>,
}

impl Runner for Tap {
    fn read(&mut self, line: &str, roll: &mut Roll) -> Line {
        let (indent, text) = split_indent(line);
        if self.is_detail(indent, text) {
            return if self.last_has_passed { Line::Noise } else { Line::Keep };
        }
        if line.starts_with("TAP version ") {
            *self = Self { has_version: true, ..Self::default() };
            self.open(roll);
        } else if let Some(name) = text.strip_prefix("# Subtest: ") {
            self.groups.open(indent, name);
            return Line::Noise;
        } else if let Some(comment) = line.strip_prefix("# ") {
            self.comment = Some(comment.into());
        } else if line.starts_with("1..")
            && let Some(planned) = PLAN.captures(line).and_then(|found| found[1].parse().ok())
        {
            self.read_plan(planned, roll);
        } else if (text.starts_with("ok ") || text.starts_with("not ok "))
            && let Some(found) = RESULT.captures(text)
        {
            let verdict = self.read_result(indent, &found);
            if self.planned == Some(self.count) {
                self.close(roll);
            } else if self.planned.is_some() {
                self.open(roll);
            }
            return verdict;
        }
        Line::Keep
    }
}

impl Tap {
    /// Details may quote anything, results too.
    fn is_detail(&mut self, indent: usize, text: &str) -> bool {
        match self.details {
            Some(start) if indent == start && text == "..." => self.details = None,
            Some(start) if indent >= start || text.is_empty() => {}
            _ if indent > 0 && text == "---" && self.has_version => self.details = Some(indent),
            _ => {
                self.details = None;
                return false;
            }
        }
        true
    }

    fn read_plan(&mut self, planned: usize, roll: &mut Roll) {
        if self.planned.is_some() {
            // The last stream never finished.
            *self = Self::default();
        }
        if self.count >= planned {
            self.close(roll);
        } else if self.count == 0 {
            self.planned = Some(planned);
        } else {
            roll.is_cut_short = true;
            *self = Self::default();
        }
    }

    fn read_result(&mut self, indent: usize, found: &regex::Captures<'_>) -> Line {
        let status = match &found["mark"] {
            _ if found.name("aside").is_some() => TestStatus::Skipped,
            "ok" => TestStatus::Passed,
            _ => TestStatus::Failed,
        };
        self.last_has_passed = status == TestStatus::Passed;
        let comment = self.comment.take();
        if self.count == 0 {
            let is_like_tape = self.has_version && self.planned.is_none() && found.name("dash").is_none();
            self.has_headings = is_like_tape && comment.is_some();
        }
        self.count += usize::from(indent == 0);
        if self.has_headings {
            self.add_assertion(comment, status);
            return if self.last_has_passed { Line::Noise } else { Line::Keep };
        }
        let name = match found.name("name") {
            Some(name) => name.as_str().trim().to_owned(),
            None => format!("test {}", &found["number"]),
        };
        self.pending.push_test_or_file(&mut self.groups, indent, &name, status)
    }

    /// A test fails if any of its assertions does, and is skipped if all are.
    fn add_assertion(&mut self, heading: Option<String>, status: TestStatus) {
        if let Some(heading) = heading {
            self.pending.push(heading, status);
        } else if let Some((_, so_far)) = self.pending.0.last_mut()
            && (status == TestStatus::Failed || *so_far == TestStatus::Skipped)
        {
            *so_far = status;
        }
    }

    fn open(&mut self, roll: &mut Roll) {
        self.was_cut_short.get_or_insert(roll.is_cut_short);
        roll.is_cut_short = true;
    }

    fn close(&mut self, roll: &mut Roll) {
        roll.is_cut_short = self.was_cut_short.unwrap_or(roll.is_cut_short);
        std::mem::take(self).pending.add_to(roll);
    }
}
