//! Puts waiting items' questions, one at a time, to a person who is at hand.

use super::{Action, Scheduler};
use crate::model::item::Key;
use crate::model::question::{Choice, QuestionKind};
use crate::tasks::board::changes::Change;

#[derive(Default)]
pub struct Questioner {
    /// The loops whose questions somebody will answer now.
    loops: Vec<usize>,
    /// Stays until the tracker shows it answered, by whomever.
    asked: Option<(Key, String)>,
    answered: bool,
}

impl Scheduler {
    pub fn set_attended(&mut self, loops: Vec<usize>) {
        self.questioner.loops = loops;
    }

    /// True while an answer is awaited, or is on its way into the tracker.
    pub(super) fn ask_person(&mut self) -> bool {
        if let Some((key, question)) = &self.questioner.asked {
            if self.halt.is_none() && self.open_question(key) == Some(question) {
                return true;
            }
            self.questioner.asked = None;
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
            self.questioner.loops.iter().flat_map(keys_of).filter(|key| !self.active.contains_key(key));
        let next = free.find_map(|key| Some((self.open_question(&key)?.to_owned(), key)));
        let Some((question, key)) = next else { return false };
        (self.questioner.asked, self.questioner.answered) = (Some((key.clone(), question.clone())), false);
        self.actions.push(Action::Ask { key, question });
        true
    }

    /// With no answer, or `pause`, the person has left, and nothing more is asked in this run.
    pub(super) fn answered(&mut self, key: Key, answer: Option<String>) {
        let current =
            self.questioner.asked.as_ref().filter(|(asked, _)| *asked == key && !self.questioner.answered);
        let Some((_, question)) = current else { return };
        let pauses = |text: &str| {
            QuestionKind::of(question) != QuestionKind::Open && Choice::read(text) == Some(Choice::Pause)
        };
        match answer.filter(|text| !pauses(text)) {
            Some(text) => {
                self.questioner.answered = true;
                let changes = vec![Change::Answer { key: key.clone(), text }];
                self.actions.extend([Action::Write { key, changes, ack: false }, Action::Flush]);
            }
            None => {
                self.questioner = Questioner::default();
                self.actions.push(Action::Withdraw);
            }
        }
    }

    pub(super) fn is_attended(&self, loop_index: usize) -> bool {
        self.questioner.loops.contains(&loop_index)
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
