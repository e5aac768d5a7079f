//! The subjects that a commit may have, the best first. A hook gets the next if it refuses one.

use std::sync::LazyLock;

use regex::{Captures, Regex};

use super::convention::{Convention, Shape};
use crate::model::flow::CommitMessage;
use crate::model::item::Key;
use crate::model::text::{self, one_line};

const MAX_BYTES: usize = 200;
/// What the usual linters allow.
const USUAL_WIDTH: usize = 72;

/// How one loop's commits are worded in one repository.
#[derive(Clone, Copy)]
pub struct Style<'a> {
    pub setting: &'a CommitMessage,
    pub convention: &'a Convention,
    /// A hook, or commitlint itself, can say whether a message will do.
    pub has_judge: bool,
}

/// A commit that no agent has worded.
pub enum OwnCommit<'a> {
    Batch(&'a [&'a str]),
    Undo(&'a str),
}

/// The subject where no convention asks for another.
pub fn item_subject(key: &Key, title: &str) -> String {
    shortened(&format!("{}: {title}", key.label()))
}

fn shortened(subject: &str) -> String {
    let mut line = one_line(subject);
    if line.len() > MAX_BYTES {
        line.replace_range(line.floor_char_boundary(MAX_BYTES).., "...");
    }
    line
}

impl Style<'_> {
    /// Subjects are `ID: title`, and no hook has a say.
    pub fn is_plain(&self) -> bool {
        match self.setting {
            CommitMessage::Auto => !self.convention.exists(),
            CommitMessage::Item => true,
            CommitMessage::Agent | CommitMessage::Template(_) => false,
        }
    }

    pub fn asks_the_agent(&self) -> bool {
        match self.setting {
            CommitMessage::Template(template) => template.contains("{{subject}}"),
            _ => !self.is_plain(),
        }
    }

    /// For a pull request with many commits, whose title becomes the subject if it is squashed.
    pub fn pull_request_title(&self, plain: &str) -> String {
        let shape = self.convention.expected_shape();
        if !self.is_plain() && shape == Some(Shape::Conventional) {
            return format!("chore: {}", uncapitalised(plain));
        }
        plain.into()
    }

    /// `proposed` is the agent's. With `may_guess`, a type is made up rather than asked of an agent.
    pub(super) fn item_subjects(
        &self,
        key: &Key,
        title: &str,
        proposed: Option<&str>,
        may_guess: bool,
    ) -> Vec<String> {
        if let CommitMessage::Template(template) = self.setting {
            return vec![filled(template, key, title, proposed)];
        }
        let plain = item_subject(key, title);
        if self.is_plain() {
            return vec![plain];
        }
        let shape = self.convention.expected_shape();
        let is_conventional = shape == Some(Shape::Conventional);
        let guess = format!("chore: {}", text::fit(&uncapitalised(&one_line(title)), USUAL_WIDTH - 7));
        let guess = guess.trim_end_matches('.').to_owned();
        let proposed = proposed.map(shortened);
        if self.has_judge {
            return proposed.into_iter().chain([plain]).chain(may_guess.then_some(guess)).collect();
        }
        let fits = |subject: &String| {
            *self.setting == CommitMessage::Agent || shape.is_none_or(|shape| shape.fits(subject))
        };
        vec![proposed.filter(fits).unwrap_or(if is_conventional { guess } else { plain })]
    }

    /// `model` is the subject of an item's commit that this one lands or reverts, unless that is plain.
    pub fn own_subjects(&self, commit: &OwnCommit<'_>, model: Option<&str>) -> Vec<String> {
        let (plain, brief) = match commit {
            OwnCommit::Batch(ids) => {
                (format!("Land {}", ids.join(", ")), format!("Land {}", text::count(ids.len(), "item")))
            }
            OwnCommit::Undo(id) => (format!("Undo {id}"), "Undo an item".into()),
        };
        if self.is_plain() {
            return vec![shortened(&plain)];
        }
        let after = |start: &str, is_capital: bool| {
            let words = if start.len() + plain.len() <= USUAL_WIDTH { &plain } else { &brief };
            format!("{start}{}", if is_capital { words.clone() } else { uncapitalised(words) })
        };
        let start = model.and_then(Shape::of);
        let shape = self.convention.expected_shape().or(start.map(|(shape, _)| shape));
        let mut subjects = Vec::new();
        if shape == Some(Shape::Conventional) {
            if let OwnCommit::Undo(_) = commit {
                let reverted = model.map(|model| format!("revert: {model}"));
                subjects.extend(reverted.filter(|subject| subject.len() <= USUAL_WIDTH));
                subjects.push(after("revert: ", false));
            }
            subjects.push(after("chore: ", false));
        }
        if let (Some(model), Some((_, start))) = (model, start) {
            // The `!` of a breaking change belongs to that change alone.
            subjects.push(after(
                &start.replace("!: ", ": "),
                model[start.len()..].starts_with(char::is_uppercase),
            ));
        }
        subjects.push(plain.clone());
        subjects.extend(model.map(|model| match commit {
            OwnCommit::Batch(_) => model.to_owned(),
            OwnCommit::Undo(_) => format!("{model} (undone)"),
        }));
        subjects.iter().map(|subject| shortened(subject)).collect()
    }
}

/// In one pass, so that braces in a title stay text.
fn filled(template: &str, key: &Key, title: &str, proposed: Option<&str>) -> String {
    static NAME: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"\{\{(item\.id|item\.title|loop|subject)\}\}").expect("the pattern is valid")
    });
    shortened(&NAME.replace_all(template, |found: &Captures<'_>| match &found[1] {
        "item.id" => key.label().to_owned(),
        "loop" => key.loop_key.clone(),
        "subject" => proposed.unwrap_or(title).to_owned(),
        _ => title.to_owned(),
    }))
}

/// A first word such as `HTTP` keeps its capitals.
fn uncapitalised(words: &str) -> String {
    let mut letters = words.chars();
    match letters.next() {
        Some(first) if !letters.as_str().starts_with(char::is_uppercase) => {
            first.to_lowercase().chain(letters).collect()
        }
        _ => words.into(),
    }
}
