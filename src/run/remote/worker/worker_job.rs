//! One job on a worker: fetch the code, make the attempt, send back what came of it.

use std::path::Path;

use tokio_util::sync::CancellationToken;

use super::held_lease::{HeldLease, Loss};
use super::relay::Relay;
use super::state::{Slot, Worker};
use crate::agent::backend;
use crate::agent::launch::Steering;
use crate::attempt::modes::ModeHandler;
use crate::attempt::{self, AttemptContext, Workspace};
use crate::model::diagnostic::{Diagnostic, Result};
use crate::model::event::Level;
use crate::model::flow::Program;
use crate::model::job::Conclusion;
use crate::model::text;
use crate::run::remote::broker::{BrokerError, PATIENCE};
use crate::run::remote::wire::{self, JobOrder, JobReport, Lease, WorkerMessage};
use crate::system::fs;
use crate::system::git::{KeptWork, Repo, blocking, bundle};
use crate::workspace::sandbox;
use crate::workspace::worktree::Worktree;

struct WorkerJob<'a> {
    worker: &'a Worker,
    held_lease: &'a HeldLease<'a>,
    /// Ends the agent; what the launch cost is still reported.
    stop: CancellationToken,
    /// Nobody wants a report.
    lost: CancellationToken,
}

pub async fn run(worker: &Worker, held_lease: HeldLease<'_>, order: JobOrder, slot: &mut Slot) {
    let what = text::line(&format!("{} of {}", order.job.key.label(), order.flow), 200);
    let (name, stale, by) = (slot.name.clone(), order.stale, held_lease.by.clone());
    worker.say(Level::Info, format!("{name} starts {what}: {}", text::line(&order.job.title, 80)));
    let job = WorkerJob {
        worker,
        held_lease: &held_lease,
        stop: worker.stop.now.child_token(),
        lost: CancellationToken::new(),
    };

    let mut work = std::pin::pin!(job.work(order, slot));
    let kept = tokio::select! {
        done = &mut work => Ok(done),
        loss = held_lease.keep(stale, &job.stop) => Err(loss),
    };
    let (lease, level, news) = match kept {
        Ok(Ok(conclusion)) => (Some(Lease::Done { by }), Level::Info, told(&conclusion)),
        Ok(Err(BrokerError::Local(problem))) => {
            (Some(Lease::Refused { by, reason: problem.to_string() }), Level::Error, problem.to_string())
        }
        Ok(Err(_)) => (Some(Lease::Returned { by }), Level::Warning, "given back".into()),
        Err(loss) => {
            job.lost.cancel();
            job.stop.cancel();
            // The agent's processes must be gone before its worktree is used again.
            let _ = work.await;
            let lease = matches!(loss, Loss::RunIsGone).then_some(Lease::Returned { by });
            (lease, Level::Warning, "its run is gone, so the agent was stopped".into())
        }
    };
    let is_taken = match lease {
        Some(lease) => held_lease.settle(lease).await,
        None => false,
    };
    if is_taken {
        return worker.say(level, format!("{name} ends {what}: {news}"));
    }
    worker
        .say(Level::Warning, format!("{name} is refused: {what} has moved on, so the work here is dropped"));
    let uploads = ["report", "work", "log"].map(|part| wire::output(&held_lease.offer, &held_lease.by, part));
    let _ = tokio::time::timeout(PATIENCE, worker.broker.discard(uploads)).await;
}

impl WorkerJob<'_> {
    async fn work(&self, mut order: JobOrder, slot: &mut Slot) -> Result<Conclusion, BrokerError> {
        if order.needs_cost && !backend::reports_cost(&order.job.agent) {
            let name = order.job.agent.program.name();
            let problem =
                Diagnostic::error(format!("--max-cost cannot hold: the {name} agent's cost is unknown"));
            return Err(problem.into());
        }
        if order.job.rules.worktree.sandbox.is_strict() {
            let settings = order.job.rules.worktree.sandbox.clone();
            blocking(move || sandbox::check_strict(&settings)).await?;
        }
        let scratch = self.worker.mirrors.scratch()?;
        if let Program::Script(path) = &mut order.job.agent.program {
            *path = scratch.path().join("script.yaml");
            fs::write_atomic(path, order.script.as_deref().unwrap_or_default().as_bytes())?;
        }
        self.held_lease.tell(&WorkerMessage::Activity { text: "getting the code".into() }).await;
        let fetching = self.worker.mirrors.fetch(&order, self.held_lease, scratch.path());
        let repo = self.stop.run_until_cancelled(fetching).await.ok_or(BrokerError::Gone)??;

        let place = [&order.project, &order.prefix, &order.flow].map(String::clone);
        let mut workspace = match slot.workspaces.remove(&place) {
            Some(workspace) => workspace,
            None => Workspace::isolated(Worktree::open(&repo, &order.flow, &slot.name)?),
        };
        let log = scratch.path().join("launch.log");
        let (mut relay, emit) = Relay::new(self.held_lease, &log);
        let context = AttemptContext {
            steering: Steering::default(),
            log: log.clone(),
            cancel: self.stop.clone(),
            cut_short: self.stop.child_token(),
            emit,
        };
        self.held_lease.tell(&WorkerMessage::Activity { text: "starting".into() }).await;
        let outcome =
            relay.during(attempt::run(&order.job, ModeHandler::Engine, &mut workspace, &context)).await;
        slot.workspaces.insert(place, workspace);

        let log_bytes = log.metadata().map_or(0, |file| file.len());
        let report = JobReport { outcome, events: relay.kept, log_bytes };
        let kept = KeptWork::of(&repo, &order.flow, &order.job.key);
        let sent = self.lost.run_until_cancelled(self.send(&order, &report, repo, &log)).await;
        kept.release()?;
        sent.ok_or(BrokerError::Gone)??;
        Ok(report.outcome.conclusion)
    }

    async fn send(
        &self,
        order: &JobOrder,
        report: &JobReport,
        repo: Repo,
        log: &Path,
    ) -> Result<(), BrokerError> {
        let (broker, given) = (self.held_lease.broker, &order.job.progress);
        let name = |part| wire::output(&self.held_lease.offer, &self.held_lease.by, part);
        let mut files = Vec::from_iter((report.log_bytes > 0).then(|| (name("log"), log.to_owned())));
        if let Some(head) =
            report.outcome.progress.head.clone().filter(|head| Some(head) != given.head.as_ref())
        {
            let (bundle, known) = (log.with_file_name("work.bundle"), Vec::from_iter(given.base.clone()));
            files.push((name("work"), bundle.clone()));
            blocking(move || bundle::write(&repo, &head, &known, &bundle)).await?;
        }
        for (name, path) in &files {
            broker.persist(|| broker.put_file(name, path)).await?;
        }
        let (name, bytes) = (name("report"), wire::encode(report));
        broker.persist(|| broker.put(&name, &bytes)).await
    }
}

fn told(conclusion: &Conclusion) -> String {
    match conclusion {
        Conclusion::Passed => "passed".into(),
        Conclusion::Cancelled => "stopped".into(),
        Conclusion::Question(question) => format!("asks: {}", text::line(&question.text, 300)),
        other => text::line(&other.told().1, 300),
    }
}
