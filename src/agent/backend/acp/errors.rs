//! The protocol has no sign for a usage limit or an outage, and some agents end a failed turn as
//! if all were well. These rules sort what they send in its place.

use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;

use crate::agent::backend::trouble::{Trouble, TroubleKind, is_limit_notice, wording};
use crate::model::json_rpc::RpcError;

const LOGIN_REQUIRED: i64 = -32000;
const LONGEST_NOTICE: usize = 1000;

/// `notice` is what the agent said just before, which often has the detail.
pub fn from_error(error: &RpcError, notice: Option<&str>) -> Trouble {
    let data = &error.data;
    let details = [data, &data["details"], &data["message"]].into_iter().filter_map(Value::as_str);
    let mut message = error.message.clone();
    for detail in details.chain(notice) {
        if !message.contains(detail) {
            message = format!("{message}: {detail}");
        }
    }
    // Some put the provider's HTTP status in the place of the code.
    let code = u64::try_from(error.code).ok().filter(|code| (400..600).contains(code));
    let trouble = Trouble::new(code.or_else(|| status(&message)), message);
    if trouble.kind != TroubleKind::Other {
        return trouble;
    }
    let kind = match data["errorKind"].as_str() {
        Some("rate_limit") => Some(TroubleKind::Throttled),
        _ if error.code == LOGIN_REQUIRED => Some(TroubleKind::Login),
        _ => None,
    };
    trouble.known_as(kind)
}

/// The error, if this text is the agent's notice of one and not the model's reply.
pub fn from_text(text: &str) -> Option<Trouble> {
    let text = text.trim();
    if text.len() > LONGEST_NOTICE || text.contains("</") || text.contains("```") {
        return None;
    }
    let trouble = Trouble::new(status(text), text.into());
    let is_known = trouble.kind != TroubleKind::Other && OPENS_WITH_FAILURE.is_match(text);
    (is_known || is_limit_notice(text) || LABELLED_ERROR.is_match(text)).then_some(trouble)
}

fn status(text: &str) -> Option<u64> {
    STATUS.captures(text)?[1].parse().ok()
}

static STATUS: LazyLock<Regex> = LazyLock::new(|| wording(r"(?:^|: |HTTP |code )([45][0-9][0-9])\b"));
static OPENS_WITH_FAILURE: LazyLock<Regex> =
    LazyLock::new(|| wording(r"^\W*(\w+ ){0,2}(error[:.]|failed\b|ran into)"));
static LABELLED_ERROR: LazyLock<Regex> = LazyLock::new(|| wording(r"^\W*(API )?error:"));
