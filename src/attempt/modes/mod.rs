//! All that differs between kinds of loop: how a launch is prepared, and how it is read.
//!
//! A mode only says what is claimed. It runs no gate, and cannot alter what the evidence decides.

mod engine;
pub mod guided;
mod self_tracked;

use std::path::Path;

pub use self::guided::Preparation;
use self::guided::{GuideFiles, Guided};
use self::self_tracked::SelfTracked;
use super::checkout::Checkout;
use super::context::ItemContext;
use super::evidence::{Findings, Judgement, Reading};
use super::launch::Said;
use super::workspace::Workspace;
use crate::agent::prompt;
use crate::model::diagnostic::Result;
use crate::model::flow::{Guide, Loop, Mode};
use crate::model::item::Key;
use crate::model::job::{AfterPrepare, Job, Outcome, Prepared, Rules};
use crate::tasks::board::Board;
use crate::tasks::project::Project;

pub enum ModeHandler<'a> {
    /// The engine keeps the tracker, and goes by the reply. Only such jobs reach a worker.
    Engine,
    Guided(Box<Guided<'a>>),
    SelfTracked(SelfTracked<'a>),
}

impl<'a> ModeHandler<'a> {
    pub fn of(project: &'a Project, board: &'a Board, item: ItemContext<'a>) -> Result<Self> {
        let spec = project.flow.loop_of(item.key)?;
        Ok(match GuideFiles::of(project, item.key) {
            Some(files) => Self::Guided(Box::new(Guided::new(project, board, files, item)?)),
            None if spec.mode == Mode::SelfTracked => {
                Self::SelfTracked(SelfTracked::new(project, board, item))
            }
            None => Self::Engine,
        })
    }

    pub(super) async fn prepare(&self, prepared: &mut Prepared, attended: bool) -> Result<Preparation> {
        match self {
            Self::Guided(guided) => guided.prepare(prepared, attended).await,
            Self::Engine | Self::SelfTracked(_) => Ok(Preparation::Ends(AfterPrepare::Launch)),
        }
    }

    /// Prompts that keep their own tracker may end with `kill -INT $PPID`.
    pub(super) fn agent_may_interrupt_itself(&self) -> bool {
        matches!(self, Self::SelfTracked(_))
    }

    pub(super) async fn read(
        &mut self,
        job: &Job,
        said: Said,
        workspace: &mut Workspace,
        outcome: &mut Outcome,
    ) -> Result<Reading> {
        match self {
            Self::Engine => Ok(engine::read(job, said, outcome)),
            Self::Guided(guided) => guided.read(job, said, workspace, outcome).await,
            Self::SelfTracked(tracked) => tracked.read(job, said, workspace, outcome).await,
        }
    }

    /// Lets the mode write the result into its own records.
    pub(super) fn observe(&self, judged: &Judgement, findings: &Findings) -> Result<()> {
        match self {
            Self::Engine => {}
            Self::Guided(guided) => guided.observe(judged, findings)?,
            Self::SelfTracked(tracked) => tracked.observe(judged, findings),
        }
        Ok(())
    }
}

/// The user's checkout, or the folder in it where the loop works.
pub fn checkout(project: &Project, key: &Key, rules: &Rules) -> Checkout {
    let mut checkout = Checkout::new(project, key, &rules.worktree.sandbox);
    if let Some(files) = GuideFiles::of(project, key) {
        checkout.root = files.workdir();
        if files.guide.counts_tests() {
            checkout.tests_file = files.tests_file();
            checkout.tests_outlast_retry = true;
        }
    }
    checkout
}

/// The stage that an agent which keeps the tracker has written down, if it has.
pub fn stage_left_at(board: &Board, spec: &Loop, key: &Key) -> Option<usize> {
    if spec.mode != Mode::SelfTracked {
        return None;
    }
    let name = board.stage_left_at(key)?;
    spec.stages.iter().position(|stage| stage.name == name)
}

/// Whether the gate's report has a say, besides its exit status.
pub fn counts_tests(spec: &Loop) -> bool {
    spec.mode.guide().is_some_and(Guide::counts_tests)
}

/// The names that a loop's prompt may use besides the usual ones.
pub fn names(spec: &Loop) -> &'static [&'static str] {
    if spec.mode.guide().is_some() { &guided::NAMES } else { &[] }
}

/// Gives a job its prompt, from the template at `path`.
pub fn brief(
    project: &Project,
    job: &mut Job,
    path: &Path,
    template: &str,
    context: prompt::Context,
) -> Result<()> {
    job.prompt = match GuideFiles::of(project, &job.key) {
        Some(files) => {
            guided::find_from_root(&mut job.agent.program, &project.root, &files.workdir());
            guided::brief(project, &files, path, template, context)?
        }
        None if project.flow.loop_of(&job.key)?.mode == Mode::SelfTracked => {
            self_tracked::brief(path, template, context, job.rules.interactive)?
        }
        None => prompt::render(path, template, &context)?,
    };
    Ok(())
}
