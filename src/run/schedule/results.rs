//! An item's way from its launch to the branch: judged, reviewed, landed.

use std::time::Duration;

use chrono::TimeDelta;

use super::active::{Awaiting, HandEdit, Then};
use super::approval::{self, Decision};
use super::budget::after;
use super::judge::{self, Case, Next};
use super::message::{Action, Cause, Finish, Landed, Proposed};
use super::pulls::PullWatch;
use super::scheduler::{Gates, Scheduler};
use super::{consent, proposals, reviewer};
use crate::model::event::{EventKind, RunEnding};
use crate::model::flow::Role;
use crate::model::item::{Key, State};
use crate::model::job::{AfterPrepare, Conclusion, Outcome, Prepared, Progress};
use crate::model::phase::Phase;
use crate::model::question::Question;
use crate::model::verdict::Verdict;
use crate::tasks::board::changes::Change;

/// After a launch shorter than this, the next does not wait for its claim to reach the tracker.
const QUICK: TimeDelta = TimeDelta::seconds(2);

impl Scheduler {
    /// Preparing counts against no limit, and tells the breaker nothing.
    pub(super) fn prepared(&mut self, key: &Key, prepared: Prepared) {
        let Some(item) = self.active.get_mut(key) else { return };
        if item.awaiting.edit() == Some(HandEdit::Dropped) {
            return self.drop_work(key);
        }
        let (spec, progress) = (&self.flow.loops[item.loop_index], &mut item.progress);
        *progress = prepared.progress;
        let needs_launch = prepared.next == AfterPrepare::Launch;
        let next = match (prepared.next, &progress.phase) {
            (AfterPrepare::Finished, Phase::Finishing(approved)) => {
                progress.phase = Phase::landing(approved.clone());
                Next::Conclude
            }
            (AfterPrepare::Launch | AfterPrepare::Finished, _) => Next::Continue,
            (AfterPrepare::GaveUp(reason), _) => judge::give_up(progress, reason),
            (AfterPrepare::Concluded(Conclusion::Fatal(problem)), _) => {
                self.break_down(&problem);
                Next::Requeue
            }
            (AfterPrepare::Concluded(conclusion), _) => {
                judge::after_launch(Case::of_item(spec), progress, conclusion)
            }
        };
        let changes = vec![Change::Forget { key: key.clone(), texts: prepared.heard }];
        self.go_on(key, next, &prepared.summary, changes);
        if let Some(Awaiting::Shown { is_prepared }) = self.active.get_mut(key).map(|item| &mut item.awaiting)
        {
            *is_prepared = needs_launch;
        }
    }

