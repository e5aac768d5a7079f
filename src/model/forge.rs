//! Pull requests, issues and comments, in words that fit every forge.

use std::sync::LazyLock;
use std::time::Duration;

use chrono::{DateTime, Utc};
use regex::Regex;

use super::diagnostic::Diagnostic;
use super::text;

pub type ForgeResult<T> = Result<T, ForgeError>;

#[derive(Clone, Debug)]
pub struct ForgeError {
    pub problem: Diagnostic,
    /// How long to wait, if the forge is down, slow or rate-limited. `None` if a person has to act.
    pub retry_after: Option<Duration>,
}

impl From<Diagnostic> for ForgeError {
    fn from(problem: Diagnostic) -> Self {
        Self { problem, retry_after: None }
    }
}

/// A pull request to open, or what an open one should say.
#[derive(Clone, Debug)]
pub struct NewPull {
    /// The branch on the push remote.
    pub head: String,
    /// The branch of the base repository to merge into.
    pub base: String,
    pub title: String,
    pub body: String,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Pull {
    pub number: u64,
    pub url: String,
    pub state: PullState,
    pub head_commit: String,
}

#[derive(Clone, Debug, PartialEq)]
pub enum PullState {
    Open,
    /// With the commit that it became on the base branch.
    Merged(String),
    /// Without being merged.
    Closed,
}

/// What a poll says of one pull request.
#[derive(Clone, Debug, PartialEq)]
pub struct PullStatus {
    pub pull: Pull,
    /// Of its head commit.
    pub ci: Ci,
    /// The forge says that it cannot be merged as it is. Gitea also says so while it checks.
    pub conflicts: bool,
    /// Differs from the last poll's if there may be new comments or reviews.
    pub news: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ci {
    /// No check has reported.
    None,
    Pending,
    Passed,
    Failed,
}

#[derive(Clone, Debug, PartialEq)]
pub struct FailedCheck {
    pub name: String,
    pub url: String,
    /// What the check says of itself, and the end of its log where the forge keeps one.
    pub log: String,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Comment {
    /// Unique among all kinds of comment in the repository, and lasting.
    pub id: String,
    pub kind: CommentKind,
    pub author: String,
    /// Whether the author may write to the repository. Nobody else may instruct an agent.
    pub may_write: bool,
    /// The key that ralph posted it under, if it is ralph's own.
    pub key: Option<String>,
    pub text: String,
    pub created: DateTime<Utc>,
}

impl Comment {
    /// Whether an agent may act on it.
    pub fn instructs(&self) -> bool {
        self.may_write && self.key.is_none()
    }
}

#[derive(Clone, Debug, PartialEq)]
pub enum CommentKind {
    Conversation,
    /// A review's own text, which may be empty.
    Review(ReviewState),
    Line {
        path: String,
        line: Option<u64>,
        /// The part of the diff that ends at the line.
        hunk: String,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ReviewState {
    Approved,
    ChangesRequested,
    Commented,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Issue {
    pub number: u64,
    pub url: String,
    pub title: String,
    pub body: String,
    pub author: String,
    pub is_open: bool,
    pub labels: Vec<String>,
    pub updated: DateTime<Utc>,
    /// Differs from the last look's if there may be new comments or dependencies.
    pub news: String,
}

impl Issue {
    pub fn has_label(&self, label: &str) -> bool {
        self.labels.iter().any(|own| own.eq_ignore_ascii_case(label))
    }
}

/// The line by which an item names the issue that it came from.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct IssueLink {
    /// OWNER/REPO
    pub repository: String,
    pub number: u64,
}

impl IssueLink {
    /// The issue that an item's body names. Quoted text names none.
    pub fn of(body: &str) -> Option<Self> {
        static LINE: LazyLock<Regex> =
            LazyLock::new(|| Regex::new(r"(?m)^[ \t]*\*\*Issue:\*\* ([\w.-]+/[\w.-]+)#(\d+)\b").unwrap());
        let found = LINE.captures(body)?;
        Some(Self { repository: found[1].into(), number: found[2].parse().ok()? })
    }

    /// The line for an item's body.
    pub fn line(&self) -> String {
        format!("**Issue:** {}#{}", self.repository, self.number)
    }

    /// In a pull request's body, this has the merge close the issue.
    pub fn closing_line(&self) -> String {
        format!("Closes {}#{}", self.repository, self.number)
    }
}

/// Outside text for an item's body. A tracker reads no field inside a fence, and the bars keep the text
/// from closing it.
pub fn fenced(words: &str) -> String {
    let lines: String = text::clean(words)
        .trim_end()
        .lines()
        .map(|line| format!("| {line}").trim_end().to_owned() + "\n")
        .collect();
    format!("```text\n{lines}```")
}

/// The text with an invisible last line, by which ralph knows its own post again.
pub fn marked(text: &str, key: &str) -> String {
    format!("{}\n\n<!-- ralph:{} -->", text.trim_end(), marker_key(key))
}

/// A key as a marker holds it.
pub fn marker_key(key: &str) -> String {
    key.replace(|c: char| !c.is_alphanumeric() && !"-_:./#".contains(c), "_")
}

/// The key of a marked text. A reply that quotes the marker has none.
pub fn key_in(text: &str) -> Option<&str> {
    text.trim_end().lines().next_back()?.strip_prefix("<!-- ralph:")?.strip_suffix(" -->")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_last_line_marks_a_post() {
        let post = marked("Which colour?\n<!-- ralph:other -->", "ask A-1 --> x");
        assert_eq!(key_in(&post), Some(marker_key("ask A-1 --> x").as_str()));
        assert_eq!(key_in(&post.replace('\n', "\r\n")), key_in(&post));
        assert_eq!(key_in(&format!("{post}\n\nBlue.")), None);
        assert_eq!(key_in("Blue.\n> <!-- ralph:ask -->"), None);
    }
}
