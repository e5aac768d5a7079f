//! What the scan of a plan has found, while its meaning is being worked out.

use std::path::Path;

use crate::model::diagnostic::Diagnostic;
use crate::tasks::tracker::contents::Options;
use crate::tasks::tracker::item::Items;
use crate::tasks::tracker::layout::MarkdownLayout;

pub struct Plan<'a> {
    pub path: &'a Path,
    pub text: &'a str,
    pub options: &'a Options,
    pub items: &'a mut Items,
    pub layout: &'a mut MarkdownLayout,
    /// The warnings about repeated ids, which depend on what the items turn out to be.
    pub repeats: &'a mut Vec<Diagnostic>,
    /// The last item after which new ones would run.
    pub last_in_queue: Option<usize>,
}

impl<'a> Plan<'a> {
    pub fn heading_title(&self, heading: usize) -> &'a str {
        &self.text[self.layout.headings[heading].title.clone()]
    }

    /// With the label that a heading's title has lost to its id.
    pub fn written_title(&self, at: usize) -> &str {
        match &self.layout.spans[at].task {
            Some(task) => &self.text[task.title.clone()],
            None => &self.items.list[at].title,
        }
    }
}
