//! Which branch has an item's work, now that later runs may have landed theirs on others.

use super::journal::Tail;
use super::project::{Project, life, planned_branch};
use crate::model::diagnostic::Result;
use crate::model::event::EventKind;
use crate::model::item::Key;
use crate::system::git::{self, Repo};

/// `project`, with the item's loop set to the branch that has the item's work. That is the one where
/// the loop lands now, since the work may have been merged there, or else the one that it landed on.
pub fn on_branch_of(project: &Project, repo: &Repo, key: &Key) -> Result<Project> {
    let mut project = project.clone();
    let Some(index) = project.flow.position(&key.loop_key) else { return Ok(project) };
    let spec = &project.flow.loops[index];
    let life = life::current(&project)?;
    let has_the_work = |branch: &Option<String>| {
        let keys = std::slice::from_ref(key);
        let target = repo.target(branch.as_deref());
        let commits =
            target.and_then(|target| git::commits_of(repo, &target, &project.flow.name, &life, keys));
        commits.is_ok_and(|commits| !commits.is_empty())
    };
    // The `--branch` of one task says nothing of another.
    let usual = if spec.is_do_list { None } else { planned_branch::landed_on(&project, spec, repo) };
    let found = if has_the_work(&usual) {
        Some(usual)
    } else {
        Some(last_landed_on(&project, key)).filter(has_the_work)
    };
    if let Some(branch) = found {
        project.flow.loops[index].worktree.branch = branch;
    }
    Ok(project)
}

fn last_landed_on(project: &Project, key: &Key) -> Option<String> {
    let mut of_run = None;
    let mut landed_on = None;
    Tail::recent(&project.state, usize::MAX).poll(|_, event| match event.kind {
        EventKind::RunStarted { branch, .. } => of_run = branch,
        EventKind::Landed { item, .. } if item == *key => landed_on.clone_from(&of_run),
        _ => {}
    });
    landed_on
}
