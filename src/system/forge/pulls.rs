//! Finding, opening and updating pull requests.

use serde::de::IgnoredAny;
use serde_json::json;

use super::repository::{Repository, encoded};
use super::wire;
use crate::model::forge::{ForgeResult, NewPull, Pull, PullState};
use crate::model::text;

/// GitHub refuses a body or a comment of more than 65,536 characters.
pub const MOST_BODY_BYTES: usize = 60_000;
const MOST_TITLE_COLUMNS: usize = 200;

impl From<&wire::Pull> for Pull {
    fn from(pull: &wire::Pull) -> Self {
        let state = if pull.merged_at.is_some() {
            PullState::Merged(pull.merge_commit_sha.clone().unwrap_or_else(|| pull.head.sha.clone()))
        } else if pull.state == "open" {
            PullState::Open
        } else {
            PullState::Closed
        };
        Self { number: pull.number, url: pull.html_url.clone(), state, head_commit: pull.head.sha.clone() }
    }
}

pub async fn find(repository: &Repository, owner: &str, head: &str) -> ForgeResult<Option<Pull>> {
    let mut found: Vec<wire::Pull>;
    if repository.is_github() {
        found = repository
            .list(&format!("/pulls?state=all&head={}", encoded(&format!("{owner}:{head}"))))
            .await?;
    } else {
        // Gitea cannot filter by branch. Of the closed ones, which are many, ralph looks only at its own.
        let is_it = |pull: &wire::Pull| {
            let is_owners =
                pull.head.repo.as_ref().is_some_and(|repo| repo.owner.login.eq_ignore_ascii_case(owner));
            is_owners && pull.head.label.as_deref() == Some(head)
        };
        found = repository.list("/pulls?state=open").await?;
        if !found.iter().any(is_it) {
            let me = encoded(repository.me().await?);
            found = repository.list(&format!("/pulls?state=closed&poster={me}")).await?;
        }
        found.retain(is_it);
    }
    Ok(found.iter().map(Pull::from).max_by_key(|pull| (pull.state == PullState::Open, pull.number)))
}

pub async fn open(repository: &Repository, owner: &str, new: &NewPull) -> ForgeResult<Pull> {
    let is_fork = !owner.eq_ignore_ascii_case(repository.owner());
    let request = json!({
        "head": if is_fork { format!("{owner}:{}", new.head) } else { new.head.clone() },
        "base": new.base,
        "title": text::line(&new.title, MOST_TITLE_COLUMNS),
        "body": text::abridge(&new.body, MOST_BODY_BYTES),
    });
    Ok(Pull::from(&repository.send("POST", "/pulls", Some(&request)).await?))
}

pub async fn update(repository: &Repository, number: u64, body: &str) -> ForgeResult<()> {
    let request = json!({ "body": text::abridge(body, MOST_BODY_BYTES) });
    repository.send::<IgnoredAny>("PATCH", &format!("/pulls/{number}"), Some(&request)).await.map(drop)
}
