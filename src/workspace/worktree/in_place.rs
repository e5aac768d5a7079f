//! Looking at work done in the user's own folder, with or without git.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap};
use std::fs::{self, File, Metadata};
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher, Hash, Hasher};
use std::io::{self, BufRead, BufReader, Read};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use super::caches;
use crate::system::git::Git;
use crate::verify::checks::Checks;

const MAX_ENTRIES: usize = 200_000;
const MAX_TEST_FILE_BYTES: u64 = 8 << 20;
/// What one look reads at most. A file that is left out is judged by its times.
const MAX_READ_BYTES: u64 = 64 << 20;
/// What a small file counts as.
const BYTES_TO_OPEN: u64 = 8 << 10;
/// File times come from a coarser clock than ours, which may be this far behind.
const CLOCK_LAG: Duration = Duration::from_millis(10);

/// The text of every file that may hold checks, by its path from `root`.
pub fn check_files(root: &Path, checks: &Checks) -> BTreeMap<String, String> {
    let mut files = BTreeMap::new();
    walk(root, |path, found| {
        let name = path.strip_prefix(root).unwrap_or(path).to_string_lossy();
        if found.is_file()
            && found.len() <= MAX_TEST_FILE_BYTES
            && checks.may_be_in(&name)
            && let Ok(bytes) = fs::read(path)
        {
            files.insert(name.into_owned(), String::from_utf8_lossy(&bytes).into_owned());
        }
    });
    files
}

/// Those of `paths` that git ignores, such as what a run of the tests writes. None, without git.
pub fn ignored(root: &Path, paths: &[&str]) -> Vec<String> {
    if paths.is_empty() || !root.ancestors().any(|folder| folder.join(".git").exists()) {
        return Vec::new();
    }
    // Asked about the folder too, since in one that is ignored as a whole nothing else says what is work.
    let input = [&["."], paths].concat().join("\0");
    let listing =
        Git::at(root).args(["check-ignore", "-z", "--stdin"]).input(input).text().unwrap_or_default();
    let ignored: Vec<String> = listing.split_terminator('\0').map(String::from).collect();
    if ignored.iter().any(|path| path == ".") { Vec::new() } else { ignored }
}

/// Tells whether launches do anything. One value serves a series of them.
///
/// It goes by what files hold, so touching one or writing the same bytes is nothing. A file is read
/// once at first, and after that only when its times or size move.
#[derive(Default)]
pub struct Changes {
    last: Option<FolderState>,
}

/// The folder at one moment.
struct FolderState {
    at: SystemTime,
    /// By a hash of the path, to stay small in a big tree.
    files: HashMap<u64, FileState>,
    /// The size of the log of `HEAD`, which spares asking git for `tree` again.
    head_log_bytes: Option<u64>,
    /// What is committed. An empty commit leaves it as it is.
    tree: Option<String>,
    is_whole: bool,
}

#[derive(Clone, Copy)]
struct FileState {
    /// A hash of its times and size.
    stamp: u64,
    /// A hash of what it holds. `None` if it was not read.
    content: Option<u64>,
}

impl Changes {
    /// Whether a file outside `except` (absolute) changed, or a change was committed, since the last
    /// look. Without one, whether anything was written since `start`.
    pub fn since(&mut self, root: &Path, start: SystemTime, except: &[PathBuf]) -> bool {
        let look = FolderState::take(root, except, self.last.as_ref());
        let changed = match &self.last {
            Some(last) => look.differs_from(last),
            None => was_touched(root, start, except),
        };
        // When in doubt say yes: a wrong no would stop a healthy run.
        let is_in_doubt = !look.is_whole;
        self.last = Some(look);
        changed || is_in_doubt
    }
}

