//! The state of a run, and how each event changes it.

use std::collections::{BTreeMap, BTreeSet, HashMap, VecDeque};
use std::time::Duration;

use chrono::{DateTime, Utc};
use serde::Serialize;

use super::history::{GateRun, History};
use super::spend::Spend;
use crate::model::event::{
    BreakerState, Event, EventKind, Invocation, LaunchEnding, Level, LimitInForce, RunEnding, SandboxInForce,
};
use crate::model::item::{Counts, Holder, Key, State};
use crate::model::launch::LaunchRecord;
use crate::model::text;

const NOTICES_KEPT: usize = 200;
const HOSTS_KEPT: usize = 50;

const GATE_OUTPUT_KEPT: usize = 16 * 1024;

#[derive(Clone, Debug, Default, Serialize)]
pub struct RunView {
    pub run: String,
    pub flow: String,
    pub status: Status,
    pub holder: Option<Holder>,
    pub invocation: Option<Invocation>,
    pub started: DateTime<Utc>,
    /// When the latest event happened.
    pub updated: DateTime<Utc>,
    pub loops: Vec<String>,
    pub branch: Option<String>,
    /// How many agents may work at once.
    pub agents: usize,
    pub limits: Vec<LimitInForce>,
    pub sandbox: Vec<SandboxInForce>,
    /// The hosts that the strict sandbox refused, each with the event that first told of it.
    #[serde(skip)]
    pub refused_hosts: BTreeMap<String, u64>,
    pub counts: Counts,
    /// Items that this run finished.
    pub done: usize,
    pub spend: Spend,
    pub pause: Option<Pause>,
    pub breaker: Breaker,
    pub stopping: bool,
    pub finish: Option<Finish>,
    /// The latest ones, oldest first.
    pub notices: VecDeque<Notice>,
    pub launches: Vec<LaunchRecord>,
    pub gates: Vec<GateRun>,
    /// In the order in which the run first touched them.
    pub items: Vec<History>,
    #[serde(skip)]
    launch_at: HashMap<u64, usize>,
    #[serde(skip)]
    item_at: HashMap<Key, usize>,
    #[serde(skip)]
    open: BTreeSet<usize>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "snake_case")]
pub enum Status {
    /// It has not finished, and its process cannot be checked from here.
    #[default]
    Unknown,
    Running,
    Finished,
    /// Its process went without a last word.
    Dead,
}

#[derive(Clone, Debug, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct Pause {
    pub reason: String,
    #[cfg_attr(test, ts(type = "string | null"))]
    pub until: Option<DateTime<Utc>>,
}

#[derive(Clone, Debug, Default, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct Breaker {
    pub state: BreakerState,
    pub reason: String,
}

#[derive(Clone, Debug, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct Finish {
    pub ending: RunEnding,
    pub exit_code: u8,
    pub reason: String,
}

#[derive(Clone, Debug, Serialize)]
pub struct Notice {
    pub at: DateTime<Utc>,
    pub level: Level,
    pub text: String,
}

