//! Runs each gate once before any money is spent.

use std::sync::Arc;

use tokio_util::sync::CancellationToken;

use super::branch::Branch;
use super::fitness::Fitness;
use super::jobs;
use super::plan::RunPlan;
use crate::attempt::{self, Emit};
use crate::model::diagnostic::{Diagnostic, Result};
use crate::model::event::{EventKind, GatePlace, Level};
use crate::model::flow::{Gate, Loop, Placement, Policy};
use crate::model::roll::{Baseline, GateHistory, some_of};
use crate::model::text;
use crate::system::git::{self, Target};
use crate::tasks::project::{Project, detect};
use crate::verify::gate::{self, GateResult, GateStatus};
use crate::verify::records::{CHECKOUT, GateRecords};
use crate::verify::roll_call;

use crate::workspace::commit::Terms;

const FAILURES_NAMED: usize = 10;

pub struct Check {
    pub project: Arc<Project>,
    pub scope: Vec<usize>,
    /// One for each loop of the flow.
    pub policies: Vec<Policy>,
    pub landing: Option<Arc<Branch>>,
    pub records: Arc<GateRecords>,
    /// An item was left half done in the checkout, which explains a red gate there.
    pub resuming: bool,
    pub emit: Emit,
    pub cancel: CancellationToken,
}

impl Check {
    /// Whether every gate passed. `Err` if one cannot start, or fails where a red stage relies on it.
    pub async fn run(self) -> Result<bool> {
        self.try_hooks().await?;
        // The gate of a loop with steps may need those to have run, and so shows nothing now.
        let (skipped, checked): (Vec<usize>, _) =
            self.scope.iter().partition(|&&index| self.policies[index].has_steps);
        let loops: Vec<&Loop> = checked.iter().map(|&index| &self.project.flow.loops[index]).collect();
        let mut green = skipped.iter().all(|&index| self.project.flow.loops[index].gate.is_none());
        for (position, spec) in loops.iter().enumerate() {
            let same = |other: &&&Loop| other.gate == spec.gate && other.worktree == spec.worktree;
            let Some(gate) = &spec.gate else { continue };
            if loops[..position].iter().any(|other| same(&other)) {
                continue;
            }
            let mut ran = self.gate(spec, gate).await?;
            if let Some(branch) = self.branch_of(spec) {
                ran = self.fitness(spec, gate).ensure(branch, ran).await?;
            }
            if gate.known_failures && ran.is_red() && ran.roll.may_be_forgiven() {
                let text = format!(
                    "{}, and may go on failing; whatever the gate would run after a failure is not checked",
                    failing_tests(&ran)
                );
                self.records.say_once(Level::Warning, text);
                continue;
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
            self.refuse_missing_install(spec, gate, &ran)?;
            let problem = format!("the gate `{}` fails before any work", gate.run);
            if let Some(strict) =
                loops.iter().filter(same).find(|spec| spec.stages.iter().any(|stage| stage.expect_fail))
            {
                let why = format!(
                    "{} has to see a new test fail, so it cannot start until the gate passes",
                    strict.key
                );
                let (feedback, offer) = (ran.feedback.trim_end(), offer(gate, &ran));
                return Err(Diagnostic::error(format!("{problem}\n{feedback}\n{why}{offer}")));
            }
            (self.emit)(EventKind::Notice {
                level: Level::Warning,
                text: format!(
                    "{problem}; no item counts until it passes{}{}",
                    offer(gate, &ran),
                    text::gate_ending(&ran.feedback)
                ),
            });
        }
        Ok(green)
    }

    async fn try_hooks(&self) -> Result<()> {
        for spec in self.scope.iter().map(|&index| &self.project.flow.loops[index]) {
            let Some(branch) = self.branch_of(spec) else { continue };
            let (committer, cancel) = (branch.committer.clone(), self.cancel.clone());
            let terms = Terms::of(spec, jobs::loop_env(&self.project, spec));
            git::blocking(move || committer.try_hooks(&terms, &cancel)).await?;
        }
        Ok(())
    }

    /// A setup would have installed the packages, so with one the gate fails for another cause.
    fn refuse_missing_install(&self, spec: &Loop, gate: &Gate, ran: &GateResult) -> Result<()> {
        let has_worktrees = self.branch_of(spec).is_some();
        if has_worktrees && spec.worktree.setup.is_some() {
            return Ok(());
        }
        let Some((folder, line)) = detect::missing_install(&self.project.root, &ran.feedback) else {
            return Ok(());
        };
        let mut help = format!("install the packages: {line}");
        if has_worktrees {
            help += &format!("\nor have each worktree do so: --setup {}", text::quoted(&line));
        }
        let (run, ending) = (&gate.run, text::gate_ending(&ran.feedback));
        Err(Diagnostic::error(format!(
            "the gate `{run}` cannot start, as the project has no {folder}{ending}"
        ))
        .help(help))
    }

    /// `None` for a loop that works in the checkout.
    fn branch_of(&self, spec: &Loop) -> Option<&Branch> {
        let policy = self.policies[self.project.flow.position(&spec.key)?];
        if policy.placement == Placement::Worktree { self.landing.as_deref() } else { None }
    }

    fn fitness<'a>(&'a self, spec: &'a Loop, gate: &'a Gate) -> Fitness<'a> {
        Fitness { project: &self.project, spec, gate, emit: &self.emit, cancel: &self.cancel }
    }

    async fn gate(&self, spec: &Loop, gate: &Gate) -> Result<GateResult> {
        (self.emit)(EventKind::Notice {
            level: Level::Info,
            text: format!("checking the gate: {}", gate.run),
        });
        let env = jobs::loop_env(&self.project, spec);
        let ran = match self.branch_of(spec) {
            Some(landing) => landing.check_tip(gate, &spec.worktree, env, &self.cancel).await?,
            None => {
                let fitness = self.fitness(spec, gate);
                let run = || fitness.in_checkout();
                let ran = gate::until_settled(gate, &GateHistory::default(), run).await?;
                if let Some(baseline) = ran.baseline() {
                    let checks = attempt::digest_of_checks(&self.project.root, &spec.tests, gate)?;
                    self.records.note_start(gate, CHECKOUT, Baseline { checks, ..baseline });
                }
                ran
            }
        };
        self.records.note_flaky(gate, &ran.flaky);
        if gate.roll_call && ran.passed() && !ran.roll.is_read {
            self.records.say_once(Level::Info, roll_call::unreadable(&gate.run));
        }
        if let Some(event) = ran.event(Vec::new(), None, GatePlace::Before, ran.status == GateStatus::NoTests)
        {
            (self.emit)(event);
        }
        Ok(ran)
    }
}