    pub(super) fn launch_finished(&mut self, key: &Key, mut outcome: Outcome) {
        self.admission.budget.spend(&outcome);
        let Some(item) = self.active.get(key) else { return };
        if let Some(slot) = item.slot {
            self.agents.slots[slot].quick = self.now - item.since < QUICK;
        }
        if item.awaiting.edit() == Some(HandEdit::Dropped) {
            return self.drop_work(key);
        }
        if item.progress.phase.role() == Role::Reviewer {
            return self.review_finished(key, &outcome);
        }
        let (loop_index, policy, before) = (item.loop_index, item.policy, item.progress.clone());
        let changes = self.count_launch(key, &mut outcome);
        let denied = self.denied_for_nothing(key, &outcome);

        let spec = &self.flow.loops[loop_index];
        let round = self.board.entry(key).map_or(0, |entry| entry.item().round);
        let case = Case { spec, whole_loop: key.is_whole_loop(), round, only_tests: outcome.only_tests };
        let mut progress = outcome.progress;
        progress.keep_books_of(before, &outcome.summary);
        if let Some(heard) = &mut progress.heard {
            for note in &outcome.steered {
                heard.add(note);
                self.out.inform(format!("{}: its agent took your note while it worked", key.label()));
            }
        }
        let (work, stage) = (progress.head.clone(), progress.stage);
        let mut next = judge::after_launch(case, &mut progress, outcome.conclusion);
        if progress.stage > stage {
            progress.settled_notes = self.board.entry(key).map_or(0, |entry| entry.item().notes.len());
        }
        if let (Some(work), None) = (work, &progress.head) {
            let label = key.label();
            self.out.warn(format!(
                "what {label} changed does not land with this verdict; to see it: git show {work:.12}"
            ));
        }
        let agent_ticks = policy.shares_tracker && !case.whole_loop;
        let endless = if agent_ticks { self.loops[loop_index].never_ticked(key, &next) } else { None };
        let red = outcome.red_as_before.and_then(|tests| judge::stuck_on_red_gate(spec, &progress, tests));
        match denied.or(endless).or(red) {
            Some(reason) if case.whole_loop => {
                self.cause = Some(Cause::Denied);
                self.admission.wind_down(Finish::new(RunEnding::NeedsPerson, reason));
            }
            Some(reason) => next = judge::give_up(&mut progress, reason),
            None => {}
        }
        if outcome.left_red && next == Next::Conclude && self.gates == (Gates::Checked { seen_green: true }) {
            let label = key.label();
            let reason = format!(
                "{label} left the gate failing in your checkout, where it would fail every other item"
            );
            self.admission.wind_down(Finish::new(RunEnding::NeedsPerson, reason));
        } else if matches!(next, Next::Review(Verdict::Done { .. })) && spec.gate.is_some() {
            self.gates = Gates::Checked { seen_green: true };
        }
        if let Some(item) = self.active.get_mut(key) {
            item.progress = progress;
        }
        self.go_on(key, next, &outcome.summary, changes);
    }

    fn review_finished(&mut self, key: &Key, outcome: &Outcome) {
        let Some(item) = self.active.get_mut(key) else { return };
        let (spec, conclusion) = (&self.flow.loops[item.loop_index], &outcome.conclusion);
        let (admission, out) = (&mut self.admission, &mut self.out);
        if admission.note_provider(&spec.lineup(Role::Reviewer, 0), item.provider, conclusion, self.now, out)
        {
            if conclusion.is_agent_failure() {
                admission.note_progress(key, outcome, self.now, out);
            } else if let Some(warning) = admission.budget.note_reply(outcome) {
                out.warn(warning);
            }
        }
        let next = reviewer::after_launch(spec, item, outcome);
        self.go_on(key, next, "", Vec::new());
    }

    /// Tells the limits, the providers and the breaker of a launch. Gives what it changes in the tracker.
    fn count_launch(&mut self, key: &Key, outcome: &mut Outcome) -> Vec<Change> {
        let item = &self.active[key];
        let (spec, launches) = (&self.flow.loops[item.loop_index], &mut self.loops[item.loop_index]);
        let mut changes: Vec<Change> =
            outcome.false_ticks.drain(..).map(|key| Change::Untick { key }).collect();
        let lineup = spec.lineup(Role::Author, item.progress.failures);
        if !self.admission.note_provider(&lineup, item.provider, &outcome.conclusion, self.now, &mut self.out)
        {
            return changes;
        }
        let has_replied = !outcome.conclusion.is_agent_failure() && item.awaiting.edit().is_none();
        if has_replied && let Some(warning) = self.admission.budget.note_reply(outcome) {
            self.out.warn(warning);
        }
        if key.is_whole_loop() {
            changes.push(Change::Heard { loop_key: spec.key.clone(), looked: launches.looks });
            let counts = self.board.loops()[item.loop_index].counts;
            if let Some(text) = launches.note_turn(spec, counts, self.flow.breaker.test_only, outcome) {
                self.cause = Some(Cause::OnlyTests);
                self.out.inform(text);
            }
        }
        self.admission.note_progress(key, outcome, self.now, &mut self.out);
        changes
    }

    /// A denial that left the agent with nothing done would only be repeated by another launch.
    fn denied_for_nothing(&mut self, key: &Key, outcome: &Outcome) -> Option<String> {
        if outcome.denials.is_empty() {
            return None;
        }
        let denied = format!("the agent was denied {}", outcome.denials.join(", "));
        let stuck = !outcome.changed
            && matches!(outcome.conclusion, Conclusion::Failed { .. } | Conclusion::Continued);
        if !stuck {
            self.out.warn(format!("{}: {denied}", key.label()));
        }
        let place = self.flow.place_for_keys();
        stuck.then(|| {
            format!("{denied}, and did nothing; allow it with `agent.permissions` or `agent.allowed_tools` in {place}")
        })
    }

