//! An item's way to its launch: picked, claimed, shown in the tracker, prepared.

use chrono::{DateTime, Utc};

use super::active::{ActiveItem, Awaiting, Then, can_start};
use super::admission::Hold;
use super::message::{Action, Claimed, Launch};
use super::scheduler::{Gates, Scheduler};
use super::{overlaps, proposals, reviewer};
use crate::model::event::RunEnding;
use crate::model::flow::{Placement, Role};
use crate::model::item::{Key, State};
use crate::model::job::Progress;
use crate::model::phase::Phase;
use crate::tasks::board::Entry;
use crate::tasks::board::changes::Change;

/// How much finished work may wait to land before agents are held back. Work begun far ahead of the
/// merge queue would start from code that is long out of date.
const LANDINGS_AN_AGENT: usize = 8;

impl Scheduler {
    /// Claims work until agents or items run out. Gives the reason if ready work was held back.
    pub(super) fn start_work(&mut self) -> Option<Hold> {
        self.picker.pass_time(self.now);
        let mut hold = None;
        for position in 0..self.scope.len() {
            let loop_index = self.scope[position];
            while let Some((key, slot)) = self.next_for(loop_index) {
                let starting = self.active.values().filter(|item| item.awaiting.is_starting()).count();
                match self.admit(&key, loop_index, starting as u64) {
                    Ok(_) => self.claim(key, loop_index, Some(slot)),
                    Err(reason) => {
                        // A loop that can go on later outranks one that cannot go on at all.
                        hold = hold.filter(|earlier| !matches!(earlier, Hold::Ends(..))).or(Some(reason));
                        break;
                    }
                }
            }
        }
        hold
    }

    /// The loop's next piece of work, and the free agent that should have it.
    fn next_for(&mut self, loop_index: usize) -> Option<(Key, usize)> {
        let first_free = self.agents.first_free()?;
        let board = self.board.clone();
        let (spec, policy) = (&board.flow().loops[loop_index], self.policies[loop_index]);
        if policy.takes_turns && self.active.values().any(|item| item.policy.takes_turns)
            || self.earlier(loop_index).any(|other| self.has_turn_to_take(other))
        {
            return None;
        }
        let own = || self.active.values().filter(|item| item.loop_index == loop_index);
        if self.has_turn_to_take(loop_index) {
            let key = Key::whole_loop(&spec.key);
            let has_items = board.loops()[loop_index].counts.pending > 0;
            // An agent may tick its last item before it has written what the next loop reads.
            let is_over =
                |other| self.is_complete(other) && self.active.values().all(|item| item.loop_index != other);
            let in_order = has_items || self.earlier(loop_index).all(is_over);
            let may_start = in_order && own().next().is_none() && !self.picker.is_set_aside(&key, self.now);
            return may_start.then_some((key, first_free));
        }
        let working = || own().filter(|item| item.slot.is_some()).count();
        let outsiders = board.loops()[loop_index].counts.in_progress;
        if !policy.assigns_items || spec.max_agents.is_some_and(|most| working() + outsiders >= most) {
            return None;
        }
        let overlap = board
            .snapshot(loop_index)
            .uses_parallel_marks()
            .then(|| (own().next().is_none(), own().all(|item| item.parallel)));
        // Where the author has marked what may overlap, the marks decide.
        let must_wait = |entry: Entry<'_>| overlap.is_none() && self.overlaps.must_wait(entry, &self.active);
        let is_taken = |key: &Key| self.active.contains_key(key) || board.entry(key).is_some_and(must_wait);
        let candidates = self.picker.candidates(&board, loop_index, self.now, is_taken);
        if let Some((alone, all_parallel)) = overlap {
            let first = candidates.first().filter(|first| alone || all_parallel && first.item().parallel)?;
            return Some((first.key(), first_free));
        }
        self.agents.match_up(&candidates).map(|(entry, slot)| (entry.key(), slot))
    }

    fn earlier(&self, loop_index: usize) -> impl Iterator<Item = usize> {
        self.scope.iter().copied().take_while(move |&other| other != loop_index)
    }

    /// The loop as a whole is being run, or is due to be.
    fn has_turn_to_take(&self, loop_index: usize) -> bool {
        let summary = &self.board.loops()[loop_index];
        let running = || self.active.contains_key(&Key::whole_loop(&summary.key));
        summary.wants_turn && !self.is_complete(loop_index)
            || self.policies[loop_index].shares_tracker && running()
    }

    pub(super) fn is_complete(&self, loop_index: usize) -> bool {
        let summary = &self.board.loops()[loop_index];
        summary.complete || self.loops[loop_index].finished && summary.counts.open() == 0
    }

