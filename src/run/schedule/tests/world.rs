//! A stand-in for everything around the scheduler, and the audit that ends each history.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::sync::Arc;

use chrono::{DateTime, TimeDelta, Utc};

use super::forge::{POLL, PullRequest};
use super::work::Work;
use crate::model::event::RunEnding;
use crate::model::flow::{Placement, Policy};
use crate::model::item::{Key, State};
use crate::model::job::Progress;
use crate::run::schedule::breaker::Breaker;
use crate::run::schedule::{Input, Scheduler, Settings};
use crate::tasks::board::changes::Change;
use crate::tasks::board::tests::Files;

const FLOW: &str = "version: 2
limits: {launches: 25}
breaker: {no_progress: 1000, same_error: 1000}
loops: {work: {prompt: p.md, tracker: tasks.md, gate: test, allow_skip: true, rounds: 3, KEYS}}";

/// The seeds take these in turn.
const LOOPS: [(&str, Placement); 10] = [
    ("stages: [one, two]", Placement::Worktree),
    ("stages: [{name: red, expect: fail}, green]", Placement::Worktree),
    ("stages: [{name: red, expect: fail}, green], approval: true", Placement::Worktree),
    ("stages: [one, two], approval: true", Placement::Checkout),
    ("before: [{run: make}], after: [{run: make}], approval: true", Placement::Checkout),
    ("stages: [{name: red, expect: fail}, green], review: true", Placement::Worktree),
    ("review: true, approval: true", Placement::Checkout),
    ("pr: item", Placement::Worktree),
    ("pr: item, stages: [{name: red, expect: fail}, green], review: true", Placement::Worktree),
    ("tracked_by: agent, multi_agent: true", Placement::Checkout),
];

/// Nothing in these histories asks for a longer wait, wherever the clock is set.
const LONGEST_WAIT: TimeDelta = TimeDelta::minutes(5);

pub type Tally = BTreeMap<&'static str, u64>;

pub struct World {
    pub random: fastrand::Rng,
    pub now: DateTime<Utc>,
    pub files: Files,
    pub policy: Policy,
    pub claims: BTreeMap<Key, Claim>,
    pub works: Vec<Work>,
    pub pulls: Vec<PullRequest>,
    /// The items that have been fit to tick.
    pub finished: BTreeSet<Key>,
    /// The items whose work is on the branch, each with the run that has recorded it, if any.
    pub landed: BTreeMap<Key, Option<usize>>,
    /// The items whose state a person has changed, and those of them that were reopened.
    pub touched: BTreeSet<Key>,
    pub reopened: BTreeSet<Key>,
    pub reworded: BTreeSet<Key>,
    /// The items that the person last left in the file.
    pub listed: Vec<Key>,
    /// The tracker as it was when an editor opened it.
    pub buffer: Option<String>,
    pub runs: Vec<Run>,
    pub is_calm: bool,
    pub tally: Tally,
    /// Numbers runs and new items.
    pub serial: usize,
    /// Shown if a rule is broken.
    pub story: Vec<String>,
}

#[derive(Default)]
pub struct Claim {
    pub epoch: u64,
    pub holder: Option<usize>,
    pub finished_by: Option<usize>,
    pub progress: Progress,
}

pub struct Run {
    pub number: usize,
    pub scheduler: Scheduler,
    /// The most agents that it has had at once.
    pub agents: usize,
    pub launches: usize,
    /// The epoch of each claim that it believes it holds.
    pub held: BTreeMap<Key, u64>,
    pub writes: Vec<Write>,
    /// The tracker as it last read or wrote it.
    pub seen: String,
    /// Launches and landings under way, and whether each has been cancelled.
    pub running: BTreeMap<Key, (Progress, bool)>,
    pub landing: BTreeMap<Key, (Progress, bool)>,
    /// Those of `running` that are only being prepared.
    pub preparing: BTreeSet<Key>,
    /// What it last saved for each item.
    pub saved: BTreeMap<Key, Progress>,
    /// The answers to its checks of the gate, the branch and the forge, which are on their way.
    pub checks: Vec<Input>,
    /// Silent for so long that others may take its claims.
    pub is_frozen: bool,
    pub ending: Option<RunEnding>,
}

