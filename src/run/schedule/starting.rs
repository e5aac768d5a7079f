//! Gives free agents their next items, as far as limits, the breaker and the providers allow.

use chrono::{DateTime, Utc};

use super::budget::LAUNCHES_WITHOUT_A_TICK;
use super::{Action, Active, Gates, Phase, Scheduler, takes_turns};
use crate::model::event::{BreakerState, RunEnding};
use crate::model::flow::TrackedBy;
use crate::model::item::Key;
use crate::model::job::Progress;
use crate::tasks::board::{Entry, assigns_items};

/// How much finished work may wait to land before agents are held back.
const LANDINGS_AN_AGENT: usize = 8;

/// Why work that is ready does not start.
pub enum Hold {
    /// It never will in this run.
    Ends(RunEnding, String),
    Until(DateTime<Utc>, String),
    /// Something that is under way has to finish first.
    Soon,
}

impl Scheduler {
    /// Claims work until agents or items run out. Gives the reason if ready work was held back.
    pub(super) fn start_work(&mut self) -> Option<Hold> {
        self.picker.pass_time(self.now);
        let mut hold = None;
        for position in 0..self.scope.len() {
            let loop_index = self.scope[position];
            while let Some((key, slot)) = self.next_for(loop_index) {
                match self.admit(&key, loop_index, self.starting()) {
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

    fn starting(&self) -> u64 {
        let starting = |active: &&Active| matches!(active.phase, Phase::Claiming | Phase::Showing);
        self.active.values().filter(starting).count() as u64
    }

    /// Which of the loop's providers may launch now, given that `starting` others are about to.
    pub(super) fn admit(&mut self, key: &Key, loop_index: usize, starting: u64) -> Result<usize, Hold> {
        if let Some((ending, reason)) = &self.halt {
            return Err(Hold::Ends(*ending, reason.clone()));
        }
        if self.breaker.state == BreakerState::Open {
            return Err(Hold::Ends(RunEnding::Breaker, self.breaker.reason.clone()));
        }
        if let Some(reason) = self.budget.reached(self.now, starting) {
            return Err(Hold::Ends(RunEnding::Limit, reason));
        }
        if let Some(reason) = self.loop_limit(key, loop_index) {
            return Err(Hold::Ends(RunEnding::Limit, reason));
        }
        if !self.board.errors().is_empty() {
            return Err(Hold::Soon);
        }
        let chosen = match self.throttle.clone().filter(|(until, _)| *until > self.now) {
            Some(wait) => Err(wait),
            None => self.providers.choose(&self.flow.loops[loop_index], self.now),
        };
        let provider = chosen.map_err(|(until, why)| match self.budget.reached(until, 0) {
            Some(_) => {
                Hold::Ends(RunEnding::Limit, format!("{why}, and the run's time would be up before then"))
            }
            None => Hold::Until(until, why),
        })?;
        if self.gates == Gates::Unchecked {
            self.gates = Gates::Checking;
            self.actions.push(Action::CheckGates);
        }
        let is_new = !self.active.contains_key(key);
        let trying = self.breaker.state == BreakerState::HalfOpen && self.slots.iter().any(|slot| slot.busy);
        if self.gates == Gates::Checking || is_new && (trying || self.landing_lags()) {
            return Err(Hold::Soon);
        }
        Ok(provider)
    }

    /// Work begun far ahead of the merge queue would start from code that is long out of date.
    fn landing_lags(&self) -> bool {
        let landing = self.active.values().filter(|active| active.phase == Phase::Landing).count();
        landing >= LANDINGS_AN_AGENT * self.slots.len()
    }

    /// The bound on one loop's launches that has been reached, if any.
    fn loop_limit(&self, key: &Key, loop_index: usize) -> Option<String> {
        let (limits, spec, turn) = (&self.flow.limits, &self.flow.loops[loop_index], &self.turns[loop_index]);
        let name = &spec.key;
        if let Some(most) = limits.launches_per_loop.filter(|most| turn.launches >= most.value) {
            return Some(format!("the limit of {} launches for {name} was reached", most.value));
        }
        let counted = limits.launches.or(limits.launches_per_loop).is_none();
        if key.is_whole_loop() && counted && turn.since_tick >= LAUNCHES_WITHOUT_A_TICK {
            return Some(format!(
                "{name} took {LAUNCHES_WITHOUT_A_TICK} launches without finishing anything"
            ));
        }
        (key.is_whole_loop() && !self.watch && turn.passes > spec.rounds).then(|| {
            format!("{name} has been finished {} times and has new work again; its `rounds` bound the cycles of a run", turn.passes)
        })
    }

    pub(super) fn claim(&mut self, key: Key, loop_index: usize, slot: Option<usize>) {
        let entry = self.board.entry(&key);
        let mut agent = String::new();
        if let Some(slot) = slot.map(|slot| &mut self.slots[slot]) {
            (slot.busy, slot.group) = (true, entry.and_then(|entry| entry.group()).map(String::from));
            agent.clone_from(&slot.name);
        }
        let active = Active {
            loop_index,
            slot,
            phase: Phase::Claiming,
            progress: Progress::default(),
            parallel: entry.is_some_and(|entry| entry.item().parallel),
            edit: None,
            provider: 0,
            briefed: false,
            steps: None,
            launches: 0,
            since: self.now,
        };
        self.picker.taken(&key);
        self.active.insert(key.clone(), active);
        self.actions.push(Action::Claim { key, agent });
    }

    /// The loop's next piece of work, and the free agent that should have it.
    fn next_for(&mut self, loop_index: usize) -> Option<(Key, usize)> {
        let first_free = self.slots.iter().position(|slot| slot.wanted && !slot.busy)?;
        let board = self.board.clone();
        let spec = &board.flow().loops[loop_index];
        let turn_taken =
            || self.active.values().any(|active| takes_turns(&self.flow.loops[active.loop_index]));
        if takes_turns(spec) && turn_taken()
            || self.earlier(loop_index).any(|other| self.has_turn_to_take(other))
        {
            return None;
        }
        let own = || self.active.iter().filter(|(_, active)| active.loop_index == loop_index);
        if self.has_turn_to_take(loop_index) {
            let key = Key::new(&spec.key, "");
            let has_items = board.loops()[loop_index].counts.pending > 0;
            // An agent may tick its last item before it has written what the next loop reads.
            let is_over = |other| {
                self.is_complete(other) && self.active.values().all(|active| active.loop_index != other)
            };
            let in_order = has_items || self.earlier(loop_index).all(is_over);
            let may_start = in_order && own().next().is_none() && !self.picker.is_set_aside(&key, self.now);
            return may_start.then_some((key, first_free));
        }
        let working = || own().filter(|(_, active)| active.slot.is_some()).count();
        let outsiders = board.loops()[loop_index].counts.in_progress;
        if !assigns_items(spec) || spec.max_agents.is_some_and(|most| working() + outsiders >= most) {
            return None;
        }
        let overlap = board
            .snapshot(loop_index)
            .uses_parallel_marks()
            .then(|| (own().next().is_none(), own().all(|(_, active)| active.parallel)));
        let candidates =
            self.picker.candidates(&board, loop_index, self.now, |key| self.active.contains_key(key));
        if let Some((alone, all_parallel)) = overlap {
            let first = candidates.first().filter(|first| alone || all_parallel && first.item().parallel)?;
            return Some((first.key(), first_free));
        }
        self.match_up(&candidates, first_free).map(|(entry, slot)| (entry.key(), slot))
    }

    /// An agent gets the item that it claimed for itself, else one of its last group, else one
    /// of a group that no other agent is in.
    fn match_up<'b>(&self, candidates: &[Entry<'b>], first_free: usize) -> Option<(Entry<'b>, usize)> {
        let free = || self.slots.iter().enumerate().filter(|(_, slot)| slot.wanted && !slot.busy);
        let claimant =
            |entry: &Entry<'b>| entry.claimed_by().filter(|_| entry.spec().tracked_by == TrackedBy::Agent);
        let is_busy = |name: &str| self.slots.iter().any(|slot| slot.busy && slot.name == name);
        let open = || candidates.iter().copied().filter(|entry| !claimant(entry).is_some_and(is_busy));
        let own_claim = open().find_map(|entry| {
            let name = claimant(&entry)?;
            free().find(|(_, slot)| slot.name == name).map(|(slot, _)| (entry, slot))
        });
        let same_group = || {
            open().find_map(|entry| {
                let group = entry.group()?;
                free().find(|(_, slot)| slot.group.as_deref() == Some(group)).map(|(slot, _)| (entry, slot))
            })
        };
        let unowned = |entry: &Entry<'b>| {
            entry
                .group()
                .is_none_or(|group| self.slots.iter().all(|slot| slot.group.as_deref() != Some(group)))
        };
        own_claim
            .or_else(same_group)
            .or_else(|| Some((open().find(unowned).or_else(|| open().next())?, first_free)))
    }

    fn earlier(&self, loop_index: usize) -> impl Iterator<Item = usize> {
        self.scope.iter().copied().take_while(move |&other| other != loop_index)
    }

    /// The loop as a whole is being run, or is due to be.
    fn has_turn_to_take(&self, loop_index: usize) -> bool {
        let summary = &self.board.loops()[loop_index];
        let running = || self.active.contains_key(&Key::new(&summary.key, ""));
        summary.wants_turn && !self.is_complete(loop_index)
            || self.flow.loops[loop_index].tracked_by == TrackedBy::Agent && running()
    }

    pub(super) fn is_complete(&self, loop_index: usize) -> bool {
        let summary = &self.board.loops()[loop_index];
        summary.complete || self.turns[loop_index].finished && summary.counts.open() == 0
    }
}
