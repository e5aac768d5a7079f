//! How a markdown plan was read, in words.

use std::collections::HashSet;

use crate::model::flow::Unit;
use crate::model::text;
use crate::tasks::tracker::contents::{Reading, Tracker};
use crate::tasks::tracker::item::Item;
use crate::tasks::tracker::layout::MarkdownLayout;

/// What a plan turned out to be.
#[derive(Clone, Debug, Default)]
pub struct Shape {
    pub has_tasks: bool,
    pub is_roadmap: bool,
    /// Open boxes that were taken for criteria, and not for work.
    pub open_criteria: usize,
}

impl MarkdownLayout {
    pub fn reading(&self, tracker: &Tracker) -> Option<Reading> {
        if self.is_queue {
            return None;
        }
        let kind = match self.shape {
            Shape { has_tasks: true, .. } => "a plan of task headings",
            Shape { is_roadmap: true, .. } => "a roadmap of phases and their parts",
            _ => "a checklist",
        };
        let mut remarks = Vec::new();
        if self.shape.open_criteria > 0 {
            let boxes =
                if self.shape.open_criteria == 1 { "box is a criterion" } else { "boxes are criteria" };
            remarks.push(format!(
                "{} open {boxes} for the prompt, and will not be run or ticked",
                self.shape.open_criteria
            ));
        }
        let is_ordered = tracker.items().iter().any(|item| item.phase > 0);
        let other_reading = match tracker.options.unit {
            Unit::Box => "the unit is `box`; `--unit auto` looks for task headings and numbered order",
            _ if self.shape.has_tasks => "a task's boxes are its steps; `--unit box` makes each box an item",
            _ if is_ordered => {
                "`--unit heading` makes each heading one item, and `--unit box` goes by phases alone"
            }
            _ => "each box is an item; `--unit heading` makes each heading one",
        };
        remarks.push(other_reading.into());
        Some(Reading { kind, order: order(tracker), remarks })
    }
}

fn order(tracker: &Tracker) -> String {
    let parents: HashSet<usize> =
        tracker.items().iter().filter(|item| !item.is_step).filter_map(|item| item.parent).collect();
    let is_work =
        |(at, item): &(usize, &Item)| !item.is_step && (parents.is_empty() || !parents.contains(at));
    let mut phases: Vec<u32> =
        tracker.items().iter().enumerate().filter(is_work).map(|(_, item)| item.phase).collect();
    let items = phases.len();
    phases.retain(|&phase| phase > 0);
    phases.sort_unstable();
    phases.dedup();
    let within = if tracker.uses_parallel_marks() {
        "side by side only where marked [P]"
    } else if tracker.items().iter().any(|item| !item.depends_on.is_empty()) {
        "side by side as far as their dependencies allow"
    } else {
        "side by side"
    };
    match phases.len() {
        _ if items == 1 => "which runs alone".into(),
        0 | 1 => format!("which may run {within}"),
        groups if groups == items => "which run in order, one at a time".into(),
        groups => {
            format!("in {} that run in order, and within a group {within}", text::count(groups, "group"))
        }
    }
}
