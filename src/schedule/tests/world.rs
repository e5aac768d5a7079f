//! A stand-in for everything around the scheduler, which checks the rules as it goes.

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;

use chrono::{DateTime, TimeDelta, Utc};

use crate::board::books::Change;
use crate::board::tests::Files;
use crate::event::RunEnding;
use crate::job::{Key, State};
use crate::schedule::breaker::Breaker;
use crate::schedule::{Action, Claimed, Input, Landed, Scheduler, Settings};
use crate::work::{Conclusion, Outcome, Progress, Verdict};

const FLOW: &str = "version: 2
limits: {launches: 25}
breaker: {no_progress: 1000, same_error: 1000}
loops: {work: {prompt: p.md, tracker: tasks.md, stages: [one, two], gate: test}}";

pub struct World {
    random: fastrand::Rng,
    now: DateTime<Utc>,
    files: Files,
    claims: BTreeMap<Key, Claim>,
    /// How often each item's work reached the branch.
    landed: BTreeMap<Key, u32>,
    /// The items that a person has ticked, skipped or deleted.
    touched: Vec<Key>,
    added: usize,
    runs: Vec<Run>,
    started: usize,
}

#[derive(Default)]
struct Claim {
    holder: Option<usize>,
    finished_by: Option<usize>,
    progress: Progress,
}

struct Run {
    number: usize,
    scheduler: Scheduler,
    agents: usize,
    launches: usize,
    writes: Vec<(Vec<Change>, Option<Key>)>,
    /// Launches and landings under way, and whether each has been cancelled.
    running: BTreeMap<Key, (Progress, bool)>,
    landing: BTreeMap<Key, (Progress, bool)>,
    checking: bool,
    ending: Option<RunEnding>,
}

impl World {
    pub fn new(seed: u64) -> Self {
        let mut random = fastrand::Rng::with_seed(seed);
        let line = |number: usize| match random.usize(..number * 2) {
            need if (1..number).contains(&need) => format!("- [ ] A-{number}: work (depends on A-{need})\n"),
            _ => format!("- [ ] A-{number}: work\n"),
        };
        let text: String = (1..=8).map(line).collect();
        Self {
            files: Files::new(FLOW, &[&text]),
            now: DateTime::UNIX_EPOCH + TimeDelta::days(365),
            claims: BTreeMap::new(),
            landed: BTreeMap::new(),
            touched: Vec::new(),
            added: 0,
            runs: Vec::new(),
            started: 0,
            random,
        }
    }

    pub fn play(mut self) {
        for _ in 0..self.random.usize(50..300) {
            self.runs.retain(|run| run.ending.is_none());
            if self.runs.is_empty() || self.runs.len() == 1 && self.random.usize(..20) == 0 {
                self.start();
            }
            let run = self.random.usize(..self.runs.len());
            match self.random.usize(..100) {
                0..3 => drop(self.runs.remove(run)),
                3..6 => self.edit_by_hand(),
                6..8 => self.now += TimeDelta::minutes(self.random.i64(-120..120)),
                8 => {
                    let now = self.random.bool();
                    self.feed(run, Input::Stop { now });
                }
                _ => self.something_happens(run, true),
            }
        }
        // With the trouble over, runs have to come to an end by themselves.
        for _ in 0..20_000 {
            let last = self.runs.pop_if(|run| run.ending.is_some()).and_then(|run| run.ending);
            if matches!(last, Some(RunEnding::Complete | RunEnding::NeedsPerson))
                && self.started == usize::MAX
            {
                return self.audit(last == Some(RunEnding::Complete));
            }
            if self.runs.is_empty() {
                self.started = usize::MAX - 1;
                self.claims.values_mut().for_each(|claim| (claim.holder, claim.finished_by) = (None, None));
                self.start();
            }
            let run = self.random.usize(..self.runs.len());
            self.something_happens(run, false);
        }
        panic!("the run never ends:\n{}", self.files.trackers[0]);
    }

