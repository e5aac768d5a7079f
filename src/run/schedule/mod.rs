//! Decides what a run does next. It has no files, processes or clock: the dispatcher tells it
//! what happened and the time, and carries out the actions that it returns.

mod approval;
pub mod breaker;
mod budget;
mod ending;
mod judge;
mod lifecycle;
mod message;
mod picker;
mod providers;
mod questions;
mod results;
mod starting;

#[cfg(test)]
mod tests;

use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::Arc;

use chrono::{DateTime, TimeDelta, Utc};

pub use self::budget::limits_in_force;
pub use self::message::{Action, Claimed, Input, Landed, Launch};
pub use self::results::{DENIED, ONLY_TESTS};

use self::breaker::Breaker;
use self::budget::Budget;
use self::picker::Picker;
use self::providers::Providers;
use self::questions::Questioner;
use crate::model::event::{EventKind, Level, RunEnding};
use crate::model::flow::{Flow, Loop};
use crate::model::item::{Counts, Key};
use crate::model::job::Progress;
use crate::tasks::board::Board;

pub struct Settings {
    pub flow: Arc<Flow>,
    /// The loops to run, as positions in the flow.
    pub scope: Vec<usize>,
    /// Wait for new items instead of ending.
    pub watch: bool,
    pub breaker: Breaker,
    /// For the jitter in back-offs.
    pub seed: u64,
}

pub struct Scheduler {
    flow: Arc<Flow>,
    scope: Vec<usize>,
    watch: bool,
    board: Arc<Board>,
    picker: Picker,
    slots: Vec<AgentSlot>,
    /// The items whose claims this run holds or is taking.
    active: BTreeMap<Key, Active>,
    /// The items that this run closed.
    finished: HashSet<Key>,
    /// The launches of each item that its agent has yet to tick, over all of its attempts.
    unticked: HashMap<Key, u64>,
    turns: Vec<LoopLaunches>,
    budget: Budget,
    breaker: Breaker,
    providers: Providers,
    questioner: Questioner,
    gates: Gates,
    /// Once set, nothing starts, and the run ends this way when nothing is left running.
    halt: Option<(RunEnding, String)>,
    /// The hourly cap that was met, and when it lifts.
    throttle: Option<(DateTime<Utc>, String)>,
    paused: Option<String>,
    counts: Option<Counts>,
    now: DateTime<Utc>,
    wake: Option<DateTime<Utc>>,
    actions: Vec<Action>,
    ended: bool,
}

/// An agent: a slot that runs one launch at a time.
struct AgentSlot {
    name: String,
    busy: bool,
    /// False once the user has asked for fewer agents.
    wanted: bool,
    /// The group of its last item.
    group: Option<String>,
    /// Its last launch was over before anyone could have read its claim.
    quick: bool,
}

