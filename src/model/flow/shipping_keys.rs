//! The keys `pr`, `source` and `forge`, as written.

use std::time::Duration;

use schemars::JsonSchema;
use serde::Deserialize;

use super::scalars::WrittenDuration;

/// What gets a pull request.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[schemars(inline)]
pub enum PullRequests {
    Run,
    Item,
}

/// The issues that become a loop's items.
#[derive(Clone, Debug, PartialEq, Deserialize, JsonSchema)]
#[schemars(deny_unknown_fields)]
pub struct IssueSource {
    /// The repository that has the issues, as OWNER/REPO; by default, the one that pull requests go to.
    pub issues: Option<String>,
    /// Only issues with this label are taken.
    pub label: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[schemars(inline)]
pub enum ForgeKind {
    Github,
    Gitea,
    Forgejo,
}

/// What git's remotes do not tell about the forge.
#[derive(Debug, Default, Deserialize, JsonSchema)]
#[schemars(rename = "Forge", deny_unknown_fields)]
pub struct ForgeKeys {
    /// GitHub is reached through `gh`. Gitea and Forgejo take their token from GITEA_TOKEN.
    pub kind: Option<ForgeKind>,
    /// The address of its front page, such as https://git.example.com.
    pub url: Option<String>,
    /// How often to ask it for news (30s).
    pub poll: Option<WrittenDuration>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct ForgeSettings {
    pub kind: Option<ForgeKind>,
    /// Without a final slash.
    pub url: Option<String>,
    pub poll: Duration,
}

impl From<&ForgeKeys> for ForgeSettings {
    fn from(written: &ForgeKeys) -> Self {
        Self {
            kind: written.kind,
            url: written.url.as_ref().map(|url| url.trim_end_matches('/').into()),
            poll: written.poll.map_or(Duration::from_secs(30), |span| span.0),
        }
    }
}

/// Whether the text is OWNER/REPO.
pub fn is_repository_name(text: &str) -> bool {
    let is_part = |part: &str| {
        let is_plain = part.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c));
        is_plain && part.chars().any(|c| c != '.')
    };
    text.split_once('/').is_some_and(|(owner, name)| is_part(owner) && is_part(name))
}
