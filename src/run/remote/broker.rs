//! One pool's place on the server: a work queue, a key-value store of leases, an object store,
//! and plain subjects for what may get lost.

use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use async_nats::connection::State;
use async_nats::jetstream::consumer::{PullConsumer, pull};
use async_nats::jetstream::kv::{self, UpdateErrorKind};
use async_nats::jetstream::object_store::{self, ObjectStore};
use async_nats::jetstream::stream::{self, DiscardPolicy, LastRawMessageErrorKind, RetentionPolicy, Stream};
use async_nats::jetstream::{self, Context, Message};
use async_nats::{Client, Subscriber};
use futures_util::StreamExt;

use super::wire::{self, Lease, Ticket};
use super::{Say, Server, connect};
use crate::model::diagnostic::{Diagnostic, Result};
use crate::model::event::Level;

/// The longest wait for any one answer from the server.
pub const PATIENCE: Duration = Duration::from_secs(5);
/// What a crash leaves behind goes by itself. An offer that waits this long is made again.
const KEPT: Duration = Duration::from_secs(24 * 60 * 60);
/// A ticket goes to another worker if the first has not taken the lease by then.
const TIME_TO_TAKE: Duration = Duration::from_secs(5);
const PULL: Duration = Duration::from_secs(2);
const RETRY: Duration = Duration::from_millis(500);
/// Fewer failures in a row than this are a restart, not news.
const QUIET_TRIES: u32 = 6;
const MOST_WORKERS: i64 = 4096;

#[derive(Debug)]
pub enum BrokerError {
    /// Worth trying again.
    Server(String),
    /// The server has lost it.
    Gone,
    Local(Diagnostic),
}

impl From<Diagnostic> for BrokerError {
    fn from(problem: Diagnostic) -> Self {
        Self::Local(problem)
    }
}

pub fn trouble(error: impl std::fmt::Display) -> BrokerError {
    BrokerError::Server(error.to_string())
}

pub struct Broker {
    pub server: Server,
    pub client: Client,
    pub say: Say,
    context: Context,
    pub(super) stores: Stores,
    last_complaint: Mutex<String>,
}

/// These are only names, so they outlast a server that loses its data.
pub(super) struct Stores {
    queue: Stream,
    consumer: PullConsumer,
    leases: kv::Store,
    pub blobs: ObjectStore,
}

impl Broker {
    pub async fn connect(server: Server, say: Say) -> Result<Self> {
        let client = connect::connect(&server, &say).await?;
        let mut context = jetstream::new(client.clone());
        context.set_timeout(PATIENCE);
        let mut stores = create(&context, &server.pool).await;
        if stores.is_err() {
            // Two that start together may trip over each other's half-made streams.
            tokio::time::sleep(RETRY).await;
            stores = create(&context, &server.pool).await;
        }
        let stores = stores.map_err(|error| {
            Diagnostic::error(format!("cannot set up the pool `{}` at {}: {error}", server.pool, server.url))
                .help("this needs NATS 2.9 or later, and a user who may create JetStream streams")
        })?;
        Ok(Self { server, client, say, context, stores, last_complaint: Mutex::default() })
    }

    pub fn subject(&self, rest: impl std::fmt::Display) -> String {
        format!("ralph.{}.{rest}", self.server.pool)
    }

    pub fn is_connected(&self) -> bool {
        self.client.connection_state() == State::Connected
    }

    /// A server may come back from a restart with another configuration.
    pub fn vet(&self) -> Result<()> {
        let info = self.client.server_info();
        self.server.vet(info.auth_required, &info.host).map(drop)
    }

    pub async fn listen(&self, rest: impl std::fmt::Display) -> Result<Subscriber> {
        let subscribed = self.client.subscribe(self.subject(rest)).await;
        subscribed
            .map_err(|error| Diagnostic::error(format!("cannot listen at {}: {error}", self.server.url)))
    }

    /// Nothing depends on such a message, so it is dropped rather than queued in an outage.
    pub async fn mention(&self, rest: impl std::fmt::Display, payload: Vec<u8>) {
        if self.is_connected() {
            let _ =
                tokio::time::timeout(PATIENCE, self.client.publish(self.subject(rest), payload.into())).await;
        }
    }

    /// Tries until the server has done it, so it never gives [`BrokerError::Server`].
    pub async fn persist<T, F>(&self, attempt: impl Fn() -> F) -> Result<T, BrokerError>
    where
        F: Future<Output = Result<T, BrokerError>>,
    {
        let mut failures = 0;
        loop {
            match attempt().await {
                Err(BrokerError::Server(error)) => {
                    failures += 1;
                    self.recover(&error, failures).await;
                }
                other => return other,
            }
        }
    }

