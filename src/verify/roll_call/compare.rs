//! Holding one roll against an earlier one.

use std::collections::HashMap;

use crate::model::roll::{Roll, TestStatus};
use crate::verify::test_guard::Definition;

/// Ways in which a gate's line picks its tests by the item or by what has changed.
const SELECTING: [&str; 9] = [
    "RALPH_ITEM",
    "--changed",
    "--onlyChanged",
    "--findRelatedTests",
    "vitest related",
    "--testmon",
    "--last-failed",
    "--lf",
    " affected",
];

#[derive(Debug, Default, PartialEq)]
pub struct Comparison {
    /// They ran before, and are now absent or skipped.
    pub missing: Vec<String>,
    /// How many more are missing, which the runner never named.
    pub missing_unnamed: usize,
    pub added: Vec<String>,
}

impl Comparison {
    pub fn count_missing(&self) -> usize {
        self.missing.len() + self.missing_unnamed
    }
}

/// Absence is evidence only against a run that was meant to hold the same tests.
pub fn runs_are_comparable(gate: &str) -> bool {
    !SELECTING.iter().any(|sign| gate.contains(sign))
}

/// `old` and `new` are the tests that the changed files define. They show which were only moved or renamed.
pub fn compare(before: &Roll, after: &Roll, old: &[Definition], new: &[Definition]) -> Comparison {
    let mut missing: Vec<&String> = before.ran().filter(|name| !after.has_run(name)).collect();
    let mut added: Vec<&String> = after.ran().filter(|name| !before.has_run(name)).collect();
    // A test that is still listed, as skipped, has gone nowhere.
    let may_have_moved = |name: &String| !after.tests.contains_key(name);

    let mut by_last_part: HashMap<&str, Vec<&String>> = HashMap::new();
    for name in &added {
        by_last_part.entry(last_part(name)).or_default().push(name);
    }
    missing.retain(|name| {
        let was_changed = old
            .iter()
            .any(|was| !was.is_group && was.is_named_in(name) && new.iter().all(|now| now.body != was.body));
        let namesakes = by_last_part.get_mut(last_part(name));
        was_changed || !may_have_moved(name) || namesakes.and_then(Vec::pop).is_none()
    });
    added = by_last_part.into_values().flatten().collect();
    added.sort();

    let renamed = |was: &Definition| new.iter().find(|now| now.body == was.body && now.name != was.name);
    let renames: Vec<_> = old.iter().filter_map(|was| Some((was, renamed(was)?))).collect();
    missing.retain(|name| {
        let mut new_names = renames.iter().filter(|(was, _)| was.is_named_in(name)).map(|(_, now)| now);
        let successor = new_names.find_map(|now| added.iter().position(|other| now.is_named_in(other)));
        !may_have_moved(name) || successor.map(|at| added.remove(at)).is_none()
    });

    // A quiet runner names a test while it fails, and only counts it once it passes.
    let mut spare = after.unnamed.saturating_sub(before.unnamed);
    missing.retain(|name| {
        let is_counted = spare > 0 && may_have_moved(name);
        spare -= usize::from(is_counted);
        !is_counted
    });
    let lost = before.unnamed.saturating_sub(after.unnamed);
    if before.unnamed > 0 {
        added.retain(|name| after.tests[*name] == TestStatus::Passed);
    }
    // A file that failed to load has to have brought some test in the end.
    if added.is_empty() && after.count_run() <= before.count_run() {
        missing.extend(before.named(TestStatus::Broken).filter(|name| !after.tests.contains_key(*name)));
    }
    let newly_named = after.ran().filter(|name| !before.has_run(name)).count();
    Comparison {
        missing: missing.into_iter().cloned().collect(),
        missing_unnamed: lost.saturating_sub(newly_named),
        added: added.into_iter().cloned().collect(),
    }
}

/// The tests that ran in both of two runs of one tree. Others have names that change, or ran by chance.
pub fn in_both(one: &Roll, other: &Roll) -> Roll {
    let mut both = one.clone();
    both.tests.retain(|name, _| other.tests.contains_key(name));
    both.unnamed = one.unnamed.min(other.unnamed);
    both.is_read &= other.is_read;
    both
}

/// A test's name without its file, package, class or groups.
fn last_part(name: &str) -> &str {
    let before_parameters = name.split('[').next().unwrap_or(name);
    let after_last = |separator: &str| before_parameters.rfind(separator).map(|at| at + separator.len());
    let start = [" > ", "::", " - ", " ", "."].into_iter().find_map(after_last);
    &name[start.unwrap_or(0)..]
}
