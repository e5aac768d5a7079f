//! Turns what happened to an item into edits of the files that record it.

use std::collections::HashSet;

use chrono::{DateTime, SecondsFormat, Utc};

use super::nodes::Board;
use super::{Entry, LoopMemory, turns};
use crate::model::item::{Heard, Key, NewItem, State};
use crate::model::verdict::Verdict;
use crate::tasks::tracker::Edit;

#[derive(Clone, Debug, PartialEq)]
pub enum Change {
    /// Show that `agent` works on the item. `takes_over` is the claim that its line showed when it was picked.
    Show {
        key: Key,
        agent: String,
        stage: String,
        takes_over: Option<String>,
    },
    /// The agent has gone on to something else, though the item may still wait to land.
    Idle {
        key: Key,
        agent: String,
    },
    Release {
        key: Key,
    },
    /// Take back a tick that the gate does not bear out.
    Untick {
        key: Key,
    },
    Settle {
        key: Key,
        verdict: Verdict,
    },
    /// Makes `changes` only while the item's text has this digest and no note is unheard, and
    /// otherwise leaves the item open.
    ForText {
        key: Key,
        text: u64,
        heard: Option<Heard>,
        changes: Vec<Change>,
    },
    /// Follows an item's tick, and leaves open the steps that its agent was not `shown`.
    SpareSteps {
        key: Key,
        shown: HashSet<String>,
    },
    Reopen {
        key: Key,
        hint: Option<String>,
    },
    Answer {
        key: Key,
        text: String,
    },
    /// The item no longer waits in its pull request.
    EndWait {
        key: Key,
    },
    Note {
        key: Key,
        text: String,
    },
    /// Remove the answers and hints that have been acted on.
    Forget {
        key: Key,
        texts: Vec<String>,
    },
    /// A launch has been given the answer to its loop's question. `looked`: it began with no
    /// open item, so its prompt has looked upstream for new ones.
    Heard {
        loop_key: String,
        looked: bool,
    },
    Add {
        loop_key: String,
        items: Vec<NewItem>,
        after: Vec<String>,
    },
}

/// The edits for one loop's files.
#[derive(Clone, Default)]
pub struct LoopEdits {
    pub edits: Vec<Edit>,
    /// Id, title and body of sections to append to the first data file.
    pub sections: Vec<(String, String, String)>,
    pub memory: Option<LoopMemory>,
    pub(super) last_number: Option<u64>,
}

impl LoopEdits {
    pub fn is_blank(&self) -> bool {
        self.edits.is_empty() && self.sections.is_empty() && self.memory.is_none()
    }

    fn reopens(&self, item: &str) -> bool {
        self.edits.iter().any(|edit| matches!(edit, Edit::Reopen { id, .. } if id == item))
    }

    pub fn adds_items(&self) -> bool {
        self.edits.iter().any(|edit| matches!(edit, Edit::Add { .. }))
    }
}

/// New items, each with the item that led to it.
pub type Added = Vec<(Option<Key>, Key)>;

pub struct EditPlan<'a> {
    pub(super) board: &'a Board,
    /// One for each loop.
    pub loop_edits: Vec<LoopEdits>,
    pub added: Added,
}

impl<'a> EditPlan<'a> {
    pub fn new(board: &'a Board) -> Self {
        Self { board, loop_edits: vec![LoopEdits::default(); board.loops.len()], added: Vec::new() }
    }

