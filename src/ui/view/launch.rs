//! One launch, from its start to its end.

use std::time::Duration;

use chrono::{DateTime, Utc};
use serde::Serialize;

use super::Tone;
use crate::model::event::{Ending, Event, Kind, VERSION};
use crate::model::job::{Key, Usage};
use crate::model::text;

#[derive(Clone, Debug, Serialize)]
pub struct Launch {
    pub launch: u64,
    pub item: Key,
    pub title: String,
    pub agent: String,
    pub stage: String,
    pub attempt: u32,
    pub cli: String,
    pub model: Option<String>,
    /// `None` is the machine of the run itself.
    pub host: Option<String>,
    /// Relative to the flow's state folder.
    pub log: String,
    pub started: DateTime<Utc>,
    pub finished: Option<DateTime<Utc>>,
    pub millis: Option<u64>,
    /// The latest action, while it runs.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub activity: String,
    pub outcome: Option<Ending>,
    pub reason: String,
    pub usage: Usage,
}

/// A line of `metrics.jsonl`.
#[derive(Serialize)]
pub struct Metric<'a> {
    version: u32,
    run: &'a str,
    #[serde(flatten)]
    launch: &'a Launch,
}

impl Launch {
    pub fn started_by(event: &Event) -> Option<Self> {
        let Kind::LaunchStarted { launch, item, title, agent, stage, attempt, cli, model, log } =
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
            Kind::LaunchPlaced { host, cli, model, .. } => {
                (self.host, self.cli, self.model) = (Some(host.clone()), cli.clone(), model.clone());
            }
            Kind::Activity { text, .. } if self.outcome.is_none() => self.activity = text::line(text, 200),
            Kind::LaunchFinished { outcome, reason, usage, millis, .. } => {
                self.usage = *usage;
                self.finish(event.at, *outcome, reason, *millis);
            }
            _ => {}
        }
    }

    pub(super) fn finish(&mut self, at: DateTime<Utc>, outcome: Ending, reason: &str, millis: u64) {
        (self.finished, self.millis, self.activity) = (Some(at), Some(millis), String::new());
        (self.outcome, self.reason) = (Some(outcome), reason.into());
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

    pub fn tone(&self) -> Tone {
        match self.outcome {
            None | Some(Ending::Continued | Ending::Cancelled) => Tone::Plain,
            Some(Ending::Passed) => Tone::Good,
            Some(Ending::Waiting | Ending::RateLimited | Ending::Outage) => Tone::Warning,
            Some(Ending::Unfinished | Ending::GateFailed | Ending::AgentFailed | Ending::TimedOut) => {
                Tone::Bad
            }
        }
    }

    pub fn result(&self) -> &'static str {
        match self.outcome {
            None => "running",
            Some(Ending::Passed) => "passed",
            Some(Ending::Continued) => "took a turn",
            Some(Ending::Unfinished) => "unfinished",
            Some(Ending::GateFailed) => "rejected",
            Some(Ending::Waiting) => "needs a person",
            Some(Ending::AgentFailed) => "failed",
            Some(Ending::TimedOut) => "timed out",
            Some(Ending::RateLimited) => "hit a usage limit",
            Some(Ending::Outage) => "hit an outage",
            Some(Ending::Cancelled) => "cancelled",
        }
    }
}
