//! One pull request for all that has landed on a branch: `ralph pr`, and `--pr`.

use crate::model::diagnostic::{Diagnostic, Result};
use crate::model::forge::{ForgeError, NewPull, Pull, PullState};
use crate::model::text;
use crate::system::forge::{self, Published, PullClient, Remotes, remote_git};
use crate::system::git::{Repo, Target, safe_name};
use crate::tasks::project::Project;
use crate::workspace::commit::Committer;

/// Leaves room for the template under GitHub's limit of 65,536 characters.
const MOST_REPORT_BYTES: usize = 45_000;

pub enum Proposed {
    Published(Published),
    /// Why there is nothing to propose.
    Nothing(String),
}

pub struct Proposer {
    repo: Repo,
    target: Target,
    /// With none, nothing is pushed, and gh has to know the repository from GH_REPO.
    remotes: Option<Remotes>,
    /// The branch to push to, if `target` may not be pushed under its own name.
    spare: String,
    client: PullClient,
}

/// What the remotes have now.
struct Route {
    base: String,
    base_commit: String,
    head: String,
}

impl Proposer {
    /// Asks no server.
    pub fn new(project: &Project, repo: Repo, target: Target) -> Result<Self> {
        let settings = &project.flow.forge;
        let branch = target.to_string();
        let is_left_to_gh = settings.kind.is_none() && repo.git().arg("remote").text()?.is_empty();
        let remotes = if is_left_to_gh { None } else { Some(Remotes::read(&repo, &branch)?) };
        let client = PullClient::new(&repo, &branch, remotes.as_ref(), settings)?;
        let spare = format!("ralph/{}-plan", safe_name(&project.flow.name));
        Ok(Self { repo, target, remotes, spare, client })
    }

    /// `plain`, as the repository's commits would have it.
    pub fn title(&self, project: &Project, plain: &str) -> String {
        let committer = Committer::new(&self.repo, &self.target, &project.flow.name);
        committer.style(&project.flow.loops[0].commit).pull_request_title(plain)
    }

    /// The commit that work on the branch starts from, or has reached.
    pub fn tip(&self) -> Result<String> {
        self.repo.tip(&self.target).or_else(|_| self.repo.tip(&Target::HEAD))
    }

    /// Whether this very commit has been proposed before.
    pub fn is_proposed(&self, commit: &str) -> bool {
        self.repo
            .git()
            .args(["rev-parse", "-q", "--verify", &self.record()])
            .text()
            .is_ok_and(|last| last == commit)
    }

    /// Tries all that `propose` will do, and changes nothing.
    pub async fn check(&self) -> Result<()> {
        self.client.check(&self.target.to_string()).await?;
        let Some(remotes) = &self.remotes else { return Ok(()) };
        let tip = self.tip()?;
        let route = self.route(remotes, &tip).await?;
        self.client.find(&route.head).await?;
        self.push(remotes, &tip, &route.head, &["--dry-run", "--no-verify"]).await
    }

    /// Pushes the branch, and opens its pull request or brings the report in it up to date.
    pub async fn propose(&self, title: &str, report: &str) -> Result<Proposed> {
        let tip = self.repo.tip(&self.target)?;
        let report = text::abridge(report, MOST_REPORT_BYTES);
        let body = forge::with_report(&forge::template(&self.repo, &tip), &report);
        let Some(remotes) = &self.remotes else {
            let new =
                NewPull { head: self.target.to_string(), base: String::new(), title: title.into(), body };
            return self.client.open(&new, &report).await.map(Proposed::Published);
        };
        let route = self.route(remotes, &tip).await?;
        if self.repo.is_ancestor(&tip, &route.base_commit) {
            let base = format!("{}/{}", remotes.base.name, route.base);
            return Ok(Proposed::Nothing(format!("{} has no commit that {base} lacks", self.target)));
        }
        let known = self.client.find(&route.head).await?;
        if let Some(Pull { state: PullState::Merged(_), head_commit, url, .. }) = &known
            && *head_commit == tip
        {
            return Ok(Proposed::Nothing(format!("this work was merged in {url}")));
        }
        self.push(remotes, &tip, &route.head, &[]).await?;
        let published = match known {
            Some(pull) if pull.state == PullState::Open => self.client.update(&pull, &report).await?,
            _ => {
                let new = NewPull { head: route.head, base: route.base, title: title.into(), body };
                self.client.open(&new, &report).await?
            }
        };
        self.repo.git().args(["update-ref", &self.record(), &tip]).run()?;
        Ok(Proposed::Published(published))
    }