    /// Which of the loop's providers may launch now, given that `starting` others are about to.
    fn admit(&mut self, key: &Key, loop_index: usize, starting: u64) -> Result<usize, Hold> {
        let spec = &self.flow.loops[loop_index];
        self.admission.has_room(self.now, starting)?;
        if let Some(reason) = self.loops[loop_index].limit_reached(key, spec, &self.flow.limits, self.watch) {
            return Err(Hold::Ends(RunEnding::Limit, reason));
        }
        if !self.board.errors().is_empty() {
            return Err(Hold::Soon);
        }
        let progress = self.active.get(key).map(|item| &item.progress);
        let (role, failures) = progress.map_or((Role::Author, 0), |it| (it.phase.role(), it.failures));
        let provider = self.admission.provider(spec, role, failures, self.now)?;
        if self.gates == Gates::Unchecked {
            self.gates = Gates::Checking;
            self.out.push(Action::CheckGates);
        }
        let landings =
            self.active.values().filter(|item| matches!(item.awaiting, Awaiting::Landing(_))).count();
        let is_full = self.admission.is_trying() && self.agents.any_busy()
            || landings >= LANDINGS_AN_AGENT * self.agents.slots.len();
        if self.gates == Gates::Checking || is_full && !self.active.contains_key(key) {
            return Err(Hold::Soon);
        }
        Ok(provider)
    }

    /// Without a `slot`, the claim is only there to be read.
    pub(super) fn claim(&mut self, key: Key, loop_index: usize, slot: Option<usize>) {
        let entry = self.board.entry(&key);
        let mut agent = String::new();
        if let Some(slot) = slot.map(|slot| &mut self.agents.slots[slot]) {
            slot.busy = true;
            slot.group = entry.and_then(|entry| entry.group()).map(String::from);
            agent.clone_from(&slot.name);
        }
        let may_race =
            self.policies[loop_index].placement == Placement::Worktree && self.agents.slots.len() > 1;
        let item = ActiveItem {
            named_files: if may_race {
                entry.map(overlaps::named_files).unwrap_or_default()
            } else {
                Vec::new()
            },
            loop_index,
            policy: self.policies[loop_index],
            slot,
            awaiting: Awaiting::Claim,
            progress: Progress::default(),
            parallel: entry.is_some_and(|entry| entry.item().parallel),
            provider: 0,
            shown_steps: None,
            has_approval: false,
            launches: 0,
            since: self.now,
        };
        self.picker.taken(&key);
        self.active.insert(key.clone(), item);
        self.out.push(Action::Claim { key, agent });
    }

    pub(super) fn claimed(&mut self, Claimed { key, progress, used, undone, reset_away }: Claimed) {
        let Some(item) = self.active.get_mut(&key) else { return };
        if let Some(lost) = self.finished.unfounded.remove(&key)
            && !reset_away
        {
            return self.reopen_unfounded(&key, &lost);
        }
        item.progress = *progress;
        let proposed = self.board.entry(&key).and_then(|entry| Some((entry, entry.pull_request()?)));
        if let Some((entry, url)) = proposed
            && !used
        {
            item.progress = proposals::adopt(entry, url);
            self.out.save(&key, &item.progress);
        }
        // A run that had not yet seen it fail may have readied it for an agent. A merge counts all the same.
        let has_failed = self.board.entry(&key).is_some_and(|entry| entry.state() == State::Failed);
        if has_failed && item.progress.verdict().is_none() {
            item.progress.fall_back_on_proposal();
        }
        // Another run may have left it waiting since this one read the tracker.
        let may_show_a_wait = proposed.is_some() || item.progress.proposal.is_some();
        if may_show_a_wait {
            self.out.write(&key, vec![Change::EndWait { key: key.clone() }]);
        }
        if item.progress.verdict().is_some() {
            return self.conclude(&key, undone);
        }
        self.finished.keys.remove(&key);
        if reset_away {
            return self.reopen_reset_away(&key);
        }
        let Some(slot) = item.slot else {
            if may_show_a_wait {
                return self.close(&key, Vec::new(), Then::Ready);
            }
            return self.release(&key, Then::Ready);
        };
        let wait = used || item.policy.shares_tracker || !self.agents.slots[slot].quick;
        self.show(&key, Vec::new(), wait);
    }

    pub(super) fn refused(&mut self, key: Key) {
        self.forget(&key);
        self.finished.unfounded.remove(&key);
        self.picker.held_elsewhere(key, self.now);
    }

