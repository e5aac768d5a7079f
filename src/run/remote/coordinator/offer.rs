//! One offer of one job: published, watched, collected and closed.

use std::time::{Duration, Instant};

use tokio::sync::{Notify, OnceCell};

use super::lease_watch::{LeaseState, LeaseWatch};
use super::worker_pool::WorkerPool;
use crate::attempt::AttemptContext;
use crate::model::diagnostic::{Diagnostic, Result};
use crate::model::event::EventKind;
use crate::model::job::{Outcome, Progress};
use crate::model::text;
use crate::run::remote::broker::{Broker, BrokerError};
use crate::run::remote::new_id;
use crate::run::remote::wire::{self, JobOrder, JobReport, Lease, LeaseHolder};
use crate::system::git::{Repo, blocking, bundle};

/// How long a worker that is told to stop has for saying what the launch cost.
const LAST_WORD: Duration = Duration::from_secs(5);
const TIDYING: Duration = Duration::from_secs(2);

pub struct Offer<'a> {
    pub id: String,
    pub pool: &'a WorkerPool,
    pub broker: &'a Broker,
    pub order: &'a JobOrder,
    pub repo: &'a Repo,
    pub context: &'a AttemptContext,
    /// Whether the bundle for the worker is in the object store.
    pub code: OnceCell<Result<()>>,
    /// Notified when the lease is worth a look before the next beat.
    pub wake: Notify,
}

pub enum OfferEnd {
    Finished(Box<Outcome>),
    Refused(String),
    Returned,
    Silent,
    Forgotten,
    Withdrawn,
}

impl<'a> Offer<'a> {
    pub fn new(
        pool: &'a WorkerPool,
        order: &'a JobOrder,
        repo: &'a Repo,
        context: &'a AttemptContext,
    ) -> Self {
        let broker = &pool.broker;
        Self { id: new_id(), pool, broker, order, repo, context, code: OnceCell::new(), wake: Notify::new() }
    }

    /// Gives the worker that took it, if one did, and how it ended.
    pub async fn run_to_end(self) -> Result<(Option<LeaseHolder>, OfferEnd)> {
        let mut lease_watch = LeaseWatch::new(self.order.stale);
        let given_up = async {
            self.context.cancel.cancelled().await;
            self.broker.mention(format!("cancel.{}", self.id), Vec::new()).await;
            self.wake.notify_one();
            tokio::time::sleep(LAST_WORD).await;
        };
        let end = tokio::select! {
            end = self.follow(&mut lease_watch) => end,
            () = given_up => Ok(OfferEnd::Withdrawn),
        };
        if self.broker.is_connected() {
            let _ = tokio::time::timeout(TIDYING, self.tidy(lease_watch.holder.as_ref())).await;
        }
        let holder = lease_watch.holder.map(|by| LeaseHolder { host: text::line(&by.host, 100), ..by });
        match end {
            Ok(end) => Ok((holder, end)),
            Err(BrokerError::Local(problem)) => Err(problem),
            Err(BrokerError::Gone | BrokerError::Server(_)) => Ok((holder, OfferEnd::Forgotten)),
        }
    }

    async fn follow(&self, lease_watch: &mut LeaseWatch) -> Result<OfferEnd, BrokerError> {
        let notes = self.broker.listen(format!("offer.{}.>", self.id)).await?;
        self.activity("waiting for a worker".into());
        tokio::select! {
            biased;
            () = self.unwanted() => return Ok(OfferEnd::Withdrawn),
            published = self.broker.persist(|| self.publish()) => published?,
        }
        let end = tokio::select! {
            end = self.watch(lease_watch) => end?,
            () = self.answer(notes) => Some(OfferEnd::Forgotten),
        };
        match (end, &lease_watch.holder) {
            (None, Some(by)) => self.broker.persist(|| self.collect(by)).await,
            (end, _) => Ok(end.unwrap_or(OfferEnd::Forgotten)),
        }
    }

    /// Ends once a job that nobody has begun should not be begun.
    async fn unwanted(&self) {
        let mut closing = self.pool.closing.subscribe();
        tokio::select! {
            () = self.context.cancel.cancelled() => {}
            _ = closing.wait_for(|closing| *closing) => {}
        }
    }

    pub fn is_unwanted(&self) -> bool {
        self.context.cancel.is_cancelled() || *self.pool.closing.borrow()
    }

    /// Safe to repeat: the lease is created once, and a second ticket finds it taken.
    async fn publish(&self) -> Result<(), BrokerError> {
        self.broker.vet()?;
        self.broker.put(&wire::input(&self.id, "order"), &wire::encode(self.order)).await?;
        self.broker.swap(&self.id, &Lease::Offered, 0).await?;
        self.broker.enqueue(&self.id).await
    }

