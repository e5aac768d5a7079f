//! Puts waiting items' questions, one at a time, to a person who is at hand.

use super::{Action, Scheduler};
use crate::model::job::Key;
use crate::model::question::{Choice, Kind};
use crate::tasks::board::books::Change;

#[derive(Default)]
pub struct Audience {
    /// The loops whose questions somebody will answer now.
    loops: Vec<usize>,
    /// Stays until the tracker shows it answered, by whomever.
    asked: Option<(Key, String)>,
    answered: bool,
}

impl Scheduler {
    pub fn seat_audience(&mut self, loops: Vec<usize>) {
        self.audience.loops = loops;
    }

    /// True while an answer is awaited, or is on its way into the tracker.
    pub(super) fn ask_audience(&mut self) -> bool {
        if let Some((key, question)) = &self.audience.asked {
            if self.halt.is_none() && self.open_question(key) == Some(question) {
                return true;
            }
            self.audience.asked = None;
            self.actions.push(Action::Withdraw);
        }
        if self.halt.is_some() || self.budget.reached(self.now, 0).is_some() {
            return false;
        }
        let keys_of = |&index: &usize| {
            let summary = &self.board.loops()[index];
            let entries =
                (summary.counts.waiting > 0).then(|| self.board.entries_of(index)).into_iter().flatten();
            let waiting = entries.filter(|entry| entry.question().is_some()).map(|entry| entry.key());
            waiting.chain([Key::new(&summary.key, "")])
        };
        let mut free =
            self.audience.loops.iter().flat_map(keys_of).filter(|key| !self.active.contains_key(key));
        let next = free.find_map(|key| Some((self.open_question(&key)?.to_owned(), key)));
        let Some((question, key)) = next else { return false };
        (self.audience.asked, self.audience.answered) = (Some((key.clone(), question.clone())), false);
        self.actions.push(Action::Ask { key, question });
        true
    }

    /// With no answer, or `pause`, the person has left, and nothing more is asked in this run.
    pub(super) fn answered(&mut self, key: Key, answer: Option<String>) {
        let current =
            self.audience.asked.as_ref().filter(|(asked, _)| *asked == key && !self.audience.answered);
        let Some((_, question)) = current else { return };
        let pauses =
            |text: &str| Kind::of(question) != Kind::Open && Choice::read(text) == Some(Choice::Pause);
        match answer.filter(|text| !pauses(text)) {
            Some(text) => {
                self.audience.answered = true;
                let changes = vec![Change::Answer { key: key.clone(), text }];
                self.actions.extend([Action::Write { key, changes, ack: false }, Action::Flush]);
            }
            None => {
                self.audience = Audience::default();
                self.actions.push(Action::Withdraw);
            }
        }
    }

    pub(super) fn has_audience(&self, loop_index: usize) -> bool {
        self.audience.loops.contains(&loop_index)
    }

    fn open_question(&self, key: &Key) -> Option<&str> {
        match self.board.entry(key) {
            Some(entry) => entry.question(),
            None if key.is_whole_loop() => {
                self.board.loops()[self.flow.position(&key.loop_key)?].question.as_deref()
            }
            None => None,
        }
    }
}
