//! One round of the queue: gather, build, test, and move the branch.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

use futures_util::future::select_all;
use tokio_util::sync::CancellationToken;

use super::build::{self, Fit, Stack};
use super::line::{Ticket, WaitingLine};
use super::relock;
use super::request::{Emit, LandRequest, LandResult, obstruction};
use super::turns::Turns;
use crate::model::diagnostic::Result;
use crate::model::event::{EventKind, GatePlace, Level};
use crate::model::flow::{self, Gate};
use crate::model::roll::{Baseline, GateHistory};
use crate::system::git::{Advance, Repo, Target, blocking};
use crate::verify::gate::{self, GateResult, GateStatus};
use crate::verify::records::GateRecords;
use crate::verify::roll_call;
use crate::workspace::sandbox;
use crate::workspace::worktree::Worktree;

/// The longest silence that the queue sits through in the hope of another item.
const MAX_QUIET: Duration = Duration::from_millis(120);

pub struct Merger {
    repo: Repo,
    target: Target,
    flow: String,
    emit: Emit,
    line: Arc<WaitingLine>,
    worktree: Option<Worktree>,
    /// Waiting pays only in proportion to what a run of the gate costs.
    quiet: Duration,
    halves: u64,
    records: Arc<GateRecords>,
}

/// The tickets of a round that have no answer yet, and each one's commit and its parent.
#[derive(Default)]
struct Batch {
    tickets: Vec<Ticket>,
    commits: Vec<(String, String)>,
}

impl Batch {
    fn requests(&self) -> Vec<LandRequest> {
        self.tickets.iter().map(|ticket| ticket.request.clone()).collect()
    }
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

    pub async fn drain(&mut self, turns: &Turns) {
        while !self.line.is_empty() {
            let line = self.line.clone();
            let lock = turns.lock_branch(move || !line.is_empty()).await;
            let mut batch = Batch::default();
            self.line.fill(&mut batch.tickets);
            if batch.tickets.is_empty() {
                return;
            }
            let ended = match lock {
                Ok(_held) => self.round(&mut batch).await,
                Err(problem) => Err(problem),
            };
            match ended {
                Ok(()) => self.line.put_back(batch.tickets),
                Err(problem) => {
                    batch
                        .tickets
                        .into_iter()
                        .for_each(|ticket| ticket.answer(LandResult::Broken(problem.clone())));
                }
            }
        }
    }

    /// Tickets that are still in `batch` afterwards go round again.
    async fn round(&mut self, batch: &mut Batch) -> Result<()> {
        let mut tip = self.tip().await?;
        if self.gather(batch, &tip).await {
            tip = self.tip().await?;
        }
        let stack = self.stack(batch, &tip).await?;
        if batch.tickets.is_empty() {
            return Ok(());
        }
        if !stack.is_proven || self.doubts(&batch.tickets[0].request) {
            let ran = self.test_merged(&stack.commit, &tip, &batch.requests()).await?;
            let items = batch.tickets.iter().map(|ticket| ticket.request.key.clone()).collect();
            let Some(event) = ran.event(items, None, GatePlace::Merged, false) else { return Ok(()) };
            (self.emit)(event);
            if !ran.passed() {
                return self.reject(batch, tip, stack.tree, ran.feedback).await;
            }
            if self.send_back_flaky(batch, &ran) {
                return Ok(());
            }
        } else if let Some(LandRequest { gate: Some(gate), work, .. }) = batch.requests().last() {
            self.records.note_same_tree(gate, work.head(), &stack.commit);
        }
        self.advance(batch, tip, stack.commit).await
    }

    /// The gate on `commit`, which is `tip` with the requests' work.
    async fn test_merged(&mut self, commit: &str, tip: &str, requests: &[LandRequest]) -> Result<GateResult> {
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
        if let Some(baseline) = ran.baseline().filter(|_| ran.passed()) {
            self.records.note(gate, commit, baseline);
        }
        Ok(ran)
    }

    /// Takes out of `batch` the items whose own new tests flipped. True if there were any.
    fn send_back_flaky(&self, batch: &mut Batch, ran: &GateResult) -> bool {
        let count = batch.tickets.len();
        for ticket in std::mem::take(&mut batch.tickets) {
            let added = &ticket.request.evidence.tests_added;
            let own: Vec<String> = ran.flaky.iter().filter(|name| added.contains(name)).cloned().collect();
            if own.is_empty() {
                batch.tickets.push(ticket);
            } else {
                ticket.answer(LandResult::Flaky(own));
            }
        }
        batch.tickets.len() < count
    }

    /// Whether a pass in the agent's worktree may not hold elsewhere. What the queue's worktree has
    /// too came from the gate or the setup.
    fn doubts(&self, request: &LandRequest) -> bool {
        let is_here = |path: &String| self.worktree.as_ref().is_some_and(|own| own.cwd().join(path).exists());
        request.gate.is_some() && (request.gate_is_new || !request.strays.iter().all(is_here))
    }

    async fn tip(&self) -> Result<String> {
        let (repo, target) = (self.repo.clone(), self.target.clone());
        blocking(move || repo.tip(&target)).await
    }

    /// Waits while items keep arriving, if the gate has to run anyway. A branch that has moved
    /// under an item is also the sign that other agents are at work. True if time has passed.
    async fn gather(&self, batch: &mut Batch, tip: &str) -> bool {
        let first = &batch.tickets[0];
        let is_proven = batch.tickets.len() == 1 && first.request.work.base() == tip;
        if is_proven
            || first.half.is_some()
            || first.request.gate.is_none()
            || first.request.gate_names_item()
        {
            return false;
        }
        let deadline = first.arrived + 4 * self.quiet;
        let mut has_waited = false;
        while let Some(latest) = batch.tickets.iter().map(|ticket| ticket.arrived).max()
            && let until = deadline.min(latest + self.quiet)
            && until > Instant::now()
        {
            tokio::time::sleep_until(until.into()).await;
            self.line.fill(&mut batch.tickets);
            has_waited = true;
        }
        has_waited
    }

