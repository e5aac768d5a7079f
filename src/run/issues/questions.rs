//! An item's question becomes a comment on its issue, and the writers' replies become the answer.

use std::collections::{HashMap, HashSet};

use super::intake::Round;
use crate::model::forge::{Comment, ForgeResult};
use crate::model::item::Key;
use crate::model::{hash, text};

#[derive(Default)]
pub struct Questions {
    /// The question and the issue's news when its comments were last read.
    read: HashMap<Key, (String, String)>,
    /// Comments whose replies an item has had. If it asks the same again, it is asked anew.
    answered: HashSet<String>,
}

pub struct Answer {
    pub key: Key,
    pub text: String,
    /// The id of the comment that asked.
    pub asked_in: String,
}

impl Questions {
    /// Posts the questions that are not there yet, and gives the answers that have come.
    pub async fn exchange(&mut self, round: Round<'_>) -> ForgeResult<Vec<Answer>> {
        let mut answers = Vec::new();
        self.read.retain(|key, _| round.board.entry(key).is_some_and(|entry| entry.question().is_some()));
        for entry in round.board.entries_of(round.loop_index) {
            let Some(question) = entry.question() else { continue };
            let number = round.number_in(&entry.body());
            let Some(issue) = round.issues.iter().find(|issue| Some(issue.number) == number) else {
                continue;
            };
            let state = (question.to_owned(), issue.news.clone());
            if self.read.get(&entry.key()) == Some(&state) {
                continue;
            }
            let comments = round.forge.comments(issue.number).await?;
            let prefix = format!("question-{:016x}-", hash::digest(question.as_bytes()));
            let asks = |comment: &Comment| comment.key.as_ref().is_some_and(|key| key.starts_with(&prefix));
            match comments.iter().rposition(asks).filter(|&at| !self.answered.contains(&comments[at].id)) {
                Some(at) => {
                    let replies = comments[at..].iter().filter(|comment| comment.instructs());
                    let text = text::join(replies.map(|reply| own_words(&reply.text)), "\n\n");
                    if !text.is_empty() {
                        answers.push(Answer { key: entry.key(), text, asked_in: comments[at].id.clone() });
                        continue;
                    }
                }
                None => {
                    let key =
                        format!("{prefix}{}", comments.iter().filter(|comment| asks(comment)).count() + 1);
                    round.forge.comment_once(issue.number, &key, &wording(question)).await?;
                }
            }
            self.read.insert(entry.key(), state);
        }
        Ok(answers)
    }

    pub fn note_given(&mut self, answer: Answer) {
        self.answered.insert(answer.asked_in);
    }
}

fn wording(question: &str) -> String {
    let quoted: String = text::clean(question).lines().map(|line| format!("> {line}\n")).collect();
    format!(
        "ralph has a question about this issue:\n\n{quoted}\nA reply from anyone with write access is the answer."
    )
}

/// A reply often begins by quoting the question, or what a stranger said.
fn own_words(reply: &str) -> String {
    let own: Vec<&str> =
        reply.lines().skip_while(|line| line.starts_with('>') || line.trim().is_empty()).collect();
    own.join("\n").trim().into()
}
