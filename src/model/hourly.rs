//! Caps on calls and tokens in any sliding hour.

use chrono::{DateTime, TimeDelta, Utc};
use serde::{Deserialize, Serialize};

use crate::model::flow::Limits;

pub const WINDOW: TimeDelta = TimeDelta::hours(1);

/// A launch starting (one call), or ending (its tokens).
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Spend {
    pub at: DateTime<Utc>,
    pub calls: u64,
    pub tokens: u64,
}

/// When the next launch may start and which cap it waits for, or `None` if it may start now.
/// `spent` is oldest first.
pub fn wait(spent: &[Spend], limits: &Limits, now: DateTime<Utc>) -> Option<(DateTime<Utc>, String)> {
    let lifts = |cap: u64, amount: fn(&Spend) -> u64, unit: &str| {
        let mut total = 0_u64;
        let fills_the_cap = |spend: &&Spend| {
            total = total.saturating_add(amount(spend));
            total >= cap
        };
        // A clock that was set back must not make the wait longer than the window.
        let until = spent.iter().rev().find(fills_the_cap)?.at.min(now) + WINDOW;
        if until > now { Some((until, format!("the cap of {cap} {unit} an hour is reached"))) } else { None }
    };
    let calls = limits.calls_per_hour.and_then(|cap| lifts(cap.value, |spend| spend.calls, "calls"));
    let tokens = limits.tokens_per_hour.and_then(|cap| lifts(cap.value, |spend| spend.tokens, "tokens"));
    calls.max(tokens)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::flow::{Setting, Source};

    fn minute(number: i64) -> DateTime<Utc> {
        DateTime::UNIX_EPOCH + TimeDelta::minutes(number)
    }

    #[test]
    fn a_cap_lifts_when_enough_of_the_hour_has_passed() {
        let spent = [0, 10, 20].map(|at| Spend { at: minute(at), calls: 1, tokens: 100 });
        let cap = |value| Some(Setting { value, source: Source::Flow });
        let until = |limits: &Limits, now| wait(&spent, limits, minute(now)).map(|(until, _)| until);
        assert_eq!(until(&Limits { calls_per_hour: cap(4), ..Limits::default() }, 30), None);
        assert_eq!(until(&Limits { calls_per_hour: cap(3), ..Limits::default() }, 30), Some(minute(60)));
        assert_eq!(until(&Limits { calls_per_hour: cap(3), ..Limits::default() }, 60), None);
        let both = Limits { calls_per_hour: cap(3), tokens_per_hour: cap(150), ..Limits::default() };
        assert_eq!(until(&both, 30), Some(minute(70)));
    }
}
