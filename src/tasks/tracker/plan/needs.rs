//! What the section of a task or a phase says that it depends on: `**Depends on:** Tasks 1-3`.

use std::collections::HashMap;

use super::numbering::{self, Number};
use super::scanned::Plan;
use crate::tasks::tracker::fields;
use crate::tasks::tracker::item::Dependency;
use crate::tasks::tracker::lines::lines;

const NOTHING: [&str; 5] = ["none", "nothing", "no", "n/a", "-"];
const MOST_IN_RANGE: usize = 100;

/// `owners` are items whose sections may name each other by number.
pub fn read_sections(plan: &mut Plan, owners: &[usize]) {
    let mut by_number: HashMap<Number, Vec<usize>> = HashMap::new();
    for &at in owners {
        if let Some(label) = numbering::read(plan.written_title(at)) {
            by_number.entry(label.number).or_default().push(at);
        }
    }
    for &at in owners {
        read_section(plan, at, &by_number);
    }
}

fn read_section(plan: &mut Plan, at: usize, by_number: &HashMap<Number, Vec<usize>>) {
    let span = &plan.layout.spans[at];
    let own_word = numbering::read(plan.written_title(at)).map(|label| label.name().0).unwrap_or_default();
    let (mut reader, mut fields) =
        (fields::Reader::default(), plan.items.list[at].fields.take().unwrap_or_default());
    let (mut by_id, mut by_position, mut says_none) = (Vec::new(), Vec::new(), false);
    let is_note = |start: usize| span.notes.iter().any(|note| note.range.contains(&start));
    let section = lines(&plan.text[..span.section.end], span.section.start);
    for line in section.filter(|line| plan.layout.hidden.around(line).is_none() && !is_note(line.start)) {
        reader.read(&line, &mut fields, &mut by_id);
        let Some(value) = fields::dependency_value(line.rest) else { continue };
        let first_word = value.split([' ', '(', '.', ',']).next().unwrap_or_default().to_lowercase();
        if NOTHING.contains(&first_word.as_str()) {
            says_none = true;
            continue;
        }
        // Where numbers start again in each phase, the nearest earlier one is meant.
        let find = |number: Number| {
            let all = by_number.get(&number)?;
            all[..all.partition_point(|&other| other < at)].last().or(all.first()).copied()
        };
        by_position.extend(numbers_in(value, &own_word).into_iter().filter_map(find));
    }
    let line = plan.items.list[at].line;
    let named = by_id.iter().filter(|need| need.id.starts_with(char::is_alphabetic));
    let found =
        named.filter_map(|need| plan.items.find(&need.id)).chain(by_position).filter(|&other| other != at);
    let needs: Vec<Dependency> =
        found.map(|other| Dependency { id: plan.items.list[other].id.clone(), line }).collect();

    plan.layout.spans[at].states_needs = says_none || !needs.is_empty();
    let item = &mut plan.items.list[at];
    item.fields = Some(fields);
    item.depends_on.extend(needs);
    fields::drop_repeats(&mut item.depends_on);
}

/// The numbers of `Task 1, Task 2 (the parser)` or `Phases 1-3`, in a plan whose work is called `own_word`.
/// `Node 20` names no task.
fn numbers_in(value: &str, own_word: &str) -> Vec<Number> {
    let mut found = Vec::new();
    let list = fields::outside_parentheses(value).replace(" and ", ",");
    let list =
        ["–", " - ", "..", " to ", " through "].iter().fold(list, |list, dash| list.replace(dash, "-"));
    for piece in list.split([',', ';', '+', '&', '，', '、']) {
        let Some(label) = numbering::read(piece) else { continue };
        if !label.word.is_empty() && (own_word.is_empty() || !label.word.to_lowercase().contains(own_word)) {
            continue;
        }
        let end = piece.split_once(&format!("{}-", label.numeral.split('-').next().unwrap_or_default()));
        match end.and_then(|(_, end)| numbering::read(end)) {
            Some(last) if !label.numeral.contains('.') => {
                let range = (label.number[0]..=last.number[0].max(label.number[0])).take(MOST_IN_RANGE);
                found.extend(range.map(|number| [number, 0, 0, 0]));
            }
            _ => found.push(label.number),
        }
    }
    found
}
