//! Holds an agent's word against the files and the gate.

use super::{AttemptContext, Workspace, run_gate};
use crate::model::diagnostic::Result;
use crate::model::event::GatePlace;
use crate::model::job::{Conclusion, Job, Progress};
use crate::verify::gate::GateResult;
use crate::verify::test_guard::{self, Matcher};

/// A red stage proves nothing unless the gate passed before it.
pub async fn before(
    job: &Job,
    workspace: &mut Workspace,
    context: &AttemptContext,
) -> Result<Option<Conclusion>> {
    let Progress { stage, failures, head, .. } = &job.progress;
    let untouched = *stage == 0 && *failures == 0 && head.is_none() && !workspace.is_resumed();
    if !job.stage().expect_fail || !untouched || job.rules.starts_green {
        return Ok(None);
    }
    let red = run_gate(job, workspace, context, GatePlace::Before, false)
        .await?
        .filter(|ran| !ran.passed && !ran.no_tests);
    // What the gate left behind must not pass for the agent's work.
    workspace.prepare(job, &context.cancel).await?;
    Ok(red.map(|ran| {
        let why = "so a failing test would prove nothing; make it pass and run again";
        Conclusion::Fatal(format!(
            "the gate fails before any work on {}, {why}\n{}",
            job.key.label(),
            ran.feedback
        ))
    }))
}

pub async fn after(
    job: &Job,
    workspace: &Workspace,
    context: &AttemptContext,
    said: Conclusion,
    progress: &mut Progress,
) -> Result<Conclusion> {
    // In the checkout files stay whatever the verdict, so they must be sound under any that ends the item.
    if matches!((&said, workspace), (Conclusion::Skipped(_) | Conclusion::Again, Workspace::Checkout(_)))
        && let Some(refusal) = tampering(job, workspace, progress).await?
    {
        return Ok(refusal);
    }
    match said {
        Conclusion::Passed => finished(job, workspace, context, progress).await,
        Conclusion::Skipped(_) => {
            let red =
                run_gate(job, workspace, context, GatePlace::Work, false).await?.filter(|ran| !ran.passed);
            Ok(red.map_or(said, |ran| {
                Conclusion::gate_failed("SKIP needs a passing gate, and it failed", ran.feedback)
            }))
        }
        // A verdict stands whatever the gate says; files that came with it land only if they are sound.
        Conclusion::Again if progress.head.is_some() => {
            let sound = tampering(job, workspace, progress).await?.is_none()
                && run_gate(job, workspace, context, GatePlace::Work, false)
                    .await?
                    .is_none_or(|ran| ran.passed);
            progress.head = progress.head.take().filter(|_| sound);
            Ok(said)
        }
        other => Ok(other),
    }
}

async fn finished(
    job: &Job,
    workspace: &Workspace,
    context: &AttemptContext,
    progress: &mut Progress,
) -> Result<Conclusion> {
    if let Some(refusal) = tampering(job, workspace, progress).await? {
        return Ok(refusal);
    }
    let stage = &job.rules.stages[progress.stage.min(job.rules.stages.len() - 1)];
    let ran = run_gate(job, workspace, context, GatePlace::Work, stage.expect_fail).await?;
    if let Some(refusal) = ran.and_then(|ran| gate_objects(ran, stage.expect_fail, job.rules.allow_skip)) {
        return Ok(refusal);
    }
    if job.rules.stages.iter().any(|later| later.freeze.as_ref() == Some(&stage.name)) {
        let matcher = Matcher::new(&job.rules.tests)?;
        let frozen = test_guard::freeze(&matcher, &workspace.test_changes(progress, &matcher).await?);
        if frozen.is_empty() && stage.expect_fail {
            let detail =
                "Write a test that fails. If you did, its file is not one that the flow's `tests:` names.";
            return Ok(Conclusion::gate_failed("the gate fails, but no test was added", detail));
        }
        progress.frozen.insert(stage.name.clone(), frozen);
    }
    progress.conflicts.clear();
    Ok(Conclusion::Passed)
}

fn gate_objects(ran: GateResult, expect_fail: bool, allow_skip: bool) -> Option<Conclusion> {
    let reason = match ran {
        GateResult { timed_out: true, .. } => "the gate timed out",
        GateResult { passed: false, .. } if !expect_fail => "the gate failed",
        GateResult { passed: true, .. } if expect_fail => {
            let skip = if allow_skip { " If the behaviour is there already, reply with SKIP." } else { "" };
            let detail =
                format!("This stage has to leave a test that fails, and no code that makes it pass.{skip}");
            return Some(Conclusion::gate_failed("the gate passed, where a new test has to fail", detail));
        }
        GateResult { no_tests: true, .. } if expect_fail => "the gate found no tests to fail",
        _ => return None,
    };
    Some(Conclusion::gate_failed(reason, ran.feedback))
}

/// Conflict markers that are still there, and tests that were weakened or changed.
async fn tampering(job: &Job, workspace: &Workspace, progress: &Progress) -> Result<Option<Conclusion>> {
    let unresolved = workspace.unresolved(&progress.conflicts);
    if !unresolved.is_empty() {
        let detail = format!("Resolve the conflict markers in: {}", unresolved.join(", "));
        return Ok(Some(Conclusion::unfinished("a merge conflict is not resolved", detail)));
    }
    if !job.rules.guards_tests() {
        return Ok(None);
    }
    let matcher = Matcher::new(&job.rules.tests)?;
    let mut reasons = Vec::new();
    if job.rules.protect {
        reasons = test_guard::weakened(&matcher, &workspace.test_changes(progress, &matcher).await?);
    }
    let so_far = job.rules.stages.iter().take(progress.stage + 1);
    for frozen in so_far.filter_map(|stage| progress.frozen.get(stage.freeze.as_ref()?)) {
        reasons.extend(test_guard::thawed(&matcher, frozen, |path| workspace.read(path)));
    }
    reasons.dedup();
    let detail =
        || format!("{}\nPut the tests back as they were, and change the code instead.", reasons.join("\n"));
    // Only the reason reaches the terminal, the tracker and the report, so it names the first line.
    let reason = |first: &String| format!("a test was weakened: {first}");
    Ok(reasons.first().map(|first| Conclusion::gate_failed(reason(first), detail())))
}
