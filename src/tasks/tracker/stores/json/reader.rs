//! What reading any JSON store takes: typed members, errors with a place, and the list of items.

use std::path::Path;

use serde::de::DeserializeOwned;
use serde_json::Value;

use super::object::{Object, entries};
use crate::model::diagnostic::{Diagnostic, Result};
use crate::tasks::tracker::contents::{Format, Parsed};
use crate::tasks::tracker::item::Items;
use crate::tasks::tracker::lines::{offset, range, trim};
use crate::tasks::tracker::queued::Queued;
use crate::tasks::tracker::stores::layout::{Dialect, JsonList, Medium, StoreLayout};
use crate::tasks::tracker::stores::progress::Record;

/// The member that holds ralph's record, on a task or on the object around the list.
pub const OURS: &str = "ralph";

pub struct Reader<'a> {
    pub path: &'a Path,
    pub text: &'a str,
    pub warnings: Vec<Diagnostic>,
    line_ends: Vec<usize>,
}

impl<'a> Reader<'a> {
    pub fn new(path: &'a Path, text: &'a str) -> Self {
        let line_ends = memchr::memchr_iter(b'\n', text.as_bytes()).collect();
        Self { path, text, warnings: Vec::new(), line_ends }
    }

    pub fn line_of(&self, part: &str) -> usize {
        1 + self.line_ends.partition_point(|&end| end < offset(self.text, part))
    }

    pub fn wrong(&self, part: &str, message: &str) -> Diagnostic {
        Diagnostic::error(message).at(self.path, self.text, range(self.text, part))
    }

    /// The objects in a list of `things`, each of which is a `thing`.
    pub fn objects(&self, list: &'a str, things: &str, thing: &str) -> Result<Vec<Object<'a>>> {
        let entries =
            entries(list).ok_or_else(|| self.wrong(list, &format!("the {things} must be a list")))?;
        let object = |entry| {
            Object::parse(self.text, entry)
                .map_err(|_| self.wrong(entry, &format!("a {thing} must be an object")))
        };
        entries.into_iter().map(object).collect()
    }

    /// A member that is absent or null reads as `None`.
    pub fn member<T: DeserializeOwned>(&self, object: &Object, key: &str, kind: &str) -> Result<Option<T>> {
        let Some(value) = object.get(key) else { return Ok(None) };
        serde_json::from_str(value).map_err(|_| self.wrong(value, &format!("\"{key}\" must be {kind}")))
    }

    /// Any member as text for a prompt; empty if it is absent.
    pub fn plain(&self, object: &Object, key: &str) -> Result<String> {
        Ok(self.member::<Value>(object, key, "plain text")?.as_ref().map(plain).unwrap_or_default())
    }

    pub fn dependencies(&self, object: &Object) -> Result<Vec<String>> {
        let mut ids = Vec::new();
        for key in ["dependsOn", "depends_on", "dependencies"] {
            ids.extend(self.member::<Vec<Value>>(object, key, "a list of ids")?.iter().flatten().map(plain));
        }
        ids.retain(|id| !id.is_empty());
        Ok(ids)
    }

    pub fn record(&self, object: &Object) -> Result<Record> {
        let Some(value) = object.get(OURS) else { return Ok(Record::default()) };
        Record::parse(value).map_err(|problem| problem.at(self.path, self.text, range(self.text, value)))
    }

    pub fn medium(&self, dialect: Dialect, holder: Option<&Object>, list: &str, all: &[Object]) -> Medium {
        Medium::Json(JsonList {
            dialect,
            start: offset(self.text, list),
            entries: all.iter().map(|entry| range(self.text, entry.text)).collect(),
            holder: holder.map(|holder| range(self.text, holder.text)),
        })
    }

    pub fn finish(self, holder: Option<&Object>, items: Items, layout: StoreLayout) -> Result<Parsed> {
        let mut queued = Queued::default();
        if let Some(holder) = holder {
            queued.read(&self.record(holder)?.queued);
        }
        Ok(Parsed { items, warnings: self.warnings, queued, format: Format::Store(Box::new(layout)) })
    }
}

fn plain(value: &Value) -> String {
    match value {
        Value::String(text) => trim(text).into(),
        Value::Array(entries) => {
            entries.iter().map(|entry| format!("- {}", plain(entry))).collect::<Vec<_>>().join("\n")
        }
        // Some tools write every number with a point.
        Value::Number(number) => number.to_string().trim_end_matches(".0").into(),
        Value::Null => String::new(),
        other => other.to_string(),
    }
}
