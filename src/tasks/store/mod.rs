//! The one writer of trackers, and the books kept beside them: claims, agents and live runs.

pub mod agent_names;
pub mod claims;
pub mod hourly;
mod issue_file;
mod loop_files;
pub mod record;
pub mod runs;
mod task_folder;

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use chrono::Utc;

use self::claims::{Claim, Claims};
pub use self::issue_file::IssueSection;
use self::loop_files::LoopFiles;
use crate::model::diagnostic::Result;
use crate::model::flow::Flow;
use crate::model::item::Key;
use crate::system::fs::{EchoLock, Lock, Replacer};
use crate::tasks::board::changes::{Added, Change, EditPlan, LoopEdits};
use crate::tasks::board::{Board, LoopSnapshot, upkeep};
use crate::tasks::project::documents::Draft;
use crate::tasks::project::{Layout, Project};
use crate::tasks::tracker::foreign;

/// A write takes milliseconds, so a process that holds the lock this long is frozen.
const FROZEN_AFTER: Duration = Duration::from_secs(10);
/// Each round can finish one more level of parents, or start one more `for_each` loop.
const UPKEEP_ROUNDS: usize = 16;

/// The flow as it stands, for showing. It never writes: lines that a run would add are added in
/// memory, and items that live agents hold are `in_progress`.
pub fn read(project: &Project) -> Result<Board> {
    read_with(project, None)
}

/// The same, as it would stand once `draft` was saved.
pub fn read_with(project: &Project, draft: Option<&Draft>) -> Result<Board> {
    let mut store = Store::new(project);
    store.loops.iter_mut().for_each(|files| files.draft = draft.cloned());
    store.load()?;
    let mut board = store.build();
    for _ in 0..UPKEEP_ROUNDS {
        let loop_edits = upkeep::missing_lines(&board).loop_edits;
        if loop_edits.iter().all(LoopEdits::is_blank) {
            break;
        }
        store
            .loops
            .iter_mut()
            .zip(&loop_edits)
            .try_for_each(|(loop_files, loop_edits)| loop_files.imagine(loop_edits))?;
        board = store.build();
    }
    refuse_faults(project, &board)?;
    let claims = Claims::new(project, "");
    board.show_claims(|key| claims.holder(key));
    Ok(board)
}

/// A board that must not be taken for one with nothing to do.
pub fn refuse_faults(project: &Project, board: &Board) -> Result<()> {
    if project.layout == Layout::Checklist
        && let Some(tracker) = &board.snapshot(0).tracker
        && let Some(problem) = foreign::unfit(&project.source, tracker)
    {
        return Err(problem);
    }
    board.errors().first().cloned().map_or(Ok(()), Err)
}

pub struct Store {
    flow: Arc<Flow>,
    project: Project,
    loops: Vec<LoopFiles>,
    replacer: Replacer,
    board: Option<Arc<Board>>,
    /// Someone else has written since [`Self::take_edited`] was last called.
    edited: bool,
    /// The claims under which agents that edit trackers themselves are at work.
    in_launch: Vec<Claim>,
}

/// Changes that belong together. With a claim, they are made only while it is still held.
pub struct WriteRequest {
    pub claim: Option<Claim>,
    pub changes: Vec<Change>,
}

#[derive(Default)]
pub struct Receipt {
    pub added: Added,
    /// Claims that had been taken over.
    pub lost: Vec<Key>,
}

impl Store {
    pub fn new(project: &Project) -> Self {
        Self {
            flow: Arc::new(project.flow.clone()),
            loops: project.flow.loops.iter().map(|spec| LoopFiles::new(project, spec)).collect(),
            project: project.clone(),
            replacer: Replacer::default(),
            board: None,
            edited: false,
            in_launch: Vec::new(),
        }
    }

    /// The files whose changes matter.
    pub fn files(&self) -> Vec<PathBuf> {
        self.loops.iter().flat_map(LoopFiles::files).collect()
    }

    /// The board as the files have it now.
    pub fn board(&mut self) -> Result<Arc<Board>> {
        self.load()?;
        let board = self.board.take().unwrap_or_else(|| Arc::new(self.build()));
        Ok(self.board.insert(board).clone())
    }

    pub fn take_edited(&mut self) -> bool {
        std::mem::take(&mut self.edited)
    }

    /// Carries over what was written to replaced files; true while more may yet come.
    pub fn settle(&mut self) -> Result<bool> {
        self.replacer.settle()
    }

    /// Makes the changes, writing each file once, and then whatever follows from them.
    pub fn write(&mut self, requests: &[WriteRequest]) -> Result<Receipt> {
        self.write_if(requests, |_| Ok(()))
    }

