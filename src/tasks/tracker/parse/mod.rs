//! One pass over the lines of a markdown tracker.
//!
//! Boxes are found by this scan and not by the markdown parser, which drops many forms that
//! people write (`[]`, `[~]`, a list under `<details>`) without a word.

mod boxes;
mod finish;

use std::path::Path;

use super::contents::{Options, Parsed};
use super::heading::{self, Outline, Role, Scope};
use super::hidden::{Block, Hidden};
use super::item::{Dependency, Items, warn};
use super::layout::{Anchor, Heading, MarkdownLayout};
use super::lines::{Line, lines, range, strip_bullet, trim};
use super::queued::Queued;
use super::{boxline, braces, fields, ids, notes};
use crate::model::diagnostic::{Diagnostic, Result};

struct Scan<'a> {
    path: &'a Path,
    text: &'a str,
    options: &'a Options,
    items: Items,
    layout: MarkdownLayout,
    warnings: Vec<Diagnostic>,
    /// The warnings about repeated ids.
    repeats: Vec<Diagnostic>,
    queued: Queued,
    outline: Outline,
    scope: Scope,
    /// The items that the next indented line could belong to, outermost first.
    open: Vec<Open>,
    /// The last note of the innermost open item, while lines may still add to it.
    note: Option<notes::Reader>,
    fields: fields::Reader,
    /// The item whose own heading we are under, and that heading's level.
    owner: Option<(usize, usize)>,
    /// The last item after which new ones would run.
    last_in_queue: Option<usize>,
    queues_seen: usize,
    /// Dependencies that were listed by id, and so need no guessing.
    links: Vec<(String, Dependency)>,
    previous_end: usize,
    /// The line before, if an underline would make it a heading.
    paragraph: Option<&'a str>,
    /// Where new items and dependencies went before that line.
    earlier_anchors: (Option<Anchor>, Option<Anchor>),
    /// The block or section last warned about, so that each gets one warning.
    warned: Option<usize>,
    section_start: usize,
}

struct Open {
    item: usize,
    indent: usize,
    quotes: usize,
}

pub fn parse(path: &Path, text: &str, options: &Options) -> Result<Parsed> {
    let hidden = Hidden::find(text);
    let is_queue = path.file_name().is_some_and(|name| name == "tracker.md") && has_queue(text, &hidden);
    let expected = memchr::memchr_iter(b'[', text.as_bytes()).count().min(text.len() / 16);
    let items = Items::with_capacity(expected);
    let mut scan = Scan {
        path,
        text,
        options,
        layout: MarkdownLayout {
            is_queue,
            spans: Vec::with_capacity(items.list.capacity()),
            ..MarkdownLayout::default()
        },
        items,
        warnings: Vec::new(),
        repeats: Vec::new(),
        queued: Queued::default(),
        outline: Outline::new(options),
        scope: Scope::default(),
        open: Vec::new(),
        note: None,
        fields: fields::Reader::default(),
        owner: None,
        last_in_queue: None,
        queues_seen: 0,
        links: Vec::new(),
        previous_end: 0,
        paragraph: None,
        earlier_anchors: (None, None),
        warned: None,
        section_start: 0,
    };
    for line in lines(text, 0) {
        if line.is_blank() {
            scan.paragraph = None;
        } else {
            scan.line(&line, &hidden)?;
        }
        scan.previous_end = line.end();
    }
    scan.layout.hidden = hidden;
    scan.finish()
}

fn has_queue(text: &str, hidden: &Hidden) -> bool {
    let is_queue = |(level, title)| heading::role(level, title) == Role::Queue;
    lines(text, 0).any(|line| heading::atx(&line).is_some_and(is_queue) && hidden.around(&line).is_none())
}

impl<'a> Scan<'a> {
    fn line(&mut self, line: &Line<'a>, hidden: &Hidden) -> Result<()> {
        let block = hidden.around(line);
        let found = boxline::parse(line.rest);
        match block {
            Some(block) => {
                self.check_hidden(line, block, found.is_some_and(|f| f.tick != boxline::Tick::Done))?
            }
            None => self.check_conflict(line)?,
        }
        let found = if block.is_none() { found } else { None };
        if line.rest.is_empty() && self.open.last().is_some_and(|open| open.quotes >= line.quotes) {
            return Ok(());
        }
        // A block belongs whole to the item that it began under, or what is added there would fall inside it.
        if !block.is_some_and(|block| block.closed && block.range.start < line.start) {
            self.close_items(line, found.is_some() || line.rest.starts_with('#'));
        }
        let paragraph = self.paragraph.take();
        match (found, self.open.last()) {
            (Some(found), _) => self.boxed(line, &found)?,
            (None, Some(open)) => self.indented(line, open.item, block),
            (None, None) if block.is_some() => {}
            (None, None) => self.outside(line, paragraph)?,
        }
        for open in &self.open {
            self.layout.spans[open.item].end = line.end();
        }
        if block.is_none_or(|block| block.closed) && !hidden.is_left_open_by(line) {
            self.move_anchors(line);
        }
        Ok(())
    }

