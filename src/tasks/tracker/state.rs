//! One item's progress, and what each edit does to it, in any format.

use serde::{Deserialize, Serialize};

use super::edit::Edit;
use super::item::{Item, Mark, Note};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct WrittenState {
    #[serde(skip)]
    pub done: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub status: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub agent: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub stage: Option<String>,
    #[serde(skip_serializing_if = "is_zero")]
    pub round: u32,
    /// A person reopened it, so it runs although its place or mark would hold it back.
    #[serde(skip)]
    pub reopened: bool,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub notes: Vec<Remark>,
}

fn is_zero(number: &u32) -> bool {
    *number == 0
}

/// Anything that the engine writes under an item.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Remark {
    Question { text: String, answer: Option<String> },
    Failed(String),
    Note(String),
    Skipped(String),
    After(Vec<String>),
}

pub const PENDING: &str = "pending";
pub const BLOCKED: &str = "blocked";
pub const IN_PROGRESS: &str = "in_progress";
pub const WAITING: &str = "waiting";
pub const FAILED: &str = "failed";
pub const SKIPPED: &str = "skipped";
pub const COMPLETED: &str = "completed";

const OPEN: [&str; 8] = [PENDING, BLOCKED, IN_PROGRESS, COMPLETED, "complete", "done", "ready", "todo"];
const DROPPED: [&str; 4] = [SKIPPED, "rejected", "cancelled", "canceled"];

pub fn is_status(word: &str) -> bool {
    OPEN.contains(&word) || DROPPED.contains(&word) || [WAITING, FAILED, "escalated"].contains(&word)
}

impl WrittenState {
    pub fn is(&self, status: &str) -> bool {
        self.status.as_deref() == Some(status)
    }

    /// `None` when nothing here decides it.
    pub fn mark(&self) -> Option<Mark> {
        if self.done {
            return Some(Mark::Done);
        }
        let status = self.status.as_deref().filter(|status| !OPEN.contains(status))?;
        let noted = self.notes.iter().rev().find_map(|note| match (status, note) {
            (FAILED, Remark::Failed(why)) => Some(Mark::Failed(why.clone())),
            (SKIPPED, Remark::Skipped(why)) => Some(Mark::Skipped(why.clone())),
            (WAITING, Remark::Question { text, answer: None }) => Some(Mark::Waiting(text.clone())),
            (WAITING, Remark::Question { .. }) => Some(Mark::Open),
            _ => None,
        });
        let why = format!("marked {status}");
        noted.or(Some(match status {
            FAILED => Mark::Failed(why),
            _ if DROPPED.contains(&status) => Mark::Skipped(why),
            _ => Mark::Waiting(why),
        }))
    }

    /// Copies everything but dependencies into the item.
    pub fn describe(&self, item: &mut Item) {
        if let Some(mark) = self.mark() {
            item.mark = mark;
        }
        item.claimed_by = if self.is(IN_PROGRESS) && !self.done { self.agent.clone() } else { None };
        item.stage = self.stage.clone();
        item.round = self.round;
        let note = |remark: &Remark| match remark.clone() {
            Remark::Question { text, answer } => Some(Note::Question { text, answer }),
            Remark::Failed(why) => Some(Note::Failure(why)),
            Remark::Note(hint) => Some(Note::Hint(hint)),
            Remark::Skipped(_) | Remark::After(_) => None,
        };
        item.notes = self.notes.iter().filter_map(note).collect();
    }

