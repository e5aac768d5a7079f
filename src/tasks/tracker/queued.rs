//! The record of all that was ever queued, kept short by ranges: `TC-1..12, @SPEC-3`.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use super::escape;
use super::lines::{strip_words, trim};
use crate::model::diagnostic::{Diagnostic, Result};

pub const VERSION: u64 = 1;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Queued {
    /// For each prefix, the first and last number of each run. Runs never touch.
    numbered: BTreeMap<String, BTreeMap<u64, u64>>,
    other: BTreeSet<String>,
}

/// Leading zeros go with the prefix, so that the name can be put together again.
fn split(name: &str) -> Option<(&str, u64)> {
    let digits = name.len() - name.trim_end_matches(|letter: char| letter.is_ascii_digit()).len();
    let number = name[name.len() - digits..].trim_start_matches('0');
    let prefix = &name[..name.len() - number.len()];
    Some((prefix, number.parse().ok()?))
}

pub fn check_version(version: u64) -> Result<()> {
    if version <= VERSION {
        return Ok(());
    }
    let message = format!("this record has version {version}, and this ralph reads up to version {VERSION}");
    Err(Diagnostic::error(message).help("upgrade ralph"))
}

impl Queued {
    pub fn contains(&self, name: &str) -> bool {
        let Some((prefix, number)) = split(name) else { return self.other.contains(name) };
        let run = self.numbered.get(prefix).and_then(|runs| runs.range(..=number).next_back());
        run.is_some_and(|(_, &last)| number <= last)
    }

    pub fn insert(&mut self, name: &str) {
        match split(name) {
            Some((prefix, number)) => self.insert_run(prefix, number, number),
            None if name.is_empty() => {}
            None => drop(self.other.insert(name.into())),
        }
    }

    fn insert_run(&mut self, prefix: &str, mut first: u64, mut last: u64) {
        let runs = self.numbered.entry(prefix.into()).or_default();
        while let Some((&from, &to)) = runs.range(..=last.saturating_add(1)).next_back()
            && to.saturating_add(1) >= first
        {
            runs.remove(&from);
            first = first.min(from);
            last = last.max(to);
        }
        runs.insert(first, last);
    }

    /// The last name of each prefix.
    pub fn highest_names(&self) -> impl Iterator<Item = String> {
        self.numbered.iter().filter_map(|(prefix, runs)| Some(format!("{prefix}{}", runs.values().last()?)))
    }

    pub fn read(&mut self, list: &str) {
        for entry in list.split(',').map(trim) {
            let run =
                entry.rsplit_once("..").and_then(|(name, last)| Some((split(name)?, last.parse().ok()?)));
            match run {
                Some(((prefix, first), last)) if first <= last => {
                    self.insert_run(&escape::decode(prefix), first, last)
                }
                _ => self.insert(&escape::decode(entry)),
            }
        }
    }

    /// False if the line is not our comment.
    pub fn read_comment(&mut self, rest: &str) -> Result<bool> {
        let Some(after) = strip_words(rest, "<!-- ralph v") else { return Ok(false) };
        let list = after.trim_start_matches(|letter: char| letter.is_ascii_digit());
        let Ok(version) = after[..after.len() - list.len()].parse() else { return Ok(false) };
        check_version(version)?;
        let list = strip_words(list, " queued:").and_then(|list| trim(list).strip_suffix("-->"));
        Ok(list.map(|list| self.read(list)).is_some())
    }

    pub fn comment(&self) -> String {
        format!("<!-- ralph v{VERSION} queued: {self} -->")
    }
}

/// A name must not hold a range, or end the comment.
fn safe(name: &str) -> String {
    escape::token(name).replace("..", "&#46;&#46;").replace('>', "&#62;")
}

impl fmt::Display for Queued {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let runs = self.numbered.iter().flat_map(|(prefix, runs)| {
            runs.iter().map(move |(first, last)| {
                if first == last {
                    format!("{}{first}", safe(prefix))
                } else {
                    format!("{}{first}..{last}", safe(prefix))
                }
            })
        });
        out.write_str(&runs.chain(self.other.iter().map(|name| safe(name))).collect::<Vec<_>>().join(", "))
    }
}
