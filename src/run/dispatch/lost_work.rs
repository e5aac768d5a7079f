//! Ticks whose work has left the branch since the last run.
//!
//! They are named and not taken back: between runs a person may have moved the work elsewhere, or
//! dropped it on purpose, and opening the items would pay for them again.

use std::collections::HashMap;

use crate::model::event::EventKind;
use crate::model::item::{Key, State};
use crate::model::text;
use crate::system::git::{self, Repo, Target};
use crate::tasks::board::Board;
use crate::tasks::journal::{self, Tail};
use crate::tasks::project::{Project, life};

/// How far back a run that landed work is looked for.
const MOST_RUNS: usize = 10;

pub fn warning(project: &Project, board: &Board, repo: &Repo, target: &Target) -> Option<String> {
    if board.loops().iter().all(|summary| summary.counts.done == 0) {
        return None;
    }
    let mut landed = last_landings(project, target)?;
    landed.retain(|key, _| board.entry(key).is_some_and(|entry| entry.state() == State::Done));
    let commits: Vec<&str> = landed.values().map(String::as_str).collect();
    let lost = git::reset_away(repo, &repo.tip(target).ok()?, &commits).ok()?;
    landed.retain(|_, commit| lost.contains(commit));

    let mut labels: Vec<String> = landed.keys().map(|key| key.label().to_owned()).collect();
    labels.sort();
    let first = labels.first()?;
    Some(format!(
        "{target} no longer has the work of {}, as after a reset, though the tracker says done; \
         `ralph undo {first}` opens an item again, with what rested on it",
        text::some_of(&labels, 10)
    ))
}

/// The commit of each item in the last run that landed any on `target`.
fn last_landings(project: &Project, target: &Target) -> Option<HashMap<Key, String>> {
    let life = life::current(project).ok()?;
    let runs = journal::runs(&project.state);
    let recent = runs.iter().rev().take(MOST_RUNS).filter(|run| life.includes(run));
    recent.map(|run| landings_of(project, run, target)).find(|landed| !landed.is_empty())
}

fn landings_of(project: &Project, run: &str, target: &Target) -> HashMap<Key, String> {
    let (mut is_on_target, mut landed) = (false, HashMap::new());
    Tail::of_run(&project.state, run).poll(|_, event| match event.kind {
        EventKind::RunStarted { branch, .. } => is_on_target = branch == Some(target.to_string()),
        EventKind::Landed { item, commit } if is_on_target => {
            landed.insert(item, commit);
        }
        _ => {}
    });
    landed
}
