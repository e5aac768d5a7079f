//! Adding, reopening, dropping and answering items.

use super::trackers::{OpenTrackers, Reopening};
use crate::model::diagnostic::{Diagnostic, Result};
use crate::model::item::{Key, NewItem, State};
use crate::model::verdict::Verdict;
use crate::tasks::board::BoardLoop;
use crate::tasks::board::changes::Change;
use crate::tasks::project::Project;
use crate::tasks::tracker::Mark;

/// The loop that a person names, or else the first with a tracker.
pub fn loop_for_items(project: &Project, loop_word: Option<&str>) -> Result<usize> {
    let flow = &project.flow;
    let first_with_tracker = flow.loops.iter().position(|spec| spec.tracker.is_some());
    let index = loop_word.map_or(Ok(first_with_tracker.unwrap_or(0)), |word| flow.find_loop(word))?;
    let spec = &flow.loops[index];
    if spec.tracker.is_none() {
        let problem = Diagnostic::error(format!("{} has no tracker, so it takes no items", spec.key));
        return Err(problem.help("give the loop a `tracker:` in the flow, or name another with --loop"));
    }
    Ok(index)
}

/// Adds items to a loop, each behind the items in `after`.
/// A `**Depends on:**` field in a body may name another of them by its `draft_id`.
pub fn add(
    project: &Project,
    loop_word: Option<&str>,
    items: Vec<NewItem>,
    after: &[String],
) -> Result<Vec<Key>> {
    let index = loop_for_items(project, loop_word)?;
    let spec = &project.flow.loops[index];
    if items.iter().any(|item| item.title.trim().is_empty()) {
        return Err(Diagnostic::error("an item needs a title").help("say in a few words what is to be done"));
    }
    let mut trackers = OpenTrackers::open(project)?;
    let name_of = |name: &String| {
        let own = trackers.board.resolve(&format!("{}/{name}", spec.key));
        let key = own.or_else(|_| trackers.board.resolve(name))?;
        let tracker = trackers.board.snapshot(trackers.entry(&key)?.loop_index()).tracker.as_ref();
        if tracker.is_some_and(|tracker| tracker.is_repeated(key.id())) {
            let entry = trackers.entry(&key)?;
            return Err(Diagnostic::error(format!(
                "two items have the id {name}, so nothing can depend on it"
            ))
            .at_line(entry.path(), entry.line())
            .help("give one of them another id; nothing was added"));
        }
        Ok(if key.loop_key == spec.key { key.id().to_owned() } else { trackers.board.short_name(&key) })
    };
    let after = after.iter().map(name_of).collect::<Result<_>>()?;
    let before = trackers.board.clone();
    let receipt = trackers.write(vec![Change::Add { loop_key: spec.key.clone(), items, after }])?;
    let mut keys: Vec<Key> = receipt.added.into_iter().map(|(_, key)| key).collect();
    // A line without an id gets its own from its title, once it is in the file.
    let mut new =
        trackers.board.entries_of(index).filter(|entry| !entry.item().is_step).map(|entry| entry.key());
    for key in keys.iter_mut().filter(|key| key.is_whole_loop()) {
        *key = new.find(|key| before.entry(key).is_none()).unwrap_or_else(|| key.clone());
    }
    Ok(keys)
}

/// Reopens an item with fresh attempts. `note` reaches its next prompt.
pub fn retry(project: &Project, name: &str, note: Option<&str>) -> Result<Key> {
    let mut trackers = OpenTrackers::open(project)?;
    let key = trackers.board.resolve(name)?;
    if trackers.board.entry(&key).is_some_and(|entry| !entry.is_work()) {
        let problem = Diagnostic::error(format!(
            "{} is ticked with other items, and has no launch of its own",
            key.id()
        ));
        return Err(problem.help("retry its children, or for a step its parent"));
    }
    trackers.reopen(vec![Reopening::new(&key, note)], || Ok(())).map(|()| key)
}

pub fn retry_failed(project: &Project, note: Option<&str>) -> Result<Vec<Key>> {
    let mut trackers = OpenTrackers::open(project)?;
    let failed = trackers.board.entries().filter(|entry| entry.state() == State::Failed);
    let keys: Vec<Key> = failed.map(|entry| entry.key()).collect();
    let items = keys.iter().map(|key| Reopening::new(key, note)).collect();
    trackers.reopen(items, || Ok(())).map(|()| keys)
}

/// Drops an item. Its dependants go on, and its agent, if it has one, is stopped.
pub fn skip(project: &Project, name: &str) -> Result<Key> {
    skip_because(project, name, "skipped by the user")
}

pub fn skip_because(project: &Project, name: &str, reason: &str) -> Result<Key> {
    let mut trackers = OpenTrackers::open(project)?;
    let key = trackers.board.resolve(name)?;
    if trackers.entry(&key)?.state() == State::Done {
        let problem = Diagnostic::error(format!("{} is done already", key.id()));
        return Err(problem.help(format!("`ralph undo {name}` reverts what it landed")));
    }
    let verdict = Verdict::Skipped { reason: reason.into() };
    trackers.write(vec![Change::Settle { key: key.clone(), verdict }]).map(|_| key)
}

/// Answers a waiting item, or a loop by its key.
pub fn answer(project: &Project, name: &str, text: &str) -> Result<Key> {
    let mut trackers = OpenTrackers::open(project)?;
    let key = trackers.board.resolve(name)?;
    if text.trim().is_empty() {
        return Err(Diagnostic::error("the answer is empty")
            .help(format!("try `ralph answer {name} \"your answer\"`")));
    }
    let loop_asks = |summary: &BoardLoop| summary.key == key.loop_key && summary.question.is_some();
    let change = match trackers.board.entry(&key) {
        Some(entry) if entry.question().is_some() => Change::Answer { key: key.clone(), text: text.into() },
        None if trackers.board.loops().iter().any(loop_asks) => {
            Change::Answer { key: key.clone(), text: text.into() }
        }
        Some(entry) if matches!(entry.item().mark, Mark::Waiting(_)) => {
            Change::Reopen { key: key.clone(), hint: Some(text.into()) }
        }
        _ => {
            let problem = Diagnostic::error(format!("{} has no open question", key.label()));
            return Err(
                problem.help(format!("`ralph retry {name} --note TEXT` tells its next launch something"))
            );
        }
    };
    trackers.write(vec![change]).map(|_| key)
}
