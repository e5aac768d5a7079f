//! One launch, from its start to its end.

use std::time::Duration;

use chrono::{DateTime, Utc};
use serde::Serialize;

use crate::model::event::{Event, EventKind, LaunchEnding, Purpose, VERSION};
use crate::model::item::{Key, Usage};
use crate::model::text;

#[derive(Clone, Debug, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS), ts(rename = "Launch"))]
pub struct LaunchRecord {
    pub launch: u64,
    pub item: Key,
    pub title: String,
    pub agent: String,
    pub stage: String,
    pub attempt: u32,
    pub purpose: Purpose,
    pub cli: String,
    pub model: Option<String>,
    /// `None` is the machine of the run itself.
    pub host: Option<String>,
    /// Relative to the flow's state folder.
    pub log: String,
    #[cfg_attr(test, ts(type = "string"))]
    pub started: DateTime<Utc>,
    #[cfg_attr(test, ts(type = "string | null"))]
    pub finished: Option<DateTime<Utc>>,
    pub millis: Option<u64>,
    /// The latest action, while it runs.
    #[serde(skip_serializing_if = "String::is_empty")]
    #[cfg_attr(test, ts(optional, as = "Option<_>"))]
    pub activity: String,
    pub outcome: Option<LaunchEnding>,
    pub reason: String,
    pub usage: Usage,
}

/// A line of `metrics.jsonl`.
#[derive(Serialize)]
pub struct Metric<'a> {
    version: u32,
    run: &'a str,
    #[serde(flatten)]
    launch: &'a LaunchRecord,
}

impl LaunchRecord {
    pub fn started_by(event: &Event) -> Option<Self> {
        let EventKind::LaunchStarted { launch, item, title, agent, stage, attempt, purpose, cli, model, log } =
            event.kind.clone()
        else {
            return None;
        };
        Some(Self {
            launch,
            item,
            title,
            agent,
            stage,
            attempt,
            purpose: purpose.unwrap_or(if attempt > 1 { Purpose::Retry } else { Purpose::Work }),
            cli,
            model,
            host: None,
            log,
            started: event.at,
            finished: None,
            millis: None,
            activity: String::new(),
            outcome: None,
            reason: String::new(),
            usage: Usage::default(),
        })
    }

    /// Takes a later event about this launch.
    pub fn apply(&mut self, event: &Event) {
        match &event.kind {
            EventKind::LaunchPlaced { host, cli, model, .. } => {
                self.host = Some(host.clone());
                self.cli = cli.clone();
                self.model = model.clone();
            }
            EventKind::Activity { text, .. } if self.outcome.is_none() => {
                self.activity = text::line(text, 200)
            }
            EventKind::LaunchFinished { outcome, reason, usage, millis, .. } => {
                self.usage = *usage;
                self.finish(event.at, *outcome, reason, *millis);
            }
            _ => {}
        }
    }

    pub fn finish(&mut self, at: DateTime<Utc>, outcome: LaunchEnding, reason: &str, millis: u64) {
        self.finished = Some(at);
        self.millis = Some(millis);
        self.activity = String::new();
        self.outcome = Some(outcome);
        self.reason = reason.into();
    }

    pub fn metric<'a>(&'a self, run: &'a str) -> Metric<'a> {
        Metric { version: VERSION, run, launch: self }
    }

    pub fn elapsed(&self, now: DateTime<Utc>) -> Duration {
        self.millis.map_or_else(|| text::between(self.started, now), Duration::from_millis)
    }

    /// The agent, and its machine if that is another.
    pub fn who(&self) -> String {
        self.host.as_ref().map_or_else(|| self.agent.clone(), |host| format!("{}@{host}", self.agent))
    }

    /// Such as "green, attempt 2"; empty for the first attempt in a loop without stages.
    pub fn step(&self) -> String {
        let attempt = if self.attempt > 1 { format!("attempt {}", self.attempt) } else { String::new() };
        text::join([&self.stage, &attempt], ", ")
    }

    /// Such as "TC-1 (green, attempt 2)".
    pub fn what(&self) -> String {
        match self.step().as_str() {
            "" => self.item.label().into(),
            step => format!("{} ({step})", self.item.label()),
        }
    }

    pub fn result(&self) -> &'static str {
        match self.outcome {
            None => "running",
            Some(LaunchEnding::Passed) => "passed",
            Some(LaunchEnding::Continued) => "took a turn",
            Some(LaunchEnding::Unfinished) => "unfinished",
            Some(LaunchEnding::GateFailed) => "rejected",
            Some(LaunchEnding::Waiting) => "needs a person",
            Some(LaunchEnding::AgentFailed) => "failed",
            Some(LaunchEnding::TimedOut) => "timed out",
            Some(LaunchEnding::RateLimited) => "hit a usage limit",
            Some(LaunchEnding::Outage) => "hit an outage",
            Some(LaunchEnding::Cancelled) => "cancelled",
        }
    }
}
