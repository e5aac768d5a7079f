//! As much markdown as a reply needs, a line at a time.
//!
//! A CommonMark parser would take the lines after a tag as one HTML block and miss the fences and
//! quotes in them, which are exactly what has to be seen.

use std::collections::HashMap;
use std::ops::Range;

/// Follows fenced blocks through the lines that it is shown.
#[derive(Debug, Default)]
pub struct Fences {
    open: Option<(char, usize)>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Zone {
    Text,
    FenceMark,
    Fenced,
}

impl Fences {
    pub fn is_open(&self) -> bool {
        self.open.is_some()
    }

    pub fn enter(&mut self, line: &str) -> Zone {
        let line = line.trim();
        if let Some((mark, length)) = self.open {
            if line.len() < length || !line.chars().all(|c| c == mark) {
                return Zone::Fenced;
            }
            self.open = None;
            return Zone::FenceMark;
        }
        let line = without_list_marker(line);
        let Some(mark) = line.chars().next().filter(|c| matches!(c, '`' | '~')) else { return Zone::Text };
        let info = line.trim_start_matches(mark);
        let length = line.len() - info.len();
        if length < 3 || (mark == '`' && info.contains('`')) {
            return Zone::Text;
        }
        self.open = Some((mark, length));
        Zone::FenceMark
    }
}

pub fn without_list_marker(line: &str) -> &str {
    let line = line.trim_start();
    let after_number = line.trim_start_matches(|c: char| c.is_ascii_digit());
    let marks: &[char] = if after_number.len() < line.len() { &['.', ')'] } else { &['-', '*', '+'] };
    after_number
        .strip_prefix(marks)
        .filter(|rest| rest.starts_with([' ', '\t']))
        .map_or(line, str::trim_start)
}

pub fn is_quote(line: &str) -> bool {
    without_list_marker(line).starts_with('>')
}

/// What may surround a tag that stands alone.
pub fn is_decoration(c: char) -> bool {
    c.is_whitespace() || matches!(c, '*' | '_' | '`' | '\u{200b}' | '\u{feff}')
}

/// The line's inline code, in order, backticks included.
pub fn code_spans(line: &str) -> Vec<Range<usize>> {
    let mut runs: Vec<Range<usize>> = Vec::new();
    for at in memchr::memchr_iter(b'`', line.as_bytes()) {
        match runs.last_mut() {
            Some(run) if run.end == at => run.end += 1,
            _ => runs.push(at..at + 1),
        }
    }
    let mut nearest = HashMap::new();
    let mut partners: Vec<_> =
        (0..runs.len()).rev().map(|run| nearest.insert(runs[run].len(), run)).collect();
    partners.reverse();

    let mut spans = Vec::new();
    let mut run = 0;
    while run < runs.len() {
        if let Some(partner) = partners[run] {
            spans.push(runs[run].start..runs[partner].end);
            run = partner;
        }
        run += 1;
    }
    spans
}

pub fn ends_a_sentence(text: &str) -> bool {
    let text = text.trim_end_matches(|c| is_decoration(c) || matches!(c, ')' | '"' | '”' | '\'' | '’'));
    let last_word = text.rsplit([' ', '(']).next().unwrap_or(text).to_lowercase();
    let leads_on = matches!(last_word.as_str(), "e.g." | "i.e." | "viz." | "cf.") || text.ends_with("..");
    text.ends_with(['.', '!', '?', '。', '！', '？']) && !leads_on
}

/// The words, with one space between each.
pub fn squeeze(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}
