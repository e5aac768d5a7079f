//! A loop whose agent edits the tracker itself, so that its claim is read from the file.

use std::collections::HashSet;
use std::path::Path;

use super::engine;
use crate::agent::prompt::{self, ASKING_TOOL};
use crate::agent::reply::{Promise, Reply};
use crate::attempt::context::ItemContext;
use crate::attempt::evidence::{Findings, Judgement, Reading};
use crate::attempt::launch::Said;
use crate::attempt::workspace::Workspace;
use crate::model::diagnostic::Result;
use crate::model::event::{EventKind, Level};
use crate::model::evidence::Evidence;
use crate::model::item::{Key, State};
use crate::model::job::{Conclusion, Job, Outcome};
use crate::system::git::blocking;
use crate::tasks::board::Board;
use crate::tasks::project::Project;
use crate::tasks::store::Store;

pub struct SelfTracked<'a> {
    project: &'a Project,
    before: &'a Board,
    item: ItemContext<'a>,
    /// For each item that a launch of the whole loop has ticked.
    finished: Vec<EventKind>,
}

/// The prompt has its own rules, so it gains only what it cannot know.
pub fn brief(path: &Path, template: &str, context: prompt::Context, is_interactive: bool) -> Result<String> {
    let mut context = prompt::Context { rules: None, ..context };
    // A session has no reply in which to declare anything.
    context.tests.must_declare &= !is_interactive;
    let mut text = prompt::render(path, template, &context)?;
    if !text.contains(&context.feedback) {
        text = format!("{}\n\n## Since the last launch\n\n{}\n", text.trim_end(), context.feedback);
    }
    if !is_interactive && template.contains(ASKING_TOOL) {
        text = format!("{}\n\n{}", text.trim_end(), prompt::HEADLESS);
    }
    Ok(text)
}

impl<'a> SelfTracked<'a> {
    pub fn new(project: &'a Project, before: &'a Board, item: ItemContext<'a>) -> Self {
        Self { project, before, item, finished: Vec::new() }
    }

    pub async fn read(
        &mut self,
        job: &Job,
        said: Said,
        workspace: &mut Workspace,
        outcome: &mut Outcome,
    ) -> Result<Reading> {
        let wanted_to_ask =
            outcome.denials.extract_if(.., |denial| denial.starts_with(ASKING_TOOL)).count() > 0;
        let said = match said {
            Said::Reply(mut reply, _) => {
                if wanted_to_ask && reply.questions.is_empty() {
                    reply.questions.push(outcome.summary.clone());
                }
                Ok(*reply)
            }
            Said::Tick => Ok(Reply::default()),
            Said::Nothing(failure) => Err(failure),
        };
        let mut store = Store::new(self.project);
        let after = blocking(move || store.board()).await?;
        let changes = TrackerChanges::compare(job, self.before, &after)?;
        let changed = workspace.changed().await || changes.moved;
        let claim = conclude(job, &changes, said, changed, self.item);
        match claim {
            // The prompt goes through the stages by itself.
            Conclusion::Passed => outcome.progress.stage = job.rules.stages.len() - 1,
            Conclusion::Continued => outcome.progress.forget_failures(),
            _ => {}
        }
        if job.key.is_whole_loop() {
            for entry in changes.ticked.iter().filter_map(|key| after.entry(key)) {
                let (item, title, state) = (entry.key(), entry.title().into(), State::Done);
                self.finished.push(EventKind::ItemFinished {
                    evidence: None,
                    item,
                    title,
                    state,
                    reason: String::new(),
                    branch: None,
                });
            }
        }
        Ok(Reading { ticks: changes.ticked, has_progressed: changes.moved, ..claim.into() })
    }

    /// Items that one launch ticked together share its evidence.
    pub fn observe(&self, judged: &Judgement, findings: &Findings) {
        if judged.is_refused {
            return;
        }
        let found = Evidence { excused: findings.excused(), ..findings.evidence.clone() };
        for mut event in self.finished.iter().cloned() {
            if let EventKind::ItemFinished { evidence, .. } = &mut event {
                *evidence = if found != Evidence::default() { Some(Box::new(found.clone())) } else { None };
            }
            (self.item.emit)(event);
        }
    }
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
    fn compare(job: &Job, before: &Board, after: &Board) -> Result<Self> {
        let index = after.flow().index_of(&job.key)?;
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
        Ok(Self {
            moved: !ticked.is_empty() || set_aside || position(before) != position(after),
            open: counts.open(),
            total: counts.total,
            declared: tracker
                .zip(job.rules.completion.as_ref())
                .is_some_and(|(tracker, phrase)| tracker.declares(phrase)),
            set_aside,
            ticked,
        })
    }
}

fn conclude(
    job: &Job,
    changes: &TrackerChanges,
    said: Result<Reply, Conclusion>,
    changed: bool,
    item: ItemContext<'_>,
) -> Conclusion {
    let whole_loop = job.key.is_whole_loop();
    let all_ticked = !changes.ticked.is_empty() && (!whole_loop || changes.open == 0);
    let reply = match said {
        Ok(reply) => reply,
        // What is in the tracker stands, however the agent's process ended.
        Err(Conclusion::Failed { .. }) if all_ticked => return Conclusion::Passed,
        Err(failure) => return failure,
    };
    let promised = reply.promise == Some(Promise::Done) || engine::signals_the_end(&reply);
    if promised && whole_loop && changes.open > 0 {
        let text = format!(
            "the agent says that {} is finished, but {} of its items are open",
            job.key, changes.open
        );
        (item.emit)(EventKind::Notice { level: Level::Warning, text });
    }
    // A queue that its prompt fills is finished when a launch finds nothing to put in it.
    let fills_queue = job.rules.completion.is_some() && !job.rules.targets.is_empty();
    let nothing_left = whole_loop
        && changes.open == 0
        && (promised || changes.declared || changes.total > 0 || fills_queue && !changed);
    // Said again and again with nothing ticked, this is the same error to the breaker.
    let failing =
        reply.status.as_ref().filter(|block| block.tests_failing).map(|block| &*block.recommendation);
    match engine::question(&reply) {
        _ if all_ticked && !whole_loop => Conclusion::Passed,
        Some(question) => Conclusion::Question(question),
        None if nothing_left => Conclusion::Passed,
        None if let Some(question) = engine::blocked_by(&reply) => Conclusion::Question(question),
        None if whole_loop && changes.ticked.is_empty() && failing.is_some() => {
            Conclusion::unfinished(format!("the tests still fail: {}", failing.unwrap_or_default()), "")
        }
        None if whole_loop || changed || changes.set_aside => Conclusion::Continued,
        None => Conclusion::unfinished("the launch changed nothing, and the item is not ticked", ""),
    }
}