impl RunView {
    /// Takes constant time, and accepts any order of events, since a damaged journal has gaps.
    pub fn apply(&mut self, event: &Event) {
        if self.run.is_empty() {
            self.run = event.run.clone();
            self.started = event.at;
        }
        self.updated = self.updated.max(event.at);
        match &event.kind {
            EventKind::RunStarted { flow, loops, agents, holder, limits, branch, invocation } => {
                self.flow = flow.clone();
                self.loops = loops.clone();
                self.agents = *agents;
                self.limits = limits.clone();
                self.branch = branch.clone();
                self.invocation = invocation.clone();
                self.holder = Some(holder.clone());
                self.status = Status::Running;
            }
            EventKind::Sandbox { levels } => self.sandbox.clone_from(levels),
            EventKind::HostsRefused { hosts } => {
                for host in hosts.iter().take(HOSTS_KEPT.saturating_sub(self.refused_hosts.len())) {
                    self.refused_hosts.entry(host.clone()).or_insert(event.seq);
                }
            }
            EventKind::Notice { level, text } => {
                if self.notices.len() == NOTICES_KEPT {
                    self.notices.pop_front();
                }
                self.notices.push_back(Notice { at: event.at, level: *level, text: text.clone() });
            }
            EventKind::Progress { counts } => self.counts = *counts,
            EventKind::LaunchStarted { .. } => self.start_launch(event),
            EventKind::LaunchPlaced { launch, .. } | EventKind::Activity { launch, .. } => {
                if let Some(&index) = self.launch_at.get(launch) {
                    self.launches[index].apply(event);
                }
            }
            EventKind::LaunchFinished { launch, usage, .. } => {
                self.spend.add(usage);
                if let Some(&index) = self.launch_at.get(launch) {
                    self.open.remove(&index);
                    self.launches[index].apply(event);
                    self.touch(&self.launches[index].item.clone()).spend.add(usage);
                }
            }
            &EventKind::GateFinished {
                ref items,
                launch,
                place,
                passed,
                expected_to_fail,
                millis,
                ref output,
            } => {
                let (index, output) = (self.gates.len(), text::abridge(output, GATE_OUTPUT_KEPT));
                self.gates.push(GateRun {
                    at: event.at,
                    launch,
                    place,
                    passed,
                    expected_to_fail,
                    millis,
                    output,
                });
                items.iter().for_each(|item| self.touch(item).gates.push(index));
            }
            EventKind::Landed { item, commit } => self.touch(item).commits.push(commit.clone()),
            EventKind::Proposed { item, url, .. } => self.touch(item).pull_request = Some(url.clone()),
            EventKind::SentBack { item, reason } => self.touch(item).sent_back.push(reason.clone()),
            EventKind::ItemFinished { item, title, state, reason, branch, evidence } => {
                self.settle(item, Some(*state));
                let history = self.touch(item);
                history.evidence.clone_from(evidence);
                history.title = title.clone();
                history.reason = reason.clone();
                history.branch = branch.clone();
            }
            EventKind::ItemsAdded { from, items } => self.touch(from).added.extend_from_slice(items),
            EventKind::Decision { item, text, .. } => self.touch(item).decisions.push(text.clone()),
            EventKind::Paused { reason, until } => {
                self.pause = Some(Pause { reason: reason.clone(), until: *until })
            }
            EventKind::Resumed => self.pause = None,
            EventKind::Breaker { state, reason } => {
                self.breaker = Breaker { state: *state, reason: reason.clone() }
            }
            EventKind::AgentsChanged { agents } => self.agents = *agents,
            EventKind::Stopping { .. } => self.stopping = true,
            EventKind::RunFinished { ending, exit_code, reason } => {
                self.finish = Some(Finish { ending: *ending, exit_code: *exit_code, reason: reason.clone() });
                self.close(Status::Finished, "the run ended first");
            }
            EventKind::Unknown => {}
        }
    }

    /// Goes on with a `later` run, whose launches are numbered after these. The result ends as that did.
    pub fn absorb(&mut self, later: &Self) {
        let earlier = std::mem::replace(self, later.clone());
        if earlier.run.is_empty() {
            return;
        }
        let last_number = earlier.launches.iter().map(|launch| launch.launch).max().unwrap_or(0);
        let (launches_before, gates_before) = (earlier.launches.len(), earlier.gates.len());
        for launch in &mut self.launches {
            launch.launch = launch.launch.saturating_add(last_number);
        }
        for gate in &mut self.gates {
            gate.launch = gate.launch.map(|number| number.saturating_add(last_number));
        }
        self.launches.splice(..0, earlier.launches);
        self.gates.splice(..0, earlier.gates);
        self.launch_at = self.launches.iter().enumerate().map(|(index, it)| (it.launch, index)).collect();
        self.open = later.open.iter().map(|index| index + launches_before).collect();
        self.items = earlier.items;
        self.item_at = earlier.item_at;
        for history in &later.items {
            self.touch(&history.item).absorb(history, launches_before, gates_before);
        }
        self.started = earlier.started;
        self.spend.absorb(&earlier.spend);
        self.branch = self.branch.take().or(earlier.branch);
        self.loops.extend(earlier.loops.into_iter().filter(|key| !later.loops.contains(key)));
        self.count_done();
    }

