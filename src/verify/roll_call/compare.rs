//! Holding one roll against an earlier one.

use std::collections::HashMap;
use std::path::Path;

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

    // A case in a table may be named by its position or its values, so a table is only counted.
    let mut by_table: HashMap<String, Vec<&String>> = HashMap::new();
    for name in added {
        by_table.entry(table_of(name)).or_default().push(name);
    }
    missing.retain(|name| {
        let is_gone = |was: &Definition| was.is_named_in(name) && new.iter().all(|now| now.name != was.name);
        !may_have_moved(name)
            || old.iter().any(is_gone)
            || by_table.get_mut(&table_of(name)).and_then(Vec::pop).is_none()
    });
    added = by_table.into_values().flatten().collect();
    added.sort();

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
    let has_gained = !added.is_empty() || after.count_run() > before.count_run();
    missing.extend(before.named(TestStatus::Broken).filter(|file| is_left_out(file, after, has_gained)));
    let newly_named = after.ran().filter(|name| !before.has_run(name)).count();
    Comparison {
        missing: missing.into_iter().cloned().collect(),
        missing_unnamed: lost.saturating_sub(newly_named),
        added: added.into_iter().cloned().collect(),
    }
}

/// Whether a file that once failed to load has brought no test to `after`. Where the runner's names
/// do not start with their files, any test that was gained may be from it.
fn is_left_out(file: &str, after: &Roll, has_gained: bool) -> bool {
    let extension = Path::new(file).extension();
    let starts_with_a_file = |name: &String| {
        let first = name.split_once("::").or_else(|| name.split_once(" > "));
        first.is_some_and(|(own, _)| extension.is_some() && Path::new(own).extension() == extension)
    };
    if after.tests.contains_key(file) {
        false
    } else if after.names_all() && after.ran().any(starts_with_a_file) {
        !after.ran().any(|name| name.starts_with(file))
    } else {
        !has_gained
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

/// What the cases of one parametrized test have in common.
fn table_of(name: &str) -> String {
    let of_pytest = if name.ends_with(']') { name.find('[') } else { None };
    let of_go = name.find(" Test").and_then(|test| Some(test + name[test..].find('/')?));
    match of_pytest.or(of_go) {
        Some(end) => name[..=end].into(),
        None => name.replace(|c: char| c.is_ascii_digit(), ""),
    }
}

/// A test's name without its file, package, class or groups.
fn last_part(name: &str) -> &str {
    let before_parameters = name.split('[').next().unwrap_or(name);
    let after_last = |separator: &str| before_parameters.rfind(separator).map(|at| at + separator.len());
    let start = [" > ", "::", " - ", " ", "."].into_iter().find_map(after_last);
    &name[start.unwrap_or(0)..]
}

#[cfg(test)]
mod tests {
    use super::*;

    fn missing(before: &[&str], after: &[&str]) -> Vec<String> {
        let roll = |names: &[&str]| {
            let mut roll = Roll::default();
            roll.add(names.iter().map(|name| (name.to_string(), TestStatus::Passed)));
            roll
        };
        compare(&roll(before), &roll(after), &[], &[]).missing
    }

    #[test]
    fn a_row_in_the_middle_of_a_table_shifts_names_and_loses_nothing() {
        assert_eq!(
            missing(
                &["a.py::t[args0-x]", "a.py::t[args1-y]"],
                &["a.py::t[args0-x]", "a.py::t[args1-w]", "a.py::t[args2-y]"]
            ),
            [""; 0]
        );
        assert_eq!(missing(&["a/b TestT/0_x"], &["a/b TestT/0_w", "a/b TestT/1_x"]), [""; 0]);
        assert_eq!(missing(&["t::case_1_x"], &["t::case_1_w", "t::case_2_x"]), [""; 0]);
    }

    #[test]
    fn another_tables_new_row_does_not_make_up_for_a_lost_one() {
        assert_eq!(missing(&["a.py::t[1]", "a.py::t[2]"], &["a.py::t[1]", "a.py::u[2]"]), ["a.py::t[2]"]);
    }
}
