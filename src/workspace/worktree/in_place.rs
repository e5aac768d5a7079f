//! Looking at work done in the user's own folder, with or without git.

use std::collections::BTreeMap;
use std::fs::{self, Metadata};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use super::caches;
use crate::verify::test_guard::Matcher;

const MAX_ENTRIES: usize = 200_000;
const MAX_TEST_FILE_BYTES: u64 = 8 << 20;
/// File times come from a coarser clock than ours, which may be this far behind.
const CLOCK_LAG: Duration = Duration::from_millis(10);

/// The text of every file that may hold tests, by its path from `root`.
pub fn test_files(root: &Path, matcher: &Matcher) -> BTreeMap<String, String> {
    let mut files = BTreeMap::new();
    walk(root, |path, found| {
        let name = path.strip_prefix(root).unwrap_or(path).to_string_lossy();
        if found.is_file()
            && found.len() <= MAX_TEST_FILE_BYTES
            && matcher.may_hold_tests(&name)
            && let Ok(bytes) = fs::read(path)
        {
            files.insert(name.into_owned(), String::from_utf8_lossy(&bytes).into_owned());
        }
    });
    files
}

/// Tells whether launches do anything. One value serves a series of them.
#[derive(Default)]
pub struct Changes {
    /// A digest of the files at the last look, which also shows deletions and renames.
    last: Option<u64>,
}

impl Changes {
    /// Whether a file outside `except` (absolute) changed, or a commit was made, since `start`.
    pub fn since(&mut self, root: &Path, start: SystemTime, except: &[PathBuf]) -> bool {
        let is_first = self.last.is_none();
        let start = if is_first { start - CLOCK_LAG } else { start };
        let span = start..=SystemTime::now();
        let (mut digest, mut is_touched) = (0_u64, false);
        let mut look = |path: &Path, found: &Metadata| {
            if except.iter().any(|own| path.starts_with(own)) || is_being_saved(path) {
                return;
            }
            let modified = found.modified().ok();
            let is_recent = modified.is_some_and(|time| span.contains(&time));
            if found.is_dir() {
                // With no digest yet, only its folder shows a deletion; but saving a tracker touches one too.
                is_touched |= is_first && is_recent && !except.iter().any(|own| own.starts_with(path));
                return;
            }
            is_touched |= is_recent;
            let mut hasher = DefaultHasher::new();
            (path, modified, found.len()).hash(&mut hasher);
            digest = digest.wrapping_add(hasher.finish());
        };
        let is_whole = walk(root, &mut look);
        if let Some((log, found)) = head_log(root) {
            look(&log, &found);
        }
        let differs = self.last.replace(digest).is_some_and(|last| last != digest);
        // When in doubt say yes: a wrong no would stop a healthy run.
        is_touched || differs || !is_whole
    }
}

/// Whether this file, or one in this folder, was written since `start`. Caches do not count.
pub fn was_written(path: &Path, start: SystemTime) -> bool {
    let is_recent =
        |found: &Metadata| found.is_file() && found.modified().is_ok_and(|time| time >= start - CLOCK_LAG);
    if is_nobodys_work(path, true) {
        return false;
    }
    let mut written = path.metadata().is_ok_and(|found| is_recent(&found));
    walk(path, |_, found| written |= is_recent(found));
    written
}

/// The copy that stands beside a file, such as a tracker, while ralph replaces it.
fn is_being_saved(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    name.strip_prefix('.').is_some_and(|hidden| hidden.contains(".ralph-"))
}

/// The file that grows with each commit in the checkout around `root`.
fn head_log(root: &Path) -> Option<(PathBuf, Metadata)> {
    let top = root.ancestors().find(|folder| folder.join(".git").exists())?;
    let link = fs::read_to_string(top.join(".git")).unwrap_or_default();
    let log = top.join(link.trim_end().strip_prefix("gitdir: ").unwrap_or(".git")).join("logs/HEAD");
    log.metadata().ok().map(|found| (log, found))
}

/// A cache, or a tool's own folder.
pub fn is_nobodys_work(path: &Path, is_dir: bool) -> bool {
    let name = path.file_name().unwrap_or_default();
    let is_tagged = || is_dir && caches::TAGS.iter().any(|tag| path.join(tag).exists());
    name == ".git" || name == ".ralph-flow" || caches::is_in_cache(name.as_ref()) || is_tagged()
}

/// Visits everything but caches and tools' own folders. False if there was too much to see.
fn walk(root: &Path, mut visit: impl FnMut(&Path, &Metadata)) -> bool {
    let mut folders = vec![root.to_owned()];
    let mut seen = 0;
    while let Some(folder) = folders.pop() {
        for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
            let path = entry.path();
            let Ok(found) = entry.metadata() else { continue };
            if is_nobodys_work(&path, found.is_dir()) {
                continue;
            }
            seen += 1;
            if seen > MAX_ENTRIES {
                return false;
            }
            visit(&path, &found);
            if found.is_dir() {
                folders.push(path);
            }
        }
    }
    true
}
