//! Carries out a scheduler's actions as the dispatcher would, holding each against the rules.

use chrono::TimeDelta;

use super::world::{World, Write};
use crate::model::event::EventKind;
use crate::model::item::{Key, State};
use crate::model::job::Progress;
use crate::run::schedule::{Action, Claimed, Finish, Input, Launch};

impl World {
    pub fn perform(&mut self, index: usize, action: Action) -> Option<Input> {
        let run = &mut self.runs[index];
        let number = run.number;
        match action {
            Action::CheckGates => run.checks.push(Input::GatesChecked { green: true }),
            Action::CheckBranch(_) => run.checks.push(Input::BranchChecked { reset_away: Vec::new() }),
            Action::CheckPulls(keys) => {
                let answer = self.poll(index, keys);
                self.runs[index].checks.push(answer);
            }
            Action::Claim { key, .. } => return Some(self.claim(index, key)),
            Action::Write { key, changes, ack } if ack || !changes.is_empty() => {
                let epoch =
                    *run.held.get(&key).unwrap_or_else(|| panic!("{key} is written without its claim"));
                run.writes.push(Write { key, epoch, changes, ack });
            }
            Action::Save { key, progress } => {
                run.saved.insert(key.clone(), (*progress).clone());
                if self.holds(index, &key) {
                    self.claims.get_mut(&key)?.progress = *progress;
                }
            }
            Action::Prepare { key, progress, .. } => {
                run.preparing.insert(key.clone());
                assert!(run.running.insert(key, (*progress, false)).is_none(), "an item is prepared at work");
            }
            Action::Emit(EventKind::ItemFinished { item, state: State::Done, .. }) => {
                let progress = run.saved[&item].clone();
                self.assert_may_tick(&item, &progress);
            }
            Action::Launch(launch) => return self.launch(index, *launch),
            Action::Land { key, progress, .. } => {
                if !progress.rests_on_proposal() {
                    self.assert_may_land(index, &key, &progress);
                }
                self.runs[index].landing.insert(key, (*progress, false));
            }
            Action::Release { key, progress, recorded } => {
                self.story.push(format!("run {number} releases {key}, {recorded}, {:?}", progress.phase));
                let run = &self.runs[index];
                let is_at_work = run.running.contains_key(&key) || run.landing.contains_key(&key);
                assert!(!is_at_work, "{key} is released at work");
                if self.holds(index, &key) {
                    let (claim, recorder) = (self.claims.get_mut(&key)?, recorded.then_some(number));
                    (claim.holder, claim.finished_by, claim.progress) = (None, recorder, *progress);
                    self.landed.entry(key.clone()).and_modify(|by| *by = recorder.or(*by));
                }
                self.runs[index].held.remove(&key);
            }
            Action::Cancel(key) => {
                let run = &mut self.runs[index];
                let work = run.running.get_mut(&key).into_iter().chain(run.landing.get_mut(&key));
                work.for_each(|(_, cancelled)| *cancelled = true);
            }
            Action::CancelAll => {
                let run = &mut self.runs[index];
                let work = run.running.values_mut().chain(run.landing.values_mut());
                work.for_each(|(_, cancelled)| *cancelled = true);
            }
            Action::Finish(Finish { ending, .. }) => {
                self.story.push(format!("run {number} ends {ending:?}"));
                assert!(self.runs[index].held.is_empty(), "a claim outlives its run");
                self.runs[index].ending = Some(ending);
            }
            _ => {}
        }
        None
    }

    fn claim(&mut self, index: usize, key: Key) -> Input {
        let number = self.runs[index].number;
        assert!(!self.runs[index].held.contains_key(&key), "{key} is claimed twice by one run");
        let (holder, finisher) = self.claims.get(&key).map_or((None, None), |it| (it.holder, it.finished_by));
        let (holder, undone) = (self.live(holder).map(|run| run.is_frozen), finisher == Some(number));
        if holder == Some(false) || !undone && self.live(finisher).is_some() {
            self.count("refused");
            return Input::Refused(key);
        }
        if holder.is_some() {
            self.count("takeover");
        }
        if undone {
            self.count("closed again");
        }
        self.story.push(format!("run {number} claims {key}"));
        let claim = self.claims.entry(key.clone()).or_default();
        if claim.finished_by.take().is_some() && !undone {
            claim.progress = Progress::default();
        }
        let mut progress = Box::new(claim.progress.clone());
        if progress.phase.commit().is_some() {
            progress.head = None;
        }
        (claim.holder, claim.epoch) = (Some(number), claim.epoch + 1);
        self.runs[index].held.insert(key.clone(), claim.epoch);
        Input::Claimed(Claimed { key, progress, used: claim.epoch > 1, undone, reset_away: false })
    }

    fn launch(&mut self, index: usize, Launch { key, progress, .. }: Launch) -> Option<Input> {
        if self.strikes("throttled", 40) {
            return Some(Input::Throttled {
                key,
                until: self.now + TimeDelta::seconds(9),
                reason: "cap".into(),
            });
        }
        self.count("launch");
        self.story.push(format!("run {} launches {key}", self.runs[index].number));
        assert!(self.runs[index].held.contains_key(&key), "{key} is launched without its claim");
        assert!(!progress.rests_on_proposal(), "{key} is launched while it waits for a merge");
        assert!(progress.failures < 3, "{key} is launched with no attempts left");
        // A run that has just thawed may start one launch before it learns of its loss. That never lands.
        if self.holds(index, &key)
            && let Some(recorder) = self.landed.remove(&key)
        {
            let is_due = self.reopened.contains(&key) && self.live(recorder).is_none();
            assert!(is_due || self.reworded.contains(&key), "{key} is launched again after it landed");
        }
        let board = self.files.board();
        for need in board.entry(&key).iter().flat_map(|entry| entry.needs()) {
            let is_being_ticked =
                self.finished.contains(&need.key()) && self.runs[index].held.contains_key(&need.key());
            let is_met = need.state().is_closed() || is_being_ticked || self.touched.contains(&need.key());
            assert!(is_met || !self.holds(index, &key), "{key} starts too early");
            if is_being_ticked && !need.state().is_closed() {
                self.count("started before a tick was written");
            }
        }
        let run = &mut self.runs[index];
        assert!(run.running.insert(key, (progress, false)).is_none(), "an item has two launches");
        run.launches += 1;
        assert!(run.running.len() <= run.agents && run.launches <= 25, "a limit does not hold");
        None
    }
}