    pub fn apply(&mut self, change: &Change, now: DateTime<Utc>) {
        let at = || now.to_rfc3339_opts(SecondsFormat::Secs, true);
        match change {
            Change::Show { key, agent, stage, takes_over } => {
                self.show(key, agent, stage, takes_over.as_deref(), at())
            }
            Change::Idle { key, agent } => {
                let row = Edit::AgentRow { agent: agent.clone(), item: None, stage: "idle".into(), at: at() };
                self.edit(key, |_| row);
            }
            Change::Release { key } => self.edit(key, |id| Edit::Release { id }),
            Change::Untick { key } => {
                if self.board.entry(key).is_some_and(|entry| entry.state() == State::Done) {
                    self.edit(key, |id| Edit::Reopen { id, hint: None });
                }
            }
            Change::Settle { key, verdict } => self.settle(key, verdict),
            Change::ForText { key, text, heard, changes } => {
                let has_news = |entry: Entry<'_>| {
                    entry.text_digest() != *text || !entry.unheard(heard.as_ref()).is_empty()
                };
                if self.board.entry(key).is_some_and(has_news) {
                    return self.edit(key, |id| Edit::Release { id });
                }
                changes.iter().for_each(|change| self.apply(change, now));
            }
            Change::SpareSteps { key, shown } => {
                let steps = self.board.entry(key).into_iter().flat_map(|entry| entry.open_steps());
                for step in steps.filter(|step| !shown.contains(step.title())) {
                    self.edit(&step.key(), |id| Edit::Reopen { id, hint: None });
                }
            }
            Change::Reopen { key, .. } if key.is_whole_loop() => {
                self.memory(&key.loop_key, |memory| {
                    *memory =
                        LoopMemory { queued: std::mem::take(&mut memory.queued), ..LoopMemory::default() }
                });
            }
            Change::Reopen { key, hint } => self.edit(key, |id| Edit::Reopen { id, hint: hint.clone() }),
            Change::Answer { key, text } if key.is_whole_loop() => {
                self.memory(&key.loop_key, |memory| memory.answer = Some(text.clone()));
            }
            Change::Answer { key, text } => self.edit(key, |id| Edit::Answer { id, text: text.clone() }),
            Change::EndWait { key } => {
                let entry = self.board.entry(key).filter(|entry| entry.pull_request().is_some());
                if let Some(question) = entry.and_then(|entry| entry.unanswered()) {
                    self.edit(key, |id| Edit::Withdraw { id, question: question.into() });
                }
            }
            Change::Note { key, text } => self.edit(key, |id| Edit::Note { id, text: text.clone() }),
            Change::Forget { key, texts } => self.edit(key, |id| Edit::Forget { id, texts: texts.clone() }),
            Change::Heard { loop_key, looked } => {
                self.catch_up(loop_key, |items| *looked && items > 0);
                self.memory(loop_key, |memory| (memory.question, memory.answer) = (None, None));
            }
            Change::Add { loop_key, items, after } => {
                if let Some(index) = self.board.flow.position(loop_key) {
                    self.add(index, None, items, after, |_| false);
                }
            }
        }
    }

    fn edit(&mut self, key: &Key, edit: impl FnOnce(String) -> Edit) {
        if !key.is_whole_loop()
            && let Some(index) = self.board.flow.position(&key.loop_key)
        {
            self.loop_edits[index].edits.push(edit(key.id().to_owned()));
        }
    }

    pub(super) fn memory(&mut self, loop_key: &str, change: impl FnOnce(&mut LoopMemory)) {
        if let Some(index) = self.board.flow.position(loop_key) {
            let stored = &self.board.snapshots[index].memory;
            change(self.loop_edits[index].memory.get_or_insert_with(|| stored.clone()));
        }
    }

    /// Notes that a loop has seen all that is upstream, if `is_due` says so of its number of items.
    fn catch_up(&mut self, loop_key: &str, is_due: impl FnOnce(usize) -> bool) {
        let board = self.board;
        if let Some(index) =
            board.flow.position(loop_key).filter(|&index| is_due(board.loops[index].counts.total))
        {
            self.memory(loop_key, |memory| memory.seen = Some(turns::upstream(board, index)));
        }
    }

    fn show(&mut self, key: &Key, agent: &str, stage: &str, takes_over: Option<&str>, at: String) {
        let Some(entry) = self.board.entry(key) else { return };
        if !entry.is_unsettled() && !self.loop_edits[entry.loop_index()].reopens(key.id()) {
            return;
        }
        let (mut in_row, mut in_line) = (stage.to_owned(), stage.to_owned());
        if entry.spec().shares_tracker() {
            // The prompt keeps its own stage in the row, and its agents claim items themselves.
            if entry.claimed_by() == Some(agent)
                || entry.claimed_by().is_some_and(|by| Some(by) != takes_over)
            {
                return;
            }
            in_row = self.board.stage_left_at(key).unwrap_or(in_row);
            in_line = String::new();
        }
        self.edit(key, |id| Edit::Claim { id, agent: agent.into(), stage: in_line });
        self.edit(key, |id| Edit::AgentRow { agent: agent.into(), item: Some(id), stage: in_row, at });
    }

    fn settle(&mut self, key: &Key, verdict: &Verdict) {
        if key.is_whole_loop() {
            let question =
                if let Verdict::Waiting { question } = verdict { Some(question.to_string()) } else { None };
            // A queue with items may have been filled before the latest arrivals upstream.
            self.catch_up(&key.loop_key, |items| question.is_none() && items == 0);
            self.memory(&key.loop_key, |memory| (memory.question, memory.answer) = (question, None));
        } else if self.board.entry(key).is_none() {
            // It has been deleted, and an item that it hands on could be given its id, and so its verdict.
            return;
        }
        let ticked = self.board.entry(key).is_some_and(|entry| {
            entry.state().is_closed() && !self.loop_edits[entry.loop_index()].reopens(key.id())
        });
        match verdict {
            Verdict::Done { items } => {
                self.add_from(key, items, |_| true);
                self.edit(key, |id| Edit::Tick { id });
            }
            // A person closed it in the meantime, and the box outranks everything else.
            _ if ticked => self.edit(key, |id| Edit::Release { id }),
            Verdict::Again { items, round } => {
                // A finding that was fixed and is found again is new work.
                let on = self.add_from(key, items, |entry| !entry.state().is_closed());
                self.edit(key, |id| Edit::Release { id });
                self.edit(key, |id| Edit::AddDependencies { id, on });
                self.edit(key, |id| Edit::SetRound { id, round: *round });
            }
            Verdict::Skipped { reason } => self.edit(key, |id| Edit::Skip { id, reason: reason.clone() }),
            Verdict::Failed { reason } => self.edit(key, |id| Edit::Fail { id, reason: reason.clone() }),
            Verdict::Waiting { question } => {
                self.edit(key, |id| Edit::Ask { id, question: question.to_string() })
            }
        }
    }
}
