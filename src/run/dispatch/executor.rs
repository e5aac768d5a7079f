//! Runs a job's attempt: on this machine, or on a worker.

use std::sync::Arc;

use super::branch::{Branch, TurnSlot};
use super::briefing::Briefing;
use super::commit_check::CommitCheck;
use super::console::Console;
use crate::attempt::modes::{self, ModeHandler};
use crate::attempt::{self, AttemptContext, Workspace};
use crate::model::diagnostic::Result;
use crate::model::event::{EventKind, Level};
use crate::model::flow::Role;
use crate::model::job::{Conclusion, Job, Outcome};
use crate::run::remote::{Coordinator, JobTerms};
use crate::system::git::blocking;
use crate::tasks::board::Board;
use crate::tasks::project::Project;
use crate::verify::records::CHECKOUT;
use crate::workspace::commit::Terms;
use crate::workspace::worktree::Worktree;

const OLD_WORKER: &str =
    "a worker from an older release neither runs the old tests nor calls the roll; upgrade ralph there";

pub enum Executor {
    Local(Box<LocalAgent>),
    Remote(Arc<Coordinator>, JobTerms),
}

pub struct LocalAgent {
    pub name: String,
    pub project: Arc<Project>,
    pub board: Arc<Board>,
    /// The one that it kept from its last launch.
    pub workspace: Option<Workspace>,
    pub console: Option<Console>,
}

impl Executor {
    /// Also gives the workspace to keep.
    pub async fn run(
        self,
        job: Job,
        briefing: Briefing,
        turn: TurnSlot,
        context: AttemptContext,
    ) -> Result<(Outcome, Option<Workspace>)> {
        let (branch, records) = (briefing.branch.clone(), briefing.records.clone());
        if let (Some(branch), Some(_)) = (&branch, &job.progress.lost_race) {
            branch.take_turn(&turn, &context.cancel).await?;
        }
        let (board, run) = (briefing.board.clone(), briefing.run.clone());
        let cancel = context.cancel.clone();
        let mut job = blocking(move || {
            // A flow with no gate has had no check before its first launch.
            if let Some(branch) = &briefing.branch {
                let spec = briefing.project.flow.loop_of(&job.key)?;
                branch.committer.try_hooks(&Terms::of(spec, job.env.clone()), &cancel)?;
            }
            briefing.complete(job)
        })
        .await?;
        let (gate, base) = (job.rules.gate.clone(), branch.as_ref().and(job.progress.base.clone()));
        if let Some(gate) = &gate {
            job.rules.history = records.history(gate, base.as_deref().unwrap_or(CHECKOUT));
            job.rules.starts_green = job.rules.history.baseline.as_ref().is_some_and(|known| !known.is_red);
        }
        let commit_check = branch.clone().map(|branch| CommitCheck {
            branch,
            board,
            job: job.clone(),
            run,
            cancel: context.cancel.clone(),
            emit: context.emit.clone(),
        });
        let (mut outcome, workspace) = match self {
            Self::Local(agent) => {
                let (key, emit, only_judges) = (job.key.clone(), context.emit.clone(), job.rules.may_repeat);
                let (outcome, workspace) = agent.run(job, branch.clone(), context).await?;
                let is_idle = outcome.progress.head.is_none() && outcome.progress.items.is_empty();
                if let Some(branch) = branch
                    && outcome.conclusion == Conclusion::Passed
                    && is_idle
                    && !only_judges
                {
                    for text in blocking(move || Ok(branch.checkout_warnings(Some(&key)))).await? {
                        emit(EventKind::Notice { level: Level::Warning, text });
                    }
                }
                (outcome, workspace)
            }
            Self::Remote(coordinator, terms) => {
                let key = job.key.clone();
                let calls_roll = gate.as_ref().is_some_and(|gate| gate.roll_call)
                    && job.role() == Role::Author
                    && !job.stage().expect_fail;
                let mut outcome = coordinator.run(job, terms, &context).await;
                if calls_roll && outcome.conclusion == Conclusion::Passed && outcome.gate.at_head.is_none() {
                    outcome.progress.evidence.unchecked.push(OLD_WORKER.into());
                }
                if let Some(branch) = branch {
                    branch.hold(&key, &outcome.progress)?;
                }
                (outcome, None)
            }
        };
        if let Some(check) = commit_check {
            outcome = blocking(move || Ok(check.apply(outcome))).await?;
        }
        if let Some(gate) = &gate {
            records.note_outcome(gate, base.as_deref(), &mut outcome);
        }
        Ok((outcome, workspace))
    }
}

impl LocalAgent {
    async fn run(
        self,
        job: Job,
        branch: Option<Arc<Branch>>,
        context: AttemptContext,
    ) -> Result<(Outcome, Option<Workspace>)> {
        let Self { name, project, board, workspace, console } = self;
        let mut workspace = match (branch, workspace) {
            (Some(_), Some(kept)) => kept,
            (Some(branch), None) => {
                let flow = project.flow.name.clone();
                Workspace::isolated(blocking(move || Worktree::open(&branch.repo, &flow, &name)).await?)
            }
            (None, kept) => {
                let mut checkout = modes::checkout(&project, &job.key, &job.rules);
                if let Some(Workspace::Checkout(last)) = kept {
                    checkout.go_on_from(*last);
                }
                Workspace::Checkout(Box::new(checkout))
            }
        };
        let _terminal = match console {
            Some(console) if job.rules.interactive => Some(console.take().await),
            _ => None,
        };
        let mode = ModeHandler::of(&project, &board, context.item(&job))?;
        Ok((attempt::run(&job, mode, &mut workspace, &context).await, Some(workspace)))
    }
}
