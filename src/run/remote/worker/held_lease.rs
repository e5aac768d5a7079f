//! A worker's hold on an offer: taken, renewed and given up, each by compare-and-set.

use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, Instant};

use async_nats::RequestErrorKind;
use futures_util::StreamExt;
use tokio_util::sync::CancellationToken;

use super::state::Worker;
use crate::run::remote::broker::{Broker, BrokerError, PATIENCE, trouble};
use crate::run::remote::new_id;
use crate::run::remote::wire::{self, Answer, JobOrder, Lease, LeaseHolder, WorkerMessage};

/// Long enough for a run to find its way back to a server that has restarted.
const LONGEST_ABSENCE: Duration = Duration::from_secs(10);

pub struct HeldLease<'a> {
    pub broker: &'a Broker,
    pub offer: String,
    pub by: LeaseHolder,
    revision: AtomicU64,
}

pub enum Acquired<'a> {
    Held(Box<HeldLease<'a>>, Box<JobOrder>),
    /// The ticket leads nowhere. If the job is still wanted, its run will offer it again.
    Void,
    /// It may yet be another worker's.
    Later,
}

/// Why a job is no longer this worker's.
pub enum Loss {
    Fenced,
    RunIsGone,
}

impl<'a> HeldLease<'a> {
    pub async fn take(worker: &'a Worker, offer: String) -> Acquired<'a> {
        match Self::try_take(worker, offer).await {
            Ok(taking) => taking,
            Err(BrokerError::Gone) => Acquired::Void,
            Err(_) => Acquired::Later,
        }
    }

    async fn try_take(worker: &'a Worker, offer: String) -> Result<Acquired<'a>, BrokerError> {
        let broker = &worker.broker;
        match ask(broker, &offer, &WorkerMessage::Apply { worker: worker.id.clone(), knows_sandbox: true })
            .await?
        {
            Answer::Yes => {}
            Answer::No => return Ok(Acquired::Void),
            Answer::NotYou => return Ok(Acquired::Later),
        }
        let Some((Lease::Offered, revision)) = broker.lease(&offer).await? else { return Ok(Acquired::Void) };
        let mut order: Option<JobOrder> = wire::decode(&broker.get(&wire::input(&offer, "order")).await?);
        order = order.filter(|order| wire::is_id(order.commit()) && !order.job.rules.stages.is_empty());
        order.iter_mut().for_each(|order| worker.choice.apply(&mut order.job));
        let job = order.as_ref().map(|order| &order.job);
        let by = LeaseHolder {
            nonce: new_id(),
            worker: worker.id.clone(),
            host: worker.host.clone(),
            cli: job.map(|job| job.agent.program.name().into()).unwrap_or_default(),
            model: job.and_then(|job| job.model.clone()),
        };
        let held_lease = Self { broker, offer, by: by.clone(), revision: revision.into() };
        let Some(order) = order else {
            let reason = "it cannot read the job; install one release of ralph on both machines".into();
            held_lease.settle(Lease::Refused { by, reason }).await;
            return Ok(Acquired::Void);
        };
        let is_ours = held_lease.settle(Lease::Held { by }).await;
        Ok(if is_ours { Acquired::Held(Box::new(held_lease), Box::new(order)) } else { Acquired::Void })
    }

    /// Renews the lease until it is lost, and cancels `stop` if the run says so. While the server
    /// is out of reach the work goes on: it may be the server that is down, and a launch is dear.
    pub async fn keep(&self, stale: Duration, stop: &CancellationToken) -> Loss {
        let told_to_stop = async {
            if let Ok(mut orders) = self.broker.listen(format!("cancel.{}", self.offer)).await {
                orders.next().await;
                stop.cancel();
            }
            std::future::pending().await
        };
        let renewing = async {
            let held = Lease::Held { by: self.by.clone() };
            loop {
                tokio::time::sleep(wire::beat(stale)).await;
                if !self.broker.persist(|| self.write(&held)).await.unwrap_or(false) {
                    return Loss::Fenced;
                }
            }
        };
        tokio::select! {
            biased;
            loss = renewing => loss,
            loss = self.outlive_the_run(stale, stop) => loss,
            loss = told_to_stop => loss,
        }
    }

    /// Ends when the server is there and the run is not: nobody would collect the result.
    async fn outlive_the_run(&self, stale: Duration, stop: &CancellationToken) -> Loss {
        let mut unheard_since = None;
        loop {
            tokio::time::sleep(wire::beat(stale)).await;
            let patience = match self.ask(&WorkerMessage::Beat).await {
                Ok(answer) => {
                    if answer == Answer::No {
                        stop.cancel();
                    }
                    None
                }
                Err(BrokerError::Gone) => Some(stale.min(LONGEST_ABSENCE)),
                Err(_) => self.broker.lease(&self.offer).await.ok().map(|_| stale),
            };
            unheard_since = patience.and(unheard_since.or(Some(Instant::now())));
            if let (Some(since), Some(patience)) = (unheard_since, patience)
                && since.elapsed() >= patience
            {
                return Loss::RunIsGone;
            }
        }
    }

    /// Writes the lease and tells the run. False if this worker has been shut out.
    pub async fn settle(&self, lease: Lease) -> bool {
        let is_ours = self.broker.persist(|| self.write(&lease)).await.unwrap_or(false);
        if is_ours {
            self.tell(&WorkerMessage::Look).await;
        }
        is_ours
    }

    /// A write whose answer was lost may have happened, so a clash is settled by reading the nonce.
    async fn write(&self, lease: &Lease) -> Result<bool, BrokerError> {
        loop {
            let expected = self.revision.load(Ordering::Relaxed);
            if let Some(revision) = self.broker.swap(&self.offer, lease, expected).await? {
                self.revision.store(revision, Ordering::Relaxed);
                return Ok(true);
            }
            match self.broker.lease(&self.offer).await? {
                Some((found, revision)) if found.holder() == Some(&self.by) => {
                    self.revision.store(revision, Ordering::Relaxed);
                }
                _ => return Ok(false),
            }
        }
    }

    pub async fn ask(&self, note: &WorkerMessage) -> Result<Answer, BrokerError> {
        ask(self.broker, &self.offer, note).await
    }

    pub async fn tell(&self, note: &WorkerMessage) {
        self.broker.mention(format!("offer.{}.note", self.offer), wire::encode(note)).await;
    }
}

/// [`BrokerError::Gone`] if nobody listens for the offer.
async fn ask(broker: &Broker, offer: &str, note: &WorkerMessage) -> Result<Answer, BrokerError> {
    let asked =
        broker.client.request(broker.subject(format!("offer.{offer}.note")), wire::encode(note).into());
    match tokio::time::timeout(PATIENCE, asked).await.map_err(trouble)? {
        Ok(reply) => Ok(wire::decode(&reply.payload).unwrap_or(Answer::No)),
        Err(error) if error.kind() == RequestErrorKind::NoResponders => Err(BrokerError::Gone),
        Err(error) => Err(trouble(error)),
    }
}
