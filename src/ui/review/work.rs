//! The commits that hold an item's work, wherever they are.

use serde::Serialize;

use crate::model::diagnostic::Result;
use crate::model::item::Key;
use crate::system::git::{Repo, commits_up_to};
use crate::tasks::project::{Project, life, planned_branch};
use crate::tasks::store::claims::Claims;

pub struct ItemWork {
    pub commit: String,
    pub state: WorkState,
    /// The commit, or the branch that keeps a failed item's work.
    pub name: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "snake_case")]
pub enum WorkState {
    Landed,
    /// In the item's pull request.
    Proposed,
    /// On a branch, since the item failed.
    Kept,
    /// The item is under way, or awaits approval.
    Held,
}

impl WorkState {
    pub fn name(self) -> &'static str {
        match self {
            Self::Landed => "landed",
            Self::Proposed => "proposed",
            Self::Kept => "kept",
            Self::Held => "held",
        }
    }
}

impl ItemWork {
    /// `None` if the repository lacks it, as after a branch is deleted.
    pub fn find(repo: &Repo, name: String, state: WorkState) -> Option<Self> {
        let ask = ["rev-parse", "--verify", "--end-of-options", &format!("{name}^{{commit}}")];
        Some(Self { commit: repo.git().args(ask).text().ok()?, state, name })
    }
}

/// What an item landed, oldest first. Then its work that has not: in its pull request, and on its
/// `kept` branch or in its claim.
pub fn work_of(project: &Project, repo: &Repo, key: &Key, kept: Option<String>) -> Result<Vec<ItemWork>> {
    let life = life::current(project)?;
    let commits = |tip: &str, state: WorkState| -> Result<Vec<ItemWork>> {
        let found = commits_up_to(repo, tip, &project.flow.name, &life, std::slice::from_ref(key))?;
        Ok(found.into_iter().rev().map(|it| ItemWork { name: it.id.clone(), commit: it.id, state }).collect())
    };
    let spec = project.flow.position(&key.loop_key).map(|index| &project.flow.loops[index]);
    let branch = spec.and_then(|spec| planned_branch::landed_on(project, spec, repo));
    // The branch does not exist before the first run.
    let mut work = match repo.tip(&repo.target(branch.as_deref())?) {
        Ok(tip) => commits(&tip, WorkState::Landed)?,
        Err(_) => Vec::new(),
    };
    let progress = Claims::new(project, "").progress(key);
    let proposed = progress.proposal.and_then(|proposal| proposal.commit);
    if let Some(tip) = proposed.and_then(|tip| ItemWork::find(repo, tip, WorkState::Proposed)) {
        let mut proposed = commits(&tip.commit, WorkState::Proposed)?;
        proposed.retain(|each| work.iter().all(|landed| landed.commit != each.commit));
        work.extend(proposed);
    }
    let held = progress.head.and_then(|head| ItemWork::find(repo, head, WorkState::Held));
    work.extend(held.or_else(|| ItemWork::find(repo, kept?, WorkState::Kept)));
    Ok(work)
}
