//! A forge's answer to one request, and what it means when it is a refusal.

use std::time::Duration;

use chrono::{DateTime, Utc};
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::model::diagnostic::{Diagnostic, Result};
use crate::model::text;

/// GitHub asks for this much when a limit names no time.
const UNNAMED_LIMIT: Duration = Duration::from_secs(60);
/// No limit lasts longer than an hour, whatever a header says.
const LONGEST_LIMIT: Duration = Duration::from_secs(3600);

pub struct Request<'a> {
    pub method: &'static str,
    /// From the root of the API, with its query.
    pub path: &'a str,
    pub body: Option<&'a Value>,
    /// The ETag of the reply that is at hand.
    pub etag: Option<String>,
}

#[derive(Clone, Debug)]
pub struct Reply {
    pub status: u16,
    pub headers: Vec<(String, String)>,
    pub body: String,
}

/// Why there is no reply.
pub enum NoReply {
    Unreachable(String),
    Refused(Diagnostic),
}

impl Reply {
    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.iter().find(|(known, _)| known.eq_ignore_ascii_case(name)).map(|(_, value)| value.trim())
    }

    pub fn is_success(&self) -> bool {
        (200..300).contains(&self.status)
    }

    pub fn json<T: DeserializeOwned>(&self) -> Result<T> {
        serde_json::from_str(&self.body).map_err(|error| {
            Diagnostic::caused("cannot read the forge's reply", error)
                .help("check `forge.kind` and `forge.url`")
        })
    }

    /// The time by the forge's clock.
    pub fn date(&self) -> DateTime<Utc> {
        let sent = self.header("date").and_then(|date| DateTime::parse_from_rfc2822(date).ok());
        sent.map_or_else(Utc::now, |date| date.to_utc())
    }

    /// How long the forge wants no requests, if this reply says that there were too many.
    pub fn rate_limit(&self) -> Option<Duration> {
        let number = |name| self.header(name)?.parse::<u64>().ok();
        let is_spent = number("x-ratelimit-remaining") == Some(0);
        let is_limited = match self.status {
            429 => true,
            403 => is_spent || number("retry-after").is_some() || self.reason().contains("rate limit"),
            // GraphQL refuses with a success.
            200 => is_spent && self.json::<Value>().is_ok_and(|body| body["errors"].is_array()),
            _ => false,
        };
        if !is_limited {
            return None;
        }
        let reset = number("x-ratelimit-reset").and_then(|at| DateTime::from_timestamp(at as i64, 0));
        let wait = match (number("retry-after"), reset) {
            (Some(seconds), _) => Duration::from_secs(seconds),
            (None, Some(reset)) if is_spent => text::between(self.date(), reset),
            _ => UNNAMED_LIMIT,
        };
        Some(wait.clamp(Duration::from_secs(1), LONGEST_LIMIT))
    }

    /// The forge's own words for a refusal.
    pub fn reason(&self) -> String {
        let body: Value = serde_json::from_str(&self.body).unwrap_or_default();
        let details = body["errors"].as_array().into_iter().flatten();
        let said = [&body].into_iter().chain(details).filter_map(|part| part["message"].as_str());
        text::line(&text::join([format!("HTTP {}", self.status), text::join(said, "; ")], ", "), 300)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn wait(status: u16, headers: &[(&str, &str)], body: &str) -> Option<u64> {
        let date = [("Date", "Thu, 01 Jan 1970 00:16:40 GMT")];
        let headers = headers.iter().chain(&date).map(|&(name, value)| (name.into(), value.into())).collect();
        Reply { status, headers, body: body.into() }.rate_limit().map(|wait| wait.as_secs())
    }

    #[test]
    fn a_limit_lasts_as_long_as_the_forge_says_by_its_own_clock() {
        let spent = [("X-Ratelimit-Remaining", "0"), ("X-Ratelimit-Reset", "1090")];
        assert_eq!(wait(403, &spent, ""), Some(90));
        assert_eq!(wait(200, &spent, r#"{"errors":[{"type":"RATE_LIMITED"}]}"#), Some(90));
        assert_eq!(wait(429, &[("Retry-After", "7")], ""), Some(7));
        assert_eq!(wait(429, &[("Retry-After", "99999999")], ""), Some(3600));
        assert_eq!(wait(403, &[], r#"{"message":"You have exceeded a secondary rate limit"}"#), Some(60));
    }

    #[test]
    fn a_refusal_and_the_last_allowed_request_are_no_limit() {
        assert_eq!(wait(403, &[("X-Ratelimit-Remaining", "12")], r#"{"message":"Forbidden"}"#), None);
        assert_eq!(wait(200, &[("X-Ratelimit-Remaining", "0")], r#"{"data":{}}"#), None);
    }
}
