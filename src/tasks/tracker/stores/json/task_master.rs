//! Task Master's `tasks.json`: numbered tasks with subtasks, in one list for each tag.

use std::collections::HashSet;

use super::object::Object;
use super::reader::Reader;
use crate::model::diagnostic::{Diagnostic, Result};
use crate::model::text;
use crate::tasks::tracker::contents::Parsed;
use crate::tasks::tracker::item::{Item, Items, Mark};
use crate::tasks::tracker::lines::range;
use crate::tasks::tracker::stores::layout::{
    Dialect, Numbering, Place, StoreLayout, Task, complete, paragraphs,
};
use crate::tasks::tracker::stores::progress::Progress;
use crate::tasks::tracker::stores::statuses::{Meaning, Statuses};

const DEFAULT_TAG: &str = "master";
const CHOOSING: &str = "`task-master use-tag NAME` chooses another";

/// Reads the tag that is in use, or else the default one, or else the only one.
pub fn parse_tagged<'a>(
    reader: Reader<'a>,
    tags: &[(&str, Object<'a>)],
    in_use: Option<&str>,
) -> Result<Parsed> {
    let named = |wanted: &str| tags.iter().find(|(name, _)| *name == wanted);
    let only = if let [only] = tags { Some(only) } else { None };
    let names = || tags.iter().map(|(name, _)| name.to_string());
    let Some((chosen, holder)) = in_use.and_then(named).or_else(|| named(DEFAULT_TAG)).or(only) else {
        let names = text::some_of(&Vec::from_iter(names()), 5);
        return Err(Diagnostic::error(format!("this file has several tags, and none is in use: {names}"))
            .at_line(reader.path, 1)
            .help("choose one with `task-master use-tag NAME`"));
    };
    let others: Vec<String> = names().filter(|name| name != chosen).collect();
    let mut remarks = Vec::new();
    if !others.is_empty() {
        remarks.push(format!("only the tag {chosen} is read, not {}; {CHOOSING}", text::some_of(&others, 3)));
    }
    parse(reader, holder, remarks)
}

pub fn parse<'a>(reader: Reader<'a>, holder: &Object<'a>, remarks: Vec<String>) -> Result<Parsed> {
    let list = holder.get("tasks").unwrap_or(holder.text);
    let objects = reader.objects(list, "tasks", "task")?;
    let mut ranked = Vec::with_capacity(objects.len());
    for object in &objects {
        ranked.push((rank(&reader.plain(object, "priority")?), object));
    }
    ranked.sort_by_key(|(rank, _)| *rank);

    let mut list_reader = ListReader {
        reader,
        statuses: Statuses::of_task_master(),
        items: Items::default(),
        tasks: Vec::new(),
    };
    for (_, object) in ranked {
        list_reader.read_family(object)?;
    }
    let ListReader { reader, statuses, items, tasks } = list_reader;

    let quotes_ids = objects.last().and_then(|last| last.get("id")).is_some_and(|id| id.starts_with('"'));
    let highest = items.list.iter().filter_map(|item| item.id.parse().ok()).max().unwrap_or(0);
    let layout = StoreLayout {
        medium: reader.medium(Dialect::TaskMaster { quotes_ids }, Some(holder), list, &objects),
        tasks,
        statuses,
        context: description(&reader, holder)?,
        remarks,
        numbering: Some(Numbering { prefix: String::new(), digits: 1, highest }),
    };
    reader.finish(Some(holder), items, layout)
}

fn rank(priority: &str) -> u8 {
    match priority.to_lowercase().as_str() {
        "critical" => 0,
        "high" => 1,
        "low" => 3,
        _ => 2,
    }
}

/// The tag's description, unless it is the one that Task Master fills in.
fn description(reader: &Reader, holder: &Object) -> Result<String> {
    let metadata = holder.get("metadata").and_then(|value| Object::parse(reader.text, value).ok());
    let Some(metadata) = metadata else { return Ok(String::new()) };
    let description = reader.plain(&metadata, "description")?;
    let is_filler = description.starts_with("Tasks for ") && description.ends_with(" context");
    Ok(if is_filler { String::new() } else { description })
}

