//! Text and code that stand unindented under a box, and belong to it all the same.

use std::ops::Range;

use super::{Plan, numbering, outline, task};
use crate::tasks::tracker::lines::{is_space, trim};

impl Plan<'_> {
    /// A paragraph after a list is usually about the whole list. So this holds only in a section where code, or
    /// the text of a `Step 1:`, stands between one box and the next.
    pub(super) fn attach_step_text(&mut self) {
        let mut is_written_so = false;
        let mut root = 0;
        for at in 0..self.layout.spans.len() {
            root = if self.items.list[at].parent.is_none() { at } else { root };
            let (span, next) = (&self.layout.spans[root], self.layout.spans.get(at + 1));
            let next_start = next.map_or(self.text.len(), |next| next.start);
            // Most boxes follow each other at once.
            if next_start <= span.end + 2 || !span.section.is_empty() || span.task.is_some() {
                continue;
            }
            let (gap, is_last) = self.gap(span.end..next_start);
            let text = task::without_rule(&self.text[gap.clone()]);
            let is_labelled = || numbering::read(&self.items.list[root].title).is_some_and(|it| it.is_label);
            let is_within_item = self.items.list.get(at + 1).is_some_and(|next| next.parent.is_some());
            if !trim(text).is_empty() && !is_within_item {
                is_written_so |= !is_last && (self.layout.hidden.begins_in(&gap) || is_labelled());
                if is_written_so {
                    let start = gap.start + text.len() - text.trim_start_matches(is_space).len();
                    let start = self.text[..start].rfind(['\n', '\r']).map_or(start, |at| at + 1);
                    self.layout.spans[root].section = start..gap.start + text.len();
                }
            }
            is_written_so &= !is_last;
        }
    }

    /// The part of `between` that comes before any heading, and whether the section ends there.
    fn gap(&self, between: Range<usize>) -> (Range<usize>, bool) {
        let headings = &self.layout.headings;
        let next = outline::nearest(headings, between.start).map_or(0, |at| at + 1);
        let end = headings.get(next).map_or(self.text.len(), |heading| heading.section.start);
        (between.start..between.end.min(end), end <= between.end)
    }
}
