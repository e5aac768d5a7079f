//! Where things are in a markdown tracker, and the text that is read from there on demand.

use std::ops::Range;
use std::sync::OnceLock;

use super::bookkeeping::Bookkeeping;
use super::boxline;
use super::escape::{self, Place};
use super::heading::Scope;
use super::hidden::Hidden;
use super::lines::{Line, is_space, lines, range, strip_words, trim, trim_start};
use super::notes::WrittenNote;
use super::state::WrittenState;

#[derive(Clone, Debug, Default)]
pub struct MarkdownLayout {
    /// A `tracker.md` with Queue headings, as opposed to a plain checklist.
    pub is_queue: bool,
    /// One for each item.
    pub spans: Vec<ItemSpan>,
    /// Empty for a queue tracker.
    pub headings: Vec<Heading>,
    pub shape: Shape,
    /// Found when the first prompt needs it.
    pub prose: OnceLock<Vec<Prose>>,
    pub hidden: Hidden,
    pub bookkeeping: Bookkeeping,
    /// The end of the last item that new ones should follow.
    pub after_last_item: Option<Anchor>,
    /// The last line after which new items would run, outside any block that is left open.
    pub new_items: Option<Anchor>,
    /// In a queue tracker's Dependencies section.
    pub new_dependencies: Option<Anchor>,
    /// The record of what was queued, or else the end of the line that it should follow.
    pub record: Option<Range<usize>>,
    pub new_record: Option<usize>,
}

/// The end of a line, after which a list can start or go on.
#[derive(Clone, Copy, Debug)]
pub struct Anchor {
    pub at: usize,
    /// The marker of the list that ends here.
    pub bullet: Option<char>,
}

#[derive(Clone, Debug, Default)]
pub struct ItemSpan {
    /// The start of the item's line.
    pub start: usize,
    /// The end of the last line indented under it.
    pub end: usize,
    pub has_id: bool,
    /// Its mark, heading or parent keeps it from running unless a person reopens it.
    pub held_back: bool,
    /// The start of the line of the last box indented directly under it.
    pub last_child: Option<usize>,
    pub notes: Vec<WrittenNote>,
    /// Text that is the item's own without being indented under it, such as the section of its heading.
    pub section: Range<usize>,
    /// That text says what the item depends on, even if that is nothing.
    pub states_needs: bool,
    /// It is a task or a part of a phase, and so runs in its turn with or without a number.
    pub takes_a_turn: bool,
    /// For an item that is a heading. Its `end` is then where its next note goes.
    pub task: Option<Box<Task>>,
}

#[derive(Clone, Debug)]
pub struct Heading {
    pub line: usize,
    /// From the start of its line to the next heading of its level or above.
    pub section: Range<usize>,
    /// Without the braces that may follow it.
    pub title: Range<usize>,
    pub braces: Option<Range<usize>>,
    pub scope: Scope,
    pub is_underlined: bool,
    pub parent: Option<usize>,
}

#[derive(Clone, Debug)]
pub struct Task {
    /// The heading's text, without its braces.
    pub title: Range<usize>,
    pub braces: Option<Range<usize>>,
    /// The boxes that have to be ticked: none that is struck through or optional.
    pub steps: Vec<ItemSpan>,
    pub state: WrittenState,
}

/// What a plan turned out to be.
#[derive(Clone, Debug, Default)]
pub struct Shape {
    pub has_tasks: bool,
    pub is_roadmap: bool,
    /// Open boxes that were taken for criteria, and not for work.
    pub open_criteria: usize,
    /// Numbered sections in which no box stands.
    pub boxless_phases: usize,
}

/// A stretch between items, within one heading's own text.
#[derive(Clone, Debug)]
pub struct Prose {
    pub range: Range<usize>,
    /// The nearest heading above it that has items. Only those items are shown it.
    pub audience: Option<usize>,
}

impl ItemSpan {
    /// Where a box that is to follow this item goes.
    pub fn anchor(&self, text: &str) -> Anchor {
        let marker = Line::at(text, self.start).rest.chars().next();
        let bullet = marker.filter(|marker| matches!(marker, '*' | '+')).unwrap_or('-');
        Anchor { at: self.end.max(self.section.end), bullet: self.section.is_empty().then_some(bullet) }
    }
}

impl MarkdownLayout {
    /// The items whose lines lie within this one's text.
    pub fn nested(&self, item: usize) -> Range<usize> {
        let end = self.spans[item].end.max(self.spans[item].section.end);
        item + 1..self.spans.partition_point(|span| span.start < end).max(item + 1)
    }

