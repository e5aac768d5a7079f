//! Which headings are tasks, and what is left of the boxes once they are.

use std::collections::{HashMap, HashSet};

use super::numbering::{self, Numbered};
use super::scanned::Plan;
use super::{outline, task};
use crate::model::diagnostic::Result;
use crate::model::flow::Unit;
use crate::tasks::tracker::ids;
use crate::tasks::tracker::item::{Item, Items, Mark};
use crate::tasks::tracker::layout::ItemSpan;

/// Words that name a task, unless tasks stand under them.
const LESSER_WORDS: &str = "step story ticket iteration paso passo étape schritt шаг 步骤 ステップ";
/// In a plan that names its tasks, boxes under these headings say when the work is good, or what it is not.
/// They are not more work.
#[rustfmt::skip]
const CRITERIA: [&str; 17] = [
    "criteri", "critéri", "critère", "kriteri", "критери", "验收标准", "完了条件", "definition of done", "checklist",
    "self-review", "post-completion", "out of scope", "out-of-scope", "non-goals", "house rules", "ground rules",
    "rules for",
];

#[derive(Clone, Copy, PartialEq)]
enum Rule {
    /// `Task 2`, `Step 2` or an id such as `US-002`.
    Named,
    Numbered,
    /// It has boxes of its own.
    Boxed,
}

/// What becomes of a box.
#[derive(Clone, Copy, PartialEq)]
enum BoxRole {
    Item,
    /// A position among the task headings.
    StepOf(usize),
    /// It stands for that task in a list of them, and is ticked with it.
    Repeats(usize),
    Criterion,
}

pub fn settle_unit(plan: &mut Plan) -> Result<()> {
    let tasks = match plan.options.unit {
        Unit::Heading => chosen_tasks(plan),
        _ => guessed_tasks(plan),
    };
    let has_task_boxes = tasks.is_empty() && fold_subtasks(plan);
    if tasks.is_empty() && !has_task_boxes {
        return Ok(());
    }
    let box_roles = box_roles(plan, &tasks);
    regroup(plan, &tasks, &box_roles)
}

/// Only where the headings are called tasks, and the boxes do not claim to be.
fn guessed_tasks(plan: &Plan) -> Vec<usize> {
    let tasks = tasks_by(plan, Rule::Named);
    let is_enough = match tasks[..] {
        [] => false,
        [only] => plan.layout.headings[only].scope.level > 1 && is_called_task(plan, only),
        _ => true,
    };
    let has_a_box_of_its_own = |&task: &usize| {
        let leading = ids::leading(plan.heading_title(task));
        leading.is_some_and(|leading| plan.items.find(leading.id).is_some())
    };
    if is_enough && !tasks.iter().any(has_a_box_of_its_own) && hold_most_boxes(plan, &tasks, true) {
        return tasks;
    }
    Vec::new()
}

fn chosen_tasks(plan: &Plan) -> Vec<usize> {
    let choices = [Rule::Named, Rule::Numbered, Rule::Boxed].map(|rule| tasks_by(plan, rule));
    let fitting = choices.iter().find(|tasks| hold_most_boxes(plan, tasks, false));
    fitting.or(choices.iter().find(|tasks| !tasks.is_empty())).cloned().unwrap_or_default()
}

/// When `guessing`, a box with an id such as `T001` speaks against its heading. A heading that is called a
/// task speaks for itself, unless a box stands for it or the file has no box at all.
fn hold_most_boxes(plan: &Plan, tasks: &[usize], guessing: bool) -> bool {
    let box_roles = box_roles(plan, tasks);
    let (mut steps, mut others) = (0, 0);
    for ((item, span), box_role) in plan.items.list.iter().zip(&plan.layout.spans).zip(&box_roles) {
        let has_name = guessing && span.has_id && item.id.starts_with(char::is_alphabetic);
        match box_role {
            BoxRole::StepOf(_) if !has_name => steps += 1,
            BoxRole::Criterion | BoxRole::Repeats(_) => {}
            _ => others += 1,
        }
    }
    if !box_roles.is_empty() && !box_roles.iter().any(|box_role| matches!(box_role, BoxRole::Repeats(_))) {
        steps += tasks.iter().filter(|&&task| is_called_task(plan, task)).count();
    }
    steps > others
}