    fn check_conflict(&self, line: &Line) -> Result<()> {
        // Git puts one space before its label. With more, this is a line in a deep quote.
        let is_label = |text: &str| text.is_empty() || text.starts_with(' ') && !text.starts_with("  ");
        let is_marker = |marker| line.text.strip_prefix(marker).is_some_and(is_label);
        if is_marker("<<<<<<<") || is_marker(">>>>>>>") {
            return Err(self
                .at(line, Diagnostic::error("the tracker holds a merge conflict"))
                .help("keep the lines that you want, and delete the <<<<<<<, ======= and >>>>>>> lines"));
        }
        Ok(())
    }

    fn check_hidden(&mut self, line: &Line, block: &Block, is_open_box: bool) -> Result<()> {
        // An item that is added above such a block would take it in, and bring this line to light.
        let is_loose = !block.closed
            && block.indented
            && self.open.is_empty()
            && line.margin < 2
            && block.range.start < line.start;
        if !is_open_box && !is_loose {
            return Ok(());
        }
        let name = block.name();
        if !block.closed {
            let message = format!("this {name} is never closed, so it hides line {}", line.number);
            let opener = block.range.start..block.range.start + 3;
            let problem = Diagnostic::error(message).at(self.path, self.text, opener);
            return Err(problem.help(format!("close it with {}", block.closer)));
        }
        if !self.scope.ignored && self.warned.replace(block.range.start) != Some(block.range.start) {
            self.warn(
                line,
                &format!("this box is in a {name}, so it is not an item"),
                "move it out if it is work",
            );
        }
        Ok(())
    }

    /// One stray space does not nest a box or a heading.
    fn close_items(&mut self, line: &Line, is_structure: bool) {
        while let Some(open) = self.open.last() {
            let column = if open.quotes == 0 { line.margin } else { line.indent };
            if line.quotes >= open.quotes && column > open.indent + usize::from(is_structure) {
                break;
            }
            self.open.pop();
            self.note = None;
            self.fields = Default::default();
        }
    }

    fn indented(&mut self, line: &Line, item: usize, block: Option<&Block>) {
        let notes = &mut self.layout.spans[item].notes;
        let may_begin =
            block.is_none_or(|block| !block.closed) && line.quotes == self.open[self.open.len() - 1].quotes;
        if may_begin && let Some((reader, note)) = notes::Reader::begin(line, self.previous_end) {
            self.note = Some(reader);
            return notes.push(note);
        }
        if let (Some(reader), Some(note)) = (&mut self.note, notes.last_mut())
            && reader.take(line, note)
        {
            return;
        }
        self.note = None;
        if block.is_none() {
            self.read_fields(line, item);
            self.check_lookalike(line);
        }
    }

    fn read_fields(&mut self, line: &Line, item: usize) {
        let item = &mut self.items.list[item];
        self.fields.read(line, item.fields.get_or_insert_default(), &mut item.depends_on);
    }

    fn outside(&mut self, line: &Line<'a>, paragraph: Option<&'a str>) -> Result<()> {
        self.check_lookalike(line);
        let setext = || heading::underline(line).zip(paragraph);
        if let Some((level, title)) = heading::atx(line).or_else(setext) {
            if heading::atx(line).is_none() {
                (self.layout.new_items, self.layout.new_dependencies) = self.earlier_anchors;
            }
            self.heading(line, level, title);
        } else if self.queued.read_comment(line.rest).map_err(|problem| self.at(line, problem))? {
            self.layout.record.get_or_insert(range(self.text, line.rest));
        } else if self.scope.role == Role::Dependencies && self.owner.is_none() {
            self.dependency_line(line);
        } else if strip_bullet(line.rest).is_none() && !line.rest.starts_with(['-', '<', '|']) {
            self.paragraph = if line.indent < 4 && line.quotes == 0 { Some(line.rest) } else { None };
            self.earlier_anchors = (self.layout.new_items, self.layout.new_dependencies);
        }
        self.layout.bookkeeping.read(self.text, line);
        if let Some((owner, _)) = self.owner {
            self.read_fields(line, owner);
        }
        Ok(())
    }

