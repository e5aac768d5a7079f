//! Takes in what came of a launch or a landing.

use super::breaker::Observation;
use super::budget::{LAUNCHES_WITHOUT_A_TICK, after};
use super::judge::{self, Case, Next};
use super::lifecycle::QUICK;
use super::{Action, Gates, HandEdit, Landed, Scheduler, Then, approval, providers, takes_turns};
use crate::model::event::{EventKind, Level, RunEnding};
use crate::model::flow::TrackedBy;
use crate::model::item::Key;
use crate::model::job::{AfterPrepare, Conclusion, Outcome, Prepared, Progress, Verdict};
use crate::tasks::board::changes::Change;

/// How the reasons that `status.json` has codes for can be told from others.
pub const DENIED: &str = "the agent was denied";
pub const ONLY_TESTS: &str = "launches in a row only ran tests";

impl Scheduler {
    pub(super) fn launch_finished(&mut self, key: &Key, mut outcome: Outcome) {
        self.budget.spend(&outcome);
        let Some(active) = self.active.get_mut(key) else { return };
        if let Some(slot) = active.slot {
            self.slots[slot].quick = self.now - active.since < QUICK;
        }
        let (loop_index, provider) = (active.loop_index, active.provider);
        if active.edit.take() == Some(HandEdit::Dropped) {
            return self.drop_work(key);
        }
        let flow = self.flow.clone();
        let spec = &flow.loops[loop_index];
        let mut changes: Vec<Change> =
            outcome.false_ticks.drain(..).map(|key| Change::Untick { key }).collect();
        let reached_the_model = self.note_provider(loop_index, provider, &outcome.conclusion);
        if reached_the_model {
            if key.is_whole_loop() {
                changes
                    .push(Change::Heard { loop_key: spec.key.clone(), looked: self.turns[loop_index].looks });
                self.note_turn(loop_index, &mut outcome);
            }
            self.note_progress(key, &outcome);
        }

        let denied = self.denied_for_nothing(key, &outcome);
        let round = self.board.entry(key).map_or(0, |entry| entry.item().round);
        let case = Case { spec, whole_loop: key.is_whole_loop(), round };
        let mut progress = outcome.progress;
        let mut next = judge::after_launch(&case, &mut progress, outcome.conclusion);
        let agent_ticks = spec.tracked_by == TrackedBy::Agent && !key.is_whole_loop();
        let endless = if agent_ticks { self.never_ticked(key, &next) } else { None };
        match denied.or(endless) {
            Some(reason) if key.is_whole_loop() => self.halt(RunEnding::NeedsPerson, reason, false),
            Some(reason) => (progress.verdict, next) = (Some(Verdict::Failed { reason }), Next::Conclude),
            None => {}
        }
        if outcome.left_red && next == Next::Conclude && self.gates == (Gates::Checked { seen_green: true }) {
            let reason = format!(
                "{} left the gate failing in your checkout, where it would fail every other item",
                key.label()
            );
            self.halt(RunEnding::NeedsPerson, reason, false);
        } else if matches!(progress.verdict, Some(Verdict::Done { .. })) && spec.gate.is_some() {
            self.gates = Gates::Checked { seen_green: true };
        }
        let next = approval::hold_back(spec, &mut progress, &outcome.summary, next);
        if let Some(active) = self.active.get_mut(key) {
            active.progress = Progress { launched: active.progress.launched, ..progress };
        }
        self.go_on(key, next, changes);
    }

    /// Preparing counts against no limit, and tells the breaker nothing.
    pub(super) fn prepared(&mut self, key: &Key, prepared: Prepared) {
        let Some(active) = self.active.get_mut(key) else { return };
        if active.edit.take() == Some(HandEdit::Dropped) {
            return self.drop_work(key);
        }
        let (spec, progress) = (&self.flow.loops[active.loop_index], &mut active.progress);
        *progress = prepared.progress;
        let next = match prepared.next {
            AfterPrepare::Launch => {
                active.briefed = true;
                Next::Continue
            }
            AfterPrepare::GaveUp(reason) => {
                progress.verdict = Some(Verdict::Failed { reason });
                Next::Conclude
            }
            AfterPrepare::Finished => {
                progress.verdict = Some(Verdict::Done { items: progress.items.clone() });
                Next::Conclude
            }
            AfterPrepare::Concluded(Conclusion::Fatal(reason)) => {
                self.halt(RunEnding::Broken, reason, true);
                Next::Requeue
            }
            AfterPrepare::Concluded(conclusion) => {
                let has_passed = conclusion == Conclusion::Passed;
                let next =
                    judge::after_launch(&Case { spec, whole_loop: false, round: 0 }, progress, conclusion);
                if has_passed { approval::hold_back(spec, progress, &prepared.summary, next) } else { next }
            }
        };
        self.go_on(key, next, vec![Change::Forget { key: key.clone(), texts: prepared.heard }]);
    }

