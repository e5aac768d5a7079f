//! The references that keep an item's work from `git gc` until it lands.

use std::os::unix::ffi::OsStrExt;

use super::refs::{self, Refs};
use super::{Repo, safe_name};
use crate::model::diagnostic::Result;
use crate::model::hash;
use crate::model::item::Key;

const CHECKPOINT: &str = "checkpoint";

/// The commit that one item stands on, and the branches and tags that its agents made.
/// Only the holder of the item's claim uses it.
pub struct KeptWork {
    repo: Repo,
    prefix: String,
}

impl KeptWork {
    pub fn of(repo: &Repo, flow: &str, key: &Key) -> Self {
        let (flow, item) = (safe_name(flow), safe_name(&key.to_string()));
        Self { repo: repo.clone(), prefix: format!("{}{flow}/{item}/", project_prefix(repo)) }
    }

    pub fn keep_checkpoint(&self, commit: &str) -> Result<()> {
        refs::write(&self.repo.common, &format!("{}{CHECKPOINT}", self.prefix), commit)
    }

    /// `name` is the full name that it is to have, such as `refs/tags/v1`. Git judges whether it is one.
    pub fn keep(&self, name: &str, id: &str) -> Result<()> {
        self.repo.git().args(["update-ref", &format!("{}{name}", self.prefix), id]).run()
    }

    /// Once the item has landed: gives the user its branches and tags, and lets the rest go.
    /// A name that is taken is never moved. Gives the references under which those stay.
    pub fn publish(&self) -> Result<Vec<String>> {
        let mut refused = Vec::new();
        for (kept_name, id) in self.list()? {
            let name = &kept_name[self.prefix.len()..];
            let point = |old: &str| self.repo.git().args(["update-ref", name, &id, old]).run().is_ok();
            if name == CHECKPOINT || point("") || point(&id) {
                refs::delete(&self.repo.common, &kept_name)?;
            } else {
                refused.push(kept_name);
            }
        }
        Ok(refused)
    }

    /// Once nothing of the item is to land.
    pub fn release(&self) -> Result<()> {
        self.list()?.keys().try_for_each(|name| refs::delete(&self.repo.common, name))
    }

    fn list(&self) -> Result<Refs> {
        refs::list(&self.repo.common, &[&self.prefix])
    }
}

/// Gives a reference to each of `heads` that has none, as the first release made none.
/// `heads` is all the work that the project's claims hold, so any other such reference goes.
pub fn keep_from_gc(repo: &Repo, heads: &[String]) -> Result<()> {
    let prefix = project_prefix(repo);
    let (kept, ours) = (refs::list(&repo.common, &[&prefix])?, format!("{prefix}@/"));
    for (name, _) in kept.iter().filter(|(name, id)| name.starts_with(&ours) && !heads.contains(id)) {
        refs::delete(&repo.common, name)?;
    }
    for head in heads.iter().filter(|head| refs::is_id(head) && !kept.values().any(|id| id == *head)) {
        if repo.stored_tree_of(head).is_ok() {
            refs::write(&repo.common, &format!("{ours}{head}"), head)?;
        }
    }
    Ok(())
}

/// The projects of one repository, and of its linked worktrees, share its references.
fn project_prefix(repo: &Repo) -> String {
    let project = hash::short(repo.top().join(repo.prefix()).as_os_str().as_bytes());
    format!("refs/ralph/work/{project:08x}/")
}
