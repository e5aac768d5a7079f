//! Stores that are one JSON file. Their shape says which tool wrote them.

mod apply;
mod object;
mod prd;
mod reader;
mod task_master;

use std::path::Path;

use serde_json::value::RawValue;

use crate::model::diagnostic::{Diagnostic, Result};
use crate::tasks::tracker::contents::Parsed;
use crate::tasks::tracker::foreign;
use object::{Object, entries};
use reader::Reader;

pub use apply::apply;
pub use prd::branch_name;

/// `tag` is the one that Task Master has in use.
pub fn parse(path: &Path, text: &str, tag: Option<&str>) -> Result<Parsed> {
    let whole = match serde_json::from_str::<&RawValue>(text.trim_start_matches('\u{feff}')) {
        Ok(whole) => whole.get(),
        Err(error) => return Err(foreign::refusal(path, text).unwrap_or_else(|| invalid(path, &error))),
    };
    let reader = Reader::new(path, text);
    let has = |list: &str, key: &str| {
        let mut objects = entries(list).into_iter().flatten().flat_map(|entry| Object::parse(text, entry));
        objects.any(|object| object.get(key).is_some())
    };
    let is_empty = |list: &str| entries(list).is_some_and(|entries| entries.is_empty());
    let unknown = || foreign::refuse(path, "JSON that is neither a prd.json nor Task Master's tasks");

    let Ok(top) = Object::parse(text, whole) else {
        let is_prd = has(whole, "passes") || is_empty(whole);
        return if is_prd { prd::parse(reader, None, whole) } else { Err(unknown()) };
    };
    let named = top.get("userStories").or_else(|| top.get("stories"));
    if let Some(list) = named.or_else(|| top.members().map(|(_, list)| list).find(|list| has(list, "passes")))
    {
        return prd::parse(reader, Some(&top), list);
    }
    let holds_tasks = |object: &Object| {
        object.get("tasks").is_some_and(|list| is_empty(list) || has(list, "id") && has(list, "status"))
    };
    let objects = top.members().filter_map(|(name, value)| Some((name, Object::parse(text, value).ok()?)));
    let tags: Vec<(&str, Object)> = objects.filter(|(_, object)| holds_tasks(object)).collect();
    if !tags.is_empty() {
        task_master::parse_tagged(reader, &tags, tag)
    } else if holds_tasks(&top) {
        task_master::parse(reader, &top, Vec::new())
    } else {
        Err(unknown())
    }
}

fn invalid(path: &Path, error: &serde_json::Error) -> Diagnostic {
    Diagnostic::error(format!("this is not a valid JSON file: {error}"))
        .at_line(path, error.line().max(1))
        .help("JSON allows no comments, no code fence, and no comma before a closing bracket")
}
