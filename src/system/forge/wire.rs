//! The fields that ralph reads of the forges' REST replies. Where only one forge has a field, it is optional.

use chrono::{DateTime, TimeDelta, Utc};
use serde::Deserialize;

/// Times come in whole seconds, so for this long another change could have the same one.
const SAME_SECOND: TimeDelta = TimeDelta::seconds(2);

/// A time of change as news. It changes once more when no later change can share it.
pub fn stamp(updated: DateTime<Utc>, now: DateTime<Utc>) -> String {
    format!("{}{}", updated.timestamp(), if now - updated < SAME_SECOND { "~" } else { "" })
}

#[derive(Deserialize)]
pub struct User {
    pub login: String,
}

/// Empty for an account that was deleted.
pub fn login(user: Option<User>) -> String {
    user.map(|user| user.login).unwrap_or_default()
}

#[derive(Deserialize)]
pub struct Repository {
    pub default_branch: String,
    pub archived: bool,
    #[serde(default)]
    pub permissions: Permissions,
}

#[derive(Default, Deserialize)]
pub struct Permissions {
    pub admin: bool,
}

#[derive(Deserialize)]
pub struct Access {
    pub permission: String,
}

#[derive(Deserialize)]
pub struct Pull {
    pub number: u64,
    pub html_url: String,
    pub state: String,
    pub body: Option<String>,
    pub merged_at: Option<DateTime<Utc>>,
    pub merge_commit_sha: Option<String>,
    pub mergeable: Option<bool>,
    pub draft: Option<bool>,
    pub head: Head,
    pub updated_at: DateTime<Utc>,
    pub comments: Option<u64>,
}

#[derive(Deserialize)]
pub struct Head {
    /// On Gitea this is the branch's name, even once the branch is deleted.
    pub label: Option<String>,
    pub sha: String,
    pub repo: Option<Owned>,
}

#[derive(Deserialize)]
pub struct Owned {
    pub owner: User,
}

#[derive(Deserialize)]
pub struct Comment {
    pub id: u64,
    pub user: Option<User>,
    pub body: Option<String>,
    pub created_at: DateTime<Utc>,
    // The rest is for comments on a line.
    pub path: Option<String>,
    pub diff_hunk: Option<String>,
    pub pull_request_review_id: Option<u64>,
    pub line: Option<u64>,
    pub original_line: Option<u64>,
    pub position: Option<u64>,
    pub original_position: Option<u64>,
}

#[derive(Deserialize)]
pub struct Review {
    pub id: u64,
    pub user: Option<User>,
    pub body: Option<String>,
    pub state: String,
    pub submitted_at: Option<DateTime<Utc>>,
    pub dismissed: Option<bool>,
    pub comments_count: Option<u64>,
}

#[derive(Deserialize)]
pub struct Issue {
    pub number: u64,
    pub html_url: String,
    pub title: String,
    pub body: Option<String>,
    pub user: Option<User>,
    pub state: String,
    pub labels: Option<Vec<Label>>,
    pub updated_at: DateTime<Utc>,
    pub comments: u64,
    pub pull_request: Option<serde::de::IgnoredAny>,
    pub issue_dependencies_summary: Option<DependencyCounts>,
}

#[derive(Deserialize)]
pub struct Label {
    pub name: String,
}

#[derive(Deserialize)]
pub struct DependencyCounts {
    pub blocked_by: u64,
    pub total_blocked_by: u64,
}

/// What a CI system reported for a commit.
#[derive(Deserialize)]
pub struct Status {
    #[serde(alias = "status")]
    pub state: String,
    pub context: String,
    pub description: Option<String>,
    pub target_url: Option<String>,
}

impl Status {
    pub fn has_failed(&self) -> bool {
        matches!(self.state.as_str(), "failure" | "error")
    }
}
