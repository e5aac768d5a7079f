//! Which runs worked on the plan as it is now, and their views as one.

use chrono::{DateTime, Utc};
use serde::Serialize;

use crate::tasks::board::{Board, Entry};
use crate::ui::view::{History, RunView};

/// One of the runs that a report covers.
#[derive(Debug, Serialize)]
pub struct RunSpan {
    pub run: String,
    pub started: DateTime<Utc>,
    pub millis: u64,
}

impl RunSpan {
    pub fn of(view: &RunView, now: DateTime<Utc>) -> Self {
        Self { run: view.run.clone(), started: view.started, millis: view.elapsed(now).as_millis() as u64 }
    }
}

/// A checklist that is written anew is another plan, though it may use the old one's ids.
pub fn has_worked_on(view: &RunView, board: &Board) -> bool {
    let is_there = |history: &History| {
        history.item.is_whole_loop()
            || board.entry(&history.item).is_some_and(|entry| entry.title() == history.title)
    };
    view.items.iter().any(is_there)
}

/// `runs` come oldest first. An item that the latest did not touch has the state that it has now.
pub fn as_one(runs: &[&RunView], board: &Board) -> RunView {
    let mut whole = RunView::default();
    for run in runs {
        whole.absorb(run);
    }
    let is_of_latest =
        |history: &History| runs.last().is_some_and(|run| run.history(&history.item).is_some());
    for history in whole.items.iter_mut().filter(|history| !is_of_latest(history)) {
        if let Some(entry) = board.entry(&history.item)
            && history.state != Some(entry.state())
        {
            history.state = Some(entry.state());
            history.reason = entry.why().unwrap_or_default();
        }
    }
    if runs.len() > 1 {
        let is_covered = |entry: &Entry<'_>| whole.loops.contains(&entry.spec().key);
        whole.counts = board.entries().filter(is_covered).map(|entry| entry.state()).collect();
        whole.count_done();
    }
    whole
}
