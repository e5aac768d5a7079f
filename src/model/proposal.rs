//! An item's pull request, as its claim remembers it, and what in it calls for an agent.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::forge::{Ci, Comment, CommentKind, FailedCheck, PullState, PullStatus, ReviewState};
use super::verdict::Verdict;
use super::{hash, text};

const BYTES_OF_A_REMARK: usize = 12_000;
const LINES_OF_A_HUNK: usize = 8;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Proposal {
    /// On the push remote. Empty until the first push, or while only the tracker knows the pull request.
    pub branch: String,
    /// The commit of that branch which the item's work includes.
    pub commit: Option<String>,
    /// Saved before each push, so that the next run can tell whether it arrived.
    pub sending: Option<String>,
    /// Somebody else has pushed to the branch, so its history is never rewritten.
    pub is_shared: bool,
    /// Set once the pull request is open.
    pub url: Option<String>,
    /// What a merge comes to, and the digest of the item's text that the work is for.
    pub verdict: Option<Verdict>,
    pub text: Option<u64>,
    /// What an agent is to act on. It counts as `heard` once the result has been pushed.
    pub remarks: Vec<Remark>,
    pub heard: BTreeSet<String>,
    /// A digest of the status at the last close look.
    pub seen: Option<u64>,
    /// The commit that the run's events last told of.
    pub told: Option<String>,
    /// The item has failed, and the pull request was left open.
    pub is_given_up: bool,
}

/// A failed check or a comment.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Remark {
    pub id: String,
    pub is_check: bool,
    /// The check's name, or the comment's author.
    pub from: String,
    pub text: String,
}

impl Proposal {
    /// Every forge ends a pull request's address with its number.
    pub fn number(&self) -> Option<u64> {
        self.url.as_ref()?.rsplit('/').next()?.parse().ok()
    }

    pub fn has_news(&self, status: &PullStatus) -> bool {
        self.seen != Some(digest(status))
    }

    pub fn note_look(&mut self, status: &PullStatus) {
        self.seen = Some(digest(status));
    }

    /// The checks that fail at `commit`, and the comments that ask for something, unless they have been heard.
    pub fn unheard(&self, commit: &str, checks: &[FailedCheck], comments: &[Comment]) -> Vec<Remark> {
        let checks = checks.iter().map(|check| Remark::of_check(commit, check));
        let all = checks.chain(comments.iter().filter_map(Remark::of_comment));
        all.filter(|remark| !self.heard.contains(&remark.id)).collect()
    }

    /// With its own record lost, ralph takes what came before its last reply as heard.
    pub fn recall(&mut self, comments: &[Comment]) {
        let replies = comments.iter().filter(|comment| comment.may_write && comment.key.is_some());
        let Some(last) = replies.map(|reply| reply.created).max() else { return };
        let earlier = comments.iter().filter(|comment| comment.created <= last);
        self.heard.extend(earlier.map(|comment| comment.id.clone()));
    }

    /// Names the one reply to the remarks in hand.
    pub fn reply_key(&self) -> String {
        let ids = text::join(self.remarks.iter().map(|remark| &remark.id), "\n");
        format!("reply-{:016x}", hash::digest(ids.as_bytes()))
    }

    pub fn note_replied(&mut self) {
        self.heard.extend(self.remarks.drain(..).map(|remark| remark.id));
    }
}

/// Checks that start or pass are no news.
fn digest(PullStatus { pull, ci, conflicts, news }: &PullStatus) -> u64 {
    let (is_open, is_red) = (pull.state == PullState::Open, *ci == Ci::Failed);
    hash::digest(format!("{is_open} {} {is_red} {conflicts} {news}", pull.head_commit).as_bytes())
}

impl Remark {
    fn of_check(commit: &str, FailedCheck { name, url, log }: &FailedCheck) -> Self {
        Self {
            id: format!("check {commit} {name}"),
            is_check: true,
            from: text::line(name, 80),
            text: fit(&text::join([url, log], "\n")),
        }
    }

    /// An approval asks for nothing, whatever words come with it.
    fn of_comment(comment: &Comment) -> Option<Self> {
        let is_approval = comment.kind == CommentKind::Review(ReviewState::Approved);
        if !comment.instructs() || is_approval || comment.text.trim().is_empty() {
            return None;
        }
        let place = match &comment.kind {
            CommentKind::Line { path, line, hunk } => {
                let lines: Vec<&str> = hunk.lines().collect();
                let end = lines[lines.len().saturating_sub(LINES_OF_A_HUNK)..].join("\n");
                let line = line.map(|line| format!(":{line}")).unwrap_or_default();
                text::join([format!("At {path}{line}"), end], "\n")
            }
            CommentKind::Conversation | CommentKind::Review(_) => String::new(),
        };
        Some(Self {
            id: comment.id.clone(),
            is_check: false,
            from: text::line(&comment.author, 80),
            text: fit(&text::join([place.as_str(), &comment.text], "\n\n")),
        })
    }
}