    pub fn headings_above<'a>(&self, text: &'a str, item: usize) -> Vec<&'a str> {
        let above = self.headings.partition_point(|heading| heading.title.start < self.spans[item].start);
        let own = self.spans[item].task.as_ref().and(self.headings.get(above));
        let mut inner = own.map_or(usize::MAX, |heading| heading.scope.level);
        let mut titles = Vec::new();
        for heading in self.headings[..above].iter().rev() {
            let level = heading.scope.level;
            if (2..inner).contains(&level) {
                inner = level;
                titles.insert(0, &text[heading.title.clone()]);
            }
            if level <= 2 {
                break;
            }
        }
        titles
    }

    pub fn body(&self, text: &str, item: usize) -> String {
        let span = &self.spans[item];
        let mut notes: Vec<&Range<usize>> = self.spans[item..self.nested(item).end]
            .iter()
            .flat_map(|span| &span.notes)
            .map(|n| &n.range)
            .collect();
        notes.sort_by_key(|range| range.start);
        let is_note = |line: &Line| {
            let before = notes.partition_point(|range| range.start < line.start);
            before > 0 && line.start <= notes[before - 1].end
        };
        let of = |range: Range<usize>| lines(&text[..range.end], range.start).filter(|line| !is_note(line));

        if span.task.is_some() {
            let body: Vec<String> =
                of(span.section.clone()).map(|line| self.read(&line, line.text)).collect();
            return body.join("\n").trim_start_matches('\n').trim_end_matches(is_space).into();
        }
        let indented: Vec<Line> = of(span.start..span.end).skip(1).collect();
        let quotes = Line::at(text, span.start).quotes;
        let unquoted =
            indented.iter().map(|line| line.text.splitn(quotes + 1, '>').last().unwrap_or_default());
        let indents = unquoted.clone().filter(|text| !trim(text).is_empty()).map(indentation);
        let shared = indents.reduce(shared_start).unwrap_or_default();
        let dedented = unquoted.map(|text| text.strip_prefix(shared).unwrap_or_default());
        let mut body: Vec<String> =
            indented.iter().zip(dedented).map(|(line, text)| self.read(line, text)).collect();
        if !span.section.is_empty() {
            body.push(String::new());
            body.extend(of(span.section.clone()).map(|line| without_braces(&line).to_owned()));
        }
        body.join("\n").trim_start_matches('\n').trim_end_matches(is_space).into()
    }

    fn read(&self, line: &Line, text: &str) -> String {
        if self.hidden.around(line).is_some() { text.into() } else { escape::read_line(text, Place::Item) }
    }

    pub fn declares(&self, text: &str, phrase: &str) -> bool {
        let is_phrase = |said: &str| {
            let (mut said, mut wanted) = (said.split_whitespace(), phrase.split_whitespace());
            wanted.all(|word| said.next().is_some_and(|said| said.eq_ignore_ascii_case(word)))
                && said.next().is_none()
        };
        let in_item = |line: &Line| {
            let before = self.spans.partition_point(|span| span.start <= line.start);
            line.indent > 1 || (before > 0 && line.start < self.spans[before - 1].end)
        };
        let declares = |line: Line| {
            let said = trim(line.rest).trim_matches(['*', '_', '`']);
            let tagged = strip_words(said, "<promise>").and_then(|inner| {
                let (inner, close) = inner.split_at(inner.rfind('<')?);
                close.eq_ignore_ascii_case("</promise>").then_some(inner)
            });
            is_phrase(tagged.unwrap_or(said))
                && line.quotes == 0
                && !in_item(&line)
                && self.hidden.around(&line).is_none()
        };
        !trim(phrase).is_empty() && lines(text, 0).any(declares)
    }
}

/// Who works on another part of a phase is no business of this one.
fn without_braces<'a>(line: &Line<'a>) -> &'a str {
    match boxline::parse(line.rest).filter(|found| found.braces.is_some()) {
        Some(found) => &line.text[..range(line.text, found.text).end],
        None => line.text,
    }
}

fn indentation(text: &str) -> &str {
    &text[..text.len() - trim_start(text).len()]
}

fn shared_start<'a>(a: &'a str, b: &'a str) -> &'a str {
    &a[..a.chars().zip(b.chars()).take_while(|(a, b)| a == b).map(|(letter, _)| letter.len_utf8()).sum()]
}
