//! What an author numbered runs in that order. Each item gets a phase, and waits for the phases before it.

use std::collections::HashSet;

use super::numbering::{self, Numbered};
use super::outline;
use super::scanned::Plan;
use crate::tasks::tracker::heading::{self, PhaseCounter};
use crate::tasks::tracker::layout::ItemSpan;
use crate::tasks::tracker::lines::Line;
use crate::tasks::tracker::state::Remark;

/// The stems of "parallel".
const PARALLEL: [&str; 6] = ["parallel", "paralel", "parallèle", "паралл", "并行", "並列"];

/// `P1` is a priority and `T123` an id. Neither is a place in an order.
const NAMES: [&str; 2] = ["P", "T"];

/// What the headings above an item say about its turn.
#[derive(Clone, Copy, Default)]
struct Stage {
    /// Changes at each heading that is a barrier, and is 0 under none.
    number: u32,
    is_barrier: bool,
    /// The work under it is said to be parallel.
    is_parallel: bool,
}

pub fn set_order(plan: &mut Plan) {
    let (stages, is_numbered) = (stages(plan), numbered_items(plan));
    plan.layout.shape.boxless_phases = (0..stages.len()).filter(|&at| is_left_out(plan, &stages, at)).count();
    if stages.iter().all(|stage| stage.number == 0) && !is_numbered.contains(&true) {
        return;
    }
    let by_needs = ordered_by_needs(plan);
    // In a file that uses `[P]` on its boxes, those marks decide what overlaps.
    let has_marks = plan.items.list.iter().any(|item| item.parallel);
    let mut phases = vec![0; plan.items.list.len()];
    let (mut phase, mut last_stage) = (0, 0);
    let (mut follows_number, mut follows_parallel) = (false, false);
    let mut heading = None;
    for at in parts_after_their_phase(plan) {
        let item = &plan.items.list[at];
        if item.is_step
            && let Some(parent) = item.parent
        {
            phases[at] = phases[parent];
            continue;
        }
        heading = outline::nearest_from(&plan.layout.headings, heading, plan.layout.spans[at].start);
        let stage = heading.map_or(Stage::default(), |heading| stages[heading]);
        let takes_a_turn = is_numbered[at] && !has_marks && !stage.is_parallel;
        let is_parallel = takes_a_turn && says_parallel(plan.written_title(at));
        let joins = by_needs.contains(&at) || is_parallel && follows_parallel;
        let waits = if takes_a_turn {
            !joins || phase == 0
        } else {
            follows_number && item.parent.is_none() && !joins
        };
        phase += u32::from(waits || stage.number != last_stage);
        phases[at] = phase;
        last_stage = stage.number;
        follows_parallel = is_parallel;
        follows_number = takes_a_turn || follows_number && item.parent.is_some();
    }
    // A parent is ticked after its children. In an earlier phase it would let them all through at once.
    for at in (0..phases.len()).rev() {
        let item = &mut plan.items.list[at];
        item.phase = phases[at];
        if let Some(parent) = item.parent {
            phases[parent] = phases[parent].max(phases[at]);
        }
    }
}

/// One for each heading.
fn stages(plan: &Plan) -> Vec<Stage> {
    let headings = &plan.layout.headings;
    let tasks: HashSet<usize> =
        plan.layout.spans.iter().filter(|span| span.task.is_some()).map(|span| span.start).collect();
    let is_task = |at: usize| tasks.contains(&headings[at].section.start);
    let label = |at: usize| {
        let label = numbering::read(plan.heading_title(at)).filter(|label| !NAMES.contains(&label.word))?;
        Some((headings[at].scope.level, label))
    };
    let in_run = numbering::in_runs((0..headings.len()).map(label), |_, _| true);
    let mut stages: Vec<Stage> = Vec::with_capacity(headings.len());
    let mut barriers = PhaseCounter::default();
    for (at, heading) in headings.iter().enumerate() {
        let title = plan.heading_title(at);
        let mut stage = heading.parent.map_or(Stage::default(), |parent| stages[parent]);
        stage.is_barrier = !is_task(at) && (in_run[at] || heading::is_phase(title));
        stage.number = barriers.enter(stage.is_barrier, stage.number);
        stage.is_parallel |= !is_task(at) && says_parallel(title);
        stages.push(stage);
    }
    stages
}