struct ListReader<'a> {
    reader: Reader<'a>,
    statuses: Statuses,
    items: Items,
    tasks: Vec<Task>,
}

impl<'a> ListReader<'a> {
    /// Adds a task, and then its subtasks.
    fn read_family(&mut self, object: &Object<'a>) -> Result<()> {
        let parent_id = self.id(object)?;
        let parent = self.tasks.len();
        self.read(object, parent_id.clone(), self.reader.dependencies(object)?, None)?;

        let Some(list) = object.get("subtasks").filter(|list| *list != "null") else { return Ok(()) };
        let subtasks = self.reader.objects(list, "subtasks", "subtask")?;
        let prefix = format!("{parent_id}.");
        let full_id = |id: &str| format!("{prefix}{}", id.strip_prefix(&prefix).unwrap_or(id));
        let mut ids = Vec::new();
        let mut named = Vec::new();
        for subtask in &subtasks {
            ids.push(full_id(&self.id(subtask)?));
            named.push(self.reader.dependencies(subtask)?);
        }
        let siblings: HashSet<&String> = ids.iter().collect();
        // Nothing can depend on an id that two subtasks have.
        let go_in_order = named.iter().all(Vec::is_empty) && siblings.len() == ids.len();
        for (at, (subtask, named)) in subtasks.iter().zip(named).enumerate() {
            // A bare number is a sibling if there is such a one, and otherwise a task.
            let resolve = |id: String| {
                let sibling = full_id(&id);
                if sibling != ids[at] && siblings.contains(&sibling) { sibling } else { id }
            };
            let mut depends_on: Vec<String> = named.into_iter().map(resolve).collect();
            depends_on.retain(|id| *id != parent_id && *id != ids[at]);
            if go_in_order && at > 0 {
                depends_on.push(ids[at - 1].clone());
            }
            self.read(subtask, ids[at].clone(), depends_on, Some(parent))?;
        }
        Ok(())
    }

    fn id(&self, object: &Object) -> Result<String> {
        let id = self.reader.plain(object, "id")?;
        if id.is_empty() {
            return Err(self
                .reader
                .wrong(object.text, "this task has no id")
                .help("give it the next number"));
        }
        Ok(id)
    }

    fn read(&mut self, object: &Object, id: String, named: Vec<String>, parent: Option<usize>) -> Result<()> {
        let reader = &mut self.reader;
        let plain = |key| reader.plain(object, key);
        let description = plain("description")?;
        let body = paragraphs([
            ("", &*description),
            ("Details:\n", &plain("details")?),
            ("Acceptance criteria:\n", &plain("acceptanceCriteria")?),
            ("Test strategy:\n", &plain("testStrategy")?),
        ]);
        let status = reader.member(object, "status", "a word such as pending or done")?.unwrap_or_default();
        let mut progress = Progress::new(status, reader.record(object)?, &self.statuses);
        if let Some(parent) = parent {
            let status = &self.tasks[parent].progress.status;
            let why = format!("part of {}, whose status is {status}", self.items.list[parent].id);
            progress.hold = match self.statuses.meaning(status) {
                Meaning::Done => Some(Mark::Skipped(why)),
                Meaning::Held => Some(Mark::Waiting(why)),
                Meaning::Open | Meaning::Dropped => None,
            };
        }
        let line = reader.line_of(object.text);
        let mut item = Item { id, title: plain("title")?, line, parent, ..Item::default() };
        progress.describe(&mut item, &self.statuses);
        complete(&mut item, named.into_iter().chain(progress.record.after().cloned()), &description);
        self.items.push(item, true, reader.path, &mut reader.warnings)?;
        let place = Place::Object(range(reader.text, object.text));
        self.tasks.push(Task { place, progress, body, part_of: None });
        Ok(())
    }
}