    /// A queue line always shows a status and keeps its questions; others go back to bare.
    pub fn apply(&mut self, edit: &Edit, in_queue: bool) {
        let idle = in_queue.then_some(PENDING);
        match edit {
            Edit::Tick { .. } => self.finish(in_queue),
            Edit::Reopen { hint, .. } => self.reopen(hint.as_deref(), idle),
            Edit::AddDependencies { on, .. } if !on.is_empty() => self.note(Remark::After(on.clone())),
            Edit::Forget { texts, .. } => self.forget(texts, idle),
            // Somebody ticked it meanwhile, and the box outranks whatever we came to say.
            _ if self.done && self.is(IN_PROGRESS) => self.finish(in_queue),
            _ if self.done => {}
            Edit::Claim { agent, stage, .. } => {
                self.rest(Some(IN_PROGRESS));
                self.agent = Some(agent.clone());
                self.stage = Some(stage.clone()).filter(|stage| !stage.is_empty());
            }
            Edit::Release { .. } if self.is(IN_PROGRESS) => self.rest(idle),
            Edit::Skip { reason, .. } => self.stop(SKIPPED, Remark::Skipped, reason),
            Edit::Fail { reason, .. } => self.stop(FAILED, Remark::Failed, reason),
            Edit::Ask { question, .. } => {
                self.rest(Some(WAITING));
                self.note(Remark::Question { text: question.trim().into(), answer: None });
            }
            Edit::Answer { text, .. } => self.answer(text, idle),
            Edit::Note { text, .. } => self.note(Remark::Note(text.trim().into())),
            Edit::Withdraw { question, .. } => self.withdraw(question, idle),
            Edit::ShowBlocked { blocked, .. } if in_queue && (self.is(PENDING) || self.is(BLOCKED)) => {
                self.status = Some(if *blocked { BLOCKED } else { PENDING }.into());
            }
            Edit::SetRound { round, .. } => self.round = *round,
            _ => {}
        }
    }

    fn rest(&mut self, status: Option<&str>) {
        self.status = status.map(String::from);
        self.agent = None;
        self.stage = None;
    }

    fn note(&mut self, remark: Remark) {
        if !self.notes.contains(&remark) {
            self.notes.push(remark);
        }
    }

    fn stop(&mut self, status: &str, remark: fn(String) -> Remark, reason: &str) {
        self.rest(Some(status));
        let remark = remark(reason.trim().into());
        self.notes.retain(|old| std::mem::discriminant(old) != std::mem::discriminant(&remark));
        if !reason.trim().is_empty() {
            self.notes.push(remark);
        }
    }

    fn finish(&mut self, in_queue: bool) {
        if !(self.done && self.is(COMPLETED)) {
            self.rest(in_queue.then_some(COMPLETED));
        }
        self.done = true;
        self.round = 0;
        self.reopened = false;
        self.notes.retain(|note| match note {
            Remark::After(_) => true,
            Remark::Question { .. } => in_queue,
            _ => false,
        });
    }

    fn reopen(&mut self, hint: Option<&str>, idle: Option<&str>) {
        self.rest(idle);
        self.done = false;
        self.round = 0;
        self.reopened = true;
        self.notes.retain(|note| {
            !matches!(note, Remark::Failed(_) | Remark::Skipped(_) | Remark::Question { answer: None, .. })
        });
        if let Some(hint) = hint.map(str::trim).filter(|hint| !hint.is_empty()) {
            self.note(Remark::Note(hint.into()));
        }
    }

    fn forget(&mut self, texts: &[String], idle: Option<&str>) {
        // An answer that was typed into the file leaves the status as it was.
        if self.is(WAITING) && self.mark() == Some(Mark::Open) {
            self.rest(idle);
        }
        self.notes.retain(|note| match note {
            Remark::Question { text, answer: Some(_) } | Remark::Note(text) => !texts.contains(text),
            _ => true,
        });
    }

    fn withdraw(&mut self, question: &str, idle: Option<&str>) {
        if self.mark() == Some(Mark::Waiting(question.into())) {
            self.rest(idle);
        }
        self.notes
            .retain(|note| !matches!(note, Remark::Question { text, answer: None } if text == question));
    }

    fn answer(&mut self, text: &str, idle: Option<&str>) {
        let working = self.is(IN_PROGRESS);
        let text = text.trim();
        match self.notes.iter_mut().rfind(|note| matches!(note, Remark::Question { .. })) {
            Some(Remark::Question { answer: answer @ None, .. }) if !text.is_empty() => {
                *answer = Some(text.into());
                if !working {
                    self.rest(idle);
                }
            }
            _ if working => self.note(Remark::Note(text.into())),
            _ => {
                let round = self.round;
                self.reopen(Some(text), idle);
                self.round = round;
            }
        }
    }
}