    /// `summary` is for a person who is to approve the work.
    pub(super) fn go_on(&mut self, key: &Key, next: Next, summary: &str, mut changes: Vec<Change>) {
        let Some(item) = self.active.get_mut(key) else { return };
        let (policy, failures) = (item.policy, item.progress.failures);
        let is_open = !matches!(next, Next::Review(_) | Next::Conclude);
        if is_open {
            self.out.save(key, &item.progress);
            if policy.distrusts_ticks && item.launches > 0 {
                changes.push(Change::Untick { key: key.clone() });
            }
        }
        match next {
            Next::Review(verdict)
                if consent::is_needed(&self.flow.loops[item.loop_index], &item.progress) =>
            {
                let next = consent::ask(&mut item.progress, verdict);
                self.go_on(key, next, summary, changes);
            }
            Next::Review(verdict) => {
                let next = approval::submit(&self.flow.loops[item.loop_index], item, verdict, summary);
                self.go_on(key, next, summary, changes);
            }
            Next::Conclude => {
                self.out.write(key, changes);
                self.conclude(key, false);
            }
            Next::Continue => self.show(key, changes, policy.shares_tracker || policy.distrusts_ticks),
            // Half-done work in the shared checkout would fail the next item's gate, so a retry comes first.
            Next::Retry { .. } if policy.takes_turns && !key.is_whole_loop() => self.show(key, changes, true),
            Next::Retry { back_off } => {
                let wait =
                    if back_off { self.admission.providers.back_off(failures) } else { Duration::ZERO };
                self.close(key, changes, Then::Retry(after(self.now, wait)));
            }
            Next::Requeue => self.close(key, changes, Then::Ready),
        }
    }

    /// Acts on an answer about the item's changes to the checks. False if it has none.
    pub(super) fn take_consent(&mut self, key: &Key) -> bool {
        let (Some(entry), Some(item)) = (self.board.entry(key), self.active.get_mut(key)) else {
            return false;
        };
        let Some((next, forget)) = consent::take_answer(entry, item) else { return false };
        let summary = item.progress.reply.clone();
        self.go_on(key, next, &summary, vec![forget]);
        true
    }

    /// Acts on an answer to the item's approval. False if it has none.
    pub(super) fn take_approval(&mut self, key: &Key) -> bool {
        let (Some(entry), Some(item)) = (self.board.entry(key), self.active.get_mut(key)) else {
            return false;
        };
        let Some(Decision { mut changes, way_back }) = approval::take_answer(&self.board, entry, item) else {
            return false;
        };
        if let Some(way) = way_back {
            item.progress = Progress::default();
            let reopened: Vec<Key> = way.reopened.iter().map(|(key, _)| key.clone()).collect();
            let stale =
                reopened.iter().filter(|other| other.loop_key != way.to).chain([key]).cloned().collect();
            self.finished.keys.retain(|key| !reopened.contains(key));
            self.out.inform(format!(
                "{} goes back to {}, and what came after that is stale",
                key.id(),
                way.to
            ));
            self.out.push(Action::GoBack { reopened, stale });
            changes.extend(way.reopened.into_iter().map(|(key, hint)| Change::Reopen { key, hint }));
            self.close(key, changes, Then::Ready);
        } else if item.progress.verdict().is_some() {
            self.out.save(key, &item.progress);
            self.out.write(key, changes);
            self.conclude(key, false);
        } else {
            self.out.save(key, &item.progress);
            self.show(key, changes, true);
        }
        true
    }

