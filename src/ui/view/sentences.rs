//! Events and states as sentences.

use std::time::Duration;

use chrono::{DateTime, Utc};
use serde::Serialize;

use super::GateRun;
use super::run_view::{Pause, RunView, Status};
use crate::model::event::{
    BreakerState, Event, EventKind, GatePlace, LaunchEnding, Level, LimitInForce, RunEnding, SandboxInForce,
};
use crate::model::item::{Key, State};
use crate::model::launch::LaunchRecord;
use crate::model::question::{Question, QuestionKind, in_brief};
use crate::model::text;

/// The most columns that one agent's or user's text takes in a sentence.
const QUOTED: usize = 300;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "snake_case")]
pub enum Tone {
    /// Ordinary work, which a live display shows in other ways.
    Routine,
    Plain,
    Good,
    Warning,
    Bad,
}

#[derive(Debug, PartialEq)]
pub struct Told {
    pub tone: Tone,
    /// Free of control codes. A notice, the start of a run and a failed gate have several lines.
    pub text: String,
}

/// What to say about an event that `view` has just taken in, if anything.
pub fn tell(view: &RunView, event: &Event) -> Option<Told> {
    let (tone, sentence) = match &event.kind {
        EventKind::RunStarted { .. } => (Tone::Plain, opening(view)),
        EventKind::Sandbox { levels } => {
            (Tone::Plain, format!("sandbox: {}", SandboxInForce::describe(levels)))
        }
        EventKind::HostsRefused { hosts } => {
            let new = hosts.iter().filter(|host| view.refused_hosts.get(*host) == Some(&event.seq));
            let new = text::join(new, ", ");
            if new.is_empty() {
                return None;
            }
            (Tone::Warning, format!("the sandbox refused to connect to {new}"))
        }
        EventKind::Notice { level: Level::Info, text } => (Tone::Plain, text.clone()),
        EventKind::Notice { level: Level::Warning, text } => (Tone::Warning, format!("warning: {text}")),
        EventKind::Notice { level: Level::Error, text } => (Tone::Bad, format!("error: {text}")),
        EventKind::LaunchStarted { launch, .. } => {
            let launch = view.launch(*launch)?;
            (Tone::Routine, because(format!("{} starts {}", launch.agent, launch.what()), &launch.title))
        }
        EventKind::LaunchPlaced { launch, host, .. } => {
            (Tone::Routine, format!("{} runs on {host}", view.launch(*launch)?.what()))
        }
        EventKind::LaunchFinished { launch, .. } => {
            let launch = view.launch(*launch)?;
            let (tone, sentence) = launch_end(launch, event.at);
            match (launch.outcome, last_gate(view, launch).filter(|gate| !gate.passed)) {
                (Some(LaunchEnding::Passed), Some(gate)) if gate.expected_to_fail => {
                    (Tone::Plain, format!("{} proved: the gate fails, as it has to", launch.what()))
                }
                (Some(LaunchEnding::GateFailed), Some(gate)) if !gate.expected_to_fail => {
                    (tone, sentence + &text::gate_ending(&gate.output))
                }
                _ => (tone, sentence),
            }
        }
        EventKind::GateFinished { place: GatePlace::Work, .. } => return None,
        EventKind::GateFinished { items, .. } => {
            let gate = view.gates.last()?;
            (
                if gate.went_well() { Tone::Routine } else { Tone::Warning },
                because(gate.verdict(), &labels(items)),
            )
        }
        EventKind::Landed { item, commit } => {
            (Tone::Routine, format!("{} landed as {}", item.label(), text::short_commit(commit)))
        }
        EventKind::Proposed { item, url, commit } => (
            Tone::Good,
            format!("{} waits for a merge [{}]: {url}", item.label(), text::short_commit(commit)),
        ),
        EventKind::ItemFinished { item, state: State::Waiting, reason, .. }
            if let Some(url) = view.history(item).and_then(|history| history.pull_request.as_ref())
                && *reason == Question::pull_request(url).text =>
        {
            return None;
        }
        EventKind::SentBack { item, reason } => {
            (Tone::Warning, because(format!("{} goes back to an agent", item.label()), reason))
        }
        // These are put to the person whole, at the terminal or in the run's summary.
        EventKind::ItemFinished { item, state: State::Waiting, reason, .. }
            if let question = Question::from(reason.as_str())
                && question.kind != QuestionKind::Open =>
        {
            let brief =
                if question.kind == QuestionKind::Consent { in_brief(reason) } else { &question.text };
            (Tone::Routine, because(format!("{} waiting", item.label()), brief))
        }
        EventKind::ItemFinished { item, title, state, reason, .. } => {
            let detail = if *state == State::Done || reason.is_empty() { title } else { reason };
            let detail = if detail == item.label() { "" } else { detail };
            let commit = if *state == State::Done {
                view.history(item).and_then(|it| it.commits.last())
            } else {
                None
            };
            let landed = commit.map(|it| format!(" [{}]", text::short_commit(it))).unwrap_or_default();
            (Tone::of_state(*state), because(format!("{} {}{landed}", item.label(), state.name()), detail))
        }
        EventKind::ItemsAdded { from, items } => {
            (Tone::Plain, format!("{} added {}", from.label(), labels(items)))
        }
        EventKind::Decision { item, text, .. } => {
            (Tone::Plain, because(format!("{} decided", item.label()), text))
        }
        EventKind::Paused { .. } => (Tone::Warning, view.pause.as_ref()?.countdown(event.at)),
        EventKind::Resumed => (Tone::Plain, "resumed".into()),
        EventKind::Breaker { state, reason } => {
            let (tone, word) = Tone::of_breaker(*state);
            (tone, because(format!("the circuit breaker is {word}"), reason))
        }
        EventKind::AgentsChanged { agents } => {
            (Tone::Plain, format!("now running {}", text::count(*agents, "agent")))
        }
        EventKind::Stopping { now: true } => (Tone::Warning, "stopping now".into()),
        EventKind::Stopping { now: false } => {
            (Tone::Warning, "stopping once the running launches end".into())
        }
        EventKind::Progress { .. }
        | EventKind::Activity { .. }
        | EventKind::RunFinished { .. }
        | EventKind::Unknown => {
            return None;
        }
    };
    Some(Told { tone, text: text::clean(&sentence) })
}

