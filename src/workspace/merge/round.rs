//! One round of the queue: gather, build, test, and move the branch.

use std::path::PathBuf;
use std::time::Instant;

use super::build::{self, Stack, StackResult};
use super::line::Ticket;
use super::merger::Merger;
use super::request::{LandRequest, LandResult, obstruction};
use super::turns::Turns;
use crate::model::diagnostic::Result;
use crate::model::event::GatePlace;
use crate::system::git::{Advance, blocking};
use crate::verify::gate::GateResult;

/// The tickets of a round that have no answer yet, and each one's commit and its parent.
#[derive(Default)]
struct Batch {
    tickets: Vec<Ticket>,
    commits: Vec<(String, String)>,
}

impl Batch {
    fn requests(&self) -> Vec<LandRequest> {
        self.tickets.iter().map(|ticket| ticket.request.clone()).collect()
    }
}

impl Merger {
    pub async fn drain(&mut self, turns: &Turns) {
        while !self.line.is_empty() {
            let line = self.line.clone();
            let lock = turns.lock_branch(move || !line.is_empty()).await;
            let mut batch = Batch::default();
            self.line.fill(&mut batch.tickets);
            if batch.tickets.is_empty() {
                return;
            }
            let ended = match lock {
                Ok(_held) => self.round(&mut batch).await,
                Err(problem) => Err(problem),
            };
            match ended {
                Ok(()) => self.line.put_back(batch.tickets),
                Err(problem) => {
                    batch
                        .tickets
                        .into_iter()
                        .for_each(|ticket| ticket.answer(LandResult::Broken(problem.clone())));
                }
            }
        }
    }

    /// Tickets that are still in `batch` afterwards go round again.
    async fn round(&mut self, batch: &mut Batch) -> Result<()> {
        let mut tip = self.tip().await?;
        if self.gather(batch, &tip).await {
            tip = self.tip().await?;
        }
        let stack = self.stack(batch, &tip).await?;
        if batch.tickets.is_empty() {
            return Ok(());
        }
        if !stack.is_proven || self.doubts(&batch.tickets[0].request) {
            let ran = self.test_merged(&stack.commit, &tip, &batch.requests()).await?;
            let items = batch.tickets.iter().map(|ticket| ticket.request.key.clone()).collect();
            let Some(event) = ran.event(items, None, GatePlace::Merged, false) else { return Ok(()) };
            (self.emit)(event);
            if !ran.passed() {
                return self.reject(batch, tip, stack.tree, ran.feedback).await;
            }
            if self.send_back_flaky(batch, &ran) {
                return Ok(());
            }
        } else if let Some(LandRequest { gate: Some(gate), work, .. }) = batch.requests().last() {
            self.records.note_same_tree(gate, work.head(), &stack.commit);
        }
        self.advance(batch, tip, stack.commit).await
    }

    /// Takes out of `batch` the items whose own new tests flipped. True if there were any.
    fn send_back_flaky(&self, batch: &mut Batch, ran: &GateResult) -> bool {
        let count = batch.tickets.len();
        for ticket in std::mem::take(&mut batch.tickets) {
            let added = &ticket.request.evidence.tests_added;
            let own: Vec<String> = ran.flaky.iter().filter(|name| added.contains(name)).cloned().collect();
            if own.is_empty() {
                batch.tickets.push(ticket);
            } else {
                ticket.answer(LandResult::Flaky(own));
            }
        }
        batch.tickets.len() < count
    }

    /// Waits while items keep arriving, if the gate has to run anyway. A branch that has moved
    /// under an item is also the sign that other agents are at work. True if time has passed.
    async fn gather(&self, batch: &mut Batch, tip: &str) -> bool {
        let first = &batch.tickets[0];
        let is_proven = batch.tickets.len() == 1 && first.request.work.base() == tip;
        if is_proven
            || first.half.is_some()
            || first.request.gate.is_none()
            || first.request.gate_names_item()
        {
            return false;
        }
        let deadline = first.arrived + 4 * self.quiet;
        let mut has_waited = false;
        while let Some(latest) = batch.tickets.iter().map(|ticket| ticket.arrived).max()
            && let until = deadline.min(latest + self.quiet)
            && until > Instant::now()
        {
            tokio::time::sleep_until(until.into()).await;
            self.line.fill(&mut batch.tickets);
            has_waited = true;
        }
        has_waited
    }

