//! The end of an item's claim: its result is recorded, or a hand edit or another run takes it away.

use std::sync::Arc;

use super::active::{ActiveItem, Awaiting, HandEdit, Then};
use super::message::Action;
use super::scheduler::Scheduler;
use crate::model::diagnostic::Diagnostic;
use crate::model::event::EventKind;
use crate::model::evidence::Evidence;
use crate::model::flow::{Placement, Role};
use crate::model::item::{Key, State};
use crate::model::job::Progress;
use crate::model::phase::Phase;
use crate::model::question::Question;
use crate::model::review;
use crate::model::verdict::Verdict;
use crate::tasks::board::changes::Change;
use crate::tasks::board::{Board, Entry, Reach, affected_by};

impl Scheduler {
    pub(super) fn title(&self, key: &Key) -> String {
        self.board.entry(key).map_or(key.label(), |entry| entry.title()).to_owned()
    }

    /// `undone`: this run has recorded the same before.
    pub(super) fn record(&mut self, key: &Key, undone: bool) {
        let title = self.title(key);
        let Some(item) = self.active.get_mut(key) else { return };
        let Some(verdict) = item.progress.verdict() else { return };
        let (state, reason) = (verdict.state(), verdict.reason());
        let mut evidence = item.progress.evidence.clone();
        if item.policy.placement == Placement::Worktree {
            evidence.changed_nothing = item.progress.phase.commit().is_none();
        }
        evidence.changed_nothing &= review::claims_a_change(&self.flow.loops[item.loop_index], &verdict);
        let evidence = if evidence != Evidence::default() { Some(Box::new(evidence)) } else { None };
        let finished =
            EventKind::ItemFinished { item: key.clone(), title, state, reason, branch: None, evidence };
        match item.progress.head.clone() {
            Some(head) if state == State::Failed => self.out.push(Action::Keep { head, finished }),
            _ if undone => self.out.warn(format!(
                "{0} was finished in this run and came back open, so it is closed again; `ralph retry {0}` reopens it",
                key.label()
            )),
            _ => self.out.emit(finished),
        }

        let mut changes = Vec::new();
        // In the shared checkout an agent can reach the tracker, and its tick must not outrank verify.
        if state != State::Done
            && item.launches > 0
            && (item.policy.distrusts_ticks || item.policy.takes_turns)
        {
            changes.push(Change::Untick { key: key.clone() });
        }
        let mut settle = vec![Change::Settle { key: key.clone(), verdict }];
        if state == State::Done
            && let Some(shown) = item.shown_steps.take()
        {
            settle.push(Change::SpareSteps { key: key.clone(), shown });
        }
        match item.progress.text {
            Some(text) if state.is_closed() => {
                let heard = item.progress.heard.clone();
                changes.push(Change::ForText { key: key.clone(), text, heard, changes: settle })
            }
            _ => changes.extend(settle),
        }
        let entry = self.board.entry(key).filter(|&entry| self.picker.ready.has_dependants(entry));
        // Finishing this item may unblock a more urgent one. Where only the next board can tell which,
        // the agent waits for the tick before it picks its next item.
        let waits = entry.is_some_and(|entry| {
            !item.is_simply_done()
                || !self.picker.ready.dependants(entry).all(|next| next.waits_only_for_needs())
        });
        changes.extend(if waits { self.idle(key) } else { self.free_slot(key) });
        self.write_and_close(key, changes, Then::Recorded);
        if waits {
            self.out.push(Action::Flush);
        } else {
            self.picker.free_dependants(self.board.entry(key), &self.active);
        }
    }

    /// Takes the claim out of the tracker, leaving the item open.
    pub(super) fn close(&mut self, key: &Key, mut changes: Vec<Change>, then: Then) {
        changes.push(Change::Release { key: key.clone() });
        changes.extend(self.free_slot(key));
        self.write_and_close(key, changes, then);
    }

    /// Gives up an item that someone else has settled or deleted. Only one that waits keeps its work.
    pub(super) fn drop_work(&mut self, key: &Key) {
        if let Some(item) = self.active.get_mut(key) {
            let progress = std::mem::take(&mut item.progress);
            item.progress = match self.board.entry(key).map(|entry| entry.state()) {
                Some(State::Waiting) => progress,
                Some(_) => progress.keep_only_proposal(),
                None => Progress::default(),
            };
        }
        self.close(key, Vec::new(), Then::Ready);
    }

    /// Leaves the item waiting in its pull request. Its claim keeps the verdict.
    pub(super) fn wait_for_merge(&mut self, key: &Key, url: &str) {
        let verdict = Verdict::Waiting { question: Question::pull_request(url) };
        let mut changes = vec![Change::Settle { key: key.clone(), verdict }];
        changes.extend(self.free_slot(key));
        self.write_and_close(key, changes, Then::Ready);
    }

