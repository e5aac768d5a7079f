//! The test lines that a red stage wrote, as a claim stores them.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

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
