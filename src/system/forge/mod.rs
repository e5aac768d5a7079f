//! GitHub, through the user's own `gh`, and Gitea or Forgejo, through REST, behind one interface.
//!
//! Gitea's API is modelled on GitHub's, so most calls are the same for both (`pulls`, `comments`,
//! `issues`); `github` and `gitea` hold the rest. Every list is read to its end. Every call that
//! writes looks first, so it may be repeated after a crash or an error.

mod api;
mod checks;
mod comments;
mod gh;
mod gh_commands;
mod gitea;
mod github;
mod http;
mod issues;
mod pull_client;
mod pulls;
mod remotes;
mod reply;
mod repository;
mod template;
mod wire;

use std::path::Path;

pub use gh_commands::{ListedIssue, open_issues};
pub use pull_client::{Published, PullClient};
pub use remotes::{Remote, Remotes, remote_git};
pub use template::{template, with_report};

use crate::model::diagnostic::{Diagnostic, Result};
use crate::model::flow::{ForgeKind, ForgeSettings};
use crate::model::forge::{Comment, FailedCheck, ForgeResult, Issue, NewPull, Pull, PullState, PullStatus};
use crate::system::git::Repo;
use api::{Api, Transport};
use repository::Repository;

/// One repository on a forge. Clones share their connection, and wait out a rate limit together.
#[derive(Clone)]
pub struct Forge {
    repository: Repository,
    remotes: Remotes,
}

impl Forge {
    /// The repository that work on `branch` is proposed to, by git's remotes and settings. Asks no server.
    pub fn find(repo: &Repo, branch: &str, settings: &ForgeSettings) -> Result<Self> {
        let remotes = Remotes::read(repo, branch)?;
        let name = remotes.base.repository.clone().ok_or_else(|| {
            Diagnostic::error(format!("the remote `{}` names no repository on a forge", remotes.base.name))
                .help("`git remote -v` should show an address that ends in OWNER/REPO")
        })?;
        let transport = transport(repo.top(), &remotes.base, settings)?;
        Ok(Self { repository: Repository::new(Api::new(transport, settings.poll), name), remotes })
    }

    /// Another repository on the same forge, for its issues.
    pub fn at(&self, name: &str) -> Self {
        Self { repository: self.repository.sibling(name), remotes: self.remotes.clone() }
    }

    /// The repository that pull requests go to.
    pub fn base(&self) -> Self {
        self.at(self.remotes.base.repository.as_deref().unwrap_or(self.name()))
    }

    /// OWNER/REPO
    pub fn name(&self) -> &str {
        &self.repository.name
    }

    pub fn remotes(&self) -> &Remotes {
        &self.remotes
    }

    /// Shows that the forge takes the token and has the repository. Gives its default branch.
    pub async fn check(&self) -> ForgeResult<String> {
        let found: wire::Repository = self.repository.get("").await?;
        if found.archived {
            return Err(Diagnostic::error(format!("{} is archived", self.name())).into());
        }
        self.repository.me().await?;
        Ok(found.default_branch)
    }

    /// Shows that the forge will say who may write, which reading comments and issues needs.
    pub async fn check_access_is_known(&self) -> ForgeResult<()> {
        self.repository.check_access_is_known().await
    }

    /// The open pull request from this branch of the push remote, or else the newest closed one.
    pub async fn find_pull(&self, head: &str) -> ForgeResult<Option<Pull>> {
        pulls::find(&self.repository, self.remotes.head_owner(), head).await
    }

    /// Opens a pull request, unless its branch has an open one, which is then given unchanged.
    pub async fn open_pull(&self, new: &NewPull) -> ForgeResult<Pull> {
        match self.find_pull(&new.head).await? {
            Some(pull) if pull.state == PullState::Open => Ok(pull),
            _ => pulls::open(&self.repository, self.remotes.head_owner(), new).await,
        }
    }

    pub async fn pull_body(&self, number: u64) -> ForgeResult<String> {
        let pull: wire::Pull = self.repository.get(&format!("/pulls/{number}")).await?;
        Ok(pull.body.unwrap_or_default())
    }