fn is_called_task(plan: &Plan, heading: usize) -> bool {
    numbering::read(plan.heading_title(heading)).is_some_and(|label| label.is_task())
}

/// In file order, and none within another.
fn tasks_by(plan: &Plan, rule: Rule) -> Vec<usize> {
    let headings = &plan.layout.headings;
    let all = 0..headings.len();
    let mut boxed = HashSet::new();
    if rule == Rule::Boxed {
        boxed.extend(plan.layout.spans.iter().filter_map(|span| outline::nearest(headings, span.start)));
    }
    let called_task = all.clone().filter(|&at| is_called_task(plan, at));
    let above_a_task: HashSet<usize> =
        called_task.flat_map(|at| outline::chain(headings, headings[at].parent)).collect();
    let is_title = |at: usize| at == 0 && headings.len() > 1 && headings[0].section.end == plan.text.len();
    let fits = |at: usize| {
        let title = plan.heading_title(at).trim_start_matches(|letter: char| !letter.is_alphanumeric());
        let label = numbering::read(title);
        let is_named = label.is_some_and(|label| label.is_task() || label.is_called(LESSER_WORDS))
            || ids::leading(title).is_some_and(|leading| is_task_id(leading.id));
        let may_be_task = !is_title(at) && !above_a_task.contains(&at);
        match rule {
            _ if headings[at].is_underlined || headings[at].scope.ignored => false,
            _ if is_called_task(plan, at) => true,
            Rule::Named => may_be_task && is_named,
            Rule::Numbered => may_be_task && (is_named || label.is_some()),
            Rule::Boxed => may_be_task && (is_named || boxed.contains(&at)),
        }
    };
    let mut tasks: Vec<usize> = Vec::new();
    for at in all {
        let is_within =
            tasks.last().is_some_and(|&last| headings[at].section.start < headings[last].section.end);
        if !is_within && fits(at) {
            tasks.push(at);
        }
    }
    tasks
}

/// Makes steps of all that is nested under a task's box: one that says `Task 2:`, or stands under
/// "Tasks / Subtasks". False if there is no such box.
fn fold_subtasks(plan: &mut Plan) -> bool {
    let headings = &plan.layout.headings;
    let lists_tasks: Vec<bool> =
        (0..headings.len()).map(|at| plan.heading_title(at).to_lowercase().contains("/ subtasks")).collect();
    let is_task = |item: &Item, span: &ItemSpan| {
        let is_labelled =
            || numbering::read(&item.title).is_some_and(|label| label.is_label && label.is_task());
        let is_listed = || outline::nearest(headings, span.start).is_some_and(|at| lists_tasks[at]);
        item.parent.is_none() && !span.has_id && (is_listed() || is_labelled())
    };
    let list = &mut plan.items.list;
    let mut in_task = vec![false; list.len()];
    for (at, span) in plan.layout.spans.iter_mut().enumerate() {
        let parent = list[at].parent.filter(|&parent| in_task[parent]);
        span.takes_a_turn = is_task(&list[at], span);
        in_task[at] = parent.is_some() || span.takes_a_turn;
        // A box with an id such as `T-7` is named as work of its own, and so is an open one under a tick.
        let has_name = span.has_id && list[at].id.starts_with(char::is_alphabetic);
        if !has_name && let Some(parent) = parent {
            list[at].is_step |=
                span.has_id && (list[parent].mark != Mark::Done || list[at].mark == Mark::Done);
        }
    }
    in_task.contains(&true)
}

