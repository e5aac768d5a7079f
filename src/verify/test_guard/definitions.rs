//! The tests that a file defines, as far as its text shows.

use std::hash::{DefaultHasher, Hash, Hasher};

use super::listing::marks_a_test;
use crate::model::frozen::Line;

#[derive(Clone, Debug, PartialEq)]
pub struct Definition {
    pub name: String,
    /// A hash of all but its name, which stays the same when it is moved, renamed or reformatted.
    pub body: u64,
    /// A class or a `describe`, which holds tests.
    pub is_group: bool,
}

impl Definition {
    /// Whether a runner's name for a test, such as `a.py::T::test_b[1]`, has this one's as a whole part.
    pub fn is_named_in(&self, full_name: &str) -> bool {
        is_part(&self.name, full_name)
    }
}

pub fn is_part(name: &str, full_name: &str) -> bool {
    let is_word = |c: char| c.is_alphanumeric() || c == '_';
    full_name.match_indices(name).any(|(at, _)| {
        !full_name[..at].ends_with(is_word) && !full_name[at + name.len()..].starts_with(is_word)
    })
}

pub fn definitions(lines: &[Line]) -> Vec<Definition> {
    let define = |(index, header): (usize, &Line)| {
        let (at, is_group) = name_in(header)?;
        let is_inside = |line: &&Line| line.indent > header.indent || line.tokens[0] == ")";
        let inside = lines[index + 1..].iter().take_while(is_inside).flat_map(|line| &line.tokens);
        let mut hasher = DefaultHasher::new();
        header.attributes.hash(&mut hasher);
        // Brackets come and go with the wrapping of lines.
        let body =
            header.tokens[at + 1..].iter().chain(inside).filter(|token| !"(){}".contains(token.as_str()));
        body.for_each(|token| token.hash(&mut hasher));
        let name = header.tokens[at].trim_matches(['"', '`']);
        if name.is_empty() {
            None
        } else {
            Some(Definition { name: name.into(), body: hasher.finish(), is_group })
        }
    };
    lines.iter().enumerate().filter_map(define).collect()
}

/// If the line opens a test or a group: which token names it, and whether it is a group.
pub fn name_in(line: &Line) -> Option<(usize, bool)> {
    let words: Vec<&str> = line.tokens.iter().map(String::as_str).collect();
    let is_text = |word: &str| word.len() > 1 && word.starts_with(['"', '`']);
    match words[..] {
        ["def", name, ..] if name.starts_with("test") => Some((1, false)),
        ["async", "def", name, ..] if name.starts_with("test") => Some((2, false)),
        ["class", name, ..] if name.contains("Test") => Some((1, true)),
        ["func", name, ..] if name != "TestMain" && name.starts_with("Test") => Some((1, false)),
        ["it" | "test", "(", name, ..] if is_text(name) => Some((2, false)),
        ["describe" | "suite" | "context", "(", name, ..] if is_text(name) => Some((2, true)),
        _ if line.attributes.iter().any(|attribute| marks_a_test(attribute)) => {
            Some((words.iter().position(|word| *word == "(")?.checked_sub(1)?, false))
        }
        _ => None,
    }
}
