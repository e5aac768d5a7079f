//! The base branch and the items' branches on the remotes, and ralph's own copies of them.
//!
//! The copies are under `refs/ralph/`, so that none of the user's branches moves, not even `origin/main`.

use std::time::Duration;

use tokio::sync::Mutex;

use crate::model::diagnostic::Result;
use crate::model::forge::{ForgeError, ForgeResult};
use crate::model::item::Key;
use crate::system::forge::{Remotes, remote_git};
use crate::system::git::{Repo, Target, refs, safe_name};

/// Every item's branch is in this folder.
pub const FOLDER: &str = "ralph/item";

const FETCH: [&str; 7] = [
    "fetch",
    "--quiet",
    "--no-tags",
    "--no-write-fetch-head",
    "--no-recurse-submodules",
    "--no-auto-maintenance",
    "--refmap=",
];
const PUSH: [&str; 4] = ["push", "--quiet", "--no-follow-tags", "--no-recurse-submodules"];

/// Somebody else has moved the reference at the same moment.
const RACES: [&str; 4] = ["stale info", "cannot lock ref", "failed to update ref", "incorrect old value"];

pub struct RemoteBranches {
    repo: Repo,
    remotes: Remotes,
    pub base: String,
    retry_after: Duration,
    one_fetch: Mutex<()>,
}

impl RemoteBranches {
    pub fn new(repo: Repo, remotes: Remotes, base: String, retry_after: Duration) -> Self {
        Self { repo, remotes, base, retry_after, one_fetch: Mutex::default() }
    }

    /// The copy of the base branch, which items start from.
    pub fn target(&self) -> Target {
        Target::fetched(&self.remotes.base.name, &self.base)
    }

    /// Gives the base branch's tip.
    pub async fn fetch_base(&self) -> ForgeResult<String> {
        let target = self.target();
        let refspec = format!("+refs/heads/{}:{}", self.base, target.reference());
        self.fetch(&["--no-prune", "--", &self.remotes.base.name, &refspec]).await?;
        Ok(self.repo.tip(&target)?)
    }

    pub async fn fetch_items(&self) -> ForgeResult<()> {
        let refspec = format!("+refs/heads/{FOLDER}/*:{}/*", self.copy_of(FOLDER));
        self.fetch(&["--prune", "--no-prune-tags", "--", &self.remotes.push.name, &refspec]).await
    }

    /// Where the branch was at the last fetch.
    pub fn tip_of(&self, branch: &str) -> Result<Option<String>> {
        Ok(self.items()?.into_iter().find(|(name, _)| name == branch).map(|(_, tip)| tip))
    }

    /// The branch that was at `commit` at the last fetch.
    pub fn at(&self, commit: &str) -> Result<Option<String>> {
        Ok(self.items()?.into_iter().find(|(_, tip)| tip == commit).map(|(name, _)| name))
    }

    /// Moves the branch only if it is at `expected`, or with `None`, if it does not exist.
    pub async fn push(&self, branch: &str, commit: &str, expected: Option<&str>) -> ForgeResult<()> {
        let lease = format!("--force-with-lease=refs/heads/{branch}:{}", expected.unwrap_or_default());
        let refspec = format!("{commit}:refs/heads/{branch}");
        self.git(&[&PUSH[..], &[&lease, "--", &self.remotes.push.name, &refspec]].concat()).await
    }

    /// Shows that the push remote lets us in, and sends nothing.
    pub async fn try_push(&self, commit: &str) -> ForgeResult<()> {
        let refspec = format!("{commit}:refs/heads/{FOLDER}/trial");
        self.git(
            &[&PUSH[..], &["--dry-run", "--no-verify", "--", &self.remotes.push.name, &refspec]].concat(),
        )
        .await
    }

    /// A branch on the push remote that has the name of one of the items' folders, which git does not allow.
    pub async fn in_the_way(&self) -> ForgeResult<Option<&'static str>> {
        let names = ["ralph", FOLDER];
        let [short, long] = names.map(|name| format!("refs/heads/{name}"));
        let listing =
            remote_git(&self.repo, &["ls-remote", "--", &self.remotes.push.name, &short, &long]).await?;
        let is_listed =
            |name: &&str| listing.lines().any(|line| line.ends_with(&format!("\trefs/heads/{name}")));
        Ok(names.into_iter().find(is_listed))
    }

    fn items(&self) -> Result<Vec<(String, String)>> {
        let folder = format!("{}/", self.copy_of(FOLDER));
        let copies = refs::list(self.repo.git_folder(), &[&folder])?;
        Ok(copies
            .into_iter()
            .map(|(name, tip)| (format!("{FOLDER}/{}", &name[folder.len()..]), tip))
            .collect())
    }

    fn copy_of(&self, branch: &str) -> String {
        Target::fetched(&self.remotes.push.name, branch).reference()
    }

    async fn fetch(&self, arguments: &[&str]) -> ForgeResult<()> {
        let _alone = self.one_fetch.lock().await;
        self.git(&[&FETCH[..], arguments].concat()).await
    }

    async fn git(&self, arguments: &[&str]) -> ForgeResult<()> {
        remote_git(&self.repo, arguments).await.map(drop).map_err(|ForgeError { problem, retry_after }| {
            let passes = retry_after.is_some() || RACES.iter().any(|sign| problem.message.contains(sign));
            ForgeError { problem, retry_after: passes.then_some(self.retry_after) }
        })
    }
}

/// With its first commit in the name, no later item or attempt meets this branch or its pull request.
pub fn name_for(key: &Key, commit: &str) -> String {
    format!("{FOLDER}/{}-{commit:.8}", safe_name(key.label()))
}
