//! Holds finished work to what the repository asks of a commit, before anybody is paid to review it.
//!
//! This happens on the run's own machine, wherever the agent ran.

use std::sync::Arc;

use tokio_util::sync::CancellationToken;

use super::branch::Branch;
use crate::attempt::Emit;
use crate::model::diagnostic::Result;
use crate::model::event::EventKind;
use crate::model::flow::Role;
use crate::model::job::{Conclusion, Job, Outcome};
use crate::model::text;
use crate::tasks::board::{Board, Entry};
use crate::tasks::tracker::Note;
use crate::workspace::commit::{Ruling, Terms, unwanted_files};
use crate::workspace::merge::{self, CommitSource};

const FILES_IN_A_REASON: usize = 3;
const FILES_IN_A_DETAIL: usize = 50;
const NO_HOOK: &str = "commit.hooks is on, but the repository has no pre-commit hook that git would run";

pub struct CommitCheck {
    pub branch: Arc<Branch>,
    pub board: Arc<Board>,
    /// As it was launched.
    pub job: Job,
    pub run: String,
    pub cancel: CancellationToken,
    pub emit: Emit,
}

impl CommitCheck {
    /// Adds the launch to the item's draft, and turns down work that could not ship. This blocks.
    pub fn apply(self, mut outcome: Outcome) -> Outcome {
        let before = &self.job.progress;
        if self.job.role() == Role::Reviewer {
            return outcome;
        }
        if before.needs_only_a_message() && outcome.conclusion == Conclusion::Passed {
            // What it said of the work itself is worth more.
            outcome.summary.clone_from(&before.reply);
            outcome.progress.feedback.clear();
        }
        outcome.progress.commit = before.commit.clone();
        outcome.progress.commit.add_launch(outcome.commit_message.take(), &outcome.decisions);

        let is_finished = match outcome.conclusion {
            Conclusion::Passed => outcome.progress.stage + 1 >= self.job.rules.stages.len(),
            Conclusion::Skipped(_) => outcome.only_tests,
            Conclusion::Again => true,
            _ => false,
        };
        if is_finished && let Some(objection) = self.objection(&mut outcome).transpose() {
            outcome.conclusion = objection.unwrap_or_else(Conclusion::Fatal);
            outcome.changed =
                outcome.progress.head != before.head || outcome.conclusion == Conclusion::Continued;
        }
        outcome
    }

    fn objection(&self, outcome: &mut Outcome) -> Result<Option<Conclusion>> {
        let (Some(base), Some(head)) = (outcome.progress.base.clone(), outcome.progress.head.clone()) else {
            return Ok(None);
        };
        let Self { branch, job, .. } = self;
        let terms = Terms::of(self.board.flow().loop_of(&job.key)?, job.env.clone());
        let asked = self.board.entry(&job.key).map(what_people_wrote).unwrap_or_default();
        let files = unwanted_files(&branch.repo, &base, &head, &asked, &terms.commit.allow)?;
        let mut objection = if files.is_empty() { None } else { Some(files_refused(&files)) };
        if terms.commit.hooks && !branch.committer.has_pre_commit() {
            outcome.progress.evidence.unchecked.push(NO_HOOK.into());
        }
        if terms.commit.hooks && objection.is_none() {
            (self.emit)(EventKind::Activity { launch: job.launch, text: "pre-commit hook".into() });
            objection = match branch.committer.pre_commit(&base, &head, &terms, &self.cancel)? {
                Ruling::Accepted(()) => None,
                Ruling::Refused(output) => {
                    Some(Conclusion::gate_failed("the pre-commit hook failed", output))
                }
                Ruling::Cancelled => Some(Conclusion::Cancelled),
            };
        }
        if objection.is_some() {
            outcome.progress.items.clone_from(&job.progress.items);
            return Ok(objection);
        }
        let style = branch.committer.style(&terms.commit);
        if outcome.conclusion == Conclusion::Passed && style.has_judge && style.asks_the_agent() {
            return self.message_objection(outcome, &terms);
        }
        Ok(None)
    }

    /// The first refusal costs no attempt, so it brings no dearer model and cannot fail the item.
    fn message_objection(&self, outcome: &mut Outcome, terms: &Terms) -> Result<Option<Conclusion>> {
        let Self { branch, job, .. } = self;
        let progress = &mut outcome.progress;
        let source = CommitSource {
            key: &job.key,
            title: &job.title,
            job: &format!("{}/{}", self.run, job.key),
            draft: &progress.commit,
            reply: &outcome.summary,
            evidence: &progress.evidence,
        };
        let text = source.text(&self.board.flow().name, "");
        let messages = text.messages(branch.committer.style(&terms.commit), false);
        let output = match branch.committer.choose(&messages, terms, &self.cancel)? {
            Ruling::Accepted(_) => return Ok(None),
            Ruling::Refused(output) => output,
            Ruling::Cancelled => return Ok(Some(Conclusion::Cancelled)),
        };
        let (reason, detail) = merge::message_refused(progress.commit.message.take().is_some(), &output);
        let feedback = format!("{reason}\n\n{detail}").trim_end().to_owned();
        if !std::mem::replace(&mut progress.commit.refusal, feedback.clone()).is_empty() {
            return Ok(Some(Conclusion::unfinished(reason, detail)));
        }
        progress.feedback = feedback;
        (self.emit)(EventKind::SentBack { item: job.key.clone(), reason });
        Ok(Some(Conclusion::Continued))
    }
}

/// An agent's own questions are left out, or it could ask for a file and go on whatever the answer.
fn what_people_wrote(entry: Entry<'_>) -> String {
    let notes = entry.item().notes.iter().filter_map(|note| match note {
        Note::Hint(hint) => Some(hint.clone()),
        Note::Question { answer, .. } => answer.clone(),
        Note::Failure(_) => None,
    });
    text::join([entry.title().to_owned(), entry.brief()].into_iter().chain(notes), "\n")
}

fn files_refused(files: &[String]) -> Conclusion {
    let detail = format!(
        "The item does not ask for these new files: {}.\n\nDelete each, or have git ignore it and take it out of the \
         index with `git rm --cached`. If one has to land, ask a person, whose answer must name the file.",
        text::some_of(files, FILES_IN_A_DETAIL)
    );
    Conclusion::unfinished(
        format!("a new file should not land: {}", text::some_of(files, FILES_IN_A_REASON)),
        detail,
    )
}
