//! Reading what people say, with who may write, and posting once.

use chrono::{DateTime, Utc};
use serde::de::IgnoredAny;
use serde_json::json;

use super::pulls::MOST_BODY_BYTES;
use super::repository::Repository;
use super::wire;
use crate::model::forge::{Comment, CommentKind, ForgeResult, ReviewState, key_in, marked, marker_key};
use crate::model::text;
use crate::system::process;

/// A comment of any kind, before its author is looked up.
struct Said {
    id: String,
    kind: CommentKind,
    user: Option<wire::User>,
    body: Option<String>,
    created: DateTime<Utc>,
}

pub async fn conversation(repository: &Repository, number: u64) -> ForgeResult<Vec<Comment>> {
    attributed(repository, in_conversation(repository, number).await?).await
}

pub async fn feedback(repository: &Repository, number: u64) -> ForgeResult<Vec<Comment>> {
    let mut said = in_conversation(repository, number).await?;
    let reviews: Vec<wire::Review> = repository.list(&format!("/pulls/{number}/reviews")).await?;
    let mut on_lines: Vec<wire::Comment> = Vec::new();
    if repository.is_github() {
        let is_left_out = |id| reviews.iter().any(|review| Some(review.id) == id && state(review).is_none());
        on_lines = repository.list(&format!("/pulls/{number}/comments")).await?;
        on_lines.retain(|comment| !is_left_out(comment.pull_request_review_id));
    }
    for review in reviews {
        let (Some(state), Some(created)) = (state(&review), review.submitted_at) else { continue };
        if review.comments_count.is_some_and(|count| count > 0) {
            let path = format!("/pulls/{number}/reviews/{}/comments", review.id);
            on_lines.extend(repository.get::<Vec<wire::Comment>>(&path).await?);
        }
        let id = format!("review-{}", review.id);
        said.push(Said {
            id,
            kind: CommentKind::Review(state),
            user: review.user,
            body: review.body,
            created,
        });
    }
    said.extend(on_lines.into_iter().map(|comment| on_line(comment, repository.is_github())));
    attributed(repository, said).await
}

pub async fn post_once(repository: &Repository, number: u64, key: &str, text: &str) -> ForgeResult<()> {
    let wanted = marker_key(key);
    for said in in_conversation(repository, number).await? {
        let has_key = said.body.as_deref().and_then(key_in) == Some(&wanted);
        // Anyone can copy a marker. A writer's counts, since a teammate's run may have posted it.
        if has_key && repository.may_write(&wire::login(said.user)).await? {
            return Ok(());
        }
    }
    let request = json!({ "body": marked(&text::abridge(&process::mask(text), MOST_BODY_BYTES), key) });
    repository
        .send::<IgnoredAny>("POST", &format!("/issues/{number}/comments"), Some(&request))
        .await
        .map(drop)
}

async fn in_conversation(repository: &Repository, number: u64) -> ForgeResult<Vec<Said>> {
    let listed: Vec<wire::Comment> = repository.list(&format!("/issues/{number}/comments")).await?;
    let said = |comment: wire::Comment| Said {
        id: format!("comment-{}", comment.id),
        kind: CommentKind::Conversation,
        user: comment.user,
        body: comment.body,
        created: comment.created_at,
    };
    Ok(listed.into_iter().map(said).collect())
}

fn on_line(comment: wire::Comment, is_github: bool) -> Said {
    // GitHub's position counts lines of the diff. Gitea's counts lines of the file, and 0 is none.
    let lines = if is_github {
        [comment.line, comment.original_line]
    } else {
        [comment.position, comment.original_position]
    };
    let kind = CommentKind::Line {
        path: comment.path.unwrap_or_default(),
        line: lines.into_iter().flatten().find(|&line| line > 0),
        hunk: comment.diff_hunk.unwrap_or_default(),
    };
    let id = format!("line-{}", comment.id);
    Said { id, kind, user: comment.user, body: comment.body, created: comment.created_at }
}

fn state(review: &wire::Review) -> Option<ReviewState> {
    match review.state.as_str() {
        _ if review.dismissed == Some(true) => None,
        "APPROVED" => Some(ReviewState::Approved),
        "CHANGES_REQUESTED" | "REQUEST_CHANGES" => Some(ReviewState::ChangesRequested),
        "COMMENTED" | "COMMENT" => Some(ReviewState::Commented),
        _ => None,
    }
}

async fn attributed(repository: &Repository, said: Vec<Said>) -> ForgeResult<Vec<Comment>> {
    let mut comments = Vec::new();
    for Said { id, kind, user, body, created } in said {
        let author = wire::login(user);
        let may_write = repository.may_write(&author).await?;
        let text = body.unwrap_or_default().replace("\r\n", "\n");
        let key = if may_write { key_in(&text).map(String::from) } else { None };
        comments.push(Comment { id, kind, author, may_write, key, text, created });
    }
    comments.sort_by_key(|comment| comment.created);
    Ok(comments)
}