fn opening(view: &RunView) -> String {
    let place = match &view.branch {
        Some(branch) => format!("work lands on {branch}"),
        None => "working in this folder".into(),
    };
    let mut by_source: Vec<(&str, Vec<String>)> = Vec::new();
    for limit in &view.limits {
        match by_source.iter_mut().find(|(source, _)| *source == limit.source) {
            Some((_, texts)) => texts.push(limit_text(limit)),
            None => by_source.push((&limit.source, vec![limit_text(limit)])),
        }
    }
    let lines = by_source.iter().map(|(source, texts)| format!("{} ({source})", texts.join(", ")));
    let is_unbounded = view.limits.iter().all(|limit| limit.name == "attempts");
    let limits =
        text::join(lines.chain(is_unbounded.then(|| "none on launches, cost or time".into())), "\n        ");
    format!("running {} with {}, {place}\nlimits: {limits}", view.flow, text::count(view.agents, "agent"))
}

/// Such as "cost $20.00".
pub fn limit_text(limit: &LimitInForce) -> String {
    let value = limit.value;
    match limit.name.as_str() {
        "cost_usd" => format!("cost {}", text::dollars(value)),
        "tokens" => format!("tokens {}", text::tokens(value as u64)),
        "tokens_per_hour" => format!("tokens an hour {}", text::tokens(value as u64)),
        "calls_per_hour" => format!("calls an hour {value}"),
        name @ ("time" | "timeout" | "idle_timeout") => {
            let time = Duration::try_from_secs_f64(value).unwrap_or_default();
            format!("{} {}", name.replace('_', " "), humantime::format_duration(time))
        }
        name => format!("{} {value}", name.replace('_', " ")),
    }
}

fn launch_end(launch: &LaunchRecord, now: DateTime<Utc>) -> (Tone, String) {
    let tone = match launch.outcome {
        // The item's own line tells of a question.
        None
        | Some(
            LaunchEnding::Passed | LaunchEnding::Continued | LaunchEnding::Cancelled | LaunchEnding::Waiting,
        ) => Tone::Routine,
        Some(_) => Tone::Warning,
    };
    let cost = launch.usage.cost_usd.map(text::dollars).unwrap_or_default();
    let figures = text::join([text::duration(launch.elapsed(now)), cost], ", ");
    (
        tone,
        because(
            format!("{} {} [{}, {figures}]", launch.what(), launch.result(), launch.who()),
            &launch.reason,
        ),
    )
}