    fn write_and_close(&mut self, key: &Key, changes: Vec<Change>, then: Then) {
        if let Some(item) = self.active.get_mut(key) {
            item.awaiting = Awaiting::Closed(then);
            self.out.push(Action::Write { key: key.clone(), changes, ack: true });
        }
    }

    fn idle(&self, key: &Key) -> Option<Change> {
        let item = self.active.get(key)?;
        let agent = self.agents.slots[item.slot?].name.clone();
        // An agent that keeps the tracker has the stage to resume at in its row.
        (!item.policy.shares_tracker).then(|| Change::Idle { key: key.clone(), agent })
    }

    pub(super) fn free_slot(&mut self, key: &Key) -> Option<Change> {
        let idle = self.idle(key);
        self.agents.slots[self.active.get_mut(key)?.slot.take()?].busy = false;
        idle
    }

    pub(super) fn forget(&mut self, key: &Key) -> Option<ActiveItem> {
        self.free_slot(key);
        // Those that waited for it may be picked now.
        self.picker.rewind();
        self.active.remove(key)
    }

    pub(super) fn release(&mut self, key: &Key, then: Then) {
        let Some(ActiveItem { mut progress, policy, .. }) = self.forget(key) else { return };
        self.overlaps.note_release(key, progress.lost_race.is_some());
        let mut recorded = false;
        match then {
            Then::Ready => {}
            Then::Retry(not_before) => self.picker.retry_later(key.clone(), not_before),
            Then::Recorded => match progress.verdict().map(|verdict| verdict.state()) {
                // The work so far waits with the question.
                _ if let Phase::Asking { then, .. } = &progress.phase => progress.phase = (**then).clone(),
                Some(state) if state.is_closed() && !key.is_whole_loop() && !policy.shares_tracker => {
                    recorded = true;
                    self.finished
                        .insert(key, if state == State::Done { progress.phase.commit() } else { None });
                    let Progress { phase, items, text, .. } = progress;
                    progress = Progress { phase, items, text, ..Progress::default() };
                }
                Some(State::Failed) => progress = progress.keep_only_proposal(),
                _ => progress = Progress::default(),
            },
        }
        self.out.push(Action::Release { key: key.clone(), progress: Box::new(progress), recorded });
    }

    pub(super) fn stored(&mut self, board: Arc<Board>, edited: bool, acked: Vec<Key>) {
        self.picker.reload(&board);
        let before = std::mem::replace(&mut self.board, board);
        for (launches, summary) in self.loops.iter_mut().zip(self.board.loops()) {
            launches.note_counts(summary.counts);
        }
        for key in acked {
            let is_open = self.board.entry(&key).is_some_and(|entry| entry.is_unsettled());
            let Some(item) = self.active.get(&key) else { continue };
            let was_to_close = item.progress.verdict().is_some_and(|verdict| verdict.state().is_closed());
            let awaiting = item.awaiting;
            match awaiting {
                Awaiting::Shown { is_prepared } => self.start(&key, is_prepared),
                // The text changed at the last moment, so the tick was not made.
                Awaiting::Closed(Then::Recorded) if is_open && was_to_close && self.follow_text(&key) => {
                    self.restart(&key);
                }
                Awaiting::Closed(then) => self.release(&key, then),
                _ => {}
            }
        }
        let being_ticked = self.active.iter().filter(|(_, item)| item.is_being_ticked());
        self.picker.free_dependants(being_ticked.filter_map(|(key, _)| self.board.entry(key)), &self.active);
        if edited {
            self.follow_hand_edits(&before);
        }
    }