    /// Leaves in `batch` only the items that are in the stack.
    async fn stack(&mut self, batch: &mut Batch, tip: &str) -> Result<Stack> {
        let (repo, flow, tip, requests) =
            (self.repo.clone(), self.flow.clone(), tip.to_owned(), batch.requests());
        let mut stack = blocking(move || build::stack(&repo, &flow, &tip, &requests)).await?;
        let mut deferred = Vec::new();
        for (mut ticket, fit) in std::mem::take(&mut batch.tickets).into_iter().zip(stack.fits.drain(..)) {
            match fit {
                Fit::Settled(landing) => match self.without_lock_conflicts(&ticket.request, &landing).await {
                    Some(request) => {
                        ticket.request = request;
                        deferred.push(ticket);
                    }
                    None => ticket.answer(landing),
                },
                Fit::Deferred => deferred.push(ticket),
                Fit::Stacked { commit, parent } => {
                    batch.tickets.push(ticket);
                    batch.commits.push((commit, parent));
                }
            }
        }
        self.line.put_back(deferred);
        Ok(stack)
    }

    /// The request with its lock files made again, if they alone conflict. Otherwise it is for an agent.
    async fn without_lock_conflicts(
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

    /// Halves a batch that failed, or sends back an item that failed alone.
    async fn reject(
        &mut self,
        batch: &mut Batch,
        tip: String,
        tree: String,
        mut feedback: String,
    ) -> Result<()> {
        let count = batch.tickets.len();
        if count > 1 {
            for (index, ticket) in batch.tickets.iter_mut().enumerate() {
                ticket.half = Some(self.halves + u64::from(index >= count / 2));
            }
            self.halves += 2;
            return Ok(());
        }
        let request = batch.tickets[0].request.clone();
        if self.is_red_alone(&tip, &request).await? {
            feedback += &format!("\n\nThe gate also fails on {} without this item's changes.", self.target);
        }
        let (repo, base) = (self.repo.clone(), tip.clone());
        let head = blocking(move || repo.restate(request.work.head(), &tree, &tip)).await?;
        let ticket = batch.tickets.remove(0);
        let landing = if ticket.is_cancelled() {
            LandResult::Cancelled
        } else {
            LandResult::Red { base, head, feedback }
        };
        ticket.answer(landing);
        Ok(())
    }

    async fn is_red_alone(&mut self, tip: &str, request: &LandRequest) -> Result<bool> {
        let Some(gate) = request.gate.as_ref().filter(|_| !request.gate_names_item()) else {
            return Ok(false);
        };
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

    async fn advance(&mut self, batch: &mut Batch, tip: String, commit: String) -> Result<()> {
        let (repo, target, requests, to) =
            (self.repo.clone(), self.target.clone(), batch.requests(), commit.clone());
        let (advance, refused) = blocking(move || {
            let mut refused = None;
            let advance = repo.advance(&target, &tip, &to, || {
                refused =
                    requests.iter().enumerate().find_map(|(index, it)| Some((index, refusal(it, &to)?)));
                refused.is_none()
            })?;
            Ok((advance, refused))
        })
        .await?;
        match (advance, refused) {
            (Advance::Moved, _) => {
                if let Some(gate) = &batch.tickets[0].request.gate {
                    self.records.note_moved(gate, &commit);
                }
                for (ticket, (commit, _)) in batch.tickets.drain(..).zip(batch.commits.drain(..)) {
                    ticket.answer(LandResult::Landed { commit: Some(commit) });
                }
            }
            (Advance::Refused, Some((index, answer))) => batch.tickets.remove(index).answer(answer),
            (Advance::Obstructed { reason, files }, _) => self.obstruct(batch, &reason, files).await?,
            (Advance::Raced | Advance::Refused, _) => {}
        }
        Ok(())
    }

    /// Turns away the items that touch `files`, or all of them if none does.
    async fn obstruct(&self, batch: &mut Batch, reason: &str, files: Vec<PathBuf>) -> Result<()> {
        let (repo, commits) = (self.repo.clone(), batch.commits.clone());
        let touched: Vec<Vec<String>> = blocking(move || {
            let touched_by = |(commit, parent): &(String, String)| {
                let changed = repo.changed_files(parent, commit)?;
                let is_touched = |file: &&PathBuf| {
                    changed
                        .iter()
                        .any(|change| change.path.starts_with(file) || file.starts_with(&change.path))
                };
                Ok(files.iter().filter(is_touched).map(|file| repo.relative(file)).collect())
            };
            commits.iter().map(touched_by).collect()
        })
        .await?;
        let stops_all = touched.iter().all(Vec::is_empty);
        for (ticket, files) in std::mem::take(&mut batch.tickets).into_iter().zip(touched) {
            if stops_all || !files.is_empty() {
                ticket.answer(LandResult::Obstructed(obstruction(reason, &files)));
            } else {
                batch.tickets.push(ticket);
            }
        }
        Ok(())
    }
}

/// Why the branch must not move to `commit` with this request in it, if it must not.
fn refusal(request: &LandRequest, commit: &str) -> Option<LandResult> {
    if request.cancel.is_cancelled() {
        return Some(LandResult::Cancelled);
    }
    match (request.fence)(commit) {
        Ok(true) => None,
        Ok(false) => Some(LandResult::Cancelled),
        Err(problem) => Some(LandResult::Broken(problem)),
    }
}