    pub fn count_done(&mut self) {
        let is_done = |it: &&History| it.state == Some(State::Done) && !it.item.is_whole_loop();
        self.done = self.items.iter().filter(is_done).count();
    }

    /// Takes in what `process::is_alive` says of the holder. Only a journal's reader needs this.
    pub fn observe_holder(&mut self, alive: Option<bool>) {
        match alive {
            _ if self.is_over() => {}
            Some(true) => self.status = Status::Running,
            Some(false) => self.close(Status::Dead, "the run died"),
            None => self.status = Status::Unknown,
        }
    }

    fn close(&mut self, status: Status, reason: &str) {
        self.status = status;
        self.pause = None;
        self.stopping = false;
        self.counts.pending =
            self.counts.pending.saturating_add(std::mem::take(&mut self.counts.in_progress));
        for index in std::mem::take(&mut self.open) {
            let launch = &mut self.launches[index];
            let millis = launch.elapsed(self.updated).as_millis() as u64;
            launch.finish(self.updated, LaunchEnding::Cancelled, reason, millis);
            // Whatever it spent was never reported.
            let (item, usage) = (launch.item.clone(), launch.usage);
            self.spend.add(&usage);
            self.touch(&item).spend.add(&usage);
        }
    }

    fn start_launch(&mut self, event: &Event) {
        let Some(launch) = LaunchRecord::started_by(event) else { return };
        let index = self.launches.len();
        self.settle(&launch.item, None);
        let history = self.touch(&launch.item);
        history.launches.push(index);
        history.title = launch.title.clone();
        history.reason = String::new();
        self.launch_at.insert(launch.launch, index);
        self.open.insert(index);
        self.launches.push(launch);
    }

    fn settle(&mut self, item: &Key, state: Option<State>) {
        let was = std::mem::replace(&mut self.touch(item).state, state);
        let counts = |state| usize::from(state == Some(State::Done) && !item.is_whole_loop());
        self.done = self.done + counts(state) - counts(was);
    }

    fn touch(&mut self, item: &Key) -> &mut History {
        let index = self.item_at.get(item).copied().unwrap_or_else(|| {
            self.item_at.insert(item.clone(), self.items.len());
            self.items.push(History::new(item.clone()));
            self.items.len() - 1
        });
        &mut self.items[index]
    }

    pub fn is_over(&self) -> bool {
        matches!(self.status, Status::Finished | Status::Dead)
    }

    pub fn launch(&self, number: u64) -> Option<&LaunchRecord> {
        self.launch_at.get(&number).map(|&index| &self.launches[index])
    }

    pub fn history(&self, item: &Key) -> Option<&History> {
        self.item_at.get(item).map(|&index| &self.items[index])
    }

    pub fn launches_of<'a>(
        &'a self,
        history: &'a History,
    ) -> impl DoubleEndedIterator<Item = &'a LaunchRecord> {
        history.launches.iter().map(|&index| &self.launches[index])
    }

    pub fn gates_of<'a>(&'a self, history: &'a History) -> impl DoubleEndedIterator<Item = &'a GateRun> {
        history.gates.iter().map(|&index| &self.gates[index])
    }

    /// The launches under way, in the order of their agents.
    pub fn working(&self) -> Vec<&LaunchRecord> {
        let mut working: Vec<_> = self.open.iter().map(|&index| &self.launches[index]).collect();
        working.sort_by_key(|launch| text::natural(&launch.agent));
        working
    }

    pub fn limit(&self, name: &str) -> Option<f64> {
        self.limits.iter().find(|limit| limit.name == name).map(|limit| limit.value)
    }

    /// `now`, or the last moment that is known of a run that no longer goes on.
    pub fn clock(&self, now: DateTime<Utc>) -> DateTime<Utc> {
        if self.status == Status::Running { now.max(self.updated) } else { self.updated }
    }

    pub fn elapsed(&self, now: DateTime<Utc>) -> Duration {
        text::between(self.started, self.clock(now))
    }
}
