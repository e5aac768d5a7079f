//! Turning a line with a box into an item: its parent, and whether it may run.

use super::{Open, Scan};
use crate::model::diagnostic::{Diagnostic, Result};
use crate::tasks::tracker::boxline::{BoxLine, Label, Tick};
use crate::tasks::tracker::heading::Role;
use crate::tasks::tracker::item::{Item, Mark};
use crate::tasks::tracker::layout::ItemSpan;
use crate::tasks::tracker::lines::Line;
use crate::tasks::tracker::state::{BLOCKED, PENDING};
use crate::tasks::tracker::{braces, fields, ids, rewrite};

const MAX_DEPTH: usize = 100;

impl Scan<'_> {
    pub(super) fn boxed(&mut self, line: &Line, found: &BoxLine) -> Result<()> {
        self.note = None;
        self.fields = Default::default();
        let Label { id, title, parallel } = found.label();
        if !self.counts(line, found, id.as_deref()) {
            return Ok(());
        }
        if self.open.len() == MAX_DEPTH {
            let problem = Diagnostic::error(format!("boxes may be nested at most {MAX_DEPTH} deep"));
            return Err(self.at(line, problem).help("indent this one less"));
        }
        let has_id = id.is_some();
        if self.owner.is_some() && self.open.is_empty() && (has_id || !self.is_announced(line)) {
            self.owner = None;
        }
        let parent = self.parent(id.as_deref());
        let parent_is_done = parent.map(|parent| self.items.list[parent].mark == Mark::Done);
        let mut item = Item {
            id: id.unwrap_or_else(|| ids::generate(&title)),
            title,
            line: line.number,
            parent,
            is_step: !has_id && parent_is_done.is_some_and(|done| !done || found.tick == Tick::Done),
            phase: self.scope.phase,
            parallel,
            ..Item::default()
        };
        let held_back = self.held_back(found, parent);
        let span =
            ItemSpan { start: line.start, has_id, held_back: held_back.is_some(), ..ItemSpan::default() };
        self.read_state(found, held_back, &mut item);
        fields::read_inline(found.text, line.number, &mut item.depends_on);
        self.push(line, item, span)
    }

    /// All that the line itself says. Notes under it are read once they are complete.
    fn read_state(&self, found: &BoxLine, held_back: Option<Mark>, item: &mut Item) {
        let usual = found.braces.and_then(braces::usual_status);
        let says_more = found.strike.is_some() || (found.braces.is_some() && usual.is_none());
        let state = says_more.then(|| rewrite::state(found, &[], item.fields.get_or_insert_default()));
        item.mark = match found.tick {
            Tick::Done => Mark::Done,
            Tick::Unclear => Mark::Waiting(format!("[{}] has no agreed meaning", found.mark)),
            Tick::Open if state.as_ref().is_some_and(|state| state.reopened) => Mark::Open,
            Tick::Open => held_back.unwrap_or_default(),
        };
        if let Some(state) = &state {
            state.describe(item);
        }
        if self.layout.is_queue && !item.is_step && item.mark == Mark::Open {
            let status = state.as_ref().map_or(usual, |state| state.status.as_deref());
            item.shown_blocked =
                status.filter(|&word| word == BLOCKED || word == PENDING).map(|word| word == BLOCKED);
        }
    }

    fn push(&mut self, line: &Line, item: Item, span: ItemSpan) -> Result<()> {
        // A box that holds work of its own cannot be a mere step.
        let mut above = if span.has_id { item.parent } else { None };
        while let Some(step) = above.map(|at| &mut self.items.list[at]).filter(|item| item.is_step) {
            step.is_step = false;
            above = step.parent;
        }
        let index = self.items.list.len();
        self.items.push(item, span.has_id, self.path, &mut self.repeats)?;
        self.layout.spans.push(span);
        match self.open.last() {
            Some(outer) => self.layout.spans[outer.item].last_child = Some(line.start),
            None if self.scope.optional || self.owner.is_some() => {}
            None if self.layout.is_queue && self.scope.role != Role::Queue => {}
            None => self.last_in_queue = Some(index),
        }
        self.open.push(Open { item: index, indent: line.indent, quotes: line.quotes });
        Ok(())
    }

    /// Whether the section that the box is in makes it an item.
    fn counts(&mut self, line: &Line, found: &BoxLine, id: Option<&str>) -> bool {
        match self.scope.role {
            _ if self.scope.ignored => false,
            _ if !self.layout.is_queue => true,
            Role::Queue => true,
            // These may repeat a line of the queue, which then speaks for the item.
            Role::Escalations | Role::Delivered => id.is_none_or(|id| self.items.find(id).is_none()),
            Role::Other | Role::Dependencies => {
                if found.tick != Tick::Done
                    && self.warned.replace(self.section_start) != Some(self.section_start)
                {
                    let message = "this box is not under a Queue heading, so it is not an item";
                    self.warn(
                        line,
                        message,
                        "move it into the queue, or list its heading in the loop's `ignore`",
                    );
                }
                false
            }
        }
    }

    /// Under an item's own heading, a box is a step only in a list that a heading or a colon
    /// introduces. Any other is more likely new work that was added at the end of the file.
    fn is_announced(&self, line: &Line) -> bool {
        let before = self.text[..line.start].trim_end();
        let previous = before.rsplit(['\n', '\r']).next().unwrap_or(before);
        let follows_step = self.items.list.last().is_some_and(|item| item.is_step)
            && self.layout.spans.last().is_some_and(|span| span.end == self.previous_end);
        follows_step || previous.starts_with('#') || previous.trim_end_matches('*').ends_with(':')
    }

    /// `2.1` belongs to the `2` above it however it is indented.
    fn parent(&self, id: Option<&str>) -> Option<usize> {
        let indented_under = self.open.last().map(|open| open.item);
        let Some(id) = id else { return indented_under.or(self.owner.map(|(owner, _)| owner)) };
        let Some((outer, _)) = id.rsplit_once('.') else { return indented_under };
        let list = &self.items.list;
        let mut recent =
            std::iter::successors(list.len().checked_sub(1), |&at| list[at].parent).take(MAX_DEPTH);
        let named = recent.find(|&at| list[at].id.split('~').next() == Some(outer));
        let anywhere = || if self.items.is_repeated(outer) { None } else { self.items.find(outer) };
        named.or(indented_under).or_else(anywhere)
    }

    fn held_back(&self, found: &BoxLine, parent: Option<usize>) -> Option<Mark> {
        let parent = parent.map(|at| &self.items.list[at]);
        if let Some(Item { id, mark: Mark::Skipped(_), .. }) = parent {
            Some(Mark::Skipped(format!("its parent {id} is skipped")))
        } else if self.options.run_optional && (found.optional || self.scope.optional) {
            None
        } else if found.optional || (self.scope.optional && parent.is_none_or(|p| p.mark == Mark::Done)) {
            Some(Mark::Skipped("optional".into()))
        } else if parent.is_some() {
            None
        } else if self.layout.is_queue && self.scope.role == Role::Escalations {
            Some(Mark::Waiting("it is in the escalation queue".into()))
        } else {
            found.text.is_empty().then(|| Mark::Waiting("its box has no text".into()))
        }
    }
}
