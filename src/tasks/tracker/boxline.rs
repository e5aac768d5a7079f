//! One line with a checkbox, taken apart. Every `&str` here is a slice of that line.

use std::borrow::Cow;

use super::lines::{is_space, offset, strip_bullet, trim, trim_start};
use super::{braces, escape, ids};

const STRIKE: &str = "~~";
const ARROWS: [&str; 7] = ["-->", "->", "=>", "→", "⇒", "⟶", "➡️"];
#[rustfmt::skip]
const REASONS: [&str; 15] = [
    "cancel", "drop", "skip", "supersede", "obsolete", "remove", "duplicate", "won't", "done", "moved", "defer", "n/a",
    "not needed", "no longer", "out of scope",
];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Tick {
    Open,
    Done,
    /// `[~]`, `[?]` and the like, which people use for different things.
    Unclear,
}

#[derive(Clone, Copy, Debug)]
pub struct BoxLine<'a> {
    /// What is between the brackets.
    pub mark: &'a str,
    pub tick: Tick,
    /// Kiro's `[ ]*`.
    pub optional: bool,
    /// From the id to the end of the title.
    pub text: &'a str,
    /// What is between the braces.
    pub braces: Option<&'a str>,
    /// The `~~` on either side.
    pub strike: Option<(&'a str, &'a str)>,
}

pub struct Label {
    pub id: Option<String>,
    pub title: String,
    pub parallel: bool,
}

/// The inside of a short pair of brackets that is not a link, and what follows it.
fn brackets(text: &str) -> Option<(&str, &str)> {
    let inside = text.strip_prefix('[')?;
    let close = inside.bytes().take(12).position(|byte| byte == b']')?;
    let (mark, after) = (&inside[..close], &inside[close + 1..]);
    let is_link = after.starts_with('(') && !mark.starts_with(is_space);
    let is_type = mark.is_empty() && after.starts_with(|letter| !is_space(letter) && letter != '*');
    if !is_link && !is_type { Some((mark, after)) } else { None }
}

fn symbol(mark: &str) -> Option<char> {
    let mut letters = mark.chars().filter(|&letter| !is_space(letter) && letter != '\u{fe0f}');
    let first = letters.next().unwrap_or(' ');
    letters.next().is_none().then_some(first)
}

/// What follows the box, on a line that has one.
pub fn box_text(line: &str) -> Option<&str> {
    parse(line.trim_start()).map(|parsed| parsed.text)
}

/// `rest` is a line without its indentation.
pub fn parse(rest: &str) -> Option<BoxLine<'_>> {
    let mut opened = rest.starts_with(STRIKE).then(|| &rest[..2]);
    let mut content = strip_bullet(if opened.is_some() { &rest[2..] } else { rest })?;
    while let Some(inner) = strip_bullet(content) {
        content = inner;
    }
    if content.starts_with(STRIKE) {
        opened = Some(&content[..2]);
        content = &content[2..];
    }
    let (mark, after) = brackets(content)?;
    let tick = match symbol(mark)? {
        ' ' | '-' | '/' => Tick::Open,
        'x' | 'X' => Tick::Done,
        other if other.is_alphanumeric() => return None,
        _ => Tick::Unclear,
    };
    let starred = after.strip_prefix('*').or_else(|| after.strip_prefix("\\*"));
    let starred = starred.filter(|after| after.is_empty() || after.starts_with(is_space));
    let after = starred.unwrap_or(after).trim_end_matches(is_space);
    let (text, braces) = braces::split(after).map_or((after, None), |(text, inner)| (text, Some(inner)));
    let text = trim_start(text);
    let strike = match opened {
        Some(open) => text.rfind(STRIKE).map(|at| (open, &text[at..at + 2])),
        None if memchr::memchr(b'~', text.as_bytes()).is_none() => None,
        None => strike(text).or_else(|| strike(ids::leading(text)?.rest)),
    };
    Some(BoxLine { mark, tick, optional: starred.is_some(), text, braces, strike })
}

