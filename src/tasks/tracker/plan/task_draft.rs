//! Edits to a task that is a heading.

use crate::tasks::tracker::edit::Edit;
use crate::tasks::tracker::layout::{ItemSpan, Task};
use crate::tasks::tracker::lines::newline;
use crate::tasks::tracker::rewrite::{self, ItemDraft};
use crate::tasks::tracker::splice::Splices;
use crate::tasks::tracker::state::{COMPLETED, WrittenState};

pub struct TaskDraft<'a> {
    span: &'a ItemSpan,
    task: &'a Task,
    state: WrittenState,
    /// It has been reopened from done, so none of its steps stays ticked.
    starts_again: bool,
}

impl<'a> TaskDraft<'a> {
    pub fn new(span: &'a ItemSpan, task: &'a Task) -> Self {
        Self { span, task, state: task.state.clone(), starts_again: false }
    }

    pub fn apply(&mut self, edit: &Edit) {
        let was_done = self.state.done;
        self.state.apply(edit, false);
        self.starts_again |= was_done && !self.state.done;
    }

    pub fn write(mut self, text: &str, splices: &mut Splices) {
        self.state.reopened &= self.span.held_back;
        if self.state.done && self.task.steps.is_empty() {
            self.state.status = Some(COMPLETED.into());
        }
        if self.state == self.task.state && !self.starts_again {
            return;
        }
        let Task { title, braces, steps, .. } = self.task;
        rewrite::write_braces(text, title.end, braces.clone(), &self.state, false, splices);
        rewrite::write_notes(self.span, &self.state.notes, newline(text), splices);
        for step in steps.iter().filter_map(|step| ItemDraft::new(text, step, false)) {
            let done = self.state.done || step.state.done && !self.starts_again;
            step.write_as_step(text, done, splices);
        }
    }
}
