//! The scheduler's state, and its one step: take an input, start what can start, then wait or end.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use chrono::{DateTime, TimeDelta, Utc};

use super::active::{ActiveItem, Awaiting, Then};
use super::admission::{Admission, Hold};
use super::agents::Agents;
use super::announcer::Announcer;
use super::breaker::Breaker;
use super::ending::IdleRun;
use super::finished::FinishedItems;
use super::loop_launches::LoopLaunches;
use super::message::{Action, Cause, Finish, Input, Outbox};
use super::overlaps::Overlaps;
use super::picker::Picker;
use super::pulls::{self, PullWatch};
use super::questions::Questioner;
use crate::model::diagnostic::Diagnostic;
use crate::model::event::{EventKind, RunEnding};
use crate::model::flow::{Flow, Policy};
use crate::model::forge::ForgeError;
use crate::model::item::Key;
use crate::tasks::board::Board;

pub struct Settings {
    pub flow: Arc<Flow>,
    /// One for each loop of the flow.
    pub policies: Vec<Policy>,
    /// The loops to run, as positions in the flow.
    pub scope: Vec<usize>,
    /// Wait for new items instead of ending.
    pub watch: bool,
    /// With `pr: item`: how often to ask the forge for news.
    pub poll_pulls: Option<Duration>,
    pub breaker: Breaker,
    /// For the jitter in back-offs.
    pub seed: u64,
}

pub struct Scheduler {
    pub(super) flow: Arc<Flow>,
    pub(super) policies: Vec<Policy>,
    pub(super) scope: Vec<usize>,
    pub(super) watch: bool,
    pub(super) board: Arc<Board>,
    pub(super) picker: Picker,
    pub(super) overlaps: Overlaps,
    pub(super) agents: Agents,
    pub(super) active: BTreeMap<Key, ActiveItem>,
    pub(super) finished: FinishedItems,
    /// `None` unless work lands by pull request.
    pub(super) pulls: Option<PullWatch>,
    pub(super) loops: Vec<LoopLaunches>,
    pub(super) admission: Admission,
    pub(super) questioner: Questioner,
    pub(super) gates: Gates,
    /// What a launch has shown about why the run ends.
    pub(super) cause: Option<Cause>,
    pub(super) now: DateTime<Utc>,
    pub(super) out: Outbox,
    announcer: Announcer,
    wake: Option<DateTime<Utc>>,
    ended: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Gates {
    Unchecked,
    Checking,
    Checked { seen_green: bool },
}

impl Scheduler {
    pub fn new(settings: Settings, board: Arc<Board>, now: DateTime<Utc>) -> Self {
        let Settings { flow, policies, scope, watch, poll_pulls, breaker, seed } = settings;
        let gated = scope.iter().any(|&index| flow.loops[index].gate.is_some());
        Self {
            picker: Picker::new(&board),
            overlaps: Overlaps::default(),
            agents: Agents::default(),
            active: BTreeMap::new(),
            finished: FinishedItems::new(now),
            pulls: poll_pulls.map(|every| PullWatch::new(every, watch, now)),
            loops: vec![LoopLaunches::default(); flow.loops.len()],
            admission: Admission::new(&flow, breaker, seed, now),
            questioner: Questioner::default(),
            gates: if gated { Gates::Unchecked } else { Gates::Checked { seen_green: false } },
            cause: None,
            out: Outbox::default(),
            announcer: Announcer::default(),
            wake: None,
            ended: false,
            flow,
            policies,
            scope,
            watch,
            board,
            now,
        }
    }

    pub fn step(&mut self, now: DateTime<Utc>, input: Input) -> Vec<Action> {
        if self.ended {
            return Vec::new();
        }
        if now < self.now {
            self.clock_set_back(self.now - now);
        }
        self.now = now;
        match input {
            Input::Agents(names) => self.agents.set_wanted(names),
            Input::Stored { board, edited, acked } => self.stored(board, edited, acked),
            Input::Unwritable { problem, unacked } => self.unwritable(&problem, unacked),
            Input::GatesChecked { green } => self.gates = Gates::Checked { seen_green: green },
            Input::BranchChecked { reset_away } => {
                let keys = self.finished.branch_checked(&reset_away);
                self.look_again(keys);
            }
            Input::PullsChecked(news) => {
                self.pulls.iter_mut().for_each(|pulls| pulls.note_poll_ended(now));
                // With only failed items to ask about, the forge may not have been asked at all.
                if news.is_err() || self.board.entries().any(|entry| entry.pull_request().is_some()) {
                    self.note_forge(news.as_ref().err());
                }
                self.look_again(news.unwrap_or_default());
            }
            Input::Claimed(claimed) => self.claimed(claimed),
            Input::Refused(key) => self.refused(key),
            Input::Throttled { key, until, reason } => self.throttled(&key, until, reason),
            Input::Prepared { key, prepared } => self.prepared(&key, *prepared),
            Input::Finished { key, outcome } => self.launch_finished(&key, *outcome),
            Input::Landed { key, landed } => self.landed(&key, landed),
            Input::Proposed { key, progress, proposed } => self.proposed(&key, *progress, proposed),
            Input::Lost(key) => self.lost(&key),
            Input::Answered { key, answer } => self.questioner.take_answer(&key, answer, &mut self.out),
            Input::ResetBreaker => self.admission.set_breaker(Breaker::default(), &mut self.out),
            Input::Stop { now } => self.stop(now),
            Input::Broken(problem) => self.break_down(&problem),
            Input::Tick => {}
        }
        self.advance();
        std::mem::take(&mut self.out.0)
    }

