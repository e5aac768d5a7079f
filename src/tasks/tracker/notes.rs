//! The lines that the engine writes under an item, and the answers that people type there.

use std::ops::Range;

use super::escape::{self, Place};
use super::lines::{Line, is_space, strip_bullet, strip_words, trim, trim_start};
use super::note_start::begin;
use super::state::Remark;

const ANSWER: &str = "Answer:";

/// A note, and its bytes from the end of the line before it to the end of its own last line.
#[derive(Clone, Debug)]
pub struct WrittenNote {
    pub remark: Remark,
    pub range: Range<usize>,
}

/// A note that later lines may still add to.
#[derive(Clone, Copy)]
pub struct Reader {
    indent: usize,
    quotes: usize,
    answering: bool,
}

impl Reader {
    pub fn begin(line: &Line, previous_end: usize) -> Option<(Reader, WrittenNote)> {
        let written = WrittenNote { remark: begin(line.rest)?, range: previous_end..line.end() };
        Some((Reader { indent: line.indent, quotes: line.quotes, answering: false }, written))
    }

    /// Takes a line of the same item, if it belongs to the note.
    pub fn take(&mut self, line: &Line, note: &mut WrittenNote) -> bool {
        let quoted = line.lead().match_indices('>').nth(self.quotes).map(|(at, _)| &line.text[at + 1..]);
        let quoted = if line.indent > self.indent + 1 { quoted } else { None };
        let quoted =
            quoted.map(|text| escape::read_line(text.strip_prefix(is_space).unwrap_or(text), Place::Item));
        let push = |text: &mut String, more: &str| *text += &format!("\n{more}");
        match (&mut note.remark, quoted) {
            (Remark::Question { text, .. }, Some(more)) if !self.answering => push(text, &more),
            (Remark::Question { answer, .. }, quoted) => {
                let content = strip_bullet(line.rest).unwrap_or(line.rest);
                let labelled = if quoted.is_none() {
                    strip_words(content.trim_start_matches('*'), ANSWER)
                } else {
                    None
                };
                let typed = match labelled {
                    Some(text) if content.starts_with('*') => text.trim_start_matches('*'),
                    Some(text) => text,
                    None => line.rest,
                };
                let more = quoted.unwrap_or_else(|| escape::decode(trim_start(typed)).into_owned());
                match answer {
                    _ if labelled.is_some() && more.is_empty() => {}
                    Some(text) => push(text, &more),
                    None if trim(&more).is_empty() || line.rest == "-" => {}
                    None => *answer = Some(more),
                }
                self.answering = true;
            }
            (Remark::Failed(text) | Remark::Note(text) | Remark::Skipped(text), Some(more)) => {
                push(text, &more)
            }
            _ => return false,
        }
        note.range.end = line.end();
        true
    }
}

/// A note's lines, each with `line_start` (a line end and indentation) before it.
pub fn write(remark: &Remark, line_start: &str) -> String {
    let entry = |label: &str, text: &str| {
        let mut lines = escape::split_lines(text);
        let mut written = format!("{line_start}- {label}");
        written.extend(lines.next().map(|first| format!(" {}", escape::inline(first, Place::Item))));
        for line in lines {
            let gap = if line.is_empty() { "" } else { " " };
            written += &format!("{line_start}  >{gap}{}", escape::line(line, Place::Item));
        }
        written
    };
    match remark {
        Remark::Question { text, answer } => {
            entry("Question (ralph):", text) + &entry(ANSWER, answer.as_deref().unwrap_or_default())
        }
        Remark::Failed(why) => entry("Failed (ralph):", why),
        Remark::Note(hint) => entry("Note (ralph):", hint),
        Remark::Skipped(why) => entry("Skipped (ralph):", why),
        Remark::After(ids) => format!("{line_start}- After (ralph): {}", escape::list(ids)),
    }
}
