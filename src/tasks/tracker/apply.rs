//! A batch of edits to a markdown tracker.

use std::collections::{BTreeMap, HashSet};

use super::contents::Tracker;
use super::edit::Addition;
use super::escape::{self, Place};
use super::item::{AgentRow, Mark};
use super::layout::{Anchor, MarkdownLayout};
use super::lines::{newline, trim};
use super::plan::{self, TaskDraft};
use super::rewrite::ItemDraft;
use super::splice::Splices;
use super::state::Remark;
use super::{Edit, ids, notes};

/// How edits are worded. The cautious way is for text around which the usual one does not read back.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Style {
    Usual,
    /// Nothing is struck through, and new items go after the last line that is known to be safe.
    Cautious,
}

struct Batch<'a> {
    tracker: &'a Tracker,
    layout: &'a MarkdownLayout,
    drafts: BTreeMap<usize, ItemDraft<'a>>,
    tasks: BTreeMap<usize, TaskDraft<'a>>,
    new_items: Option<Anchor>,
    /// Lines to add to the queue, and to the Dependencies section.
    items: Vec<String>,
    dependencies: Vec<String>,
}

pub fn apply(tracker: &Tracker, layout: &MarkdownLayout, edits: &[Edit], style: Style) -> String {
    let new_items = match style {
        Style::Usual => layout.after_last_item.or(layout.new_items),
        Style::Cautious => layout.new_items,
    };
    let mut batch = Batch {
        tracker,
        layout,
        drafts: BTreeMap::new(),
        tasks: BTreeMap::new(),
        new_items,
        items: vec![],
        dependencies: vec![],
    };
    let mut rows: Vec<AgentRow> = Vec::new();
    for edit in edits {
        if let Edit::AgentRow { agent, item, stage, at } = edit.clone() {
            let row = AgentRow { name: agent, item, stage, heartbeat: at };
            match rows.iter_mut().find(|old| old.name == row.name) {
                Some(old) => *old = row,
                None => rows.push(row),
            }
        } else if let Some(at) = edit.item().and_then(|id| tracker.find(id)) {
            batch.edit(at, edit);
        }
    }
    for (earlier, new) in (0..).zip(tracker.additions(edits)) {
        match plan::new_task(tracker.text(), layout, &new, earlier) {
            Some((anchor, lines)) => {
                batch.new_items = Some(anchor);
                if earlier > 0 {
                    batch.items.push(String::new());
                }
                batch.items.extend(lines);
            }
            None => batch.add(&new),
        }
    }

    let text = tracker.text();
    let mut splices = Splices::default();
    if layout.is_queue {
        let listed = batch.drafts.iter().filter(|&(&at, _)| layout.spans[at].has_id);
        let changes = listed.map(|(&at, draft)| (tracker.items()[at].id.as_str(), draft.state.done));
        layout.bookkeeping.write_completed(text, &changes.collect::<Vec<_>>(), &mut splices);
    }
    layout.bookkeeping.write_rows(text, &rows, &mut splices);
    // Last first: where a parent and its child end together, the child's notes come first.
    for draft in batch.drafts.into_values().rev() {
        draft.write(text, style == Style::Usual, &mut splices);
    }
    batch.tasks.into_values().for_each(|task| task.write(text, &mut splices));
    let record = tracker.queued_after(edits).map(|queued| queued.comment());
    let mut last_lines = None;
    match (record, &layout.record, layout.new_record) {
        (None, ..) => {}
        (Some(comment), Some(old), _) => splices.replace(old.clone(), comment),
        (Some(comment), None, Some(at)) if layout.is_queue => {
            splices.insert(at, [newline(text), &comment].concat())
        }
        (Some(comment), None, at) => last_lines = Some((at.map(|at| Anchor { at, bullet: None }), [comment])),
    }
    insert_lines(text, layout.new_dependencies, &batch.dependencies, &mut splices);
    insert_lines(text, batch.new_items, &batch.items, &mut splices);
    if let Some((anchor, lines)) = last_lines {
        insert_lines(text, anchor, &lines, &mut splices);
    }
    splices.apply(text)
}

