//! Finds the tags and status blocks that stand where they can count.

use std::ops::{Range, RangeInclusive};

use super::markdown::{self, Fences, Zone, is_decoration};
use super::status;

/// From `<` to `>`.
const MAX_MARK_BYTES: usize = 200;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TagKind {
    Promise,
    Question,
    Decision,
    Tests,
    Commit,
    Items,
    Status,
}

impl TagKind {
    pub fn name(self) -> &'static str {
        match self {
            Self::Promise => "promise",
            Self::Question => "question",
            Self::Decision => "decision",
            Self::Tests => "tests",
            Self::Commit => "commit",
            Self::Items => "items",
            Self::Status => "RALPH_STATUS",
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Pairing {
    Whole,
    NeverClosed,
    NeverOpened,
}

pub struct Tag<'a> {
    pub kind: TagKind,
    pub attributes: &'a str,
    pub content: &'a str,
    pub pairing: Pairing,
    /// Into [`Found::lines`].
    pub lines: RangeInclusive<usize>,
    /// For a promise that follows a sentence: its line, from the start to the end of the promise.
    pub sentence: Option<&'a str>,
}

pub struct Line<'a> {
    pub text: &'a str,
    /// Whether it has words outside every tag.
    pub prose: bool,
}

#[derive(Default)]
pub struct Found<'a> {
    /// Those that are not blank.
    pub lines: Vec<Line<'a>>,
    pub tags: Vec<Tag<'a>>,
}

/// An opening or closing tag. Offsets are into the whole reply.
struct Mark<'a> {
    kind: TagKind,
    closes: bool,
    attributes: &'a str,
    span: Range<usize>,
}

struct Open<'a> {
    mark: Mark<'a>,
    line: usize,
    line_start: usize,
    /// False in the middle of a sentence, where the agent may only be naming the tag.
    firm: bool,
}

struct Scanner<'a> {
    text: &'a str,
    /// Where the reply's last word or tag ends.
    end: usize,
    open: Option<Open<'a>>,
    found: Found<'a>,
}

pub fn scan(text: &str) -> Found<'_> {
    let end = text.trim_end_matches(is_decoration).len();
    let mut scanner = Scanner { text, end, open: None, found: Found::default() };
    let mut fences = Fences::default();
    let mut status_end = 0;
    let mut next = 0;
    for line in text.split_inclusive(['\n', '\r']) {
        let span = next..next + line.len();
        next = span.end;
        if line.trim().is_empty() {
            continue;
        }
        let zone = fences.enter(line);
        let outside = scanner.open.as_ref().is_none_or(|open| !open.firm);
        let prose = if span.start < status_end || zone == Zone::FenceMark {
            false
        } else if outside && status::opens(line) {
            status_end = scanner.status_block(span.end, zone);
            false
        } else if zone == Zone::Fenced || markdown::is_quote(line) {
            outside
        } else {
            scanner.line(span)
        };
        scanner.found.lines.push(Line { text: line.trim(), prose });
    }
    scanner.abandon();
    scanner.found
}

impl<'a> Scanner<'a> {
    /// Records the block whose fields begin at `start`, and returns its end.
    fn status_block(&mut self, start: usize, zone: Zone) -> usize {
        let rest = &self.text[start..];
        let content = &rest[..status::length(rest)];
        let end = start + content.len();
        // Prompts show the block in a fence, so agents write it in one. Further up it is an example.
        if zone == Zone::Text || self.text[end..].chars().all(|c| is_decoration(c) || c == '~') {
            let first = self.found.lines.len();
            let fields = content.split(['\n', '\r']).filter(|line| !line.trim().is_empty()).count();
            let (kind, lines) = (TagKind::Status, first..=first + fields);
            self.found.tags.push(Tag {
                kind,
                attributes: "",
                content,
                pairing: Pairing::Whole,
                lines,
                sentence: None,
            });
        }
        end
    }

