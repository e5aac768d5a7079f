//! A failed gate is run again on the same tree before anybody is blamed.

use std::collections::BTreeSet;

use super::result::{GateResult, GateStatus};
use crate::model::diagnostic::Result;
use crate::model::flow::Gate;
use crate::model::roll::{GateHistory, TestStatus, WHOLE_GATE};

/// More tries while only tests that are known to flip are failing. With one rerun alone, a gate that
/// fails one run in five would still blame one good item in 25.
const TRIES_FOR_THE_FLAKY: u32 = 3;

/// The last run's result, with the tests that flipped, and with known failures forgiven.
pub async fn until_settled<Run: Future<Output = Result<GateResult>>>(
    gate: &Gate,
    history: &GateHistory,
    run: impl Fn() -> Run,
) -> Result<GateResult> {
    let known = match &history.baseline {
        Some(baseline) if gate.known_failures => baseline.roll.failing(),
        _ => BTreeSet::new(),
    };
    let mut last = run().await?.forgiving(&known);
    let mut reruns = 0;
    while last.status == GateStatus::Failed && reruns < most_reruns(gate, history, &last, &known) {
        let mut next = run().await?.forgiving(&known);
        next.flaky = flipped(&last, &next);
        next.flaky.append(&mut last.flaky);
        next.millis += last.millis;
        last = next;
        reruns += 1;
    }
    Ok(last)
}

fn most_reruns(gate: &Gate, history: &GateHistory, ran: &GateResult, known: &BTreeSet<String>) -> u32 {
    let is_flaky = |name: &String| history.flaky.contains(name) || ran.flaky.contains(name);
    if gate.reruns > 0 && blamed(ran, known).iter().all(is_flaky) {
        gate.reruns.saturating_add(TRIES_FOR_THE_FLAKY)
    } else {
        gate.reruns
    }
}

/// What a failure is put down to.
fn blamed(ran: &GateResult, except: &BTreeSet<String>) -> BTreeSet<String> {
    let failing = &ran.roll.failing() - except;
    if failing.is_empty() { [WHOLE_GATE.to_owned()].into() } else { failing }
}

fn flipped(failed: &GateResult, next: &GateResult) -> BTreeSet<String> {
    if next.passed() {
        return blamed(failed, &next.roll.failing());
    }
    let has_flipped = |(name, was): &(&String, &TestStatus)| {
        matches!(
            (was, next.roll.tests.get(*name)),
            (TestStatus::Failed, Some(TestStatus::Passed)) | (TestStatus::Passed, Some(TestStatus::Failed))
        )
    };
    failed.roll.tests.iter().filter(has_flipped).map(|(name, _)| name.clone()).collect()
}