    /// The same, unless `check` fails. It runs under the lock, so no run writes between the two.
    pub fn write_if(
        &mut self,
        requests: &[WriteRequest],
        check: impl FnOnce(&mut Self) -> Result<()>,
    ) -> Result<Receipt> {
        self.project.ensure_state()?;
        let mut locks = Locks { ours: self.lock()?, theirs: Vec::new() };
        self.follow_launches(requests);
        check(self)?;
        let mut receipt = Receipt::default();
        receipt.added = self
            .commit(&mut locks, |board| {
                let (mut plan, now) = (EditPlan::new(board), Utc::now());
                receipt.lost.clear();
                for request in requests {
                    match request.claim.as_ref().filter(|claim| !claim.is_ours()) {
                        Some(claim) => receipt.lost.push(claim.key.clone()),
                        None => request.changes.iter().for_each(|change| plan.apply(change, now)),
                    }
                }
                plan
            })?
            .unwrap_or_default();
        for _ in 0..UPKEEP_ROUNDS {
            let Some(added) = self.commit(&mut locks, upkeep::plan)? else { break };
            receipt.added.extend(added);
        }
        Ok(receipt)
    }

    /// Writes issues to the loop's file for them, and queues the new ones.
    pub fn put_issues(&mut self, loop_index: usize, sections: &[IssueSection]) -> Result<()> {
        let Some(file) = self.flow.loops[loop_index].issue_file() else { return Ok(()) };
        let lock = self.lock()?;
        issue_file::put(&self.project.path(&file), sections, &mut self.replacer)?;
        drop(lock);
        self.write(&[]).map(drop)
    }

    fn follow_launches(&mut self, requests: &[WriteRequest]) {
        let by_agent = |claim: &&Claim| {
            let index = self.flow.position(&claim.key.loop_key);
            index.is_some_and(|index| self.flow.loops[index].shares_tracker())
        };
        for request in requests {
            let Some(claim) = request.claim.as_ref().filter(by_agent) else { continue };
            self.in_launch.retain(|held| held.key != claim.key && held.is_ours());
            let starts = request.changes.iter().any(|change| matches!(change, Change::Show { .. }));
            self.in_launch.extend(starts.then(|| claim.clone()));
            self.board = None;
        }
    }

    fn lock(&self) -> Result<Lock> {
        Lock::acquire(&self.project.trackers_lock(), FROZEN_AFTER)
    }

    /// Writes what `decide` plans from the files as they stand once every lock that it needs is held.
    /// `None` if that changed nothing.
    fn commit(
        &mut self,
        locks: &mut Locks,
        mut decide: impl for<'b> FnMut(&'b Board) -> EditPlan<'b>,
    ) -> Result<Option<Added>> {
        loop {
            let board = self.board()?;
            let EditPlan { loop_edits, added, .. } = decide(&board);
            let unlocked = |&index: &usize| {
                let shared = self.flow.loops[index].shares_tracker() && !loop_edits[index].edits.is_empty();
                shared && locks.theirs.iter().all(|(held, _)| *held != index)
            };
            if let Some(index) = (0..loop_edits.len()).find(unlocked) {
                locks.theirs.push((index, self.loops[index].take_agents_lock()?));
                continue;
            }
            if !locks.ours.is_ours() {
                locks.ours = self.lock()?;
                continue;
            }
            // New items are written before the tick that stands for them.
            let mut order: Vec<usize> =
                (0..loop_edits.len()).filter(|&index| !loop_edits[index].is_blank()).collect();
            order.sort_by_key(|&index| !loop_edits[index].adds_items());
            let mut changed = false;
            for index in order {
                let written = self.loops[index].write(&loop_edits[index], &mut self.replacer)?;
                changed |= written.changed;
                self.edited |= written.met_others;
            }
            if changed {
                self.board = None;
            }
            return Ok(changed.then_some(added));
        }
    }

    fn load(&mut self) -> Result<()> {
        for loop_files in &mut self.loops {
            if loop_files.load()? {
                (self.board, self.edited) = (None, true);
            }
        }
        Ok(())
    }

    fn build(&self) -> Board {
        let snapshots = self.loops.iter().zip(&self.flow.loops).map(|(loop_files, spec)| LoopSnapshot {
            in_launch: self.in_launch.iter().any(|claim| claim.key.loop_key == spec.key),
            ..loop_files.snapshot()
        });
        Board::new(self.flow.clone(), snapshots.collect())
    }
}

struct Locks {
    ours: Lock,
    /// The `.tracker-lock` of each agent-tracked loop that is being written.
    theirs: Vec<(usize, EchoLock)>,
}
