//! Freeing the space that a project's workspaces and old runs take.

use std::path::Path;
use std::time::Duration;

use crate::model::diagnostic::Result;
use crate::system::fs::{disk_usage, remove};
use crate::system::git::{NoRepo, Repo, keep_from_gc};
use crate::tasks::journal;
use crate::tasks::project::flows;
use crate::tasks::store::{claims, runs};
use crate::workspace::sandbox;
use crate::workspace::worktree::{self, Cleared};

#[derive(Default)]
pub struct Cleaned {
    pub workspaces: Cleared,
    pub runs: usize,
    pub run_bytes: u64,
    /// How many items have work that has yet to land.
    pub unlanded: usize,
}

/// Of each flow's runs, the latest stays, and so do those that wrote anything within `keep`.
pub fn clean(root: &Path, keep: Duration, is_dry: bool) -> Result<Cleaned> {
    let mut cleaned = Cleaned::default();
    match Repo::discover(root) {
        Ok(repo) => {
            let heads = claims::unlanded(root)?;
            if !is_dry {
                keep_from_gc(&repo, &heads)?;
            }
            cleaned.unlanded = heads.len();
            cleaned.workspaces = worktree::clear(&repo, is_dry)?;
        }
        Err(NoRepo::Unknown(problem)) => return Err(problem),
        Err(_) => {}
    }
    let (states, scratch) = (runs::state_folders(root), sandbox::scratch_of(root));
    if scratch.exists() && states.iter().all(|state| flows::live_runs(state).is_empty()) {
        cleaned.workspaces.removed += 1;
        cleaned.workspaces.bytes += disk_usage(&scratch);
        if !is_dry {
            remove(&scratch)?;
        }
    }
    for state in &states {
        let (mut all, live) = (journal::runs(state), flows::live_runs(state));
        all.pop();
        for run in all.iter().filter(|run| !live.contains(run)) {
            if journal::silent_for(state, run).is_some_and(|silence| silence >= keep) {
                let folder = journal::folder(state, run);
                cleaned.runs += 1;
                cleaned.run_bytes += disk_usage(&folder);
                if !is_dry {
                    remove(&folder)?;
                }
            }
        }
    }
    Ok(cleaned)
}
