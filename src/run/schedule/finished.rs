//! The items that this run has closed, and the watch on whether their work stays on the branch.

use std::collections::{BTreeMap, HashMap, HashSet};

use chrono::{DateTime, TimeDelta, Utc};

use super::message::{Action, Outbox};
use crate::model::item::Key;

/// How often the branch is looked at. It is also looked at whenever work comes to rest.
const CHECK_EVERY: TimeDelta = TimeDelta::seconds(20);

pub struct FinishedItems {
    pub keys: HashSet<Key>,
    /// Items that are to open again, each with the item whose lost work it rested on.
    pub unfounded: BTreeMap<Key, Key>,
    /// The ticked items by the commits that hold their work.
    commits: HashMap<String, Key>,
    last_check: DateTime<Utc>,
    has_worked_since: bool,
    is_checking: bool,
}

impl FinishedItems {
    pub fn new(now: DateTime<Utc>) -> Self {
        Self {
            keys: HashSet::new(),
            unfounded: BTreeMap::new(),
            commits: HashMap::new(),
            last_check: now,
            has_worked_since: false,
            is_checking: false,
        }
    }

    pub fn insert(&mut self, key: &Key, commit: Option<&str>) {
        self.keys.insert(key.clone());
        self.commits.extend(commit.map(|commit| (commit.to_owned(), key.clone())));
        self.has_worked_since = true;
    }

    /// Asks for a look at the branch if one is due. True while the answer is awaited.
    pub fn check_branch(&mut self, is_idle: bool, now: DateTime<Utc>, out: &mut Outbox) -> bool {
        self.has_worked_since |= !is_idle;
        let is_due = self.has_worked_since && is_idle || (now - self.last_check).abs() >= CHECK_EVERY;
        if is_due && !self.is_checking && !self.commits.is_empty() {
            out.push(Action::CheckBranch(self.commits.keys().cloned().collect()));
            self.is_checking = true;
            self.has_worked_since = false;
            self.last_check = now;
        }
        self.is_checking
    }

    /// When the next look is due, if there is anything to look for.
    pub fn next_check(&self) -> Option<DateTime<Utc>> {
        if !self.is_checking && !self.commits.is_empty() { Some(self.last_check + CHECK_EVERY) } else { None }
    }

    /// Gives the items that are still closed for those commits.
    pub fn branch_checked(&mut self, reset_away: &[String]) -> Vec<Key> {
        self.is_checking = false;
        let keys = reset_away.iter().filter_map(|commit| self.commits.remove(commit));
        keys.filter(|key| self.keys.contains(key)).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_idle_run_keeps_looking_at_the_branch_once_work_has_landed() {
        let (start, key) = (DateTime::UNIX_EPOCH, Key::new("work", "A-1"));
        let (mut finished, mut out) = (FinishedItems::new(start), Outbox::default());
        assert_eq!(finished.next_check(), None);

        finished.insert(&key, Some("abc"));
        assert!(finished.check_branch(true, start, &mut out));
        assert_eq!(finished.branch_checked(&[]), []);
        assert!(!finished.check_branch(true, start + TimeDelta::seconds(1), &mut out));

        assert!(finished.check_branch(true, finished.next_check().unwrap(), &mut out));
        assert_eq!(finished.branch_checked(&["abc".into()]), [key]);
    }
}
