//! A heading that is one item. Its section is its body and the boxes there are its steps. It is done
//! when they are ticked, so the heading itself carries only a claim, a failure or a question.

use super::scanned::Plan;
use super::{needs, numbering, outline};
use crate::tasks::tracker::boxline::{self, Tick};
use crate::tasks::tracker::edit::Addition;
use crate::tasks::tracker::escape::{self, Place};
use crate::tasks::tracker::item::{Dependency, Fields, Item, Mark};
use crate::tasks::tracker::layout::{Anchor, ItemSpan, MarkdownLayout, Task};
use crate::tasks::tracker::lines::{Line, is_space, lines, strip_bullet, strip_words, trim};
use crate::tasks::tracker::notes::{self, WrittenNote};
use crate::tasks::tracker::state::{COMPLETED, Remark, WrittenState};
use crate::tasks::tracker::{braces, ids, rewrite};

pub fn read_task(plan: &Plan, heading: usize, boxes: Vec<(Item, ItemSpan)>) -> (Item, ItemSpan) {
    let (text, title) = (plan.text, plan.heading_title(heading));
    let heading = &plan.layout.headings[heading];
    let (id, label) = label(title);
    let has_id = id.as_ref().is_some_and(|id| id.starts_with(char::is_alphabetic));
    let mut item = Item {
        id: id.unwrap_or_else(|| ids::generate(&label)),
        title: label,
        line: heading.line,
        is_heading: true,
        ..Item::default()
    };

    let mut state = WrittenState::default();
    if let Some(inner) = heading.braces.clone() {
        braces::read(&text[inner], &mut state, item.fields.get_or_insert_default());
    }
    let is_optional = heading.scope.optional && !plan.options.run_optional;
    let had_boxes = !boxes.is_empty();
    // Under an optional heading every open box reads as skipped, and is a step all the same.
    let is_step = |(step, span): &(Item, ItemSpan)| match step.mark {
        Mark::Skipped(_) => is_optional && span.held_back,
        _ => true,
    };
    let steps: Vec<(Item, ItemSpan)> = boxes.into_iter().filter(is_step).collect();
    let (own_notes, notes_end) = notes_under(plan, heading.section.start, heading.section.end);
    let notes: Vec<WrittenNote> =
        steps.iter().flat_map(|(_, span)| span.notes.clone()).chain(own_notes).collect();
    state.notes = notes.iter().map(|note| note.remark.clone()).collect();
    let is_called_done = steps.is_empty() && says_done(title);
    state.done = if steps.is_empty() {
        state.is(COMPLETED) || is_called_done && !state.reopened
    } else {
        steps.iter().all(|(step, _)| step.mark == Mark::Done)
    };
    if state.status.is_none() {
        // A run that went by boxes has left its failure or its question on a step.
        state.status = steps.iter().find_map(|(step, span)| stopped_at(text, step, span));
    }

    let unclear =
        steps.iter().find(|(_, span)| box_at(text, span).is_some_and(|it| it.tick == Tick::Unclear));
    let held_back = if boxline::strike(title).is_some() {
        Some(Mark::Skipped("struck through".into()))
    } else if is_optional {
        Some(Mark::Skipped("optional".into()))
    } else if had_boxes && steps.is_empty() {
        Some(Mark::Skipped("all of its steps are skipped".into()))
    } else {
        unclear.map(|(step, _)| step.mark.clone())
    };
    let is_held_back = held_back.is_some() || is_called_done;
    if !state.reopened {
        item.mark = held_back.unwrap_or_default();
    }
    state.describe(&mut item);
    for remark in &state.notes {
        if let Remark::After(ids) = remark {
            item.depends_on.extend(ids.iter().map(|id| Dependency { id: id.clone(), line: heading.line }));
        }
    }

    let heading_end = Line::at(text, heading.section.start).end();
    let body = without_rule(&text[heading_end..heading.section.end]);
    let span = ItemSpan {
        start: heading.section.start,
        end: notes_end,
        has_id,
        held_back: is_held_back,
        takes_a_turn: true,
        notes,
        section: heading_end..(heading_end + body.len()).max(notes_end),
        task: Some(Box::new(Task {
            title: heading.title.clone(),
            braces: heading.braces.clone(),
            steps: steps.into_iter().map(|(_, span)| span).collect(),
            state,
        })),
        ..ItemSpan::default()
    };
    (item, span)
}

/// The notes right under a heading, and where the next one goes. They stand after any indented
/// lines there, which would otherwise read as an answer.
fn notes_under(plan: &Plan, start: usize, end: usize) -> (Vec<WrittenNote>, usize) {
    let mut found: Vec<WrittenNote> = Vec::new();
    let mut reader: Option<notes::Reader> = None;
    let mut previous_end = Line::at(plan.text, start).end();
    for line in lines(&plan.text[..end], start).skip(1).take_while(|line| !line.is_blank()) {
        let is_answer = strip_bullet(line.rest).is_some_and(|text| strip_words(text, "Answer:").is_some());
        if line.indent == 0
            && let Some((begun, note)) = notes::Reader::begin(&line, previous_end)
        {
            reader = Some(begun);
            found.push(note);
        } else if line.indent == 0 && !is_answer {
            break;
        } else if boxline::parse(line.rest).is_some()
            || !reader.as_mut().zip(found.last_mut()).is_some_and(|(reader, note)| reader.take(&line, note))
        {
            reader = None;
        }
        previous_end = line.end();
    }
    (found, previous_end)
}

