//! gh's ordinary subcommands, which find the repository by themselves if they have to.

use std::path::Path;
use std::time::Duration;

use serde::Deserialize;

use super::gh;
use crate::model::diagnostic::{Diagnostic, Result};
use crate::model::forge::{Pull, PullState};
use crate::system::process::Exit;

const TIMEOUT: Duration = Duration::from_secs(10 * 60);
/// gh has no word for "all", and pages until it has this many.
const ALL: u32 = 1_000_000;
/// With a label gh searches, and a search ends here.
const MOST_SEARCHED: usize = 1000;

#[derive(Deserialize)]
pub struct ListedIssue {
    pub number: u64,
    pub title: String,
    #[serde(default)]
    pub body: Option<String>,
    #[serde(default)]
    pub url: String,
    #[serde(default)]
    labels: Vec<super::wire::Label>,
}

/// The open issues with all these labels, oldest first. With a `limit`, only the newest.
pub async fn open_issues(
    cwd: &Path,
    repo: Option<&str>,
    labels: &[String],
    limit: Option<u32>,
) -> Result<Vec<ListedIssue>> {
    let most = limit.unwrap_or(ALL);
    let mut issues = list_issues(cwd, repo, "number,title,body,url", labels, most).await?;
    if !labels.is_empty() && issues.len() == MOST_SEARCHED && most as usize > MOST_SEARCHED {
        issues = list_issues(cwd, repo, "number,title,body,url,labels", &[], ALL).await?;
        let has = |issue: &ListedIssue, wanted: &str| {
            issue.labels.iter().any(|own| own.name.eq_ignore_ascii_case(wanted))
        };
        issues
            .retain(|issue| labels.iter().flat_map(|list| list.split(',')).all(|wanted| has(issue, wanted)));
        issues.truncate(most as usize);
    }
    issues.sort_by_key(|issue| issue.number);
    Ok(issues)
}

async fn list_issues(
    cwd: &Path,
    repo: Option<&str>,
    fields: &str,
    labels: &[String],
    most: u32,
) -> Result<Vec<ListedIssue>> {
    let most = most.to_string();
    let mut arguments = vec!["issue", "list", "--state=open", "--json", fields, "--limit", &most];
    arguments.extend(repo.into_iter().flat_map(|repo| ["--repo", repo]));
    arguments.extend(labels.iter().flat_map(|label| ["--label", label]));
    serde_json::from_str(&succeed(cwd, &arguments, "", "github.com").await?)
        .map_err(|error| Diagnostic::caused("gh did not give a list of issues", error))
}

/// The pull requests of one repository.
pub struct GhPulls<'a> {
    pub cwd: &'a Path,
    /// The host and OWNER/REPO, unless gh has to find them.
    pub repository: Option<(&'a str, &'a str)>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct ListedPull {
    number: u64,
    url: String,
    #[serde(default)]
    state: String,
    #[serde(default)]
    head_ref_oid: String,
    head_repository_owner: Option<super::wire::User>,
}

impl GhPulls<'_> {
    /// The open pull request from this branch of `owner`'s, or else the newest closed one.
    pub async fn find(&self, owner: &str, branch: &str) -> Result<Option<Pull>> {
        let fields = "number,url,state,headRefOid,headRepositoryOwner";
        let printed =
            self.run(&["pr", "list", "--head", branch, "--state", "all", "--json", fields], "").await?;
        let mut listed: Vec<ListedPull> = serde_json::from_str(&printed).unwrap_or_default();
        listed.retain(|pull| {
            pull.head_repository_owner.as_ref().is_none_or(|user| user.login.eq_ignore_ascii_case(owner))
        });
        let pull = |listed: ListedPull| Pull {
            state: match listed.state.as_str() {
                "MERGED" => PullState::Merged(listed.head_ref_oid.clone()),
                "CLOSED" => PullState::Closed,
                _ => PullState::Open,
            },
            number: listed.number,
            url: listed.url,
            head_commit: listed.head_ref_oid,
        };
        Ok(listed.into_iter().map(pull).max_by_key(|pull| (pull.state == PullState::Open, pull.number)))
    }

    /// Gives its address. `head` is BRANCH, or OWNER:BRANCH for a fork.
    pub async fn create(&self, head: &str, title: &str, body: &str) -> Result<String> {
        let printed =
            self.run(&["pr", "create", "--head", head, "--title", title, "--body-file", "-"], body).await?;
        Ok(printed.trim().into())
    }

    /// `pull` is an address, a number or a branch.
    pub async fn body(&self, pull: &str) -> Result<String> {
        let printed = self.run(&["pr", "view", pull, "--json", "body"], "").await?;
        let shown: serde_json::Value = serde_json::from_str(&printed).unwrap_or_default();
        Ok(shown["body"].as_str().unwrap_or_default().into())
    }

    pub async fn set_body(&self, pull: &str, body: &str) -> Result<()> {
        self.run(&["pr", "edit", pull, "--body-file", "-"], body).await.map(drop)
    }

    async fn run(&self, arguments: &[&str], stdin: &str) -> Result<String> {
        let name = self.repository.map(|(host, name)| format!("{host}/{name}"));
        let mut arguments = arguments.to_vec();
        arguments.extend(name.iter().flat_map(|name| ["--repo", name]));
        succeed(self.cwd, &arguments, stdin, self.repository.map_or("github.com", |(host, _)| host)).await
    }
}

/// The address in gh's refusal to open a second pull request for a branch.
pub fn already_open(problem: &Diagnostic) -> Option<&str> {
    let (_, rest) = problem.message.split_once("already exists")?;
    rest.split_whitespace().find(|word| word.starts_with("http"))
}

async fn succeed(cwd: &Path, arguments: &[&str], stdin: &str, host: &str) -> Result<String> {
    let ran = gh::run(cwd, arguments, stdin.into(), TIMEOUT).await?;
    if ran.exit == Exit::Code(0) {
        return Ok(String::from_utf8_lossy(&ran.stdout).into_owned());
    }
    if ran.is_logged_out() {
        return Err(Diagnostic::error(format!("gh is not logged in to {host}")).help(gh::login_help(host)));
    }
    let said = if ran.exit == Exit::TimedOut { "it timed out" } else { &ran.stderr };
    let problem = Diagnostic::error(format!("`gh {}` failed: {said}", arguments[..2].join(" ")));
    if host == "github.com" {
        return Err(problem);
    }
    Err(problem.help(format!("if {host} is Gitea or Forgejo, add `forge: {{kind: gitea}}` to the flow")))
}