    /// Writes the claim into the tracker, and starts now or, with `wait`, once it is there.
    pub(super) fn show(&mut self, key: &Key, mut changes: Vec<Change>, wait: bool) {
        let Some(item) = self.active.get_mut(key) else { return };
        let Some(slot) = item.slot else { return self.close(key, changes, Then::Ready) };
        item.awaiting = Awaiting::Shown { is_prepared: false };
        let stages = &self.flow.loops[item.loop_index].stages;
        changes.push(Change::Show {
            key: key.clone(),
            agent: self.agents.slots[slot].name.clone(),
            stage: stages[item.progress.stage.min(stages.len() - 1)].name.clone(),
            takes_over: self.board.entry(key).and_then(|entry| entry.claimed_by()).map(String::from),
        });
        self.out.push(Action::Write { key: key.clone(), changes, ack: wait });
        if wait {
            self.out.push(Action::Flush);
        } else {
            self.start(key, false);
        }
    }

    /// Takes the next step for an item that the tracker shows as claimed, if it is still to be done.
    pub(super) fn start(&mut self, key: &Key, is_prepared: bool) {
        let Some(&ActiveItem { loop_index, policy, slot: Some(slot), .. }) = self.active.get(key) else {
            return;
        };
        let entry = self.board.entry(key);
        let agent = &self.agents.slots[slot];
        if key.is_whole_loop() && !self.board.loops()[loop_index].wants_turn {
            return self.release(key, Then::Ready);
        }
        if !key.is_whole_loop() && !entry.is_some_and(|entry| entry.is_unsettled()) {
            return self.drop_work(key);
        }
        if policy.shares_tracker && entry.is_some_and(|entry| entry.claimed_by() != Some(&agent.name)) {
            self.picker.held_elsewhere(key.clone(), self.now);
            return self.release(key, Then::Ready);
        }
        if !agent.wanted || entry.is_some_and(|entry| !can_start(entry, &self.active)) {
            return self.close(key, Vec::new(), Then::Ready);
        }
        self.follow_text(key);
        if self.take_consent(key) || self.take_approval(key) {
            return;
        }
        let spec = &self.flow.loops[loop_index];
        if let Some(next) = self.active.get_mut(key).and_then(|item| reviewer::pass_unread(spec, item)) {
            return self.go_on(key, next, "", Vec::new());
        }
        if policy.has_steps && !is_prepared && self.admission.halt.is_none() {
            return self.prepare(key);
        }
        match self.admit(key, loop_index, 0) {
            Ok(provider) => self.launch(key, slot, provider),
            Err(_) => self.close(key, Vec::new(), Then::Ready),
        }
    }

    fn prepare(&mut self, key: &Key) {
        let Some(item) = self.active.get_mut(key) else { return };
        item.awaiting = Awaiting::Attempt(None);
        self.out.push(Action::Prepare {
            key: key.clone(),
            progress: Box::new(item.progress.clone()),
            attended: self.questioner.attended.contains(&item.loop_index),
        });
    }

    fn launch(&mut self, key: &Key, slot: usize, provider: usize) {
        let Some(item) = self.active.get_mut(key) else { return };
        let launches = &mut self.loops[item.loop_index];
        launches.launches += 1;
        launches.looks = self.board.loops()[item.loop_index].counts.open() == 0;
        self.admission.budget.launches += 1;
        item.launches += 1;
        item.awaiting = Awaiting::Attempt(None);
        item.provider = provider;
        item.since = self.now;
        item.has_approval = false;
        item.progress.awaiting_consent = None;
        item.progress.proposal.iter_mut().for_each(|proposal| proposal.is_given_up = false);
        let is_author = item.progress.phase.role() == Role::Author;
        if is_author {
            item.progress.phase = Phase::Working;
        }
        if let Some(entry) = self.board.entry(key) {
            item.shown_steps
                .get_or_insert_with(|| entry.open_steps().map(|step| step.title().into()).collect());
            // An agent that keeps the tracker rewrites its item as it sees fit.
            item.progress.text = if item.policy.shares_tracker { None } else { Some(entry.text_digest()) };
            if is_author {
                item.progress.heard = if item.policy.shares_tracker { None } else { Some(entry.heard_now()) };
            }
        }
        self.out.push(Action::Launch(Box::new(Launch {
            number: self.admission.budget.launches,
            key: key.clone(),
            loop_index: item.loop_index,
            placement: item.policy.placement,
            agent: self.agents.slots[slot].name.clone(),
            provider,
            progress: item.progress.clone(),
            resumed: is_author && item.launches == 1,
        })));
        if item.policy.takes_turns && !std::mem::replace(&mut item.progress.launched, true) {
            self.out.save(key, &item.progress);
        }
    }

    pub(super) fn throttled(&mut self, key: &Key, until: DateTime<Utc>, reason: String) {
        self.admission.budget.launches -= 1;
        if let Some(item) = self.active.get(key) {
            self.loops[item.loop_index].launches -= 1;
        }
        self.admission.throttle = Some((until, reason));
        self.close(key, Vec::new(), Then::Ready);
    }
}
