//! Trackers: text to items, and edits back to text with every other byte left alone.

mod apply;
mod bookkeeping;
mod boxline;
mod braces;
mod contents;
mod edit;
mod escape;
mod fields;
pub mod foreign;
mod heading;
mod hidden;
mod ids;
mod item;
mod layout;
mod lines;
mod note_start;
mod notes;
mod parse;
mod plan;
mod queued;
mod read_back;
mod rewrite;
mod sections;
mod splice;
mod state;
mod stores;
#[cfg(test)]
mod tests;

use std::path::Path;

use crate::model::diagnostic::{Diagnostic, Result};
use apply::Style;
use contents::{Format, Parsed};
use stores::layout::Medium;

pub use boxline::box_text;
pub use contents::{Options, Reading, Tracker};
pub use edit::Edit;
pub use ids::number_after;
pub use item::{Dependency, Fields, Item, Mark, Note};
pub use sections::{Section, append_section, dependencies_in, sections};
pub use stores::backlog::files::{Backlog, Config, TaskFile, id_in_name};
pub use stores::json::branch_name;

/// The largest tracker or data file that is read.
pub const MAX_BYTES: u64 = 64 << 20;

pub fn is_json(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("json"))
}

impl Tracker {
    /// The file's name decides its format. Having no items is not an error here.
    pub fn parse(path: &Path, text: String, options: &Options) -> Result<Tracker> {
        if text.len() as u64 > MAX_BYTES {
            let message = format!("{} is larger than {} MB", path.display(), MAX_BYTES >> 20);
            return Err(Diagnostic::error(message).help("move finished items to another file"));
        }
        let parsed = if is_json(path) {
            stores::json::parse(path, &text, options.tag.as_deref())?
        } else {
            parse::parse(path, &text, options)?
        };
        Ok(Self::new(path, text, options.clone(), parsed))
    }

    /// `path` is the folder, or the one task that was named.
    pub fn of_backlog(path: &Path, backlog: Backlog) -> Result<Tracker> {
        Ok(Self::new(path, String::new(), Options::default(), stores::backlog::parse(backlog)?))
    }

    fn new(path: &Path, text: String, options: Options, parsed: Parsed) -> Tracker {
        let Parsed { items, warnings, queued, format } = parsed;
        Tracker { path: path.into(), options, text, items, warnings, queued, format }
    }

    /// The tracker after `edits`, or `None` if they change nothing. Those of one item apply in order, and
    /// one for a missing id does nothing. A result that does not read back as it was meant is refused.
    pub fn edited(&self, edits: &[Edit]) -> Result<Option<Tracker>> {
        match &self.format {
            Format::Markdown(layout) => {
                let attempt = |style| self.with_text(edits, apply::apply(self, layout, edits, style));
                attempt(Style::Usual).or_else(|problem| attempt(Style::Cautious).map_err(|_| problem))
            }
            Format::Store(layout) => match &layout.medium {
                Medium::Json(list) => self.with_text(edits, stores::json::apply(self, layout, list, edits)),
                Medium::Backlog(before) => {
                    let after = stores::backlog::apply(self, layout, before, edits)?;
                    if after == **before {
                        return Ok(None);
                    }
                    read_back::check(self, edits, Tracker::of_backlog(&self.path, after)).map(Some)
                }
            },
        }
    }

    fn with_text(&self, edits: &[Edit], text: String) -> Result<Option<Tracker>> {
        if text == self.text {
            return Ok(None);
        }
        read_back::check(self, edits, Tracker::parse(&self.path, text, &self.options)).map(Some)
    }
}