    /// After a failure: waits a moment, and makes again whatever the server has lost.
    pub async fn recover(&self, error: &str, failures: u32) {
        if failures >= QUIET_TRIES && self.is_connected() {
            let mut last = self.last_complaint.lock().unwrap_or_else(PoisonError::into_inner);
            if std::mem::replace(&mut *last, error.into()) != error {
                let text = format!("the server at {} keeps failing: {error}; trying again", self.server.url);
                (self.say)(Level::Warning, text);
            }
        }
        tokio::time::sleep(RETRY).await;
        while !self.is_connected() {
            tokio::time::sleep(RETRY / 5).await;
        }
        let _ = create(&self.context, &self.server.pool).await;
    }

    /// The lease and its revision. One that cannot be understood counts as closed.
    pub async fn lease(&self, offer: &str) -> Result<Option<(Lease, u64)>, BrokerError> {
        let entry = self.stores.leases.entry(offer).await.map_err(trouble)?;
        Ok(entry.map(|entry| (wire::decode(&entry.value).unwrap_or(Lease::Closed), entry.revision)))
    }

    /// Compare-and-set; revision 0 creates. Gives the new revision, or `None` if another came first.
    pub async fn swap(&self, offer: &str, lease: &Lease, revision: u64) -> Result<Option<u64>, BrokerError> {
        match self.stores.leases.update(offer, wire::encode(lease).into(), revision).await {
            Ok(revision) => Ok(Some(revision)),
            Err(error) if error.kind() == UpdateErrorKind::WrongLastRevision => Ok(None),
            Err(error) => Err(trouble(error)),
        }
    }

    pub async fn close(&self, offer: &str) {
        let _ = self.stores.leases.put(offer, wire::encode(&Lease::Closed).into()).await;
    }

    pub async fn enqueue(&self, offer: &str) -> Result<(), BrokerError> {
        let ticket = wire::encode(&Ticket { version: wire::VERSION, offer: offer.into() });
        let sent = self.context.publish(self.subject(format!("job.{offer}")), ticket.into()).await;
        sent.map_err(trouble)?.await.map(drop).map_err(trouble)
    }

    pub async fn is_queued(&self, offer: &str) -> Result<bool, BrokerError> {
        match self.stores.queue.get_last_raw_message_by_subject(&self.subject(format!("job.{offer}"))).await {
            Ok(_) => Ok(true),
            Err(error) if error.kind() == LastRawMessageErrorKind::NoMessageFound => Ok(false),
            Err(error) => Err(trouble(error)),
        }
    }

    /// Waits a moment for one ticket. Nothing is fetched ahead, so no job waits behind a busy agent.
    pub async fn dequeue(&self) -> Result<Option<Message>, BrokerError> {
        let pull = async {
            let batch = self.stores.consumer.batch().max_messages(1).expires(PULL).messages().await;
            batch.map_err(trouble)?.next().await.transpose().map_err(trouble)
        };
        tokio::time::timeout(PULL * 2, pull).await.map_err(|_| trouble("the work queue does not answer"))?
    }
}

/// Makes what is missing. What is there stays as it is, so an operator may add replicas or limits.
async fn create(context: &Context, pool: &str) -> Result<Stores, async_nats::Error> {
    let queue = stream::Config {
        name: format!("ralph-{pool}-jobs"),
        subjects: vec![format!("ralph.{pool}.job.*")],
        retention: RetentionPolicy::WorkQueue,
        max_age: KEPT,
        ..stream::Config::default()
    };
    let queue = context.get_or_create_stream(queue).await?;
    let workers = pull::Config {
        durable_name: Some("workers".into()),
        ack_wait: TIME_TO_TAKE,
        max_waiting: MOST_WORKERS,
        max_ack_pending: -1,
        ..pull::Config::default()
    };
    let consumer = queue.get_or_create_consumer("workers", workers).await?;

    // `create_key_value` asks a question that a 2.9 server cannot answer, so its stream is made here.
    // Without direct gets, a cluster's leader answers every read.
    let bucket = format!("ralph-{pool}-leases");
    let backing = stream::Config {
        name: format!("KV_{bucket}"),
        subjects: vec![format!("$KV.{bucket}.>")],
        max_messages_per_subject: 1,
        discard: DiscardPolicy::New,
        allow_rollup: true,
        deny_delete: true,
        max_age: KEPT,
        ..stream::Config::default()
    };
    context.get_or_create_stream(backing).await?;
    let leases = context.get_key_value(bucket).await?;

    let bucket = format!("ralph-{pool}-blobs");
    let blobs = match context.get_object_store(&bucket).await {
        Ok(blobs) => blobs,
        Err(_) => {
            context
                .create_object_store(object_store::Config { bucket, max_age: KEPT, ..Default::default() })
                .await?
        }
    };
    Ok(Stores { queue, consumer, leases, blobs })
}
