//! Finding what a person meant by a word.

use super::model::{Flow, Loop};
use crate::model::diagnostic::{Diagnostic, Result};
use crate::model::item::Key;

/// ralphflow's short names, which beat a prefix.
const ALIASES: [(&str, &str); 5] = [
    ("stories", "story"),
    ("task", "tasks"),
    ("deliver", "delivery"),
    ("discover", "discovery"),
    ("doc", "document"),
];

impl Flow {
    pub fn loop_of(&self, key: &Key) -> Result<&Loop> {
        self.index_of(key).map(|index| &self.loops[index])
    }

    pub fn index_of(&self, key: &Key) -> Result<usize> {
        let missing = || Diagnostic::error(format!("the flow {} has no loop `{}`", self.name, key.loop_key));
        self.position(&key.loop_key).ok_or_else(missing)
    }

    /// The loop with this key or alias, else the first whose key starts with the word, else the
    /// first whose display name holds it.
    pub fn find_loop(&self, word: &str) -> Result<usize> {
        let lower = word.to_lowercase();
        let stem = ALIASES.iter().find(|(alias, _)| *alias == lower).map_or(&*lower, |(_, stem)| stem);
        let first = |fits: &dyn Fn(&Loop) -> bool| self.loops.iter().position(fits);
        let found = self
            .position(word)
            .or_else(|| self.position(&format!("{lower}-loop")))
            .or_else(|| self.position(&format!("{stem}-loop")))
            .or_else(|| first(&|each| each.key.to_lowercase().starts_with(&lower)))
            .or_else(|| first(&|each| each.name.to_lowercase().contains(&lower)));
        let found = if word.trim().is_empty() { None } else { found };
        found.ok_or_else(|| {
            Diagnostic::error(format!("the flow {} has no loop `{word}`", self.name))
                .help(suggest(word, self.loops.iter().map(|each| &*each.key)))
        })
    }
}

/// A hint for a word that is none of `known`: the nearest one, or else the choices.
pub fn suggest<'a>(word: &str, known: impl IntoIterator<Item = &'a str>) -> String {
    let known: Vec<&str> = known.into_iter().collect();
    let lower: String = word.to_lowercase().chars().take(100).collect();
    let likeness = |name: &str| {
        let name = name.to_lowercase();
        let shortened = lower.len() > 2 && (name.starts_with(&lower) || lower.starts_with(&name));
        strsim::normalized_damerau_levenshtein(&lower, &name).max(if shortened { 0.6 } else { 0.0 })
    };
    match known.iter().rev().map(|name| (likeness(name), name)).max_by(|a, b| a.0.total_cmp(&b.0)) {
        Some((score, name)) if score >= 0.6 => format!("did you mean `{name}`?"),
        Some(_) => format!("the choices are {}", known.join(", ")),
        None => "there are none to choose from".into(),
    }
}
