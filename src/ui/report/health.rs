//! How the flows of a project stand, for monitoring systems: JSON, and Prometheus's text format.

use std::fmt::Write;

use chrono::{DateTime, Utc};
use serde::Serialize;

use super::Runs;
use crate::model::event::{BreakerState, RunEnding};
use crate::model::item::{Counts, Holder};
use crate::model::text;
use crate::run::control;
use crate::tasks::project::{Found, Project, life};
use crate::tasks::store;
use crate::ui::view::{Breaker, Finish, Pause, RunView, Spend, Status};

const VERSION: u32 = 1;

#[derive(Debug, Serialize)]
pub struct Health {
    version: u32,
    /// The worst of the flows'.
    pub status: Condition,
    pub flows: Vec<FlowHealth>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Condition {
    #[default]
    Ok,
    /// Nothing is broken, but something waits for a person.
    Attention,
    /// Work cannot go on as things are.
    Failing,
}

#[derive(Debug, Default, Serialize)]
pub struct FlowHealth {
    name: String,
    status: Condition,
    reasons: Vec<String>,
    /// `None` if the flow or its trackers cannot be read.
    counts: Option<Counts>,
    breaker: Breaker,
    live_runs: usize,
    agents_working: usize,
    /// The newest live run, or else the newest.
    run: Option<RunHealth>,
}

#[derive(Debug, Serialize)]
struct RunHealth {
    id: String,
    holder: Option<Holder>,
    status: Status,
    started: DateTime<Utc>,
    last_event: DateTime<Utc>,
    pause: Option<Pause>,
    finish: Option<Finish>,
    spend: Spend,
}

pub fn health(found: &[Found]) -> Health {
    let check = |found: &Found| {
        let mut flow = FlowHealth { name: found.name.clone(), ..FlowHealth::default() };
        match &found.project {
            Ok(project) => {
                flow.check_items(project);
                flow.check_runs(project);
            }
            Err(problem) => flow.note(Condition::Failing, problem),
        }
        flow
    };
    let flows: Vec<_> = found.iter().map(check).collect();
    Health { version: VERSION, status: flows.iter().map(|flow| flow.status).max().unwrap_or_default(), flows }
}

impl FlowHealth {
    fn note(&mut self, condition: Condition, reason: impl ToString) {
        self.status = self.status.max(condition);
        self.reasons.push(reason.to_string());
    }

    fn check_items(&mut self, project: &Project) {
        let board = match store::read(project) {
            Ok(board) => board,
            Err(problem) => return self.note(Condition::Failing, problem),
        };
        board.errors().iter().for_each(|problem| self.note(Condition::Failing, problem));
        let counts: Counts = board.entries().map(|entry| entry.state()).collect();
        for (count, word) in [(counts.failed, "failed"), (counts.waiting, "waiting")] {
            if count > 0 {
                self.note(Condition::Attention, format!("{} {word}", text::count(count, "item")));
            }
        }
        for asking in board.loops().iter().filter(|each| each.question.is_some()) {
            self.note(Condition::Attention, format!("{} waits for an answer", asking.key));
        }
        self.counts = Some(counts);
    }

    fn check_runs(&mut self, project: &Project) {
        match control::breaker(project) {
            Ok(stored) => self.breaker = Breaker { state: stored.state, reason: stored.reason },
            Err(problem) => self.note(Condition::Attention, problem),
        }
        if self.breaker.state == BreakerState::Open {
            self.note(Condition::Failing, format!("the circuit breaker is open: {}", self.breaker.reason));
        }
        let runs = Runs::recent(&project.state, 1);
        self.live_runs = runs.live().count();
        self.agents_working = runs.live().map(|view| view.working().len()).sum();
        for problem in runs.problems() {
            self.note(if problem.is_error() { Condition::Attention } else { Condition::Ok }, problem);
        }
        let Some(view) = runs.current() else { return };
        if !life::current(project).unwrap_or_default().includes(&view.run) {
            return;
        }
        match &view.finish {
            None if view.status == Status::Dead => {
                self.note(Condition::Failing, format!("run {} died", view.run))
            }
            Some(Finish { ending: RunEnding::Broken, reason, .. }) => self.note(Condition::Failing, reason),
            Some(Finish { ending: RunEnding::Limit, reason, .. }) => self.note(Condition::Attention, reason),
            _ => {}
        }
        self.run = Some(RunHealth::of(view));
    }
}

impl RunHealth {
    fn of(view: &RunView) -> Self {
        Self {
            id: view.run.clone(),
            holder: view.holder.clone(),
            status: view.status,
            started: view.started,
            last_event: view.updated,
            pause: view.pause.clone(),
            finish: view.finish.clone(),
            spend: view.spend,
        }
    }
}

/// A gauge's name, its help, and its value. An unknown value has no sample.
type Gauge = (&'static str, &'static str, fn(&FlowHealth) -> Option<f64>);

const GAUGES: [Gauge; 9] = [
    ("health", "0 is ok, 1 needs attention, 2 is failing", |flow| Some(f64::from(flow.status as u8))),
    ("breaker", "0 is closed, 1 half-open, 2 open", |flow| Some(f64::from(flow.breaker.state as u8))),
    ("live_runs", "Runs whose process is alive", |flow| Some(flow.live_runs as f64)),
    ("agents_working", "Launches under way", |flow| Some(flow.agents_working as f64)),
    ("run_paused", "1 while the run starts nothing", |flow| Some(flow.run.as_ref()?.pause.is_some().into())),
    ("run_launches", "Launches that the run has ended", |flow| {
        Some(flow.run.as_ref()?.spend.launches as f64)
    }),
    ("run_cost_usd", "Known cost of the run", |flow| flow.run.as_ref()?.spend.cost_usd),
    ("run_tokens", "Known input and output tokens of the run", |flow| {
        Some(flow.run.as_ref()?.spend.tokens()? as f64)
    }),
    ("run_last_event_timestamp_seconds", "When the run last wrote its journal", |flow| {
        Some(flow.run.as_ref()?.last_event.timestamp() as f64)
    }),
];

impl Health {
    /// Needing attention is no failure.
    pub fn is_ok(&self) -> bool {
        self.status != Condition::Failing
    }

    pub fn prometheus(&self) -> String {
        let label =
            |flow: &FlowHealth| flow.name.replace('\\', r"\\").replace('"', r#"\""#).replace('\n', r"\n");
        let head = |name, help| format!("# HELP ralph_{name} {help}.\n# TYPE ralph_{name} gauge\n");
        let mut out = head("items", "Items by state");
        for (flow, counts) in self.flows.iter().filter_map(|flow| Some((label(flow), flow.counts?))) {
            let Counts { done, skipped, pending, blocked, in_progress, waiting, failed, .. } = counts;
            let states = ["done", "skipped", "pending", "blocked", "in_progress", "waiting", "failed"];
            for (state, count) in
                states.iter().zip([done, skipped, pending, blocked, in_progress, waiting, failed])
            {
                let _ = writeln!(out, "ralph_items{{flow=\"{flow}\",state=\"{state}\"}} {count}");
            }
        }
        for (name, help, value) in GAUGES {
            out += &head(name, help);
            for (flow, value) in self.flows.iter().filter_map(|flow| Some((label(flow), value(flow)?))) {
                let _ = writeln!(out, "ralph_{name}{{flow=\"{flow}\"}} {value}");
            }
        }
        out
    }
}
