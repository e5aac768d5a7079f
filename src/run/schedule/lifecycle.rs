//! An item's way from claim to release: shown, launched, landed, recorded.

use std::sync::Arc;

use chrono::{DateTime, TimeDelta, Utc};

use super::{Action, Active, Claimed, HandEdit, Launch, Phase, Scheduler, Then, takes_turns};
use crate::model::event::{EventKind, Level, RunEnding};
use crate::model::flow::TrackedBy;
use crate::model::item::{Key, State};
use crate::model::job::{Progress, Verdict};
use crate::tasks::board::Board;
use crate::tasks::board::changes::Change;

/// After a launch shorter than this, the next does not wait for its claim to reach the tracker.
pub const QUICK: TimeDelta = TimeDelta::seconds(2);

impl Scheduler {
    pub(super) fn claimed(&mut self, Claimed { key, progress, used, undone }: Claimed) {
        let Some(active) = self.active.get_mut(&key) else { return };
        active.progress = *progress;
        let (slot, by_agent) =
            (active.slot, self.flow.loops[active.loop_index].tracked_by == TrackedBy::Agent);
        if undone {
            self.warn(format!(
                "{0} was finished in this run and came back open, so it is closed again; `ralph retry {0}` reopens it",
                key.label()
            ));
        }
        if self.active[&key].progress.verdict.is_some() {
            return self.conclude(&key, undone);
        }
        self.finished.remove(&key);
        let Some(slot) = slot else { return self.release(&key, Then::Ready) };
        self.show(&key, Vec::new(), used || by_agent || !self.slots[slot].quick);
    }

    pub(super) fn refused(&mut self, key: Key) {
        self.forget(&key);
        self.picker.held_elsewhere(key, self.now);
    }

    /// Writes the claim into the tracker, and launches now or, with `wait`, once it is there.
    pub(super) fn show(&mut self, key: &Key, mut changes: Vec<Change>, wait: bool) {
        let Some(active) = self.active.get_mut(key) else { return };
        let Some(slot) = active.slot else { return };
        active.phase = Phase::Showing;
        let stages = &self.flow.loops[active.loop_index].stages;
        changes.push(Change::Show {
            key: key.clone(),
            agent: self.slots[slot].name.clone(),
            stage: stages[active.progress.stage.min(stages.len() - 1)].name.clone(),
            takes_over: self.board.entry(key).and_then(|entry| entry.claimed_by()).map(String::from),
        });
        self.actions.push(Action::Write { key: key.clone(), changes, ack: wait });
        if wait {
            self.actions.push(Action::Flush);
        } else {
            self.launch(key);
        }
    }

    fn launch(&mut self, key: &Key) {
        let Some(&Active { loop_index, slot: Some(slot), .. }) = self.active.get(key) else { return };
        let entry = self.board.entry(key);
        let agent = self.slots[slot].name.clone();
        if key.is_whole_loop() && !self.board.loops()[loop_index].wants_turn {
            return self.release(key, Then::Ready);
        }
        if !key.is_whole_loop() && !entry.is_some_and(|entry| entry.is_unsettled()) {
            return self.drop_work(key);
        }
        let by_agent = self.flow.loops[loop_index].tracked_by == TrackedBy::Agent;
        if by_agent && entry.is_some_and(|entry| entry.claimed_by() != Some(&agent)) {
            self.picker.held_elsewhere(key.clone(), self.now);
            return self.release(key, Then::Ready);
        }
        let startable = entry.is_none_or(|entry| entry.is_ready()) && self.slots[slot].wanted;
        if startable && (self.take_approval(key) || self.prepare(key)) {
            return;
        }
        let Some(provider) = self.admit(key, loop_index, 0).ok().filter(|_| startable) else {
            return self.close(key, Vec::new(), Then::Ready);
        };
        let Some(active) = self.active.get_mut(key) else { return };
        self.budget.launches += 1;
        active.launches += 1;
        if let Some(entry) = self.board.entry(key).filter(|_| active.steps.is_none()) {
            active.steps = Some(entry.open_steps().map(|step| step.title().into()).collect());
        }
        self.turns[loop_index].launches += 1;
        self.turns[loop_index].looks = self.board.loops()[loop_index].counts.open() == 0;
        (active.phase, active.provider, active.since) = (Phase::Running, provider, self.now);
        self.actions.push(Action::Launch(Box::new(Launch {
            number: self.budget.launches,
            key: key.clone(),
            loop_index,
            agent,
            provider,
            progress: active.progress.clone(),
            resumed: active.launches == 1,
        })));
        if takes_turns(&self.flow.loops[loop_index])
            && !std::mem::replace(&mut active.progress.launched, true)
        {
            self.actions.push(Action::Save { key: key.clone(), progress: Box::new(active.progress.clone()) });
        }
    }