    fn start(&mut self) {
        self.started += 1;
        let flow = self.files.flow.clone();
        let settings = Settings {
            flow,
            scope: vec![0],
            watch: false,
            breaker: Breaker::default(),
            seed: self.random.u64(..),
        };
        let agents = self.random.usize(1..5);
        self.runs.push(Run {
            number: self.started,
            scheduler: Scheduler::new(settings, Arc::new(self.files.write(&[])), self.now),
            agents,
            launches: 0,
            writes: Vec::new(),
            running: BTreeMap::new(),
            landing: BTreeMap::new(),
            checking: false,
            ending: None,
        });
        self.feed(self.runs.len() - 1, Input::Agents((1..=agents).map(|n| format!("agent-{n}")).collect()));
    }

    fn edit_by_hand(&mut self) {
        let board = self.files.board();
        let entries: Vec<_> = board.entries().collect();
        let entry = entries[self.random.usize(..entries.len())];
        let line = format!("{}: ", entry.id());
        let text = &mut self.files.trackers[0];
        match self.random.usize(..3) {
            0 => {
                self.added += 1;
                text.push_str(&format!("- [ ] B-{}: more\n", self.added));
            }
            1 => {
                *text = text.replace(&format!("- [ ] {line}"), &format!("- [x] {line}"));
                self.touched.push(entry.key());
            }
            _ if entry.question().is_some() => {
                self.files.write(&[Change::Answer { key: entry.key(), text: "yes".into() }]);
            }
            _ => {}
        }
    }

    fn something_happens(&mut self, run: usize, may_fail: bool) {
        self.now += TimeDelta::milliseconds(self.random.i64(..1500).rem_euclid(1500));
        let input = match self.random.usize(..4) {
            0 => self.launch_ends(run, may_fail),
            1 => self.landing_ends(run, may_fail),
            2 => {
                let (changes, acks): (Vec<_>, Vec<_>) =
                    std::mem::take(&mut self.runs[run].writes).into_iter().unzip();
                let board = Arc::new(self.files.write(&changes.concat()));
                // A crash just after the write, before anything hears of it.
                if may_fail && self.random.usize(..30) == 0 {
                    return drop(self.runs.remove(run));
                }
                Some(Input::Stored { board, edited: true, acked: acks.into_iter().flatten().collect() })
            }
            _ if std::mem::take(&mut self.runs[run].checking) => Some(Input::GatesChecked { green: true }),
            _ => self.runs[run].scheduler.wake_at().map(|time| {
                if !may_fail {
                    self.now = self.now.max(time);
                }
                Input::Tick
            }),
        };
        input.into_iter().for_each(|input| self.feed(run, input));
    }

    fn launch_ends(&mut self, run: usize, may_fail: bool) -> Option<Input> {
        let key = self.random.choice(self.runs[run].running.keys())?.clone();
        let (mut progress, cancelled) = self.runs[run].running.remove(&key)?;
        let conclusion = match if may_fail { self.random.usize(..14) } else { 99 } {
            _ if cancelled => Conclusion::Cancelled,
            0 | 1 => Conclusion::gate_failed("the gate failed", ""),
            2 => Conclusion::Question("Which one?".into()),
            3 => Conclusion::Outage("down".into()),
            4 => Conclusion::UsageLimit {
                until: Some(self.now + TimeDelta::seconds(5)),
                message: "limit".into(),
            },
            _ => {
                (progress.base, progress.head) = (Some("base".into()), Some("head".into()));
                Conclusion::Passed
            }
        };
        Some(Input::Finished { key, outcome: Box::new(Outcome::new(conclusion, progress)) })
    }

    fn landing_ends(&mut self, run: usize, may_fail: bool) -> Option<Input> {
        let key = self.random.choice(self.runs[run].landing.keys())?.clone();
        let (progress, cancelled) = self.runs[run].landing.remove(&key)?;
        if cancelled {
            return Some(Input::Landed { key, landed: Landed::Cancelled });
        }
        if may_fail && self.random.usize(..6) == 0 {
            let (base, head, reason) = ("tip".into(), "merged".into(), "conflict".into());
            let landed =
                Landed::SentBack { base, head, conflicts: Vec::new(), reason, detail: String::new() };
            return Some(Input::Landed { key, landed });
        }
        self.claims.get_mut(&key)?.progress = Progress { landing: Some("tip".into()), ..progress };
        *self.landed.entry(key.clone()).or_default() += 1;
        // A crash between moving the branch and the tick.
        if may_fail && self.random.usize(..10) == 0 {
            self.runs.remove(run);
            return None;
        }
        Some(Input::Landed { key, landed: Landed::Yes { commit: Some("tip".into()) } })
    }

