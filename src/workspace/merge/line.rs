//! The items that wait to land, and which of them are tried together.

use std::collections::VecDeque;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Instant;

use tokio::sync::oneshot;

use super::request::{LandRequest, LandResult};

const MAX_BATCH: usize = 64;

pub struct Ticket {
    pub request: LandRequest,
    /// Which half of a failed batch it is in. Only tickets of one half are tried together.
    pub half: Option<u64>,
    pub arrived: Instant,
    answer: oneshot::Sender<LandResult>,
}

impl Ticket {
    pub fn answer(self, landing: LandResult) {
        // Whoever asked may have gone; the fence has recorded what a later run needs.
        let _ = self.answer.send(landing);
    }

    pub fn is_cancelled(&self) -> bool {
        self.request.cancel.is_cancelled() || self.answer.is_closed()
    }

    fn may_join(&self, first: &Self) -> bool {
        let (ours, theirs) = (&self.request, &first.request);
        self.half == first.half && ours.gate == theirs.gate && ours.worktree == theirs.worktree
    }
}

impl LandRequest {
    /// Such a gate says nothing about any other item.
    pub(super) fn gate_names_item(&self) -> bool {
        self.gate.as_ref().is_some_and(|gate| gate.run.contains("RALPH_ITEM"))
    }
}

#[derive(Default)]
pub struct WaitingLine(Mutex<VecDeque<Ticket>>);

impl WaitingLine {
    fn tickets(&self) -> MutexGuard<'_, VecDeque<Ticket>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn join(&self, request: LandRequest) -> oneshot::Receiver<LandResult> {
        let (answer, receiver) = oneshot::channel();
        self.tickets().push_back(Ticket { request, half: None, arrived: Instant::now(), answer });
        receiver
    }

    pub fn is_empty(&self) -> bool {
        self.tickets().is_empty()
    }

    pub fn dismiss_cancelled(&self) {
        let mut tickets = self.tickets();
        let (cancelled, live): (VecDeque<_>, _) = tickets.drain(..).partition(Ticket::is_cancelled);
        *tickets = live;
        cancelled.into_iter().for_each(|ticket| ticket.answer(LandResult::Cancelled));
    }

    /// Adds to `batch` the tickets that can share its gate; an empty one starts from the oldest.
    pub fn fill(&self, batch: &mut Vec<Ticket>) {
        self.dismiss_cancelled();
        let mut tickets = self.tickets();
        for ticket in std::mem::take(&mut *tickets) {
            let fits = |first: &Ticket| ticket.may_join(first) && !first.request.gate_names_item();
            if batch.len() < MAX_BATCH && batch.first().is_none_or(fits) {
                batch.push(ticket);
            } else {
                tickets.push_back(ticket);
            }
        }
    }

    /// Returns tickets to the front, in their order.
    pub fn put_back(&self, returned: Vec<Ticket>) {
        let mut tickets = self.tickets();
        returned.into_iter().rev().for_each(|ticket| tickets.push_front(ticket));
    }
}
