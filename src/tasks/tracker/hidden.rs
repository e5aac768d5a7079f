//! Code fences and HTML comments: the places where a box is only text.

use std::borrow::Cow;
use std::ops::Range;

use memchr::memmem;
use pulldown_cmark::{CodeBlockKind, Event, Parser, Tag, TagEnd};

use super::lines::{Line, is_space, lines, trim};

/// Each block with others inside it costs one more reading of the file.
const MAX_NESTED: usize = 200;

#[derive(Clone, Debug)]
pub struct Block {
    pub range: Range<usize>,
    /// The fence, or `-->`.
    pub closer: String,
    pub closed: bool,
    /// Its first line is indented.
    pub indented: bool,
}

impl Block {
    fn new(text: &str, range: Range<usize>, closer: &str, closed: bool) -> Self {
        let line_start = text[..range.start].rfind(['\n', '\r']).map_or(0, |at| at + 1);
        Self { range, closer: closer.into(), closed, indented: text[line_start..].starts_with(is_space) }
    }

    pub fn name(&self) -> &'static str {
        if self.closer == "-->" { "comment" } else { "code fence" }
    }
}

/// In file order. Indented code is not among them: people indent boxes by accident.
#[derive(Clone, Debug, Default)]
pub struct Hidden(Vec<Block>);

impl Hidden {
    /// Markdown would end a fence at the end of the first one inside it. Its author meant them to nest, so the
    /// inner ones are blanked out and the text is read again.
    pub fn find(text: &str) -> Self {
        let mut text = Cow::Borrowed(text);
        let mut found = Self::as_markdown(&text);
        let mut from = 0;
        for _ in 0..MAX_NESTED {
            let Some(block) = found.0.iter().find(|block| !block.closed && block.range.start >= from) else {
                break;
            };
            from = block.range.start + 1;
            if let Some(inner) = inner_fences(&text, block) {
                inner.into_iter().for_each(|at| text.to_mut().replace_range(at..at + 1, "."));
                found = Self::as_markdown(&text);
            }
        }
        found
    }

    fn as_markdown(text: &str) -> Self {
        let Some(part) = part_that_may_hide(text) else { return Self::default() };
        let found = Self::find_in(text, part.clone());
        let runs_on = part.end < text.len()
            && found.last().is_some_and(|block| block.range.end == part.end && !block.closed);
        if runs_on { Self::find_in(text, part.start..text.len()) } else { found }
    }

    fn find_in(text: &str, part: Range<usize>) -> Self {
        let (mut blocks, mut text_end) = (Vec::<Block>::new(), 0);
        for (event, range) in Parser::new(&plain_spaces(&text[part.clone()])).into_offset_iter() {
            let range = part.start + range.start..part.start + range.end;
            match event {
                Event::Start(Tag::CodeBlock(CodeBlockKind::Fenced(_))) => blocks.extend(fence(text, range)),
                Event::Start(Tag::HtmlBlock) => comments(text, range, &mut blocks),
                Event::Text(_) => text_end = range.end,
                // What looks like a closing fence is content if it is indented too far, or quoted.
                Event::End(TagEnd::CodeBlock)
                    if text.get(text_end..range.end).is_some_and(|rest| rest.trim().is_empty()) =>
                {
                    if let Some(block) = blocks.last_mut().filter(|block| block.range == range) {
                        block.closed = false;
                    }
                }
                _ => {}
            }
        }
        Self(blocks)
    }

    /// The block that the line's content lies in. A fence's first line lies in it too.
    pub fn around(&self, line: &Line) -> Option<&Block> {
        let content = line.end() - line.rest.len();
        let next = self.0.partition_point(|block| block.range.end <= content);
        self.0.get(next).filter(|block| block.range.start <= content)
    }

    /// Whether the line ends in a block that is never closed, such as a comment that begins in mid-line.
    pub fn is_left_open_by(&self, line: &Line) -> bool {
        let next = self.0.partition_point(|block| block.range.end < line.end());
        self.0.get(next).is_some_and(|block| !block.closed && block.range.start < line.end())
    }

    pub fn begins_in(&self, range: &Range<usize>) -> bool {
        let next = self.0.partition_point(|block| block.range.start < range.start);
        self.0.get(next).is_some_and(|block| block.range.start < range.end)
    }

