//! What an item's tick rests on. Each stage adds to it, and it stays with the item until that lands.

use serde::{Deserialize, Serialize};

/// The most names that one list holds.
pub const MAX_NAMES: usize = 1000;
pub const MAX_DIFF_BYTES: usize = 20_000;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Evidence {
    /// Tests by the runner's names. Where it gives none, by their names in the source, or their files.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub tests_added: Vec<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub tests_changed: Vec<String>,
    /// Deleted, skipped or no longer run.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub tests_removed: Vec<String>,
    /// Files in which something that sets up the gate was changed.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub setup_changed: Vec<String>,
    /// The agent's reasons, from `<tests>`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub declared: Option<String>,
    /// Why the work would not count without that declaration, a line each.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub excused: Vec<String>,
    /// A person said yes to the changed checks, under `protect`.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub allowed: bool,
    /// A unified diff of the tests and the set-up that were changed or removed. Mere additions are left out.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub diff: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub proof: Option<Proof>,
    /// Tests that both failed and passed on the same tree.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub flaky: Vec<String>,
    /// Tests that failed before the item and still do, under `known_failures`.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub known_failures: Vec<String>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub changed_nothing: bool,
    /// What could not be checked, a sentence each. They are the same for every item of a loop.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub unchecked: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub review: Option<Review>,
}

/// What a second agent made of the work.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Review {
    /// The reviewer's CLI and model.
    pub by: String,
    /// Each reply that sent the work back, oldest first.
    pub findings: Vec<String>,
    /// It accepted the work as it is now. Work that lands without this has a person's word.
    pub accepted: bool,
    /// Its launches since the author's last that gave no reply.
    pub failures: u32,
}

/// `failed` names the tests, where the runner does.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "by", rename_all = "snake_case")]
pub enum Proof {
    /// They failed at a red stage, and pass now.
    RedStage { failed: Vec<String> },
    /// They fail on the code as it was before the item.
    OldCode { failed: Vec<String> },
    /// `prove` is on, and the agent has declared why no test fails without its code.
    Declared,
}

impl Evidence {
    /// A later reason is added to the earlier ones, which still hold.
    pub fn declare(&mut self, reason: &str) {
        match &mut self.declared {
            Some(earlier) if earlier.contains(reason) => {}
            Some(earlier) => *earlier = format!("{earlier}\n{reason}"),
            None => self.declared = Some(reason.into()),
        }
    }
}

/// Adds those of `names` that `list` lacks, as far as there is room.
pub fn add_names(list: &mut Vec<String>, names: impl IntoIterator<Item = String>) {
    for name in names {
        if list.len() < MAX_NAMES && !list.contains(&name) {
            list.push(name);
        }
    }
}
