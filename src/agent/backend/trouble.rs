//! Sorts the errors that a CLI itself reports. A tool's output never comes here.

use std::sync::LazyLock;

use regex::{Regex, RegexBuilder};

#[derive(Clone, Debug, PartialEq)]
pub struct Trouble {
    pub kind: TroubleKind,
    pub message: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TroubleKind {
    Login,
    /// The CLI or the provider will not take these settings, such as the model.
    Refused,
    Limit,
    /// Too many requests, with no sign of a quota.
    Throttled,
    Outage,
    Other,
}

impl Trouble {
    pub fn new(status: Option<u64>, message: String) -> Self {
        let status = status.or_else(|| STATUS.captures(&message)?[1].parse().ok());
        let kind = match status {
            _ if LIMIT.is_match(&message) => TroubleKind::Limit,
            Some(401 | 403) => TroubleKind::Login,
            Some(402 | 404) => TroubleKind::Refused,
            Some(429) => TroubleKind::Throttled,
            Some(408 | 500..=599) => TroubleKind::Outage,
            _ if LOGIN.is_match(&message) => TroubleKind::Login,
            _ if REFUSED.is_match(&message) => TroubleKind::Refused,
            None if OUTAGE.is_match(&message) => TroubleKind::Outage,
            _ => TroubleKind::Other,
        };
        Self { kind, message }
    }

    /// What a CLI wrote on stderr when it gave up before its first event.
    pub fn at_start(message: String) -> Self {
        let trouble = Self::new(None, message);
        if USAGE.is_match(&trouble.message) {
            Self { kind: TroubleKind::Refused, ..trouble }
        } else {
            trouble
        }
    }

    /// For a CLI that names the kind of error in a field, which is better than words.
    pub fn known_as(self, kind: Option<TroubleKind>) -> Self {
        Self { kind: kind.unwrap_or(self.kind), ..self }
    }
}

/// Whether a line by itself is a provider's notice that a quota is spent.
pub fn is_limit_notice(line: &str) -> bool {
    line.len() < 400 && !line.starts_with('{') && LIMIT.is_match(line)
}

pub fn wording(pattern: &str) -> Regex {
    let pattern = RegexBuilder::new(pattern).case_insensitive(true).build();
    pattern.expect("the pattern is a literal, and tests use it")
}

static STATUS: LazyLock<Regex> = LazyLock::new(|| wording(r"(?:status|API Error):? ([45][0-9][0-9])\b"));

static LIMIT: LazyLock<Regex> = LazyLock::new(|| {
    wording(concat!(
        r"(usage|[0-9]-hour|daily|weekly|monthly|session) limit (has been )?(reached|exceeded)",
        r"|(hit|reached|exceeded|exhausted) your [a-z0-9 -]{0,30}(limit|quota|capacity)",
        r"|out of (extra )?usage|insufficient_quota|(is|are|'re|’re) out of credits|your spend(ing)? cap",
        // A full disk has these words too, but not as a sentence of their own.
        r"|^(error: )?quota exceeded\.",
    ))
});

static LOGIN: LazyLock<Regex> = LazyLock::new(|| {
    wording(concat!(
        r"not logged in|/login|(log|sign) in again|no authentication|authentication failed|auth method",
        r"|(invalid|missing) api key|api key (not valid|is missing)|missing environment variable",
    ))
});

static REFUSED: LazyLock<Regex> = LazyLock::new(|| {
    wording(concat!(
        r"(unknown|invalid|unsupported) model|credit balance is too low",
        r"|model\b.{0,80}(not found|not supported|not available|does not exist)",
    ))
});

static OUTAGE: LazyLock<Regex> = LazyLock::new(|| {
    wording(concat!(
        r"high demand|overloaded|at capacity|timed out|stream disconnected|error sending request|fetch failed",
        r"|connection (error|failed|refused|reset)|(unable to|cannot|could not) connect",
        r"|ECONNRE|ENOTFOUND|EAI_AGAIN|ETIMEDOUT",
    ))
});

static USAGE: LazyLock<Regex> = LazyLock::new(|| {
    wording(concat!(
        r"(unknown|unexpected|unrecognized|invalid) (option|argument|flag|value)|(?m:^usage:)|is invalid",
        r"|cannot be used with|requires --|invalid (mcp )?config|error loading config|trusted directory",
    ))
});
