//! A markdown plan as its author meant it. The scan has found the boxes and the headings; this works
//! out which of them are the work, what belongs to each, and what runs in order.

mod context;
mod needs;
mod numbering;
mod order;
mod outline;
mod reading;
mod roadmap;
mod step_text;
mod task;
mod task_draft;
mod unit;

pub use context::Prose;
pub use outline::Heading;
pub use reading::Shape;
pub use task::{Task, new_task};
pub use task_draft::TaskDraft;

use std::path::Path;

use super::contents::Options;
use super::item::Items;
use super::layout::MarkdownLayout;
use crate::model::diagnostic::{Diagnostic, Result};
use crate::model::flow::Unit;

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

impl Plan<'_> {
    pub fn read(mut self) -> Result<()> {
        let goes_by_boxes = self.options.unit == Unit::Box;
        outline::find_ends(&mut self.layout.headings, self.text.len());
        if !goes_by_boxes {
            self.settle_unit()?;
        }
        self.attach_step_text();
        self.layout.after_last_item = self.last_in_queue.map(|at| self.layout.spans[at].anchor(self.text));
        if !goes_by_boxes {
            self.link_roadmap();
            self.set_order();
        }
        Ok(())
    }
}
