//! What comes back to a run, in any order: launches, landings, writes, heartbeats and timers.

use std::sync::Arc;

use chrono::TimeDelta;

use super::world::{World, Write};
use crate::model::diagnostic::Diagnostic;
use crate::model::flow::Role;
use crate::model::item::{Key, NewItem};
use crate::model::job::{AfterPrepare, Conclusion, Outcome, Prepared, Progress};
use crate::model::phase::Phase;
use crate::model::question::QuestionKind;
use crate::model::verdict::Verdict;
use crate::run::schedule::{Input, Landed, SentBack};
use crate::tasks::board::changes::Change;

impl World {
    pub fn make_progress(&mut self, run: usize) {
        self.now += TimeDelta::milliseconds(self.random.i64(0..1500));
        let input = match self.random.usize(..4) {
            0 => self.launch_ends(run),
            1 => self.landing_ends(run),
            2 => self.write(run),
            _ => self.time_passes(run),
        };
        input.into_iter().for_each(|input| self.feed(run, input));
    }

    fn time_passes(&mut self, run: usize) -> Option<Input> {
        if let Some(answer) = self.runs[run].checks.pop() {
            return Some(answer);
        }
        if let Some(key) = self.runs[run].held.keys().find(|key| !self.holds(run, key)) {
            return Some(Input::Lost(key.clone()));
        }
        let wake = self.runs[run].scheduler.wake_at()?;
        if self.is_calm {
            self.now = self.now.max(wake);
        }
        Some(Input::Tick)
    }

    fn write(&mut self, run: usize) -> Option<Input> {
        let writes = std::mem::take(&mut self.runs[run].writes);
        let acks = |writes: &[Write]| -> Vec<Key> {
            writes.iter().filter(|write| write.ack).map(|write| write.key.clone()).collect()
        };
        if self.strikes("full disk", 200) {
            return Some(Input::Unwritable {
                problem: Diagnostic::error("the disk is full"),
                unacked: acks(&writes),
            });
        }
        let (ours, lost): (Vec<_>, Vec<_>) = writes.into_iter().partition(|write| {
            let claim = &self.claims[&write.key];
            claim.epoch == write.epoch && claim.holder.is_some()
        });
        let acked = acks(&ours);
        let edited = self.runs[run].seen != self.files.trackers[0];
        if !edited && ours.is_empty() && lost.is_empty() {
            return None;
        }
        let changes: Vec<_> = ours.into_iter().flat_map(|write| write.changes).collect();
        self.story.push(format!("run {} writes {changes:?}", self.runs[run].number));
        let (before, board) = (self.files.board(), Arc::new(self.files.write(&changes)));
        // A new finding may get the id of one that an old buffer has swept away.
        let added = board.entries().map(|entry| entry.key()).filter(|key| before.entry(key).is_none());
        self.reworded.extend(added);
        self.runs[run].seen = self.files.trackers[0].clone();
        if self.strikes("crash after a write", 40) {
            self.runs.remove(run);
            return None;
        }
        for write in lost {
            // As the dispatcher does, if the item has been claimed anew since.
            if !self.holds(run, &write.key) {
                self.feed(run, Input::Lost(write.key));
            }
        }
        Some(Input::Stored { board, edited, acked })
    }

