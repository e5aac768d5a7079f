//! One task's progress: the store's own status, and ralph's record of what a status cannot say.

use serde::{Deserialize, Serialize};

use super::statuses::{Meaning, Statuses};
use crate::model::diagnostic::{Diagnostic, Result};
use crate::tasks::tracker::edit::Edit;
use crate::tasks::tracker::item::{Item, Mark};
use crate::tasks::tracker::queued::{self, VERSION};
use crate::tasks::tracker::state::{FAILED, IN_PROGRESS, Remark, SKIPPED, WAITING, WrittenState};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Record {
    version: u64,
    /// The status from before the claim, which goes back when the claim does.
    #[serde(skip_serializing_if = "Option::is_none")]
    was: Option<String>,
    /// A person reopened it, although something outside it holds it back.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    run: bool,
    #[serde(flatten)]
    state: WrittenState,
    /// Only in the record of a whole list.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub queued: String,
}

impl Record {
    pub fn parse(json: &str) -> Result<Self> {
        let written: Option<serde_json::Value> = serde_json::from_str(json).ok();
        queued::check_version(written.and_then(|record| record["version"].as_u64()).unwrap_or(0))?;
        let read: Option<Self> = serde_json::from_str(json).map_err(|_| {
            Diagnostic::error("\"ralph\" must be as ralph wrote it").help("delete it to start afresh")
        })?;
        Ok(read.unwrap_or_default())
    }

    pub fn of_queue(queued: String) -> Self {
        Self { queued, ..Self::default() }
    }

    /// `None` when there is nothing to keep.
    pub fn to_json(&self) -> Option<String> {
        let state = WrittenState { done: false, reopened: false, ..self.state.clone() };
        let kept = Self { version: 0, state, ..self.clone() };
        if kept == Self::default() {
            return None;
        }
        serde_json::to_string(&Self { version: VERSION, ..kept }).ok()
    }

    /// The dependencies that ralph added.
    pub fn after(&self) -> impl Iterator<Item = &String> {
        self.state.notes.iter().flat_map(|remark| match remark {
            Remark::After(ids) => &ids[..],
            _ => &[],
        })
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Progress {
    /// As the store has it; empty if it has none.
    pub status: String,
    pub record: Record,
    /// What the task is in place of open, on account of its parent or of a task that is not in this run.
    pub hold: Option<Mark>,
}

impl Progress {
    pub fn new(status: String, mut record: Record, statuses: &Statuses) -> Self {
        let meaning = statuses.meaning(&status);
        record.state.done = meaning == Meaning::Done;
        record.state.reopened = record.run;
        // Where a skip is a status, a person takes it back by changing the status.
        if statuses.dropped.is_some() && meaning != Meaning::Dropped && record.state.is(SKIPPED) {
            record.state.status = None;
        }
        Self { status, record, hold: None }
    }

    pub fn is_done(&self) -> bool {
        self.record.state.done
    }

    /// Copies everything but dependencies into the item.
    pub fn describe(&self, item: &mut Item, statuses: &Statuses) {
        self.record.state.describe(item);
        let why = || format!("its status is {}", self.status);
        match (statuses.meaning(&self.status), &item.mark, &self.hold) {
            (Meaning::Dropped, Mark::Skipped(_), _) => {}
            (Meaning::Dropped, ..) => item.mark = Mark::Skipped(why()),
            (Meaning::Held, Mark::Open, Some(moot @ Mark::Skipped(_))) => item.mark = moot.clone(),
            (Meaning::Held, Mark::Open, _) => item.mark = Mark::Waiting(why()),
            (Meaning::Open, Mark::Open, Some(hold)) if !self.record.run => item.mark = hold.clone(),
            _ => {}
        }
    }

    pub fn apply(&mut self, edit: &Edit, statuses: &Statuses) {
        let Record { was, run, state, .. } = &mut self.record;
        state.apply(edit, false);
        *run = state.reopened && self.hold.is_some();

        if !state.is(IN_PROGRESS)
            && let Some(earlier) = was.take()
            && statuses.is_working(&self.status)
        {
            self.status = earlier;
        }
        let meaning = statuses.meaning(&self.status);
        let reopens = match edit {
            Edit::Reopen { .. } | Edit::Answer { .. } => true,
            Edit::Fail { .. } | Edit::Ask { .. } => state.is(FAILED) || state.is(WAITING),
            _ => false,
        };
        if state.done {
            if meaning != Meaning::Done {
                self.status = statuses.done.clone();
            }
        } else if reopens && meaning != Meaning::Open {
            self.status = statuses.open.clone();
        } else if let (Edit::Skip { .. }, Some(dropped)) = (edit, &statuses.dropped)
            && meaning != Meaning::Dropped
        {
            self.status = dropped.clone();
        } else if let (Edit::Claim { .. }, Some(working)) = (edit, &statuses.working)
            && meaning == Meaning::Open
            && !self.status.is_empty()
            && !statuses.is_working(&self.status)
        {
            *was = Some(std::mem::replace(&mut self.status, working.clone()));
        }
    }
}
