//! `prd.json`: a list of stories, each finished when its `passes` is true.

use std::path::Path;

use super::object::Object;
use super::reader::Reader;
use crate::model::diagnostic::{Diagnostic, Result};
use crate::tasks::tracker::contents::Parsed;
use crate::tasks::tracker::ids;
use crate::tasks::tracker::item::{Item, Items, warn};
use crate::tasks::tracker::lines::{range, trim};
use crate::tasks::tracker::stores::layout::{Dialect, Place, StoreLayout, Task, complete, paragraphs};
use crate::tasks::tracker::stores::progress::Progress;
use crate::tasks::tracker::stores::statuses::{Statuses, means_done};

struct Story {
    item: Item,
    task: Task,
    has_id: bool,
    priority: Option<f64>,
}

/// The branch that the file wants its work on, and the line that says so.
pub fn branch_name(path: &Path, text: &str) -> Result<Option<(String, usize)>> {
    let Ok(top) = Object::parse(text, text.trim_start_matches('\u{feff}')) else { return Ok(None) };
    let Some(written) = top.get("branchName") else { return Ok(None) };
    let reader = Reader::new(path, text);
    let name: String = reader.member(&top, "branchName", "the name of a branch")?.unwrap_or_default();
    let name = trim(&name);
    Ok((!name.is_empty()).then(|| (name.into(), reader.line_of(written))))
}

pub fn parse<'a>(mut reader: Reader<'a>, top: Option<&Object>, list: &'a str) -> Result<Parsed> {
    let statuses = Statuses::of_prd();
    let objects = reader.objects(list, "stories", "story")?;
    let mut stories =
        objects.iter().map(|object| story(&mut reader, object, &statuses)).collect::<Result<Vec<_>>>()?;
    let rank = |story: &Story| story.priority.unwrap_or(f64::INFINITY);
    stories.sort_by(|one, other| rank(one).total_cmp(&rank(other)));
    let last_priority = stories.last().map_or(Some(0.0), |story| story.priority);

    let mut items = Items::with_capacity(stories.len());
    let mut tasks = Vec::with_capacity(stories.len());
    for story in stories {
        items.push(story.item, story.has_id, reader.path, &mut reader.warnings)?;
        tasks.push(story.task);
    }
    let context = match top {
        Some(top) => {
            let (project, description) = (reader.plain(top, "project")?, reader.plain(top, "description")?);
            paragraphs([("Project: ", &*project), ("", &*description)])
        }
        None => String::new(),
    };
    let medium = reader.medium(Dialect::Prd { last_priority }, top, list, &objects);
    let layout = StoreLayout { medium, tasks, statuses, context, remarks: Vec::new(), numbering: None };
    reader.finish(top, items, layout)
}

fn story(reader: &mut Reader, object: &Object, statuses: &Statuses) -> Result<Story> {
    let plain = |key| reader.plain(object, key);
    let (id, mut title, description) = (plain("id")?, plain("title")?, plain("description")?);
    if id.is_empty() && title.is_empty() && description.is_empty() {
        return Err(reader.wrong(object.text, "this story has no id and no title").help("give it both"));
    }
    let has_id = !id.is_empty();
    let id = if has_id { id } else { ids::generate(if title.is_empty() { &description } else { &title }) };
    let mut told = description.as_str();
    if title.is_empty() {
        let (first_line, rest) = description.split_once('\n').unwrap_or((&description, ""));
        title = trim(first_line).into();
        told = rest;
    }
    let body = paragraphs([
        ("", told),
        ("Steps:\n", &plain("steps")?),
        ("Acceptance criteria:\n", &plain("acceptanceCriteria")?),
        ("Acceptance criteria:\n", &plain("acceptance_criteria")?),
        ("Notes: ", &plain("notes")?),
    ]);

    let progress = Progress::new(passes(reader, object)?.to_string(), reader.record(object)?, statuses);
    let mut item = Item { id, title, line: reader.line_of(object.text), ..Item::default() };
    progress.describe(&mut item, statuses);
    item.fields.get_or_insert_default().model = Some(plain("model")?).filter(|model| !model.is_empty());
    let depends_on = reader.dependencies(object)?.into_iter().chain(progress.record.after().cloned());
    complete(&mut item, depends_on, &description);

    let written = plain("priority")?;
    let priority = written.parse().ok();
    if priority.is_none() && !written.is_empty() {
        warn(&mut reader.warnings, || {
            Diagnostic::warning(format!("the priority of {} is not a number, so it runs last", item.id))
                .at_line(reader.path, item.line)
                .help("write 1 for the first, 2 for the next")
        });
    }
    let place = Place::Object(range(reader.text, object.text));
    Ok(Story { item, task: Task { place, progress, body, part_of: None }, has_id, priority })
}

/// A story with no `passes` may say in another way that it is finished.
fn passes(reader: &Reader, object: &Object) -> Result<bool> {
    match reader.member(object, "passes", "true or false")? {
        Some(passes) => Ok(passes),
        None => Ok(means_done(&reader.plain(object, "status")?) || object.get("completed") == Some("true")),
    }
}
