//! Trackers: text to items, and edits back to text with every other byte left alone.

mod apply;
mod bookkeeping;
mod boxline;
mod braces;
mod contents;
mod edit;
mod escape;
mod fields;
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
mod prd;
mod queued;
mod read_back;
mod rewrite;
mod sections;
mod splice;
mod state;
#[cfg(test)]
mod tests;

use std::path::Path;

use crate::model::diagnostic::{Diagnostic, Result};
use apply::Style;
use contents::{Format, Parsed};

pub use boxline::box_text;
pub use contents::{Options, Reading, Tracker};
pub use edit::Edit;
pub use ids::number_after;
pub use item::{Dependency, Fields, Item, Mark, Note};
pub use sections::{Section, append_section, dependencies_in, sections};

/// The largest tracker or data file that is read.
pub const MAX_BYTES: u64 = 64 << 20;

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
        Ok(Tracker { path: path.into(), options: options.clone(), text, items, warnings, queued, format })
    }

    /// The tracker after `edits`, or `None` if they change nothing. Those of one item apply in order, and
    /// one for a missing id does nothing. A result that does not read back as it was meant is refused.
    pub fn edited(&self, edits: &[Edit]) -> Result<Option<Tracker>> {
        let attempt = |style| {
            let text = self.apply(edits, style);
            if text == self.text {
                return Ok(None);
            }
            read_back::check(self, edits, Tracker::parse(&self.path, text, &self.options)).map(Some)
        };
        attempt(Style::Usual).or_else(|problem| attempt(Style::Cautious).map_err(|_| problem))
    }

    fn apply(&self, edits: &[Edit], style: Style) -> String {
        match &self.format {
            Format::Markdown(layout) => apply::apply(self, layout, edits, style),
            Format::Prd(layout) => prd::apply(self, layout, edits),
        }
    }
}