    /// Whether the item's text has changed, or gained a note, since its last launch. If so, no result
    /// of that launch stands.
    pub(super) fn follow_text(&mut self, key: &Key) -> bool {
        let (Some(entry), Some(item)) = (self.board.entry(key), self.active.get_mut(key)) else {
            return false;
        };
        if item.progress.text.is_none_or(|text| text == entry.text_digest()) {
            let Some(&(first, _)) = entry.unheard(item.progress.heard.as_ref()).first() else { return false };
            judge::after_note(&mut item.progress, first);
            self.out.inform(format!("{} has a new note, so an agent gets that first", key.label()));
            return true;
        }
        judge::after_new_text(entry.spec(), item.policy.placement, &mut item.progress);
        self.out
            .inform(format!("the text of {} has changed, so an agent gets the new one first", key.label()));
        true
    }

    /// Lands the work that a verdict stands on, or records the verdict if there is none to land.
    /// `undone`: this run has recorded it before.
    pub(super) fn conclude(&mut self, key: &Key, undone: bool) {
        let Some(item) = self.active.get(key) else { return };
        // Its text may have changed, but what an agent starts from depends on whether it was merged.
        if item.progress.rests_on_proposal() {
            self.out.save(key, &item.progress);
            return self.land(key);
        }
        // An agent's question is put as it is, and its answer comes with the new text.
        let only_asks =
            matches!(&item.progress.phase, Phase::Asking { then, .. } if **then == Phase::Working);
        if !only_asks && self.follow_text(key) {
            return self.restart(key);
        }
        let Some(item) = self.active.get_mut(key) else { return };
        if let (Some(entry), Some(_), Some(_)) =
            (self.board.entry(key), &self.pulls, item.progress.approved_work())
        {
            proposals::settle_notes(entry, &mut item.progress);
        }
        self.out.save(key, &item.progress);
        if item.progress.approved_work().is_some() { self.land(key) } else { self.record(key, undone) }
    }

    pub(super) fn restart(&mut self, key: &Key) {
        let Some(item) = self.active.get_mut(key) else { return };
        self.finished.keys.remove(key);
        let next = if item.progress.may_restart() {
            Next::Continue
        } else {
            let reason = format!("its text changed during each of {} launches", item.progress.restarts);
            judge::give_up(&mut item.progress, reason)
        };
        self.go_on(key, next, "", Vec::new());
    }

    fn land(&mut self, key: &Key) {
        let title = self.title(key);
        let Some(item) = self.active.get_mut(key) else { return };
        if self.pulls.is_none()
            && let Some(proposal) = item.progress.proposal.clone()
        {
            if let Some(url) = proposal.url {
                self.out
                    .warn(format!("{} is in a pull request, which only --pr-per-item follows", key.label()));
                return self.wait_for_merge(key, &url);
            }
            item.progress = Progress::default();
            return self.go_on(key, Next::Requeue, "", Vec::new());
        }
        if let Some(until) = self.pulls.as_ref().and_then(|pulls| pulls.down_until(self.now)) {
            return self.close(key, Vec::new(), Then::Retry(until));
        }
        item.awaiting = Awaiting::Landing(None);
        let progress = Box::new(item.progress.clone());
        // With one agent at a time, people expect each item to build on the one before.
        let is_alone = self.agents.wanted() == 1 || self.flow.loops[item.loop_index].max_agents == Some(1);
        let keeps_agent = is_alone && self.pulls.is_none();
        let changes = if keeps_agent { Vec::new() } else { self.free_slot(key).into_iter().collect() };
        self.out.write(key, changes);
        self.out.push(Action::Land { key: key.clone(), title, progress });
    }

