//! After each input: start what can start, then wait, pause or end the run.

use super::starting::Hold;
use super::{Action, Gates, Phase, Scheduler};
use crate::model::event::{BreakerState, EventKind, RunEnding};
use crate::model::item::{Counts, State};

impl Scheduler {
    pub(super) fn advance(&mut self) {
        if let Some(error) = self.board.errors().first().filter(|_| !self.watch) {
            self.halt(RunEnding::Broken, error.to_string(), false);
        }
        let hold = self.start_work();
        self.tell_pause(hold.as_ref());
        self.tell_counts();
        let is_asking = self.ask_person();

        let waits_for_a_write = self.active.values().any(|active| matches!(active.phase, Phase::Closing(_)));
        if waits_for_a_write && self.slots.iter().any(|slot| slot.wanted && !slot.busy) {
            self.actions.push(Action::Flush);
        }
        let set_aside = self.picker.next_change(self.now);
        let outsiders = self.scope.iter().any(|&index| self.board.loops()[index].counts.in_progress > 0);
        let lifts = if let Some(Hold::Until(until, _)) = &hold { Some(*until) } else { None };
        let deadline = self.budget.deadline().filter(|&deadline| deadline > self.now);
        [set_aside, lifts, deadline].into_iter().flatten().for_each(|time| self.wake_by(time));

        if !self.active.is_empty() || self.gates == Gates::Checking && self.halt.is_none() {
            return;
        }
        if let Some((ending, reason)) = self.ending(hold, set_aside.is_some() || outsiders || is_asking) {
            self.ended = true;
            self.actions.push(Action::Finish { ending, reason });
        }
    }

    /// Whether even a launch that was given out should no longer begin.
    pub fn is_winding_down(&self) -> bool {
        self.halt.is_some() || self.breaker.state == BreakerState::Open || self.budget.is_spent(self.now)
    }

    /// How a run with nothing under way ends, or `None` while there is something to wait for.
    fn ending(&self, hold: Option<Hold>, more_may_come: bool) -> Option<(RunEnding, String)> {
        let complete = self.scope.iter().all(|&index| self.is_complete(index));
        let done = || (RunEnding::Complete, "everything is done".to_owned());
        let out_of_time = self.budget.deadline().is_some_and(|deadline| deadline <= self.now);
        match (&self.halt, hold) {
            (Some((RunEnding::Stopped, _)), _) if complete && !self.watch => Some(done()),
            (Some(halt), _) => Some(halt.clone()),
            (None, Some(Hold::Ends(RunEnding::Breaker, why))) => {
                Some((RunEnding::Breaker, self.stalled_on(why)))
            }
            (None, Some(Hold::Ends(ending, why))) => Some((ending, why)),
            (None, Some(_)) => None,
            (None, None) if self.watch && !out_of_time => None,
            (None, None) if complete => Some(done()),
            (None, None) if more_may_come => {
                self.budget.reached(self.now, 0).map(|why| (RunEnding::Limit, why))
            }
            (None, None) => Some((RunEnding::NeedsPerson, "what is left needs a person".into())),
        }
    }

    /// Names the first open line, which is often one that nobody meant as work.
    fn stalled_on(&self, why: String) -> String {
        let mut entries = self.scope.iter().flat_map(|&index| self.board.entries_of(index));
        match entries.find(|entry| entry.state() == State::Pending) {
            Some(entry) => {
                let file = entry.path().file_name().unwrap_or_default().display();
                format!("{why}; still open at {file}:{}: {}", entry.line(), entry.title())
            }
            None => why,
        }
    }

    fn tell_pause(&mut self, hold: Option<&Hold>) {
        let pause = match (hold, self.board.errors().first()) {
            (_, Some(error)) if self.watch => Some((error.to_string(), None)),
            (Some(Hold::Until(until, why)), _) => Some((why.clone(), Some(*until))),
            _ => None,
        };
        let name = pause.as_ref().map(|(why, until)| format!("{why}{until:?}"));
        if name != self.paused {
            self.paused = name;
            self.emit(
                pause.map_or(EventKind::Resumed, |(reason, until)| EventKind::Paused { reason, until }),
            );
        }
    }

    fn tell_counts(&mut self) {
        let mut counts = Counts::default();
        for summary in self.scope.iter().map(|&index| self.board.loops()[index].counts) {
            counts.total += summary.total;
            counts.done += summary.done;
            counts.skipped += summary.skipped;
            counts.pending += summary.pending;
            counts.blocked += summary.blocked;
            counts.in_progress += summary.in_progress;
            counts.waiting += summary.waiting;
            counts.failed += summary.failed;
        }
        let held = self.active.keys().filter(|key| !key.is_whole_loop()).count().min(counts.pending);
        (counts.pending, counts.in_progress) = (counts.pending - held, counts.in_progress + held);
        // Items come and go through `in_progress` far more often than anything else changes.
        let settled = |counts: Counts| Counts { pending: 0, in_progress: 0, ..counts };
        if self.counts.map(settled) != Some(settled(counts)) || held == 0 && self.counts != Some(counts) {
            self.counts = Some(counts);
            self.emit(EventKind::Progress { counts });
        }
    }
}
