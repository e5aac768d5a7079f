//! Puts waiting items' questions, one at a time, to a person who is at hand.

use super::message::{Action, Outbox};
use crate::model::item::Key;
use crate::model::question::{Choice, Question, QuestionKind};
use crate::tasks::board::Board;
use crate::tasks::board::changes::Change;

#[derive(Default)]
pub struct Questioner {
    /// The loops whose questions somebody will answer now.
    pub attended: Vec<usize>,
    /// Stays until the tracker shows it answered, by whomever.
    asked: Option<(Key, Question)>,
    answered: bool,
}

impl Questioner {
    /// True while an answer is awaited, or is on its way into the tracker.
    pub fn is_waiting(&mut self, board: &Board, is_halting: bool, out: &mut Outbox) -> bool {
        let Some((key, question)) = &self.asked else { return false };
        if !is_halting && open_question(board, key).as_ref() == Some(question) {
            return true;
        }
        self.asked = None;
        out.push(Action::Withdraw);
        false
    }

    /// False if no item that `is_free` has a question.
    pub fn ask_next(&mut self, board: &Board, is_free: impl Fn(&Key) -> bool, out: &mut Outbox) -> bool {
        let keys_of = |&index: &usize| {
            let summary = &board.loops()[index];
            let entries = (summary.counts.waiting > 0).then(|| board.entries_of(index)).into_iter().flatten();
            let waiting = entries
                .filter(|entry| entry.is_in_scope() && entry.question().is_some())
                .map(|entry| entry.key());
            waiting.chain([Key::whole_loop(&summary.key)])
        };
        let mut free = self.attended.iter().flat_map(keys_of).filter(is_free);
        let Some((question, key)) = free.find_map(|key| Some((open_question(board, &key)?, key))) else {
            return false;
        };
        self.asked = Some((key.clone(), question.clone()));
        self.answered = false;
        out.push(Action::Ask { key, question });
        true
    }

    /// With no answer, or `pause`, the person has left, and nothing more is asked in this run.
    pub fn take_answer(&mut self, key: &Key, answer: Option<String>, out: &mut Outbox) {
        let Some((asked, question)) = &self.asked else { return };
        if asked != key || self.answered {
            return;
        }
        let pauses =
            |text: &str| question.kind != QuestionKind::Open && Choice::read(text) == Some(Choice::Pause);
        match answer.filter(|text| !pauses(text)) {
            Some(text) => {
                self.answered = true;
                out.write(key, vec![Change::Answer { key: key.clone(), text }]);
                out.push(Action::Flush);
            }
            None => {
                *self = Self::default();
                out.push(Action::Withdraw);
            }
        }
    }
}

fn open_question(board: &Board, key: &Key) -> Option<Question> {
    let stored = if key.is_whole_loop() {
        board.loops()[board.flow().position(&key.loop_key)?].question.as_deref()
    } else {
        board.entry(key)?.question()
    };
    stored.map(Question::from)
}