    /// Follows the marks in one line, and says whether it has prose.
    fn line(&mut self, span: Range<usize>) -> bool {
        let line = &self.text[span.clone()];
        let has_words = |text: &str| !text.chars().all(is_decoration);
        let line_end = span.start + line.trim_end_matches(is_decoration).len();
        let code = if line.contains('<') { markdown::code_spans(line) } else { Vec::new() };
        let mut code = code.iter().peekable();
        let mut prose = false;
        let mut first = true;
        let mut seen = span.start;

        for at in memchr::memchr_iter(b'<', line.as_bytes()) {
            let Some(mark) = read_mark(line, at, span.start).filter(|mark| mark.span.start >= seen) else {
                continue;
            };
            while code.next_if(|span| span.end <= at).is_some() {}
            if let Some(quoted) = code.peek().filter(|span| span.start < at) {
                // Backticks may wrap a promise, but then they hold nothing before it.
                let in_promise = self.open.as_ref().is_some_and(|open| {
                    open.mark.kind == TagKind::Promise && open.mark.span.start > span.start + quoted.start
                });
                let wraps = || line[quoted.start..at].chars().rev().all(is_decoration);
                if mark.kind != TagKind::Promise || !(if mark.closes { in_promise } else { wraps() }) {
                    continue;
                }
            }
            let inside = self.open.as_ref().filter(|open| open.firm).map(|open| open.mark.kind);
            let after_words = has_words(&self.text[seen..mark.span.start]);
            prose |= after_words && inside.is_none();
            let starts_line = std::mem::take(&mut first) && !after_words;
            seen = mark.span.end;

            if mark.closes {
                if self.open.as_ref().is_some_and(|open| open.mark.kind == mark.kind) {
                    self.close(&mark, line_end);
                } else if inside.is_none() && (starts_line || seen >= line_end) {
                    self.stray_end(mark.kind);
                }
                continue;
            }
            // An item's text may hold any other tag; elsewhere a tag that starts a line starts afresh.
            let is_content =
                inside.is_some_and(|kind| !starts_line || (kind == TagKind::Items && mark.kind != kind));
            if !is_content {
                self.abandon();
                let firm = !prose
                    || (mark.kind == TagKind::Items && seen >= line_end && !mark.attributes.is_empty());
                self.open = Some(Open { mark, line: self.found.lines.len(), line_start: span.start, firm });
            }
        }
        let inside = self.open.as_ref().is_some_and(|open| open.firm);
        prose || (!inside && has_words(&self.text[seen..span.end]))
    }

    fn close(&mut self, mark: &Mark, line_end: usize) {
        let Some(open) = self.open.take() else { return };
        let mut sentence = None;
        if mark.kind == TagKind::Promise {
            let before = &self.text[open.line_start..open.mark.span.start];
            if !open.firm && mark.span.end >= self.end && markdown::ends_a_sentence(before) {
                sentence = Some(&self.text[open.line_start..mark.span.end]);
            } else if !open.firm || !self.only_tags_follow(mark.span.end, line_end) {
                return;
            }
        }
        self.found.tags.push(Tag {
            kind: mark.kind,
            attributes: open.mark.attributes,
            content: &self.text[open.mark.span.end..mark.span.start],
            pairing: Pairing::Whole,
            lines: open.line..=self.found.lines.len(),
            sentence,
        });
    }

    /// Reports an end whose start is lost, if with it went something that the agent counts on.
    fn stray_end(&mut self, kind: TagKind) {
        if matches!(kind, TagKind::Items | TagKind::Question) {
            let line = self.found.lines.len();
            self.found.tags.push(Tag {
                kind,
                attributes: "",
                content: "",
                pairing: Pairing::NeverOpened,
                lines: line..=line,
                sentence: None,
            });
        }
    }

    fn only_tags_follow(&self, from: usize, line_end: usize) -> bool {
        let rest = self.text[from..line_end.max(from)].trim_start_matches(is_decoration);
        rest.is_empty() || read_mark(rest, 0, 0).is_some_and(|mark| !mark.closes)
    }

    /// Reports an open tag that was plainly meant as one.
    fn abandon(&mut self) {
        if let Some(Open { mark, line, firm: true, .. }) = self.open.take() {
            let (kind, attributes, lines) = (mark.kind, mark.attributes, line..=line);
            self.found.tags.push(Tag {
                kind,
                attributes,
                content: "",
                pairing: Pairing::NeverClosed,
                lines,
                sentence: None,
            });
        }
    }
}

fn read_mark(line: &str, at: usize, line_start: usize) -> Option<Mark<'_>> {
    let rest = line[at..].strip_prefix('<')?;
    let length = memchr::memchr2(b'<', b'>', &rest.as_bytes()[..rest.len().min(MAX_MARK_BYTES)])?;
    let inner = rest[..=length].strip_suffix('>')?.trim();
    let (closes, inner) = inner.strip_prefix('/').map_or((false, inner), |name| (true, name.trim_start()));
    let (name, attributes) = inner.split_once(char::is_whitespace).unwrap_or((inner, ""));
    let kinds = [
        TagKind::Promise,
        TagKind::Question,
        TagKind::Decision,
        TagKind::Tests,
        TagKind::Commit,
        TagKind::Items,
    ];
    let kind = kinds.into_iter().find(|kind| name.eq_ignore_ascii_case(kind.name()))?;
    let start = line_start + at;
    // `<items to="x"/>` holds nothing and needs no end.
    (!attributes.ends_with('/')).then_some(Mark { kind, closes, attributes, span: start..start + length + 2 })
}
