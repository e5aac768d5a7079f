//! Writing anybody's text into markdown so that it stays text, and reading it back.
//!
//! A line that would begin a structure gets one more backslash in front. A character that would
//! act within a line becomes a character reference.

use std::borrow::Cow;

use super::lines::{Line, is_space, strip_bullet, trim, trim_start};
use super::{boxline, braces, fields, ids, notes};

/// Where a text will stand.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Place {
    /// On or under an item's line, where nothing in it may act.
    Item,
    /// In a data file's section, where subheadings, boxes and dependencies are welcome.
    Section,
}

/// The character and length of a reference at the start of `text`, if it is one that we write.
fn reference(text: &str) -> Option<(char, usize)> {
    let digits = text.strip_prefix("&#")?;
    let length = digits.bytes().take(8).position(|byte| byte == b';')?;
    let letter = char::from_u32(digits[..length].parse().ok()?)?;
    (letter.is_control() || !letter.is_ascii() || "{}(<>&#,.|[] ".contains(letter))
        .then_some((letter, length + 3))
}

pub fn decode(mut text: &str) -> Cow<'_, str> {
    if memchr::memchr(b'&', text.as_bytes()).is_none() {
        return text.into();
    }
    let mut plain = String::with_capacity(text.len());
    while let Some(at) = text.find('&') {
        let (letter, length) = reference(&text[at..]).unwrap_or(('&', 1));
        plain.push_str(&text[..at]);
        plain.push(letter);
        text = &text[at + length..];
    }
    (plain + text).into()
}

fn is_unprintable(letter: char) -> bool {
    (letter.is_control() && letter != '\t') || matches!(letter, '\u{2028}' | '\u{2029}')
}

/// `acts` is given each character with all that follows it.
fn encode(text: &str, acts: impl Fn(&str) -> bool) -> String {
    let mut safe = String::with_capacity(text.len());
    for (at, letter) in text.char_indices() {
        let from = &text[at..];
        if is_unprintable(letter) || reference(from).is_some() || from.starts_with("<!--") || acts(from) {
            safe.push_str(&format!("&#{};", u32::from(letter)));
        } else {
            safe.push(letter);
        }
    }
    safe
}

/// Text that follows something else on its line.
pub fn inline(text: &str, place: Place) -> String {
    encode(text, |from| place == Place::Item && fields::inline_dependencies(from).is_some())
}

/// A value in braces, a list or a table.
pub fn token(text: &str) -> String {
    encode(text, |from| from.starts_with(['{', '}', ',', '|', '[', ']', '(']) || from.starts_with(is_space))
}

/// Strips the backslash that was put before something that `acts`.
fn unguard(text: &str, acts: impl Fn(&str) -> bool) -> &str {
    text.strip_prefix('\\').filter(|rest| acts(rest.trim_start_matches('\\'))).unwrap_or(text)
}

fn guard(text: &str, acts: impl Fn(&str) -> bool) -> String {
    format!("{}{text}", if acts(text.trim_start_matches('\\')) { "\\" } else { "" })
}

fn title_acts(title: &str, after_id: bool) -> bool {
    title.starts_with("[P]") || title.starts_with("~~") || (!after_id && ids::leading(title).is_some())
}

pub fn title(text: &str, after_id: bool) -> String {
    let mut safe = inline(trim(text), Place::Item);
    if braces::split(&safe).is_some() {
        safe.replace_range(safe.len() - 1.., "&#125;");
    }
    guard(&safe, |title| title_acts(title, after_id))
}

pub fn read_title(text: &str, after_id: bool) -> String {
    decode(unguard(text, |title| title_acts(title, after_id))).into_owned()
}

fn line_acts(text: &str, place: Place) -> bool {
    let rest = Line::new(text, 0, 0).rest;
    let mut content = rest;
    while let Some(inner) = strip_bullet(content) {
        content = Line::new(inner, 0, 0).rest;
    }
    let is_rule =
        !rest.is_empty() && rest.chars().all(|letter| matches!(letter, '-' | '=') || is_space(letter));
    let opens_block = is_rule || ["```", "~~~", "<"].iter().any(|opener| content.starts_with(opener));
    opens_block
        || match place {
            Place::Section => rest.starts_with('#') && !rest.starts_with("###"),
            Place::Item => {
                content.starts_with('#')
                    || is_boxlike(rest)
                    || notes::is_label(rest)
                    || fields::is_dependency_field(rest)
            }
        }
}

fn is_boxlike(rest: &str) -> bool {
    boxline::parse(rest).is_some() || boxline::looks_open(rest)
}

pub fn line(text: &str, place: Place) -> String {
    let safe = inline(text, place);
    let (indent, content) = safe.split_at(safe.len() - trim_start(&safe).len());
    format!("{indent}{}", guard(content, |content| line_acts(content, place)))
}

pub fn read_line(text: &str, place: Place) -> String {
    let (indent, content) = text.split_at(text.len() - trim_start(text).len());
    format!("{indent}{}", decode(unguard(content, |content| line_acts(content, place))))
}

/// Lines end at LF or CRLF. A lone CR is a character like any other.
pub fn split_lines(text: &str) -> impl Iterator<Item = &str> {
    text.lines().skip_while(|line| trim(line).is_empty())
}

/// The lines of a body. Code blocks that are closed and harmless stay as they are.
pub fn body(text: &str, place: Place) -> Vec<String> {
    let source: Vec<&str> = split_lines(text.trim_end_matches(is_space)).collect();
    let mut safe = Vec::with_capacity(source.len());
    while let Some(next) = source.get(safe.len()) {
        let from = &source[safe.len()..];
        match harmless_fence(from, place) {
            Some(length) => safe.extend(from[..length].iter().map(|&line| line.to_owned())),
            None => safe.push(line(next, place)),
        }
    }
    safe
}

/// How many of `lines` make up a fenced block at their start.
fn harmless_fence(lines: &[&str], place: Place) -> Option<usize> {
    let language = lines[0].strip_prefix("```")?;
    let plain = language.chars().all(|letter| letter.is_ascii_alphanumeric() || "+-_.#".contains(letter));
    let is_trouble = |text: &&str| {
        let rest = Line::new(text, 0, 0).rest;
        rest.starts_with("```") || text.contains(is_unprintable) || (place == Place::Item && is_boxlike(rest))
    };
    let close = 1 + lines[1..].iter().position(is_trouble)?;
    (plain && lines[close] == "```").then_some(close + 1)
}
