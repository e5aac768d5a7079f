//! The actions that the command line, the page, the monitor and MCP share. All are safe during a run.

use std::path::Path;
use std::time::{Duration, Instant};

use chrono::Utc;

use crate::board::books::Change;
use crate::board::{Board, Entry};
use crate::diagnostic::{Diagnostic, Result};
use crate::git::Repo;
use crate::job::{Key, NewItem, State};
use crate::project::{Project, flows};
use crate::schedule::breaker::Breaker;
use crate::store::claims::{Claim, Claims};
use crate::store::runs::{self, Ask};
use crate::store::{Receipt, Request, Store, record};
use crate::work::{Progress, Verdict};
use crate::{journal, merge, process};

/// The most agents that one run takes.
pub const MAX_AGENTS: usize = 1024;

/// The item that a person means by `ID` or `LOOP/ID`.
pub fn resolve(project: &Project, name: &str) -> Result<Key> {
    Books::open(project)?.board.resolve(name)
}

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
    let mut books = Books::open(project)?;
    let name_of = |name: &String| {
        let own = books.board.resolve(&format!("{}/{name}", spec.key));
        let key = own.or_else(|_| books.board.resolve(name))?;
        books.entry(&key)?;
        Ok(if key.loop_key == spec.key { key.id } else { books.board.short_name(&key) })
    };
    let after = after.iter().map(name_of).collect::<Result<_>>()?;
    let before = books.board.clone();
    let receipt = books.write(vec![Change::Add { loop_key: spec.key.clone(), items, after }])?;
    let mut keys: Vec<Key> = receipt.added.into_iter().map(|(_, key)| key).collect();
    // A line without an id gets its own from its title, once it is in the file.
    let mut new =
        books.board.entries_of(index).filter(|entry| !entry.item().is_step).map(|entry| entry.key());
    for key in keys.iter_mut().filter(|key| key.is_whole_loop()) {
        *key = new.find(|key| before.entry(key).is_none()).unwrap_or_else(|| key.clone());
    }
    Ok(keys)
}

/// Reopens an item with fresh attempts. `note` reaches its next prompt.
pub fn retry(project: &Project, name: &str, note: Option<&str>) -> Result<Key> {
    let mut books = Books::open(project)?;
    let key = books.board.resolve(name)?;
    if books.board.entry(&key).is_some_and(|entry| !entry.is_work()) {
        let problem =
            Diagnostic::error(format!("{} is ticked with other items, and has no launch of its own", key.id));
        return Err(problem.help("retry its children, or for a step its parent"));
    }
    books.reopen(std::slice::from_ref(&key), note, || Ok(())).map(|()| key)
}

pub fn retry_failed(project: &Project, note: Option<&str>) -> Result<Vec<Key>> {
    let mut books = Books::open(project)?;
    let failed = books.board.entries().filter(|entry| entry.state() == State::Failed);
    let keys: Vec<Key> = failed.map(|entry| entry.key()).collect();
    books.reopen(&keys, note, || Ok(())).map(|()| keys)
}

/// Drops an item. Its dependants go on, and its agent, if it has one, is stopped.
pub fn skip(project: &Project, name: &str) -> Result<Key> {
    let mut books = Books::open(project)?;
    let key = books.board.resolve(name)?;
    if books.entry(&key)?.state() == State::Done {
        let problem = Diagnostic::error(format!("{} is done already", key.id));
        return Err(problem.help(format!("`ralph undo {name}` reverts what it landed")));
    }
    let verdict = Verdict::Skipped { reason: "skipped by the user".into() };
    books.write(vec![Change::Settle { key: key.clone(), verdict }]).map(|_| key)
}

/// Answers a waiting item, or a loop by its key.
pub fn answer(project: &Project, name: &str, text: &str) -> Result<Key> {
    let mut books = Books::open(project)?;
    let key = books.board.resolve(name)?;
    if text.trim().is_empty() {
        return Err(Diagnostic::error("the answer is empty")
            .help(format!("try `ralph answer {name} \"your answer\"`")));
    }
    let loop_asks =
        |summary: &crate::board::BoardLoop| summary.key == key.loop_key && summary.question.is_some();
    let change = match books.board.entry(&key) {
        Some(entry) if entry.question().is_some() => Change::Answer { key: key.clone(), text: text.into() },
        None if books.board.loops().iter().any(loop_asks) => {
            Change::Answer { key: key.clone(), text: text.into() }
        }
        Some(entry) if matches!(entry.item().mark, crate::tracker::Mark::Waiting(_)) => {
            Change::Reopen { key: key.clone(), hint: Some(text.into()) }
        }
        _ => {
            let problem = Diagnostic::error(format!("{} has no open question", key.label()));
            return Err(
                problem.help(format!("`ralph retry {name} --note TEXT` tells its next launch something"))
            );
        }
    };
    books.write(vec![change]).map(|_| key)
}

/// Reverts what an item landed and reopens it. Gives the commits that revert it.
pub fn undo(project: &Project, name: &str) -> Result<(Key, Vec<String>)> {
    let mut books = Books::open(project)?;
    let key = books.board.resolve(name)?;
    let branch = books.entry(&key)?.spec().worktree.branch.clone();
    let repo = Repo::discover(&project.root).map_err(|absent| {
        Diagnostic::error(format!("nothing can be undone: {absent}"))
            .help(format!("`ralph retry {name}` reopens it"))
    })?;
    let target = repo.target(branch.as_deref())?;
    let mut reverts = Vec::new();
    books.reopen(std::slice::from_ref(&key), None, || {
        reverts = merge::undo(&repo, &target, &project.flow.name, &key)?;
        Ok(())
    })?;
    Ok((key, reverts))
}

