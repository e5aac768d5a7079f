//! The `## ID: title` sections of a loop's data files.

use std::ops::Range;

use super::escape::{self, Place};
use super::fields::{self, Families};
use super::hidden::Hidden;
use super::item::{Dependency, Fields};
use super::lines::{Line, is_space, lines, newline, trim};
use super::{heading, ids};

/// Closing one block can lay bare another that was left open.
const MAX_MENDED: usize = 16;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Section {
    pub id: String,
    pub title: String,
    pub body: String,
    pub line: usize,
    pub depends_on: Vec<Dependency>,
    pub fields: Fields,
}

/// A fence or comment that is never closed hides nothing, so that no section is lost behind it.
pub fn sections(text: &str) -> Vec<Section> {
    let hidden = Hidden::find(text);
    let mut found: Vec<Section> = Vec::new();
    let mut groups = Vec::new();
    let (mut group, mut reader) = (None, None);
    for line in lines(text, 0) {
        let is_code = hidden.around(&line).is_some_and(|block| block.closed);
        if !is_code && let Some((level @ 1..=2, title)) = heading::atx(&line) {
            reader = None;
            if level == 1 {
                let name = trim(title.split(':').next().unwrap_or(title));
                group = Some(name).filter(|name| name.contains("GROUP-") && !name.contains(is_space));
            } else if let Some(section) = begin(title, line.number) {
                found.push(section);
                groups.push(group);
                reader = Some(fields::Reader::default());
            }
        } else if let (Some(section), Some(reader)) = (found.last_mut(), reader.as_mut()) {
            if !is_code && !line.is_blank() {
                reader.read(&line, &mut section.fields, &mut section.depends_on);
            }
            section.body.push_str(line.text);
            section.body.push('\n');
        }
    }
    let families = Families::of(found.iter().map(|section| section.id.as_str()));
    for (section, group) in found.iter_mut().zip(groups) {
        section.body = read_body(&section.body);
        section.fields.group = section.fields.group.take().or(group.map(String::from));
        families.keep_likely(&mut section.depends_on);
        fields::drop_repeats(&mut section.depends_on);
    }
    found
}

/// What a section with this body might depend on. The caller knows which of these are ids.
pub fn dependencies_in(body: &str) -> Vec<String> {
    let (hidden, mut reader, mut found) = (Hidden::find(body), fields::Reader::default(), Vec::new());
    for line in lines(body, 0).filter(|line| !line.is_blank() && hidden.around(line).is_none()) {
        reader.read(&line, &mut Fields::default(), &mut found);
    }
    fields::drop_repeats(&mut found);
    found.into_iter().map(|dependency| dependency.id).collect()
}

/// `## 1. Overview` and `## UTF-8 support` are ordinary headings.
fn begin(heading: &str, line: usize) -> Option<Section> {
    let leading = ids::leading(heading).filter(|leading| leading.id.starts_with(char::is_alphabetic))?;
    let title = if leading.in_bold { leading.rest.replacen("**", "", 1) } else { leading.rest.into() };
    let title = escape::decode(&title).into_owned();
    let is_id = leading.has_colon || ids::shape(leading.id) == Some(ids::Shape::Sure);
    is_id.then(|| Section { id: leading.id.into(), title, line, ..Section::default() })
}

/// Without the rule that often separates it from the next section.
fn read_body(raw: &str) -> String {
    let raw = raw.trim_end_matches(is_space);
    let raw = raw.strip_suffix("\n---").unwrap_or(raw);
    let hidden = Hidden::find(raw);
    let read = lines(raw, 0).skip_while(|line| line.is_blank()).map(|line| match hidden.around(&line) {
        Some(_) => line.text.into(),
        None => escape::read_line(line.text, Place::Section),
    });
    read.collect::<Vec<_>>().join("\n").trim_end_matches(is_space).into()
}

/// Adds a section whose title and body read back as given. Fields in the body stay fields.
pub fn append_section(text: &mut String, id: &str, title: &str, body: &str) {
    let newline = newline(text);
    if !text.is_empty() && !text.ends_with(['\n', '\r']) {
        text.push_str(newline);
    }
    // Unless the new text could close something, the last section alone nearly always says that
    // there is nothing to do, which keeps adding many sections linear.
    let could_close =
        ["```", "~~~", "-->"].iter().any(|closer| body.contains(closer) || title.contains(closer));
    if could_close || left_open(&text[text.rfind("\n## ").map_or(0, |at| at + 1)..]).is_some() {
        for _ in 0..MAX_MENDED {
            let Some((at, closer)) = left_open(text) else { break };
            text.insert_str(at, &format!("{closer}{newline}"));
        }
    }
    if !text.is_empty() && !text.ends_with(&newline.repeat(2)) {
        text.push_str(newline);
    }
    let title = escape::inline(trim(title), Place::Section);
    let title = title.strip_suffix('#').map_or(title.clone(), |start| format!("{start}&#35;"));
    text.push_str(trim(&format!("## {}: {title}", escape::token(id))));
    text.push_str(newline);
    let (body_start, lines) = (text.len(), escape::body(body, Place::Section));
    if lines.is_empty() {
        return;
    }
    text.push_str(&format!("{newline}{}{newline}", lines.join(newline)));
    // The body's own code may still have closed an earlier fence around the new heading.
    let hides_heading = |block: &Range<usize>| block.contains(&(body_start - 1));
    if could_close && Hidden::find(text).closed().any(hides_heading) {
        let lines: Vec<String> =
            escape::split_lines(body).map(|line| escape::line(line, Place::Section)).collect();
        text.replace_range(body_start.., &format!("{newline}{}{newline}", lines.join(newline)));
    }
}

/// For a fence or comment that runs to the end of `text`: where its section ends, and what closes it.
fn left_open(text: &str) -> Option<(usize, String)> {
    let hidden = Hidden::find(text);
    let block = hidden.last().filter(|block| !block.closed && block.range.end == text.len())?;
    let ends_with_its_list =
        Hidden::find(&format!("{text}\n#")).last().is_none_or(|last| last.range.end < text.len() + 2);
    if ends_with_its_list {
        return None;
    }
    let begins_section = |line: &Line| {
        heading::atx(line).is_some_and(|(level, title)| level == 2 && begin(title, 0).is_some())
    };
    let next = lines(text, block.range.start).find(begins_section);
    Some((next.map_or(text.len(), |line| line.start), block.closer.clone()))
}
