//! Why an item's work can be trusted, or why it deserves a look.

use serde::Serialize;

use super::record::{ItemRecord, PullRequest};
use crate::model::event::SandboxInForce;
use crate::model::evidence::Evidence;
use crate::ui::prose::{self, Prose};

const NAMES_SHOWN: usize = 50;

#[derive(Debug, Default, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct ItemEvidence {
    /// The weightiest first.
    concerns: Vec<&'static str>,
    facts: Vec<Fact>,
    /// Each reply with which the reviewer sent the work back, oldest first.
    findings: Vec<Vec<Prose>>,
    pull_request: Option<PullRequest>,
}

#[derive(Debug, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
struct Fact {
    label: &'static str,
    text: String,
}

impl ItemEvidence {
    pub fn of(record: &ItemRecord<'_>) -> Self {
        let nothing = Evidence::default();
        let evidence = record.evidence().unwrap_or(&nothing);
        let mut facts = evidence.facts(NAMES_SHOWN);
        facts.extend(evidence.unchecked.iter().map(|sentence| ("Not checked", sentence.clone())));
        facts.extend(sandbox(record).map(|level| ("Sandbox", level)));
        let findings = evidence.review.iter().flat_map(|review| &review.findings);
        Self {
            concerns: evidence.concerns().into_iter().map(|concern| concern.words()).collect(),
            facts: facts.into_iter().map(|(label, text)| Fact { label, text }).collect(),
            findings: findings.map(|finding| prose::parse(finding)).collect(),
            pull_request: record.pull_request(),
        }
    }
}

/// That of the item's latest launch.
fn sandbox(record: &ItemRecord<'_>) -> Option<String> {
    let (view, history) = record.past.iter().find(|(_, history)| !history.launches.is_empty())?;
    let level = view.sandbox.iter().find(|level| level.loops.contains(&history.item.loop_key))?;
    Some(SandboxInForce::describe(std::slice::from_ref(level)))
}
