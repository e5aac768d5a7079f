//! Gets answers from a file or from the terminal, without holding up the run.

use std::collections::VecDeque;
use std::sync::Arc;
use std::thread::JoinHandle;

use tokio_util::sync::CancellationToken;

use super::event_log::EventLog;
use super::message::{Message, Post};
use crate::model::event::{EventKind, Level};
use crate::model::flow::Loop;
use crate::model::item::Key;
use crate::model::question::Question;
use crate::run::schedule::Input;
use crate::tasks::board::Board;

/// Shows a heading and a question, and blocks for the answer until the token is cancelled.
/// `None` at the end of input.
pub type Prompter = Arc<dyn Fn(&str, &Question, &CancellationToken) -> Option<String> + Send + Sync>;

#[derive(Default)]
pub enum Person {
    #[default]
    Absent,
    /// Answers for any question, in order.
    Lines(VecDeque<String>),
    /// Asked only in the loops that involve a person.
    Terminal(Prompter),
}

pub struct Asker {
    person: Person,
    prompt: Option<(CancellationToken, JoinHandle<()>)>,
}

impl Asker {
    pub fn new(person: Person) -> Self {
        Self { person, prompt: None }
    }

    /// Whether somebody will answer the loop's questions now.
    pub fn attends(&self, spec: &Loop) -> bool {
        match &self.person {
            Person::Absent => false,
            Person::Lines(lines) => !lines.is_empty(),
            Person::Terminal(_) => spec.involves_a_person(),
        }
    }

    /// Gives the answer if it is at hand. One that is typed comes by `post`.
    pub fn ask(
        &mut self,
        key: Key,
        question: Question,
        board: &Board,
        events: &EventLog,
        post: &Post,
    ) -> Option<Input> {
        match &mut self.person {
            Person::Absent => Some(Input::Answered { key, answer: None }),
            Person::Lines(lines) => {
                let answer =
                    std::iter::from_fn(|| lines.pop_front()).find_map(|line| question.kind.understand(&line));
                if let Some(answer) = &answer {
                    let text = format!("{} asks: {}\nanswer: {answer}", key.label(), question.text);
                    events.tell(EventKind::Notice { level: Level::Info, text });
                }
                Some(Input::Answered { key, answer })
            }
            Person::Terminal(prompter) => {
                let entry = board.entry(&key);
                let heading =
                    entry.map_or(key.to_string(), |entry| format!("{}: {}", entry.id(), entry.title()));
                let (prompter, post, cancel) = (prompter.clone(), post.clone(), CancellationToken::new());
                let (earlier, token) = (self.prompt.take(), cancel.clone());
                let thread = std::thread::spawn(move || {
                    earlier.map(|(_, thread)| thread.join());
                    let answer = prompter(&heading, &question, &token);
                    if !token.is_cancelled() {
                        let _ = post.send(Message::Input(Input::Answered { key, answer }));
                    }
                });
                self.prompt = Some((cancel, thread));
                None
            }
        }
    }

    pub fn withdraw(&mut self) {
        self.prompt.iter().for_each(|(cancel, _)| cancel.cancel());
    }
}

/// The terminal must be given back before the run's summary is printed.
impl Drop for Asker {
    fn drop(&mut self) {
        self.withdraw();
        self.prompt.take().map(|(_, thread)| thread.join());
    }
}