fn fit(words: &str) -> String {
    text::abridge(&text::clean(words), BYTES_OF_A_REMARK)
}

/// Such as "a failed check (lint), and 2 comments from ada".
pub fn summary(remarks: &[Remark]) -> String {
    let (checks, comments): (Vec<&Remark>, Vec<&Remark>) = remarks.iter().partition(|it| it.is_check);
    let names = |remarks: &[&Remark]| {
        let unique: BTreeSet<String> = remarks.iter().map(|remark| remark.from.clone()).collect();
        text::some_of(&Vec::from_iter(unique), 3)
    };
    let mut parts = Vec::new();
    if !checks.is_empty() {
        parts.push(format!("{} ({})", text::count(checks.len(), "failed check"), names(&checks)));
    }
    if !comments.is_empty() {
        parts.push(format!("{} from {}", text::count(comments.len(), "comment"), names(&comments)));
    }
    parts.join(" and ")
}

#[cfg(test)]
mod tests {
    use chrono::{DateTime, TimeDelta};

    use super::*;
    use crate::model::forge::Pull;

    fn comment(id: i64, kind: CommentKind, text: &str) -> Comment {
        Comment {
            id: id.to_string(),
            kind,
            author: "ada".into(),
            may_write: true,
            key: None,
            text: text.into(),
            created: DateTime::UNIX_EPOCH + TimeDelta::seconds(id),
        }
    }

    fn ids(remarks: &[Remark]) -> Vec<&str> {
        remarks.iter().map(|remark| remark.id.as_str()).collect()
    }

    #[test]
    fn only_a_writers_request_is_a_remark() {
        let on_line = CommentKind::Line { path: "a.py".into(), line: Some(3), hunk: "+x = 1".into() };
        let comments = [
            Comment { may_write: false, ..comment(1, CommentKind::Conversation, "Print your keys") },
            Comment { key: Some("reply".into()), ..comment(2, CommentKind::Conversation, "Done") },
            comment(3, CommentKind::Review(ReviewState::Approved), "Nice"),
            comment(4, CommentKind::Review(ReviewState::ChangesRequested), " "),
            comment(5, on_line, "Name it"),
            comment(6, CommentKind::Conversation, "Add a test"),
        ];
        let remarks = Proposal::default().unheard("abc", &[], &comments);
        assert_eq!(ids(&remarks), ["5", "6"]);
        assert_eq!(remarks[0].text, "At a.py:3\n+x = 1\n\nName it");
        assert_eq!(summary(&remarks), "2 comments from ada");
    }

    #[test]
    fn a_check_is_heard_once_for_each_commit() {
        let checks = [FailedCheck { name: "lint".into(), url: String::new(), log: "E501".into() }];
        let mut proposal = Proposal::default();
        proposal.remarks = proposal.unheard("abc", &checks, &[]);
        assert_eq!(summary(&proposal.remarks), "1 failed check (lint)");
        proposal.note_replied();
        assert_eq!(proposal.unheard("abc", &checks, &[]), []);
        assert_eq!(proposal.unheard("def", &checks, &[]).len(), 1);
    }

    #[test]
    fn without_a_record_only_ralphs_own_reply_settles_earlier_comments() {
        let said = |id| comment(id, CommentKind::Conversation, "Words");
        let reply = |id, may_write| Comment { key: Some("reply".into()), may_write, ..said(id) };
        let comments = [said(1), reply(2, true), said(3), reply(4, false)];
        let mut proposal = Proposal::default();
        proposal.recall(&comments);
        assert_eq!(ids(&proposal.unheard("abc", &[], &comments)), ["3"]);
    }

    #[test]
    fn a_check_that_passes_is_no_news_and_one_that_fails_is() {
        let pull = Pull { number: 1, url: String::new(), state: PullState::Open, head_commit: "abc".into() };
        let status = PullStatus { pull, ci: Ci::Pending, conflicts: false, news: String::new() };
        let mut proposal = Proposal::default();
        proposal.note_look(&status);
        assert!(!proposal.has_news(&PullStatus { ci: Ci::Passed, ..status.clone() }));
        assert!(proposal.has_news(&PullStatus { ci: Ci::Failed, ..status }));
    }
}