    /// False if the item is prepared already, or needs no preparing.
    fn prepare(&mut self, key: &Key) -> bool {
        let Some(active) = self.active.get_mut(key) else { return false };
        let loop_index = active.loop_index;
        if self.flow.loops[loop_index].guide.is_none()
            || std::mem::take(&mut active.briefed)
            || self.halt.is_some()
        {
            return false;
        }
        active.phase = Phase::Running;
        let progress = Box::new(active.progress.clone());
        self.actions.push(Action::Prepare {
            key: key.clone(),
            progress,
            attended: self.is_attended(loop_index),
        });
        true
    }

    pub(super) fn throttled(&mut self, key: &Key, until: DateTime<Utc>, reason: String) {
        self.budget.launches -= 1;
        if let Some(active) = self.active.get(key) {
            self.turns[active.loop_index].launches -= 1;
        }
        self.throttle = Some((until, reason));
        self.close(key, Vec::new(), Then::Ready);
    }

    /// Lands the work that a verdict stands on, or records the verdict if there is none to land.
    pub(super) fn conclude(&mut self, key: &Key, repeated: bool) {
        let title = self.board.entry(key).map_or(key.label(), |entry| entry.title()).to_owned();
        let Some(active) = self.active.get_mut(key) else { return };
        let Some(verdict) = active.progress.verdict.clone() else { return };
        let progress = Box::new(active.progress.clone());
        self.actions.push(Action::Save { key: key.clone(), progress: progress.clone() });
        let (state, reason) = match &verdict {
            Verdict::Done { .. } => (State::Done, String::new()),
            Verdict::Again { items, .. } => {
                let findings: Vec<&str> = items.iter().map(|item| item.title.as_str()).collect();
                (State::Blocked, format!("it found: {}", findings.join("; ")))
            }
            Verdict::Skipped { reason } => (State::Skipped, reason.clone()),
            Verdict::Failed { reason } => (State::Failed, reason.clone()),
            Verdict::Waiting { question } => (State::Waiting, question.clone()),
        };
        if progress.head.is_some() && matches!(state, State::Done | State::Blocked) {
            active.phase = Phase::Landing;
            // With one agent at a time, people expect each item to build on the one before.
            let is_alone = self.slots.iter().filter(|slot| slot.wanted).count() == 1
                || self.flow.loops[active.loop_index].max_agents == Some(1);
            let changes = if is_alone { Vec::new() } else { self.free_slot(key).into_iter().collect() };
            self.actions.push(Action::Write { key: key.clone(), changes, ack: false });
            return self.actions.push(Action::Land { key: key.clone(), title, progress });
        }
        let shown = active.steps.take().filter(|_| state == State::Done);
        let finished = EventKind::ItemFinished { item: key.clone(), title, state, reason, branch: None };
        match progress.head.filter(|_| state == State::Failed) {
            Some(head) => self.actions.push(Action::Keep { head, finished }),
            None if repeated => {}
            None => self.emit(finished),
        }
        // An agent that its own tick may give better work to waits the moment that the tick takes.
        let unblocks = self.board.entry(key).is_some_and(|entry| self.picker.ready.has_dependants(entry));
        let mut changes =
            self.distrust_tick(key).filter(|_| state != State::Done).into_iter().collect::<Vec<_>>();
        changes.push(Change::Settle { key: key.clone(), verdict });
        changes.extend(shown.map(|shown| Change::SpareSteps { key: key.clone(), shown }));
        changes.extend(if unblocks { self.idle(key) } else { self.free_slot(key) });
        self.write_and_close(key, changes, Then::Recorded);
        if unblocks {
            self.actions.push(Action::Flush);
        }
    }

    /// In the shared checkout an agent can reach the tracker, and its tick must not outrank the gate.
    pub(super) fn distrust_tick(&self, key: &Key) -> Option<Change> {
        let active = self.active.get(key).filter(|active| active.launches > 0)?;
        takes_turns(&self.flow.loops[active.loop_index]).then(|| Change::Untick { key: key.clone() })
    }

    /// Takes the claim out of the tracker, leaving the item open.
    pub(super) fn close(&mut self, key: &Key, mut changes: Vec<Change>, then: Then) {
        changes.push(Change::Release { key: key.clone() });
        changes.extend(self.free_slot(key));
        self.write_and_close(key, changes, then);
    }

    /// Gives up an item that someone else has settled or deleted. Only one that waits keeps its work.
    pub(super) fn drop_work(&mut self, key: &Key) {
        let waits = self.board.entry(key).is_some_and(|entry| entry.state() == State::Waiting);
        if let Some(active) = self.active.get_mut(key).filter(|_| !waits) {
            active.progress = Progress::default();
        }
        self.close(key, Vec::new(), Then::Ready);
    }

    fn write_and_close(&mut self, key: &Key, changes: Vec<Change>, then: Then) {
        if let Some(active) = self.active.get_mut(key) {
            active.phase = Phase::Closing(then);
            self.actions.push(Action::Write { key: key.clone(), changes, ack: true });
        }
    }

