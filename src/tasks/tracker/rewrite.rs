//! Between an item's state and its markdown: the box, the strike, the braces and the notes.

use std::ops::Range;

use super::boxline::{self, BoxLine, Tick};
use super::braces;
use super::item::Fields;
use super::layout::ItemSpan;
use super::lines::{Line, newline, offset, range};
use super::notes::{self, WrittenNote};
use super::splice::Splices;
use super::state::{Remark, SKIPPED, WrittenState};

pub fn state(found: &BoxLine, notes: &[WrittenNote], fields: &mut Fields) -> WrittenState {
    let notes = notes.iter().map(|note| note.remark.clone()).collect();
    let mut state = WrittenState { done: found.tick == Tick::Done, notes, ..WrittenState::default() };
    if let Some(inner) = found.braces {
        braces::read(inner, &mut state, fields);
    }
    if found.strike.is_some() && !state.done {
        state.status = Some(SKIPPED.into());
    }
    state
}

/// `old` is the inside of the braces that follow the title now.
pub fn write_braces(
    text: &str,
    title_end: usize,
    old: Option<Range<usize>>,
    state: &WrittenState,
    in_queue: bool,
    splices: &mut Splices,
) {
    let inner = braces::write(old.clone().map(|old| &text[old]), state, in_queue);
    match old {
        Some(old) if inner.is_empty() => splices.replace(title_end..old.end + 1, ""),
        Some(old) => splices.replace(old, inner),
        None if inner.is_empty() => {}
        None => splices.insert(title_end, format!(" {{{inner}}}")),
    }
}

/// Notes that stay are left as they are written. Each new one gets `line_start` before its lines.
pub fn write_notes(span: &ItemSpan, notes: &[Remark], line_start: &str, splices: &mut Splices) {
    let mut notes = notes.iter().peekable();
    for old in &span.notes {
        if notes.next_if_eq(&&old.remark).is_none() {
            splices.replace(old.range.clone(), "");
        }
    }
    for remark in notes {
        splices.insert(span.end, notes::write(remark, line_start));
    }
}

/// A box that edits are being made to.
pub struct ItemDraft<'a> {
    line: Line<'a>,
    found: BoxLine<'a>,
    span: &'a ItemSpan,
    old: WrittenState,
    pub state: WrittenState,
    /// Whether its line always shows a status.
    pub in_queue: bool,
}

impl<'a> ItemDraft<'a> {
    pub fn new(text: &'a str, span: &'a ItemSpan, in_queue: bool) -> Option<Self> {
        let line = Line::at(text, span.start);
        let found = boxline::parse(line.rest)?;
        let old = state(&found, &span.notes, &mut Fields::default());
        Some(Self { line, found, span, state: old.clone(), old, in_queue })
    }

    pub fn write(mut self, text: &str, may_strike: bool, splices: &mut Splices) {
        self.write_box(text, splices);
        self.state.reopened &= self.span.held_back;
        let notes = std::mem::take(&mut self.state.notes);
        self.old.notes.clear();
        if self.state != self.old {
            self.write_strike(text, may_strike, splices);
            self.write_braces(text, splices);
        }
        if !self.span.notes.is_empty() || !notes.is_empty() {
            write_notes(self.span, &notes, &self.note_start(text), splices);
        }
    }

    /// A step of a heading has a tick and nothing else: its task keeps the status and the notes.
    pub fn write_as_step(mut self, text: &str, done: bool, splices: &mut Splices) {
        self.old.notes.clear();
        self.state = WrittenState { done, reopened: self.old.reopened && !done, ..WrittenState::default() };
        self.write_box(text, splices);
        if self.found.braces.is_some() && self.state != self.old {
            self.write_braces(text, splices);
        }
    }

    fn write_box(&self, text: &str, splices: &mut Splices) {
        let mark = match (self.found.tick, self.state.done) {
            (Tick::Open | Tick::Unclear, true) => "x",
            (Tick::Done, false) => " ",
            (Tick::Unclear, false) if self.state.reopened => " ",
            _ => return,
        };
        let old = range(text, self.found.mark);
        // `[x](` would be a link.
        if self.state.done && text[old.end..].starts_with("](") {
            splices.insert(old.end + 1, " ");
        }
        splices.replace(old, mark);
    }

    /// A strike stands in for `status: skipped`, which is then left out of the braces.
    fn write_strike(&mut self, text: &str, may_strike: bool, splices: &mut Splices) {
        let title = self.found.text;
        match (self.found.strike, self.state.is(SKIPPED)) {
            (Some(_), true) => self.state.status = None,
            (Some((open, close)), false) if !self.state.done => {
                // Without the strike between them, the box would take a `*` or a `(` for its own.
                let start = range(text, title).start;
                if text[..start].ends_with(']') && title.replace("~~", "").starts_with(['*', '\\', '(']) {
                    splices.insert(start, " ");
                }
                splices.replace(range(text, open), "");
                splices.replace(range(text, close), "");
            }
            (None, true) if may_strike && !self.in_queue && !title.is_empty() => {
                splices.insert(range(text, title).start, "~~");
                splices.insert(range(text, title).end, "~~");
                self.state.status = None;
            }
            _ => {}
        }
    }

    fn write_braces(&self, text: &str, splices: &mut Splices) {
        let old = self.found.braces.map(|old| range(text, old));
        write_braces(text, range(text, self.found.text).end, old, &self.state, self.in_queue, splices);
    }

    /// A note lines up with the item's last nested box, or it would become that box's note.
    fn note_start(&self, text: &str) -> String {
        let child = self.span.last_child.map(|start| Line::at(text, start));
        let indent = match child {
            Some(child) if child.quotes == self.line.quotes => child.lead().to_owned(),
            _ => {
                let marker = &self.line.rest[..offset(self.line.rest, self.found.mark) - 1];
                format!("{}{:width$}", self.line.lead(), "", width = marker.chars().count().max(2))
            }
        };
        format!("{}{indent}", newline(text))
    }
}
