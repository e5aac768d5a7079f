//! The worker's side: takes a job for each free agent, and runs it as a local agent would.

pub(super) mod choice;
mod held_lease;
mod mirror;
mod relay;
mod state;
mod worker_job;

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering};
use std::time::Duration;

use async_nats::jetstream::{AckKind, Message};
use futures_util::StreamExt;
use tokio::task::JoinSet;

use self::held_lease::{Acquired, HeldLease};
use self::mirror::Mirrors;
use self::state::{Slot, Worker};
use super::broker::{Broker, BrokerError, PATIENCE};
use super::wire::{self, Hello, Ticket};
use super::{Say, Server, new_id};
use crate::model::diagnostic::{Diagnostic, Result};
use crate::model::event::Level;
use crate::model::text;

pub use self::choice::Choice;
pub use self::state::Shutdown;

/// How long a ticket that this worker cannot take waits before it goes round again.
const PASSED_ON: Duration = Duration::from_millis(500);

pub struct Options {
    pub server: Server,
    pub host: String,
    pub agents: usize,
    pub choice: Choice,
    /// Where the files that a flow lists in `worktree.copy` are on this machine.
    pub copy_from: Option<PathBuf>,
}

pub async fn serve(options: Options, stop: Shutdown, say: Say) -> Result<()> {
    let Options { server, host, agents, choice, copy_from } = options;
    let broker = Broker::connect(server, say).await?;
    let (mirrors, refused) = (Mirrors::new(copy_from), AtomicU32::new(wire::VERSION));
    let worker = Arc::new(Worker { id: new_id(), host, choice, broker, mirrors, stop, refused });
    let Server { url, pool, .. } = &worker.broker.server;
    let offering = text::count(agents, "agent");
    worker.say(
        Level::Info,
        format!("{} waits for jobs in the pool `{pool}` at {url}, with {offering}", worker.host),
    );

    let mut busy = JoinSet::new();
    let served = tokio::select! {
        biased;
        () = worker.stop.soon.cancelled() => Ok(()),
        failed = worker.greet(agents) => failed,
        failed = worker.take_jobs(agents, &mut busy) => failed,
    };
    worker.hello(0).await;
    while busy.try_join_next().is_some() {}
    if !busy.is_empty() && !worker.stop.now.is_cancelled() {
        let jobs = text::count(busy.len(), "job");
        worker.say(Level::Info, format!("finishing {jobs} first; Ctrl-C again gives the work back at once"));
    }
    let out_of_time = async {
        worker.stop.now.cancelled().await;
        tokio::time::sleep(PATIENCE * 2).await;
    };
    tokio::select! {
        _ = busy.join_all() => {}
        () = out_of_time => {}
    }
    let _ = tokio::time::timeout(Duration::from_secs(1), worker.broker.client.flush()).await;
    served
}

impl Worker {
    async fn greet(&self, agents: usize) -> Result<()> {
        let mut roll_calls = self.broker.listen("roll-call").await?;
        loop {
            self.hello(agents).await;
            let _ = tokio::time::timeout(wire::GREETING, roll_calls.next()).await;
        }
    }

    async fn hello(&self, agents: usize) {
        let hello =
            Hello { version: wire::VERSION, worker: self.id.clone(), host: self.host.clone(), agents };
        self.broker.mention("hello", wire::encode(&hello)).await;
    }

    async fn take_jobs(self: &Arc<Self>, agents: usize, busy: &mut JoinSet<Slot>) -> Result<()> {
        let slot = |number| Slot { name: format!("agent-{number}"), workspaces: HashMap::new() };
        let mut free: Vec<Slot> = (1..=agents).rev().map(slot).collect();
        let broken = |error| Diagnostic::caused("ralph failed", error);
        loop {
            if free.is_empty() {
                free.extend(busy.join_next().await.transpose().map_err(broken)?);
            }
            let ticket = match self.broker.persist(|| self.broker.dequeue()).await {
                Err(BrokerError::Local(problem)) => return Err(problem),
                found => found.ok().flatten(),
            };
            self.broker.vet()?;
            // The agent that finished last has the warmest worktree.
            while let Some(slot) = busy.try_join_next() {
                free.push(slot.map_err(broken)?);
            }
            if let Some((ticket, mut slot)) = ticket.and_then(|ticket| Some((ticket, free.pop()?))) {
                let worker = self.clone();
                busy.spawn(async move {
                    worker.handle(ticket, &mut slot).await;
                    slot
                });
            }
        }
    }

    /// A ticket is acknowledged as soon as the lease is held. An acknowledgement names the message
    /// and not the delivery, so it could never say who has the job; the lease does.
    async fn handle(&self, message: Message, slot: &mut Slot) {
        let taking = match wire::decode::<Ticket>(&message.payload) {
            Some(Ticket { version, .. }) if version != wire::VERSION => self.refuse(version),
            Some(Ticket { offer, .. }) if wire::is_id(&offer) => HeldLease::take(self, offer).await,
            _ => Acquired::Void,
        };
        let ack =
            if matches!(taking, Acquired::Later) { AckKind::Nak(Some(PASSED_ON)) } else { AckKind::Ack };
        let _ = tokio::time::timeout(PATIENCE, message.ack_with(ack)).await;
        if let Acquired::Held(held_lease, order) = taking {
            worker_job::run(self, *held_lease, *order, slot).await;
        }
    }

    fn refuse(&self, version: u32) -> Acquired<'_> {
        if self.refused.swap(version, Ordering::Relaxed) != version {
            let problem =
                format!("refused a job in protocol {version}: this worker speaks {}", wire::VERSION);
            self.say(Level::Error, format!("{problem}; install one release of ralph on both machines"));
        }
        Acquired::Later
    }
}
