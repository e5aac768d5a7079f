//! Gets answers from a file or from the terminal, without holding up the run.

use std::collections::VecDeque;
use std::sync::Arc;
use std::thread::JoinHandle;

use tokio_util::sync::CancellationToken;

use super::{Dispatcher, Message};
use crate::attempt::modes::guided::GuideFiles;
use crate::model::diagnostic::Result;
use crate::model::event::{EventKind, Level};
use crate::model::item::Key;
use crate::model::job::Progress;
use crate::model::question;
use crate::run::schedule::Input;
use crate::tasks::store::claims::Claims;

/// Shows a heading and a question, and blocks for the answer until the token is cancelled.
/// `None` at the end of input.
pub type Prompter = Arc<dyn Fn(&str, &str, &CancellationToken) -> Option<String> + Send + Sync>;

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

impl Dispatcher {
    /// The loops whose questions somebody will answer now.
    pub(super) fn attended_loops(&self) -> Vec<usize> {
        let attends = |index: &usize| match &self.asker.person {
            Person::Absent => false,
            Person::Lines(lines) => !lines.is_empty(),
            Person::Terminal(_) => self.project.flow.loops[*index].involves_a_person(),
        };
        self.scope.iter().copied().filter(attends).collect()
    }

    pub(super) fn ask(&mut self, key: Key, question: String) {
        match &mut self.asker.person {
            Person::Absent => self.inputs.push_back(Input::Answered { key, answer: None }),
            Person::Lines(lines) => {
                let kind = question::QuestionKind::of(&question);
                let answer = std::iter::from_fn(|| lines.pop_front()).find_map(|line| kind.understand(&line));
                if let Some(answer) = &answer {
                    let text =
                        format!("{} asks: {}\nanswer: {answer}", key.label(), question::body(&question));
                    self.events.tell(EventKind::Notice { level: Level::Info, text });
                }
                self.inputs.push_back(Input::Answered { key, answer });
                self.scheduler.set_attended(self.attended_loops());
            }
            Person::Terminal(prompter) => {
                let entry = self.scheduler.board().entry(&key);
                let heading =
                    entry.map_or(key.to_string(), |entry| format!("{}: {}", entry.id(), entry.title()));
                let (prompter, post, cancel) =
                    (prompter.clone(), self.post.clone(), CancellationToken::new());
                let (earlier, token) = (self.asker.prompt.take(), cancel.clone());
                let thread = std::thread::spawn(move || {
                    earlier.map(|(_, thread)| thread.join());
                    let answer = prompter(&heading, &question, &token);
                    if !token.is_cancelled() {
                        let _ = post.send(Message::Input(Input::Answered { key, answer }));
                    }
                });
                self.asker.prompt = Some((cancel, thread));
            }
        }
    }

    /// Taking the claims shows every live run that a person reopened these items, not a stale editor.
    pub(super) fn go_back(&mut self, reopened: &[Key], stale: &[Key]) -> Result<()> {
        let claims = Claims::new(&self.project, &self.run);
        for key in reopened {
            if let Some((claim, _)) = claims.take_for_person(key)? {
                claim.release(Progress::default(), false)?;
            }
        }
        stale
            .iter()
            .filter_map(|key| GuideFiles::of(&self.project, key))
            .try_for_each(|guide_files| guide_files.mark_stale())
    }
}
