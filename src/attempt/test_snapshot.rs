//! The checks that work in the checkout is held against, since no commit there tells what they were.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use crate::model::hash::digest;
use crate::model::roll::{Baseline, Roll};
use crate::verify::roll_call;
use crate::verify::test_guard::FileChange;

/// Texts by their paths.
pub type Files = BTreeMap<String, String>;

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct TestSnapshot {
    pub files: Files,
    /// Digests of the files as the last launch left them; `None` while that is not known.
    left: Option<BTreeMap<String, u64>>,
    /// What the gate said before the work.
    pub baseline: Option<Baseline>,
    /// Somebody else has changed the checks since then.
    pub is_stale: bool,
    /// All that an older release kept of the baseline.
    #[serde(skip_serializing)]
    most_run: usize,
}

/// Stands for the checkout's tree, as far as the gate's roll goes.
pub fn digest_of(files: &Files) -> u64 {
    let parts = files.iter().flat_map(|(path, text)| [digest(path.as_bytes()), digest(text.as_bytes())]);
    digest(&parts.flat_map(u64::to_le_bytes).collect::<Vec<_>>())
}

impl TestSnapshot {
    /// `known` counts only if it was taken with these very files.
    pub fn of(files: Files, known: Option<&Baseline>) -> Self {
        let baseline = known.filter(|known| known.checks == digest_of(&files)).cloned();
        Self { files, baseline, ..Self::default() }
    }

    /// A test that the gate ran before stays as it was then, unless somebody else has taken it away.
    pub fn note_baseline(&mut self, now: &Baseline) {
        self.baseline = match self.baseline.take() {
            Some(was) if self.is_stale => {
                Some(Baseline { roll: roll_call::in_both(&was.roll, &now.roll), ..was })
            }
            was => was.or_else(|| Some(now.clone())),
        };
        self.is_stale = false;
    }

    /// Takes in what others have changed since the last launch. From here on, a change is the agent's.
    pub fn hand_over(&mut self, now: &Files) {
        if self.most_run > 0 {
            let roll = Roll { is_read: true, unnamed: self.most_run, ..Roll::default() };
            self.baseline = Some(Baseline { roll, ..Baseline::default() });
        }
        let Some(left) = self.left.take() else { return };
        for path in left.keys().chain(now.keys()) {
            let text = now.get(path);
            if left.get(path).copied() != text.map(|text| digest(text.as_bytes())) {
                self.files.remove(path);
                self.files.extend(text.map(|text| (path.clone(), text.clone())));
                self.is_stale = true;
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