pub struct Write {
    pub key: Key,
    pub epoch: u64,
    pub changes: Vec<Change>,
    pub ack: bool,
}

impl World {
    pub fn new(seed: u64) -> Self {
        let mut random = fastrand::Rng::with_seed(seed);
        let line = |number: usize| match random.usize(..number * 2) {
            need if (1..number).contains(&need) => format!("- [ ] A-{number}: work (depends on A-{need})\n"),
            _ => format!("- [ ] A-{number}: work\n"),
        };
        let (keys, placement) = LOOPS[seed as usize % LOOPS.len()];
        let files = Files::new(&FLOW.replace("KEYS", keys), &[&(1..=8).map(line).collect::<String>()]);
        Self {
            listed: files.board().entries().map(|entry| entry.key()).collect(),
            now: DateTime::UNIX_EPOCH + TimeDelta::days(365),
            policy: files.flow.loops[0].policy(placement),
            claims: BTreeMap::new(),
            works: Vec::new(),
            pulls: Vec::new(),
            finished: BTreeSet::new(),
            reworded: BTreeSet::new(),
            landed: BTreeMap::new(),
            touched: BTreeSet::new(),
            reopened: BTreeSet::new(),
            buffer: None,
            runs: Vec::new(),
            is_calm: false,
            tally: Tally::new(),
            serial: 0,
            story: Vec::new(),
            files,
            random,
        }
    }

    pub fn play(mut self) -> Tally {
        // Rare trouble lets runs get far enough to be hit in their later stages.
        let one_in = [4, 8, 20][self.random.usize(..3)];
        for _ in 0..self.random.usize(50..400) {
            self.runs.retain(|run| run.ending.is_none());
            if self.runs.is_empty() || self.runs.len() == 1 && self.chance(20) {
                self.start();
            }
            let run = self.random.usize(..self.runs.len());
            if self.runs[run].is_frozen {
                self.runs[run].is_frozen = !self.chance(12);
            } else if self.has_pulls() && self.chance(12) {
                self.act_on_the_forge();
            } else if self.chance(one_in) {
                self.make_trouble(run);
            } else {
                self.make_progress(run);
            }
        }
        self.calm_down();
        std::mem::take(&mut self.tally)
    }

    /// With the trouble over, runs have to end by themselves, and a last one has to finish the work.
    fn calm_down(&mut self) {
        self.is_calm = true;
        self.runs.iter_mut().for_each(|run| run.is_frozen = false);
        let mut last = None;
        for _ in 0..20_000 {
            for ended in self.runs.extract_if(.., |run| run.ending.is_some()).collect::<Vec<_>>() {
                let has_question = self.files.board().entries().any(|entry| entry.question().is_some());
                if last == Some(ended.number) && ended.ending != Some(RunEnding::Limit) && !has_question {
                    self.assert_all_heard();
                    if !self.merge_all() {
                        return self.audit(ended.ending);
                    }
                }
            }
            if self.runs.is_empty() {
                while self.answer() {}
                self.start();
                last = Some(self.serial);
            }
            let run = self.random.usize(..self.runs.len());
            self.make_progress(run);
        }
        panic!("the run never ends");
    }