    /// When the scheduler next wants an [`Input::Tick`].
    pub fn wake_at(&self) -> Option<DateTime<Utc>> {
        self.wake
    }

    pub fn board(&self) -> &Arc<Board> {
        &self.board
    }

    pub fn is_winding_down(&self) -> bool {
        self.admission.is_winding_down(self.now)
    }

    /// Names the loops whose questions somebody will answer now.
    pub fn set_attended(&mut self, loops: Vec<usize>) {
        self.questioner.attended = loops;
    }

    /// Moves every wait with the clock, so that none of them grows.
    fn clock_set_back(&mut self, by: TimeDelta) {
        self.picker.clock_set_back(by);
        self.admission.clock_set_back(by);
        self.pulls.iter_mut().for_each(|pulls| pulls.clock_set_back(by));
        for item in self.active.values_mut() {
            item.since -= by;
            if let Awaiting::Closed(Then::Retry(not_before)) = &mut item.awaiting {
                *not_before -= by;
            }
        }
    }

    fn stop(&mut self, now: bool) {
        self.out.emit(EventKind::Stopping { now });
        self.admission.wind_down(Finish::new(RunEnding::Stopped, "stopped by the user"));
        if now {
            self.out.push(Action::CancelAll);
        }
    }

    pub(super) fn break_down(&mut self, problem: &Diagnostic) {
        self.admission.stop_now(Finish::new(RunEnding::Broken, problem.to_string()), &mut self.out);
    }

    /// The forge has answered, or has failed to.
    pub(super) fn note_forge(&mut self, error: Option<&ForgeError>) {
        let Some(pulls) = &mut self.pulls else { return };
        let Some(error) = error else { return pulls.note_answer(self.now, &mut self.out) };
        if let Some(finish) = pulls.note_failure(error, self.now, &mut self.out) {
            self.admission.wind_down(finish);
        }
    }

    /// Whether the run should stay for the forge's answer, and when to ask next.
    fn poll_pulls(&mut self) -> (bool, Option<DateTime<Utc>>) {
        let (Some(watch), None) = (&mut self.pulls, &self.admission.halt) else { return (false, None) };
        let watched = pulls::watched(&self.board, &self.scope);
        let unclaimed = watched.filter(|entry| !self.active.contains_key(&entry.key()));
        (watch.poll(unclaimed, self.active.is_empty(), self.now, &mut self.out), watch.wake_at(self.now))
    }

    fn advance(&mut self) {
        if !self.watch
            && let Some(error) = self.board.errors().first()
        {
            self.admission.wind_down(Finish::new(RunEnding::Broken, error.to_string()));
        }
        self.claim_unfounded();
        let hold = self.start_work();
        self.announce(hold.as_ref());
        let is_asking = self.ask_person();
        let waits_for_a_write = self.active.values().any(|item| matches!(item.awaiting, Awaiting::Closed(_)));
        if waits_for_a_write && self.agents.first_free().is_some() {
            self.out.push(Action::Flush);
        }

        let set_aside = self.picker.next_change(self.now);
        let lifts = if let Some(Hold::Until(until, _)) = &hold { Some(*until) } else { None };
        let deadline = self.admission.budget.deadline().filter(|&deadline| deadline > self.now);
        let checks_branch = self.finished.check_branch(self.active.is_empty(), self.now, &mut self.out);
        let next_check = if self.watch { self.finished.next_check() } else { None };
        let (awaits_forge, next_poll) = self.poll_pulls();
        self.wake = [set_aside, lifts, deadline, next_check, next_poll].into_iter().flatten().min();

        let checks_gates = self.gates == Gates::Checking && self.admission.halt.is_none();
        if !self.active.is_empty() || checks_branch || checks_gates {
            return;
        }
        let outsiders = self.scope.iter().any(|&index| self.board.loops()[index].counts.in_progress > 0);
        let idle = IdleRun {
            board: &self.board,
            scope: &self.scope,
            admission: &self.admission,
            watch: self.watch,
            is_complete: self.scope.iter().all(|&index| self.is_complete(index)),
            more_may_come: set_aside.is_some() || outsiders || is_asking,
            awaits_forge,
            hold,
        };
        if let Some(finish) = idle.ending(self.now) {
            self.ended = true;
            self.out.push(Action::Finish(Finish { cause: self.cause, ..finish }));
        }
    }

    fn announce(&mut self, hold: Option<&Hold>) {
        let pause = match (hold, self.board.errors().first()) {
            (_, Some(error)) if self.watch => Some((error.to_string(), None)),
            (Some(Hold::Until(until, why)), _) => Some((why.clone(), Some(*until))),
            _ => None,
        };
        self.announcer.tell_pause(pause, &mut self.out);
        let counts = self.scope.iter().map(|&index| self.board.loops()[index].counts);
        let held = self.active.keys().filter(|key| !key.is_whole_loop()).count();
        self.announcer.tell_counts(counts, held, &mut self.out);
    }

    /// True while an answer is awaited.
    fn ask_person(&mut self) -> bool {
        let is_halting = self.admission.halt.is_some();
        if self.questioner.is_waiting(&self.board, is_halting, &mut self.out) {
            return true;
        }
        if is_halting || self.admission.budget.reached(self.now, 0).is_some() {
            return false;
        }
        self.questioner.ask_next(&self.board, |key| !self.active.contains_key(key), &mut self.out)
    }
}
