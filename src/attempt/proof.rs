//! Whether an item's own tests fail without its code, at a red stage or on the old code, and pass with it.

use std::collections::BTreeMap;

use crate::model::frozen::RedTests;
use crate::model::roll::{Baseline, Roll, TestStatus, WHOLE_GATE};
use crate::verify::checks::Changes;
use crate::verify::gate::GateResult;
use crate::verify::test_guard::{FileChange, is_part};

const MAX_KEPT_BYTES: usize = 256 << 10;

/// The item's tests that failed in `ran`. `None` if it did not fail, or only for some other cause.
pub fn own_failures(changes: &Changes, ran: &GateResult, before: Option<&Baseline>) -> Option<RedTests> {
    if !ran.is_red() || ran.flaky.contains(WHOLE_GATE) {
        return None;
    }
    let is_new =
        |name: &String| before.is_some_and(|it| it.roll.names_all() && !it.roll.tests.contains_key(name));
    let has_new_tests = changes.added_tests().next().is_some() || ran.roll.ran().any(is_new);
    let only_adds_tests = has_new_tests && changes.altered_tests().next().is_none();
    let is_own = |name: &String| match before.and_then(|before| before.roll.tests.get(name)) {
        None => true,
        Some(_) if changes.changed_tests().any(|test| test.is_named_in(name)) => true,
        Some(TestStatus::Failed | TestStatus::Broken) => false,
        // An older test may have been given a new case in a table or a file.
        Some(TestStatus::Passed | TestStatus::Skipped) => !only_adds_tests,
    };
    let failing = ran.roll.failing();
    let own: Vec<&String> = failing.difference(&ran.flaky).filter(|name| is_own(name)).collect();
    if own.is_empty() && !failing.is_empty() {
        return None;
    }
    let has_run = |name: &&String| ran.roll.has_run(name);
    let mut red =
        RedTests { failed: own.iter().copied().filter(has_run).cloned().collect(), ..RedTests::default() };
    if red.failed.is_empty() && (!own.is_empty() || ran.roll.count_run() == 0) {
        // A runner spells these in its own way.
        let is_plain = |name: &String| !name.contains(['\\', '$', '%', '#']);
        let written = changes.added_tests().chain(changes.changed_tests());
        red.unloaded = written.map(|test| test.name.clone()).filter(is_plain).collect();
    }
    Some(red)
}

/// Those of `red` that `roll` does not show as passed, if it names its tests.
pub fn not_passed(red: &RedTests, roll: &Roll) -> Vec<String> {
    if !roll.names_all() {
        return Vec::new();
    }
    let has_passed = |own: &String| roll.named(TestStatus::Passed).any(|name| is_part(own, name));
    if !red.unloaded.is_empty() && !red.unloaded.iter().any(has_passed) {
        return red.unloaded.clone();
    }
    red.failed.iter().filter(|name| roll.tests.get(*name) != Some(&TestStatus::Passed)).cloned().collect()
}

/// A test that only failed to load or to compile shows less, so its name says so.
pub fn names(red: &RedTests) -> Vec<String> {
    let unloaded = red.unloaded.iter().map(|name| format!("{name} (did not load)"));
    red.failed.iter().cloned().chain(unloaded).collect()
}

/// The checks as a red stage leaves them.
pub fn texts(changes: &Changes) -> BTreeMap<String, Option<String>> {
    let can_keep =
        |text: &str| text.len() <= MAX_KEPT_BYTES && !text.contains(['\0', char::REPLACEMENT_CHARACTER]);
    let keep = |file: &FileChange| (file.path.clone(), can_keep(&file.after).then(|| file.after.clone()));
    changes.files.iter().map(keep).collect()
}

/// What has become of the checks since the red stage. `changes` are those since the item's base.
pub fn since_red(red: &RedTests, changes: &Changes, read: impl Fn(&str) -> String) -> Vec<FileChange> {
    let mut files: Vec<FileChange> =
        changes.files.iter().filter(|file| !red.files.contains_key(&file.path)).cloned().collect();
    for (path, text) in &red.files {
        let Some(before) = text else { continue };
        let after = read(path);
        // Git may have written other line ends than it stores.
        if !before.lines().eq(after.lines()) {
            files.push(FileChange { path: path.clone(), before: before.clone(), after });
        }
    }
    files
}
