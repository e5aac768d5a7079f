//! What only Gitea and Forgejo do their way: the poll, their CI's logs, and an issue's history.

use chrono::{DateTime, Utc};
use serde::Deserialize;

use super::repository::Repository;
use super::{checks, wire};
use crate::model::forge::{Ci, FailedCheck, ForgeResult, Issue, Pull, PullState, PullStatus};
use crate::model::text;

#[derive(Deserialize)]
struct Jobs {
    jobs: Vec<Job>,
}

#[derive(Deserialize)]
struct Job {
    id: u64,
    html_url: String,
}

#[derive(Deserialize)]
struct Event {
    #[serde(rename = "type")]
    kind: String,
    user: Option<wire::User>,
    label: Option<wire::Label>,
    /// For a label, "1" if it was put on.
    body: String,
    created_at: DateTime<Utc>,
}

pub async fn poll(repository: &Repository, numbers: &[u64]) -> ForgeResult<Vec<PullStatus>> {
    if numbers.is_empty() {
        return Ok(Vec::new());
    }
    let (mut pulls, reply) = repository.pages::<wire::Pull>("/pulls?state=open", "").await?;
    let mut statuses = Vec::new();
    for &number in numbers {
        let found: wire::Pull = match pulls.iter().position(|pull| pull.number == number) {
            Some(at) => pulls.swap_remove(at),
            None => match repository.look(&format!("/pulls/{number}")).await? {
                Some(closed) => closed.json()?,
                None => continue,
            },
        };
        let pull = Pull::from(&found);
        // Gitea also says so of a draft, and for a moment after each push, while it checks.
        let is_unmergeable = found.mergeable == Some(false) && found.draft != Some(true);
        statuses.push(PullStatus {
            ci: ci(&checks::statuses(repository, &pull.head_commit).await?),
            conflicts: pull.state == PullState::Open && is_unmergeable,
            news: format!("{} {:?}", wire::stamp(found.updated_at, reply.date()), found.comments),
            pull,
        });
    }
    Ok(statuses)
}

fn ci(statuses: &[wire::Status]) -> Ci {
    if statuses.is_empty() {
        Ci::None
    } else if statuses.iter().any(wire::Status::has_failed) {
        Ci::Failed
    } else if statuses.iter().any(|status| status.state == "pending") {
        Ci::Pending
    } else {
        Ci::Passed
    }
}

/// A status links to its log. Only the forge's own CI is asked for it, never another server.
pub async fn failed_checks(repository: &Repository, commit: &str) -> ForgeResult<Vec<FailedCheck>> {
    let mut failed = checks::failed_statuses(repository, commit).await?;
    for check in &mut failed {
        if let Some(job) = job_at(repository, &check.url).await? {
            check.log = text::join([&check.log, &checks::job_log(repository, job).await?], "\n");
        }
    }
    Ok(failed)
}

/// A link counts runs and jobs, and the API wants an id, so the failed jobs are searched for the link.
async fn job_at(repository: &Repository, link: &str) -> ForgeResult<Option<u64>> {
    let path = "/actions/jobs?status=failure";
    if !link.contains("/actions/runs/") {
        return Ok(None);
    }
    // Forgejo, and Gitea before 1.25, have no such list.
    if repository
        .look(path)
        .await?
        .is_none_or(|reply| reply.json::<Jobs>().is_ok_and(|first| first.jobs.is_empty()))
    {
        return Ok(None);
    }
    let (jobs, _) = repository.pages::<Job>(path, "/jobs").await?;
    Ok(jobs.iter().find(|job| job.html_url.ends_with(link)).map(|job| job.id))
}

/// For an issue by an outsider: a writer put the label on, and nothing has changed since. The API does
/// not say who edited a text, or when.
pub async fn is_vouched_for(repository: &Repository, issue: &Issue, label: &str) -> ForgeResult<bool> {
    let events: Vec<Event> = repository.list(&format!("/issues/{}/timeline", issue.number)).await?;
    let is_ours = |event: &Event| {
        let is_named = event.label.as_ref().is_some_and(|named| named.name.eq_ignore_ascii_case(label));
        event.kind == "label" && event.body == "1" && is_named
    };
    match events.into_iter().rfind(is_ours) {
        Some(event) if issue.updated <= event.created_at => {
            repository.may_write(&wire::login(event.user)).await
        }
        _ => Ok(false),
    }
}
