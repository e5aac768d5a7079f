//! What an agent's final message asks of the engine.
//!
//! `scan` finds the tags and status blocks, `echo` sets aside those that only repeat the prompt,
//! and this file gives the rest their meaning. The cost is linear in the two texts.

mod blocks;
mod dropped;
mod echo;
mod items;
mod markdown;
mod note;
mod scan;
mod status;
#[cfg(test)]
mod tests;

use serde::{Deserialize, Serialize};

use crate::model::item::NewItem;
pub use blocks::{Block, blocks};
pub use dropped::Dropped;
use note::{MAX_NOTE_BYTES, shorten};
use scan::{Pairing, Tag, TagKind};
pub use status::{Status, StatusBlock};

const MAX_QUESTIONS: usize = 50;
const MAX_DECISIONS: usize = 200;
const MAX_TEST_REASONS: usize = 10;
const MAX_PROBLEMS: usize = 10;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Reply {
    pub promise: Option<Promise>,
    pub questions: Vec<String>,
    pub decisions: Vec<String>,
    /// Why it changed the tests or the gate's set-up, or needs no new test.
    pub test_reasons: Vec<String>,
    /// The message to land with.
    pub commit: Option<String>,
    pub items: Vec<NewItem>,
    /// Sentences for the agent. A reply that has any has no promise and no items, so that work is
    /// never ticked while what it meant to hand on is lost.
    pub problems: Vec<String>,
    pub status: Option<StatusBlock>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Promise {
    Done,
    Again,
    Skip(String),
    Blocked(String),
}

impl Promise {
    fn word(&self) -> &'static str {
        match self {
            Self::Done => "DONE",
            Self::Again => "AGAIN",
            Self::Skip(_) => "SKIP",
            Self::Blocked(_) => "BLOCKED",
        }
    }
}

/// Reads a reply to `prompt`. `completion` is the loop's own phrase for `DONE`.
pub fn parse(text: &str, prompt: &str, completion: Option<&str>) -> Reply {
    let text = echo::without_whole_prompt(text.trim_start_matches('\u{feff}'), prompt);
    let found = scan::scan(&text);
    let tags = echo::own_tags(found, prompt);

    let mut reply = Reply::default();
    let mut promises = Vec::new();
    for tag in &tags {
        match tag.kind {
            TagKind::Status => reply.status = status::read(tag.content).or(reply.status.take()),
            TagKind::Commit if tag.pairing == Pairing::Whole => {
                reply.commit = Some(tag.content.trim().into())
            }
            // Git's own manual writes `<commit>` for an id, and no work is lost with a message.
            TagKind::Commit => {}
            kind if tag.pairing == Pairing::NeverOpened => {
                let name = kind.name();
                reply
                    .problems
                    .push(format!("`</{name}>` closes nothing. Give the whole block in your final message."));
            }
            kind if tag.pairing == Pairing::NeverClosed => {
                let name = kind.name();
                reply.problems.push(format!("`<{name}>` was never closed with `</{name}>`."));
            }
            TagKind::Promise => promises.push(tag),
            TagKind::Question => add_note(&mut reply.questions, tag.content, MAX_QUESTIONS + 1),
            TagKind::Decision => add_note(&mut reply.decisions, tag.content, MAX_DECISIONS),
            // A reason has words.
            TagKind::Tests if tag.content.chars().filter(|c| c.is_alphabetic()).count() < 2 => {}
            TagKind::Tests => add_note(&mut reply.test_reasons, tag.content, MAX_TEST_REASONS),
            TagKind::Items => {
                if let Err(problem) = items::read(tag.attributes, tag.content, &mut reply.items) {
                    reply.problems.push(problem);
                }
            }
        }
    }
    if reply.questions.len() > MAX_QUESTIONS {
        reply.questions.clear();
        reply.problems.push(format!("Ask at most {MAX_QUESTIONS} questions in one reply."));
    }
    if reply.problems.is_empty() {
        reply.problems.extend(items::check_references(&reply.items).err());
    }
    match the_promise(&promises, completion) {
        Ok(promise) => reply.promise = promise,
        Err(problem) => reply.problems.push(problem),
    }
    if !reply.problems.is_empty() {
        reply.problems.dedup();
        reply.problems.truncate(MAX_PROBLEMS);
        reply.promise = None;
        reply.items.clear();
    }
    reply
}

/// The reply without its promise, cut to a length that a tracker can hold.
pub fn for_a_person(text: &str) -> String {
    shorten(&without_promise(text), MAX_NOTE_BYTES)
}

pub fn without_promise(text: &str) -> String {
    let lines = text
        .lines()
        .map(|line| line.find("<promise>").map_or(line, |at| line[..at].trim_end_matches(['`', '*'])));
    lines.collect::<Vec<_>>().join("\n")
}

fn add_note(notes: &mut Vec<String>, text: &str, most: usize) {
    if notes.len() < most {
        let note = shorten(text, MAX_NOTE_BYTES);
        if !note.is_empty() && !notes.contains(&note) {
            notes.push(note);
        }
    }
}

/// The one thing that the reply promises. Saying it twice is fine; saying two things is not.
fn the_promise(tags: &[&Tag], completion: Option<&str>) -> Result<Option<Promise>, String> {
    let phrase =
        completion.map(|phrase| markdown::squeeze(phrase).to_lowercase()).filter(|phrase| !phrase.is_empty());
    let mut promises = tags.iter().filter_map(|tag| read_promise(tag.content, phrase.as_deref()));
    let Some(first) = promises.next() else {
        return tags.first().map_or(Ok(None), |tag| {
            Err(format!(
                "\"{}\" is not a promise that the engine knows. For finished work the word is DONE.",
                shorten(tag.content, 80)
            ))
        });
    };
    match promises.find(|other| other.word() != first.word()) {
        Some(other) => {
            Err(format!("The reply promises both {} and {}. Give one.", first.word(), other.word()))
        }
        None => Ok(Some(first)),
    }
}

fn read_promise(content: &str, phrase: Option<&str>) -> Option<Promise> {
    let is_phrase = |text: &str| phrase == Some(markdown::squeeze(text).to_lowercase().as_str());
    let bare = content.trim_matches(markdown::is_decoration);
    if is_phrase(content) || is_phrase(bare) {
        return Some(Promise::Done);
    }
    let content = content.trim_start_matches(markdown::is_decoration);
    let (word, rest) =
        content.split_at(content.find(|c: char| !c.is_alphanumeric()).unwrap_or(content.len()));
    let alone = word == bare;
    let reason = || match rest.trim_start_matches(|c: char| c.is_whitespace() || ":-–—*".contains(c)) {
        "" => "no reason given".to_owned(),
        reason => shorten(reason, MAX_NOTE_BYTES),
    };
    match word.to_ascii_uppercase().as_str() {
        "DONE" if alone => Some(Promise::Done),
        "AGAIN" if alone => Some(Promise::Again),
        "SKIP" => Some(Promise::Skip(reason())),
        "BLOCKED" => Some(Promise::Blocked(reason())),
        _ => None,
    }
}
