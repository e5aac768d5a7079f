//! Each way in which work leans on a change to the checks. An agent has to declare these.

use crate::model::job::{Conclusion, Progress, Rules};
use crate::model::roll::{Baseline, some_of};
use crate::model::text;
use crate::verify::roll_call::Comparison;
use crate::verify::test_guard::FileChange;

const NAMED_IN_REASON: usize = 3;
const NAMED_IN_DETAIL: usize = 30;

pub struct Objection {
    /// One line, for the terminal, the tracker and the report.
    pub reason: String,
    pub detail: String,
    /// It is about the tests that the item itself wrote at an earlier stage.
    pub is_about_red: bool,
}

impl Objection {
    fn new(reason: String, detail: impl Into<String>) -> Self {
        Self { reason, detail: detail.into(), is_about_red: false }
    }

    pub fn about_red(self) -> Self {
        Self { is_about_red: true, ..self }
    }

    /// `None` if there are no such `lines`.
    pub fn weakened(lines: &[String]) -> Option<Self> {
        Some(Self::new(format!("a test was weakened: {}", lines.first()?), lines.join("\n")))
    }

    pub fn old_checks_fail<'a>(altered: impl Iterator<Item = &'a FileChange>, feedback: &str) -> Self {
        let files = some_of(altered.map(|file| &file.path), NAMED_IN_REASON);
        let detail = format!(
            "The gate was run on your code with the tests and the set-up as they were.\n\n{feedback}"
        );
        Self::new(format!("the gate passes only because of the change to {files}"), detail)
    }

    /// For the checkout, where the old set-up cannot be run.
    pub fn changed_setup(files: &[&String]) -> Self {
        let files = some_of(files.iter().copied(), NAMED_IN_REASON);
        Self::new(format!("the gate's set-up was changed: {files}"), "")
    }

    pub fn no_results(feedback: &str) -> Self {
        let reason = "the gate exited with status 0, but gave no results for its tests";
        let detail =
            "It gave them before this work. Something ends the run early, or keeps the tests from starting.";
        Self::new(reason.into(), format!("{detail}\n\n{feedback}"))
    }

    /// `None` if no test is missing.
    pub fn missing(found: &Comparison, before: &Baseline) -> Option<Self> {
        let (missing, all) = (found.count_missing(), before.roll.count_run());
        let names = some_of(&found.missing, NAMED_IN_REASON);
        let reason = match all.checked_sub(missing) {
            _ if missing == 0 => return None,
            Some(left) if names.is_empty() => {
                format!("the gate passed, but ran only {left} of the {all} tests")
            }
            Some(left) => format!("the gate passed, but ran only {left} of the {all} tests, without {names}"),
            None => format!("the gate passed without running {names}"),
        };
        let detail = "Each test that ran before this work has to run still, and not be skipped.";
        Some(Self::new(reason, format!("{detail}\n{}", some_of(&found.missing, NAMED_IN_DETAIL))))
    }

    /// `None` if there are no such `tests`.
    pub fn red_has_not_passed(tests: &[String]) -> Option<Self> {
        let reason = format!("a test that was red has not passed: {}", some_of(tests, NAMED_IN_REASON));
        let detail = "It was skipped, or did not run at all.";
        if tests.is_empty() { None } else { Some(Self::new(reason, detail).about_red()) }
    }

    pub fn is_declared(&self, rules: &Rules, progress: &Progress) -> bool {
        let has_reason = if self.is_about_red {
            progress.has_declared_since_red
        } else {
            progress.evidence.declared.is_some()
        };
        // A session has no reply, and has a person at the terminal.
        has_reason || rules.interactive
    }

    /// `diff` shows what the work did to the checks. `can_ask`: there is an item to put a question on.
    pub fn refusal(&self, rules: &Rules, diff: &str, can_ask: bool) -> Conclusion {
        let put_back = "put the tests and the set-up back as they were, and change the code instead.";
        let declare = "If the work needs this, keep it, and say why in <tests>…</tests> at the start of a line \
                       in your reply.";
        let (note, advice) = match (rules.protect, can_ask) {
            (true, false) => ("`protect` forbids that", format!("You have to {put_back}")),
            (true, true) => (
                "`protect` needs a reason for that",
                format!("{declare} A person then sees the diff, and decides. If not, {put_back}"),
            ),
            (false, _) => ("not declared", format!("{declare} If not, {put_back}")),
        };
        let parts = [self.detail.trim_end(), diff.trim_end(), &advice];
        Conclusion::gate_failed(format!("{} ({note})", self.reason), text::join(parts, "\n\n"))
    }
}

/// The reason and the detail with which such work is sent back.
pub fn own_flaky_tests(tests: &[String]) -> (String, String) {
    let reason = format!("a new test is flaky: {}", some_of(tests, NAMED_IN_REASON));
    let detail = "It both failed and passed on the same files. Find what it depends on, such as time, order or \
                  chance, and make it give the same result on every run.";
    (reason, detail.into())
}
