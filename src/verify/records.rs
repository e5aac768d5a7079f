//! What a run remembers of its gates. Each tree's results are kept from the run of the gate that had to
//! happen anyway, so that holding the next item against them costs no other.

use std::collections::{BTreeSet, HashMap, HashSet, VecDeque};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use crate::model::event::{EventKind, Level};
use crate::model::flow::Gate;
use crate::model::job::Outcome;
use crate::model::roll::{Baseline, GateHistory, GateNews, WHOLE_GATE};

/// Stands for the user's checkout where a commit is asked for.
pub const CHECKOUT: &str = "";

/// The oldest trees are forgotten beyond these.
const MAX_TREES: usize = 2048;
const MAX_TESTS: usize = 500_000;

pub struct GateRecords {
    emit: Arc<dyn Fn(EventKind) + Send + Sync>,
    /// By the gate's line.
    gates: Mutex<HashMap<String, Record>>,
    said: Mutex<HashSet<String>>,
}

#[derive(Default)]
struct Record {
    /// By commit, the newest first.
    trees: VecDeque<(String, Baseline)>,
    /// Where the next item is likely to start.
    latest: String,
    is_read: bool,
    flaky: BTreeSet<String>,
}

impl Record {
    fn at(&self, commit: &str) -> Option<&Baseline> {
        self.trees.iter().find(|(own, _)| own == commit).map(|(_, baseline)| baseline)
    }
}

impl GateRecords {
    pub fn new(emit: Arc<dyn Fn(EventKind) + Send + Sync>) -> Self {
        Self { emit, gates: Mutex::default(), said: Mutex::default() }
    }

    fn gates(&self) -> MutexGuard<'_, HashMap<String, Record>> {
        self.gates.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn history(&self, gate: &Gate, commit: &str) -> GateHistory {
        let gates = self.gates();
        let Some(record) = gates.get(&gate.run) else { return GateHistory::default() };
        GateHistory {
            baseline: record.at(commit).cloned(),
            is_unreadable: !record.is_read && !record.trees.is_empty(),
            flaky: record.flaky.clone(),
        }
    }

    /// `Some` if the gate fails where items start now, with the tests that do.
    pub fn failing(&self, gate: &Gate) -> Option<Vec<String>> {
        let gates = self.gates();
        let record = gates.get(&gate.run)?;
        let baseline = record.at(&record.latest)?;
        baseline.is_red.then(|| baseline.roll.failing().into_iter().collect())
    }

    /// For the branch's tip, or the checkout.
    pub fn note_start(&self, gate: &Gate, commit: &str, baseline: Baseline) {
        self.note(gate, commit, baseline);
        self.note_moved(gate, commit);
    }

    pub fn note_moved(&self, gate: &Gate, tip: &str) {
        self.gates().entry(gate.run.clone()).or_default().latest = tip.into();
    }

    pub fn note(&self, gate: &Gate, commit: &str, baseline: Baseline) {
        let mut gates = self.gates();
        let record = gates.entry(gate.run.clone()).or_default();
        record.is_read |= baseline.roll.is_read;
        record.trees.retain(|(own, _)| own != commit);
        record.trees.push_front((commit.into(), baseline));
        let mut tests = 0;
        let fit = record.trees.iter().take(MAX_TREES).take_while(|(_, baseline)| {
            let has_room = tests < MAX_TESTS;
            tests += baseline.roll.tests.len();
            has_room
        });
        let kept = fit.count();
        record.trees.truncate(kept);
    }

    /// `commit` holds the same tree as the checkpoint `head`.
    pub fn note_same_tree(&self, gate: &Gate, head: &str, commit: &str) {
        if let Some(baseline) = self.history(gate, head).baseline {
            self.note(gate, commit, baseline);
        }
    }

    /// Takes in what an attempt found, here or on a worker. `base` is `None` in the checkout.
    pub fn note_outcome(&self, gate: &Gate, base: Option<&str>, outcome: &mut Outcome) {
        let GateNews { at_base, at_head, flaky } = std::mem::take(&mut outcome.gate);
        self.note_flaky(gate, &flaky);
        if let Some(baseline) = at_base {
            self.note_start(gate, base.unwrap_or(CHECKOUT), baseline);
        }
        match (at_head, base, &outcome.progress.head) {
            (Some(baseline), None, _) => self.note_start(gate, CHECKOUT, baseline),
            (Some(baseline), Some(_), Some(head)) => self.note(gate, head, baseline),
            _ => {}
        }
        for sentence in &outcome.progress.evidence.unchecked {
            self.say_once(Level::Info, sentence.clone());
        }
    }

    /// Also warns of each, the first time.
    pub fn note_flaky<'a>(&self, gate: &Gate, names: impl IntoIterator<Item = &'a String>) {
        for name in names {
            self.gates().entry(gate.run.clone()).or_default().flaky.insert(name.clone());
            let what = if name == WHOLE_GATE {
                format!("the gate `{}`", gate.run)
            } else {
                format!("the test {name}")
            };
            self.say_once(
                Level::Warning,
                format!("{what} is flaky: it both failed and passed on the same files"),
            );
        }
    }

    pub fn say_once(&self, level: Level, text: String) {
        if self.said.lock().unwrap_or_else(PoisonError::into_inner).insert(text.clone()) {
            (self.emit)(EventKind::Notice { level, text });
        }
    }
}
