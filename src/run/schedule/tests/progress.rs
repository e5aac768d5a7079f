//! What comes back to a run, in any order: launches, landings, writes, heartbeats and timers.

use std::sync::Arc;

use chrono::TimeDelta;

use super::world::World;
use crate::model::item::Key;
use crate::model::job::{Conclusion, Outcome, Progress};
use crate::run::schedule::{Input, Landed};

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
        if std::mem::take(&mut self.runs[run].checking) {
            return Some(Input::GatesChecked { green: true });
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
        let acked: Vec<Key> =
            writes.iter().filter(|write| write.ack).map(|write| write.key.clone()).collect();
        if self.strikes("full disk", 200) {
            return Some(Input::Unwritable { reason: "the disk is full".into(), unacked: acked });
        }
        let (ours, lost): (Vec<_>, Vec<_>) = writes.into_iter().partition(|write| {
            let claim = &self.claims[&write.key];
            claim.epoch == write.epoch && claim.holder.is_some()
        });
        let edited = self.runs[run].seen != self.files.trackers[0];
        if !edited && ours.is_empty() && lost.is_empty() {
            return None;
        }
        let changes: Vec<_> = ours.into_iter().flat_map(|write| write.changes).collect();
        self.story.push(format!("run {} writes {changes:?}", self.runs[run].number));
        let board = Arc::new(self.files.write(&changes));
        self.runs[run].seen = self.files.trackers[0].clone();
        if self.strikes("crash after a write", 40) {
            self.runs.remove(run);
            return None;
        }
        lost.into_iter().for_each(|write| self.feed(run, Input::Lost(write.key)));
        Some(Input::Stored { board, edited, acked })
    }

    fn launch_ends(&mut self, run: usize) -> Option<Input> {
        let key = self.random.choice(self.runs[run].running.keys())?.clone();
        let (mut progress, cancelled) = self.runs[run].running.remove(&key)?;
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
        } else {
            (progress.base, progress.head) = (Some("base".into()), Some("head".into()));
            Conclusion::Passed
        };
        self.story.push(format!("run {}: {key} ends {conclusion:?}", self.runs[run].number));
        Some(Input::Finished { key, outcome: Box::new(Outcome::new(conclusion, progress)) })
    }

    fn landing_ends(&mut self, run: usize) -> Option<Input> {
        let key = self.random.choice(self.runs[run].landing.keys())?.clone();
        let (progress, cancelled) = self.runs[run].landing.remove(&key)?;
        let landed = if !self.holds(run, &key) {
            self.feed(run, Input::Lost(key.clone()));
            Landed::Cancelled
        } else if cancelled && self.chance(2) {
            Landed::Cancelled
        } else if self.strikes("sent back", 6) {
            let (base, head, reason) = ("tip".into(), "merged".into(), "conflict".into());
            Landed::SentBack { base, head, conflicts: Vec::new(), reason, detail: String::new() }
        } else if self.strikes("obstructed", 20) {
            Landed::Obstructed("a file is in the way".into())
        } else {
            self.claims.get_mut(&key)?.progress = Progress { landing: Some("tip".into()), ..progress };
            self.count("landed");
            assert!(self.landed.insert(key.clone(), None).is_none(), "{key} lands twice");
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
