//! A tracker as it was read, and the questions that it answers.

use std::path::{Path, PathBuf};

use super::item::{AgentRow, Item, Items};
use super::stores::backlog::files::Backlog;
use super::stores::layout::{Medium, Numbering, StoreLayout};
use super::{ids, layout, queued};
use crate::model::diagnostic::Diagnostic;
use crate::model::flow::Unit;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Options {
    /// Headings whose sections hold no items.
    pub ignore: Vec<String>,
    /// Headings whose open boxes are optional; empty means the usual ones.
    pub optional_sections: Vec<String>,
    pub run_optional: bool,
    pub unit: Unit,
    /// The tag that Task Master has in use.
    pub tag: Option<String>,
}

/// How a plan was understood, in words for people.
pub struct Reading {
    /// Follows "read as": "a checklist".
    pub kind: &'static str,
    /// Follows the number of items: "in the order of their numbers".
    pub order: String,
    /// What was left out, and which flag changes the reading.
    pub remarks: Vec<String>,
}

#[derive(Clone, Debug)]
pub struct Tracker {
    pub(super) path: PathBuf,
    pub(super) options: Options,
    pub(super) text: String,
    pub(super) items: Items,
    pub(super) warnings: Vec<Diagnostic>,
    pub(super) queued: queued::Queued,
    pub(super) format: Format,
}

#[derive(Clone, Debug)]
pub enum Format {
    Markdown(Box<layout::MarkdownLayout>),
    Store(Box<StoreLayout>),
}

/// What each parser finds.
pub struct Parsed {
    pub(super) items: Items,
    pub(super) warnings: Vec<Diagnostic>,
    pub(super) queued: queued::Queued,
    pub(super) format: Format,
}

impl Tracker {
    /// Empty for a folder.
    pub fn text(&self) -> &str {
        &self.text
    }

    /// In file order, a parent before its children; for a store, in order of priority.
    pub fn items(&self) -> &[Item] {
        &self.items.list
    }

    pub fn find(&self, id: &str) -> Option<usize> {
        self.items.find(id)
    }

    pub fn warnings(&self) -> &[Diagnostic] {
        &self.warnings
    }

    /// Whether several items were written with this id. The second is found as `ID~2`.
    pub fn is_repeated(&self, id: &str) -> bool {
        self.items.is_repeated(id)
    }

    /// The item's own text, without the engine's notes.
    pub fn body(&self, item: usize) -> String {
        match &self.format {
            Format::Markdown(layout) => layout.body(&self.text, item),
            Format::Store(layout) => layout.tasks[item].body.clone(),
        }
    }

    /// The headings that a checklist's item stands under, outermost first, without the file's title.
    pub fn headings(&self, item: usize) -> Vec<&str> {
        self.markdown().map(|layout| layout.headings_above(&self.text, item)).unwrap_or_default()
    }

    /// What the plan says to every item, and to those around this one: an overview, rules, criteria, notes.
    /// The part that matters most comes first, since a prompt may have no room for the end.
    pub fn context(&self, item: usize) -> String {
        match &self.format {
            Format::Markdown(layout) => layout.context(&self.text, item),
            Format::Store(layout) => layout.context(self.items(), item),
        }
    }

    /// `None` for a queue tracker, which leaves nothing to guess.
    pub fn reading(&self) -> Option<Reading> {
        match &self.format {
            Format::Markdown(layout) => layout.reading(self),
            Format::Store(layout) => {
                let has_needs = self.items().iter().any(|item| !item.depends_on.is_empty());
                let order =
                    if has_needs { "taken by dependencies and priority" } else { "taken by priority" };
                Some(Reading { kind: layout.kind(), order: order.into(), remarks: layout.remarks.clone() })
            }
        }
    }

    pub fn is_queue(&self) -> bool {
        self.markdown().is_some_and(|layout| layout.is_queue)
    }

    pub fn uses_parallel_marks(&self) -> bool {
        self.items().iter().any(|item| item.parallel)
    }

    pub fn was_queued(&self, name: &str) -> bool {
        self.queued.contains(name)
    }

    /// The highest `n` of any `PREFIX-n` that is, or ever was, queued here; 0 if there is none.
    pub fn highest_number(&self, prefix: &str) -> u64 {
        let present = self.items().iter().filter_map(|item| ids::number_after(prefix, &item.id));
        let recorded = self.queued.highest_names().filter_map(|name| ids::number_after(prefix, &name));
        present.chain(recorded).max().unwrap_or(0)
    }

    /// The value of the last `- key: value` line outside the items.
    pub fn header(&self, key: &str) -> Option<&str> {
        let mut headers = self.markdown()?.bookkeeping.headers.iter().rev();
        headers.find(|(name, _)| self.text[name.clone()] == *key).map(|(_, value)| &self.text[value.clone()])
    }

    /// The item that an `- active_<kind>:` line names.
    pub fn active(&self) -> Option<&str> {
        let headers = self.markdown()?.bookkeeping.headers.iter().rev();
        let mut active = headers.filter(|(name, _)| self.text[name.clone()].starts_with("active_"));
        active.next().map(|(_, value)| &self.text[value.clone()]).filter(|id| !["", "none", "-"].contains(id))
    }

    pub fn agent_rows(&self) -> Vec<AgentRow> {
        self.markdown().map(|layout| layout.bookkeeping.agent_rows(&self.text)).unwrap_or_default()
    }

    /// Whether `phrase` stands alone on a line, in promise tags or bare, outside code and comments.
    pub fn declares(&self, phrase: &str) -> bool {
        self.markdown().is_some_and(|layout| layout.declares(&self.text, phrase))
    }

    /// The file that holds an item.
    pub fn file_of(&self, item: usize) -> &Path {
        self.store().and_then(|layout| layout.file_of(item)).unwrap_or(&self.path)
    }

    /// How new items must be numbered, in a store whose own tool would not take other ids.
    pub fn numbering(&self) -> Option<&Numbering> {
        self.store()?.numbering.as_ref()
    }

    /// The files of a Backlog.md folder.
    pub fn backlog(&self) -> Option<&Backlog> {
        match &self.store()?.medium {
            Medium::Backlog(backlog) => Some(backlog),
            Medium::Json(_) => None,
        }
    }

    pub(super) fn store(&self) -> Option<&StoreLayout> {
        match &self.format {
            Format::Markdown(_) => None,
            Format::Store(layout) => Some(layout),
        }
    }

    fn markdown(&self) -> Option<&layout::MarkdownLayout> {
        match &self.format {
            Format::Markdown(layout) => Some(layout),
            Format::Store(_) => None,
        }
    }
}
