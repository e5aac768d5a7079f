//! Gathers the evidence for what a launch claims, from the files and the gate.

use super::context::ItemContext;
use super::evidence::{Evidence, Reading};
use super::workspace::Workspace;
use crate::model::diagnostic::{Diagnostic, Result};
use crate::model::event::{EventKind, GatePlace};
use crate::model::job::{Conclusion, Job, Progress};
use crate::verify::gate::{self, GateResult};
use crate::verify::test_guard::{self, Matcher};

/// A red stage proves nothing unless the gate passed before it.
pub async fn green_before_red(job: &Job, item: ItemContext<'_>, workspace: &mut Workspace) -> Result<()> {
    let is_untouched = job.progress.head.is_none() && !job.progress.is_resumed();
    if !job.stage().expect_fail || !is_untouched || job.rules.starts_green {
        return Ok(());
    }
    let ran = run_gate(item, workspace, GatePlace::Before, false).await?;
    // What the gate left behind must not pass for the agent's work.
    workspace.prepare(job, item).await?;
    let Some(red) = ran.filter(GateResult::is_red) else { return Ok(()) };
    Err(Diagnostic::error(format!(
        "the gate fails before any work on {}, so a failing test would prove nothing; make it pass and run again\n{}",
        job.key.label(),
        red.feedback
    )))
}

/// Looks only as far as the claim needs, since a gate can take minutes.
pub async fn gather(
    item: ItemContext<'_>,
    workspace: &mut Workspace,
    reading: &Reading,
    progress: &Progress,
    place: GatePlace,
) -> Result<Evidence> {
    let rules = item.rules;
    let mut evidence = Evidence::default();
    let needs_gate = match reading.claim {
        Conclusion::Passed | Conclusion::Skipped(_) => true,
        Conclusion::Again => progress.head.is_some(),
        _ if reading.ticks.is_empty() => return Ok(evidence),
        _ => true,
    };
    evidence.unresolved = workspace.unresolved(&progress.conflicts);
    let matcher = Matcher::new(&rules.tests)?;
    if rules.guards_tests() {
        let changes = workspace.test_changes(progress, &matcher).await?;
        if rules.protect {
            evidence.weakened = test_guard::weakened(&matcher, &changes);
        }
        for stage in rules.stages.iter().take(progress.stage + 1) {
            if let Some(frozen) = stage.freeze.as_ref().and_then(|name| progress.frozen.get(name)) {
                evidence.weakened.extend(test_guard::thawed(&matcher, frozen, |path| workspace.read(path)));
            }
        }
        evidence.weakened.dedup();
        if rules.stages.iter().any(|later| later.freeze.as_ref() == Some(&rules.stage(progress).name)) {
            evidence.new_tests = Some(test_guard::freeze(&matcher, &changes));
        }
    }
    let is_tampered = !evidence.unresolved.is_empty() || !evidence.weakened.is_empty();
    if needs_gate && (!is_tampered || rules.counts_tests) {
        let wants_red = reading.claim == Conclusion::Passed && rules.stage(progress).expect_fail;
        evidence.gate = run_gate(item, workspace, place, wants_red).await?;
        evidence.most_tests_run = workspace.most_tests_run(evidence.tests_run())?;
    }
    Ok(evidence)
}

/// Whether the gate fails on the workspace as it is.
pub async fn is_red(item: ItemContext<'_>, workspace: &Workspace, evidence: &Evidence) -> Result<bool> {
    let ran = match &evidence.gate {
        Some(ran) => Some(ran.clone()),
        None => run_gate(item, workspace, GatePlace::Work, false).await?,
    };
    Ok(ran.is_some_and(|ran| !ran.passed()))
}

/// `None` for a loop with no gate.
async fn run_gate(
    item: ItemContext<'_>,
    workspace: &Workspace,
    place: GatePlace,
    wants_red: bool,
) -> Result<Option<GateResult>> {
    let Some(gate) = &item.rules.gate else { return Ok(None) };
    if let Some(launch) = item.launch {
        (item.emit)(EventKind::Activity { launch, text: format!("gate: {}", gate.run) });
    }
    let env = workspace.env(item.env);
    let ran = gate::run(gate, workspace.cwd(), &env, workspace.sandbox(), item.cancel).await?;
    // With no launch behind it, a look before any work is there to find what is broken.
    let is_expected = wants_red || place == GatePlace::Before && item.launch.is_none() && !ran.passed();
    if let Some(event) = ran.event(vec![item.key.clone()], item.launch, place, is_expected) {
        (item.emit)(event);
    }
    Ok(Some(ran))
}
