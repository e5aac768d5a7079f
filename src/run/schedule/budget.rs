//! What one run may spend, and what it has spent.

use std::time::Duration;

use chrono::{DateTime, TimeDelta, Utc};

use crate::model::event::{LaunchEnding, LimitInForce};
use crate::model::flow::{Flow, Limits, Setting, Source};
use crate::model::job::{Conclusion, Outcome};

/// Where an agent keeps its own books, this many launches with nothing ticked are enough,
/// unless the user has set a limit on launches.
pub const LAUNCHES_WITHOUT_A_TICK: u64 = 30;

/// Sums of prices such as 0.1 fall just short of their total.
const A_FRACTION_OF_A_CENT: f64 = 1e-9;

pub struct Budget {
    limits: Limits,
    started: DateTime<Utc>,
    pub launches: u64,
    cost: f64,
    tokens: u64,
    /// The most dollars, and the most tokens, that any one launch has reported.
    dearest: (f64, u64),
    /// An agent has replied without saying what that cost.
    is_cost_unknown: bool,
}

impl Budget {
    pub fn new(limits: Limits, started: DateTime<Utc>) -> Self {
        Self { limits, started, launches: 0, cost: 0.0, tokens: 0, dearest: (0.0, 0), is_cost_unknown: false }
    }

    /// A launch that timed out has told little or nothing of what it spent, and may have spent the
    /// most. Counting that as nothing would let a night of timeouts pass any ceiling.
    pub fn spend(&mut self, outcome: &Outcome) {
        let told = (outcome.usage.cost_usd.unwrap_or(0.0), outcome.usage.tokens());
        self.dearest = (self.dearest.0.max(told.0), self.dearest.1.max(told.1));
        let timed_out =
            matches!(outcome.conclusion, Conclusion::Failed { ending: LaunchEnding::TimedOut, .. });
        let (cost, tokens) = if timed_out { self.dearest } else { told };
        self.cost += cost;
        self.tokens = self.tokens.saturating_add(tokens);
    }

    /// Notes a launch that got a reply. Gives a warning if that shows the flow's cost limit to be void.
    pub fn note_reply(&mut self, outcome: &Outcome) -> Option<String> {
        if outcome.usage.cost_usd.is_some() || std::mem::replace(&mut self.is_cost_unknown, true) {
            return None;
        }
        if self.limits.cost_usd?.source != Source::Flag {
            Some(
                "a launch did not report its cost, so the cost limit cannot hold; the other limits stand"
                    .into(),
            )
        } else {
            None
        }
    }

    /// Why nothing more may start under `--max-cost`, though that may not have been reached.
    pub fn cannot_hold(&self) -> Option<String> {
        if self.is_cost_unknown && self.limits.cost_usd?.source == Source::Flag {
            Some(
                "--max-cost cannot hold: a launch did not report its cost; limit launches (-n) or time \
             (--max-time) instead, or give `agent.prices` in a flow file"
                    .into(),
            )
        } else {
            None
        }
    }

    pub fn deadline(&self) -> Option<DateTime<Utc>> {
        self.limits.time.map(|time| after(self.started, time.value))
    }

    /// Whether money, tokens or time have run out. A launch is counted before it starts, so they alone can
    /// overtake one that waits.
    pub fn is_spent(&self, time: DateTime<Utc>) -> bool {
        let uncounted = Self { limits: Limits { launches: None, ..self.limits.clone() }, ..*self };
        uncounted.reached(time, 0).or_else(|| self.cannot_hold()).is_some()
    }

    /// The ceiling that would be reached at `time`, counting the launches about to start.
    pub fn reached(&self, time: DateTime<Utc>, starting: u64) -> Option<String> {
        let Limits { launches, cost_usd, tokens, time: span, .. } = &self.limits;
        let limit = if let Some(most) = launches.filter(|most| self.launches + starting >= most.value) {
            format!("{} launch{}", most.value, if most.value == 1 { "" } else { "es" })
        } else if let Some(most) = cost_usd.filter(|most| self.cost + A_FRACTION_OF_A_CENT >= most.value) {
            format!("${:.2} in cost", most.value)
        } else if let Some(most) = tokens.filter(|most| self.tokens >= most.value) {
            format!("{} tokens", most.value)
        } else {
            let span = span.filter(|span| time >= after(self.started, span.value))?;
            format!("{} in time", humantime::format_duration(span.value))
        };
        Some(format!("the limit of {limit} was reached"))
    }
}

/// `time + span`, or the end of time if that is too far.
pub fn after(time: DateTime<Utc>, span: Duration) -> DateTime<Utc> {
    TimeDelta::from_std(span)
        .ok()
        .and_then(|span| time.checked_add_signed(span))
        .unwrap_or(DateTime::<Utc>::MAX_UTC)
}

pub fn limits_in_force(flow: &Flow, scope: &[usize]) -> Vec<LimitInForce> {
    fn limit<T: Copy>(name: &str, setting: Option<Setting<T>>, number: fn(T) -> f64) -> Option<LimitInForce> {
        let Setting { value, source } = setting?;
        let source = match source {
            Source::Default => "default",
            Source::Flow => "flow file",
            Source::Loop => "loop",
            Source::Ralphrc => ".ralphrc",
            Source::Environment => "environment",
            Source::Flag => "command line",
        };
        Some(LimitInForce { name: name.into(), value: number(value), source: source.into() })
    }
    let count = |value: u64| value as f64;
    let (limits, loops) = (&flow.limits, || scope.iter().map(|&index| &flow.loops[index]));
    let by_default = Setting { value: LAUNCHES_WITHOUT_A_TICK, source: Source::Default };
    let uncounted = limits.launches.is_none() && loops().any(|spec| !spec.assigns_items());
    let totals = [
        limit("launches", limits.launches, count),
        limit("launches_without_a_tick", uncounted.then_some(by_default), count),
        limit("cost_usd", limits.cost_usd, |dollars| dollars),
        limit("tokens", limits.tokens, count),
        limit("time", limits.time, |time| time.as_secs_f64()),
        limit("calls_per_hour", limits.calls_per_hour, count),
        limit("tokens_per_hour", limits.tokens_per_hour, count),
    ];
    let mut all: Vec<LimitInForce> = totals.into_iter().flatten().collect();
    for attempts in loops()
        .filter(|spec| spec.assigns_items())
        .filter_map(|spec| limit("attempts", Some(spec.attempts), f64::from))
    {
        if !all.contains(&attempts) {
            all.push(attempts);
        }
    }
    all
}
