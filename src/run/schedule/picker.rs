//! Which ready item of a loop comes next.

use std::collections::{BTreeMap, HashMap, HashSet};

use chrono::{DateTime, TimeDelta, Utc};

use super::active::{ActiveItem, can_start};
use crate::model::item::Key;
use crate::tasks::board::{Board, Entry, Ready};

/// How often to ask again for items that another process holds.
const ASK_AGAIN: TimeDelta = TimeDelta::milliseconds(250);
/// How far down the ready items an agent looks for one of its own group.
const LOOK_AHEAD: usize = 64;

pub struct Picker {
    pub ready: Ready,
    /// For each loop, how many of its ready items are known to be taken or set aside.
    cursors: Vec<usize>,
    /// Items that failed, with their place in the line and the time before which they wait.
    retries: HashMap<Key, (u64, DateTime<Utc>)>,
    failures_seen: u64,
    elsewhere: HashSet<Key>,
    ask_again: Option<DateTime<Utc>>,
}

impl Picker {
    pub fn new(board: &Board) -> Self {
        Self {
            ready: Ready::of(board),
            cursors: vec![0; board.loops().len()],
            retries: HashMap::new(),
            failures_seen: 0,
            elsewhere: HashSet::new(),
            ask_again: None,
        }
    }

    pub fn reload(&mut self, board: &Board) {
        self.ready = Ready::of(board);
        self.retries.retain(|key, _| {
            key.is_whole_loop() || board.entry(key).is_some_and(|entry| entry.is_unsettled())
        });
        self.rewind();
    }

    /// Makes ready what waited only for items whose ticks are on their way, `done` among them.
    pub fn free_dependants<'b>(
        &mut self,
        done: impl IntoIterator<Item = Entry<'b>>,
        active: &BTreeMap<Key, ActiveItem>,
    ) {
        let dependants = done.into_iter().flat_map(|entry| self.ready.dependants(entry));
        let freed: Vec<_> = dependants.filter(|&entry| can_start(entry, active)).collect();
        if !freed.is_empty() {
            self.ready.add(&freed);
            self.rewind();
        }
    }

    pub fn rewind(&mut self) {
        self.cursors.fill(0);
    }

    /// A retry waits behind fresh items, so that one bad item cannot starve the rest.
    pub fn retry_later(&mut self, key: Key, not_before: DateTime<Utc>) {
        self.failures_seen += 1;
        self.retries.insert(key, (self.failures_seen, not_before));
    }

    pub fn clock_set_back(&mut self, by: TimeDelta) {
        self.retries.values_mut().for_each(|(_, not_before)| *not_before -= by);
    }

    pub fn taken(&mut self, key: &Key) {
        self.retries.remove(key);
    }

    pub fn held_elsewhere(&mut self, key: Key, now: DateTime<Utc>) {
        self.elsewhere.insert(key);
        self.ask_again.get_or_insert(now + ASK_AGAIN);
    }

    /// Forgets who held what once it is time to ask again, or the clock has been set back.
    pub fn pass_time(&mut self, now: DateTime<Utc>) {
        if self.ask_again.is_some_and(|time| time <= now || time - now > ASK_AGAIN) {
            self.ask_again = None;
            self.elsewhere.clear();
            self.rewind();
        }
    }

    /// When something that is set aside now may be picked.
    pub fn next_change(&self, now: DateTime<Utc>) -> Option<DateTime<Utc>> {
        self.retries.values().map(|&(_, time)| time).filter(|&time| time > now).chain(self.ask_again).min()
    }

    pub fn is_set_aside(&self, key: &Key, now: DateTime<Utc>) -> bool {
        self.elsewhere.contains(key) || self.retries.get(key).is_some_and(|&(_, time)| time > now)
    }

    /// The first items of a loop that are neither active nor set aside, best first; with none of
    /// those, the retry whose turn it is.
    pub fn candidates<'b>(
        &mut self,
        board: &'b Board,
        loop_index: usize,
        now: DateTime<Utc>,
        is_active: impl Fn(&Key) -> bool,
    ) -> Vec<Entry<'b>> {
        let ready = &self.ready.by_loop[loop_index];
        let is_fresh = |entry: &Entry<'_>| {
            let key = entry.key();
            !is_active(&key) && !self.retries.contains_key(&key) && !self.elsewhere.contains(&key)
        };
        let cursor = &mut self.cursors[loop_index];
        *cursor += ready[*cursor..].iter().take_while(|&&node| !is_fresh(&board.at(node))).count();
        if let Some(first) = ready.get(*cursor).map(|&node| board.at(node)) {
            let has_choice = first.group().is_some() || first.spec().shares_tracker();
            let near = ready[*cursor..].iter().take(if has_choice { LOOK_AHEAD } else { 1 });
            return near.map(|&node| board.at(node)).filter(is_fresh).collect();
        }
        let due = self.retries.iter().filter(|(key, _)| !self.is_set_aside(key, now) && !is_active(key));
        let due = due.filter_map(|(key, &(place, _))| Some((place, board.entry(key)?)));
        let due = due.filter(|(_, entry)| entry.loop_index() == loop_index && entry.is_ready());
        due.min_by_key(|&(place, _)| place).map(|(_, entry)| entry).into_iter().collect()
    }
}