    fn idle(&self, key: &Key) -> Option<Change> {
        let active = self.active.get(key)?;
        let agent = self.slots[active.slot?].name.clone();
        // An agent-tracked prompt keeps the stage to resume at in its row.
        (self.flow.loops[active.loop_index].tracked_by == TrackedBy::Engine)
            .then(|| Change::Idle { key: key.clone(), agent })
    }

    fn free_slot(&mut self, key: &Key) -> Option<Change> {
        let idle = self.idle(key);
        self.slots[self.active.get_mut(key)?.slot.take()?].busy = false;
        idle
    }

    pub(super) fn forget(&mut self, key: &Key) -> Option<Active> {
        self.free_slot(key);
        self.active.remove(key)
    }

    fn release(&mut self, key: &Key, then: Then) {
        let Some(Active { mut progress, loop_index, .. }) = self.forget(key) else { return };
        let mut recorded = false;
        match (then, progress.verdict.take_if(|_| then == Then::Recorded)) {
            (Then::Retry(not_before), _) => self.picker.retry_later(key.clone(), not_before),
            // The work so far waits with the question.
            (_, Some(Verdict::Waiting { .. })) => {}
            (_, Some(verdict)) => {
                let closes = matches!(verdict, Verdict::Done { .. } | Verdict::Skipped { .. });
                recorded = closes
                    && !key.is_whole_loop()
                    && self.flow.loops[loop_index].tracked_by == TrackedBy::Engine;
                progress = Progress { verdict: recorded.then_some(verdict), ..Progress::default() };
            }
            (_, None) => self.picker.rewind(),
        }
        if recorded {
            self.finished.insert(key.clone());
        }
        self.actions.push(Action::Release { key: key.clone(), progress: Box::new(progress), recorded });
    }

    pub(super) fn stored(&mut self, board: Arc<Board>, edited: bool, acked: Vec<Key>) {
        self.picker.reload(&board);
        self.board = board;
        for (turn, summary) in self.turns.iter_mut().zip(self.board.loops()) {
            let closed = summary.counts.total - summary.counts.open();
            if std::mem::replace(&mut turn.closed, closed) < closed {
                turn.since_tick = 0;
            }
        }
        for key in acked {
            match self.active.get(&key).map(|active| active.phase) {
                Some(Phase::Showing) => self.launch(&key),
                Some(Phase::Closing(then)) => self.release(&key, then),
                _ => {}
            }
        }
        if edited {
            self.follow_hand_edits();
        }
    }

    fn follow_hand_edits(&mut self) {
        let board = self.board.clone();
        let mut stopped = Vec::new();
        for (key, active) in &mut self.active {
            let spec = &self.flow.loops[active.loop_index];
            let under_way = matches!(active.phase, Phase::Running | Phase::Landing) && active.edit.is_none();
            let entry = board.entry(key);
            let left_alone = key.is_whole_loop() || entry.is_some_and(|entry| entry.is_unsettled());
            if !under_way || left_alone || spec.tracked_by == TrackedBy::Agent {
                continue;
            }
            let state = entry.map(|entry| entry.state());
            if state == Some(State::Done) && takes_turns(spec) {
                active.edit = Some(HandEdit::Ticked);
                self.actions.push(Action::CutShort(key.clone()));
            } else {
                active.edit = Some(HandEdit::Dropped);
                self.actions.push(Action::Cancel(key.clone()));
            }
            stopped.push(format!(
                "{} is now {} in the tracker, so its agent is stopped",
                key.label(),
                state.map_or("gone", State::name)
            ));
        }
        stopped.into_iter().for_each(|text| self.emit(EventKind::Notice { level: Level::Info, text }));

        // The claim tells whether `ralph retry` reopened it, or an editor saved an old buffer.
        let back = self
            .finished
            .iter()
            .filter(|key| !self.active.contains_key(key))
            .filter_map(|key| board.entry(key));
        for entry in back.filter(|entry| entry.is_unsettled()).collect::<Vec<_>>() {
            self.claim(entry.key(), entry.loop_index(), None);
        }
    }

    /// The claims keep what could not be written, for the next run to record.
    pub(super) fn unwritable(&mut self, reason: String, unacked: Vec<Key>) {
        self.halt(RunEnding::Broken, reason, true);
        for key in unacked {
            // The write may be from an earlier claim, which was lost, and the item at work again.
            if self.active.get(&key).is_some_and(|it| matches!(it.phase, Phase::Showing | Phase::Closing(_)))
            {
                self.release(&key, Then::Ready);
            }
        }
    }

    pub(super) fn lost(&mut self, key: &Key) {
        let Some(active) = self.active.get_mut(key) else { return };
        if active.edit.replace(HandEdit::Dropped) != Some(HandEdit::Dropped) {
            self.warn(format!(
                "another run took over {} while this one was silent; its work here is dropped",
                key.label()
            ));
        }
        if matches!(self.active[key].phase, Phase::Running | Phase::Landing) {
            self.actions.push(Action::Cancel(key.clone()));
        } else {
            self.release(key, Then::Ready);
        }
    }
}
