//! When to ask the forge about the items that wait in pull requests, and how long to bear with its outages.

use std::time::Duration;

use chrono::{DateTime, TimeDelta, Utc};

use super::budget::after;
use super::message::{Action, Finish, Outbox};
use crate::model::event::RunEnding;
use crate::model::forge::ForgeError;
use crate::model::item::State;
use crate::model::text;
use crate::tasks::board::{Board, Entry};

/// After a refusal, which only a person can mend, in polls.
const WAIT_FOR_A_PERSON: u32 = 10;
/// How long a run without `--watch` waits for the forge to come back.
const PATIENCE: TimeDelta = TimeDelta::hours(2);
const NAMED: usize = 5;

pub struct PullWatch {
    every: Duration,
    is_endless: bool,
    next_poll: DateTime<Utc>,
    is_polling: bool,
    has_proposed_since: bool,
    has_named_them: bool,
    outage: Option<Outage>,
}

struct Outage {
    since: DateTime<Utc>,
    until: DateTime<Utc>,
}

impl PullWatch {
    pub fn new(every: Duration, is_endless: bool, now: DateTime<Utc>) -> Self {
        Self {
            every,
            is_endless,
            next_poll: now,
            is_polling: false,
            has_proposed_since: false,
            has_named_them: false,
            outage: None,
        }
    }

    /// Asks about the `watched` items if it is time, and once more before a run ends with new work in
    /// a pull request. True while the run should stay for an answer.
    pub fn poll<'b>(
        &mut self,
        watched: impl Iterator<Item = Entry<'b>>,
        is_idle: bool,
        now: DateTime<Utc>,
        out: &mut Outbox,
    ) -> bool {
        let is_last = is_idle && self.has_proposed_since && !self.is_endless;
        if !self.is_polling && self.down_until(now).is_none() && (now >= self.next_poll || is_last) {
            let watched: Vec<Entry<'_>> = watched.collect();
            if !std::mem::replace(&mut self.has_named_them, true)
                && let Some(names) = names(watched.iter().copied())
            {
                out.inform(names);
            }
            self.next_poll = after(now, self.every);
            // An item that is still being settled is not among the watched, so it needs the last poll too.
            if is_idle {
                self.has_proposed_since = false;
            }
            self.is_polling = !watched.is_empty();
            if self.is_polling {
                out.push(Action::CheckPulls(watched.iter().map(Entry::key).collect()));
            }
        }
        self.is_polling || self.has_proposed_since || self.down_until(now).is_some()
    }

    pub fn wake_at(&self, now: DateTime<Utc>) -> Option<DateTime<Utc>> {
        if self.is_polling { None } else { Some(self.down_until(now).unwrap_or(self.next_poll)) }
    }

    pub fn down_until(&self, now: DateTime<Utc>) -> Option<DateTime<Utc>> {
        self.outage.as_ref().map(|outage| outage.until).filter(|&until| until > now)
    }

    /// The pause starts now, or a slow forge would be asked without end.
    pub fn note_poll_ended(&mut self, now: DateTime<Utc>) {
        self.is_polling = false;
        self.next_poll = after(now, self.every);
    }

    pub fn note_proposed(&mut self) {
        self.has_proposed_since = true;
    }

    /// An answer to a request from before the outage does not end its wait.
    pub fn note_answer(&mut self, now: DateTime<Utc>, out: &mut Outbox) {
        if self.outage.take_if(|outage| outage.until <= now).is_some() {
            out.inform("the forge answers again".into());
        }
    }

    /// Leaves the forge alone for a while. `Some` if the run should not wait for it.
    pub fn note_failure(
        &mut self,
        error: &ForgeError,
        now: DateTime<Utc>,
        out: &mut Outbox,
    ) -> Option<Finish> {
        let is_new = self.outage.is_none();
        let outage = self.outage.get_or_insert(Outage { since: now, until: now });
        let wait = error.retry_after.unwrap_or(self.every * WAIT_FOR_A_PERSON).max(self.every);
        outage.until = outage.until.max(after(now, wait));
        self.next_poll = outage.until;
        let problem = &error.problem;
        if !self.is_endless && (error.retry_after.is_none() || outage.until - outage.since > PATIENCE) {
            return Some(Finish::new(RunEnding::Broken, format!("pull requests cannot go on: {problem}")));
        }
        if is_new {
            out.warn(format!("pull requests wait for the forge, and nothing is lost: {problem}"));
        }
        None
    }

    pub fn clock_set_back(&mut self, by: TimeDelta) {
        self.next_poll -= by;
        if let Some(outage) = &mut self.outage {
            outage.since -= by;
            outage.until -= by;
        }
    }
}

/// A failed item may have left its pull request open, and is ticked if a person merges that.
pub fn watched<'b>(board: &'b Board, scope: &[usize]) -> impl Iterator<Item = Entry<'b>> {
    let entries = scope.iter().flat_map(|&index| board.entries_of(index)).filter(Entry::is_in_scope);
    entries.filter(|entry| entry.pull_request().is_some() || entry.state() == State::Failed)
}

/// Which of these items wait in which pull request. `None` if none does.
pub fn names<'b>(entries: impl Iterator<Item = Entry<'b>>) -> Option<String> {
    let name = |entry: Entry<'_>| Some(format!("{} in {}", entry.id(), entry.pull_request()?));
    let names: Vec<String> = entries.filter_map(name).collect();
    let verb = if names.len() == 1 { "waits" } else { "wait" };
    let (count, names_text) = (text::count(names.len(), "item"), text::some_of(&names, NAMED));
    if names.is_empty() { None } else { Some(format!("{count} {verb} for a merge ({names_text})")) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_poll_that_falls_due_while_an_item_settles_is_not_the_last() {
        let (now, mut out) = (DateTime::UNIX_EPOCH, Outbox::default());
        let mut watch = PullWatch::new(Duration::from_secs(10), false, now);
        watch.note_proposed();

        let stays_while_it_settles = watch.poll(std::iter::empty(), false, now, &mut out);
        let stays_once_idle = watch.poll(std::iter::empty(), true, now, &mut out);
        assert!(stays_while_it_settles && !stays_once_idle);
    }
}
