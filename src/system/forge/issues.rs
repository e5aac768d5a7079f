//! Listing issues and what blocks them.

use chrono::{DateTime, Utc};
use serde::de::IgnoredAny;

use super::repository::{Repository, encoded};
use super::wire;
use crate::model::forge::{ForgeResult, Issue};

pub async fn labelled(repository: &Repository, label: &str) -> ForgeResult<Vec<Issue>> {
    let only_issues = if repository.is_github() { "" } else { "&type=issues" };
    let path = format!("/issues?state=open&labels={}{only_issues}", encoded(label));
    let (mut listed, reply) = repository.pages::<wire::Issue>(&path, "").await?;
    listed.retain(|found| found.pull_request.is_none());
    let mut issues: Vec<Issue> = listed.into_iter().map(|found| issue(found, reply.date())).collect();
    // Asked for a label that the repository does not have, Gitea lists every issue.
    issues.retain(|issue| issue.has_label(label));
    issues.sort_by_key(|issue| issue.number);
    Ok(issues)
}

pub async fn one(repository: &Repository, number: u64) -> ForgeResult<Option<Issue>> {
    let Some(reply) = repository.look(&format!("/issues/{number}")).await? else { return Ok(None) };
    Ok(Some(issue(reply.json()?, reply.date())))
}

pub async fn blockers(repository: &Repository, number: u64) -> ForgeResult<Vec<Issue>> {
    let list = if repository.is_github() { "dependencies/blocked_by" } else { "dependencies" };
    let path = format!("/issues/{number}/{list}");
    // An older server has no dependencies, and a repository may have them switched off.
    match repository.look(&path).await? {
        Some(first) if first.json::<Vec<IgnoredAny>>().is_ok_and(|found| !found.is_empty()) => {
            let listed: Vec<wire::Issue> = repository.list(&path).await?;
            Ok(listed.into_iter().map(|found| issue(found, first.date())).collect())
        }
        _ => Ok(Vec::new()),
    }
}

fn issue(found: wire::Issue, now: DateTime<Utc>) -> Issue {
    let blockers =
        found.issue_dependencies_summary.map(|counts| (counts.blocked_by, counts.total_blocked_by));
    Issue {
        number: found.number,
        url: found.html_url,
        title: found.title,
        body: found.body.unwrap_or_default().replace("\r\n", "\n"),
        author: wire::login(found.user),
        is_open: found.state == "open",
        labels: found.labels.into_iter().flatten().map(|label| label.name).collect(),
        updated: found.updated_at,
        news: format!("{} {} {blockers:?}", wire::stamp(found.updated_at, now), found.comments),
    }
}
