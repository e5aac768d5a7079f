//! `prd.json`: a list of stories, each finished when its `passes` is true.

mod apply;
mod json;
mod layout;

use std::path::Path;

use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;
use serde_json::value::RawValue;

use super::contents::{Format, Parsed};
use super::item::{Dependency, Item, Items, warn};
use super::lines::{offset, range, trim};
use super::queued::{self, Queued};
use super::state::{Remark, WrittenState};
use super::{fields, ids};
use crate::model::diagnostic::{Diagnostic, Result};
use json::Object;
use layout::{OURS, Story};

pub use apply::apply;
pub use layout::PrdLayout;

struct Reader<'a> {
    path: &'a Path,
    text: &'a str,
}

pub fn parse(path: &Path, text: &str) -> Result<Parsed> {
    let reader = Reader { path, text };
    let top = Object::parse(text, text.trim_start_matches('\u{feff}')).map_err(|error| {
        let problem = Diagnostic::error(format!("this is not a valid prd.json: {error}"));
        let help = match error.is_syntax() {
            true => "JSON allows no comments, no code fence, and no comma before a closing bracket",
            false => "it should be an object with a \"userStories\" list",
        };
        problem.at_line(path, error.line().max(1)).help(help)
    })?;
    let Some(list) = top.get("userStories").or_else(|| top.get("stories")) else {
        let problem = Diagnostic::error("there is no \"userStories\" or \"stories\" list").at_line(path, 1);
        return Err(problem.help("add one, with an id, a title and \"passes\": false for each story"));
    };
    let entries: Vec<&RawValue> =
        serde_json::from_str(list).map_err(|_| reader.wrong(list, "the stories must be a list"))?;

    let (mut line, mut counted, mut warnings) = (1, 0, Vec::new());
    let mut found = Vec::with_capacity(entries.len());
    for entry in entries.into_iter().map(RawValue::get) {
        line += memchr::memchr_iter(b'\n', &text.as_bytes()[counted..offset(text, entry)]).count();
        counted = offset(text, entry);
        found.push(reader.story(entry, line, &mut warnings)?);
    }
    let rank = |story: &Story| story.priority.unwrap_or(f64::INFINITY);
    found.sort_by(|(_, a), (_, b)| rank(a).total_cmp(&rank(b)));

    let mut items = Items::with_capacity(found.len());
    let mut stories = Vec::with_capacity(found.len());
    for (item, story) in found {
        items.push(item, story.has_id, path, &mut warnings)?;
        stories.push(story);
    }
    let mut queued = Queued::default();
    queued.read(&reader.ours::<Record>(&top)?.queued);
    Ok(Parsed {
        items,
        warnings,
        queued,
        format: Format::Prd(PrdLayout { stories, list: range(text, list) }),
    })
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Record {
    version: u64,
    queued: String,
}

impl Reader<'_> {
    fn wrong(&self, part: &str, message: &str) -> Diagnostic {
        Diagnostic::error(message).at(self.path, self.text, range(self.text, part))
    }

    /// A member that is absent or null reads as `None`.
    fn member<T: DeserializeOwned>(&self, object: &Object, key: &str, kind: &str) -> Result<Option<T>> {
        let Some(value) = object.get(key) else { return Ok(None) };
        serde_json::from_str(value).map_err(|_| self.wrong(value, &format!("\"{key}\" must be {kind}")))
    }

    fn ours<T: DeserializeOwned + Default>(&self, object: &Object) -> Result<T> {
        let Some(value) = object.get(OURS) else { return Ok(T::default()) };
        let version = serde_json::from_str::<Record>(value).map_or(0, |record| record.version);
        queued::check_version(version)
            .map_err(|problem| problem.at(self.path, self.text, range(self.text, value)))?;
        let read = self.member(object, OURS, "as ralph wrote it");
        Ok(read.map_err(|problem| problem.help("delete it to start afresh"))?.unwrap_or_default())
    }

    fn story(&self, text: &str, line: usize, warnings: &mut Vec<Diagnostic>) -> Result<(Item, Story)> {
        let object =
            Object::parse(self.text, text).map_err(|_| self.wrong(text, "a story must be an object"))?;
        let value = |key| {
            Ok(self.member::<Value>(&object, key, "plain text")?.as_ref().map(plain).unwrap_or_default())
        };
        let (id, title): (String, String) = (value("id")?, value("title")?);
        if id.is_empty() && title.is_empty() {
            return Err(self.wrong(text, "this story has no id and no title").help("give it both"));
        }
        let done = self.member(&object, "passes", "true or false")?.unwrap_or(false);
        let state = WrittenState { done, ..self.ours(&object)? };

        let has_id = !id.is_empty();
        let mut item =
            Item { id: if has_id { id } else { ids::generate(&title) }, title, line, ..Item::default() };
        state.describe(&mut item);
        item.fields.get_or_insert_default().model = Some(value("model")?).filter(|model| !model.is_empty());
        let mut depends_on: Vec<String> = Vec::new();
        for key in ["dependsOn", "depends_on", "dependencies"] {
            depends_on.extend(
                self.member::<Vec<Value>>(&object, key, "a list of ids")?.iter().flatten().map(plain),
            );
        }
        for remark in &state.notes {
            if let Remark::After(ids) = remark {
                depends_on.extend_from_slice(ids);
            }
        }
        item.depends_on = depends_on.into_iter().map(|id| Dependency { id, line }).collect();
        fields::drop_repeats(&mut item.depends_on);

        let mut body = value("description")?;
        for line in super::lines::lines(&body, 0) {
            fields::Reader::default().read(&line, item.fields.get_or_insert_default(), &mut Vec::new());
        }
        for (label, key) in [("Acceptance criteria:\n", "acceptanceCriteria"), ("Notes: ", "notes")] {
            body.extend(
                Some(value(key)?).filter(|text| !text.is_empty()).map(|text| format!("\n\n{label}{text}")),
            );
        }
        let written = value("priority")?;
        let priority = written.parse().ok();
        if priority.is_none() && !written.is_empty() {
            warn(warnings, || {
                let message = format!("the priority of {} is not a number, so it runs last", item.id);
                Diagnostic::warning(message)
                    .at_line(self.path, line)
                    .help("write 1 for the first, 2 for the next")
            });
        }
        Ok((item, Story { range: range(self.text, text), priority, has_id, state, body: trim(&body).into() }))
    }
}

fn plain(value: &Value) -> String {
    match value {
        Value::String(text) => trim(text).into(),
        Value::Array(entries) => {
            entries.iter().map(|e| format!("- {}", plain(e))).collect::<Vec<_>>().join("\n")
        }
        other => other.to_string(),
    }
}