    fn start(&mut self) {
        self.serial += 1;
        let (flow, seed) = (self.files.flow.clone(), self.random.u64(..));
        let settings = Settings {
            flow,
            policies: vec![self.policy],
            scope: vec![0],
            watch: false,
            poll_pulls: self.has_pulls().then_some(POLL),
            breaker: Breaker::default(),
            seed,
        };
        self.runs.push(Run {
            number: self.serial,
            scheduler: Scheduler::new(settings, Arc::new(self.files.write(&[])), self.now),
            agents: 0,
            launches: 0,
            held: BTreeMap::new(),
            writes: Vec::new(),
            seen: self.files.trackers[0].clone(),
            running: BTreeMap::new(),
            landing: BTreeMap::new(),
            preparing: BTreeSet::new(),
            saved: BTreeMap::new(),
            checks: Vec::new(),
            is_frozen: false,
            ending: None,
        });
        self.set_agents(self.runs.len() - 1);
    }

    pub fn set_agents(&mut self, run: usize) {
        let agents = self.random.usize(1..5);
        self.runs[run].agents = self.runs[run].agents.max(agents);
        self.feed(run, Input::Agents((1..=agents).map(|number| format!("agent-{number}")).collect()));
    }

    pub fn feed(&mut self, run: usize, input: Input) {
        let mut inputs = VecDeque::from([input]);
        while let Some(input) = inputs.pop_front() {
            for action in self.runs[run].scheduler.step(self.now, input) {
                inputs.extend(self.perform(run, action));
            }
        }
        let wait = self.runs[run].scheduler.wake_at().map(|time| time - self.now);
        assert!(wait.is_none_or(|wait| wait <= LONGEST_WAIT), "a wait of {wait:?}");
    }

    pub fn has_pulls(&self) -> bool {
        self.files.flow.loops[0].pr.is_some()
    }

    pub fn chance(&mut self, one_in: usize) -> bool {
        self.random.usize(..one_in) == 0
    }

    /// Whether a rare misfortune strikes now.
    pub fn strikes(&mut self, what: &'static str, one_in: usize) -> bool {
        let strikes = !self.is_calm && self.chance(one_in);
        if strikes {
            self.count(what);
        }
        strikes
    }

    pub fn count(&mut self, what: &'static str) {
        *self.tally.entry(what).or_default() += 1;
        self.story.push(what.into());
    }

    pub fn live(&self, number: Option<usize>) -> Option<&Run> {
        self.runs.iter().find(|run| Some(run.number) == number && run.ending.is_none())
    }

    pub fn holds(&self, run: usize, key: &Key) -> bool {
        self.runs[run].held.get(key) == Some(&self.claims[key].epoch)
    }

    fn audit(&self, ending: Option<RunEnding>) {
        let board = self.files.board();
        // Findings come and go with the runs and the buffers.
        let by_hand = |key: &Key| !key.id().starts_with("WORK-");
        let keys: Vec<Key> = board.entries().map(|entry| entry.key()).filter(by_hand).collect();
        assert_eq!(
            keys,
            Vec::from_iter(self.listed.iter().filter(|key| by_hand(key)).cloned()),
            "an item was lost or doubled"
        );
        let due = if board.loops()[0].complete { RunEnding::Complete } else { RunEnding::NeedsPerson };
        assert_eq!(ending, Some(due));
        self.audit_pulls();
        for entry in board.entries() {
            let key = entry.key();
            assert!(!entry.is_ready(), "{key} was left though it is ready");
            let is_ticked = entry.state() == State::Done;
            let agree = match self.policy.placement {
                Placement::Worktree => is_ticked == self.landed.contains_key(&key),
                _ => !is_ticked || self.finished.contains(&key),
            };
            // After a crash, the claim keeps the verdict of an item that has since been held up.
            let is_kept = matches!(entry.state(), State::Waiting | State::Blocked)
                && self.claims.get(&key).is_some_and(|claim| claim.progress.verdict().is_some());
            assert!(agree || is_kept || self.touched.contains(&key), "{key}: tick and branch differ");
        }
    }
}

impl Drop for World {
    fn drop(&mut self) {
        if std::thread::panicking() {
            let recent = &self.story[self.story.len().saturating_sub(400)..];
            eprintln!("{}\n\n{}", recent.join("\n"), self.files.trackers[0]);
        }
    }
}
