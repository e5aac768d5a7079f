//! The branch that a `prd.json` wants its work on.

use std::path::PathBuf;

use super::loaded::Project;
use crate::model::diagnostic::Result;
use crate::model::flow::Loop;
use crate::system::fs;
use crate::system::git::Repo;
use crate::tasks::tracker;

pub struct PlannedBranch {
    pub name: String,
    pub file: PathBuf,
    pub line: usize,
}

/// That of the first tracker that names one. It holds for the whole flow, whose loops build on each
/// other, unless the flow or a flag names a branch.
pub fn find(project: &Project) -> Result<Option<PlannedBranch>> {
    let loops = &project.flow.loops;
    if loops.iter().any(|spec| spec.worktree.branch.is_some()) {
        return Ok(None);
    }
    let trackers = loops.iter().filter_map(|spec| spec.tracker.as_ref());
    for file in trackers.filter(|path| tracker::is_json(path)).map(|path| project.path(path)) {
        let Some(read) = fs::read_text(&file, tracker::MAX_BYTES)? else { continue };
        if let Some((name, line)) = tracker::branch_name(&file, &read.text)? {
            return Ok(Some(PlannedBranch { name, file, line }));
        }
    }
    Ok(None)
}

/// Where to look for the work that a loop has landed; `None` is the branch that is checked out.
/// A planned branch that does not exist was never used, or has been merged and deleted.
pub fn landed_on(project: &Project, spec: &Loop, repo: &Repo) -> Option<String> {
    let exists = |name: &String| repo.stored_tree_of(&format!("refs/heads/{name}")).is_ok();
    let planned = || Some(find(project).ok()??.name).filter(exists);
    spec.worktree.branch.clone().or_else(planned)
}
