//! Whether the run may launch anything now: its limits, the breaker, and the providers.

use chrono::{DateTime, TimeDelta, Utc};

use super::breaker::{Breaker, Observation};
use super::budget::Budget;
use super::message::{Action, Finish, Outbox};
use super::providers::Providers;
use crate::model::event::{BreakerState, EventKind, RunEnding};
use crate::model::flow::{Agent, BreakerRules, Flow, Loop, Role};
use crate::model::item::Key;
use crate::model::job::{Conclusion, Outcome};

pub struct Admission {
    pub budget: Budget,
    pub providers: Providers,
    breaker: Breaker,
    breaker_rules: BreakerRules,
    /// Once set, nothing starts, and the run ends this way when nothing is left running.
    pub halt: Option<Finish>,
    /// The hourly cap that was met, and when it lifts.
    pub throttle: Option<(DateTime<Utc>, String)>,
}

/// Why work that is ready does not start.
pub enum Hold {
    /// It never will in this run.
    Ends(RunEnding, String),
    Until(DateTime<Utc>, String),
    /// Something that is under way has to finish first.
    Soon,
}

impl Admission {
    pub fn new(flow: &Flow, breaker: Breaker, seed: u64, now: DateTime<Utc>) -> Self {
        Self {
            budget: Budget::new(flow.limits.clone(), now),
            providers: Providers::new(seed),
            breaker,
            breaker_rules: flow.breaker,
            halt: None,
            throttle: None,
        }
    }

    /// Lets what is under way finish.
    pub fn wind_down(&mut self, finish: Finish) {
        self.halt.get_or_insert(finish);
    }

    pub fn stop_now(&mut self, finish: Finish, out: &mut Outbox) {
        self.wind_down(finish);
        out.push(Action::CancelAll);
    }

    /// Whether even a launch that was given out should no longer begin.
    pub fn is_winding_down(&self, now: DateTime<Utc>) -> bool {
        self.halt.is_some() || self.breaker.state == BreakerState::Open || self.budget.is_spent(now)
    }

    /// The breaker lets one launch at a time try.
    pub fn is_trying(&self) -> bool {
        self.breaker.state == BreakerState::HalfOpen
    }

    /// `Err` if this run starts no further launch, given that `starting` others are about to.
    pub fn has_room(&self, now: DateTime<Utc>, starting: u64) -> Result<(), Hold> {
        if let Some(halt) = &self.halt {
            return Err(Hold::Ends(halt.ending, halt.reason.clone()));
        }
        if self.breaker.state == BreakerState::Open {
            return Err(Hold::Ends(RunEnding::Breaker, self.breaker.reason.clone()));
        }
        if let Some(reason) = self.budget.cannot_hold() {
            return Err(Hold::Ends(RunEnding::Broken, reason));
        }
        self.budget.reached(now, starting).map_or(Ok(()), |reason| Err(Hold::Ends(RunEnding::Limit, reason)))
    }

    /// Which of the loop's providers may launch now in this role. While the other role has none, work
    /// would only pile up, so then neither launches.
    pub fn provider(
        &self,
        spec: &Loop,
        role: Role,
        failures: u32,
        now: DateTime<Utc>,
    ) -> Result<usize, Hold> {
        let choose = |role| self.providers.choose(&spec.lineup(role, failures), now);
        let chosen = match self.throttle.clone().filter(|(until, _)| *until > now) {
            Some(wait) => Err(wait),
            None if spec.reviewer().is_some() => {
                choose(Role::Author).and(choose(Role::Reviewer)).and(choose(role))
            }
            None => choose(Role::Author),
        };
        chosen.map_err(|(until, why)| match self.budget.reached(until, 0) {
            Some(_) => {
                Hold::Ends(RunEnding::Limit, format!("{why}, and the run's time would be up before then"))
            }
            None => Hold::Until(until, why),
        })
    }

    pub fn clock_set_back(&mut self, by: TimeDelta) {
        self.providers.clock_set_back(by);
        self.throttle.iter_mut().for_each(|(until, _)| *until -= by);
    }

    pub fn set_breaker(&mut self, breaker: Breaker, out: &mut Outbox) {
        if breaker.state != self.breaker.state {
            out.emit(EventKind::Breaker { state: breaker.state, reason: breaker.reason.clone() });
        }
        if breaker != self.breaker {
            out.push(Action::SaveBreaker(breaker.clone()));
            self.breaker = breaker;
        }
    }

    /// Notes a provider going down or coming back. False if the launch says nothing about the item.
    pub fn note_provider(
        &mut self,
        lineup: &[&Agent],
        provider: usize,
        conclusion: &Conclusion,
        now: DateTime<Utc>,
        out: &mut Outbox,
    ) -> bool {
        let agent = lineup.get(provider).unwrap_or(&lineup[0]);
        match conclusion {
            Conclusion::UsageLimit { until, message } => self.providers.limited(agent, *until, message, now),
            Conclusion::Outage(message) => {
                if self.providers.failed(agent, message, now) {
                    let reason = format!("the outage has lasted for hours: {message}");
                    self.wind_down(Finish::new(RunEnding::Broken, reason));
                }
            }
            Conclusion::Fatal(problem) => {
                self.stop_now(Finish::new(RunEnding::Broken, problem.to_string()), out)
            }
            Conclusion::Cancelled => {}
            _ => {
                self.providers.answered(agent, now);
                return true;
            }
        }
        let stand_in = self.providers.choose(lineup, now).ok().filter(|&next| next != provider);
        if let Some(stand_in) = stand_in.and_then(|next| lineup.get(next)) {
            out.inform(format!(
                "{} is out of action; {} takes over",
                agent.program.name(),
                stand_in.program.name()
            ));
        }
        false
    }

    pub fn note_progress(&mut self, key: &Key, outcome: &Outcome, now: DateTime<Utc>, out: &mut Outbox) {
        let (progressed, error) = match &outcome.conclusion {
            // A question is the item's matter: it neither feeds the breaker nor vouches for the agent.
            Conclusion::Question(_) => return,
            Conclusion::Failed { reason, detail, .. } => {
                (outcome.changed, Some((reason.as_str(), detail.as_str())))
            }
            Conclusion::Continued => (outcome.changed, None),
            _ => (true, None),
        };
        let seen = Observation { key, progressed, error };
        self.set_breaker(self.breaker.after(&seen, &self.breaker_rules, now), out);
    }
}
