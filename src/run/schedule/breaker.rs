//! The circuit breaker: it stops a run whose launches have stopped getting anywhere.

use std::hash::{DefaultHasher, Hash, Hasher};

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};

use crate::model::event::BreakerState;
use crate::model::flow::BreakerRules;
use crate::model::item::Key;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Breaker {
    pub state: BreakerState,
    pub reason: String,
    pub opened_at: Option<DateTime<Utc>>,
    /// The launches since the last progress. An item counts once, however often it fails.
    stalled: Vec<Key>,
    /// The launches in a row that ended in the error with this fingerprint.
    erred: Vec<Key>,
    error: u64,
}

pub struct Observation<'a> {
    pub key: &'a Key,
    pub progressed: bool,
    /// The reason and its detail.
    pub error: Option<(&'a str, &'a str)>,
}

impl Breaker {
    /// The breaker as a run that starts at `now` finds it.
    pub fn at(mut self, rules: &BreakerRules, now: DateTime<Utc>) -> Self {
        if self.state != BreakerState::Open {
            return self;
        }
        if rules.auto_reset {
            return Self::default();
        }
        if self.cools_at(rules).is_none_or(|time| time <= now) {
            self.state = BreakerState::HalfOpen;
            self.reason = "it has cooled down, and one launch at a time may try".into();
            self.stalled.pop();
            self.erred.pop();
        }
        self
    }

    pub fn cools_at(&self, rules: &BreakerRules) -> Option<DateTime<Utc>> {
        Some(super::budget::after(self.opened_at?, rules.cooldown))
    }

    pub fn after(&self, seen: &Observation<'_>, rules: &BreakerRules, now: DateTime<Utc>) -> Self {
        let mut next = self.clone();
        if seen.progressed {
            next.stalled.clear();
        } else {
            count(&mut next.stalled, seen.key);
        }
        let error = seen.error.map_or(0, fingerprint);
        if error != next.error {
            next.erred.clear();
        }
        next.error = error;
        if seen.error.is_some() {
            count(&mut next.erred, seen.key);
        }
        let (stalled, erred) = (next.stalled.len(), next.erred.len());
        let last = seen.error.map(|(reason, _)| reason);
        let no_progress = || {
            let why = last.map(|reason| format!(" (the last: {reason})")).unwrap_or_default();
            format!("{stalled} launches in a row made no progress{why}")
        };
        let (state, reason) = if stalled >= rules.no_progress as usize {
            (BreakerState::Open, no_progress())
        } else if erred >= rules.same_error as usize {
            (BreakerState::Open, format!("the same error came {erred} times: {}", last.unwrap_or_default()))
        } else if stalled > 0 && stalled + 1 == rules.no_progress as usize {
            (BreakerState::HalfOpen, no_progress())
        } else {
            (BreakerState::Closed, String::new())
        };
        next.state = state;
        next.reason = reason;
        next.opened_at = if next.state == BreakerState::Open { Some(now) } else { None };
        next
    }
}

fn count(launches: &mut Vec<Key>, key: &Key) {
    if key.is_whole_loop() || !launches.contains(key) {
        launches.push(key.clone());
    }
}

/// Two errors are the same if they differ only in how long something took.
fn fingerprint((reason, detail): (&str, &str)) -> u64 {
    let is_timing = |word: &&str| {
        let word = word.trim_matches(['(', ')', '[', ']', ',']);
        let number = word.trim_end_matches(['m', 's']);
        number.parse::<f64>().is_ok() && (number != word || number.contains('.'))
    };
    let mut hasher = DefaultHasher::new();
    reason.hash(&mut hasher);
    detail.split_whitespace().filter(|word| !is_timing(word)).for_each(|word| word.hash(&mut hasher));
    hasher.finish()
}

#[cfg(test)]
mod tests {
    use super::*;
    use BreakerState::{Closed, HalfOpen, Open};

    fn play(launches: &[(&str, bool, Option<&str>)]) -> Breaker {
        launches.iter().fold(Breaker::default(), |breaker, &(id, progressed, error)| {
            let seen = Observation {
                key: &Key::new("loop", id),
                progressed,
                error: error.map(|text| ("gate", text)),
            };
            breaker.after(&seen, &BreakerRules::default(), DateTime::UNIX_EPOCH)
        })
    }

    #[test]
    fn it_half_opens_at_two_stalls_and_opens_at_three() {
        let stall = ("", false, None);
        assert_eq!([1, 2, 3].map(|count| play(&vec![stall; count]).state), [Closed, HalfOpen, Open]);
        assert_eq!(play(&[stall, stall, ("", true, None), stall]).state, Closed);
    }

    #[test]
    fn one_bad_item_never_opens_it() {
        assert_eq!(play(&[("A", false, Some("no")); 20]).state, Closed);
        assert_eq!(play(&[("A", false, None), ("B", false, None), ("C", false, None)]).state, Open);
    }

    #[test]
    fn the_same_error_opens_it_even_while_files_change() {
        let same = ["0.1s", "0.2s", "(31ms)", "1.5", "2s"].map(|time| format!("1 failed in {time}"));
        assert_eq!(play(&same.each_ref().map(|text| ("", true, Some(text.as_str())))).state, Open);
        let fewer = [5, 4, 3, 2, 1].map(|count| format!("{count} failed"));
        assert_eq!(play(&fewer.each_ref().map(|text| ("", true, Some(text.as_str())))).state, Closed);
    }

    #[test]
    fn it_cools_down_to_one_more_try() {
        let (open, rules) = (play(&[("", false, None); 3]), BreakerRules::default());
        let cool = open.cools_at(&rules).unwrap();
        assert_eq!(open.clone().at(&rules, cool - chrono::TimeDelta::seconds(1)).state, Open);
        let trying = open.at(&rules, cool);
        assert_eq!(trying.state, HalfOpen);
        let stall = Observation { key: &Key::whole_loop("loop"), progressed: false, error: None };
        assert_eq!(trying.after(&stall, &rules, cool).state, Open);
    }
}
