//! Text that has lines to itself, which must not open a block, an item or a note.

use std::ops::Range;

use super::references::{decode, is_unprintable};
use super::within_line::{Place, guard, inline, unguard};
use crate::tasks::tracker::hidden::Hidden;
use crate::tasks::tracker::lines::{Line, is_space, strip_bullet, trim, trim_start};
use crate::tasks::tracker::{boxline, fields, note_start};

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
                    || note_start::is_label(rest)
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
    let joined = source.join("\n");
    let mut safe = Vec::with_capacity(source.len());
    let mut done = 0;
    for block in Hidden::find(&joined).closed().filter(|block| is_harmless(&joined, block, place)) {
        safe.extend(joined[done..block.start].split_terminator('\n').map(|text| line(text, place)));
        safe.extend(joined[block.clone()].split('\n').map(String::from));
        done = joined.len().min(block.end + 1);
    }
    safe.extend(joined[done..].split_terminator('\n').map(|text| line(text, place)));
    safe
}

/// A plain fence at the margin, which holds nothing that could act if it were ever laid bare.
fn is_harmless(text: &str, block: &Range<usize>, place: Place) -> bool {
    let inside = text[block.clone()].strip_prefix("```").and_then(|rest| rest.strip_suffix("\n```"));
    let Some(inside) = inside else { return false };
    let (language, code) = inside.split_once('\n').unwrap_or((inside, ""));
    let has_lines_to_itself = (block.start == 0 || text[..block.start].ends_with('\n'))
        && (block.end == text.len() || text[block.end..].starts_with('\n'));
    let is_plain = language.chars().all(|letter| letter.is_ascii_alphanumeric() || "+-_.#".contains(letter));
    let is_trouble = |text: &str| {
        let rest = Line::new(text, 0, 0).rest;
        rest.starts_with("```") || text.contains(is_unprintable) || (place == Place::Item && is_boxlike(rest))
    };
    has_lines_to_itself && is_plain && !code.split('\n').any(is_trouble)
}
