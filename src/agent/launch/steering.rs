//! Words for an agent that is already at work. Whatever it does not confirm gets a launch of its own.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use tokio::sync::Notify;

/// Its clones are the two ends: the run offers notes, and the launch takes them.
#[derive(Clone, Debug, Default)]
pub struct Steering(Arc<Shared>);

#[derive(Debug, Default)]
struct Shared {
    notes: Mutex<Notes>,
    arrived: Notify,
}

#[derive(Debug, Default)]
struct Notes {
    offered: Vec<String>,
    unsent: VecDeque<String>,
    confirmed: Vec<String>,
}

#[derive(Clone, Debug)]
pub struct Message {
    /// As the agent is to get it.
    pub text: String,
    note: String,
}

impl Steering {
    /// A note that was offered before is not sent again.
    pub fn offer(&self, note: String) {
        let mut notes = self.notes();
        if !notes.offered.contains(&note) {
            notes.offered.push(note.clone());
            notes.unsent.push_back(note);
            self.0.arrived.notify_one();
        }
    }

    /// Cancel-safe.
    pub async fn next(&self) -> Message {
        loop {
            if let Some(note) = self.notes().unsent.pop_front() {
                return Message { text: format!("A note from the user: {note}"), note };
            }
            self.0.arrived.notified().await;
        }
    }

    /// The agent has taken the message into the turn that it is in.
    pub fn confirm(&self, message: &Message) {
        self.notes().confirmed.push(message.note.clone());
    }

    pub fn confirmed(&self) -> Vec<String> {
        self.notes().confirmed.clone()
    }

    fn notes(&self) -> MutexGuard<'_, Notes> {
        self.0.notes.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn each_note_is_sent_once_and_counts_only_when_confirmed() {
        let steering = Steering::default();
        for note in ["one", "one", "two"] {
            steering.offer(note.into());
        }
        let first = steering.next().await;
        let second = steering.next().await;
        assert!(first.text.ends_with("one") && second.text.ends_with("two"));
        steering.confirm(&second);
        assert_eq!(steering.confirmed(), ["two"]);
    }
}