/// Struck through from its start, and followed by a remark at most. `~~Old~~ new` is a rewording.
pub fn strike(text: &str) -> Option<(&str, &str)> {
    let inner = text.strip_prefix(STRIKE)?;
    let first = inner.find(STRIKE)?;
    let after = trim_start(&inner[first + 2..]);
    let first_closes = first > 0 && !inner[..first].ends_with(is_space) && !after.starts_with('~');
    let close =
        if first_closes { is_remark(after).then_some(first)? } else { inner.strip_suffix(STRIKE)?.len() };
    Some((&text[..2], &inner[close..close + 2]))
}

/// Whether the text after a strike says why it was dropped, as opposed to giving the new wording.
fn is_remark(after: &str) -> bool {
    let after_arrow = ARROWS.iter().find_map(|arrow| after.strip_prefix(arrow)).unwrap_or(after);
    let words = after_arrow.trim_start_matches(|letter| is_space(letter) || "*_\"'“[".contains(letter));
    let lower_case = words.to_lowercase();
    !words.starts_with(|letter: char| letter.is_alphanumeric() || letter == '`')
        || REASONS.iter().any(|reason| lower_case.starts_with(reason))
}

impl BoxLine<'_> {
    pub fn label(&self) -> Label {
        let mut text = Cow::Borrowed(self.text);
        if let Some((open, close)) = self.strike {
            let inside = [close, open].into_iter().filter(|mark| mark.as_ptr() >= self.text.as_ptr());
            for at in inside.map(|mark| offset(self.text, mark)) {
                text.to_mut().replace_range(at..at + 2, "");
            }
        }
        let leading = ids::leading(trim(&text));
        let rest = match leading {
            Some(leading) if leading.in_bold => leading.rest.replacen("**", "", 1).into(),
            Some(leading) => Cow::Borrowed(leading.rest),
            None => Cow::Borrowed(trim(&text)),
        };
        let after_mark = rest.strip_prefix("[P]");
        let title = escape::read_title(after_mark.map_or(&rest, trim_start), leading.is_some());
        Label { id: leading.map(|leading| leading.id.into()), title, parallel: after_mark.is_some() }
    }
}

/// Whether a line that is not an item could be taken for an unfinished one.
pub fn looks_open(rest: &str) -> bool {
    if rest.starts_with('|') {
        return rest.split('|').skip(1).any(looks_open);
    }
    let listed = strip_bullet(rest);
    let decoration = |letter| is_space(letter) || matches!(letter, '#' | '*' | '_' | '>' | '-');
    let content = listed.unwrap_or(rest).trim_start_matches(decoration);
    let open = |(mark, _): (&str, &str)| match symbol(mark) {
        Some(' ') => !mark.is_empty(),
        Some('x' | 'X' | 'P') => false,
        None => {
            listed.is_some() && ["todo", "wip", "pending"].iter().any(|word| mark.eq_ignore_ascii_case(word))
        }
        Some(other) => listed.is_some() && !other.is_ascii_digit(),
    };
    content.starts_with(['☐', '⬜']) || brackets(content).is_some_and(open) || is_near_miss(rest)
}

/// `- \[ \] Title`, `- TC-1: [ ] Title`, `- []Title` and `a. [ ] Title`.
fn is_near_miss(rest: &str) -> bool {
    let opens = |text: &str| ["[ ] ", "\\[ ] ", "\\[ \\] "].iter().any(|form| text.starts_with(form));
    let opens_second =
        |text: &str| text.split_once(is_space).is_some_and(|(_, after)| opens(trim_start(after)));
    let is_crammed =
        |text: &str| text.strip_prefix("[]").is_some_and(|title| title.starts_with(char::is_uppercase));
    match strip_bullet(rest) {
        Some(content) => opens(content) || opens_second(content) || is_crammed(content),
        None => matches!(rest.as_bytes(), [b'a'..=b'z' | b'A'..=b'Z', b'.' | b')', ..]) && opens_second(rest),
    }
}