    fn launch_ends(&mut self, run: usize) -> Option<Input> {
        let key = self.random.choice(self.runs[run].running.keys())?.clone();
        let (mut progress, cancelled) = self.runs[run].running.remove(&key)?;
        if self.runs[run].preparing.remove(&key) {
            let next = self.prepared(&mut progress);
            self.story.push(format!("run {}: {key} is prepared: {next:?}", self.runs[run].number));
            return Some(Input::Prepared { key, prepared: Box::new(Prepared::new(next, progress)) });
        }
        if progress.phase.role() == Role::Reviewer {
            let outcome = Box::new(self.reviewed(&progress));
            self.story
                .push(format!("run {}: {key} is reviewed: {:?}", self.runs[run].number, outcome.conclusion));
            return Some(Input::Finished { key, outcome });
        }
        let gives_verdicts = !self.policy.shares_tracker;
        let conclusion = if cancelled && self.chance(2) {
            self.count("cancelled");
            Conclusion::Cancelled
        } else if self.strikes("gate failed", 7) {
            Conclusion::gate_failed("the gate failed", "")
        } else if self.strikes("question", 14) {
            Conclusion::Question("Which one?".into())
        } else if self.strikes("outage", 14) {
            Conclusion::Outage("down".into())
        } else if self.strikes("usage limit", 14) {
            Conclusion::UsageLimit { until: Some(self.now + TimeDelta::seconds(5)), message: "limit".into() }
        } else if gives_verdicts && self.strikes("again", 10) {
            self.serial += 1;
            progress.items =
                vec![NewItem { title: format!("finding {}", self.serial), ..NewItem::default() }];
            Conclusion::Again
        } else if gives_verdicts && self.strikes("skip", 10) {
            Conclusion::Skipped("covered".into())
        } else {
            Conclusion::Passed
        };
        self.story.push(format!("run {}: {key} ends {conclusion:?}", self.runs[run].number));
        if conclusion == Conclusion::Passed && self.policy.shares_tracker {
            self.count("ticked by its agent");
            self.files
                .write(&[Change::Settle { key: key.clone(), verdict: Verdict::Done { items: Vec::new() } }]);
            self.finished.insert(key.clone());
        }
        let only_tests = self.add_work(&mut progress, &conclusion).only_tests;
        Some(Input::Finished {
            key,
            outcome: Box::new(Outcome { only_tests, ..Outcome::new(conclusion, progress) }),
        })
    }

    /// The progress that comes back is worthless, since nothing of a reviewer's may count.
    fn reviewed(&mut self, progress: &Progress) -> Outcome {
        let ends = |conclusion| Outcome::new(conclusion, Progress::default());
        if self.strikes("review refused", 3) {
            Outcome { summary: "A stub.".into(), ..ends(Conclusion::unfinished("sent back", "")) }
        } else if self.strikes("review failed", 6) {
            ends(Conclusion::unfinished("no reply", ""))
        } else if self.strikes("outage", 14) {
            ends(Conclusion::Outage("down".into()))
        } else {
            self.count("review accepted");
            self.work(progress).unwrap().is_accepted = true;
            ends(Conclusion::Passed)
        }
    }

    fn prepared(&mut self, progress: &mut Progress) -> AfterPrepare {
        if self.strikes("consent", 10) {
            AfterPrepare::Concluded(Conclusion::Question(QuestionKind::Consent.ask("May I?")))
        } else if matches!(progress.phase, Phase::Finishing(_)) {
            self.count("last steps");
            self.work(progress).unwrap().has_had_last_steps = true;
            AfterPrepare::Finished
        } else if self.strikes("verified without a launch", 8) {
            self.add_work(progress, &Conclusion::Passed);
            AfterPrepare::Concluded(Conclusion::Passed)
        } else {
            AfterPrepare::Launch
        }
    }

    fn landing_ends(&mut self, run: usize) -> Option<Input> {
        let key = self.random.choice(self.runs[run].landing.keys())?.clone();
        let (mut progress, cancelled) = self.runs[run].landing.remove(&key)?;
        let landed = if !self.holds(run, &key) {
            self.feed(run, Input::Lost(key.clone()));
            Landed::Cancelled
        } else if cancelled && self.chance(2) {
            Landed::Cancelled
        } else if self.has_pulls() {
            let proposed = self.propose(run, &key, &mut progress)?;
            self.story.push(format!("run {}: {key} proposed: {proposed:?}", self.runs[run].number));
            return Some(Input::Proposed { key, progress: Box::new(progress), proposed });
        } else if self.strikes("sent back", 6) {
            let base = if self.strikes("lost a race", 2) { "tip" } else { "base" };
            let (base, head, reason) = (base.into(), "merged".into(), "the gate fails".into());
            Landed::SentBack(SentBack { base, head, conflicts: Vec::new(), reason, detail: String::new() })
        } else if self.strikes("obstructed", 20) {
            Landed::Obstructed("a file is in the way".into())
        } else {
            self.note_landed(&key, &progress);
            progress.phase.set_commit(Some("tip".into()));
            self.claims.get_mut(&key)?.progress = progress;
            if self.strikes("crash after landing", 10) {
                self.runs.remove(run);
                return None;
            }
            Landed::Yes { commit: Some("tip".into()) }
        };
        self.story.push(format!("run {}: {key} landing {landed:?}", self.runs[run].number));
        Some(Input::Landed { key, landed })
    }
}