    fn heading(&mut self, line: &Line, level: usize, written: &str) {
        let braces = braces::split(written);
        let title = braces.map_or(written, |(title, _)| title);
        self.owner = self.owner.filter(|&(_, own_level)| level > own_level);
        if let (Some(item), Some(span)) = (self.items.list.last(), self.layout.spans.last_mut())
            && span.has_id
            && self.text[span.end..line.start].trim_end().is_empty()
            && ids::leading(title).is_some_and(|leading| item.id.split('~').next() == Some(leading.id))
        {
            // The heading is the item's own, and says nothing about the boxes that follow.
            span.section = line.start..line.end();
            self.owner = Some((self.items.list.len() - 1, level));
        }
        if self.owner.is_some() {
            return;
        }
        self.scope = self.outline.enter(level, title);
        self.section_start = line.start;
        if !self.layout.is_queue {
            let title = range(self.text, title);
            let start = self.text[..title.start].rfind(['\n', '\r']).map_or(0, |at| at + 1);
            self.layout.headings.push(Heading {
                line: line.number,
                section: start..start,
                title,
                braces: braces.map(|(_, inner)| range(self.text, inner)),
                scope: self.scope,
                is_underlined: start < line.start,
                parent: None,
            });
        }
        if self.layout.is_queue && level == 2 && self.scope.role == Role::Queue {
            self.queues_seen += 1;
            self.layout.new_record.get_or_insert(line.end());
        }
    }

    /// `- TC-5: [TC-3, TC-4]`, or the same with only ids and no brackets.
    fn dependency_line(&mut self, line: &Line) {
        let entry = if self.scope.ignored { None } else { strip_bullet(line.rest) };
        let Some((id, list)) = entry.and_then(|entry| entry.split_once(':')) else { return };
        let bracketed = trim(list).strip_prefix('[').and_then(|list| Some(list.split_once(']')?.0));
        let mut found = Vec::new();
        for entry in bracketed.unwrap_or(list).split(',').map(|entry| trim(entry).trim_matches(['`', '"'])) {
            match bracketed {
                None if ids::mention(entry).is_none() => return,
                _ if entry.contains(char::is_whitespace) => fields::read_list(entry, line.number, &mut found),
                _ => found.extend(braces::value(entry).map(|id| Dependency { id, line: line.number })),
            }
        }
        let id = super::escape::decode(trim(id).trim_matches(['*', '`']));
        self.links.extend(found.into_iter().map(|dependency| (id.to_string(), dependency)));
    }

    fn move_anchors(&mut self, line: &Line) {
        if let Some((owner, _)) = self.owner {
            self.layout.spans[owner].section.end = line.end();
        }
        let here = || {
            let bullet = if line.text.starts_with("- ") { line.text.chars().next() } else { None };
            Some(Anchor { at: line.end(), bullet })
        };
        let is_rule = || heading::underline(line).is_some();
        if self.scope.ignored || self.scope.optional {
            return;
        }
        match (self.layout.is_queue, self.scope.role) {
            (false, _) => self.layout.new_items = here(),
            (true, Role::Queue) if self.queues_seen == 1 && !is_rule() => self.layout.new_items = here(),
            (true, Role::Dependencies) if !is_rule() => self.layout.new_dependencies = here(),
            _ => {}
        }
    }

    fn check_lookalike(&mut self, line: &Line) {
        if line.rest.starts_with('\u{1b}') {
            let message = "this line begins with a terminal's colour code, so it is no box and no heading";
            self.warn(line, message, "delete the code, or copy the text again without colours");
        } else if !self.scope.ignored && boxline::looks_open(line.rest) {
            self.warn(
                line,
                "this looks like a box, but is not an item",
                "if it is work, write `- [ ] title`",
            );
        }
    }

    fn warn(&mut self, line: &Line, message: &str, help: &str) {
        let path = self.path;
        warn(&mut self.warnings, || Diagnostic::warning(message).at_line(path, line.number).help(help));
    }

    fn at(&self, line: &Line, problem: Diagnostic) -> Diagnostic {
        problem.at(self.path, self.text, line.start..line.end())
    }
}
