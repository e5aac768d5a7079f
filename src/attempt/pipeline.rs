//! The order of an attempt, which is the same in every kind of loop.

use std::time::SystemTime;

use super::context::{AttemptContext, ItemContext};
use super::evidence::{self, Reading};
use super::launch::launch;
use super::modes::{self, ModeHandler, Preparation};
use super::workspace::{HeldFolder, Workspace};
use super::{packages, review, sandbox, verify};
use crate::model::diagnostic::Result;
use crate::model::event::{EventKind, GatePlace, Level};
use crate::model::evidence::Evidence;
use crate::model::flow::Role;
use crate::model::job::{AfterPrepare, Conclusion, Job, Outcome, Prepared, Progress};
use crate::model::question::QuestionKind;
use crate::model::roll::GateNews;
use crate::model::{hosts, text};
use crate::tasks::board::Board;
use crate::tasks::project::Project;

/// What comes before a launch is paid for. Work that the mode finds finished is verified like any other.
/// `attended`: somebody could be asked for consent.
pub async fn prepare(
    project: &Project,
    board: &Board,
    item: ItemContext<'_>,
    progress: Progress,
    attended: bool,
) -> Result<Prepared> {
    let mut prepared = Prepared::new(AfterPrepare::Launch, progress);
    let mode = ModeHandler::of(project, board, item)?;
    let place = match mode.prepare(&mut prepared, attended).await? {
        Preparation::Ends(next) => return Ok(Prepared { next, ..prepared }),
        Preparation::Verify(place) => place,
    };
    let mut checkout = modes::checkout(project, item.key, item.rules);
    checkout.prepare(item.rules, &prepared.progress)?;
    let mut workspace = Workspace::Checkout(Box::new(checkout));
    let reading = Reading::from(Conclusion::Passed);
    let findings =
        verify::gather(item, &mut workspace, &reading, &prepared.progress, place, &mut GateNews::default())
            .await?;
    let judged = evidence::judge(&reading, &findings, item.rules, &mut prepared.progress);
    if item.cancel.is_cancelled() {
        return Ok(Prepared { next: AfterPrepare::Concluded(Conclusion::Cancelled), ..prepared });
    }
    mode.observe(&judged, &findings)?;
    match judged.conclusion {
        // What fails before any work is what the agent is launched to mend.
        Conclusion::Failed { reason, detail, .. } if place == GatePlace::Before => {
            prepared.progress.feedback = format!("{reason}\n\n{detail}");
        }
        conclusion => prepared.next = AfterPrepare::Concluded(conclusion),
    }
    Ok(prepared)
}

pub async fn run(
    job: &Job,
    mode: ModeHandler<'_>,
    workspace: &mut Workspace,
    context: &AttemptContext,
) -> Outcome {
    let mut outcome = Outcome::new(Conclusion::Cancelled, job.progress.clone());
    outcome.conclusion = match attempt(job, mode, workspace, context, &mut outcome).await {
        _ if context.cancel.is_cancelled() => {
            outcome.progress = job.progress.clone();
            Conclusion::Cancelled
        }
        Ok(conclusion) => conclusion,
        Err(problem) => Conclusion::Fatal(problem),
    };
    let refused = sandbox::report(workspace.sandbox(), &*context.emit);
    if !refused.is_empty()
        && let Conclusion::Failed { detail, .. } = &mut outcome.conclusion
        && !detail.contains(&hosts::refusal(&refused))
    {
        *detail = text::join([detail.clone(), hosts::refusal(&refused)], "\n\n");
    }
    outcome
}

async fn attempt(
    job: &Job,
    mode: ModeHandler<'_>,
    workspace: &mut Workspace,
    context: &AttemptContext,
    outcome: &mut Outcome,
) -> Result<Conclusion> {
    if job.role() == Role::Reviewer {
        return review::read_work(job, workspace, context, outcome).await;
    }
    let item = context.item(job);
    workspace.prepare(job, item).await?;
    sandbox::report(workspace.sandbox(), &*context.emit);
    verify::before_launch(job, item, workspace, &mut outcome.gate).await?;

    let folder = workspace.hold_folder();
    let ended = launch_and_verify(job, mode, workspace, context, outcome, folder.as_ref()).await;
    if folder.is_some_and(|folder| folder.has_vanished()) {
        return Ok(without_its_workspace(job, context, outcome));
    }
    ended
}

/// Whatever the launch claimed, its work went with the folder.
fn without_its_workspace(job: &Job, context: &AttemptContext, outcome: &mut Outcome) -> Conclusion {
    outcome.progress = job.progress.clone();
    outcome.changed = false;
    let reason = "its workspace was deleted while it ran";
    if !outcome.progress.may_restart() {
        return Conclusion::unfinished(reason, "Do not remove or replace the folder that you work in.");
    }
    let text = format!("{}: {reason}, so it runs again", job.key.label());
    (context.emit)(EventKind::Notice { level: Level::Warning, text });
    Conclusion::Cancelled
}