impl FolderState {
    fn take(root: &Path, except: &[PathBuf], last: Option<&Self>) -> Self {
        let at = SystemTime::now();
        let (mut files, mut unread) = (HashMap::new(), Vec::new());
        let is_whole = walk(root, |path, found| {
            if found.is_dir() || is_ours(path, except) {
                return;
            }
            let (key, stamp) = (hash(path), hash((found.modified().ok(), changed_at(found), found.len())));
            // A write in the same tick of the clock as the last look would not have moved the stamp.
            let settled = last.filter(|last| changed_at(found) < last.at - CLOCK_LAG);
            match settled.and_then(|last| last.files.get(&key)).filter(|known| known.stamp == stamp) {
                Some(&known) => files.insert(key, known),
                None => {
                    unread.push((path.to_owned(), changed_at(found), found.len()));
                    files.insert(key, FileState { stamp, content: None })
                }
            };
        });

        // The files that changed last are the likeliest to be touched next.
        unread.sort_unstable_by_key(|(_, changed_at, _)| Reverse(*changed_at));
        let mut budget = MAX_READ_BYTES;
        for (path, _, bytes) in unread {
            if let Some(left) = budget.checked_sub(bytes.max(BYTES_TO_OPEN)) {
                budget = left;
                files.entry(hash(&*path)).and_modify(|file| file.content = content(&path).ok());
            }
        }

        let head_log_bytes = head_log(root).map(|log| log.len());
        let tree = match last {
            _ if head_log_bytes.is_none() => None,
            Some(last) if last.head_log_bytes == head_log_bytes => last.tree.clone(),
            _ => Git::at(root).args(["rev-parse", "HEAD^{tree}"]).text().ok(),
        };
        Self { at, files, head_log_bytes, tree, is_whole }
    }

    fn differs_from(&self, last: &Self) -> bool {
        let is_same = |(key, now): (&u64, &FileState)| {
            last.files.get(key).is_some_and(|before| match (before.content, now.content) {
                (Some(before), Some(now)) => before == now,
                _ => before.stamp == now.stamp,
            })
        };
        self.tree != last.tree || self.files.len() != last.files.len() || !self.files.iter().all(is_same)
    }
}

fn hash(value: impl Hash) -> u64 {
    BuildHasherDefault::<DefaultHasher>::default().hash_one(value)
}

/// Unlike the time of modification, no program can set this one back.
fn changed_at(found: &Metadata) -> SystemTime {
    SystemTime::UNIX_EPOCH + Duration::new(found.ctime().max(0) as u64, found.ctime_nsec() as u32)
}

/// A hash of what git would record: the bytes and the right to execute, or a link's target.
fn content(path: &Path) -> io::Result<u64> {
    let found = path.symlink_metadata()?;
    if found.is_symlink() {
        return fs::read_link(path).map(hash);
    }
    // Reading a pipe or a device might never end.
    if !found.is_file() {
        return Ok(0);
    }
    let mut hasher = DefaultHasher::new();
    hasher.write_u32(found.mode() & 0o100);
    let mut file = BufReader::new(File::open(path)?.take(found.len()));
    while let bytes @ [_, ..] = file.fill_buf()? {
        hasher.write(bytes);
        let length = bytes.len();
        file.consume(length);
    }
    Ok(hasher.finish())
}

fn was_touched(root: &Path, start: SystemTime, except: &[PathBuf]) -> bool {
    let span = start - CLOCK_LAG..=SystemTime::now();
    let is_recent = |found: &Metadata| found.modified().is_ok_and(|time| span.contains(&time));
    let mut is_touched = head_log(root).is_some_and(|log| is_recent(&log));
    walk(root, |path, found| {
        // Only its folder shows a deletion; but saving a tracker touches one too.
        let holds_ours = except.iter().any(|own| own.starts_with(path));
        is_touched |= is_recent(found) && !is_ours(path, except) && !holds_ours;
    });
    is_touched
}

fn is_ours(path: &Path, except: &[PathBuf]) -> bool {
    except.iter().any(|own| path.starts_with(own)) || is_being_saved(path)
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
fn head_log(root: &Path) -> Option<Metadata> {
    let top = root.ancestors().find(|folder| folder.join(".git").exists())?;
    let link = fs::read_to_string(top.join(".git")).unwrap_or_default();
    let log = top.join(link.trim_end().strip_prefix("gitdir: ").unwrap_or(".git")).join("logs/HEAD");
    log.metadata().ok()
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
