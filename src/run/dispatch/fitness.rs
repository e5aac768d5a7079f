//! Makes sure that a gate can judge work in a worktree, before anything is spent on that work.

use std::path::Path;
use std::time::Duration;

use tokio_util::sync::CancellationToken;

use super::branch::Branch;
use super::jobs;
use crate::attempt::{Emit, sandbox};
use crate::model::diagnostic::{Diagnostic, Result};
use crate::model::event::{EventKind, GatePlace, Level};
use crate::model::flow::{Gate, Loop};
use crate::model::text;
use crate::system::git::{Target, blocking};
use crate::tasks::project::{Layout, Project, detect};
use crate::verify::gate::{self, GateResult, GateStatus};
use crate::workspace::probe::{self, Probe};
use crate::workspace::{view, worktree};

/// A gate that waits for broken code to start would otherwise use all of its time.
const PROBE_SLACK: Duration = Duration::from_secs(20);

pub struct Fitness<'a> {
    pub project: &'a Project,
    pub spec: &'a Loop,
    pub gate: &'a Gate,
    pub emit: &'a Emit,
    pub cancel: &'a CancellationToken,
}

impl Fitness<'_> {
    /// `ran` is the gate's result on the branch as it is. Gives the one that stands.
    pub async fn ensure(&self, branch: &Branch, mut ran: GateResult) -> Result<GateResult> {
        if ran.is_red() {
            let in_checkout = self.in_checkout().await.ok();
            let passes_in_checkout = in_checkout.as_ref().is_some_and(GateResult::passed);
            let fails_alike = in_checkout.is_some_and(|there| {
                there.roll.may_be_forgiven() && there.roll.failing() == ran.roll.failing()
            });
            // Any other failure in the checkout may only show that it lacks the setup.
            if passes_in_checkout || self.spec.worktree.setup.is_some() && !fails_alike {
                ran = self.pass_without_view(branch).await.unwrap_or(ran);
            }
            if passes_in_checkout && ran.is_red() {
                if self.fails_again_on_the_same_commit(branch).await? {
                    return Err(self.lacks_something(branch, &ran));
                }
                // A chance failure must not become what all work is held against.
                let env = jobs::loop_env(self.project, self.spec);
                ran = branch.check_tip(self.gate, &self.spec.worktree, env, self.cancel).await?;
            }
        }
        if matches!(ran.status, GateStatus::Passed | GateStatus::Failed) {
            self.probe(branch, &ran).await?;
        }
        Ok(ran)
    }

    pub async fn in_checkout(&self) -> Result<GateResult> {
        let env = jobs::loop_env(self.project, self.spec);
        let confinement = sandbox::in_checkout(self.project, &self.spec.worktree.sandbox);
        let ran = gate::run(self.gate, &self.project.root, &env, &confinement, self.cancel).await;
        sandbox::report(&confinement, &**self.emit);
        ran
    }

    /// If the gate passes without the view, the run goes on without it.
    async fn pass_without_view(&self, branch: &Branch) -> Option<GateResult> {
        if !view::is_on() {
            return None;
        }
        let (plain, env) = (self.spec.worktree.without_view()?, jobs::loop_env(self.project, self.spec));
        let ran = branch.check_tip(self.gate, &plain, env, self.cancel).await.ok()?;
        if ran.is_red() || ran.status == GateStatus::Cancelled {
            return None;
        }
        view::give_up("the gate fails when it is");
        let events = ran.event(Vec::new(), None, GatePlace::Before, false).into_iter().chain(view::news());
        events.for_each(&**self.emit);
        Some(ran)
    }

    /// Another branch may be red on its own account, and a gate may fail now and then.
    async fn fails_again_on_the_same_commit(&self, branch: &Branch) -> Result<bool> {
        let tip = branch.tip()?;
        let is_checked_out = branch.repo.tip(&Target::HEAD).is_ok_and(|head| head == tip);
        Ok(is_checked_out && self.run_on(branch, &tip, self.gate).await?.is_red())
    }

    fn lacks_something(&self, branch: &Branch, ran: &GateResult) -> Diagnostic {
        let problem = Diagnostic::error(format!(
            "the gate `{}` fails in a fresh worktree, though it passes in your checkout, so no work could land{}",
            self.gate.run,
            text::gate_ending(&ran.feedback)
        ));
        let mut named = worktree::only_in_checkout(&branch.repo);
        named.retain(|path| is_named(path, &ran.feedback) && !self.spec.worktree.copy.contains(path));
        let setup =
            if self.spec.worktree.setup.is_none() { detect::setup_command(&self.project.root) } else { None };
        problem.help(match setup {
            _ if !named.is_empty() && self.project.layout != Layout::Yaml => format!(
                "it needs files that git does not record. Commit them, or \
                 copy them into each worktree: --setup {}",
                text::quoted(&self.setup_that_copies(&named))
            ),
            _ if !named.is_empty() => format!(
                "it needs files that git does not record. Commit them, or add `worktree.copy` to the flow: worktree: {{copy: {}}}",
                serde_json::json!(named)
            ),
            Some(line) => format!("install what it needs in each worktree: --setup {}", text::quoted(&line)),
            None if self.project.layout != Layout::Yaml => {
                "commit what it needs, install or copy that with --setup CMD, or run with --in-place".into()
            }
            None => "commit what it needs, install it with `worktree.setup` (--setup), list untracked files in \
                     `worktree.copy`, or run with --in-place"
                .into(),
        })
    }

    /// For a project that has no flow file in which to list `paths`.
    fn setup_that_copies(&self, paths: &[String]) -> String {
        let word = |path: &Path| shlex::try_quote(&path.to_string_lossy()).unwrap_or_default().into_owned();
        let copy = |path: &String| {
            let folder = Path::new(".").join(path).parent().map(word).unwrap_or_default();
            format!("cp -R {} {folder}", word(&self.project.root.join(path)))
        };
        paths.iter().map(copy).chain(self.spec.worktree.setup.clone()).collect::<Vec<_>>().join(" && ")
    }

    async fn probe(&self, branch: &Branch, ran: &GateResult) -> Result<()> {
        let (repo, tip, spec, is_green) =
            (branch.repo.clone(), branch.tip()?, self.spec.clone(), ran.passed());
        let Some(probe) = blocking(move || Probe::prepare(&repo, &tip, &spec, is_green)).await? else {
            return Ok(());
        };
        self.notice(Level::Info, "checking that the gate notices broken code".into());
        let timeout = self.gate.timeout.min(Duration::from_millis(ran.millis) * 2 + PROBE_SLACK);
        let broken = self.run_on(branch, &probe.commit, &Gate { timeout, ..self.gate.clone() }).await?;
        if broken.status == GateStatus::Cancelled {
            return Ok(());
        }
        if broken.status != ran.status || !is_green && !probe::says_the_same(&ran.feedback, &broken.feedback)
        {
            return probe.note_noticed();
        }
        let line = &self.gate.run;
        let Some(suspect) = probe.suspect else {
            let text = format!(
                "the gate `{line}` passes even with every source file broken, so it does not test the agents' code"
            );
            self.notice(Level::Warning, text);
            return Ok(());
        };
        let problem = format!("the gate `{line}` does not test the agents' work: {}", suspect.cause);
        Err(Diagnostic::error(problem).help(suspect.remedy))
    }

    async fn run_on(&self, branch: &Branch, commit: &str, gate: &Gate) -> Result<GateResult> {
        let env = jobs::loop_env(self.project, self.spec);
        branch.try_gate(commit, gate, &self.spec.worktree, &env, self.cancel).await
    }

    fn notice(&self, level: Level, text: String) {
        (self.emit)(EventKind::Notice { level, text });
    }
}

/// Whether `text` has `path` as a whole name, or as the start of a longer path.
fn is_named(path: &str, text: &str) -> bool {
    let is_in_name = |character: char| character.is_alphanumeric() || "._-".contains(character);
    text.match_indices(path).any(|(start, _)| {
        !text[..start].ends_with(is_in_name) && !text[start + path.len()..].starts_with(is_in_name)
    })
}
