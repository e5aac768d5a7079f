//! Text and code that stand unindented under a box, and belong to it all the same.

use std::ops::Range;

use super::scanned::Plan;
use super::{numbering, outline, task};
use crate::tasks::tracker::lines::{is_space, trim};

/// A paragraph after a list is usually about the whole list. So this holds only in a section where code, or
/// the text of a `Step 1:`, stands between one box and the next.
pub fn attach_step_text(plan: &mut Plan) {
    let mut is_written_so = false;
    let mut root = 0;
    for at in 0..plan.layout.spans.len() {
        root = if plan.items.list[at].parent.is_none() { at } else { root };
        let (span, next) = (&plan.layout.spans[root], plan.layout.spans.get(at + 1));
        let next_start = next.map_or(plan.text.len(), |next| next.start);
        // Most boxes follow each other at once.
        if next_start <= span.end + 2 || !span.section.is_empty() || span.task.is_some() {
            continue;
        }
        let (gap, is_last) = gap(plan, span.end..next_start);
        let text = task::without_rule(&plan.text[gap.clone()]);
        let is_labelled = || numbering::read(&plan.items.list[root].title).is_some_and(|it| it.is_label);
        let is_within_item = plan.items.list.get(at + 1).is_some_and(|next| next.parent.is_some());
        if !trim(text).is_empty() && !is_within_item {
            is_written_so |= !is_last && (plan.layout.hidden.begins_in(&gap) || is_labelled());
            if is_written_so {
                let start = gap.start + text.len() - text.trim_start_matches(is_space).len();
                let start = plan.text[..start].rfind(['\n', '\r']).map_or(start, |at| at + 1);
                plan.layout.spans[root].section = start..gap.start + text.len();
            }
        }
        is_written_so &= !is_last;
    }
}

/// The part of `between` that comes before any heading, and whether the section ends there.
fn gap(plan: &Plan, between: Range<usize>) -> (Range<usize>, bool) {
    let headings = &plan.layout.headings;
    let next = outline::nearest(headings, between.start).map_or(0, |at| at + 1);
    let end = headings.get(next).map_or(plan.text.len(), |heading| heading.section.start);
    (between.start..between.end.min(end), end <= between.end)
}