async fn launch_and_verify(
    job: &Job,
    mut mode: ModeHandler<'_>,
    workspace: &mut Workspace,
    context: &AttemptContext,
    outcome: &mut Outcome,
    folder: Option<&HeldFolder>,
) -> Result<Conclusion> {
    let item = context.item(job);
    packages::lend(workspace).await?;
    let started = SystemTime::now();
    let said = launch(job, workspace, context, mode.agent_may_interrupt_itself(), outcome).await;
    if folder.is_some_and(HeldFolder::has_vanished) {
        return Ok(Conclusion::Cancelled);
    }

    let mut reading = mode.read(job, said, workspace, outcome).await?;
    if matches!(reading.claim, Conclusion::Cancelled | Conclusion::Fatal(_)) && reading.ticks.is_empty() {
        return Ok(reading.claim);
    }
    let is_promised = reading.claim == Conclusion::Passed;
    if let Some(objection) = workspace.keep(job, item, outcome, is_promised).await? {
        reading.claim = objection;
    } else if let Some(question) = reading.plain_question.take()
        && !workspace.changed().await
    {
        reading.claim = Conclusion::Question(question);
    }
    // An agent that judges or hands on items has done its work, whatever its builds wrote meanwhile.
    if reading.claim == Conclusion::Passed
        && !job.rules.may_repeat
        && outcome.progress.items.is_empty()
        && let Some(text) = workspace.left_behind(job, &outcome.progress, started).await
    {
        (context.emit)(EventKind::Notice { level: Level::Warning, text });
    }

    let undone = packages::put_back(item, workspace, &mut outcome.progress).await?;
    if let Some(failure) = undone.as_ref().and_then(|undone| undone.failed_setup.clone())
        && reading.claim == Conclusion::Passed
    {
        reading.claim = failure;
    }

    let has_changed_nothing = has_changed_nothing(job, workspace, &mut outcome.progress).await;
    let findings =
        verify::gather(item, workspace, &reading, &outcome.progress, GatePlace::Work, &mut outcome.gate)
            .await?;
    let work = outcome.progress.head.clone();
    let mut judged = evidence::judge(&reading, &findings, &job.rules, &mut outcome.progress);
    if let (Some(undone), Conclusion::Failed { detail, .. }) = (undone, &mut judged.conclusion) {
        *detail = text::join([undone.explanation, detail.clone()], "\n\n");
    }
    outcome.progress.evidence.changed_nothing = has_changed_nothing;
    if let (Some(work), None) = (work, &outcome.progress.head) {
        let label = job.key.label();
        let text = format!(
            "what {label} changed fails its checks, and does not land; to see it: git show {work:.12}"
        );
        (context.emit)(EventKind::Notice { level: Level::Warning, text });
    }
    if matches!(judged.conclusion, Conclusion::Skipped(_)) {
        outcome.only_tests = workspace.changes_only_tests(job, &outcome.progress).await?;
    }
    let has_ticked = !reading.ticks.is_empty();
    if judged.is_refused {
        outcome.false_ticks = reading.ticks;
        outcome.gate.at_head = None;
        let before = outcome.gate.at_base.as_ref().or(job.rules.history.baseline.as_ref());
        outcome.red_as_before = findings.red_as_before(&job.rules, before);
    }
    if context.cancel.is_cancelled() {
        return Ok(Conclusion::Cancelled);
    }
    mode.observe(&judged, &findings)?;
    if job.key.is_whole_loop() && has_ticked && !judged.is_refused {
        // Its next launch is about other items.
        workspace.forget_checks();
        outcome.progress.evidence = Evidence::default();
    }

    if matches!(judged.conclusion, Conclusion::Failed { .. } | Conclusion::Continued) {
        outcome.changed = reading.has_progressed && !judged.is_refused || workspace.changed().await;
    }
    let is_set_aside = match &judged.conclusion {
        Conclusion::Failed { .. } => {
            outcome.progress.items.clone_from(&job.progress.items);
            job.rules.last_attempt
        }
        Conclusion::Question(question) => question.kind == QuestionKind::Open,
        _ => false,
    };
    if is_set_aside && workspace.is_checkout() && !job.key.is_whole_loop() {
        outcome.left_red = verify::is_red(item, workspace, &findings).await?;
    }
    Ok(judged.conclusion)
}

/// Over all of the item's launches in the checkout. Elsewhere, what lands will tell.
async fn has_changed_nothing(job: &Job, workspace: &mut Workspace, progress: &mut Progress) -> bool {
    let Workspace::Checkout(checkout) = workspace else { return false };
    if job.key.is_whole_loop() || job.rules.counts_tests || progress.has_changed_checkout {
        return false;
    }
    progress.has_changed_checkout = checkout.changed().await || checkout.has_changed_the_flow();
    !progress.has_changed_checkout
}
