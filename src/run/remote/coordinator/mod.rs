//! The run's side: offers each job to the pool, and makes an outcome of whatever becomes of it.

mod answering;
pub(super) mod lease_watch;
mod offer;
pub(super) mod order;
pub(super) mod roster;
mod worker_pool;

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use chrono::{TimeDelta, Utc};
use futures_util::StreamExt;

use self::offer::{Offer, OfferEnd};
use self::roster::Exclusion;
use self::worker_pool::WorkerPool;
use super::broker::Broker;
use super::wire::{self, LeaseHolder};
use super::{Say, Server};
use crate::attempt::AttemptContext;
use crate::model::diagnostic::{Diagnostic, Result};
use crate::model::event::{LaunchEnding, Level};
use crate::model::item::{Key, Usage};
use crate::model::job::{Conclusion, Job, Outcome};
use crate::system::process;

pub use self::order::JobTerms;

/// A job that takes down this many workers in a row is itself the likely cause.
const MOST_LOSSES: u32 = 5;
/// How long a worker rests after a usage limit that states no reset, and the least that it does.
const UNSTATED_REST: TimeDelta = TimeDelta::minutes(30);
const SHORTEST_REST: TimeDelta = TimeDelta::minutes(1);
const ROLL_CALL: Duration = Duration::from_secs(1);
/// What a job that nobody took has spent, which unlike that of a lost one is known.
const NOTHING: Usage = Usage {
    input_tokens: Some(0),
    output_tokens: Some(0),
    cached_tokens: Some(0),
    cost_usd: Some(0.0),
    is_partial: false,
};

pub struct Coordinator {
    pool: WorkerPool,
    /// Workers lost in a row, by item.
    losses: Mutex<HashMap<Key, u32>>,
}

impl Coordinator {
    pub async fn connect(server: Server, say: Say) -> Result<Arc<Self>> {
        let pool = WorkerPool::new(Broker::connect(server, say).await?);
        Ok(Arc::new(Self { pool, losses: Mutex::default() }))
    }

    /// Tells of workers as they come and go, and reports how many agents they have. Never returns.
    pub async fn keep_roster(self: Arc<Self>, on_agents: impl Fn(usize)) -> Result<()> {
        let mut greetings = self.pool.broker.listen("hello").await?;
        self.pool.broker.mention("roll-call", Vec::new()).await;
        let mut ticks = tokio::time::interval_at(tokio::time::Instant::now() + ROLL_CALL, ROLL_CALL);
        let (mut known, mut has_told, mut last_tick) = (0, false, Utc::now());
        loop {
            tokio::select! {
                Some(message) = greetings.next() => {
                    let news = wire::decode(&message.payload).and_then(|hello| self.pool.roster().hear(hello, Utc::now()));
                    news.into_iter().for_each(|(level, text)| self.say(level, text));
                }
                _ = ticks.tick() => {
                    let now = Utc::now();
                    let has_slept = now - std::mem::replace(&mut last_tick, now) > TimeDelta::seconds(5);
                    if has_slept || !self.pool.broker.is_connected() {
                        self.pool.roster().excuse(now);
                    }
                    let silent = self.pool.roster().expire(now);
                    silent.iter().for_each(|host| self.say(Level::Warning, format!("the worker {host} is silent")));
                    let is_empty = self.pool.roster().agents() == 0;
                    if is_empty && !has_told {
                        let command = self.pool.broker.server.worker_command();
                        self.say(Level::Info, format!("waiting for a worker; start one with `{command}`"));
                    }
                    has_told = is_empty;
                }
            }
            let agents = self.pool.roster().agents();
            if std::mem::replace(&mut known, agents) != agents {
                on_agents(agents);
            }
        }
    }

    /// Says whether the run has stopped starting launches.
    pub fn set_closing(&self, closing: bool) {
        self.pool.closing.send_if_modified(|was| std::mem::replace(was, closing) != closing);
    }

