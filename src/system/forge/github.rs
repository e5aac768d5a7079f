//! What only GitHub does its way: the poll, check runs, and an issue's history.

use chrono::{DateTime, Utc};
use serde::Deserialize;
use serde_json::Value;

use super::repository::Repository;
use super::{checks, wire};
use crate::model::forge::{Ci, FailedCheck, ForgeResult, Issue, Pull, PullState, PullStatus};
use crate::model::text;

const PULLS_IN_A_QUERY: usize = 100;
const POLLED: &str = "number url state mergeable updatedAt headRefOid mergeCommit { oid } \
    comments { totalCount } reviews { totalCount } \
    commits(last: 1) { nodes { commit { oid statusCheckRollup { state } } } }";

#[derive(Deserialize)]
struct CheckRun {
    id: u64,
    name: String,
    conclusion: Option<String>,
    html_url: Option<String>,
    output: Output,
    app: Option<App>,
}

#[derive(Deserialize)]
struct Output {
    title: Option<String>,
    summary: Option<String>,
    text: Option<String>,
}

#[derive(Deserialize)]
struct App {
    slug: Option<String>,
}

pub async fn poll(repository: &Repository, numbers: &[u64]) -> ForgeResult<Vec<PullStatus>> {
    let mut statuses = Vec::new();
    for some in numbers.chunks(PULLS_IN_A_QUERY) {
        let fields =
            some.iter().map(|number| format!("p{number}: pullRequest(number: {number}) {{ {POLLED} }}"));
        let (found, reply) = repository.query(&text::join(fields, " ")).await?;
        statuses.extend(some.iter().filter_map(|number| status(&found[format!("p{number}")], reply.date())));
    }
    Ok(statuses)
}

fn status(pull: &Value, now: DateTime<Utc>) -> Option<PullStatus> {
    let head_commit = pull["headRefOid"].as_str()?;
    let state = match pull["state"].as_str()? {
        "OPEN" => PullState::Open,
        "MERGED" => PullState::Merged(pull["mergeCommit"]["oid"].as_str().unwrap_or(head_commit).into()),
        _ => PullState::Closed,
    };
    let last = &pull["commits"]["nodes"][0]["commit"];
    let ci = match last["statusCheckRollup"]["state"].as_str() {
        // Just after a push, the list of commits may lag behind the head.
        _ if last["oid"] != head_commit => Ci::Pending,
        None => Ci::None,
        Some("SUCCESS") => Ci::Passed,
        Some("FAILURE" | "ERROR") => Ci::Failed,
        Some(_) => Ci::Pending,
    };
    let stamp = wire::stamp(time(&pull["updatedAt"])?, now);
    Some(PullStatus {
        pull: Pull {
            number: pull["number"].as_u64()?,
            url: pull["url"].as_str()?.into(),
            state,
            head_commit: head_commit.into(),
        },
        ci,
        conflicts: pull["mergeable"] == "CONFLICTING",
        news: format!("{stamp} {} {}", pull["comments"]["totalCount"], pull["reviews"]["totalCount"]),
    })
}

pub async fn failed_checks(repository: &Repository, commit: &str) -> ForgeResult<Vec<FailedCheck>> {
    let mut failed = checks::failed_statuses(repository, commit).await?;
    let path = format!("/commits/{commit}/check-runs");
    for run in repository.pages::<CheckRun>(&path, "/check_runs").await?.0 {
        if !matches!(run.conclusion.as_deref(), Some("failure" | "timed_out")) {
            continue;
        }
        let mut parts = vec![run.output.title, run.output.summary, run.output.text];
        // A job of GitHub Actions has the id of its check run.
        if run.app.and_then(|app| app.slug).as_deref() == Some("github-actions") {
            parts.push(Some(checks::job_log(repository, run.id).await?));
        }
        let log = text::join(parts.into_iter().flatten(), "\n");
        failed.push(FailedCheck { name: run.name, url: run.html_url.unwrap_or_default(), log });
    }
    Ok(failed)
}

/// For an issue by an outsider: a writer put the label on, and only writers have changed the text since.
pub async fn is_vouched_for(repository: &Repository, issue: &Issue, label: &str) -> ForgeResult<bool> {
    let fields = format!(
        "issue(number: {}) {{ title body lastEditedAt editor {{ login }} \
         timelineItems(last: 100, itemTypes: [LABELED_EVENT, RENAMED_TITLE_EVENT]) {{ nodes {{ \
         ... on LabeledEvent {{ createdAt actor {{ login }} label {{ name }} }} \
         ... on RenamedTitleEvent {{ currentTitle actor {{ login }} }} }} }} }}",
        issue.number
    );
    let (found, _) = repository.query(&fields).await?;
    let found = &found["issue"];
    let body = found["body"].as_str().unwrap_or_default().replace("\r\n", "\n");
    if found["title"] != issue.title.as_str() || body != issue.body {
        return Ok(false);
    }
    let events = found["timelineItems"]["nodes"].as_array().map_or(&[][..], Vec::as_slice);
    let is_ours =
        |event: &Value| event["label"]["name"].as_str().is_some_and(|name| name.eq_ignore_ascii_case(label));
    let Some(labelled) = events.iter().rposition(is_ours) else { return Ok(false) };
    let mut people = vec![&events[labelled]["actor"]];
    let renamed = events[labelled..].iter().rfind(|event| event["currentTitle"].is_string());
    people.extend(renamed.map(|event| &event["actor"]));
    if time(&found["lastEditedAt"]) >= time(&events[labelled]["createdAt"]) {
        people.push(&found["editor"]);
    }
    for person in people {
        if !repository.may_write(person["login"].as_str().unwrap_or_default()).await? {
            return Ok(false);
        }
    }
    Ok(true)
}

fn time(value: &Value) -> Option<DateTime<Utc>> {
    value.as_str()?.parse().ok()
}