pub fn live_runs(project: &Project) -> Vec<String> {
    flows::live_runs(&project.state)
}

/// Asks every live run to stop, after its current launches or `now`. Gives the runs asked.
pub fn stop(project: &Project, now: bool) -> Result<Vec<String>> {
    stop_at(&project.state, now)
}

/// The same by a state folder, which works even if the flow's file no longer loads.
pub fn stop_at(state: &Path, now: bool) -> Result<Vec<String>> {
    ask_all(state, Ask::Stop { now })
}

pub fn set_agents(project: &Project, count: usize) -> Result<()> {
    if !(1..=MAX_AGENTS).contains(&count) {
        return Err(Diagnostic::error(format!("a run takes from 1 to {MAX_AGENTS} agents, not {count}")));
    }
    if ask_all(&project.state, Ask::Agents { count })?.is_empty() {
        return Err(
            Diagnostic::error("no run is live").help(format!("start one with `ralph run --agents {count}`"))
        );
    }
    Ok(())
}

/// The stored breaker; a missing or damaged file reads as closed.
pub fn breaker(project: &Project) -> Result<Breaker> {
    Ok(record::load(&runs::breaker_file(project))?.unwrap_or_default())
}

pub fn reset_breaker(project: &Project) -> Result<()> {
    project.ensure_state()?;
    record::save(&runs::breaker_file(project), &Breaker::default())?;
    ask_all(&project.state, Ask::ResetBreaker).map(drop)
}

fn ask_all(state: &Path, ask: Ask) -> Result<Vec<String>> {
    let live = flows::live_runs(state);
    live.iter().try_for_each(|run| runs::ask(state, run, &ask)).map(|()| live)
}

/// Starts a run of this flow that outlives this process, and gives its id once it is under way.
/// `arguments` are those of `ralph run`.
pub fn start(project: &Project, arguments: &[String]) -> Result<String> {
    let flow = ["run".into(), "--flow".into(), project.source.display().to_string()];
    start_in(project, &project.root, &[&flow, arguments].concat())
}

/// The same, for a whole `ralph` command line that means this flow when run in `cwd`.
pub fn start_in(project: &Project, cwd: &Path, command_line: &[String]) -> Result<String> {
    project.ensure_state()?;
    let run = journal::new_run_id(Utc::now());
    let log = project.state.join("detached").join(format!("{run}.log"));
    let spawn = || {
        std::fs::create_dir_all(log.parent().unwrap_or(&log))?;
        let program = std::env::current_exe()?.display().to_string();
        let argv = [&[program], command_line, &[format!("--run-id={run}")]].concat();
        process::detach(&argv, cwd, &log)
    };
    let pid = spawn().map_err(|error| Diagnostic::io("start a run with its output in", &log, &error))?;
    let begun = || journal::folder(&project.state, &run).exists();
    while !begun() && process::pid_exists(pid) {
        std::thread::sleep(Duration::from_millis(10));
    }
    if begun() {
        return Ok(run);
    }
    let said = std::fs::read_to_string(&log).unwrap_or_default();
    Err(Diagnostic::error(format!("the run did not start: {}", said.trim().trim_start_matches("error: "))))
}

/// The trackers, brought up to date so that every item that `status` shows has its line.
struct Books<'a> {
    project: &'a Project,
    store: Store,
    board: std::sync::Arc<Board>,
}

impl<'a> Books<'a> {
    fn open(project: &'a Project) -> Result<Self> {
        let mut store = Store::new(project);
        store.board()?;
        store.write(&[])?;
        Ok(Self { project, board: store.board()?, store })
    }

    fn entry(&self, key: &Key) -> Result<Entry<'_>> {
        let problem =
            || Diagnostic::error(format!("{key} is a loop, not an item")).help("name an item by its id");
        self.board.entry(key).ok_or_else(problem)
    }

    fn write(&mut self, changes: Vec<Change>) -> Result<Receipt> {
        let receipt = self.store.write(&[Request { claim: None, changes }])?;
        self.board = self.store.board()?;
        Ok(receipt)
    }

    /// Holding the claims tells a live run that this is no stale editor buffer.
    fn reopen(&mut self, keys: &[Key], note: Option<&str>, first: impl FnOnce() -> Result<()>) -> Result<()> {
        let claims = Claims::new(self.project, &journal::new_run_id(Utc::now()));
        let mut held = Vec::new();
        let taken = keys.iter().try_for_each(|key| take(&claims, key).map(|claim| held.push(claim)));
        let before = self.board.clone();
        let reopen = |key: &Key| Change::Reopen { key: key.clone(), hint: note.map(String::from) };
        let result =
            taken.and_then(|()| first()).and_then(|()| self.write(keys.iter().map(reopen).collect()));
        for (claim, progress) in held {
            let waited = before.entry(&claim.key).is_some_and(|entry| entry.state() == State::Waiting);
            let kept = if waited || result.is_err() {
                Progress { failures: 0, ..progress }
            } else {
                Progress::default()
            };
            claim.release(kept, false)?;
        }
        result.map(drop)
    }
}

/// A run gives a claim up a moment after the tracker shows the result, so this waits that long.
fn take(claims: &Claims, key: &Key) -> Result<(Claim, Progress)> {
    let give_up = Instant::now() + Duration::from_secs(2);
    while Instant::now() < give_up {
        if let Some(taken) = claims.take_for_person(key)? {
            return Ok(taken);
        }
        std::thread::sleep(Duration::from_millis(20));
    }
    let problem = Diagnostic::error(format!("an agent is working on {} now", key.label()));
    Err(problem.help(format!("wait for it, or stop that agent with `ralph skip {key}`")))
}