    pub(super) fn go_on(&mut self, key: &Key, next: Next, mut changes: Vec<Change>) {
        let Some(active) = self.active.get(key) else { return };
        let (spec, progress) = (&self.flow.loops[active.loop_index], &active.progress);
        // Half-done work in the shared checkout would fail the next item's gate, so a retry comes first.
        let keeps_its_turn = takes_turns(spec) && !key.is_whole_loop();
        let (failures, by_agent) = (progress.failures, spec.tracked_by == TrackedBy::Agent);
        if next != Next::Conclude {
            self.actions.push(Action::Save { key: key.clone(), progress: Box::new(progress.clone()) });
            changes.extend(self.distrust_tick(key).filter(|_| !by_agent));
        }
        match next {
            Next::Conclude => {
                self.actions.push(Action::Write { key: key.clone(), changes, ack: false });
                self.conclude(key, false);
            }
            Next::Continue => self.show(key, changes, by_agent || keeps_its_turn || spec.guide.is_some()),
            Next::Retry { .. } if keeps_its_turn => self.show(key, changes, true),
            Next::Retry { back_off } => {
                let wait =
                    if back_off { self.providers.back_off(failures) } else { std::time::Duration::ZERO };
                self.close(key, changes, Then::Retry(after(self.now, wait)));
            }
            Next::Requeue => self.close(key, changes, Then::Ready),
        }
    }

    /// Notes a provider going down or coming back. False if the launch says nothing about the item.
    fn note_provider(&mut self, loop_index: usize, provider: usize, conclusion: &Conclusion) -> bool {
        let flow = self.flow.clone();
        let spec = &flow.loops[loop_index];
        let agent = providers::of(spec).nth(provider).unwrap_or(&spec.agent);
        match conclusion {
            Conclusion::UsageLimit { until, message } => {
                self.providers.limited(agent, *until, message, self.now)
            }
            Conclusion::Outage(message) => {
                if self.providers.failed(agent, message, self.now) {
                    self.halt(
                        RunEnding::Broken,
                        format!("the outage has lasted for hours: {message}"),
                        false,
                    );
                }
            }
            Conclusion::Fatal(reason) => self.halt(RunEnding::Broken, reason.clone(), true),
            Conclusion::Cancelled => {}
            _ => {
                self.providers.answered(agent, self.now);
                return true;
            }
        }
        let stand_in = self.providers.choose(spec, self.now).ok().filter(|&next| next != provider);
        if let Some(stand_in) = stand_in.and_then(|next| providers::of(spec).nth(next)) {
            let text =
                format!("{} is out of action; {} takes over", agent.program.name(), stand_in.program.name());
            self.emit(EventKind::Notice { level: Level::Info, text });
        }
        false
    }

    /// Counts a launch of an item that its agent has to tick, and gives up on one that takes too many.
    fn never_ticked(&mut self, key: &Key, next: &Next) -> Option<String> {
        let launches = self.unticked.remove(key).unwrap_or(0) + u64::from(*next != Next::Requeue);
        if *next == Next::Conclude {
            return None;
        }
        if launches >= LAUNCHES_WITHOUT_A_TICK {
            return Some(format!("not ticked after {launches} launches"));
        }
        self.unticked.insert(key.clone(), launches);
        None
    }