    fn feed(&mut self, run: usize, input: Input) {
        let mut inputs = VecDeque::from([input]);
        while let Some(input) = inputs.pop_front() {
            for action in self.runs[run].scheduler.step(self.now, input) {
                inputs.extend(self.perform(run, action));
            }
        }
    }

    fn perform(&mut self, index: usize, action: Action) -> Option<Input> {
        let number = self.runs[index].number;
        let live: Vec<usize> =
            self.runs.iter().filter(|run| run.ending.is_none()).map(|run| run.number).collect();
        let run = &mut self.runs[index];
        match action {
            Action::CheckGates => run.checking = true,
            Action::Claim { key, .. } => {
                let used = self.claims.contains_key(&key);
                let claim = self.claims.entry(key.clone()).or_default();
                assert_ne!(claim.holder, Some(number), "{key} is claimed twice by one run");
                if claim
                    .holder
                    .or(claim.finished_by)
                    .is_some_and(|other| other != number && live.contains(&other))
                {
                    return Some(Input::Refused(key));
                }
                let undone = claim.finished_by == Some(number);
                if claim.finished_by.take().is_some() && !undone {
                    claim.progress = Progress::default();
                }
                if claim.progress.landing.take().is_some() {
                    claim.progress.head = None;
                }
                claim.holder = Some(number);
                return Some(Input::Claimed(Claimed {
                    key,
                    progress: Box::new(claim.progress.clone()),
                    used,
                    undone,
                }));
            }
            Action::Write { key, changes, ack } => {
                assert_eq!(self.claims[&key].holder, Some(number), "{key} is written without its claim");
                run.writes.push((changes, ack.then_some(key)));
            }
            Action::Save { key, progress } => self.claims.get_mut(&key)?.progress = *progress,
            Action::Launch(launch) => {
                let key = launch.key;
                assert_eq!(self.claims[&key].holder, Some(number), "{key} is launched without its claim");
                assert!(!self.landed.contains_key(&key), "{key} is launched again after it landed");
                assert!(launch.progress.failures < 3, "{key} is launched with no attempts left");
                let board = self.files.board();
                assert!(
                    board.entry(&key)?.needs().all(|need| need.state().is_closed()),
                    "{key} starts too early"
                );
                assert!(
                    run.running.insert(key, (launch.progress, false)).is_none(),
                    "an item has two launches"
                );
                run.launches += 1;
                assert!(run.running.len() <= run.agents && run.launches <= 25, "a limit does not hold");
            }
            Action::Land { key, progress, .. } => {
                assert!(matches!(progress.verdict, Some(Verdict::Done { .. })) && progress.stage == 1);
                run.landing.insert(key, (*progress, false));
            }
            Action::Release { key, progress, recorded } => {
                assert!(
                    !run.running.contains_key(&key) && !run.landing.contains_key(&key),
                    "{key} is released at work"
                );
                self.claims.insert(
                    key,
                    Claim { holder: None, finished_by: recorded.then_some(number), progress: *progress },
                );
            }
            Action::Cancel(key) => {
                run.running
                    .get_mut(&key)
                    .into_iter()
                    .chain(run.landing.get_mut(&key))
                    .for_each(|work| work.1 = true);
            }
            Action::CancelAll => {
                run.running.values_mut().chain(run.landing.values_mut()).for_each(|work| work.1 = true)
            }
            Action::Finish { ending, .. } => {
                assert!(
                    self.claims.values().all(|claim| claim.holder != Some(number)),
                    "a claim outlives its run"
                );
                run.ending = Some(ending);
            }
            _ => {}
        }
        None
    }

    fn audit(&self, complete: bool) {
        let board = self.files.board();
        assert_eq!(board.entries().count(), 8 + self.added, "an item was lost");
        assert_eq!(complete, board.loops()[0].complete);
        for entry in board.entries() {
            let (key, landings) = (entry.key(), self.landed.get(&entry.key()).copied().unwrap_or(0));
            assert!(landings <= 1, "{key} landed {landings} times");
            assert!(!entry.is_ready(), "{key} was left though it is ready");
            assert!(
                self.touched.contains(&key) || (entry.state() == State::Done) == (landings == 1),
                "{key}: tick and branch differ"
            );
        }
    }
}
