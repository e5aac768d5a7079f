//! A list of phases, with a section further down for each. The boxes in that section are the phase's
//! parts, so the phase is ticked after them. A phase with none is one item, and its section is its body.

use std::collections::HashMap;

use super::scanned::Plan;
use super::{needs, numbering, task};

pub fn link_roadmap(plan: &mut Plan) {
    let label_of = |at: usize| numbering::read(plan.heading_title(at)).filter(|label| !label.word.is_empty());
    let headings = (0..plan.layout.headings.len()).rev();
    let mut sections: HashMap<_, usize> =
        headings.filter_map(|at| Some((label_of(at)?.name(), at))).collect();
    let mut phases = Vec::new();
    for at in 0..plan.items.list.len() {
        if sections.is_empty() {
            break;
        }
        let (item, span) = (&plan.items.list[at], &plan.layout.spans[at]);
        if item.parent.is_some() || item.is_heading || span.has_id || !span.section.is_empty() {
            continue;
        }
        let Some(name) = numbering::read(&item.title).map(|label| label.name()) else { continue };
        let Some(section) =
            sections.remove(&name).map(|heading| plan.layout.headings[heading].section.clone())
        else {
            continue;
        };
        if section.start > span.start {
            let text = task::without_rule(&plan.text[section.clone()]);
            adopt(plan, at, section.start..section.start + text.len());
            phases.push(at);
        }
    }
    plan.layout.shape.is_roadmap = !phases.is_empty();
    needs::read_sections(plan, &phases);
}

fn adopt(plan: &mut Plan, phase: usize, section: std::ops::Range<usize>) {
    let spans = &plan.layout.spans;
    let parts = spans.partition_point(|span| span.start < section.start)
        ..spans.partition_point(|span| span.start < section.end);
    for part in parts {
        if plan.items.list[part].parent.is_none() {
            plan.items.list[part].parent = Some(phase);
            plan.layout.spans[part].takes_a_turn = true;
        }
    }
    plan.layout.spans[phase].section = section;
}
