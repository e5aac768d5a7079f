//! The tests that work in the checkout is held against, since no commit there tells what they were.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use crate::model::hash::digest;
use crate::verify::test_guard::FileChange;

/// Texts by their paths.
type Files = BTreeMap<String, String>;

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct TestSnapshot {
    pub files: Files,
    /// Digests of the files as the last launch left them; `None` while that is not known.
    left: Option<BTreeMap<String, u64>>,
    /// The most tests that the gate has run at once.
    pub most_run: usize,
}

impl TestSnapshot {
    pub fn of(files: Files) -> Self {
        Self { files, ..Self::default() }
    }

    /// Takes in what others have changed since the last launch. From here on, a change is the agent's.
    pub fn hand_over(&mut self, now: &Files) {
        let Some(left) = self.left.take() else { return };
        for path in left.keys().chain(now.keys()) {
            let text = now.get(path);
            if left.get(path).copied() != text.map(|text| digest(text.as_bytes())) {
                self.files.remove(path);
                self.files.extend(text.map(|text| (path.clone(), text.clone())));
                self.most_run = 0;
            }
        }
    }

    /// What the agents have done to the tests.
    pub fn take_back(&mut self, now: &Files) -> Vec<FileChange> {
        self.left = Some(now.iter().map(|(path, text)| (path.clone(), digest(text.as_bytes()))).collect());
        let paths: BTreeSet<&String> = self.files.keys().chain(now.keys()).collect();
        let text = |files: &Files, path: &String| files.get(path).cloned().unwrap_or_default();
        let changed = paths.into_iter().filter(|path| self.files.get(*path) != now.get(*path));
        changed
            .map(|path| FileChange {
                path: path.clone(),
                before: text(&self.files, path),
                after: text(now, path),
            })
            .collect()
    }
}
