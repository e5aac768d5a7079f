//! Items that would only undo each other's work run in turn, while others fill the agents.

use std::collections::{BTreeMap, HashSet};
use std::path::Path;

use super::active::ActiveItem;
use crate::model::item::Key;
use crate::tasks::board::Entry;

/// Prose is left out: items mostly read it, and lines that two of them add are both kept.
const CODE_EXTENSIONS: &str = "c cc cpp cs css dart ex exs go h hpp html java js jsx kt lua mjs php pl py rb rs \
    scala scss sh sql svelte swift ts tsx vue zig";
/// These look like files.
const PRODUCTS: [&str; 9] =
    ["node.js", "next.js", "nuxt.js", "vue.js", "react.js", "express.js", "three.js", "chart.js", "d3.js"];

#[derive(Default)]
pub struct Overlaps {
    /// The items that have lost a race. Each holds the branch while it is done again.
    losers: HashSet<Key>,
}

impl Overlaps {
    pub fn note_release(&mut self, key: &Key, has_lost_a_race: bool) {
        if has_lost_a_race {
            self.losers.insert(key.clone());
        } else {
            self.losers.remove(key);
        }
    }

    pub fn must_wait(&self, entry: Entry<'_>, active: &BTreeMap<Key, ActiveItem>) -> bool {
        if !self.losers.is_empty() && self.losers.contains(&entry.key()) {
            return active.keys().any(|key| self.losers.contains(key));
        }
        let mut in_use = active
            .values()
            .flat_map(|item| item.named_files.iter().chain(&item.progress.conflicts))
            .peekable();
        if in_use.peek().is_none() {
            return false;
        }
        let own = named_files(entry);
        in_use.any(|other| {
            own.iter().any(|file| Path::new(file).ends_with(other) || Path::new(other).ends_with(file))
        })
    }
}

/// The source files that an item's own text names.
pub fn named_files(entry: Entry<'_>) -> Vec<String> {
    files_in(&format!("{}\n{}", entry.title(), entry.body()))
}

fn files_in(text: &str) -> Vec<String> {
    let words = text.split(|c: char| !c.is_alphanumeric() && !"._-/".contains(c));
    let is_file = |word: &&str| {
        let extension = Path::new(word).extension().and_then(|extension| extension.to_str());
        extension.is_some_and(|extension| CODE_EXTENSIONS.split(' ').any(|known| known == extension))
            && !word.starts_with("//")
            && !PRODUCTS.contains(&word.to_lowercase().as_str())
    };
    let words = words.map(|word| word.trim_end_matches('.').trim_start_matches("./"));
    words.filter(is_file).map(String::from).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn source_files_are_found_among_words_that_only_look_like_them() {
        let text = "Port `./src/cart.py:41` to Node.js 2.0, e.g. as in https://docs.rs, note it in NEWS.md and api.ts.";
        assert_eq!(files_in(text), ["src/cart.py", "api.ts"]);
    }
}
