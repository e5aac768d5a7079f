//! The `{agent: agent-1, status: in_progress}` at the end of an item's line.

use super::escape;
use super::item::Fields;
use super::lines::{is_space, trim};
use super::state::{self, BLOCKED, COMPLETED, PENDING, WrittenState};

/// The keys that the engine rewrites; the empty one stands for a bare `{completed}`.
const OURS: [&str; 6] = ["agent", "status", "stage", "round", "run", ""];
const THEIRS: [&str; 2] = ["model", "group"];

/// Nearly every line of a large queue ends in one of these, so they skip the general reading.
const USUAL: [(&str, &str); 3] = [
    (" {agent: -, status: pending}", PENDING),
    (" {completed}", COMPLETED),
    (" {agent: -, status: blocked}", BLOCKED),
];

/// The status, if the braces are a usual form and so say nothing else.
pub fn usual_status(inner: &str) -> Option<&'static str> {
    USUAL.iter().find(|(form, _)| form[2..form.len() - 1] == *inner).map(|&(_, status)| status)
}

fn entries(inner: &str) -> impl Iterator<Item = (&str, &str)> {
    inner.split(',').map(|entry| entry.split_once(':').map_or(("", trim(entry)), |(k, v)| (trim(k), trim(v))))
}

/// `text` without its braces, and their inside. Braces that are not wholly ours are text.
pub fn split(text: &str) -> Option<(&str, &str)> {
    let unclosed = text.strip_suffix('}')?;
    if let Some(before) = USUAL.iter().find_map(|(form, _)| text.strip_suffix(form)) {
        return Some((before.trim_end_matches(is_space), &unclosed[before.len() + 2..]));
    }
    let (before, inner) = unclosed.rsplit_once('{')?;
    let title = before.trim_end_matches(is_space);
    let names_agent = || entries(inner).any(|(key, _)| key == "agent");
    let known = |(key, value): (&str, &str)| match key {
        "" => state::is_status(value),
        "status" => state::is_status(&status(value)) || names_agent(),
        "round" => value.parse::<u32>().is_ok(),
        "run" => value == "yes",
        _ => OURS.contains(&key) || THEIRS.contains(&key),
    };
    let stands_apart = title.len() < before.len() || before.is_empty();
    if stands_apart && !inner.contains('}') && entries(inner).all(known) {
        Some((title, inner))
    } else {
        None
    }
}

fn status(value: &str) -> String {
    value.to_ascii_lowercase().replace(['-', ' '], "_")
}

/// `None` for the ways in which people and agents write "nothing".
pub fn value(text: &str) -> Option<String> {
    if ["", "-", "—", "–", "none", "None"].contains(&text) {
        None
    } else {
        Some(escape::decode(text).into_owned())
    }
}

pub fn read(inner: &str, state: &mut WrittenState, fields: &mut Fields) {
    for (key, text) in entries(inner) {
        match key {
            "agent" => state.agent = value(text),
            "stage" => state.stage = value(text),
            "round" => state.round = text.parse().unwrap_or(0),
            "run" => state.reopened = true,
            "model" => fields.model = value(text),
            "group" => fields.group = value(text),
            _ => state.status = Some(status(text)).filter(|status| !status.is_empty()),
        }
    }
}

/// The inside of the braces for `state`, with the user's own entries as they were. May be empty.
pub fn write(old: Option<&str>, state: &WrittenState, in_queue: bool) -> String {
    let mut ours = Vec::new();
    if state.done && state.is(COMPLETED) {
        ours.push(COMPLETED.to_owned());
    } else if let Some(status) = &state.status {
        // Beside a status that we do not know, only `agent` marks the braces as ours.
        let needs_agent = in_queue || !state::is_status(status);
        let agent = state.agent.as_deref().map(escape::token).or(needs_agent.then(|| "-".into()));
        ours.extend(agent.map(|agent| format!("agent: {agent}")));
        ours.push(format!("status: {status}"));
    }
    ours.extend(state.stage.iter().map(|stage| format!("stage: {}", escape::token(stage))));
    if state.round > 0 {
        ours.push(format!("round: {}", state.round));
    }
    if state.reopened {
        ours.push("run: yes".into());
    }

    let is_ours = |entry: &&str| entries(entry).any(|(key, _)| OURS.contains(&key));
    let mut old = old.into_iter().flat_map(|inner| inner.split(','));
    let before: Vec<&str> = old.by_ref().take_while(|entry| !is_ours(entry)).collect();
    let mut inner = before.join(",");
    for entry in ours.iter().map(String::as_str).chain(old.filter(|entry| !is_ours(entry)).map(trim)) {
        inner.push_str(if inner.is_empty() { "" } else { ", " });
        inner.push_str(entry);
    }
    inner
}
