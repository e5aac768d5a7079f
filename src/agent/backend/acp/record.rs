//! Messages and tool calls arrive in pieces, and a log is read a line at a time. So each goes into
//! the log once it is whole, as an event of ralph's own.

use serde_json::{Value, json};

use crate::agent::backend::fact::{Fact, text};
use crate::agent::backend::trouble::Trouble;

pub fn event(fact: &Fact) -> Option<Value> {
    let (kind, text) = match fact {
        Fact::Said(text) => ("said", text),
        Fact::Called { action, .. } => ("called", action),
        Fact::ToolOutput(text) => ("output", text),
        Fact::Denied(id) => ("denied", id),
        Fact::Retrying(trouble) => ("retrying", &trouble.message),
        _ => return None,
    };
    Some(json!({ "ralph": kind, "text": text }))
}

/// What a line of the log tells a reader.
pub fn facts(event: &Value) -> Vec<Fact> {
    let text = text(&event["text"]);
    vec![match event["ralph"].as_str() {
        Some("said") => Fact::Said(text),
        Some("called") => Fact::Called { id: String::new(), action: text },
        Some("output") => Fact::ToolOutput(text),
        Some("denied") => Fact::Denied(text),
        Some("retrying") => Fact::Retrying(Trouble::new(None, text)),
        _ => return Vec::new(),
    }]
}