    fn note_turn(&mut self, loop_index: usize, outcome: &mut Outcome) {
        let (spec, turn) = (&self.flow.loops[loop_index], &mut self.turns[loop_index]);
        turn.since_tick += 1;
        turn.test_only = if outcome.test_only { turn.test_only + 1 } else { 0 };
        let has_items = self.board.loops()[loop_index].counts.total > 0;
        // Only a promise brings the gate to run, and without it a gated loop is never finished.
        let saturated = turn.test_only >= self.flow.breaker.test_only && !has_items && spec.gate.is_none();
        if saturated && outcome.conclusion == Conclusion::Continued {
            outcome.conclusion = Conclusion::Passed;
            outcome.progress.stage = spec.stages.len() - 1;
            let text = format!("{} {ONLY_TESTS}, so {} has nothing left to do", turn.test_only, spec.key);
            self.actions.push(Action::Emit(EventKind::Notice { level: Level::Info, text }));
        }
        let last_stage = outcome.progress.stage + 1 >= spec.stages.len();
        // A queue that its prompt fills keeps its own record of being finished, which new work undoes.
        let keeps_record = spec.tracker.is_some() && spec.completion.is_some();
        turn.passes += u32::from(outcome.conclusion == Conclusion::Passed && keeps_record);
        turn.finished = match outcome.conclusion {
            Conclusion::Passed => last_stage && !keeps_record,
            Conclusion::Skipped(_) => true,
            _ => false,
        };
    }

    fn note_progress(&mut self, key: &Key, outcome: &Outcome) {
        let (progressed, error) = match &outcome.conclusion {
            // A question is the item's matter: it neither feeds the breaker nor vouches for the agent.
            Conclusion::Question(_) => return,
            Conclusion::Failed { reason, detail, .. } => {
                (outcome.changed, Some((reason.as_str(), detail.as_str())))
            }
            Conclusion::Continued => (outcome.changed, None),
            _ => (true, None),
        };
        self.set_breaker(self.breaker.after(
            &Observation { key, progressed, error },
            &self.flow.breaker,
            self.now,
        ));
    }

    /// A denial that left the agent with nothing done would only be repeated by another launch.
    fn denied_for_nothing(&mut self, key: &Key, outcome: &Outcome) -> Option<String> {
        if outcome.denials.is_empty() {
            return None;
        }
        let denied = format!("{DENIED} {}", outcome.denials.join(", "));
        let stuck = !outcome.changed
            && matches!(outcome.conclusion, Conclusion::Failed { .. } | Conclusion::Continued);
        if !stuck {
            self.warn(format!("{}: {denied}", key.label()));
        }
        stuck.then(|| {
            format!("{denied}, and did nothing; allow it with `agent.permissions` or `agent.allowed_tools`")
        })
    }

    pub(super) fn landed(&mut self, key: &Key, landed: Landed) {
        if let Landed::Yes { commit: Some(commit) } = &landed {
            self.emit(EventKind::Landed { item: key.clone(), commit: commit.clone() });
        }
        let Some(active) = self.active.get_mut(key) else { return };
        // Work that is on the branch has to be ticked, or whoever reopens the item would do it again.
        let is_open = self.board.entry(key).is_some_and(|entry| !entry.state().is_closed());
        if active.edit.take().is_some() && !(is_open && matches!(landed, Landed::Yes { .. })) {
            return self.drop_work(key);
        }
        let progress = &mut active.progress;
        match landed {
            Landed::Yes { .. } => {
                progress.head = None;
                self.conclude(key, false);
            }
            Landed::SentBack { base, head, conflicts, reason, detail } => {
                // The last conflict was resolved, and this one means that yet more work has landed.
                if !conflicts.is_empty() && std::mem::replace(&mut progress.has_conflicted, true) {
                    progress.failures = progress.failures.saturating_sub(1);
                }
                (progress.base, progress.head, progress.conflicts) = (Some(base), Some(head), conflicts);
                let case = Case { spec: &self.flow.loops[active.loop_index], whole_loop: false, round: 0 };
                let next = judge::after_failure(&case, progress, &reason, &detail, false);
                self.emit(EventKind::SentBack { item: key.clone(), reason });
                self.go_on(key, next, Vec::new());
            }
            // The verdict stays in the claim, so the work lands without another launch.
            Landed::Obstructed(reason) => {
                let question = format!(
                    "{reason}. Its work is kept; once that is dealt with, answer anything to land it."
                );
                let title = self.board.entry(key).map(|entry| entry.title().to_owned()).unwrap_or_default();
                let (item, state) = (key.clone(), crate::model::item::State::Waiting);
                self.emit(EventKind::ItemFinished {
                    item,
                    title,
                    state,
                    reason: question.clone(),
                    branch: None,
                });
                self.close(
                    key,
                    vec![Change::Settle { key: key.clone(), verdict: Verdict::Waiting { question } }],
                    Then::Ready,
                );
            }
            Landed::Cancelled => self.close(key, Vec::new(), Then::Ready),
        }
    }
}
