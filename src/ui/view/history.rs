//! What a run did to each item, and the gates that it ran.

use chrono::{DateTime, Utc};
use serde::Serialize;

use super::Spend;
use crate::model::event::GatePlace;
use crate::model::evidence::Evidence;
use crate::model::item::{Key, State};

#[derive(Clone, Debug, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct GateRun {
    #[cfg_attr(test, ts(type = "string"))]
    pub at: DateTime<Utc>,
    pub launch: Option<u64>,
    pub place: GatePlace,
    pub passed: bool,
    pub expected_to_fail: bool,
    pub millis: u64,
    pub output: String,
}

/// What one run did to one item.
#[derive(Clone, Debug, Serialize)]
pub struct History {
    pub item: Key,
    pub title: String,
    /// `None` until the run settles it.
    pub state: Option<State>,
    pub reason: String,
    /// Where work that did not land is kept.
    pub branch: Option<String>,
    /// Indices into [`super::RunView::launches`].
    pub launches: Vec<usize>,
    /// Indices into [`super::RunView::gates`].
    pub gates: Vec<usize>,
    pub commits: Vec<String>,
    /// The address of the item's own pull request.
    pub pull_request: Option<String>,
    pub decisions: Vec<String>,
    pub sent_back: Vec<String>,
    pub added: Vec<Key>,
    pub spend: Spend,
    pub evidence: Option<Box<Evidence>>,
}

impl History {
    pub fn new(item: Key) -> Self {
        Self {
            item,
            title: String::new(),
            state: None,
            reason: String::new(),
            branch: None,
            launches: Vec::new(),
            gates: Vec::new(),
            commits: Vec::new(),
            pull_request: None,
            decisions: Vec::new(),
            sent_back: Vec::new(),
            added: Vec::new(),
            spend: Spend::default(),
            evidence: None,
        }
    }

    /// Adds what a later run did, whose launches and gates come after so many others.
    pub(super) fn absorb(&mut self, later: &Self, launches_before: usize, gates_before: usize) {
        if !later.title.is_empty() {
            self.title.clone_from(&later.title);
        }
        self.state = later.state;
        self.reason.clone_from(&later.reason);
        self.branch.clone_from(&later.branch);
        self.evidence.clone_from(&later.evidence);
        self.launches.extend(later.launches.iter().map(|index| index + launches_before));
        self.gates.extend(later.gates.iter().map(|index| index + gates_before));
        self.commits.extend_from_slice(&later.commits);
        self.decisions.extend_from_slice(&later.decisions);
        self.sent_back.extend_from_slice(&later.sent_back);
        self.added.extend_from_slice(&later.added);
        self.spend.absorb(&later.spend);
    }
}

impl GateRun {
    /// Such as "gate on the merged tree failed".
    pub fn verdict(&self) -> String {
        let place = match self.place {
            GatePlace::Before => " before any work",
            GatePlace::Work => "",
            GatePlace::Merged => " on the merged tree",
        };
        let result = match (self.passed, self.expected_to_fail) {
            (true, false) => "passed",
            (true, true) => "passed, but had to fail",
            (false, true) => "failed, as it had to",
            (false, false) => "failed",
        };
        format!("gate{place} {result}")
    }

    pub fn went_well(&self) -> bool {
        self.passed != self.expected_to_fail
    }
}