    /// Replaces the body. The title stays, since people edit it.
    pub async fn update_pull(&self, number: u64, body: &str) -> ForgeResult<()> {
        pulls::update(&self.repository, number, body).await
    }

    /// How these pull requests stand; one that the forge no longer has is left out. On GitHub this
    /// is one request for every hundred.
    pub async fn poll(&self, numbers: &[u64]) -> ForgeResult<Vec<PullStatus>> {
        if self.repository.is_github() {
            github::poll(&self.repository, numbers).await
        } else {
            gitea::poll(&self.repository, numbers).await
        }
    }

    pub async fn failed_checks(&self, commit: &str) -> ForgeResult<Vec<FailedCheck>> {
        if self.repository.is_github() {
            github::failed_checks(&self.repository, commit).await
        } else {
            gitea::failed_checks(&self.repository, commit).await
        }
    }

    /// The conversation under an issue or a pull request, oldest first.
    pub async fn comments(&self, number: u64) -> ForgeResult<Vec<Comment>> {
        comments::conversation(&self.repository, number).await
    }

    /// A pull request's conversation, reviews and line comments, oldest first. Drafts and dismissed
    /// reviews are left out.
    pub async fn feedback(&self, number: u64) -> ForgeResult<Vec<Comment>> {
        comments::feedback(&self.repository, number).await
    }

    /// Comments on an issue or a pull request, unless ralph has done so under this key.
    pub async fn comment_once(&self, number: u64, key: &str, text: &str) -> ForgeResult<()> {
        comments::post_once(&self.repository, number, key, text).await
    }

    /// The open issues with this label, oldest first.
    pub async fn issues(&self, label: &str) -> ForgeResult<Vec<Issue>> {
        issues::labelled(&self.repository, label).await
    }

    /// `None` if it was deleted or moved away.
    pub async fn issue(&self, number: u64) -> ForgeResult<Option<Issue>> {
        issues::one(&self.repository, number).await
    }

    /// The issues that the forge lists as blocking this one, in any repository.
    pub async fn blockers(&self, number: u64) -> ForgeResult<Vec<Issue>> {
        issues::blockers(&self.repository, number).await
    }

    /// Whether someone who may write to the repository wrote this text, or put the label on it as it is now.
    pub async fn is_vouched_for(&self, issue: &Issue, label: &str) -> ForgeResult<bool> {
        if self.repository.may_write(&issue.author).await? {
            Ok(true)
        } else if self.repository.is_github() {
            github::is_vouched_for(&self.repository, issue, label).await
        } else {
            gitea::is_vouched_for(&self.repository, issue, label).await
        }
    }
}

/// Whether `gh` is the way to this remote's forge. It is, unless the flow or the host's name says otherwise.
fn is_github(remote: &Remote, settings: &ForgeSettings) -> bool {
    if let Some(kind) = settings.kind {
        return kind == ForgeKind::Github;
    }
    let host = site(remote, settings).map(|site| host_of(&site).to_owned()).unwrap_or_default();
    host != "codeberg.org" && !host.starts_with("gitea.") && !host.starts_with("forgejo.")
}

fn site(remote: &Remote, settings: &ForgeSettings) -> Option<String> {
    settings.url.clone().or_else(|| remote.site.clone())
}

fn host_of(site: &str) -> &str {
    site.split('/').nth(2).unwrap_or(site)
}

fn transport(cwd: &Path, remote: &Remote, settings: &ForgeSettings) -> Result<Transport> {
    let site = site(remote, settings).ok_or_else(|| {
        Diagnostic::error(format!("the remote `{}` does not say where the forge is", remote.name))
            .help("add `forge: {kind: gitea, url: https://git.example.com}` to the flow, or `kind: github`")
    })?;
    if is_github(remote, settings) {
        gh::require(cwd)?;
        Ok(Transport::Gh { cwd: cwd.into(), host: host_of(&site).into() })
    } else {
        Ok(Transport::Http(http::Client::new(site)?))
    }
}
