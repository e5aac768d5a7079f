//! Trackers: text to items, and edits back to text with every other byte left alone.

mod apply;
mod bookkeeping;
mod boxline;
mod braces;
mod edit;
mod escape;
mod fields;
mod heading;
mod hidden;
mod ids;
mod item;
mod layout;
mod lines;
mod notes;
mod parse;
mod prd;
mod queued;
mod rewrite;
mod sections;
mod splice;
mod state;
#[cfg(test)]
mod tests;

use std::path::Path;

pub use edit::Edit;
pub use ids::number_after;
pub use item::{AgentRow, Dependency, Fields, Item, Mark, Note};
pub use sections::{Section, append_section, dependencies_in, sections};

use crate::model::diagnostic::{Diagnostic, Result};
use item::Items;

/// The largest tracker or data file that is read.
pub const MAX_BYTES: u64 = 64 << 20;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Options {
    /// Headings whose sections hold no items.
    pub ignore: Vec<String>,
    /// Headings whose open boxes are optional; empty means the usual ones.
    pub optional_sections: Vec<String>,
    pub run_optional: bool,
}

#[derive(Clone, Debug)]
pub struct Tracker {
    text: String,
    items: Items,
    warnings: Vec<Diagnostic>,
    queued: queued::Queued,
    format: Format,
}

#[derive(Clone, Debug)]
enum Format {
    Markdown(Box<layout::Layout>),
    Prd(prd::Layout),
}

/// What either parser finds.
struct Parsed {
    items: Items,
    warnings: Vec<Diagnostic>,
    queued: queued::Queued,
    format: Format,
}

impl Tracker {
    /// The file's name decides its format. Having no items is not an error here.
    pub fn parse(path: &Path, text: String, options: &Options) -> Result<Tracker> {
        if text.len() as u64 > MAX_BYTES {
            let message = format!("{} is larger than {} MB", path.display(), MAX_BYTES >> 20);
            return Err(Diagnostic::error(message).help("move finished items to another file"));
        }
        let is_json = path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("json"));
        let Parsed { items, warnings, queued, format } =
            if is_json { prd::parse(path, &text)? } else { parse::parse(path, &text, options)? };
        Ok(Tracker { text, items, warnings, queued, format })
    }

    pub fn text(&self) -> &str {
        &self.text
    }

    /// In file order, a parent before its children; for `prd.json`, in order of priority.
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
            Format::Prd(layout) => layout.body(item),
        }
    }

    /// The headings that a checklist's item stands under, outermost first, without the file's title.
    pub fn headings(&self, item: usize) -> Vec<&str> {
        self.markdown().map(|layout| layout.headings_above(&self.text, item)).unwrap_or_default()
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

    /// The text after `edits`. Those of one item apply in order; one for a missing id does nothing.
    pub fn apply(&self, edits: &[Edit]) -> String {
        match &self.format {
            Format::Markdown(layout) => apply::apply(self, layout, edits),
            Format::Prd(layout) => prd::apply(self, layout, edits),
        }
    }

    fn markdown(&self) -> Option<&layout::Layout> {
        match &self.format {
            Format::Markdown(layout) => Some(layout),
            Format::Prd(_) => None,
        }
    }
}