struct Active {
    loop_index: usize,
    slot: Option<usize>,
    phase: Phase,
    progress: Progress,
    /// It may overlap with others in a file that uses `[P]`.
    parallel: bool,
    /// What the user did to its line while it ran.
    edit: Option<HandEdit>,
    /// A position among the loop's agent and its fallbacks.
    provider: usize,
    /// The errand before its next launch is done.
    briefed: bool,
    /// The titles of its open steps at its first launch. One that is added later is not part of this work.
    steps: Option<HashSet<String>>,
    launches: u64,
    since: DateTime<Utc>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Phase {
    Claiming,
    /// Waits until the tracker shows the claim, and so is known to be current.
    Showing,
    Running,
    Landing,
    /// Waits until the tracker shows the result; the claim is then given up.
    Closing(Then),
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Then {
    Recorded,
    /// Ready again at once, in its usual place.
    Ready,
    /// Ready again behind fresh items, and not before this time.
    Retry(DateTime<Utc>),
}

#[derive(Clone, Copy, PartialEq)]
enum HandEdit {
    Dropped,
    /// Ticked in the shared checkout, perhaps by the agent, so the gate still has a say.
    Ticked,
}

/// This run's launches of one loop. All but the first field are for launches that are given no item.
#[derive(Clone, Default)]
struct LoopLaunches {
    launches: u64,
    /// How often the loop has been finished; work from a later loop can reopen it.
    passes: u32,
    /// The launch under way began with no open item.
    looks: bool,
    since_tick: u64,
    closed: usize,
    test_only: u32,
    finished: bool,
}

#[derive(Clone, Copy, PartialEq)]
enum Gates {
    Unchecked,
    Checking,
    Checked { seen_green: bool },
}

impl Scheduler {
    pub fn new(settings: Settings, board: Arc<Board>, now: DateTime<Utc>) -> Self {
        let Settings { flow, scope, watch, breaker, seed } = settings;
        let gated = scope.iter().any(|&index| flow.loops[index].gate.is_some());
        Self {
            picker: Picker::new(&board),
            turns: vec![LoopLaunches::default(); flow.loops.len()],
            budget: Budget::new(flow.limits.clone(), now),
            providers: Providers::new(seed),
            gates: if gated { Gates::Unchecked } else { Gates::Checked { seen_green: false } },
            questioner: Questioner::default(),
            slots: Vec::new(),
            active: BTreeMap::new(),
            finished: HashSet::new(),
            unticked: HashMap::new(),
            halt: None,
            throttle: None,
            paused: None,
            counts: None,
            wake: None,
            actions: Vec::new(),
            ended: false,
            flow,
            scope,
            watch,
            board,
            breaker,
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
        (self.now, self.wake) = (now, None);
        match input {
            Input::Agents(names) => self.slot(names),
            Input::Stored { board, edited, acked } => self.stored(board, edited, acked),
            Input::Unwritable { reason, unacked } => self.unwritable(reason, unacked),
            Input::GatesChecked { green } => self.gates = Gates::Checked { seen_green: green },
            Input::Claimed(claimed) => self.claimed(claimed),
            Input::Refused(key) => self.refused(key),
            Input::Throttled { key, until, reason } => self.throttled(&key, until, reason),
            Input::Finished { key, outcome } => self.launch_finished(&key, *outcome),
            Input::Landed { key, landed } => self.landed(&key, landed),
            Input::Lost(key) => self.lost(&key),
            Input::ResetBreaker => self.set_breaker(Breaker::default()),
            Input::Stop { now } => {
                self.emit(EventKind::Stopping { now });
                self.halt(RunEnding::Stopped, "stopped by the user".into(), now);
            }
            Input::Broken(reason) => self.halt(RunEnding::Broken, reason, true),
            Input::Answered { key, answer } => self.answered(key, answer),
            Input::Prepared { key, prepared } => self.prepared(&key, *prepared),
            Input::Tick => {}
        }
        self.advance();
        std::mem::take(&mut self.actions)
    }

    /// When the scheduler next wants an [`Input::Tick`].
    pub fn wake_at(&self) -> Option<DateTime<Utc>> {
        self.wake
    }

    pub fn board(&self) -> &Arc<Board> {
        &self.board
    }

    /// Moves every wait with the clock, so that none of them grows.
    fn clock_set_back(&mut self, by: TimeDelta) {
        self.picker.clock_set_back(by);
        self.providers.clock_set_back(by);
        self.throttle.iter_mut().for_each(|(until, _)| *until -= by);
        for active in self.active.values_mut() {
            active.since -= by;
            if let Phase::Closing(Then::Retry(not_before)) = &mut active.phase {
                *not_before -= by;
            }
        }
    }

    fn slot(&mut self, names: Vec<String>) {
        self.slots.iter_mut().for_each(|slot| slot.wanted = names.contains(&slot.name));
        for name in names {
            if self.slots.iter().all(|slot| slot.name != name) {
                self.slots.push(AgentSlot { name, busy: false, wanted: true, group: None, quick: false });
            }
        }
    }

    fn halt(&mut self, ending: RunEnding, reason: String, at_once: bool) {
        self.halt.get_or_insert((ending, reason));
        if at_once {
            self.actions.push(Action::CancelAll);
        }
    }

    fn set_breaker(&mut self, breaker: Breaker) {
        if breaker.state != self.breaker.state {
            self.emit(EventKind::Breaker { state: breaker.state, reason: breaker.reason.clone() });
        }
        if breaker != self.breaker {
            self.actions.push(Action::SaveBreaker(breaker.clone()));
            self.breaker = breaker;
        }
    }

    fn wake_by(&mut self, time: DateTime<Utc>) {
        self.wake = Some(self.wake.map_or(time, |wake| wake.min(time)));
    }

    fn emit(&mut self, kind: EventKind) {
        self.actions.push(Action::Emit(kind));
    }

    fn warn(&mut self, text: String) {
        self.emit(EventKind::Notice { level: Level::Warning, text });
    }
}

/// In one checkout, a gate would judge everybody's half-done work at once.
pub fn takes_turns(spec: &Loop) -> bool {
    !spec.worktree.isolated && spec.gate.is_some()
}
