//! How two trees differ, file by file.

use std::path::PathBuf;

use super::{path_from, records};

/// One changed file. Its path is from the top of the repository.
#[derive(Clone, Debug, PartialEq)]
pub struct Difference {
    pub path: PathBuf,
    pub old: TreeEntry,
    pub new: TreeEntry,
}

#[derive(Clone, Debug, PartialEq)]
pub struct TreeEntry {
    pub mode: String,
    pub id: String,
}

impl TreeEntry {
    pub fn is_absent(&self) -> bool {
        self.mode == "000000"
    }

    pub fn is_repository(&self) -> bool {
        self.mode == "160000"
    }
}

/// Reads a diff in the format `--raw -z --no-renames`.
pub fn differences(raw: &[u8]) -> Vec<Difference> {
    let mut found = records(raw);
    std::iter::from_fn(|| {
        let header = String::from_utf8_lossy(found.next()?);
        let fields: Vec<&str> = header.trim_start_matches(':').split(' ').collect();
        let entry = |side: usize| {
            Some(TreeEntry { mode: fields.get(side)?.to_string(), id: fields.get(side + 2)?.to_string() })
        };
        Some(Difference { old: entry(0)?, new: entry(1)?, path: path_from(found.next()?) })
    })
    .collect()
}