    pub fn closed(&self) -> impl Iterator<Item = &Range<usize>> {
        self.0.iter().filter(|block| block.closed).map(|block| &block.range)
    }

    pub fn last(&self) -> Option<&Block> {
        self.0.last()
    }
}

/// Only fences and comments of several lines need the markdown parser. This is the stretch that
/// holds them, widened to unindented boxes, where no earlier list can matter.
fn part_that_may_hide(text: &str) -> Option<Range<usize>> {
    let bytes = text.as_bytes();
    let mut checked = 0;
    let spans_lines = |&at: &usize| {
        at >= checked && {
            let line = Line::at(text, at);
            checked = line.end();
            line.text.rfind("-->") < line.text.rfind("<!--")
        }
    };
    let comments = memmem::find_iter(bytes, "<!--").filter(spans_lines);
    let openers = memmem::find_iter(bytes, "```").chain(memmem::find_iter(bytes, "~~~")).chain(comments);
    let (first, last) = openers.map(|at| (at, at)).reduce(|a, b| (a.0.min(b.0), a.1.max(b.1)))?;
    let start = memmem::rfind(&bytes[..first], b"\n- [").map_or(0, |at| at + 1);
    Some(start..memmem::find(&bytes[last..], b"\n- [").map_or(text.len(), |at| last + at + 1))
}

/// The same offsets, with the spaces and line ends that the markdown parser does not know.
fn plain_spaces(text: &str) -> Cow<'_, str> {
    let has_lone_cr = memchr::memchr_iter(b'\r', text.as_bytes()).any(|at| !text[at..].starts_with("\r\n"));
    let mut text = Cow::Borrowed(text);
    if has_lone_cr {
        text =
            text.split("\r\n").map(|part| part.replace('\r', "\n")).collect::<Vec<_>>().join("\r\n").into();
    }
    if let Some(rest) = text.strip_prefix('\u{feff}') {
        text = format!("\n\n\n{rest}").into();
    }
    if memmem::find(text.as_bytes(), "\u{a0}".as_bytes()).is_some() {
        text = text.replace('\u{a0}', "  ").into();
    }
    text
}

fn fence(text: &str, range: Range<usize>) -> Option<Block> {
    let mut inside = lines(text.get(range.clone())?, 0);
    let opener = inside.next()?.rest;
    let letter = opener.chars().next()?;
    let closer = &opener[..opener.len() - opener.trim_start_matches(letter).len()];
    let (mut closed, mut reopened) = (false, false);
    for line in inside {
        let after = line.rest.strip_prefix(closer).map(|after| trim(after.trim_start_matches(letter)));
        closed = after == Some("");
        // The end of a later block has closed this one, whose own end is missing.
        reopened |= after.is_some() && !closed && line.quotes == 0;
    }
    Some(Block::new(text, range, closer, closed && !reopened))
}

/// Where the fences inside a block begin, if each one that names a language has an end, and so has the block.
fn inner_fences(text: &str, block: &Block) -> Option<Vec<usize>> {
    let letter = block.closer.chars().next().filter(|letter| *letter != '-')?;
    let (mut inner, mut depth) = (Vec::new(), 1);
    for line in lines(text, block.range.start).skip(1).filter(|line| line.quotes == 0) {
        let Some(after) = line.rest.strip_prefix(&block.closer) else { continue };
        match trim(after.trim_start_matches(letter)) {
            "" if depth == 1 => return (!inner.is_empty()).then_some(inner),
            "" => depth -= 1,
            language if !language.contains(letter) => depth += 1,
            _ => {}
        }
        inner.push(line.end() - line.rest.len());
    }
    None
}

fn comments(text: &str, within: Range<usize>, blocks: &mut Vec<Block>) {
    let mut from = within.start;
    while let Some(start) = text.get(from..within.end).and_then(|html| html.find("<!--")).map(|at| from + at)
    {
        let end = text[start + 2..within.end].find("-->").map(|at| start + at + 5);
        from = end.unwrap_or(within.end);
        let mut later_lines = lines(&text[start..from], 0).skip(1).peekable();
        if end.is_none() || later_lines.peek().is_some() {
            let closed = end.is_some() && !later_lines.any(|line| line.rest.starts_with("<!--"));
            blocks.push(Block::new(text, start..from, "-->", closed));
        }
    }
}
