//! Numbers a run's events and sends each to the journal and the displays.

use std::path::Path;
use std::sync::{Arc, Mutex, PoisonError};

use chrono::Utc;

use super::message::{Message, Post};
use crate::attempt::Emit;
use crate::model::diagnostic::Result;
use crate::model::event::{self, Event, EventKind};
use crate::run::schedule::Input;
use crate::tasks::journal;

/// Takes each event, and must not block.
pub type Sink = Arc<dyn Fn(&Event) + Send + Sync>;

pub struct EventLog {
    run: String,
    sink: Sink,
    post: Post,
    journal: Mutex<Journal>,
}

struct Journal {
    /// `None` once a write has failed.
    writer: Option<journal::Writer>,
    seq: u64,
}

impl EventLog {
    pub fn new(state: &Path, run: &str, sink: Sink, post: Post) -> Result<Self> {
        let journal = Mutex::new(Journal { writer: Some(journal::Writer::create(state, run)?), seq: 0 });
        Ok(Self { run: run.into(), sink, post, journal })
    }

    pub fn tell(&self, kind: EventKind) {
        let mut journal = self.journal.lock().unwrap_or_else(PoisonError::into_inner);
        journal.seq += 1;
        let event =
            Event { version: event::VERSION, run: self.run.clone(), seq: journal.seq, at: Utc::now(), kind };
        if let Some(Err(problem)) = journal.writer.as_mut().map(|writer| writer.append(&event)) {
            journal.writer = None;
            let _ = self.post.send(Message::Input(Input::Broken(problem)));
        }
        (self.sink)(&event);
    }

    pub fn emitter(self: &Arc<Self>) -> Emit {
        let events = self.clone();
        Arc::new(move |kind| events.tell(kind))
    }

    /// The journal is history, not progress, so a failure to sync it changes no ending.
    pub fn sync(&self) {
        let _ = self
            .journal
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .writer
            .as_mut()
            .map(journal::Writer::sync);
    }
}
