//! Starting, steering and stopping runs from another process.

use std::path::Path;
use std::time::Duration;

use chrono::Utc;

use crate::model::diagnostic::{Diagnostic, Result};
use crate::run::schedule::breaker::Breaker;
use crate::system::process;
use crate::tasks::journal;
use crate::tasks::project::{Project, flows};
use crate::tasks::store::record;
use crate::tasks::store::runs::{self, RunRequest};

/// The most agents that one run takes.
pub const MAX_AGENTS: usize = 1024;

pub fn live_runs(project: &Project) -> Vec<String> {
    flows::live_runs(&project.state)
}

/// Asks every live run to stop, after its current launches or `now`. Gives the runs asked.
pub fn stop(project: &Project, now: bool) -> Result<Vec<String>> {
    stop_at(&project.state, now)
}

/// The same by a state folder, which works even if the flow's file no longer loads.
pub fn stop_at(state: &Path, now: bool) -> Result<Vec<String>> {
    ask_all(state, RunRequest::Stop { now })
}

pub fn set_agents(project: &Project, count: usize) -> Result<()> {
    if !(1..=MAX_AGENTS).contains(&count) {
        return Err(Diagnostic::error(format!("a run takes from 1 to {MAX_AGENTS} agents, not {count}")));
    }
    if ask_all(&project.state, RunRequest::Agents { count })?.is_empty() {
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
    ask_all(&project.state, RunRequest::ResetBreaker).map(drop)
}

fn ask_all(state: &Path, ask: RunRequest) -> Result<Vec<String>> {
    let live = flows::live_runs(state);
    live.iter().try_for_each(|run| runs::ask(state, run, &ask)).map(|()| live)
}

/// Starts a run of this flow that outlives this process, and gives its id once it is under way.
/// `command_line` follows `ralph`, and means this flow when run in `cwd`.
pub fn start_in(project: &Project, cwd: &Path, command_line: &[String]) -> Result<String> {
    project.ensure_state()?;
    let run = journal::new_run_id(Utc::now());
    let log = project.state.join("detached").join(format!("{run}.log"));
    let spawn = || {
        std::fs::create_dir_all(log.parent().unwrap_or(&log))?;
        let program = std::env::current_exe()?.display().to_string();
        let mut argv = [&[program], command_line].concat();
        let end_of_flags = argv.iter().position(|word| word == "--").unwrap_or(argv.len());
        argv.insert(end_of_flags, format!("--run-id={run}"));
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
