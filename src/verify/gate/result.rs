//! How a run of the gate ended.

use std::collections::BTreeSet;

use crate::model::event::{EventKind, GatePlace};
use crate::model::item::Key;
use crate::model::roll::{Baseline, Roll};
use crate::verify::junit;

#[derive(Clone, Debug, PartialEq)]
pub struct GateResult {
    pub status: GateStatus,
    /// The command, how it ended, the report's failures and the end of its output.
    pub feedback: String,
    /// From JUnit files.
    pub counts: Option<junit::TestCounts>,
    pub roll: Roll,
    /// Tests that flipped between this run and those just before it.
    pub flaky: BTreeSet<String>,
    pub millis: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum GateStatus {
    /// Under `known_failures`, tests that failed before may still be failing.
    Passed,
    Failed,
    /// It failed only because there are no tests yet.
    NoTests,
    /// The shell could not find or start the command.
    NotFound,
    TimedOut,
    Cancelled,
}

impl GateResult {
    /// The result of a gate that never started.
    pub fn without_run(status: GateStatus, feedback: String) -> Self {
        Self { status, feedback, counts: None, roll: Roll::default(), flaky: BTreeSet::new(), millis: 0 }
    }

    pub fn passed(&self) -> bool {
        self.status == GateStatus::Passed
    }

    /// Something is broken. A project that has no tests yet is not.
    pub fn is_red(&self) -> bool {
        matches!(self.status, GateStatus::Failed | GateStatus::NotFound | GateStatus::TimedOut)
    }

    /// `None` for a gate that was cancelled.
    pub fn baseline(&self) -> Option<Baseline> {
        let is_red = self.is_red() || !self.roll.failing().is_empty();
        if self.status != GateStatus::Cancelled {
            Some(Baseline { roll: self.roll.clone(), is_red, checks: 0 })
        } else {
            None
        }
    }

    /// A failure of none but `known` tests counts as a pass.
    pub(super) fn forgiving(mut self, known: &BTreeSet<String>) -> Self {
        if self.status == GateStatus::Failed
            && self.roll.may_be_forgiven()
            && self.roll.failing().is_subset(known)
        {
            self.status = GateStatus::Passed;
        }
        self
    }

    /// Whether it passed only because nothing ran, where tests ran `before`.
    pub fn has_lost_its_results(&self, before: &Baseline) -> bool {
        let is_silent = self.roll.count_run() == 0 && !before.roll.failing().is_empty()
            || self.roll.is_empty() && before.roll.count_run() > 0;
        self.passed() && (is_silent || self.roll.is_cut_short && !before.roll.is_cut_short)
    }

    /// `None` for a gate that was cancelled.
    pub fn event(
        &self,
        items: Vec<Key>,
        launch: Option<u64>,
        place: GatePlace,
        expected_to_fail: bool,
    ) -> Option<EventKind> {
        if self.status != GateStatus::Cancelled {
            Some(EventKind::GateFinished {
                items,
                launch,
                place,
                passed: self.passed(),
                expected_to_fail,
                millis: self.millis,
                output: self.feedback.clone(),
            })
        } else {
            None
        }
    }
}
