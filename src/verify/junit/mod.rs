//! A tolerant reader of JUnit XML, which has no standard: it takes what it can from any test case.

mod case;
mod detail;
#[cfg(test)]
mod tests;

use std::fmt;

use quick_xml::Reader;
use quick_xml::events::{BytesStart, Event};
use serde::{Deserialize, Serialize};

use case::{MAX_TEXT_BYTES, TestCase};

pub use case::Failure;

use crate::model::roll::TestStatus;

pub const MAX_BYTES: u64 = 64 << 20;
const MAX_DEPTH: usize = 64;
const MAX_FAILURES: usize = 10;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct TestCounts {
    pub tests: usize,
    /// Errors included.
    pub failed: usize,
    pub skipped: usize,
}

#[derive(Debug, Default, PartialEq)]
pub struct TestReport {
    pub counts: TestCounts,
    /// The first ten.
    pub failures: Vec<Failure>,
    /// Every case, as `class::name`.
    pub results: Vec<(String, TestStatus)>,
    /// Why reading stopped before the end, if it did.
    pub problem: Option<String>,
}

pub fn parse(xml: &str) -> TestReport {
    let mut reader = Reader::from_str(xml);
    let config = reader.config_mut();
    config.check_end_names = false;
    config.allow_unmatched_ends = true;
    config.allow_dangling_amp = true;
    config.expand_empty_elements = true;
    let mut report = TestReport::default();
    let mut case: Option<TestCase> = None;
    let (mut depth, mut in_failure) = (0_usize, false);
    report.problem = loop {
        let mut keep = |text: &str| {
            if let Some(case) = case.as_mut().filter(|case| in_failure && case.text.len() < MAX_TEXT_BYTES) {
                case.text.push_str(&text[..text.floor_char_boundary(MAX_TEXT_BYTES)]);
            }
        };
        match reader.read_event() {
            Err(error) => {
                break Some(format!("it is not valid XML at byte {}: {error}", reader.error_position()));
            }
            Ok(Event::Eof) => break (depth > 0).then(|| "it ends early".into()),
            Ok(Event::Start(_)) if depth >= MAX_DEPTH => {
                break Some(format!("it is nested more than {MAX_DEPTH} deep"));
            }
            Ok(Event::Start(tag)) => {
                depth += 1;
                match (tag.name().0, &mut case) {
                    ("testcase", _) => report.add(case.replace(TestCase::of(&tag))),
                    ("skipped", Some(case)) => case.is_skipped = true,
                    ("failure" | "error", Some(case)) if !case.has_failed => {
                        case.has_failed = true;
                        in_failure = true;
                        case.message = attribute(&tag, "message").unwrap_or_default();
                    }
                    _ => {}
                }
            }
            Ok(Event::End(tag)) => {
                depth = depth.saturating_sub(1);
                in_failure &= !matches!(tag.name().0, "failure" | "error" | "testcase");
                report.add(case.take_if(|_| tag.name().0 == "testcase"));
            }
            Ok(Event::Text(text)) => keep(&text),
            Ok(Event::CData(text)) => keep(&text),
            Ok(Event::GeneralRef(name)) => keep(&unescaped(&format!("&{};", &*name))),
            Ok(_) => {}
        }
    };
    report.add(case);
    report
}

impl TestCase {
    fn of(tag: &BytesStart) -> Self {
        Self {
            name: attribute(tag, "name").unwrap_or_default(),
            class: attribute(tag, "classname").unwrap_or_default(),
            file: attribute(tag, "file"),
            line: attribute(tag, "line").and_then(|line| line.parse().ok()),
            ..Self::default()
        }
    }

    fn result(&self) -> (String, TestStatus) {
        // This is how pytest and Vitest report a file that did not load.
        let is_file =
            self.message == "collection failure" || self.name == self.class && self.name.contains('/');
        let status = match (self.has_failed, self.is_skipped) {
            (true, _) if is_file => TestStatus::Broken,
            (true, _) => TestStatus::Failed,
            (false, true) => TestStatus::Skipped,
            (false, false) => TestStatus::Passed,
        };
        let is_whole = self.name.contains(&self.class);
        (if is_whole { self.name.clone() } else { format!("{}::{}", self.class, self.name) }, status)
    }
}

impl TestReport {
    pub fn append(&mut self, other: Self) {
        self.counts.tests += other.counts.tests;
        self.counts.failed += other.counts.failed;
        self.counts.skipped += other.counts.skipped;
        self.failures.extend(other.failures);
        self.failures.truncate(MAX_FAILURES);
        self.results.extend(other.results);
        self.problem = self.problem.take().or(other.problem);
    }

    fn add(&mut self, case: Option<TestCase>) {
        let Some(case) = case else { return };
        self.counts.tests += 1;
        self.counts.failed += usize::from(case.has_failed);
        self.counts.skipped += usize::from(case.is_skipped && !case.has_failed);
        self.results.push(case.result());
        if case.has_failed && self.failures.len() < MAX_FAILURES {
            self.failures.push(detail::failure(case));
        }
    }
}

fn attribute(tag: &BytesStart, name: &str) -> Option<String> {
    let found =
        tag.attributes().with_checks(false).map_while(Result::ok).find(|found| found.key.0 == name)?;
    Some(unescaped(&found.value))
}

fn unescaped(text: &str) -> String {
    quick_xml::escape::unescape(text).map_or_else(|_| text.into(), String::from)
}

impl fmt::Display for TestReport {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let TestCounts { tests, failed, .. } = self.counts;
        write!(out, "{failed} of {tests} tests failed")?;
        if failed > self.failures.len() {
            write!(out, "; these are the first {}", self.failures.len())?;
        }
        for (index, failure) in self.failures.iter().enumerate() {
            write!(out, "\n\n{}. {}", index + 1, failure.name)?;
            match (&failure.file, failure.line) {
                (Some(file), Some(line)) => write!(out, " ({file}:{line})")?,
                (Some(file), None) => write!(out, " ({file})")?,
                (None, _) => {}
            }
            failure.message.lines().try_for_each(|line| write!(out, "\n   {line}"))?;
            if let (Some(expected), Some(actual)) = (&failure.expected, &failure.actual) {
                write!(out, "\n   expected: {expected}\n   actual:   {actual}")?;
            }
        }
        self.problem
            .as_ref()
            .map_or(Ok(()), |problem| write!(out, "\n\nThe report is incomplete: {problem}."))
    }
}
