//! How a run with nothing under way ends.

use chrono::{DateTime, Utc};

use super::admission::{Admission, Hold};
use super::message::Finish;
use super::pulls;
use crate::model::event::RunEnding;
use crate::model::item::State;
use crate::tasks::board::Board;

pub struct IdleRun<'a> {
    pub board: &'a Board,
    pub scope: &'a [usize],
    pub admission: &'a Admission,
    pub watch: bool,
    pub is_complete: bool,
    /// A retry, an answer or another run's work is awaited.
    pub more_may_come: bool,
    /// It may have news of a pull request, which needs no launch to be recorded.
    pub awaits_forge: bool,
    /// Why ready work did not start.
    pub hold: Option<Hold>,
}

impl IdleRun<'_> {
    /// `None` while there is something to wait for.
    pub fn ending(&self, now: DateTime<Utc>) -> Option<Finish> {
        let Admission { halt, budget, .. } = self.admission;
        let done = || Finish::new(RunEnding::Complete, "everything is done");
        let out_of_time = budget.deadline().is_some_and(|deadline| deadline <= now);
        match (halt, &self.hold) {
            (Some(halt), _) if halt.ending == RunEnding::Stopped && self.is_complete && !self.watch => {
                Some(done())
            }
            (Some(halt), _) => Some(halt.clone()),
            (None, _) if self.awaits_forge && !out_of_time && !self.is_complete => None,
            (None, Some(Hold::Ends(RunEnding::Breaker, why))) => {
                Some(Finish::new(RunEnding::Breaker, self.stalled_on(why)))
            }
            (None, Some(Hold::Ends(ending, why))) => Some(Finish::new(*ending, why)),
            (None, Some(_)) => None,
            (None, None) if self.watch && !out_of_time => None,
            (None, None) if self.is_complete => Some(done()),
            (None, None) if self.more_may_come => {
                budget.reached(now, 0).map(|why| Finish::new(RunEnding::Limit, why))
            }
            (None, None) => Some(Finish::new(RunEnding::NeedsPerson, self.what_is_left())),
        }
    }

    fn what_is_left(&self) -> String {
        match pulls::names(pulls::watched(self.board, self.scope)) {
            Some(names) => format!(
                "{names}. Review and merge, and then run again; with --watch, the run stays to follow \
                 checks, comments and merges"
            ),
            None => "what is left needs a person".into(),
        }
    }

    /// Names the first open line, which is often one that nobody meant as work.
    fn stalled_on(&self, why: &str) -> String {
        let mut entries = self.scope.iter().flat_map(|&index| self.board.entries_of(index));
        match entries.find(|entry| entry.state() == State::Pending) {
            Some(entry) => {
                let file = entry.path().file_name().unwrap_or_default().display();
                format!("{why}; still open at {file}:{}: {}", entry.line(), entry.title())
            }
            None => why.into(),
        }
    }
}
