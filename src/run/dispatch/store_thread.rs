//! The thread that owns the store. It writes together the changes that come together, so a big
//! tracker is not rewritten for each item and no launch waits for the disk.

use std::collections::BTreeMap;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use super::event_log::EventLog;
use super::message::{Message, Post};
use crate::model::diagnostic::Result;
use crate::model::event::EventKind;
use crate::model::item::Key;
use crate::run::schedule::Input;
use crate::tasks::board::Board;
use crate::tasks::store::claims::Claim;
use crate::tasks::store::{Store, WriteRequest};

/// The pause after a write that nobody waits for: at least, at most, and as a multiple of its cost.
const SHORTEST_PAUSE: Duration = Duration::from_millis(100);
const LONGEST_PAUSE: Duration = Duration::from_millis(500);
const PAUSE_FACTOR: u32 = 10;
/// How often to look for late writes to replaced files, and for the end of other tools' agents.
const LOOK_AGAIN: Duration = Duration::from_millis(100);

enum StoreCommand {
    /// The queue is no longer empty.
    Write,
    Flush,
    Refresh,
    /// Pass this on to the scheduler, after any change that others have made to the trackers.
    AfterReading(Input),
    Finish,
}

/// What waits to be written. Only the first request wakes the thread, which then has a time to keep.
#[derive(Clone, Default)]
struct WriteQueue(Arc<Mutex<Pending>>);

#[derive(Default)]
struct Pending {
    requests: Vec<WriteRequest>,
    acks: Vec<Ack>,
}

/// A write that the scheduler waits for, with the claim under which it is made.
struct Ack {
    key: Key,
    claim: Option<Claim>,
}

impl WriteQueue {
    fn open(&self) -> MutexGuard<'_, Pending> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn is_empty(&self) -> bool {
        self.open().requests.is_empty()
    }
}

pub struct StoreWriter {
    handle: Handle,
    queue: WriteQueue,
    thread: Option<JoinHandle<()>>,
}

#[derive(Clone)]
pub struct Handle(Sender<StoreCommand>);

impl Handle {
    /// A watched file may have changed.
    pub fn refresh(&self) {
        let _ = self.0.send(StoreCommand::Refresh);
    }
}

impl StoreWriter {
    pub fn start(mut store: Store, board: Arc<Board>, post: Post, events: Arc<EventLog>) -> Self {
        store.take_edited();
        let (orders, received) = mpsc::channel();
        let queue = WriteQueue::default();
        let store_thread = StoreThread { store, board, post, events, queue: queue.clone() };
        Self {
            handle: Handle(orders),
            queue,
            thread: Some(std::thread::spawn(move || store_thread.work(&received))),
        }
    }

    pub fn handle(&self) -> Handle {
        self.handle.clone()
    }

    pub fn write(&self, request: WriteRequest, ack: Option<Key>) {
        let mut pending = self.queue.open();
        pending.acks.extend(ack.map(|key| Ack { key, claim: request.claim.clone() }));
        pending.requests.push(request);
        if pending.requests.len() == 1 {
            drop(pending);
            let _ = self.handle.0.send(StoreCommand::Write);
        }
    }

    pub fn flush(&self) {
        let _ = self.handle.0.send(StoreCommand::Flush);
    }

    pub fn send_after_reading(&self, input: Input) {
        let _ = self.handle.0.send(StoreCommand::AfterReading(input));
    }

    /// Waits until everything is written.
    pub fn finish(&mut self) {
        let _ = self.handle.0.send(StoreCommand::Finish);
        self.thread.take().map(JoinHandle::join);
    }
}

struct StoreThread {
    store: Store,
    /// The one that the scheduler was last given.
    board: Arc<Board>,
    post: Post,
    events: Arc<EventLog>,
    queue: WriteQueue,
}

impl StoreThread {
    fn work(mut self, orders: &Receiver<StoreCommand>) {
        let (mut not_before, mut settling, mut look) = (Instant::now(), true, false);
        loop {
            let outsiders =
                (0..self.board.loops().len()).any(|index| !self.board.snapshot(index).present.is_empty());
            let wait = match (look || !self.queue.is_empty(), settling || outsiders) {
                (true, _) => not_before.saturating_duration_since(Instant::now()),
                (false, true) => LOOK_AGAIN,
                (false, false) => Duration::MAX,
            };
            let first = match orders.recv_timeout(wait) {
                Ok(order) => Some(order),
                Err(RecvTimeoutError::Timeout) => outsiders.then_some(StoreCommand::Refresh),
                Err(RecvTimeoutError::Disconnected) => Some(StoreCommand::Finish),
            };
            let (mut hurry, mut finish) = (false, false);
            for order in first.into_iter().chain(orders.try_iter()) {
                match order {
                    StoreCommand::Write => {}
                    StoreCommand::Flush => hurry = true,
                    StoreCommand::Refresh => look = true,
                    StoreCommand::AfterReading(input) => self.send_after_reading(input),
                    StoreCommand::Finish => finish = true,
                }
            }
            let (started, writes) = (Instant::now(), !self.queue.is_empty());
            let due = started >= not_before;
            if writes && (hurry || finish || due) || look && due {
                look = false;
                self.report();
                if writes {
                    not_before = Instant::now()
                        + (started.elapsed() * PAUSE_FACTOR).clamp(SHORTEST_PAUSE, LONGEST_PAUSE);
                }
            }
            if finish {
                return;
            }
            settling = true;
            if due || hurry {
                settling = self.store.settle().unwrap_or(false);
            }
        }
    }

    fn send_after_reading(&mut self, input: Input) {
        if !self.store.board().is_ok_and(|board| Arc::ptr_eq(&board, &self.board)) {
            self.report();
        }
        let _ = self.post.send(Message::Input(input));
    }

    fn report(&mut self) {
        let Pending { requests, mut acks } = std::mem::take(&mut *self.queue.open());
        let outcome = self.catch_up(&requests, &mut acks);
        let acked: Vec<Key> = acks.into_iter().map(|ack| ack.key).collect();
        let input = match outcome {
            Ok(board) if acked.is_empty() && Arc::ptr_eq(&board, &self.board) => return,
            Ok(board) => {
                self.board = board.clone();
                Input::Stored { board, edited: self.store.take_edited(), acked }
            }
            Err(problem) => Input::Unwritable { problem, unacked: acked },
        };
        let _ = self.post.send(Message::Input(input));
    }

    fn catch_up(&mut self, requests: &[WriteRequest], acks: &mut Vec<Ack>) -> Result<Arc<Board>> {
        if requests.is_empty() && Arc::ptr_eq(&self.store.board()?, &self.board) {
            return Ok(self.board.clone());
        }
        let receipt = self.store.write(requests)?;
        if !receipt.lost.is_empty() {
            // The item may have been claimed anew, and would take this for the answer to its own write.
            acks.retain(|ack| ack.claim.as_ref().is_none_or(Claim::is_ours));
        }
        for key in receipt.lost {
            let _ = self.post.send(Message::Input(Input::Lost(key)));
        }
        let mut by_source: BTreeMap<Key, Vec<Key>> = BTreeMap::new();
        for (from, item) in receipt.added {
            from.into_iter().for_each(|from| by_source.entry(from).or_default().push(item.clone()));
        }
        by_source
            .into_iter()
            .for_each(|(from, items)| self.events.tell(EventKind::ItemsAdded { from, items }));
        self.store.board()
    }
}
