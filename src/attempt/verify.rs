//! Gathers the evidence for what a launch claims, from the files and the gate.

use super::context::ItemContext;
use super::evidence::{Findings, Reading};
use super::gate_runner::GateRunner;
use super::inquiry::Inquiry;
use super::packages;
use super::workspace::Workspace;
use crate::model::diagnostic::{Diagnostic, Result};
use crate::model::event::GatePlace;
use crate::model::job::{Conclusion, Job, Progress};
use crate::model::roll::GateNews;
use crate::verify::checks::Changes;

/// Runs the gate where the work starts, unless its result there is known or is of no use.
/// A red stage proves nothing unless the gate passed before it.
pub async fn before_launch(
    job: &Job,
    item: ItemContext<'_>,
    workspace: &mut Workspace,
    news: &mut GateNews,
) -> Result<()> {
    let Some(mut runner) = GateRunner::new(item, news) else { return Ok(()) };
    let (rules, gate) = (&job.rules, runner.gate);
    let is_untouched = job.progress.head.is_none() && !job.progress.is_resumed();
    let starts_red = job.stage().expect_fail && is_untouched;
    let is_known = match workspace {
        Workspace::Checkout(checkout) => checkout.has_baseline() && !starts_red,
        _ => runner.baseline(workspace).is_some_and(|known| !starts_red || !known.is_in_the_way(gate)),
    };
    let is_of_use = gate.roll_call && !rules.counts_tests && (!rules.history.is_unreadable || rules.prove);
    if is_known || !(starts_red || is_of_use) {
        return Ok(());
    }
    let ran = match job.progress.head {
        Some(_) => runner.on_base(workspace, &job.progress).await?,
        None => Some(runner.run(workspace).await?),
    };
    // What the gate left behind must not pass for the agent's work.
    workspace.prepare(job, item).await?;
    let Some((mut baseline, ran)) = ran.and_then(|ran| Some((ran.baseline()?, ran))) else { return Ok(()) };
    runner.tell(&ran, GatePlace::Before, false);
    if let Workspace::Checkout(checkout) = workspace {
        checkout.note_baseline(&mut baseline)?;
    }
    let is_in_the_way = baseline.is_in_the_way(gate);
    if is_untouched || !workspace.is_checkout() {
        runner.news.at_base = Some(baseline);
    }
    if starts_red && is_in_the_way {
        return Err(Diagnostic::error(format!(
            "the gate fails before any work on {}, so a failing test would prove nothing; make it pass and run again\n{}",
            job.key.label(),
            ran.feedback
        )));
    }
    Ok(())
}

/// Looks only as far as the claim needs, since a gate can take minutes.
pub async fn gather(
    item: ItemContext<'_>,
    workspace: &mut Workspace,
    reading: &Reading,
    progress: &Progress,
    place: GatePlace,
    news: &mut GateNews,
) -> Result<Findings> {
    let rules = item.rules;
    let needs_gate = match reading.claim {
        Conclusion::Passed | Conclusion::Skipped(_) => true,
        Conclusion::Again => progress.head.is_some(),
        _ if reading.ticks.is_empty() => {
            if let Workspace::Checkout(checkout) = workspace {
                // From here on, a change to the checks is somebody else's.
                checkout.check_changes(rules)?;
            }
            return Ok(Findings::default());
        }
        _ => true,
    };
    let (checks, files) = workspace.check_changes(rules, progress).await?;
    let changes = Changes::of(&checks, files);
    let mut findings = Findings::of(item.key, &progress.evidence, &changes);
    findings.unresolved = workspace.unresolved(&progress.conflicts);
    let mut inquiry = Inquiry { rules, progress, workspace, checks, changes, findings };
    inquiry.read_the_tests();

    let is_refused = inquiry.findings.tampering(rules, progress).is_some();
    if let Some(mut runner) = GateRunner::new(item, news)
        && needs_gate
        && (!is_refused || rules.counts_tests)
    {
        let wants_red = reading.claim == Conclusion::Passed && rules.stage(progress).expect_fail;
        let ran = runner.run(inquiry.workspace).await?;
        // With no launch behind it, a look before any work is there to find what is broken.
        let is_looking = place == GatePlace::Before && item.launch.is_none() && !ran.passed();
        inquiry.follow_up(&mut runner, &ran, reading, wants_red).await?;
        runner.tell(&ran, place, is_looking || wants_red && !inquiry.findings.is_done_at_red);
        inquiry.findings.gate = Some(ran);
        inquiry.findings.evidence.unchecked.extend(packages::unchecked(inquiry.workspace).await?);
    }
    Ok(inquiry.findings)
}

/// Whether the gate fails on the workspace as it is.
pub async fn is_red(item: ItemContext<'_>, workspace: &Workspace, findings: &Findings) -> Result<bool> {
    if let Some(ran) = &findings.gate {
        return Ok(!ran.passed());
    }
    let mut news = GateNews::default();
    let Some(mut runner) = GateRunner::new(item, &mut news) else { return Ok(false) };
    let ran = runner.run(workspace).await?;
    runner.tell(&ran, GatePlace::Work, false);
    Ok(!ran.passed())
}
