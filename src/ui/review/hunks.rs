//! How two versions of one file differ, line by line.

use std::time::Duration;

use serde::Serialize;
use similar::{InlineChange, TextDiff};

use crate::model::diagnostic::Result;
use crate::system::git::{Repo, TreeEntry};

const MAX_FILE_BYTES: u64 = 4 << 20;
const MAX_LINES: usize = 20_000;
const CONTEXT_LINES: usize = 3;
/// After this the diff is still right, but may be longer than it needs to be.
const SEARCH_FOR: Duration = Duration::from_secs(1);

#[derive(Debug, Default, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct FileDiff {
    hunks: Vec<Vec<DiffLine>>,
    /// Why some or all of it is not shown.
    left_out: Option<&'static str>,
}

#[derive(Debug, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
struct DiffLine {
    /// Its number before the change; none for an added line.
    old: Option<usize>,
    /// Its number after the change; none for a removed line.
    new: Option<usize>,
    /// Its text without the newline. Every second part is a word that changed within the line.
    parts: Vec<String>,
    /// It ends its file without a newline.
    is_unended: bool,
}

impl FileDiff {
    /// Between the contents with these ids. An absent side is empty.
    pub fn load(repo: &Repo, old: Option<&str>, new: Option<&str>) -> Result<Self> {
        let entry = |id: &str| TreeEntry { mode: "100644".into(), id: id.into() };
        let entries: Vec<TreeEntry> = old.into_iter().chain(new).map(entry).collect();
        let entries: Vec<&TreeEntry> = entries.iter().collect();
        if repo.sizes(&entries)?.iter().any(|&bytes| bytes > MAX_FILE_BYTES) {
            return Ok(Self::none("This file is over 4 MB, so its lines are not shown."));
        }
        let mut texts = repo.texts(&entries)?.into_iter();
        let before = old.and_then(|_| texts.next()).unwrap_or_default();
        Ok(Self::between(&before, &texts.next().unwrap_or_default()))
    }

    fn none(why: &'static str) -> Self {
        Self { hunks: Vec::new(), left_out: Some(why) }
    }

    fn between(before: &str, after: &str) -> Self {
        if before.contains('\0') || after.contains('\0') {
            return Self::none("This is a binary file.");
        }
        // As in git, only a newline ends a line.
        let before: Vec<&str> = before.split_inclusive('\n').collect();
        let after: Vec<&str> = after.split_inclusive('\n').collect();
        let diff = TextDiff::configure().timeout(SEARCH_FOR).diff_slices(&before, &after);
        let mut shown = Self::default();
        let mut room = MAX_LINES;
        for group in diff.grouped_ops(CONTEXT_LINES) {
            let mut lines = group.iter().flat_map(|step| diff.iter_inline_changes(step));
            let hunk: Vec<DiffLine> = lines.by_ref().take(room).map(|line| DiffLine::new(&line)).collect();
            room -= hunk.len();
            shown.hunks.push(hunk);
            if lines.next().is_some() {
                shown.left_out = Some("These are the first 20,000 lines. `git show` prints the rest.");
                break;
            }
        }
        shown
    }
}

impl DiffLine {
    fn new(line: &InlineChange<'_, str>) -> Self {
        let mut parts = vec![String::new()];
        for &(has_changed, text) in line.values() {
            let is_in_a_change = parts.len() % 2 == 0;
            match parts.last_mut() {
                Some(last) if has_changed == is_in_a_change => last.push_str(text.trim_end_matches('\n')),
                _ => parts.push(text.trim_end_matches('\n').into()),
            }
        }
        Self {
            old: line.old_index().map(|index| index + 1),
            new: line.new_index().map(|index| index + 1),
            parts,
            is_unended: !line.values().last().is_some_and(|(_, text)| text.ends_with('\n')),
        }
    }
}
