//! A list of phases, with a section further down for each. The boxes in that section are the phase's
//! parts, so the phase is ticked after them. A phase with none is one item, and its section is its body.

use std::collections::HashMap;

use super::{Plan, numbering, task};

impl Plan<'_> {
    pub(super) fn link_roadmap(&mut self) {
        let label_of =
            |at: usize| numbering::read(self.heading_title(at)).filter(|label| !label.word.is_empty());
        let headings = (0..self.layout.headings.len()).rev();
        let mut sections: HashMap<_, usize> =
            headings.filter_map(|at| Some((label_of(at)?.name(), at))).collect();
        let mut phases = Vec::new();
        for at in 0..self.items.list.len() {
            if sections.is_empty() {
                break;
            }
            let (item, span) = (&self.items.list[at], &self.layout.spans[at]);
            if item.parent.is_some() || item.is_heading || span.has_id || !span.section.is_empty() {
                continue;
            }
            let Some(name) = numbering::read(&item.title).map(|label| label.name()) else { continue };
            let Some(section) =
                sections.remove(&name).map(|heading| self.layout.headings[heading].section.clone())
            else {
                continue;
            };
            if section.start > span.start {
                let text = task::without_rule(&self.text[section.clone()]);
                self.adopt(at, section.start..section.start + text.len());
                phases.push(at);
            }
        }
        self.layout.shape.is_roadmap = !phases.is_empty();
        self.read_sections(&phases);
    }

    fn adopt(&mut self, phase: usize, section: std::ops::Range<usize>) {
        let spans = &self.layout.spans;
        let parts = spans.partition_point(|span| span.start < section.start)
            ..spans.partition_point(|span| span.start < section.end);
        for part in &mut self.items.list[parts] {
            part.parent = part.parent.or(Some(phase));
        }
        self.layout.spans[phase].section = section;
    }
}
