//! A launch whose agent edits the tracker itself: the result is read from the file, then gated.

use std::collections::HashSet;
use std::sync::Arc;

use super::{AttemptContext, Workspace, launch, run_gate, word};
use crate::agent::prompt::ASKING_TOOL;
use crate::agent::reply::{Promise, Reply};
use crate::model::diagnostic::{Diagnostic, Result};
use crate::model::event::{EventKind, GatePlace, Level};
use crate::model::item::{Key, State};
use crate::model::job::{Conclusion, Job, Outcome};
use crate::tasks::board::Board;
use crate::tasks::project::Project;
use crate::tasks::store::Store;

pub async fn run(
    job: &Job,
    workspace: &mut Workspace,
    context: &AttemptContext,
    project: Arc<Project>,
    before: &Board,
) -> Outcome {
    let mut outcome = Outcome::new(Conclusion::Cancelled, job.progress.clone());
    let conclusion = attempt(job, workspace, context, project, before, &mut outcome).await;
    outcome.conclusion = conclusion.unwrap_or_else(|problem| Conclusion::Fatal(problem.to_string()));
    outcome
}

async fn attempt(
    job: &Job,
    workspace: &mut Workspace,
    context: &AttemptContext,
    project: Arc<Project>,
    before: &Board,
    outcome: &mut Outcome,
) -> Result<Conclusion> {
    workspace.prepare(job, &context.cancel).await?;
    let said = launch(job, workspace, context, true, outcome).await;
    let wanted_to_ask = outcome.denials.extract_if(.., |denial| denial.starts_with(ASKING_TOOL)).count() > 0;
    let said = said.map(|mut reply| {
        if wanted_to_ask && reply.questions.is_empty() {
            reply.questions.push(outcome.summary.clone());
        }
        reply
    });
    let read = tokio::task::spawn_blocking(move || Store::new(&project).board()).await;
    let after = read.map_err(|error| Diagnostic::error(error.to_string()))??;
    let books = TrackerChanges::compare(job, before, &after);
    let files_changed = workspace.changed().await;
    outcome.changed = books.moved || files_changed;

    let conclusion = conclude(job, &books, said, outcome.changed, context);
    if conclusion == Conclusion::Passed || !books.ticked.is_empty() {
        // A tick that was never gated, because the run is stopping, is not left standing either.
        if let Some(ran) =
            run_gate(job, workspace, context, GatePlace::Work, false).await?.filter(|ran| !ran.passed)
        {
            (outcome.false_ticks, outcome.changed) = (books.ticked, files_changed);
            return Ok(if ran.cancelled {
                Conclusion::Cancelled
            } else {
                Conclusion::gate_failed("the gate failed", ran.feedback)
            });
        }
    }
    if job.key.is_whole_loop() {
        for entry in books.ticked.iter().filter_map(|key| after.entry(key)) {
            let (item, title, state) = (entry.key(), entry.title().into(), State::Done);
            (context.emit)(EventKind::ItemFinished {
                item,
                title,
                state,
                reason: String::new(),
                branch: None,
            });
        }
    }
    Ok(conclusion)
}

/// What a launch did to the tracker.
struct TrackerChanges {
    ticked: Vec<Key>,
    /// Items were closed or added, or a stage moved on.
    moved: bool,
    open: usize,
    total: usize,
    /// The tracker holds the completion phrase.
    declared: bool,
    /// The launch's own item needs no more launches, though it is not ticked.
    set_aside: bool,
}

impl TrackerChanges {
    fn compare(job: &Job, before: &Board, after: &Board) -> Self {
        let index = after.flow().position(&job.key.loop_key).unwrap_or(0);
        let its_own = |key: &Key| job.key.is_whole_loop() || *key == job.key;
        let done = |board: &Board| -> Vec<Key> {
            let done = board.entries_of(index).filter(|entry| entry.state() == State::Done);
            done.map(|entry| entry.key()).filter(its_own).collect()
        };
        let done_before: HashSet<Key> = done(before).into_iter().collect();
        let ticked: Vec<Key> = done(after).into_iter().filter(|key| !done_before.contains(key)).collect();
        let position = |board: &Board| {
            let counts = board.loops().iter().map(|each| (each.counts.total, each.counts.open()));
            (board.stage_left_at(&job.key), job.key.is_whole_loop().then(|| counts.collect::<Vec<_>>()))
        };
        let set_aside =
            !job.key.is_whole_loop() && !after.entry(&job.key).is_some_and(|entry| entry.is_unsettled());
        let (counts, tracker) = (after.loops()[index].counts, after.snapshot(index).tracker.as_deref());
        Self {
            moved: !ticked.is_empty() || set_aside || position(before) != position(after),
            open: counts.open(),
            total: counts.total,
            declared: tracker
                .zip(job.rules.completion.as_ref())
                .is_some_and(|(tracker, phrase)| tracker.declares(phrase)),
            set_aside,
            ticked,
        }
    }
}

fn conclude(
    job: &Job,
    books: &TrackerChanges,
    said: Result<Reply, Conclusion>,
    changed: bool,
    context: &AttemptContext,
) -> Conclusion {
    let whole_loop = job.key.is_whole_loop();
    let all_ticked = !books.ticked.is_empty() && (!whole_loop || books.open == 0);
    let reply = match said {
        Ok(reply) => reply,
        // What is in the tracker stands, however the agent's process ended.
        Err(Conclusion::Failed { .. }) if all_ticked => return Conclusion::Passed,
        Err(failure) => return failure,
    };
    let promised = reply.promise == Some(Promise::Done) || word::signals_the_end(&reply);
    if promised && whole_loop && books.open > 0 {
        let text =
            format!("the agent says that {} is finished, but {} of its items are open", job.key, books.open);
        (context.emit)(EventKind::Notice { level: Level::Warning, text });
    }
    // A queue that its prompt fills is finished when a launch finds nothing to put in it.
    let fills_queue = job.rules.completion.is_some() && !job.rules.targets.is_empty();
    let nothing_left = whole_loop
        && books.open == 0
        && (promised || books.declared || books.total > 0 || fills_queue && !changed);
    // Said again and again with nothing ticked, this is the same error to the breaker.
    let failing =
        reply.status.as_ref().filter(|block| block.tests_failing).map(|block| &*block.recommendation);
    match word::question(&reply) {
        _ if all_ticked && !whole_loop => Conclusion::Passed,
        Some(question) => Conclusion::Question(question),
        None if nothing_left => Conclusion::Passed,
        None if word::is_blocked(reply.status.as_ref()) => {
            Conclusion::Question(word::blocked_by(reply.status.as_ref()))
        }
        None if whole_loop && books.ticked.is_empty() && failing.is_some() => {
            Conclusion::unfinished(format!("the tests still fail: {}", failing.unwrap_or_default()), "")
        }
        None if whole_loop || changed || books.set_aside => Conclusion::Continued,
        None => Conclusion::unfinished("the launch changed nothing, and the item is not ticked", ""),
    }
}
