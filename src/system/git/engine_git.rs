//! The git folder and index with which ralph itself reads and writes a workspace's files.
//!
//! It is laid out as a linked worktree's, so it has the user's objects, filters and ignore rules.
//! It lies in the cache, outside the workspace, and the user's repository has no record of it.

use std::ffi::OsString;
use std::fs;
use std::io::Write;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::user_git::UserGit;
use super::{Git, path_from, records, refs};
use crate::model::diagnostic::{Diagnostic, Result};
use crate::system::fs::{Lock, remove};

/// Whatever suits the user's checkout, here no edit may go unseen, and the index is one plain file.
const SETTINGS: [&str; 5] = [
    "core.checkStat=default",
    "core.trustctime=true",
    "core.ignoreStat=false",
    "core.splitIndex=false",
    "index.sparse=false",
];

pub struct EngineGit {
    pub user: UserGit,
    /// The top of the files.
    pub top: PathBuf,
    pub folder: PathBuf,
    /// An ignore file for this workspace alone.
    pub excludes: PathBuf,
    /// The workspace's lock, which each git command holds too.
    pub lock: Arc<Lock>,
    /// The sparse patterns that the files were checked out with.
    pub sparse_patterns: String,
}

impl EngineGit {
    pub fn new(user: UserGit, top: PathBuf, folder: PathBuf, lock: Arc<Lock>) -> Self {
        Self { user, top, excludes: folder.join("excludes"), folder, lock, sparse_patterns: String::new() }
    }

    pub fn git(&self) -> Git {
        let mut excludes = OsString::from("core.excludesFile=");
        excludes.push(&self.excludes);
        let git = Git::at(&self.top).env("GIT_DIR", &self.folder).env("GIT_WORK_TREE", &self.top);
        SETTINGS
            .into_iter()
            .fold(git, Git::setting)
            .setting(excludes)
            .setting(format!("core.fileMode={}", self.keeps_modes()))
            .setting(format!("core.sparseCheckout={}", !self.sparse_patterns.is_empty()))
            .setting(format!("core.sparseCheckoutCone={}", self.user.is_on("core.sparsecheckoutcone")))
            .holding(&self.lock)
    }

    /// A file system that has no modes shows every file as executable, the lock included.
    pub fn keeps_modes(&self) -> bool {
        self.lock.file().metadata().is_ok_and(|file| file.permissions().mode() & 0o111 == 0)
    }

    pub fn index(&self) -> PathBuf {
        self.folder.join("index")
    }

    /// A second path to the user's git folder, which still leads there when the view covers the first.
    pub fn link_to_users(&self) -> PathBuf {
        self.folder.join("borrowed/git")
    }

    /// Makes the folder, or brings it up to date. `commit` is any that exists.
    pub fn make_ready(&mut self, commit: &str) -> Result<()> {
        self.sparse_patterns = self.user.sparse_patterns();
        let (common, patterns) = (self.folder.join("commondir"), self.folder.join("info/sparse-checkout"));
        let is_current = refs::text_of(&patterns) == self.sparse_patterns
            && fs::read(&common).is_ok_and(|named| named == self.user.common.as_os_str().as_bytes());
        if is_current && self.top.is_dir() {
            // Safe because we hold the workspace's lock, and so would a git that was still at work.
            return remove(&self.folder.join("index.lock"));
        }
        remove(&self.index())?;
        remove(&self.folder.join("git-crypt"))?;
        fs::create_dir_all(&self.top)
            .and_then(|()| fs::create_dir_all(self.folder.join("info")))
            .and_then(|()| fs::write(self.folder.join("HEAD"), commit))
            .and_then(|()| fs::write(&patterns, &self.sparse_patterns))
            .and_then(|()| symlink(self.user.folder.join("git-crypt"), self.folder.join("git-crypt")))
            .and_then(|()| fs::write(&common, self.user.common.as_os_str().as_bytes()))
            .map_err(|error| Diagnostic::io("create", &self.folder, &error))
    }

    /// Makes the tracked files and the index match a commit or a tree.
    pub fn read_tree(&self, tree: &str) -> Result<()> {
        self.git().args(["read-tree", "--reset", "-u", tree]).run()
    }

    /// Makes the index match the files.
    pub fn stage(&self) -> Result<()> {
        let mut add = self.git().args(["add", "-A", "--sparse", "--"]);
        for (path, _) in self.submodules()? {
            let folder = self.top.join(&path);
            if folder.join(".git").exists() {
                // Git would run `git status` in there, with the agent's configuration.
                let mut pathspec = OsString::from(":(exclude,literal)");
                pathspec.push(path);
                add = add.arg(pathspec);
            } else if fs::read_dir(folder).is_ok_and(|mut entries| entries.next().is_some()) {
                self.on_paths(&["update-index", "--force-remove"], &[path])?;
            }
        }
        add.run()
    }

    /// Records the commit that the files stand on, for whoever finds them after a crash.
    pub fn set_head(&self, commit: &str) -> Result<()> {
        let head = self.folder.join("HEAD");
        // In place: ext4 flushes a file that is truncated and written again.
        let written = fs::File::options()
            .write(true)
            .open(&head)
            .and_then(|mut file| file.write_all(commit.as_bytes()));
        written.map_err(|error| Diagnostic::io("write", &head, &error))
    }

    pub fn write_tree(&self) -> Result<String> {
        self.git().arg("write-tree").text()
    }

    /// What `git ls-files` lists, given these options.
    pub fn files(&self, options: &[&str]) -> Result<Vec<PathBuf>> {
        let listing = self.git().args(["ls-files", "-z"]).args(options).bytes()?;
        Ok(records(&listing).map(path_from).collect())
    }

    /// The submodules in the index, each with its commit.
    pub fn submodules(&self) -> Result<Vec<(PathBuf, String)>> {
        if !self.top.join(".gitmodules").exists() {
            return Ok(Vec::new());
        }
        let listing = self.git().args(["ls-files", "-z", "--stage"]).bytes()?;
        let parse = |record: &[u8]| {
            let entry = record.strip_prefix(b"160000 ")?;
            let id = String::from_utf8_lossy(&entry[..memchr::memchr(b' ', entry)?]);
            Some((path_from(&entry[memchr::memchr(b'\t', entry)? + 1..]), id.into_owned()))
        };
        Ok(records(&listing).filter_map(parse).collect())
    }

    /// Sets entries of the index, each from a path, a mode and an id. The mode `000000` removes one.
    pub fn set_entries<'a>(&self, entries: impl Iterator<Item = (&'a Path, &'a str, &'a str)>) -> Result<()> {
        let mut input = Vec::new();
        for (path, mode, id) in entries {
            input.extend(format!("{mode} {id}\t").bytes());
            input.extend(path.as_os_str().as_bytes());
            input.push(0);
        }
        if input.is_empty() {
            return Ok(());
        }
        self.git().args(["update-index", "-z", "--index-info"]).input(input).run()
    }

    /// Runs a command that takes `-z --stdin`, unless there are no paths for it.
    pub fn on_paths(&self, command: &[&str], paths: &[PathBuf]) -> Result<()> {
        if paths.is_empty() {
            return Ok(());
        }
        let input: Vec<&[u8]> = paths.iter().flat_map(|path| [path.as_os_str().as_bytes(), b"\0"]).collect();
        self.git().args(command).args(["-z", "--stdin"]).input(input.concat()).run()
    }
}