    /// `None` when there is a result to collect.
    async fn watch(&self, lease_watch: &mut LeaseWatch) -> Result<Option<OfferEnd>, BrokerError> {
        let mut failures = 0;
        loop {
            tokio::select! {
                () = self.wake.notified() => {}
                () = tokio::time::sleep(wire::beat(self.order.stale)) => {}
                () = self.unwanted(), if lease_watch.holder.is_none() => {}
            }
            if let Some(Err(problem)) = self.code.get() {
                return Err(problem.clone().into());
            }
            match self.look(lease_watch).await {
                Ok(LeaseState::Untaken(_) | LeaseState::Working) => failures = 0,
                Ok(LeaseState::Done) => return Ok(None),
                Ok(LeaseState::Silent(_)) => return Ok(Some(OfferEnd::Silent)),
                Ok(LeaseState::Returned) => return Ok(Some(OfferEnd::Returned)),
                Ok(LeaseState::Refused(reason)) => return Ok(Some(OfferEnd::Refused(reason))),
                Ok(LeaseState::Forgotten) => return Ok(Some(OfferEnd::Forgotten)),
                Err(BrokerError::Server(error)) => {
                    lease_watch.lose_sight();
                    failures += 1;
                    tokio::select! {
                        () = self.broker.recover(&error, failures) => self.wake.notify_one(),
                        () = self.unwanted(), if lease_watch.holder.is_none() => return Ok(Some(OfferEnd::Withdrawn)),
                    }
                }
                Err(other) => return Err(other),
            }
        }
    }

    /// Closes the lease where that is due. It does so by compare-and-set, so a worker that takes
    /// the job or finishes it at the last moment wins.
    async fn look(&self, lease_watch: &mut LeaseWatch) -> Result<LeaseState, BrokerError> {
        let was_taken = lease_watch.holder.is_some();
        let sight = lease_watch.see(self.broker.lease(&self.id).await?, Instant::now());
        if !was_taken && let Some(by) = lease_watch.holder.as_ref() {
            let (launch, host) = (self.order.job.launch, text::line(&by.host, 100));
            (self.context.emit)(EventKind::LaunchPlaced {
                launch,
                host,
                cli: by.cli.clone(),
                model: by.model.clone(),
            });
        }
        let (revision, closed) = match sight {
            LeaseState::Untaken(revision)
                if self.is_unwanted() || !self.broker.is_queued(&self.id).await? =>
            {
                (revision, LeaseState::Forgotten)
            }
            LeaseState::Silent(revision) => (revision, sight),
            _ => return Ok(sight),
        };
        Ok(self
            .broker
            .swap(&self.id, &Lease::Closed, revision)
            .await?
            .map_or(LeaseState::Working, |_| closed))
    }

    async fn collect(&self, by: &LeaseHolder) -> Result<OfferEnd, BrokerError> {
        let name = |part| wire::output(&self.id, by, part);
        let Some(JobReport { mut outcome, events, log_bytes }) =
            wire::decode(&self.broker.get(&name("report")).await?)
        else {
            return Ok(OfferEnd::Refused(
                "its report cannot be read; install one release of ralph on both".into(),
            ));
        };
        // These are the run's to decide, whatever a worker says.
        let given = &self.order.job.progress;
        let Progress { base, phase, text, restarts, .. } = given.clone();
        outcome.progress = Progress { base, phase, text, restarts, ..outcome.progress };
        if let Some(head) = outcome.progress.head.clone().filter(|head| Some(head) != given.head.as_ref()) {
            let bundle = self.scratch_file()?;
            self.broker.get_file(&name("work"), &bundle).await?;
            let (repo, base) = (self.repo.clone(), given.base.clone().unwrap_or_default());
            match blocking(move || bundle::take_work(&repo, &bundle, &base, &head)).await {
                Ok(()) => {}
                // A full disk here, say, would meet every worker's result.
                Err(problem) if problem.kind.is_of_the_machine() => return Err(problem.into()),
                Err(problem) => {
                    return Ok(OfferEnd::Refused(format!("its work cannot be taken in: {problem}")));
                }
            }
        }
        if self.context.log.metadata().map_or(0, |file| file.len()) != log_bytes {
            let log = self.scratch_file()?;
            match self.broker.get_file(&name("log"), &log).await {
                Ok(()) => log
                    .persist(&self.context.log)
                    .map_err(|it| Diagnostic::io("write", &self.context.log, &it.error))?,
                Err(BrokerError::Gone) => {}
                Err(other) => return Err(other),
            }
        }
        let allowed = |event: &EventKind| {
            matches!(
                event,
                EventKind::GateFinished { .. } | EventKind::Notice { .. } | EventKind::HostsRefused { .. }
            )
        };
        events.into_iter().filter(allowed).for_each(|event| (self.context.emit)(event));
        Ok(OfferEnd::Finished(Box::new(outcome)))
    }

    async fn tidy(&self, holder: Option<&LeaseHolder>) {
        let inputs = ["order", "code"].map(|part| wire::input(&self.id, part));
        let outputs = holder.map(|by| ["report", "work", "log"].map(|part| wire::output(&self.id, by, part)));
        let names: Vec<String> = inputs.into_iter().chain(outputs.into_iter().flatten()).collect();
        tokio::join!(self.broker.close(&self.id), self.broker.discard(names));
    }

    pub fn activity(&self, text: String) {
        (self.context.emit)(EventKind::Activity { launch: self.order.job.launch, text });
    }

    /// Beside the log, since the system's temporary folder may be too small for a repository.
    pub fn scratch_file(&self) -> Result<tempfile::TempPath> {
        let folder = self.context.log.parent().unwrap_or(&self.context.log);
        let file = std::fs::create_dir_all(folder).and_then(|()| tempfile::NamedTempFile::new_in(folder));
        Ok(file.map_err(|error| Diagnostic::io("write in", folder, &error))?.into_temp_path())
    }
}