/// For `ralph check`: what a run would do with the gates that run in worktrees, before its first launch.
pub async fn try_gates(plan: &RunPlan, emit: Emit) -> Result<bool> {
    let Some((repo, target)) = plan.git.clone() else { return Ok(true) };
    // A run would start a missing branch there.
    let target = if repo.tip(&target).is_ok() { target } else { Target::HEAD };
    let mut scope = plan.options.scope.clone();
    scope.retain(|&index| plan.placements[index] == Placement::Worktree);
    let records = Arc::new(GateRecords::new(emit.clone()));
    let check = Check {
        project: Arc::new(plan.project.clone()),
        scope,
        policies: plan.policies(),
        landing: Some(Arc::new(Branch::start(&plan.project, repo, target, records.clone(), emit.clone()))),
        records,
        resuming: false,
        emit,
        cancel: CancellationToken::new(),
    };
    check.run().await
}

fn failing_tests(ran: &GateResult) -> String {
    let failing = ran.roll.failing();
    let verb = if failing.len() == 1 { "fails" } else { "fail" };
    format!("{} {verb} already ({})", text::count(failing.len(), "test"), some_of(&failing, FAILURES_NAMED))
}

/// What `--known-failures` could do about a gate that fails before any work, to follow a sentence.
fn offer(gate: &Gate, ran: &GateResult) -> String {
    if ran.roll.may_be_forgiven() {
        format!("\n{}; with --known-failures, work lands as long as no other test fails", failing_tests(ran))
    } else if gate.known_failures {
        "\n--known-failures cannot help, as the gate names no test that ran and failed".into()
    } else {
        String::new()
    }
}
