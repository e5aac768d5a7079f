//! Which issues can be items, and behind which others.

use std::collections::{BTreeMap, BTreeSet};

/// A labelled issue, and what blocks it.
pub struct Candidate {
    pub has_item: bool,
    /// Blockers that are candidates too, or have items.
    pub after: Vec<u64>,
    /// It has an open blocker that is no work of ralph's.
    pub waits_outside: bool,
}

/// The candidates that are items, each with the issues that its item depends on. A new one is left out
/// while it waits, even through others, for work that no item stands for. No cycle comes out.
pub fn admitted(candidates: &BTreeMap<u64, Candidate>) -> Vec<(u64, Vec<u64>)> {
    let mut placed: Vec<(u64, Vec<u64>)> = Vec::new();
    let mut left: BTreeSet<u64> = candidates.keys().copied().collect();
    loop {
        let is_free = |number: &&u64| {
            let candidate = &candidates[*number];
            let may_enter = candidate.has_item || !candidate.waits_outside;
            may_enter && candidate.after.iter().all(|blocker| !left.contains(blocker))
        };
        let has_item = |number: &&u64| candidates[*number].has_item;
        let Some(&next) = left.iter().find(is_free).or_else(|| left.iter().find(has_item)) else {
            return placed;
        };
        let after = candidates[&next].after.iter().copied().filter(|blocker| !left.contains(blocker));
        placed.push((next, after.collect()));
        left.remove(&next);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn admit(rows: &[(u64, &[u64], &str)]) -> Vec<(u64, Vec<u64>)> {
        let candidate = |&(number, after, kind): &(u64, &[u64], &str)| {
            (
                number,
                Candidate { has_item: kind == "item", after: after.into(), waits_outside: kind == "waits" },
            )
        };
        admitted(&rows.iter().map(candidate).collect())
    }

    #[test]
    fn a_blocker_comes_first() {
        assert_eq!(admit(&[(1, &[2, 9], "new"), (2, &[], "new")]), [(2, vec![]), (1, vec![2, 9])]);
    }

    #[test]
    fn what_waits_for_other_peoples_work_is_left_out_with_its_dependants() {
        assert_eq!(admit(&[(1, &[], "waits"), (2, &[1], "new"), (3, &[1], "item")]), [(3, vec![])]);
    }

    #[test]
    fn a_cycle_never_reaches_the_tracker() {
        assert_eq!(admit(&[(1, &[2], "new"), (2, &[1], "new"), (3, &[3], "new")]), []);
        assert_eq!(admit(&[(1, &[2], "item"), (2, &[1], "item")]), [(1, vec![]), (2, vec![1])]);
    }
}
