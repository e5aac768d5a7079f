//! Counts each loop's launches, so that one whose agents keep the books comes to an end.

use std::collections::HashMap;

use super::budget::LAUNCHES_WITHOUT_A_TICK;
use super::judge::Next;
use crate::model::flow::{Limits, Loop};
use crate::model::item::{Counts, Key};
use crate::model::job::{Conclusion, Outcome};

/// This run's launches of one loop. All but the first two fields are for launches that are given no item.
#[derive(Clone, Default)]
pub struct LoopLaunches {
    pub launches: u64,
    /// The launches of each item that its agent has yet to tick, over all of its attempts.
    unticked: HashMap<Key, u64>,
    /// How often the loop has been finished; work from a later loop can reopen it.
    passes: u32,
    /// The launch under way began with no open item.
    pub looks: bool,
    since_tick: u64,
    closed: usize,
    test_only: u32,
    pub finished: bool,
}

impl LoopLaunches {
    pub fn note_counts(&mut self, counts: Counts) {
        let closed = counts.total - counts.open();
        if closed > self.closed {
            self.since_tick = 0;
        }
        self.closed = closed;
    }

    /// The bound on the loop's launches that has been reached, if any.
    pub fn limit_reached(&self, key: &Key, spec: &Loop, limits: &Limits, watch: bool) -> Option<String> {
        let name = &spec.key;
        if let Some(most) = limits.launches_per_loop.filter(|most| self.launches >= most.value) {
            return Some(format!("the limit of {} launches for {name} was reached", most.value));
        }
        if !key.is_whole_loop() {
            return None;
        }
        let is_unbounded = limits.launches.or(limits.launches_per_loop).is_none();
        if is_unbounded && self.since_tick >= LAUNCHES_WITHOUT_A_TICK {
            return Some(format!(
                "{name} took {LAUNCHES_WITHOUT_A_TICK} launches without finishing anything"
            ));
        }
        if !watch && self.passes > spec.rounds {
            Some(format!(
                "{name} has been finished {} times and has new work again; its `rounds` bound the cycles of a run",
                self.passes
            ))
        } else {
            None
        }
    }

    /// Counts a launch of an item that its agent has to tick, and gives up on one that takes too many.
    pub fn never_ticked(&mut self, key: &Key, next: &Next) -> Option<String> {
        let launches = self.unticked.remove(key).unwrap_or(0) + u64::from(*next != Next::Requeue);
        if matches!(next, Next::Review(_) | Next::Conclude) {
            return None;
        }
        if launches >= LAUNCHES_WITHOUT_A_TICK {
            return Some(format!("not ticked after {launches} launches"));
        }
        self.unticked.insert(key.clone(), launches);
        None
    }

    /// Counts a launch of the whole loop. If it is one of `most_test_only` in a row that only ran tests,
    /// and the loop has no items, it passes, and this says why.
    pub fn note_turn(
        &mut self,
        spec: &Loop,
        counts: Counts,
        most_test_only: u32,
        outcome: &mut Outcome,
    ) -> Option<String> {
        self.since_tick += 1;
        self.test_only = if outcome.test_only { self.test_only + 1 } else { 0 };
        // Only a promise brings the gate to run, and without it a gated loop is never finished.
        let is_saturated = self.test_only >= most_test_only
            && counts.total == 0
            && spec.gate.is_none()
            && outcome.conclusion == Conclusion::Continued;
        if is_saturated {
            outcome.conclusion = Conclusion::Passed;
            outcome.progress.stage = spec.stages.len() - 1;
        }
        let is_last_stage = outcome.progress.stage + 1 >= spec.stages.len();
        // A queue that its prompt fills keeps its own record of being finished, which new work undoes.
        let keeps_record = spec.tracker.is_some() && spec.completion.is_some();
        self.passes += u32::from(outcome.conclusion == Conclusion::Passed && keeps_record);
        self.finished = match outcome.conclusion {
            Conclusion::Passed => is_last_stage && !keeps_record,
            Conclusion::Skipped(_) => true,
            _ => false,
        };
        is_saturated.then(|| {
            format!(
                "{} launches in a row only ran tests, so {} has nothing left to do",
                self.test_only, spec.key
            )
        })
    }
}
