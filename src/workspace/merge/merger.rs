//! The queue's state, and what it runs in its own workspace: the gate, and the tools of lock files.

use std::sync::Arc;
use std::time::Duration;

use futures_util::future::select_all;
use tokio_util::sync::CancellationToken;

use super::line::WaitingLine;
use super::relock;
use super::request::{Emit, LandRequest, LandResult};
use crate::model::diagnostic::Result;
use crate::model::event::{EventKind, Level};
use crate::model::flow::{self, Gate};
use crate::model::roll::{Baseline, GateHistory};
use crate::system::git::{Repo, Target, blocking};
use crate::verify::gate::{self, GateResult, GateStatus};
use crate::verify::records::GateRecords;
use crate::verify::roll_call;
use crate::workspace::sandbox;
use crate::workspace::worktree::Worktree;

/// The longest silence that the queue sits through in the hope of another item.
const MAX_QUIET: Duration = Duration::from_millis(250);

pub struct Merger {
    pub(super) repo: Repo,
    pub(super) target: Target,
    pub(super) flow: String,
    pub(super) emit: Emit,
    pub(super) line: Arc<WaitingLine>,
    worktree: Option<Worktree>,
    /// Waiting pays only in proportion to what a run of the gate costs.
    pub(super) quiet: Duration,
    pub(super) halves: u64,
    pub(super) records: Arc<GateRecords>,
}

impl Merger {
    pub fn new(
        repo: Repo,
        target: Target,
        flow: String,
        records: Arc<GateRecords>,
        emit: Emit,
        line: Arc<WaitingLine>,
    ) -> Self {
        Self { repo, target, flow, emit, line, worktree: None, quiet: MAX_QUIET, halves: 0, records }
    }

    /// The gate on `commit`, which is `tip` with the requests' work.
    pub(super) async fn test_merged(
        &mut self,
        commit: &str,
        tip: &str,
        requests: &[LandRequest],
    ) -> Result<GateResult> {
        let Some(gate) = &requests[0].gate else {
            return self.test(commit, requests, &GateHistory::default()).await;
        };
        if gate.known_failures {
            self.baseline(tip, &requests[0]).await?;
        }
        let history = self.records.history(gate, tip);
        let mut ran = self.test(commit, requests, &history).await?;
        let is_declared = requests.iter().any(|request| !request.evidence.excused.is_empty());
        let is_comparable = roll_call::runs_are_comparable(&gate.run) && !is_declared;
        if is_comparable && history.baseline.is_some_and(|before| ran.has_lost_its_results(&before)) {
            ran.status = GateStatus::Failed;
            ran.feedback = format!("The gate gave no test results, where it did before.\n\n{}", ran.feedback);
        }
        if ran.passed()
            && let Some(baseline) = ran.baseline()
        {
            self.records.note(gate, commit, baseline);
        }
        Ok(ran)
    }

    /// Whether a pass in the agent's worktree may not hold elsewhere. What the queue's worktree has
    /// too came from the gate or the setup.
    pub(super) fn doubts(&self, request: &LandRequest) -> bool {
        let is_here = |path: &String| self.worktree.as_ref().is_some_and(|own| own.cwd().join(path).exists());
        request.gate.is_some() && (request.gate_is_new || !request.strays.iter().all(is_here))
    }

    pub(super) async fn tip(&self) -> Result<String> {
        let (repo, target) = (self.repo.clone(), self.target.clone());
        blocking(move || repo.tip(&target)).await
    }

    /// The request with its lock files made again, if they alone conflict. Otherwise it is for an agent.
    pub(super) async fn without_lock_conflicts(
        &mut self,
        request: &LandRequest,
        result: &LandResult,
    ) -> Option<LandRequest> {
        let LandResult::Conflict { base, head, files } = result else { return None };
        let repo = self.repo.clone();
        let line = relock::command_for(&repo, request, files).await?;
        let made =
            async { relock::run(&repo, self.worktree().await?, request, line, [base, head], files).await };
        let (made, label, files) = (made.await, request.key.label(), files.join(", "));
        let (level, text) = match &made {
            Ok(_) => (Level::Info, format!("{label}: made {files} again, after a conflict")),
            Err(problem) => (Level::Warning, format!("{label}: cannot make {files} again: {problem}")),
        };
        (self.emit)(EventKind::Notice { level, text });
        Some(LandRequest {
            work: request.work.moved_to(base, &made.ok()?),
            gate_is_new: true,
            ..request.clone()
        })
    }

