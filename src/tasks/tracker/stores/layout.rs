//! What a store holds beyond its items, and where each task stands in it.

use std::collections::BTreeMap;
use std::ops::Range;
use std::path::Path;

use super::backlog::files::Backlog;
use super::progress::Progress;
use super::statuses::Statuses;
use crate::tasks::tracker::edit::Edit;
use crate::tasks::tracker::fields;
use crate::tasks::tracker::item::{Dependency, Item, Items};
use crate::tasks::tracker::lines::{lines, trim};

#[derive(Clone, Debug)]
pub struct StoreLayout {
    pub medium: Medium,
    /// One for each item.
    pub tasks: Vec<Task>,
    pub statuses: Statuses,
    /// What the store says about all its tasks.
    pub context: String,
    /// What was left out of the reading.
    pub remarks: Vec<String>,
    /// `None` where any id will do.
    pub numbering: Option<Numbering>,
}

#[derive(Clone, Debug)]
pub enum Medium {
    Json(JsonList),
    Backlog(Box<Backlog>),
}

/// The list of a JSON file that holds the tasks.
#[derive(Clone, Debug)]
pub struct JsonList {
    pub dialect: Dialect,
    pub start: usize,
    /// Each entry, in file order.
    pub entries: Vec<Range<usize>>,
    /// The object that holds the list, unless the list is the whole file.
    pub holder: Option<Range<usize>>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Dialect {
    /// The highest priority, if every story has one.
    Prd {
        last_priority: Option<f64>,
    },
    TaskMaster {
        quotes_ids: bool,
    },
}

#[derive(Clone, Debug)]
pub struct Task {
    pub place: Place,
    pub progress: Progress,
    pub body: String,
    /// The item that this one is a part of, where that is work of its own too.
    pub part_of: Option<usize>,
}

#[derive(Clone, Debug)]
pub enum Place {
    Object(Range<usize>),
    /// A position among the folder's files.
    File(usize),
}

/// How a store numbers its tasks.
#[derive(Clone, Debug)]
pub struct Numbering {
    pub prefix: String,
    pub digits: usize,
    pub highest: u64,
}

impl Numbering {
    pub fn id(&self, number: u64) -> String {
        format!("{}{number:0digits$}", self.prefix, digits = self.digits)
    }

    /// `given`, or else the next id.
    pub(super) fn take(&mut self, given: Option<&str>) -> String {
        let Some(given) = given else {
            self.highest = self.highest.saturating_add(1);
            return self.id(self.highest);
        };
        let number = given.strip_prefix(&self.prefix).and_then(|digits| digits.parse().ok());
        self.highest = self.highest.max(number.unwrap_or(0));
        given.into()
    }
}

impl StoreLayout {
    pub fn kind(&self) -> &'static str {
        match self.medium {
            Medium::Json(JsonList { dialect: Dialect::Prd { .. }, .. }) => "a prd.json",
            Medium::Json(_) => "Task Master's tasks",
            Medium::Backlog(_) => "Backlog.md tasks",
        }
    }

    /// The file that holds an item, where each has its own.
    pub fn file_of(&self, item: usize) -> Option<&Path> {
        match (&self.medium, &self.tasks[item].place) {
            (Medium::Backlog(backlog), Place::File(at)) => Some(&backlog.files[*at].path),
            _ => None,
        }
    }

    pub fn context(&self, items: &[Item], item: usize) -> String {
        let Some(whole) = self.tasks[item].part_of else { return self.context.clone() };
        let Item { id, title, .. } = &items[whole];
        format!("This item is only one part of the task below, {id}: {title}\n\n{}", self.tasks[whole].body)
    }

    /// The new progress of each item that `edits` name.
    pub(super) fn progress_after(&self, items: &Items, edits: &[Edit]) -> BTreeMap<usize, Progress> {
        let mut changed = BTreeMap::new();
        for edit in edits {
            let Some(at) = edit.item().and_then(|id| items.find(id)) else { continue };
            let progress = changed.entry(at).or_insert_with(|| self.tasks[at].progress.clone());
            match edit {
                Edit::AddDependencies { id, on } => {
                    let lacking = Edit::AddDependencies { id: id.clone(), on: items.list[at].lacks(on) };
                    progress.apply(&lacking, &self.statuses);
                }
                _ => progress.apply(edit, &self.statuses),
            }
        }
        changed
    }
}

/// Gives an item its dependencies, and the source, group and model that its description names.
pub(super) fn complete(item: &mut Item, depends_on: impl IntoIterator<Item = String>, description: &str) {
    item.depends_on = depends_on.into_iter().map(|id| Dependency { id, line: item.line }).collect();
    fields::drop_repeats(&mut item.depends_on);
    for line in lines(description, 0) {
        fields::Reader::default().read(&line, item.fields.get_or_insert_default(), &mut Vec::new());
    }
}

/// Joins the parts that are not empty, each after its label.
pub(super) fn paragraphs<'a>(parts: impl IntoIterator<Item = (&'a str, &'a str)>) -> String {
    let filled = parts.into_iter().filter(|(_, text)| !trim(text).is_empty());
    filled.map(|(label, text)| format!("{label}{}", trim(text))).collect::<Vec<_>>().join("\n\n")
}
