//! Which agent CLIs are out of action, through a usage limit or an outage, and until when.

use std::time::Duration;

use chrono::{DateTime, TimeDelta, Utc};

use super::budget::after;
use crate::model::flow::{Agent, Program};

/// How long to wait after a usage limit that states no reset.
const UNSTATED_RESET: TimeDelta = TimeDelta::minutes(30);
const LONGEST_BACK_OFF: Duration = Duration::from_secs(5 * 60);
/// An outage this long is more likely a wrong address than a provider's bad night.
const LONGEST_OUTAGE: TimeDelta = TimeDelta::hours(6);
/// A machine that slept through those hours has not tried for that long.
const FEWEST_TRIES: u32 = 20;

pub struct Providers {
    down: Vec<Down>,
    random: fastrand::Rng,
}

struct Down {
    program: Program,
    model: Option<String>,
    since: DateTime<Utc>,
    until: DateTime<Utc>,
    failures: u32,
    reason: String,
}

impl Down {
    fn is(&self, agent: &Agent) -> bool {
        self.program == agent.program && self.model == agent.model
    }
}

/// A launch's message starts with the program's name, which need not be said twice.
fn because(agent: &Agent, state: &str, message: &str) -> String {
    let name = agent.program.name();
    format!("{name} {state}: {}", message.strip_prefix(&format!("{name}: ")).unwrap_or(message))
}

impl Providers {
    pub fn new(seed: u64) -> Self {
        Self { down: Vec::new(), random: fastrand::Rng::with_seed(seed) }
    }

    /// The first of these agents that is up, or when the soonest comes back and why it is down.
    pub fn choose(&self, lineup: &[&Agent], now: DateTime<Utc>) -> Result<usize, (DateTime<Utc>, String)> {
        let mut soonest = (DateTime::<Utc>::MAX_UTC, "");
        for (position, agent) in lineup.iter().enumerate() {
            match self.down.iter().find(|down| down.is(agent) && down.until > now) {
                Some(down) => soonest = soonest.min((down.until, &down.reason)),
                None => return Ok(position),
            }
        }
        Err((soonest.0, soonest.1.into()))
    }

    pub fn clock_set_back(&mut self, by: TimeDelta) {
        self.down.iter_mut().for_each(|down| (down.since, down.until) = (down.since - by, down.until - by));
    }

    pub fn answered(&mut self, agent: &Agent, now: DateTime<Utc>) {
        self.down.retain(|down| !down.is(agent) || down.until > now);
    }

    pub fn limited(
        &mut self,
        agent: &Agent,
        reset: Option<DateTime<Utc>>,
        message: &str,
        now: DateTime<Utc>,
    ) {
        let reason = because(agent, "has reached its usage limit", message);
        let down = self.strike(agent, reason, now);
        // A stated reset that has passed already is no reason to hammer the provider.
        down.until = down.until.max(reset.unwrap_or(now + UNSTATED_RESET));
        down.since = down.until;
    }

    /// Backs off, and says whether the outage has lasted too long to go on waiting.
    pub fn failed(&mut self, agent: &Agent, message: &str, now: DateTime<Utc>) -> bool {
        let down = self.strike(agent, because(agent, "is unavailable", message), now);
        now - down.since > LONGEST_OUTAGE && down.failures >= FEWEST_TRIES
    }

    fn strike(&mut self, agent: &Agent, reason: String, now: DateTime<Utc>) -> &mut Down {
        let index = self.down.iter().position(|down| down.is(agent)).unwrap_or_else(|| {
            let (program, model) = (agent.program.clone(), agent.model.clone());
            self.down.push(Down {
                program,
                model,
                since: now,
                until: now,
                failures: 0,
                reason: String::new(),
            });
            self.down.len() - 1
        });
        // Launches that fail together are one failure.
        if self.down[index].until <= now {
            self.down[index].failures += 1;
            self.down[index].until = after(now, self.back_off(self.down[index].failures + 1));
        }
        self.down[index].reason = reason;
        &mut self.down[index]
    }

    /// Doubles from a second with each failure. The jitter keeps runs from returning in step.
    pub fn back_off(&mut self, failures: u32) -> Duration {
        let full = Duration::from_secs(1 << failures.saturating_sub(1).min(16)).min(LONGEST_BACK_OFF);
        full.mul_f64(0.5 + self.random.f64() / 2.0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_outage_ends_the_run_after_hours_of_trying_but_not_after_hours_asleep() {
        let agent = crate::agent::backend::tests::agent(Program::Command(Vec::new()));
        let gives_up_after = |pause: TimeDelta| {
            let mut providers = Providers::new(1);
            (0..).position(|tries| providers.failed(&agent, "down", DateTime::UNIX_EPOCH + pause * tries))
        };
        assert_eq!(gives_up_after(TimeDelta::minutes(5)), Some(73));
        assert_eq!(gives_up_after(TimeDelta::hours(9)), Some(19));
    }
}