    fn follow_hand_edits(&mut self, before: &Board) {
        let own: Vec<Key> = self.active.keys().cloned().collect();
        for (key, item) in &mut self.active {
            let is_undisturbed = item.awaiting.is_under_way() && item.awaiting.edit().is_none();
            if !is_undisturbed || key.is_whole_loop() || item.policy.shares_tracker {
                continue;
            }
            let entry = self.board.entry(key);
            // One that was claimed for its pull request's news may still show as waiting or failed.
            let is_as_claimed = |entry: &Entry<'_>| {
                let is_unchanged = before.entry(key).is_some_and(|was| was.state() == entry.state());
                item.progress.proposal.is_some() && (is_unchanged || entry.pull_request().is_some())
            };
            if let Some(entry) = entry.filter(|entry| entry.is_unsettled() || is_as_claimed(entry)) {
                let unheard = entry.unheard(item.progress.heard.as_ref());
                let is_reworded = item.progress.text.is_some_and(|text| text != entry.text_digest());
                if matches!(item.awaiting, Awaiting::Landing(_)) {
                    if is_reworded || !unheard.is_empty() {
                        self.out.push(Action::Cancel(key.clone()));
                    }
                } else if item.progress.phase.role() == Role::Author {
                    for (_, note) in unheard {
                        self.out.push(Action::Steer { key: key.clone(), note: note.into() });
                    }
                }
                continue;
            }
            let state = entry.map(|entry| entry.state());
            let name = state.map_or("gone", State::name);
            self.out.inform(format!("{} is now {name} in the tracker, so its agent is stopped", key.label()));
            if state == Some(State::Done) && item.policy.distrusts_ticks {
                item.awaiting.note(HandEdit::Ticked);
                self.out.push(Action::CutShort(key.clone()));
                let mut others = newly_ticked(before, &self.board);
                others.retain(|other| !own.contains(other) && !self.finished.keys.contains(other));
                if !others.is_empty() {
                    let labels = others.iter().map(Key::label).collect::<Vec<_>>().join(", ");
                    self.out.warn(format!(
                        "the same edit ticked {labels}, which nothing has checked, so that is taken back"
                    ));
                    self.out.write(key, others.into_iter().map(|key| Change::Untick { key }).collect());
                }
            } else {
                item.awaiting.note(HandEdit::Dropped);
                self.out.push(Action::Cancel(key.clone()));
            }
        }
        let is_back = |key: &&Key| self.board.entry(key).is_some_and(|entry| entry.is_unsettled());
        self.look_again(self.finished.keys.iter().filter(is_back).cloned().collect());
    }

    /// Claims items that this run has finished. The claim tells whether `ralph retry` reopened one, an
    /// editor saved an old buffer, or its work has left the branch.
    pub(super) fn look_again(&mut self, keys: Vec<Key>) {
        for key in keys {
            if !self.active.contains_key(&key)
                && let Some(entry) = self.board.entry(&key)
            {
                self.claim(key, entry.loop_index(), None);
            }
        }
    }

    /// Opens an item whose work has left the branch. What rested on it is stopped, or marked to open too.
    pub(super) fn reopen_reset_away(&mut self, key: &Key) {
        let label = key.label();
        self.out.warn(format!(
            "the branch no longer has the work of {label}, as after a reset, so it is open again"
        ));
        self.close(key, vec![Change::Untick { key: key.clone() }], Then::Ready);
        let Some(entry) = self.board.entry(key) else { return };
        for dependant in affected_by(&self.board, entry, Reach::Dependants) {
            let other = dependant.key();
            if let Some(item) = self.active.get_mut(&other).filter(|item| item.awaiting.is_under_way()) {
                self.out.inform(format!("{} rests on {label}, so its agent is stopped", other.label()));
                item.awaiting.note(HandEdit::Dropped);
                self.out.push(Action::Cancel(other.clone()));
            }
            // One that is active may land all the same, a moment before it would have been stopped.
            if dependant.state() == State::Done || self.active.contains_key(&other) {
                self.finished.unfounded.insert(other, key.clone());
            }
        }
    }

    /// Claims the ticked items that rested on lost work, so as to open them.
    pub(super) fn claim_unfounded(&mut self) {
        let is_done = |key: &Key| self.board.entry(key).is_some_and(|entry| entry.state() == State::Done);
        self.finished.unfounded.retain(|key, _| is_done(key) || self.active.contains_key(key));
        self.look_again(self.finished.unfounded.keys().cloned().collect());
    }

    pub(super) fn reopen_unfounded(&mut self, key: &Key, lost: &Key) {
        let (label, lost) = (key.label(), lost.label());
        self.finished.keys.remove(key);
        self.out.warn(format!("{label} rested on {lost}, so it is open again too"));
        let hint = self.board.entry(key).filter(|entry| entry.is_work()).map(|_| {
            format!(
                "This is open again because {lost} was done anew. Check it against the work as it is now."
            )
        });
        self.close(key, vec![Change::Reopen { key: key.clone(), hint }], Then::Ready);
    }

    /// The claims keep what could not be written, for the next run to record.
    pub(super) fn unwritable(&mut self, problem: &Diagnostic, unacked: Vec<Key>) {
        self.break_down(problem);
        for key in unacked {
            // The write may be from an earlier claim, which was lost, and the item at work again.
            if let Some(Awaiting::Shown { .. } | Awaiting::Closed(_)) =
                self.active.get(&key).map(|item| item.awaiting)
            {
                self.release(&key, Then::Ready);
            }
        }
    }

    pub(super) fn lost(&mut self, key: &Key) {
        let Some(item) = self.active.get_mut(key) else { return };
        if item.awaiting.edit() != Some(HandEdit::Dropped) {
            let label = key.label();
            self.out.warn(format!(
                "another run took over {label} while this one was silent; its work here is dropped"
            ));
        }
        if item.awaiting.is_under_way() {
            item.awaiting.note(HandEdit::Dropped);
            self.out.push(Action::Cancel(key.clone()));
        } else {
            self.release(key, Then::Ready);
        }
    }
}

fn newly_ticked(before: &Board, after: &Board) -> Vec<Key> {
    let done = after.entries().filter(|entry| entry.state() == State::Done && !entry.item().is_step);
    let was_open = |key: &Key| before.entry(key).is_some_and(|entry| !entry.state().is_closed());
    done.map(|entry| entry.key()).filter(was_open).collect()
}