    /// Leaves in `batch` only the items that are in the stack.
    async fn stack(&mut self, batch: &mut Batch, tip: &str) -> Result<Stack> {
        let (repo, flow, tip, requests) =
            (self.repo.clone(), self.flow.clone(), tip.to_owned(), batch.requests());
        let mut stack = blocking(move || build::stack(&repo, &flow, &tip, &requests)).await?;
        let mut deferred = Vec::new();
        for (mut ticket, fit) in std::mem::take(&mut batch.tickets).into_iter().zip(stack.fits.drain(..)) {
            match fit {
                StackResult::Settled(landing) => {
                    match self.without_lock_conflicts(&ticket.request, &landing).await {
                        Some(request) => {
                            ticket.request = request;
                            deferred.push(ticket);
                        }
                        None => ticket.answer(landing),
                    }
                }
                StackResult::Deferred => deferred.push(ticket),
                StackResult::Stacked { commit, parent } => {
                    batch.tickets.push(ticket);
                    batch.commits.push((commit, parent));
                }
            }
        }
        self.line.put_back(deferred);
        Ok(stack)
    }

    /// Halves a batch that failed, or sends back an item that failed alone.
    async fn reject(
        &mut self,
        batch: &mut Batch,
        tip: String,
        tree: String,
        mut feedback: String,
    ) -> Result<()> {
        let count = batch.tickets.len();
        if count > 1 {
            for (index, ticket) in batch.tickets.iter_mut().enumerate() {
                ticket.half = Some(self.halves + u64::from(index >= count / 2));
            }
            self.halves += 2;
            return Ok(());
        }
        let request = batch.tickets[0].request.clone();
        if self.is_red_alone(&tip, &request).await? {
            feedback += &format!("\n\nThe gate also fails on {} without this item's changes.", self.target);
        }
        let (repo, base) = (self.repo.clone(), tip.clone());
        let head = blocking(move || repo.restate(request.work.head(), &tree, &tip)).await?;
        let ticket = batch.tickets.remove(0);
        let landing = if ticket.is_cancelled() {
            LandResult::Cancelled
        } else {
            LandResult::Red { base, head, feedback }
        };
        ticket.answer(landing);
        Ok(())
    }

    async fn advance(&mut self, batch: &mut Batch, tip: String, commit: String) -> Result<()> {
        let (repo, target, requests, to) =
            (self.repo.clone(), self.target.clone(), batch.requests(), commit.clone());
        let (advance, refused) = blocking(move || {
            let mut refused = None;
            let advance = repo.advance(&target, &tip, &to, || {
                refused =
                    requests.iter().enumerate().find_map(|(index, it)| Some((index, refusal(it, &to)?)));
                refused.is_none()
            })?;
            Ok((advance, refused))
        })
        .await?;
        match (advance, refused) {
            (Advance::Moved, _) => {
                if let Some(gate) = &batch.tickets[0].request.gate {
                    self.records.note_moved(gate, &commit);
                }
                for (ticket, (commit, _)) in batch.tickets.drain(..).zip(batch.commits.drain(..)) {
                    ticket.answer(LandResult::Landed { commit: Some(commit) });
                }
            }
            (Advance::Refused, Some((index, answer))) => batch.tickets.remove(index).answer(answer),
            (Advance::Obstructed { reason, files }, _) => self.obstruct(batch, &reason, files).await?,
            (Advance::Raced | Advance::Refused, _) => {}
        }
        Ok(())
    }

    /// Turns away the items that touch `files`, or all of them if none does.
    async fn obstruct(&self, batch: &mut Batch, reason: &str, files: Vec<PathBuf>) -> Result<()> {
        let (repo, commits) = (self.repo.clone(), batch.commits.clone());
        let touched: Vec<Vec<String>> = blocking(move || {
            let touched_by = |(commit, parent): &(String, String)| {
                let changed = repo.changed_files(parent, commit)?;
                let is_touched = |file: &&PathBuf| {
                    changed
                        .iter()
                        .any(|change| change.path.starts_with(file) || file.starts_with(&change.path))
                };
                Ok(files.iter().filter(is_touched).map(|file| repo.relative(file)).collect())
            };
            commits.iter().map(touched_by).collect()
        })
        .await?;
        let stops_all = touched.iter().all(Vec::is_empty);
        for (ticket, files) in std::mem::take(&mut batch.tickets).into_iter().zip(touched) {
            if stops_all || !files.is_empty() {
                ticket.answer(LandResult::Obstructed(obstruction(reason, &files)));
            } else {
                batch.tickets.push(ticket);
            }
        }
        Ok(())
    }
}

/// Why the branch must not move to `commit` with this request in it, if it must not.
fn refusal(request: &LandRequest, commit: &str) -> Option<LandResult> {
    if request.cancel.is_cancelled() {
        return Some(LandResult::Cancelled);
    }
    match (request.fence)(commit) {
        Ok(true) => None,
        Ok(false) => Some(LandResult::Cancelled),
        Err(problem) => Some(LandResult::Broken(problem)),
    }
}
