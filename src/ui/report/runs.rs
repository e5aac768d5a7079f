//! A flow's runs as they stand now, kept up to date from their journals.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::OnceLock;

use crate::model::diagnostic::{Diagnostic, Result};
use crate::model::event::Event;
use crate::model::life::Life;
use crate::system::process;
use crate::tasks::journal::{self, Tail};
use crate::ui::view::{RunView, Status};

pub struct Runs {
    tail: Tail,
    views: BTreeMap<String, RunView>,
    /// The runs that are too old to be followed. They have ended, so they are read once, when first needed.
    earlier: OnceLock<Vec<RunView>>,
}

impl Runs {
    /// The newest `count` runs, any older one that has not ended, and those that start later.
    pub fn recent(state: &Path, count: usize) -> Self {
        Self::from(Tail::recent(state, count))
    }

    /// Empty until the first [`Self::refresh`], which then sees every event.
    pub fn unread(tail: Tail) -> Self {
        Self { tail, views: BTreeMap::new(), earlier: OnceLock::new() }
    }

    /// The run whose id starts or ends with `name`, or the latest.
    pub fn one(state: &Path, name: Option<&str>) -> Result<(RunView, Vec<Diagnostic>)> {
        let all = journal::runs(state);
        let named = |run: &&String| name.is_none_or(|name| run.starts_with(name) || run.ends_with(name));
        let mut passed_over = Vec::new();
        for run in all.iter().rev().filter(named) {
            let mut runs = Self::from(Tail::of_run(state, run));
            passed_over.extend(runs.problems());
            if let Some(refusal) = passed_over.iter().find(|problem| problem.is_error()) {
                return Err(refusal.clone());
            }
            match runs.views.pop_last() {
                Some((_, view)) => return Ok((view, passed_over)),
                None => {
                    passed_over.push(Diagnostic::warning(format!("the journal of run {run} holds no event")))
                }
            }
        }
        let latest = all.iter().rev().take(5).map(String::as_str).collect::<Vec<_>>().join(", ");
        Err(match (name, passed_over.pop()) {
            (_, Some(empty)) => Diagnostic::error(empty.message).help("`ralph status` shows the progress"),
            (Some(name), _) if !all.is_empty() => {
                Diagnostic::error(format!("there is no run {name}")).help(format!("the latest are {latest}"))
            }
            _ => Diagnostic::error("this flow has not run yet").help("start it with `ralph run`"),
        })
    }

    /// Reads what is new, shows each event to `seen` once its view has taken it in, and checks
    /// that unfinished runs still have their processes. Returns whether anything changed.
    pub fn refresh(&mut self, mut seen: impl FnMut(&RunView, &Event)) -> bool {
        let mut changed = self.read(&mut seen);
        let unfinished = self.views.iter().filter(|(_, view)| !view.is_over());
        let checked: Vec<_> = unfinished
            .map(|(run, view)| (run.clone(), view.holder.as_ref().and_then(process::is_alive)))
            .collect();
        if checked.iter().any(|(_, alive)| *alive == Some(false)) {
            // It may have finished between the read and the check.
            changed |= self.read(&mut seen);
        }
        for (run, alive) in checked {
            if let Some(view) = self.views.get_mut(&run) {
                let before = view.status;
                view.observe_holder(alive);
                changed |= view.status != before;
            }
        }
        changed
    }

    fn read(&mut self, seen: &mut impl FnMut(&RunView, &Event)) -> bool {
        let mut changed = false;
        self.tail.poll(|run, event| {
            let view = self.views.entry(run.into()).or_default();
            view.apply(&event);
            seen(view, &event);
            changed = true;
        });
        let (present, before): (Vec<_>, _) = (self.tail.runs().collect(), self.views.len());
        self.views.retain(|run, _| present.binary_search(&run.as_str()).is_ok());
        changed || self.views.len() < before
    }

    /// Those that are followed, oldest first.
    pub fn all(&self) -> impl DoubleEndedIterator<Item = &RunView> {
        self.views.values()
    }

    /// Every run that has a journal, however old. Oldest first.
    pub fn ever(&self) -> impl DoubleEndedIterator<Item = &RunView> {
        let earlier =
            self.earlier.get_or_init(|| Self::from(self.tail.of_passed_over()).views.into_values().collect());
        let mut views: Vec<&RunView> = earlier.iter().chain(self.all()).collect();
        views.sort_by_key(|&view| &view.run);
        views.into_iter()
    }

    /// Those whose items are the flow's items of today, if `life` is its current one. Oldest first.
    pub fn of_life(&self, life: &Life) -> impl DoubleEndedIterator<Item = &RunView> {
        self.ever().filter(|view| life.includes(&view.run))
    }

    pub fn live(&self) -> impl DoubleEndedIterator<Item = &RunView> {
        self.all().filter(|view| view.status == Status::Running)
    }

    /// The newest run that is live, or else the newest.
    pub fn current(&self) -> Option<&RunView> {
        self.live().next_back().or_else(|| self.all().next_back())
    }

    /// Damage in the journals, and journals that cannot be read.
    pub fn problems(&self) -> Vec<Diagnostic> {
        let gone = |run: &str| self.views.get(run).is_some_and(RunView::is_over);
        self.tail.runs().flat_map(|run| self.tail.problems(run, gone(run))).collect()
    }
}

impl From<Tail> for Runs {
    fn from(tail: Tail) -> Self {
        let mut runs = Self::unread(tail);
        runs.refresh(|_, _| {});
        runs
    }
}
