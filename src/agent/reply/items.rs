//! The new work in an `<items>` block.

use std::collections::HashMap;

use super::markdown::{Fences, Zone, is_decoration, without_list_marker};
use crate::model::item::NewItem;

const MAX_ITEMS: usize = 1000;
const MAX_TITLE_CHARS: usize = 500;
const MAX_BODY_BYTES: usize = 256 * 1024;

/// Adds the block's items to `items`, or says what is wrong with it.
pub fn read(attributes: &str, content: &str, items: &mut Vec<NewItem>) -> Result<(), String> {
    let to = destination(attributes)?;
    let first = items.len();
    let mut fences = Fences::default();
    let mut indent = "";
    for line in content.lines() {
        if fences.enter(line) == Zone::Text
            && let Some((id, title)) = heading(line)
        {
            if items.len() == MAX_ITEMS {
                return Err(format!("One reply may add at most {MAX_ITEMS} items."));
            }
            indent = &line[..line.len() - line.trim_start().len()];
            let draft_id = Some(id.to_ascii_uppercase());
            items.push(NewItem { to: to.clone(), draft_id, title: title.into(), body: String::new() });
        } else if let Some(item) = items[first..].last_mut() {
            item.body.push_str(line.strip_prefix(indent).unwrap_or(line));
            item.body.push('\n');
        }
    }
    let is_empty = matches!(content.trim().trim_end_matches('.'), "" | "None" | "none");
    if items.len() == first && !is_empty {
        return Err("`<items>` holds no item. Start each with a heading such as `## NEW-1: title`.".into());
    }
    for item in &mut items[first..] {
        item.body = item.body.trim_start_matches('\n').trim_end().into();
        let id = draft_id(item);
        if item.title.is_empty() || item.title.chars().count() > MAX_TITLE_CHARS {
            return Err(format!("{id} needs a title of 1 to {MAX_TITLE_CHARS} characters after its colon."));
        }
        if item.body.len() > MAX_BODY_BYTES {
            return Err(format!("{id} is over {} KB. Put long text in a file.", MAX_BODY_BYTES / 1024));
        }
    }
    Ok(())
}

fn draft_id(item: &NewItem) -> &str {
    item.draft_id.as_deref().unwrap_or_default()
}

fn destination(attributes: &str) -> Result<Option<String>, String> {
    if attributes.is_empty() {
        return Ok(None);
    }
    let name = attributes
        .split_once('=')
        .filter(|(key, _)| key.trim().eq_ignore_ascii_case("to"))
        .map(|(_, value)| value.trim().trim_matches(['"', '\'', '“', '”']).trim())
        .filter(|name| !name.is_empty() && !name.contains(['=', '"']));
    match name {
        Some(name) => Ok(Some(name.into())),
        None => Err(format!("`<items {attributes}>` is not understood. Write `<items to=\"LOOP\">`.")),
    }
}

/// `## NEW-1: title`, at any level. Agents also make up ids such as `TC-1`, which serve as drafts on a
/// `##` heading only, so that an item's text can have `### AC-1: …` headings of its own.
fn heading(line: &str) -> Option<(&str, &str)> {
    let line = line.trim();
    let text = line.trim_start_matches('#');
    let level = line.len() - text.len();
    let text = text.trim_start_matches(is_decoration);
    let (id, rest) = text.split_at(text.find(|c| !is_id_char(c)).unwrap_or(text.len()));
    let title = rest.trim_start_matches(is_decoration).trim_start_matches([':', '.', '-', '–', '—']);
    let title = if line.contains(&format!("**{id}")) { title.trim_matches(['*', ' ']) } else { title.trim() };
    let is_heading = if is_draft(id) { level > 0 } else { level == 2 && is_id(id) && rest.starts_with(':') };
    is_heading.then_some((id, title))
}

fn is_id_char(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '-'
}

fn is_id(word: &str) -> bool {
    word.rsplit_once('-').is_some_and(|(prefix, number)| !prefix.is_empty() && number.parse::<u32>().is_ok())
}

fn is_draft(word: &str) -> bool {
    word.get(..4).is_some_and(|prefix| prefix.eq_ignore_ascii_case("NEW-")) && is_id(word)
}

fn dependencies(body: &str) -> impl Iterator<Item = &str> {
    let mut fences = Fences::default();
    body.lines()
        .filter(move |line| fences.enter(line) == Zone::Text)
        .filter_map(|line| without_list_marker(line).split_once(':'))
        .filter(|(name, _)| {
            let name = name.trim_matches(is_decoration);
            name.eq_ignore_ascii_case("depends on") || name.eq_ignore_ascii_case("dependencies")
        })
        .flat_map(|(_, ids)| ids.split(|c| !is_id_char(c)).filter(|word| is_id(word)))
}

/// Draft ids must be unique, and the dependencies among them must exist and have an order. In a
/// tracker any of these faults would need a person; here the agent can mend it.
pub fn check_references(items: &[NewItem]) -> Result<(), String> {
    let mut positions = HashMap::new();
    for (position, item) in items.iter().enumerate() {
        if positions.insert(draft_id(item), position).is_some() {
            return Err(format!(
                "Two items are called {}. Number them through the whole reply.",
                draft_id(item)
            ));
        }
    }
    let mut unmet = vec![0_usize; items.len()];
    let mut dependants = vec![Vec::new(); items.len()];
    for (position, item) in items.iter().enumerate() {
        for id in dependencies(&item.body) {
            if let Some(&needed) = positions.get(id.to_ascii_uppercase().as_str()) {
                unmet[position] += 1;
                dependants[needed].push(position);
            } else if is_draft(id) {
                return Err(format!("{} depends on {id}, which is not in this reply.", draft_id(item)));
            }
        }
    }
    let mut ready: Vec<usize> = (0..items.len()).filter(|&position| unmet[position] == 0).collect();
    while let Some(position) = ready.pop() {
        for &dependant in &dependants[position] {
            unmet[dependant] -= 1;
            if unmet[dependant] == 0 {
                ready.push(dependant);
            }
        }
    }
    unmet.iter().position(|&count| count > 0).map_or(Ok(()), |stuck| {
        Err(format!("{} could never start: the dependencies form a circle.", draft_id(&items[stuck])))
    })
}