fn last_gate<'a>(view: &'a RunView, launch: &LaunchRecord) -> Option<&'a GateRun> {
    view.gates_of(view.history(&launch.item)?).next_back().filter(|gate| gate.launch == Some(launch.launch))
}

fn because(sentence: String, reason: &str) -> String {
    text::join([sentence, text::line(reason, QUOTED)], ": ")
}

fn labels(items: &[Key]) -> String {
    const SHOWN: usize = 8;
    let shown = text::join(items.iter().take(SHOWN).map(Key::label), ", ");
    if items.len() > SHOWN { format!("{shown} and {} more", items.len() - SHOWN) } else { shown }
}

impl Tone {
    pub fn of_state(state: State) -> Self {
        match state {
            State::Done => Self::Good,
            State::Failed => Self::Bad,
            State::Waiting => Self::Warning,
            State::Pending | State::InProgress | State::Blocked | State::Skipped => Self::Plain,
        }
    }

    /// The state's tone, and the word for it.
    pub fn of_breaker(state: BreakerState) -> (Self, &'static str) {
        match state {
            BreakerState::Closed => (Self::Plain, "closed"),
            BreakerState::HalfOpen => (Self::Warning, "half-open"),
            BreakerState::Open => (Self::Bad, "open"),
        }
    }
}

impl Pause {
    pub fn countdown(&self, now: DateTime<Utc>) -> String {
        let left = self.until.map(|until| text::between(now, until) + Duration::from_millis(999));
        because(
            left.map_or("paused".into(), |left| format!("paused for {}", text::timer(left))),
            &self.reason,
        )
    }
}

impl RunView {
    /// How the run stands or ended, in a few words.
    pub fn headline(&self) -> (Tone, &'static str) {
        match (self.finish.as_ref().map(|finish| finish.ending), self.status) {
            _ if self.had_nothing_to_do() => (Tone::Warning, "Nothing to do"),
            (Some(RunEnding::Complete), _) => (Tone::Good, "Complete"),
            (Some(RunEnding::NeedsPerson), _) => (Tone::Warning, "Needs you"),
            (Some(RunEnding::Limit), _) => (Tone::Warning, "Stopped at a limit"),
            (Some(RunEnding::Breaker), _) => (Tone::Bad, "Stopped by the circuit breaker"),
            (Some(RunEnding::Broken), _) => (Tone::Bad, "Stopped by an error"),
            (Some(RunEnding::Stopped), _) => (Tone::Warning, "Interrupted"),
            (None, Status::Dead) => (Tone::Bad, "Dead"),
            (None, Status::Unknown) => (Tone::Warning, "Not known to be running"),
            _ if self.stopping => (Tone::Warning, "Stopping"),
            _ if self.pause.is_some() => (Tone::Warning, "Paused"),
            _ => (Tone::Plain, "Running"),
        }
    }

    /// It ended at once, since its queues were empty.
    pub fn had_nothing_to_do(&self) -> bool {
        let is_complete = self.finish.as_ref().is_some_and(|finish| finish.ending == RunEnding::Complete);
        is_complete && self.counts.total == 0 && self.launches.is_empty()
    }

    /// Such as "$1.20 of $20.00" or "cost unknown".
    pub fn cost_against_limit(&self) -> String {
        match (self.spend.cost_usd, self.limit("cost_usd")) {
            (None, _) if self.spend.launches > 0 => "cost unknown".into(),
            (_, Some(limit)) => format!("{} of {}", self.spend.cost_text(), text::dollars(limit)),
            (_, None) => self.spend.cost_text(),
        }
    }
}

impl LaunchRecord {
    pub fn tone(&self) -> Tone {
        match self.outcome {
            None | Some(LaunchEnding::Continued | LaunchEnding::Cancelled) => Tone::Plain,
            Some(LaunchEnding::Passed) => Tone::Good,
            Some(LaunchEnding::Waiting | LaunchEnding::RateLimited | LaunchEnding::Outage) => Tone::Warning,
            Some(
                LaunchEnding::Unfinished
                | LaunchEnding::GateFailed
                | LaunchEnding::AgentFailed
                | LaunchEnding::TimedOut,
            ) => Tone::Bad,
        }
    }
}
