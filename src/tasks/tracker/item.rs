//! What a tracker holds, whatever its format.

use std::collections::{HashMap, HashSet};
use std::hash::{BuildHasher, RandomState};
use std::path::Path;

use hashbrown::HashTable;
use serde::{Deserialize, Serialize};

use crate::model::diagnostic::{Diagnostic, Result};

const MAX_ITEMS: usize = 1_000_000;
const MAX_WARNINGS: usize = 100;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Item {
    /// As written, or made from the title when the line has none.
    pub id: String,
    pub title: String,
    pub line: usize,
    pub mark: Mark,
    pub parent: Option<usize>,
    /// A box without an id that is ticked with its parent.
    pub is_step: bool,
    /// A heading, whose boxes are part of its text and are no items.
    pub is_heading: bool,
    pub depends_on: Vec<Dependency>,
    /// It waits for the items of lower phases. Those of phase 0 neither wait nor are waited for.
    pub phase: u32,
    /// Marked `[P]`.
    pub parallel: bool,
    /// The agent named in the braces while the item is in progress.
    pub claimed_by: Option<String>,
    /// Whether a queue line says `blocked` or `pending`; `None` if it says neither.
    pub shown_blocked: Option<bool>,
    pub stage: Option<String>,
    pub round: u32,
    /// Boxed, as few items have any and a large tracker costs what its items weigh.
    pub fields: Option<Box<Fields>>,
    pub notes: Vec<Note>,
}

impl Item {
    /// Those of `ids` that it does not depend on yet.
    pub(super) fn lacks(&self, ids: &[String]) -> Vec<String> {
        let mut known: HashSet<&String> = self.depends_on.iter().map(|dependency| &dependency.id).collect();
        ids.iter().filter(|id| known.insert(id)).cloned().collect()
    }
}

/// What the file itself says about an item. Each text is a reason for people.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Mark {
    #[default]
    Open,
    Done,
    Skipped(String),
    Waiting(String),
    Failed(String),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Dependency {
    /// `ID` or `LOOP/ID`.
    pub id: String,
    pub line: usize,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Fields {
    pub source: Option<String>,
    pub group: Option<String>,
    pub model: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Note {
    Question { text: String, answer: Option<String> },
    Failure(String),
    Hint(String),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct AgentRow {
    pub name: String,
    pub item: Option<String>,
    pub stage: String,
    pub heartbeat: String,
}

/// Items with distinct ids.
#[derive(Clone, Debug, Default)]
pub struct Items {
    pub list: Vec<Item>,
    /// Positions in `list` alone: no id is stored twice, and the table stays in the processor's cache.
    index: HashTable<u32>,
    hasher: RandomState,
    /// How many items share the id of the one at each position, and whether it was written out.
    repeats: HashMap<usize, (usize, bool)>,
}

impl Items {
    pub fn with_capacity(count: usize) -> Self {
        let count = count.min(MAX_ITEMS);
        Self { list: Vec::with_capacity(count), index: HashTable::with_capacity(count), ..Self::default() }
    }

    pub fn find(&self, id: &str) -> Option<usize> {
        self.lookup(self.hasher.hash_one(id), id)
    }

    fn lookup(&self, hash: u64, id: &str) -> Option<usize> {
        self.index.find(hash, |&at| self.list[at as usize].id == id).map(|&at| at as usize)
    }

    pub fn is_repeated(&self, id: &str) -> bool {
        self.find(id).and_then(|at| self.repeats.get(&at)).is_some_and(|&(_, written)| written)
    }

    /// Adds the item, as `ID~n` if its id is taken. That earns a warning if the id was `written`.
    pub fn push(
        &mut self,
        mut item: Item,
        written: bool,
        path: &Path,
        warnings: &mut Vec<Diagnostic>,
    ) -> Result<()> {
        if self.list.len() == MAX_ITEMS {
            let problem = Diagnostic::error(format!("a tracker may hold at most {MAX_ITEMS} items"));
            return Err(problem.at_line(path, item.line).help("move finished items to another file"));
        }
        let mut hash = self.hasher.hash_one(item.id.as_str());
        while let Some(first) = self.lookup(hash, &item.id) {
            let (count, _) = self.repeats.entry(first).or_insert((1, written));
            *count += 1;
            item.id = format!("{}~{count}", item.id);
            hash = self.hasher.hash_one(item.id.as_str());
            if written {
                let Item { id, line, .. } = &self.list[first];
                warn(warnings, || {
                    Diagnostic::warning(format!("the id {id} is used on lines {line} and {}", item.line))
                        .at_line(path, item.line)
                        .help(format!("give one a new id; until then this one is called {}", item.id))
                });
            }
        }
        let rehash = |&at: &u32| self.hasher.hash_one(self.list[at as usize].id.as_str());
        self.index.insert_unique(hash, self.list.len() as u32, rehash);
        self.list.push(item);
        Ok(())
    }
}

/// Keeps a bounded number, so that one mistake repeated on every line stays readable.
pub fn warn(warnings: &mut Vec<Diagnostic>, warning: impl FnOnce() -> Diagnostic) {
    if warnings.len() < MAX_WARNINGS {
        warnings.push(warning());
    } else if warnings.len() == MAX_WARNINGS {
        let rest = "there are more warnings from here on".to_owned();
        warnings.push(Diagnostic { message: rest, help: None, ..warning() });
    }
}
