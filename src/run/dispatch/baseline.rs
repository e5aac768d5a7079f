//! Runs each gate once before any money is spent.

use std::sync::Arc;

use tokio_util::sync::CancellationToken;

use super::branch::Branch;
use super::jobs;
use crate::attempt::{Emit, sandbox};
use crate::model::diagnostic::{Diagnostic, Result};
use crate::model::event::{EventKind, GatePlace, Level};
use crate::model::flow::{Gate, Loop, Placement, Policy};
use crate::model::text;
use crate::tasks::project::Project;
use crate::verify::gate::{self, GateResult, GateStatus};
use crate::workspace::view;

/// A worktree has only what is committed, which is the usual cause of a gate that fails there alone.
const IN_WORKTREE_ALONE: &str = " in a fresh worktree, though it passes in your checkout. Commit what it needs, \
    install it with `worktree.setup` (--setup), list untracked files in `worktree.copy`, or run with --in-place";

pub struct Check {
    pub project: Arc<Project>,
    pub scope: Vec<usize>,
    /// One for each loop of the flow.
    pub policies: Vec<Policy>,
    pub landing: Option<Arc<Branch>>,
    /// An item was left half done in the checkout, which explains a red gate there.
    pub resuming: bool,
    pub emit: Emit,
    pub cancel: CancellationToken,
}

impl Check {
    /// Whether every gate passed. `Err` if one cannot start, or fails where a red stage relies on it.
    pub async fn run(self) -> Result<bool> {
        // The gate of a loop with steps may need those to have run, and so shows nothing now.
        let (skipped, checked): (Vec<usize>, _) =
            self.scope.iter().partition(|&&index| self.policies[index].has_steps);
        let loops: Vec<&Loop> = checked.iter().map(|&index| &self.project.flow.loops[index]).collect();
        let mut green = skipped.iter().all(|&index| self.project.flow.loops[index].gate.is_none());
        for (position, spec) in loops.iter().enumerate() {
            let same = |other: &&&Loop| other.gate == spec.gate && other.worktree == spec.worktree;
            let Some(gate) =
                spec.gate.as_ref().filter(|_| !loops[..position].iter().any(|other| same(&other)))
            else {
                continue;
            };
            let mut ran = self.gate(spec, gate).await?;
            let mut hint = "";
            if ran.is_red() && self.branch_of(spec).is_some() {
                if self.in_checkout(spec, gate).await.is_ok_and(|ran| ran.passed()) {
                    hint = IN_WORKTREE_ALONE;
                }
                // Without its setup, the checkout shows nothing.
                if !hint.is_empty() || spec.worktree.setup.is_some() {
                    ran = self.pass_without_view(spec, gate).await.unwrap_or(ran);
                }
            }
            green &= ran.passed();
            if !ran.is_red() || self.resuming && self.branch_of(spec).is_none() {
                continue;
            }
            // An item may add a script to the project, but none can put a program on PATH.
            let missing = gate::missing_program(gate, &self.project.root);
            if let Some(program) =
                missing.filter(|program| ran.status == GateStatus::NotFound && !program.contains('/'))
            {
                return Err(Diagnostic::error(format!(
                    "the gate `{}` can never pass, as {program} is not on PATH; install it, or correct the gate",
                    gate.run
                )));
            }
            let problem = format!("the gate `{}` fails before any work{hint}", gate.run);
            if let Some(strict) =
                loops.iter().filter(same).find(|spec| spec.stages.iter().any(|stage| stage.expect_fail))
            {
                let why = format!(
                    "{} has to see a new test fail, so it cannot start until the gate passes",
                    strict.key
                );
                return Err(Diagnostic::error(format!("{problem}\n{}\n{why}", ran.feedback.trim_end())));
            }
            (self.emit)(EventKind::Notice {
                level: Level::Warning,
                text: format!(
                    "{problem}; no item counts until it passes{}",
                    text::gate_ending(&ran.feedback)
                ),
            });
        }
        Ok(green)
    }

    /// `None` for a loop that works in the checkout.
    fn branch_of(&self, spec: &Loop) -> Option<&Branch> {
        let policy = self.policies[self.project.flow.position(&spec.key)?];
        if policy.placement == Placement::Worktree { self.landing.as_deref() } else { None }
    }

    async fn gate(&self, spec: &Loop, gate: &Gate) -> Result<GateResult> {
        (self.emit)(EventKind::Notice {
            level: Level::Info,
            text: format!("checking the gate: {}", gate.run),
        });
        let env = jobs::loop_env(&self.project, spec);
        let ran = match self.branch_of(spec) {
            Some(landing) => landing.check_tip(gate, &spec.worktree, env, &self.cancel).await?,
            None => self.in_checkout(spec, gate).await?,
        };
        if let Some(event) = ran.event(Vec::new(), None, GatePlace::Before, ran.status == GateStatus::NoTests)
        {
            (self.emit)(event);
        }
        Ok(ran)
    }

    /// If the gate passes without the view, the run goes on without it.
    async fn pass_without_view(&self, spec: &Loop, gate: &Gate) -> Option<GateResult> {
        if !view::is_on() {
            return None;
        }
        let (plain, env) = (spec.worktree.without_view()?, jobs::loop_env(&self.project, spec));
        let ran = self.branch_of(spec)?.check_tip(gate, &plain, env, &self.cancel).await.ok()?;
        if ran.is_red() || ran.status == GateStatus::Cancelled {
            return None;
        }
        view::give_up("the gate fails in it");
        let events = ran.event(Vec::new(), None, GatePlace::Before, false).into_iter().chain(view::news());
        events.for_each(&*self.emit);
        Some(ran)
    }

    async fn in_checkout(&self, spec: &Loop, gate: &Gate) -> Result<GateResult> {
        let env = jobs::loop_env(&self.project, spec);
        let confinement = sandbox::in_checkout(&self.project, &spec.worktree.sandbox);
        let ran = gate::run(gate, &self.project.root, &env, &confinement, &self.cancel).await;
        sandbox::report(&confinement, &*self.emit);
        ran
    }
}