    async fn route(&self, remotes: &Remotes, tip: &str) -> Result<Route> {
        let remote = &remotes.base.name;
        let listing = self.git(&["ls-remote", "--symref", "--", remote, "HEAD"]).await?;
        let mut of_head = listing.lines().filter_map(|line| line.strip_suffix("\tHEAD"));
        let base = of_head.clone().find_map(|line| line.strip_prefix("ref: refs/heads/")).unwrap_or("main");
        let base_commit = of_head.find(|line| !line.starts_with("ref:")).unwrap_or_default();
        if !base_commit.is_empty() && self.repo.git().args(["cat-file", "-e", base_commit]).run().is_err() {
            self.git(&["fetch", "-q", "--no-tags", "--no-write-fetch-head", "--", remote, "HEAD"]).await?;
        }
        // Work that landed on a default branch is proposed, never pushed straight onto it.
        let branch = self.target.to_string();
        let is_default = [base, "main", "master", "HEAD"].contains(&branch.as_str());
        let head = if is_default { self.free_spare(remotes, tip).await? } else { branch };
        Ok(Route { base: base.into(), base_commit: base_commit.into(), head })
    }

    /// The first spare branch that `tip` builds on, or that is not there. Other people's commits stay.
    async fn free_spare(&self, remotes: &Remotes, tip: &str) -> Result<String> {
        let pattern = format!("refs/heads/{}*", self.spare);
        let listing = self.git(&["ls-remote", "--", &remotes.push.name, &pattern]).await?;
        let mut name = self.spare.clone();
        for number in 2.. {
            let ending = format!("\trefs/heads/{name}");
            match listing.lines().find_map(|line| line.strip_suffix(&ending)) {
                Some(commit) if !self.repo.is_ancestor(commit, tip) => {
                    if let Some(Pull { state: PullState::Open, url, .. }) = self.client.find(&name).await? {
                        let problem = format!("{url} has commits that {} lacks", self.target);
                        return Err(Diagnostic::error(problem).help(merge_help(remotes, &name)));
                    }
                    name = format!("{}-{number}", self.spare);
                }
                _ => break,
            }
        }
        Ok(name)
    }

    async fn push(&self, remotes: &Remotes, commit: &str, head: &str, flags: &[&str]) -> Result<()> {
        let remote = &remotes.push.name;
        let refspec = format!("{commit}:refs/heads/{head}");
        let pushed = remote_git(&self.repo, &[&["push"], flags, &["--", remote, &refspec]].concat()).await;
        pushed.map(drop).map_err(|ForgeError { problem, retry_after }| {
            let help = if retry_after.is_some() {
                "try again when the forge is back".into()
            } else if problem.message.contains("[rejected]") {
                merge_help(remotes, head)
            } else {
                format!("git has to push to {remote} without asking; `git config remote.pushDefault NAME` chooses a fork")
            };
            problem.help(help)
        })
    }

    async fn git(&self, arguments: &[&str]) -> Result<String> {
        remote_git(&self.repo, arguments).await.map_err(|error| error.problem)
    }

    fn record(&self) -> String {
        format!("refs/ralph/proposed/{}", safe_name(&self.target.to_string()))
    }
}

fn merge_help(remotes: &Remotes, head: &str) -> String {
    format!("take them in first, with `git pull --no-rebase {} {head}`", remotes.push.name)
}