fn box_roles(plan: &Plan, tasks: &[usize]) -> Vec<BoxRole> {
    let headings = &plan.layout.headings;
    let positions: HashMap<usize, usize> =
        tasks.iter().zip(0..).map(|(&heading, at)| (heading, at)).collect();
    let label_of = |heading: usize| numbering::read(plan.heading_title(heading));
    let by_name: HashMap<_, usize> = tasks
        .iter()
        .enumerate()
        .rev()
        .filter_map(|(at, &heading)| Some((label_of(heading)?.name(), at)))
        .collect();
    let of_section = |innermost: usize| {
        if let Some(&task) = outline::chain(headings, Some(innermost)).find_map(|at| positions.get(&at)) {
            return BoxRole::StepOf(task);
        }
        let mut below_title =
            outline::chain(headings, Some(innermost)).filter(|&at| headings[at].scope.level > 1);
        if below_title.any(|at| names_criteria(plan.heading_title(at))) {
            BoxRole::Criterion
        } else {
            BoxRole::Item
        }
    };
    let of_sections: Vec<BoxRole> = (0..headings.len()).map(of_section).collect();

    let mut box_roles: Vec<BoxRole> = Vec::with_capacity(plan.items.list.len());
    for (item, span) in plan.items.list.iter().zip(&plan.layout.spans) {
        let by_place = outline::nearest(headings, span.start).map_or(BoxRole::Item, |at| of_sections[at]);
        let label = numbering::read(&item.title).filter(|label| !span.has_id && !label.word.is_empty());
        let repeated_task = label.and_then(|label| by_name.get(&label.name()));
        box_roles.push(match (by_place, item.parent, repeated_task) {
            (BoxRole::StepOf(_), ..) => by_place,
            (_, Some(parent), _) => box_roles[parent],
            (_, None, Some(&task)) => BoxRole::Repeats(task),
            _ if label.is_some_and(|label: Numbered| label.is_task()) => BoxRole::Item,
            _ => by_place,
        });
    }
    box_roles
}

/// Makes the items anew: one for each task heading, and the boxes that are still items.
fn regroup(plan: &mut Plan, tasks: &[usize], box_roles: &[BoxRole]) -> Result<()> {
    let boxes = std::mem::take(&mut plan.items.list).into_iter().zip(std::mem::take(&mut plan.layout.spans));
    let mut steps: Vec<Vec<(Item, ItemSpan)>> = vec![Vec::new(); tasks.len()];
    let mut kept = Vec::new();
    for (at, (item, span)) in boxes.enumerate() {
        match box_roles[at] {
            BoxRole::Item => kept.push((Some(at), item, span)),
            BoxRole::StepOf(task) | BoxRole::Repeats(task) => steps[task].push((item, span)),
            BoxRole::Criterion => plan.layout.shape.open_criteria += usize::from(item.mark == Mark::Open),
        }
    }
    for (&heading, steps) in tasks.iter().zip(steps) {
        let (item, span) = task::read_task(plan, heading, steps);
        kept.push((None, item, span));
    }
    kept.sort_by_key(|(_, _, span)| span.start);

    *plan.items = Items::with_capacity(kept.len());
    plan.repeats.clear();
    let last_in_queue = plan.last_in_queue.take();
    let mut moved: HashMap<usize, usize> = HashMap::new();
    for (at, (was_at, mut item, span)) in kept.into_iter().enumerate() {
        moved.extend(was_at.map(|was_at| (was_at, at)));
        item.parent = item.parent.and_then(|parent| moved.get(&parent).copied());
        if item.parent.is_none() && was_at.is_some() && was_at <= last_in_queue {
            plan.last_in_queue = Some(at);
        }
        item.id.truncate(item.id.find('~').unwrap_or(item.id.len()));
        plan.items.push(item, span.has_id, plan.path, plan.repeats)?;
        plan.layout.spans.push(span);
    }
    plan.layout.shape.has_tasks = !tasks.is_empty();
    task::link_tasks(plan);
    Ok(())
}

/// `US-002` and `T3`, but not `P1` or `M2`, which are a priority and a milestone.
fn is_task_id(id: &str) -> bool {
    ids::shape(id) == Some(ids::Shape::Sure)
}

fn names_criteria(title: &str) -> bool {
    let title = title.to_lowercase();
    let lists_work = ["task checklist", "implementation checklist"].iter().any(|name| title.contains(name));
    !lists_work && CRITERIA.iter().any(|name| title.contains(name))
}
