//! The text of a plan that belongs to no item: its overview, rules, criteria and notes.

use std::collections::HashSet;
use std::ops::Range;

use super::{outline, task};
use crate::tasks::tracker::layout::{MarkdownLayout, Prose};
use crate::tasks::tracker::lines::{Line, trim};

impl MarkdownLayout {
    /// What the item's own sections say comes first, and then the rest in file order.
    pub fn context(&self, text: &str, item: usize) -> String {
        let own = outline::nearest(&self.headings, self.spans[item].start);
        let above: Vec<usize> = outline::chain(&self.headings, own).collect();
        let is_for_item = |prose: &&Prose| prose.audience.is_none_or(|heading| above.contains(&heading));
        let mut shown: Vec<&Prose> =
            self.prose.get_or_init(|| self.find_prose(text)).iter().filter(is_for_item).collect();
        shown.sort_by_key(|prose| {
            prose.audience.is_none_or(|heading| self.headings[heading].scope.level == 1)
        });
        let parts: Vec<String> =
            shown.iter().map(|prose| text[prose.range.clone()].replace("\r\n", "\n")).collect();
        parts.join("\n\n")
    }

    fn find_prose(&self, text: &str) -> Vec<Prose> {
        let headings = &self.headings;
        let nearest: HashSet<usize> =
            self.spans.iter().filter_map(|span| outline::nearest(headings, span.start)).collect();
        let with_items: HashSet<usize> =
            nearest.into_iter().flat_map(|at| outline::chain(headings, Some(at))).collect();

        let mut taken: Vec<Range<usize>> = Vec::new();
        for span in &self.spans {
            taken.push(span.start..span.end);
            taken.extend(Some(span.section.clone()).filter(|section| !section.is_empty()));
            taken.extend(span.task.iter().flat_map(|task| &task.steps).map(|step| step.start..step.end));
        }
        taken.extend(self.record.clone());
        taken.extend(headings.iter().map(|heading| heading.section.start..heading.section.start));
        taken.push(text.len()..text.len());
        taken.sort_by_key(|range| (range.start, range.end));

        let (mut found, mut from) = (Vec::new(), 0);
        for next in taken {
            let between = task::without_rule(&text[from..next.start.max(from)]);
            let start = from + between.len() - between.trim_start_matches(['\n', '\r', '\u{feff}']).len();
            let range = start..from + between.len();
            from = from.max(next.end);
            if trim(between).is_empty() {
                continue;
            }
            let heading = outline::nearest(headings, start);
            // The prompt lists the item's own headings elsewhere.
            let is_bare_heading = heading.is_some_and(|at| {
                let is_alone =
                    headings[at].section.start == start && Line::at(text, start).end() >= range.end;
                is_alone && with_items.contains(&at) && headings[at].scope.level > 1
            });
            if !is_bare_heading {
                found.push(Prose {
                    range,
                    audience: outline::chain(headings, heading).find(|at| with_items.contains(at)),
                });
            }
        }
        found
    }
}