/// Whether a heading is an outermost numbered section that neither holds an item nor is part of one.
fn is_left_out(plan: &Plan, stages: &[Stage], at: usize) -> bool {
    let (heading, spans) = (&plan.layout.headings[at], &plan.layout.spans);
    let is_outermost =
        stages[at].is_barrier && heading.parent.is_none_or(|parent| stages[parent].number == 0);
    let next = spans.partition_point(|span| span.start < heading.section.start);
    let has_item = spans.get(next).is_some_and(|span| span.start < heading.section.end);
    let is_part_of = |span: &ItemSpan| span.section.contains(&heading.section.start);
    let owners =
        if plan.layout.shape.is_roadmap { &spans[..next] } else { &spans[next.saturating_sub(1)..next] };
    is_outermost && !has_item && !owners.iter().any(is_part_of)
}

/// Tasks, and boxes that count up. `Bug 31` and `Bug 207` only have numbers for names.
fn numbered_items(plan: &Plan) -> Vec<bool> {
    let label = |at: usize| {
        let (item, span) = (&plan.items.list[at], &plan.layout.spans[at]);
        let first_letter = plan.text[span.start..].trim_start();
        if item.is_step || item.is_heading {
            None
        } else if span.has_id && item.id.starts_with(|letter: char| letter.is_ascii_digit()) {
            numbering::read(&item.id).map(|label| (label.parts, label))
        } else if first_letter.starts_with(|letter: char| letter.is_ascii_digit()) {
            numbering::read(Line::at(plan.text, span.start).rest).map(|label| (0, label))
        } else if span.has_id {
            None
        } else {
            numbering::read(&item.title).filter(|label| label.is_label).map(|label| (label.parts, label))
        }
    };
    let counts_up = |first: &Numbered, next: &Numbered| {
        first.last_part() <= 1 || next.last_part() <= first.last_part().saturating_add(1)
    };
    let in_run = numbering::in_runs((0..plan.items.list.len()).map(label), counts_up);
    in_run.into_iter().zip(&plan.layout.spans).map(|(in_run, span)| in_run || span.takes_a_turn).collect()
}

/// The items whose turn the author has given by dependencies, at either end of one. Those that the engine
/// wrote come on top of the order, and do not replace it.
fn ordered_by_needs(plan: &Plan) -> HashSet<usize> {
    let mut found = HashSet::new();
    for (at, (item, span)) in plan.items.list.iter().zip(&plan.layout.spans).enumerate() {
        let is_ours = |id: &String| {
            span.notes.iter().any(|note| matches!(&note.remark, Remark::After(ids) if ids.contains(id)))
        };
        for need in item.depends_on.iter().filter(|need| !is_ours(&need.id)) {
            found.insert(at);
            found.extend(plan.items.find(&need.id));
        }
        if span.states_needs {
            found.insert(at);
        }
    }
    found
}

/// File order, but for a roadmap's parts, which take the place of their phase in its list.
fn parts_after_their_phase(plan: &Plan) -> Vec<usize> {
    let mut order: Vec<usize> = (0..plan.items.list.len()).collect();
    if plan.layout.shape.is_roadmap {
        let mut roots: Vec<usize> = Vec::with_capacity(order.len());
        for (at, item) in plan.items.list.iter().enumerate() {
            roots.push(item.parent.map_or(at, |parent| roots[parent]));
        }
        order.sort_by_key(|&at| roots[at]);
    }
    order
}

/// `[P]`, or a remark in brackets such as "(can run in parallel)". "Add a parallel reader" is a title.
fn says_parallel(title: &str) -> bool {
    let mut remarks =
        title.split(['(', '[', '（']).skip(1).filter_map(|after| after.split([')', ']', '）']).next());
    remarks.any(|remark| {
        let words = remark.to_lowercase();
        remark == "P"
            || PARALLEL.iter().any(|stem| words.contains(stem))
                && !words.contains("not")
                && !words.contains("non")
    })
}