    /// [`crate::attempt::run`] on some worker. A job that is lost comes back cancelled, which costs
    /// its item no attempt.
    pub async fn run(&self, job: Job, terms: JobTerms, context: &AttemptContext) -> Outcome {
        let bare = |conclusion| Outcome::new(conclusion, job.progress.clone());
        let (holder, end) = match self.offer(job.clone(), &terms, context).await {
            Ok(ended) => ended,
            Err(problem) => return bare(Conclusion::Fatal(problem)),
        };
        let Some(holder) = holder else { return Outcome { usage: NOTHING, ..bare(Conclusion::Cancelled) } };
        let (host, item) = (&holder.host, job.key.label());
        let moves_on = |why: String| {
            let text = format!("{why}, so {item} is offered again");
            answering::note_in_log(&context.log, &text);
            self.say(Level::Warning, text);
            bare(Conclusion::Cancelled)
        };
        match end {
            OfferEnd::Finished(outcome) if context.cancel.is_cancelled() => {
                Outcome { usage: outcome.usage, ..bare(Conclusion::Cancelled) }
            }
            _ if context.cancel.is_cancelled() => bare(Conclusion::Cancelled),
            OfferEnd::Finished(outcome) if outcome.conclusion == Conclusion::Cancelled => {
                Outcome { usage: outcome.usage, ..moves_on(format!("the worker {host} was stopped")) }
            }
            OfferEnd::Finished(outcome) => {
                self.losses().remove(&job.key);
                self.spare_the_run(&job, &holder, *outcome)
            }
            OfferEnd::Refused(reason) => {
                self.spare_the_run(&job, &holder, bare(Conclusion::Fatal(Diagnostic::error(reason))))
            }
            OfferEnd::Silent if self.is_poison(&job.key) => bare(Conclusion::Failed {
                ending: LaunchEnding::AgentFailed,
                reason: format!("{MOST_LOSSES} workers in a row went silent on it, the last being {host}"),
                detail: "Something in this work may use up a machine's memory, or end the worker.".into(),
            }),
            OfferEnd::Silent => moves_on(format!(
                "the worker {host} was silent for {}",
                humantime::format_duration(terms.stale)
            )),
            OfferEnd::Returned => moves_on(format!("the worker {host} gave its job back")),
            OfferEnd::Forgotten => moves_on(format!("the server has lost the job that {host} had")),
            OfferEnd::Withdrawn => bare(Conclusion::Cancelled),
        }
    }

    /// An offer that is lost before anybody takes it has cost nothing, so it is made again here.
    async fn offer(
        &self,
        job: Job,
        terms: &JobTerms,
        context: &AttemptContext,
    ) -> Result<(Option<LeaseHolder>, OfferEnd)> {
        let order = order::pack(job, terms, process::mask)?;
        loop {
            match Offer::new(&self.pool, &order, &terms.repo, context).run_to_end().await? {
                (None, OfferEnd::Forgotten) => {}
                ended => return Ok(ended),
            }
        }
    }

    /// Each worker has its own machine and its own keys, so its trouble need not stop the others.
    fn spare_the_run(&self, job: &Job, holder: &LeaseHolder, mut outcome: Outcome) -> Outcome {
        let (cli, host, now) = (job.agent.program.name(), &holder.host, Utc::now());
        let (exclusion, text) = match &mut outcome.conclusion {
            Conclusion::Fatal(problem) => {
                let text = format!("the worker {host} gets no more of this run's jobs: {problem}");
                problem.message.insert_str(0, &format!("on {host}: "));
                (Exclusion::ForGood, text)
            }
            Conclusion::UsageLimit { until, message } => {
                let time = until.unwrap_or(now + UNSTATED_REST).max(now + SHORTEST_REST);
                let clock = time.with_timezone(&chrono::Local).format("%H:%M");
                let text = format!(
                    "the worker {host} has reached a usage limit, and rests until {clock}: {message}"
                );
                (Exclusion::Until { cli: cli.into(), time }, text)
            }
            _ => return outcome,
        };
        if self.pool.roster().exclude(&holder.worker, cli, exclusion, now) {
            self.say(Level::Warning, text);
            outcome.conclusion = Conclusion::Cancelled;
        }
        outcome
    }

    /// Counts one more loss.
    fn is_poison(&self, key: &Key) -> bool {
        let mut losses = self.losses();
        let count = losses.entry(key.clone()).or_default();
        *count = (*count + 1) % MOST_LOSSES;
        *count == 0
    }

    fn say(&self, level: Level, text: String) {
        (self.pool.broker.say)(level, text);
    }

    fn losses(&self) -> MutexGuard<'_, HashMap<Key, u32>> {
        self.losses.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