    async fn worktree(&mut self) -> Result<&mut Worktree> {
        let (repo, flow) = (self.repo.clone(), self.flow.clone());
        let worktree = match self.worktree.take() {
            Some(worktree) => worktree,
            None => blocking(move || Worktree::open(&repo, &flow, "merge")).await?,
        };
        let (worktree, emit) = (self.worktree.insert(worktree), self.emit.clone());
        worktree.report_to(move |text| emit(EventKind::Notice { level: Level::Info, text }));
        Ok(worktree)
    }

    /// Runs the requests' gate on `commit`, and gives up as soon as one of them is cancelled.
    async fn test(
        &mut self,
        commit: &str,
        requests: &[LandRequest],
        history: &GateHistory,
    ) -> Result<GateResult> {
        let Some(LandRequest { gate: Some(gate), worktree: settings, env, .. }) = requests.first() else {
            return Ok(GateResult::without_run(GateStatus::Passed, String::new()));
        };
        let cancel = CancellationToken::new();
        let relay = async {
            select_all(requests.iter().map(|request| Box::pin(request.cancel.cancelled()))).await;
            cancel.cancel();
            std::future::pending().await
        };
        let run = self.try_gate(commit, gate, settings, env, history, &cancel);
        let ran = tokio::select! { ran = run => ran?, never = relay => never };
        self.records.note_flaky(gate, &ran.flaky);
        self.note(&ran);
        Ok(ran)
    }

    fn note(&mut self, ran: &GateResult) {
        if let Some(worktree) = &self.worktree {
            sandbox::report(worktree.sandbox(), &*self.emit);
        }
        self.quiet = MAX_QUIET.min(Duration::from_millis(ran.millis / 4));
    }

    pub async fn check_tip(
        &mut self,
        gate: &Gate,
        settings: &flow::Worktree,
        env: &[(String, String)],
        cancel: &CancellationToken,
    ) -> Result<GateResult> {
        let tip = self.tip().await?;
        let worktree = self.worktree().await?;
        let prepared = worktree.prepare(&tip, settings, env, cancel).await;
        if cancel.is_cancelled() {
            return Ok(GateResult::without_run(GateStatus::Cancelled, String::new()));
        }
        prepared?;
        let (cwd, env, sandbox) = (worktree.cwd(), worktree.env(env), worktree.sandbox());
        let ran = gate::until_settled(gate, &GateHistory::default(), || {
            gate::run(gate, cwd, &env, sandbox, cancel)
        })
        .await?;
        if let Some(baseline) = ran.baseline() {
            self.records.note_start(gate, &tip, baseline);
        }
        self.note(&ran);
        Ok(ran)
    }

    pub async fn try_gate(
        &mut self,
        commit: &str,
        gate: &Gate,
        settings: &flow::Worktree,
        env: &[(String, String)],
        history: &GateHistory,
        cancel: &CancellationToken,
    ) -> Result<GateResult> {
        let worktree = self.worktree().await?;
        match worktree.try_prepare(commit, settings, env, cancel).await? {
            Some(feedback) if cancel.is_cancelled() => {
                Ok(GateResult::without_run(GateStatus::Cancelled, feedback))
            }
            Some(feedback) => Ok(GateResult::without_run(GateStatus::Failed, feedback)),
            None => {
                let (cwd, env, sandbox) = (worktree.cwd(), worktree.env(env), worktree.sandbox());
                gate::until_settled(gate, history, || gate::run(gate, cwd, &env, sandbox, cancel)).await
            }
        }
    }

    pub(super) async fn is_red_alone(&mut self, tip: &str, request: &LandRequest) -> Result<bool> {
        let Some(gate) = &request.gate else { return Ok(false) };
        if request.gate_names_item() {
            return Ok(false);
        }
        Ok(self.baseline(tip, request).await?.is_some_and(|baseline| baseline.is_in_the_way(gate)))
    }

    /// What the request's gate says of `tip`. It runs there only if it has not yet.
    async fn baseline(&mut self, tip: &str, request: &LandRequest) -> Result<Option<Baseline>> {
        let Some(gate) = &request.gate else { return Ok(None) };
        let history = self.records.history(gate, tip);
        if history.baseline.is_some() {
            return Ok(history.baseline);
        }
        let baseline = self.test(tip, std::slice::from_ref(request), &history).await?.baseline();
        if let Some(baseline) = &baseline {
            self.records.note_start(gate, tip, baseline.clone());
        }
        Ok(baseline)
    }
}
