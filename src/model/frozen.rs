//! What a red stage wrote, as a claim stores it.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

/// What the stages after a red one are held to.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct RedTests {
    /// By the runner's names. Each has to pass.
    pub failed: Vec<String>,
    /// By their names in the source, where they failed to load or to compile. One of them has to pass.
    pub unloaded: Vec<String>,
    /// The checks that the item had changed by then, with no text for one that is binary or huge.
    pub files: BTreeMap<String, Option<String>>,
    /// `files` hold only while the item's base is this one.
    pub base: Option<String>,
}

/// The test lines that a red stage wrote, by file.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Frozen {
    pub files: BTreeMap<String, FrozenFile>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct FrozenFile {
    pub written: Listing,
    /// Lines that might disable a test, but were there already.
    pub tolerated: Vec<Vec<String>>,
}

impl Frozen {
    pub fn is_empty(&self) -> bool {
        self.files.is_empty()
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Listing {
    pub lines: Vec<Line>,
    /// Apart, because tools sort and merge them.
    pub imports: Vec<Line>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Line {
    pub number: usize,
    pub text: String,
    pub indent: usize,
    /// Never empty. Commas and semicolons, which formatters add and drop, are left out.
    pub tokens: Vec<String>,
    /// The tokens of each `#[attribute]` or `@decorator`.
    pub attributes: Vec<Vec<String>>,
}
