//! Taking an item back: its commits, its tick, and the ticks that rested on it.

use std::collections::HashSet;

use chrono::Utc;

use super::trackers::{OpenTrackers, Reopening, item};
use crate::model::diagnostic::{Diagnostic, Result};
use crate::model::item::{Key, State};
use crate::model::job::Progress;
use crate::model::life::Life;
use crate::model::phase::Phase;
use crate::system::git::{self, ItemCommit, Repo, Target};
use crate::tasks::board::{Board, Entry, Reach, affected_by};
use crate::tasks::project::{Project, life, planned_branch};
use crate::tasks::store::claims::{Claim, Claims};
use crate::tasks::{journal, landed};
use crate::workspace::commit::{Committer, Terms};
use crate::workspace::merge;

pub struct Undone {
    pub key: Key,
    /// The commits that were made.
    pub reverts: Vec<String>,
    /// Their branch, unless it is the one that is checked out.
    pub other_branch: Option<String>,
    /// The other items that are open again.
    pub reopened: Vec<Key>,
    /// The items that it led to or that rested on it, and whose work is still on the branch.
    pub remaining: Vec<Key>,
    /// If it had nothing to revert: what an earlier life of the flow landed under its id.
    pub namesake: Option<String>,
}

/// Reverts what an item landed, and reopens it and all that rested on it. With `all`, what those items
/// landed is reverted too, and so is all that it led to.
pub fn undo(project: &Project, name: &str, all: bool) -> Result<Undone> {
    let mut trackers = OpenTrackers::open(project)?;
    let board = trackers.board.clone();
    let key = board.resolve(name)?;
    let entry = item(&board, &key)?;
    let branch = Branch::of(project, entry, name)?;
    let related = affected_by(&board, entry, Reach::Everything);
    let rested = if all { related.clone() } else { affected_by(&board, entry, Reach::Dependants) };

    let own = branch.commits(&branch.life, &[entry])?;
    if let Some(commit) = own.first() {
        refuse_namesake(commit, entry)?;
    }
    let with_work: HashSet<Key> =
        branch.work_of(&board, &related)?.into_iter().map(|commit| commit.key).collect();
    let claims = Claims::new(project, &journal::new_run_id(Utc::now()));
    // An item that waits with a verdict would be ticked by a mere answer.
    let loses_its_ground = |other: &Entry<'_>| match other.state() {
        State::Done => true,
        State::Waiting => {
            let progress = claims.progress(&other.key());
            progress.phase != Phase::Working || progress.awaiting_consent.is_some()
        }
        _ => false,
    };
    let (reopened, others): (Vec<Entry<'_>>, Vec<Entry<'_>>) =
        rested.iter().copied().partition(loses_its_ground);

    let note = format!(
        "This is open again because {} was undone. Check it against the work as it is now.",
        key.id()
    );
    let mut items = vec![Reopening::new(&key, None)];
    items.extend(reopened.iter().map(|other| Reopening::new(&other.key(), other.is_work().then_some(&note))));
    let reverted = if all { [vec![entry], related.clone()].concat() } else { vec![entry] };
    let mut reverts = Vec::new();
    let committer = Committer::new(&branch.repo, &branch.target, branch.flow);
    let wording = merge::Wording { committer: committer.into(), terms: Terms::of(entry.spec(), Vec::new()) };
    let _paused = Paused::hold(&claims, &others, &key)?;
    trackers.reopen(items, || {
        let find = || branch.work_of(&board, &reverted);
        reverts = merge::undo(&branch.repo, &branch.target, branch.flow, &wording, find)?;
        Ok(())
    })?;

    let mut remaining = Vec::new();
    if !all {
        remaining.extend(related.iter().map(Entry::key).filter(|other| with_work.contains(other)));
    }
    let mut namesake = None;
    if reverts.is_empty() {
        namesake = branch.commits(&Life::default(), &[entry])?.into_iter().next().map(|commit| commit.id);
    }
    let name = branch.target.to_string();
    let other_branch = if name == branch.repo.target(None)?.to_string() { None } else { Some(name) };
    let reopened = reopened.iter().map(Entry::key).collect();
    Ok(Undone { key, reverts, other_branch, reopened, remaining, namesake })
}

/// Where an item's work lands.
struct Branch<'a> {
    repo: Repo,
    target: Target,
    flow: &'a str,
    life: Life,
}

impl<'a> Branch<'a> {
    fn of(project: &'a Project, entry: Entry<'_>, name: &str) -> Result<Self> {
        let repo = Repo::discover(&project.root).map_err(|absent| {
            Diagnostic::error(format!("nothing can be undone: {absent}"))
                .help(format!("`ralph retry {name}` reopens it"))
        })?;
        let there = landed::on_branch_of(project, &repo, &entry.key())?;
        let spec = there.flow.loop_of(&entry.key())?;
        let target = repo.target(planned_branch::landed_on(&there, spec, &repo).as_deref())?;
        Ok(Self { repo, target, flow: &project.flow.name, life: life::current(project)? })
    }

    fn commits(&self, life: &Life, entries: &[Entry<'_>]) -> Result<Vec<ItemCommit>> {
        let keys: Vec<Key> = entries.iter().map(Entry::key).collect();
        git::commits_of(&self.repo, &self.target, self.flow, life, &keys)
    }

    /// The commits that are these items' own, newest first.
    fn work_of(&self, board: &Board, entries: &[Entry<'_>]) -> Result<Vec<ItemCommit>> {
        let mut commits = self.commits(&self.life, entries)?;
        commits.retain(|commit| board.entry(&commit.key).is_some_and(|entry| is_own(commit, entry)));
        Ok(commits)
    }
}

/// A done item may have been renamed since. For any other, a commit of another title is an earlier item's.
fn is_own(commit: &ItemCommit, entry: Entry<'_>) -> bool {
    entry.state() == State::Done || merge::has_title(commit, entry.title())
}

fn refuse_namesake(commit: &ItemCommit, entry: Entry<'_>) -> Result<()> {
    if is_own(commit, entry) {
        return Ok(());
    }
    let problem = format!(
        "cannot undo {}: it is not done, and what landed under its id is \"{}\"",
        entry.id(),
        commit.title
    );
    Err(Diagnostic::error(problem).help(format!("if you do mean that, run `git revert {:.12}`", commit.id)))
}

/// The claims of open items that a live run could start, and then finish, on top of the work that is to go.
/// Blocked items are among them, since a dependant starts before the tracker shows the tick that frees it.
struct Paused(Vec<(Claim, Progress)>);

impl Paused {
    fn hold(claims: &Claims, entries: &[Entry<'_>], undone: &Key) -> Result<Self> {
        let mut paused = Self(Vec::new());
        for entry in entries.iter().filter(|entry| entry.is_unsettled() && entry.is_work()) {
            let Some(taken) = claims.take_for_person(&entry.key())? else {
                let problem = format!(
                    "cannot undo {}: an agent is working on {}, which rests on it",
                    undone.id(),
                    entry.id()
                );
                return Err(
                    Diagnostic::error(problem).help("wait for it, or end the run with `ralph stop --now`")
                );
            };
            paused.0.push(taken);
        }
        Ok(paused)
    }
}

impl Drop for Paused {
    fn drop(&mut self) {
        for (claim, progress) in self.0.drain(..) {
            // A claim whose process has ended is free in any case.
            let _ = claim.release(progress, false);
        }
    }
}
