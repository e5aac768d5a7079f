//! Each test's result in one run of the gate, and what is known about a gate before an item's work.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use crate::model::flow::Gate;
use crate::model::text;

/// Stands among flaky tests for a gate that flipped without naming one.
pub const WHOLE_GATE: &str = "the gate as a whole";

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum TestStatus {
    Passed,
    Failed,
    /// Also a test that is expected to fail.
    Skipped,
    /// No test, but a file or a package that failed before its tests could run.
    Broken,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Roll {
    /// A runner was seen to finish, if only with no tests.
    pub is_read: bool,
    pub tests: BTreeMap<String, TestStatus>,
    /// Tests that passed, which the runner counted but did not name.
    pub unnamed: usize,
    /// A runner announced tests, and ended without their results.
    pub is_cut_short: bool,
}

impl Roll {
    /// For runners that let tests share a name. The second becomes "NAME (2)".
    pub fn add(&mut self, results: impl IntoIterator<Item = (String, TestStatus)>) {
        let mut last_number: BTreeMap<String, usize> = BTreeMap::new();
        for (name, status) in results {
            let mut unique = name.clone();
            while self.tests.contains_key(&unique) {
                let number = last_number.entry(name.clone()).or_insert(1);
                *number += 1;
                unique = format!("{name} ({number})");
            }
            self.tests.insert(unique, status);
        }
    }

    pub fn named(&self, status: TestStatus) -> impl Iterator<Item = &String> {
        self.tests.iter().filter(move |(_, own)| **own == status).map(|(name, _)| name)
    }

    /// Broken files among them.
    pub fn failing(&self) -> BTreeSet<String> {
        self.named(TestStatus::Failed).chain(self.named(TestStatus::Broken)).cloned().collect()
    }

    pub fn has_run(&self, name: &str) -> bool {
        matches!(self.tests.get(name), Some(TestStatus::Passed | TestStatus::Failed))
    }

    /// The tests that passed or failed.
    pub fn ran(&self) -> impl Iterator<Item = &String> {
        self.named(TestStatus::Passed).chain(self.named(TestStatus::Failed))
    }

    pub fn count_run(&self) -> usize {
        self.ran().count() + self.unnamed
    }

    pub fn is_empty(&self) -> bool {
        self.tests.is_empty() && self.unnamed == 0
    }

    /// Whether every test that passed is known by its name.
    pub fn names_all(&self) -> bool {
        self.is_read && self.unnamed == 0
    }

    /// Whether `known_failures` can apply. A file that fails to load may keep every test from running,
    /// and then any work would pass.
    pub fn may_be_forgiven(&self) -> bool {
        !self.failing().is_empty() && self.count_run() > 0
    }
}

/// What the gate says of a tree that later work is held against.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Baseline {
    pub roll: Roll,
    /// The gate fails there, and not only for want of tests.
    pub is_red: bool,
    /// In the checkout, where no commit says which tree this was: a digest of its checks.
    pub checks: u64,
}

impl Baseline {
    /// Whether work that leaves the gate as it is here would be refused.
    pub fn is_in_the_way(&self, gate: &Gate) -> bool {
        self.is_red && !(gate.known_failures && self.roll.may_be_forgiven())
    }
}

/// What a run has learnt about a gate by the time that it launches a job.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct GateHistory {
    /// Where the job starts, if the gate has run there.
    pub baseline: Option<Baseline>,
    /// It has run, and has never given its tests' results.
    pub is_unreadable: bool,
    /// Tests that have both passed and failed on one tree.
    pub flaky: BTreeSet<String>,
}

/// What one attempt has added to that.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct GateNews {
    pub at_base: Option<Baseline>,
    /// Only if the gate passed there.
    pub at_head: Option<Baseline>,
    pub flaky: BTreeSet<String>,
}

/// The first few of these names, which may hold anything, as one clean line.
pub fn some_of<'a>(names: impl IntoIterator<Item = &'a String>, most: usize) -> String {
    text::some_of(&names.into_iter().map(|name| text::line(name, 200)).collect::<Vec<_>>(), most)
}
