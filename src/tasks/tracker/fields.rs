//! Dependencies and other fields in the text of an item or a section.

use std::borrow::Cow;
use std::collections::HashSet;

use super::ids::{self, Shape};
use super::item::{Dependency, Fields};
use super::lines::{Line, is_space, strip_bullet, strip_words, trim};

const MAX_RANGE: u64 = 1000;

/// The name and value of `Name: value`, with or without a bullet and emphasis.
fn field(rest: &str) -> Option<(&str, &str)> {
    let content = strip_bullet(rest).unwrap_or(rest);
    let colon = content.bytes().take(24).position(|byte| byte == b':')?;
    let emphasis = |letter| matches!(letter, '*' | '_') || is_space(letter);
    Some((&content[..colon], content[colon + 1..].trim_matches(emphasis)))
}

fn is_named(name: &str, names: &[&str]) -> bool {
    let name = trim(name.trim_matches(['*', '_']));
    names.iter().any(|wanted| strip_words(name, wanted) == Some(""))
}

pub fn names_dependencies(name: &str) -> bool {
    is_named(name, &["depends on", "dependencies", "dependency"])
}

pub fn is_dependency_field(rest: &str) -> bool {
    dependency_value(rest).is_some()
}

/// What follows `Depends on:`.
pub fn dependency_value(rest: &str) -> Option<&str> {
    field(rest).filter(|(name, _)| names_dependencies(name)).map(|(_, value)| value)
}

/// What follows the words, if `text` starts with `(depends on`.
pub fn inline_dependencies(text: &str) -> Option<&str> {
    strip_words(text, "(depends on")
}

/// Adds the ids of every `(depends on ...)` in `text`.
pub fn read_inline(mut text: &str, line: usize, found: &mut Vec<Dependency>) {
    while let Some(at) = memchr::memchr(b'(', text.as_bytes()) {
        text = match inline_dependencies(&text[at..]) {
            Some(list) => {
                let (list, after) = list.split_once(')').unwrap_or((list, ""));
                read_list(list, line, found);
                after
            }
            None => &text[at + 1..],
        };
    }
}

pub fn outside_parentheses(text: &str) -> Cow<'_, str> {
    if !text.contains(['(', ')']) {
        return text.into();
    }
    let mut depth = 0_usize;
    let is_outside = |letter: &char| {
        let before = depth;
        depth = (depth + usize::from(*letter == '(')).saturating_sub(usize::from(*letter == ')'));
        before == 0 && depth == 0
    };
    text.chars().filter(is_outside).collect()
}

/// Adds the ids in a list. Among other words only a sure shape counts, and nothing in parentheses.
pub fn read_list(list: &str, line: usize, found: &mut Vec<Dependency>) {
    let list = outside_parentheses(list);
    if strip_words(trim(&list), "none").is_some() {
        return;
    }
    for piece in list.split([',', ';', '，', '、']) {
        let words = piece.split(|letter| is_space(letter) || matches!(letter, '+' | '&' | '[' | ']'));
        let words = words.map(|word| word.trim_matches(['*', '_', '`', '.', ':', '"', '\'']));
        let words: Vec<&str> =
            words.filter(|word| !word.is_empty() && !is_named(word, &["and", "task", "tasks"])).collect();
        let only_ids = words.iter().all(|word| ids::mention(word).is_some());
        for word in words {
            if let Some(range) = expand(word) {
                found.extend(range.into_iter().map(|id| Dependency { id, line }));
            } else if only_ids || ids::mention(word) == Some(Shape::Sure) {
                found.push(Dependency { id: word.into(), line });
            }
        }
    }
}

/// The ids of `T006–T009`. A range that is too long stays one id, so that it is reported and not lost.
fn expand(word: &str) -> Option<Vec<String>> {
    let family = &word[..word.find(|letter: char| letter.is_ascii_digit())?];
    let numbers = &word[family.len()..];
    let (from, dash) = numbers.split_at(numbers.find(|letter: char| !letter.is_ascii_digit())?);
    let to = ["–", "..", "-"].iter().find_map(|mark| dash.strip_prefix(mark))?;
    let (first, last): (u64, u64) = (from.parse().ok()?, to.strip_prefix(family)?.parse().ok()?);
    if ids::shape(&word[..family.len() + from.len()]) != Some(Shape::Sure) {
        return None;
    }
    if last.checked_sub(first)? > MAX_RANGE {
        return Some(vec![word.into()]);
    }
    Some((first..=last).map(|number| format!("{family}{number:0width$}", width = from.len())).collect())
}

/// Reads the lines of one body in order.
#[derive(Clone, Copy, Default)]
pub struct Reader {
    /// A `Dependencies` heading, or that field with no value, announced a list.
    in_list: bool,
}

impl Reader {
    pub fn read(&mut self, line: &Line, fields: &mut Fields, found: &mut Vec<Dependency>) {
        let named = field(line.rest);
        if line.rest.starts_with('#') {
            self.in_list = names_dependencies(line.rest.trim_matches(['#', ':']));
            return;
        }
        if self.in_list
            && let Some(entry) = strip_bullet(line.rest)
            && named.is_none_or(|(name, _)| ids::mention(name.trim_matches('*')).is_some())
        {
            return read_list(entry.split(':').next().unwrap_or(entry), line.number, found);
        }
        self.in_list = false;
        match named {
            Some((name, value)) if names_dependencies(name) => {
                self.in_list = value.is_empty();
                return read_list(value, line.number, found);
            }
            // Only in bold: a plain `Model: User` is about the program being written.
            Some((name, value)) if name.starts_with("**") => set(name, value, fields),
            _ => {}
        }
        read_inline(line.rest, line.number, found);
    }
}

fn set(name: &str, value: &str, fields: &mut Fields) {
    let value = value.trim_matches('`');
    let word = value.split(is_space).next().unwrap_or(value).trim_end_matches([',', ':', '.', '`']);
    let id = word.split('~').next().unwrap_or(word);
    let (slot, value) = if is_named(name, &["source"]) {
        // A story of a prd.json may have any id at all.
        (&mut fields.source, if ids::mention(id).is_some() { word } else { value })
    } else if is_named(name, &["group", "task-group"]) {
        (&mut fields.group, value)
    } else if is_named(name, &["model"]) && !value.contains(is_space) {
        (&mut fields.model, value)
    } else {
        return;
    };
    *slot = slot.take().or_else(|| super::braces::value(value));
}

/// The kinds of id that a file uses. `S3` or `#7` is a dependency only where they are among them.
pub struct Families(HashSet<String>);

impl Families {
    pub fn of<'a>(ids: impl Iterator<Item = &'a str>) -> Self {
        let mut previous = None;
        let changes = ids.filter_map(ids::family).filter(|&family| previous.replace(family) != Some(family));
        let distinct: HashSet<&str> = changes.collect();
        Self(distinct.into_iter().map(String::from).collect())
    }

    pub fn keep_likely(&self, found: &mut Vec<Dependency>) {
        found.retain(|Dependency { id, .. }| {
            ids::mention(id) == Some(Shape::Sure)
                || ids::family(id).is_some_and(|head| self.0.contains(head))
                || expand(id).is_some()
        });
    }
}

pub fn drop_repeats(found: &mut Vec<Dependency>) {
    if found.len() > 1 {
        let mut seen = HashSet::new();
        found.retain(|dependency| seen.insert(dependency.id.clone()));
    }
}
