//! What can be settled only once every line has been read.

use super::Scan;
use crate::model::diagnostic::Result;
use crate::tasks::tracker::contents::{Format, Parsed};
use crate::tasks::tracker::fields::{self, Families};
use crate::tasks::tracker::item::{Dependency, Fields};
use crate::tasks::tracker::lines::Line;
use crate::tasks::tracker::plan::{self, Plan};
use crate::tasks::tracker::state::Remark;
use crate::tasks::tracker::{boxline, rewrite};

impl Scan<'_> {
    pub(super) fn finish(mut self) -> Result<Parsed> {
        self.drop_unlikely_dependencies();
        for (id, dependency) in std::mem::take(&mut self.links) {
            if let Some(at) = self.items.find(&id) {
                self.items.list[at].depends_on.push(dependency);
            }
        }
        // Last first, so that the dependencies of a step reach the item that it is a step of.
        for at in (0..self.items.list.len()).rev() {
            if !self.layout.spans[at].notes.is_empty() {
                self.read_notes(at);
            }
            let item = &mut self.items.list[at];
            item.fields.take_if(|fields| **fields == Fields::default());
            fields::drop_repeats(&mut item.depends_on);
            if item.is_step
                && let Some(parent) = item.parent
            {
                let mut lifted = std::mem::take(&mut item.depends_on);
                let parent = &mut self.items.list[parent];
                lifted.retain(|dependency| dependency.id != parent.id);
                parent.depends_on.extend(lifted);
            }
        }
        if self.layout.is_queue {
            self.layout.after_last_item =
                self.last_in_queue.map(|at| self.layout.spans[at].anchor(self.text));
        } else {
            self.layout.new_record = self.layout.new_items.map(|anchor| anchor.at);
            let Self { path, text, options, last_in_queue, .. } = self;
            let (items, layout, repeats) = (&mut self.items, &mut self.layout, &mut self.repeats);
            plan::read(&mut Plan { path, text, options, items, layout, repeats, last_in_queue })?;
        }
        self.warnings.append(&mut self.repeats);
        let format = Format::Markdown(Box::new(self.layout));
        Ok(Parsed { items: self.items, warnings: self.warnings, queued: self.queued, format })
    }

    fn drop_unlikely_dependencies(&mut self) {
        let list = &mut self.items.list;
        if list.iter().any(|item| !item.depends_on.is_empty()) {
            let written = list.iter().zip(&self.layout.spans).filter(|(_, span)| span.has_id);
            let families = Families::of(written.map(|(item, _)| item.id.as_str()));
            list.iter_mut().for_each(|item| families.keep_likely(&mut item.depends_on));
        }
    }

    fn read_notes(&mut self, at: usize) {
        let (item, span) = (&mut self.items.list[at], &self.layout.spans[at]);
        let Some(found) = boxline::parse(Line::at(self.text, span.start).rest) else { return };
        let state = rewrite::state(&found, &span.notes, item.fields.get_or_insert_default());
        state.describe(item);
        for remark in state.notes {
            if let Remark::After(ids) = remark {
                item.depends_on.extend(ids.into_iter().map(|id| Dependency { id, line: item.line }));
            }
        }
    }
}
