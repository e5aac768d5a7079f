//! How a markdown plan was read, in words.

use std::collections::HashSet;

use crate::model::flow::Unit;
use crate::tasks::tracker::contents::{Reading, Tracker};
use crate::tasks::tracker::item::Item;
use crate::tasks::tracker::layout::{MarkdownLayout, Shape};

impl MarkdownLayout {
    pub fn reading(&self, tracker: &Tracker) -> Option<Reading> {
        if self.is_queue {
            return None;
        }
        let kind = match self.shape {
            Shape { has_tasks: true, .. } => "a plan of task headings",
            Shape { is_roadmap: true, .. } => "a roadmap, with a section for each entry",
            _ => "a checklist",
        };
        let mut remarks = Vec::new();
        match self.shape.open_criteria {
            0 => {}
            1 => remarks.push("1 open box is a criterion or a note, and will not be run or ticked".into()),
            boxes => remarks
                .push(format!("{boxes} open boxes are criteria or notes, and will not be run or ticked")),
        }
        match self.shape.boxless_phases {
            0 => {}
            1 => remarks.push("1 numbered section has no box, and will not be run".into()),
            sections => {
                remarks.push(format!("{sections} numbered sections have no box, and will not be run"))
            }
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
    let mut work: Vec<&Item> =
        tracker.items().iter().enumerate().filter(is_work).map(|(_, item)| item).collect();
    work.sort_by_key(|item| item.phase);
    let follows = |earlier: &Item, later: &Item| {
        (1..later.phase).contains(&earlier.phase) || later.depends_on.iter().any(|need| need.id == earlier.id)
    };
    let groups =
        work.chunk_by(|one, other| one.phase == other.phase).filter(|group| group[0].phase > 0).count();
    let within = if tracker.uses_parallel_marks() {
        "side by side only where marked [P]"
    } else if tracker.items().iter().any(|item| !item.depends_on.is_empty()) {
        "side by side as far as their dependencies allow"
    } else {
        "side by side"
    };
    if work.len() == 1 {
        "which runs alone".into()
    } else if work.windows(2).all(|pair| follows(pair[0], pair[1])) {
        "which run in order, one at a time".into()
    } else if groups > 1 {
        format!("in {groups} groups that run in order, and within a group {within}")
    } else {
        format!("which may run {within}")
    }
}