/// Reads the fields in each task's section, once every task has its id.
pub fn link_tasks(plan: &mut Plan) {
    let tasks: Vec<usize> = (0..plan.items.list.len()).filter(|&at| plan.items.list[at].is_heading).collect();
    needs::read_sections(plan, &tasks);
    for at in tasks {
        plan.items.list[at].fields.take_if(|fields| **fields == Fields::default());
    }
}

/// With no box to tick, people mark the heading: `Task 1: Parse ✅`, or `(done)`.
fn says_done(title: &str) -> bool {
    let remark = title
        .trim_end_matches([')', ']', '*'])
        .rsplit_once(['(', '[', '—', '–'])
        .map(|(_, remark)| trim(remark));
    let is_done =
        |remark: &str| ["done", "complete", "completed"].iter().any(|word| remark.eq_ignore_ascii_case(word));
    title.contains(['✅', '✔', '✓']) || title.ends_with(" DONE") || remark.is_some_and(is_done)
}

fn box_at<'a>(text: &'a str, span: &ItemSpan) -> Option<boxline::BoxLine<'a>> {
    boxline::parse(Line::at(text, span.start).rest)
}

/// The status in the braces of a step that has failed or waits.
fn stopped_at(text: &str, step: &Item, span: &ItemSpan) -> Option<String> {
    if !matches!(step.mark, Mark::Failed(_) | Mark::Waiting(_)) {
        return None;
    }
    rewrite::state(&box_at(text, span)?, &[], &mut Fields::default()).status
}

/// The id and title of `Task 2: Parse` or `US-002: Parse`.
fn label(written: &str) -> (Option<String>, String) {
    let mut plain = written.to_owned();
    for mark in ["~~", "**"] {
        if plain.starts_with(mark) {
            plain = plain.replacen(mark, "", 2);
        }
    }
    let text = plain.trim_start_matches(|letter: char| !letter.is_alphanumeric());
    let by_id = ids::leading(text).map(|leading| (leading.id, leading.rest));
    let by_number = || numbering::read(text).map(|label| (label.numeral, label.rest));
    match by_id.or_else(by_number) {
        Some((id, "")) => (Some(id.into()), trim(&plain).into()),
        Some((id, title)) => (Some(id.into()), escape::read_title(title, true)),
        None => (None, escape::read_title(trim(&plain), false)),
    }
}

/// Without the `---` that often parts one section from the next.
pub fn without_rule(text: &str) -> &str {
    let text = text.trim_end_matches(is_space);
    let before_rule =
        text.strip_suffix("---").filter(|before| before.is_empty() || before.ends_with(['\n', '\r']));
    before_rule.map_or(text, |before| before.trim_end_matches(is_space))
}

/// Where a new task goes, and the lines that it has there. `earlier` counts those added in the same batch.
pub fn new_task(
    text: &str,
    layout: &MarkdownLayout,
    new: &Addition,
    earlier: u32,
) -> Option<(Anchor, Vec<String>)> {
    if !layout.shape.has_tasks {
        return None;
    }
    let mut tasks = layout.spans.iter().filter_map(|span| {
        let heading = &layout.headings[outline::nearest(&layout.headings, span.start)?];
        Some((span, span.task.as_ref()?, heading.scope))
    });
    let labels = tasks.clone().filter_map(|(_, task, _)| numbering::read(&text[task.title.clone()]));
    let highest = labels.filter(|label| label.is_label).max_by_key(|label| label.number);
    let has_boxes = tasks.clone().any(|(_, task, _)| !task.steps.is_empty());
    let (last, _, scope) = tasks.rfind(|(.., scope)| !scope.optional)?;

    let next = highest.map_or(0, |label| label.number[0]).saturating_add(earlier + 1);
    let name = match (new.id.filter(|id| ids::shape(id) == Some(ids::Shape::Sure)), highest) {
        (Some(id), _) => id.to_owned(),
        (None, Some(label)) if label.is_task() => format!("{} {next}", label.word),
        (None, _) => format!("Task {next}"),
    };
    let title = escape::title(new.title, true);
    let title = title.strip_suffix('#').map_or(title.clone(), |start| format!("{start}&#35;"));
    let mut lines = vec![format!("{} {name}: {title}", "#".repeat(scope.level))];
    if !new.depends_on.is_empty() {
        lines.push(notes::write(&Remark::After(new.depends_on.clone()), ""));
    }
    let body = escape::body(new.body, Place::Item);
    if !body.is_empty() {
        lines.push(String::new());
        lines.extend(body);
    }
    if has_boxes {
        lines.extend([String::new(), format!("- [ ] {}", escape::title(new.title, false))]);
    }
    Some((Anchor { at: last.section.end, bullet: None }, lines))
}
