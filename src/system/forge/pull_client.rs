//! Finding, opening and updating one branch's pull request, whichever way leads to the forge.
//!
//! On GitHub the way is `gh pr`, which unlike `gh api` finds the repository where no remote names one.

use std::path::PathBuf;

use super::gh_commands::{GhPulls, already_open};
use super::{Forge, Remotes, gh, host_of, is_github, site, with_report};
use crate::model::diagnostic::Result;
use crate::model::flow::ForgeSettings;
use crate::model::forge::{NewPull, Pull};
use crate::system::git::Repo;

pub enum PullClient {
    Gh(Box<ThroughGh>),
    Rest(Box<Forge>),
}

pub struct ThroughGh {
    cwd: PathBuf,
    remotes: Option<Remotes>,
    /// `None` if there is no remote, or it is a folder.
    host: Option<String>,
}

/// With the pull request's address.
pub enum Published {
    Opened(String),
    Updated(String),
}

impl PullClient {
    /// Asks no server.
    pub fn new(
        repo: &Repo,
        branch: &str,
        remotes: Option<&Remotes>,
        settings: &ForgeSettings,
    ) -> Result<Self> {
        if remotes.is_some_and(|remotes| !is_github(&remotes.base, settings)) {
            return Ok(Self::Rest(Box::new(Forge::find(repo, branch, settings)?)));
        }
        gh::require(repo.top())?;
        let site = remotes.and_then(|remotes| site(&remotes.base, settings));
        let host = site.map(|site| host_of(&site).to_owned());
        Ok(Self::Gh(Box::new(ThroughGh { cwd: repo.top().into(), remotes: remotes.cloned(), host })))
    }

    /// Shows that the forge can be reached, where [`Self::find`] would not.
    pub async fn check(&self, branch: &str) -> Result<()> {
        match self {
            Self::Rest(forge) => forge.check().await.map(drop).map_err(|error| error.problem),
            Self::Gh(gh) if gh.remotes.is_none() => {
                let help = "this repository has no remote; add one with `git remote add origin ADDRESS`";
                gh.pulls().find("", branch).await.map(drop).map_err(|problem| problem.help(help))
            }
            Self::Gh(_) => Ok(()),
        }
    }

    /// The open pull request from this branch, or else the newest closed one.
    pub async fn find(&self, head: &str) -> Result<Option<Pull>> {
        match self {
            Self::Rest(forge) => forge.find_pull(head).await.map_err(|error| error.problem),
            // `open` learns of one from gh's refusal.
            Self::Gh(gh) if gh.host.is_none() => Ok(None),
            Self::Gh(gh) => gh.pulls().find(gh.remotes.as_ref().map_or("", Remotes::head_owner), head).await,
        }
    }

    /// If the branch turns out to have an open one, the `report` in that is replaced.
    pub async fn open(&self, new: &NewPull, report: &str) -> Result<Published> {
        match self {
            Self::Rest(forge) => {
                let pull = forge.open_pull(new).await.map_err(|error| error.problem)?;
                Ok(Published::Opened(pull.url))
            }
            Self::Gh(gh) => gh.open(new, report).await,
        }
    }

    /// Replaces the report in the body, and keeps what people wrote around it.
    pub async fn update(&self, pull: &Pull, report: &str) -> Result<Published> {
        match self {
            Self::Rest(forge) => {
                let body = forge.pull_body(pull.number).await.map_err(|error| error.problem)?;
                let body = with_report(&body, report);
                forge.update_pull(pull.number, &body).await.map_err(|error| error.problem)?;
                Ok(Published::Updated(pull.url.clone()))
            }
            Self::Gh(gh) => gh.update(&pull.url, report).await,
        }
    }
}

impl ThroughGh {
    fn pulls(&self) -> GhPulls<'_> {
        let name = self.remotes.as_ref().and_then(|remotes| remotes.base.repository.as_deref());
        GhPulls { cwd: &self.cwd, repository: self.host.as_deref().zip(name) }
    }

    async fn open(&self, new: &NewPull, report: &str) -> Result<Published> {
        let head = match &self.remotes {
            Some(remotes) if remotes.is_fork() => format!("{}:{}", remotes.head_owner(), new.head),
            _ => new.head.clone(),
        };
        match self.pulls().create(&head, &new.title, &new.body).await {
            Ok(url) => Ok(Published::Opened(url)),
            Err(problem) => match already_open(&problem) {
                Some(url) => self.update(url, report).await,
                None => Err(problem),
            },
        }
    }

    async fn update(&self, url: &str, report: &str) -> Result<Published> {
        let body = self.pulls().body(url).await?;
        self.pulls().set_body(url, &with_report(&body, report)).await?;
        Ok(Published::Updated(url.into()))
    }
}
