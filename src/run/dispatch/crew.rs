//! The agents on this machine, each with the desk that it keeps between launches.

use std::collections::HashMap;
use std::sync::Arc;

use futures_util::future::OptionFuture;

use super::Console;
use super::branch::Branch;
use crate::attempt::{self, AttemptContext, Checkout, Workspace};
use crate::model::diagnostic::Result;
use crate::model::flow::TrackedBy;
use crate::model::job::{Conclusion, Job, Outcome};
use crate::run::schedule::Launch;
use crate::system::git::blocking;
use crate::tasks::board::Board;
use crate::tasks::project::Project;
use crate::workspace::worktree::Worktree;

pub struct Crew {
    console: Option<Console>,
    /// By the agent's name, and whether the desk is a worktree.
    workspaces: HashMap<(String, bool), Workspace>,
}

/// All that one launch's task needs besides its job.
pub struct Shift {
    project: Arc<Project>,
    board: Arc<Board>,
    /// `None` for work in the checkout.
    landing: Option<Arc<Branch>>,
    workspace: Option<Workspace>,
    console: Option<Console>,
    agent: String,
    tracked_by: TrackedBy,
    is_guided: bool,
    resumed: bool,
}

impl Crew {
    pub fn new(console: Option<Console>) -> Self {
        Self { console, workspaces: HashMap::new() }
    }

    pub fn shift(
        &mut self,
        launch: &Launch,
        project: Arc<Project>,
        board: Arc<Board>,
        landing: Option<Arc<Branch>>,
    ) -> Shift {
        let spec = &project.flow.loops[launch.loop_index];
        let landing = landing.filter(|_| spec.worktree.isolated);
        let workspace = self.workspaces.remove(&(launch.agent.clone(), landing.is_some()));
        Shift {
            tracked_by: spec.tracked_by,
            is_guided: spec.guide.is_some(),
            agent: launch.agent.clone(),
            resumed: launch.resumed,
            console: self.console.clone(),
            project,
            board,
            landing,
            workspace,
        }
    }

    pub fn put_back(&mut self, agent: String, workspace: Option<Workspace>) {
        self.workspaces.extend(
            workspace.map(|workspace| ((agent, matches!(workspace, Workspace::Isolated { .. })), workspace)),
        );
    }
}

impl Shift {
    pub async fn work(mut self, job: Job, context: AttemptContext) -> (Outcome, Option<Workspace>) {
        if self.is_guided {
            return (
                attempt::guided_launch::run(&job, &context, &self.project, &self.board).await,
                self.workspace,
            );
        }
        let progress = job.progress.clone();
        let (job, mut workspace) = match self.sit_down(job).await {
            Ok(seated) => seated,
            Err(problem) => return (Outcome::new(Conclusion::Fatal(problem.to_string()), progress), None),
        };
        let outcome = match self.tracked_by {
            TrackedBy::Engine => attempt::run(&job, &mut workspace, &context).await,
            TrackedBy::Agent => {
                let _terminal =
                    OptionFuture::from(self.console.filter(|_| job.rules.interactive).map(Console::take))
                        .await;
                attempt::tracked::run(&job, &mut workspace, &context, self.project, &self.board).await
            }
        };
        (outcome, Some(workspace))
    }

    async fn sit_down(&mut self, mut job: Job) -> Result<(Job, Workspace)> {
        let workspace = self.workspace.take();
        let Some(landing) = self.landing.clone() else {
            return Ok((job, workspace.unwrap_or_else(|| Workspace::Checkout(Checkout::new(&self.project)))));
        };
        let (flow, agent, resumed) = (self.project.flow.name.clone(), self.agent.clone(), self.resumed);
        blocking(move || {
            landing.place(&mut job, resumed)?;
            let workspace = match workspace {
                Some(workspace) => workspace,
                None => Workspace::isolated(Worktree::open(&landing.repo, &flow, &agent)?),
            };
            Ok((job, workspace))
        })
        .await
    }
}