/// With no anchor, the top of the file is the one place under no heading and in no fence.
fn insert_lines(text: &str, anchor: Option<Anchor>, lines: &[String], splices: &mut Splices) {
    let newline = newline(text);
    let lines = lines.join(newline);
    match anchor {
        _ if lines.is_empty() => {}
        Some(Anchor { at, bullet: Some(_) }) => splices.insert(at, format!("{newline}{lines}")),
        Some(Anchor { at, bullet: None }) => splices.insert(at, format!("{newline}{newline}{lines}")),
        None if text.is_empty() => splices.insert(0, format!("{lines}{newline}")),
        None => splices.insert(0, format!("{lines}{newline}{newline}")),
    }
}

impl<'a> Batch<'a> {
    fn draft(&mut self, at: usize) -> Option<&mut ItemDraft<'a>> {
        if !self.drafts.contains_key(&at) {
            let in_queue = self.layout.is_queue && !self.tracker.items()[at].is_step;
            self.drafts.insert(at, ItemDraft::new(self.tracker.text(), &self.layout.spans[at], in_queue)?);
        }
        self.drafts.get_mut(&at)
    }

    fn change(&mut self, at: usize, edit: &Edit) {
        let span = &self.layout.spans[at];
        if let Some(task) = &span.task {
            self.tasks.entry(at).or_insert_with(|| TaskDraft::new(span, task)).apply(edit);
        } else if let Some(draft) = self.draft(at) {
            draft.state.apply(edit, draft.in_queue);
        }
    }

    fn edit(&mut self, at: usize, edit: &Edit) {
        match edit {
            Edit::AddDependencies { id, on } => {
                let on = self.tracker.items()[at].lacks(on);
                if !self.list_dependencies(id, &on) {
                    self.change(at, &Edit::AddDependencies { id: id.clone(), on });
                }
            }
            Edit::Tick { .. } | Edit::Reopen { .. } if !self.tracker.items()[at].is_heading => {
                let was_done = self.draft(at).is_some_and(|draft| draft.state.done);
                self.change(at, edit);
                let ticks = matches!(edit, Edit::Tick { .. });
                if ticks != was_done {
                    self.move_steps(at, ticks);
                }
            }
            _ => self.change(at, edit),
        }
    }

    /// Steps that are skipped, or wait for a person, stay as they are.
    fn move_steps(&mut self, at: usize, ticks: bool) {
        let id = String::new();
        let edit = if ticks { Edit::Tick { id } } else { Edit::Reopen { id, hint: None } };
        let mut moved = HashSet::from([at]);
        for step in self.layout.nested(at) {
            let item = &self.tracker.items()[step];
            let follows = item.is_step && item.parent.is_some_and(|parent| moved.contains(&parent));
            if follows && matches!(item.mark, Mark::Open | Mark::Done) {
                moved.insert(step);
                self.change(step, &edit);
            }
        }
    }

    /// False where there is no Dependencies section to write to.
    fn list_dependencies(&mut self, id: &str, on: &[String]) -> bool {
        let listed = self.layout.new_dependencies.is_some() && !on.is_empty();
        if listed {
            self.dependencies.push(format!("- {}: [{}]", escape::token(id), escape::list(on)));
        }
        listed
    }

    fn add(&mut self, new: &Addition) {
        let id = new.id.filter(|id| ids::shape(id).is_some());
        let label = match (id, new.id) {
            (Some(id), _) => format!("{id}: {}", escape::title(new.title, true)),
            (None, Some(word)) => escape::title(&format!("{word}: {}", trim(new.title)), false),
            (None, None) => escape::title(new.title, false),
        };
        let bullet = self.new_items.and_then(|anchor| anchor.bullet).unwrap_or('-');
        let shows_status = self.layout.is_queue && self.layout.bookkeeping.has_table();
        let braces = if shows_status { " {agent: -, status: pending}" } else { "" };
        self.items.push(format!("{bullet} [ ] {}{braces}", trim(&label)));
        let indent = |line: String| if line.is_empty() { line } else { format!("  {line}") };
        self.items.extend(escape::body(new.body, Place::Item).into_iter().map(indent));
        if !new.depends_on.is_empty() && !id.is_some_and(|id| self.list_dependencies(id, &new.depends_on)) {
            self.items.push(notes::write(&Remark::After(new.depends_on.clone()), "  "));
        }
    }
}