    pub(super) fn proposed(&mut self, key: &Key, progress: Progress, proposed: Proposed) {
        self.note_forge(if let Proposed::Delayed(error) = &proposed { Some(error) } else { None });
        let Some(item) = self.active.get_mut(key) else { return };
        let before = std::mem::replace(&mut item.progress, progress);
        let (progress, case) = (&mut item.progress, Case::of_item(&self.flow.loops[item.loop_index]));
        let next = match proposed {
            Proposed::Landed(landed) => return self.landed(key, landed),
            Proposed::Merged(commit) => {
                if let Some(work) = proposals::after_merge(progress) {
                    self.out.warn(format!(
                        "{} was merged before its agent's last change was pushed; to see that: git show {work:.12}",
                        key.label()
                    ));
                }
                return self.landed(key, Landed::Yes { commit: Some(commit) });
            }
            _ if item.awaiting.edit().is_some() => return self.drop_work(key),
            Proposed::Waits => return self.wait_or_go_on(key, &before),
            Proposed::Delayed(_) => {
                let until = self.pulls.as_ref().and_then(|pulls| pulls.down_until(self.now));
                return self.close(key, Vec::new(), Then::Retry(until.unwrap_or(self.now)));
            }
            Proposed::Closed => proposals::after_closed(progress),
            Proposed::Returned { reason, detail } => {
                let next = proposals::after_return(case, progress, &reason, &detail);
                if next != Next::Conclude {
                    self.out.emit(EventKind::SentBack { item: key.clone(), reason });
                }
                next
            }
        };
        self.go_on(key, next, "", Vec::new());
    }

    /// The item's pull request has all of its work, and asks for nothing.
    fn wait_or_go_on(&mut self, key: &Key, before: &Progress) {
        if self.follow_text(key) {
            return self.restart(key);
        }
        let title = self.title(key);
        let (Some(entry), Some(item)) = (self.board.entry(key), self.active.get_mut(key)) else {
            return self.drop_work(key);
        };
        if let Some(next) = proposals::after_look(entry, &mut item.progress) {
            return self.go_on(key, next, "", Vec::new());
        }
        let proposal = item.progress.proposal.get_or_insert_default();
        proposal.is_given_up = false;
        let (url, commit) = (proposal.url.clone().unwrap_or_default(), proposal.commit.clone());
        if std::mem::replace(&mut proposal.told, commit.clone()) != commit || before.head.is_some() {
            self.pulls.iter_mut().for_each(PullWatch::note_proposed);
            let commit = commit.unwrap_or_default();
            self.out.emit(EventKind::Proposed { item: key.clone(), url: url.clone(), commit });
            self.out.emit(EventKind::ItemFinished {
                item: key.clone(),
                title,
                state: State::Waiting,
                reason: Question::pull_request(&url).text,
                branch: None,
                evidence: None,
            });
        }
        self.out.save(key, &item.progress);
        self.wait_for_merge(key, &url);
    }

    pub(super) fn landed(&mut self, key: &Key, landed: Landed) {
        if let Landed::Yes { commit: Some(commit) } = &landed {
            self.out.emit(EventKind::Landed { item: key.clone(), commit: commit.clone() });
        }
        let Some(item) = self.active.get_mut(key) else { return };
        // Work that is on the branch has to be ticked, or whoever reopens the item would do it again.
        let is_open = self.board.entry(key).is_some_and(|entry| !entry.state().is_closed());
        if item.awaiting.edit().is_some() && !(is_open && matches!(landed, Landed::Yes { .. })) {
            return self.drop_work(key);
        }
        let progress = &mut item.progress;
        match landed {
            Landed::Yes { commit } => {
                progress.head = None;
                progress.phase.set_commit(commit);
                self.conclude(key, false);
            }
            Landed::SentBack(sent_back) => {
                self.out.emit(EventKind::SentBack { item: key.clone(), reason: sent_back.reason.clone() });
                let case = Case::of_item(&self.flow.loops[item.loop_index]);
                let next = judge::after_sent_back(case, progress, sent_back);
                self.go_on(key, next, "", Vec::new());
            }
            // The verdict stays in the claim, so the work lands without another launch.
            Landed::Obstructed(reason) => {
                let text = format!(
                    "{reason}. Its work is kept; once that is dealt with, answer anything to land it."
                );
                let verdict = Verdict::Waiting { question: Question::open(&text) };
                let (item, title) = (key.clone(), self.title(key));
                self.out.emit(EventKind::ItemFinished {
                    item,
                    title,
                    state: State::Waiting,
                    reason: text,
                    branch: None,
                    evidence: None,
                });
                self.close(key, vec![Change::Settle { key: key.clone(), verdict }], Then::Ready);
            }
            Landed::Cancelled => self.close(key, Vec::new(), Then::Ready),
        }
    }
}
