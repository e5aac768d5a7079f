//! The user's repository, through the git CLI (2.38 or later). Every call blocks.

mod advance;
mod agent_git;
mod branch;
pub mod bundle;
mod command;
mod commit_files;
mod config;
mod difference;
mod engine_git;
mod history;
mod kept;
pub mod merging;
mod mirror;
mod objects;
mod range;
mod recent;
pub mod refs;
mod rewritten;
#[cfg(test)]
pub mod scratch;
#[cfg(test)]
mod tests;
mod torn;
mod user_git;
pub mod variant;

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

pub use advance::Advance;
pub use agent_git::AgentGit;
pub use branch::{Target, safe_name};
pub use command::{Git, blocking, records};
pub use commit_files::{CommitFile, files_of};
pub use difference::{Difference, TreeEntry, differences};
pub use engine_git::EngineGit;
pub use history::{
    ItemCommit, Summary, Trailer, commits_between, commits_of, commits_up_to, set_failed_work_aside,
    subjects_by_people,
};
pub use kept::{KeptWork, keep_from_gc};
pub use mirror::Mirror;
pub use range::CommitRange;
pub use rewritten::reset_away;
pub use user_git::UserGit;

use crate::model::diagnostic::{Diagnostic, DiagnosticKind};
use config::Config;
use recent::RecentCommits;

/// The first release whose `merge-tree` writes trees.
const OLDEST: (u32, u32) = (2, 38);

#[derive(Clone, Debug)]
pub struct Repo {
    top: PathBuf,
    /// The project's root, relative to `top`.
    prefix: PathBuf,
    /// The git folder that all worktrees share.
    common: PathBuf,
    config: Config,
    pub recent: RecentCommits,
}

/// Why a project cannot use worktrees.
#[derive(Debug, PartialEq, thiserror::Error)]
pub enum NoRepo {
    #[error("git is not installed")]
    NoGit,
    #[error("{0} is too old (worktrees need {major}.{minor})", major = OLDEST.0, minor = OLDEST.1)]
    TooOld(String),
    #[error("this is not a git repository")]
    NotRepository,
    #[error("git refuses this repository ({0})")]
    Refused(String),
    #[error("the git repository has no commit yet")]
    NoCommit,
    #[error("the git repository around this folder ignores it")]
    Ignored,
    /// Git could not be asked, so the folder may well be a repository.
    #[error(transparent)]
    Unknown(Diagnostic),
}

impl From<Diagnostic> for NoRepo {
    fn from(problem: Diagnostic) -> Self {
        match problem.kind {
            DiagnosticKind::NotInstalled => Self::NoGit,
            _ => Self::Unknown(problem),
        }
    }
}

impl Repo {
    /// The repository that holds `root`, which may be a subfolder of it.
    pub fn discover(root: &Path) -> Result<Self, NoRepo> {
        let parse = || Git::at(root).args(["rev-parse", "--path-format=absolute"]);
        let asked = ["--show-toplevel", "--git-common-dir", "--show-prefix"];
        let found = parse().args(asked).args(["--verify", "-q", "HEAD"]).output()?;
        match found.code {
            Some(0) => {}
            Some(1) => return Err(NoRepo::NoCommit),
            _ if found.kind().is_of_the_machine() => return Err(found.problem().into()),
            // Its words give the command that trusts the folder.
            _ if found.stderr.contains("safe.directory") => return Err(found.problem().into()),
            _ if found.stderr.contains("not a git repository") => return Err(NoRepo::NotRepository),
            _ => return Err(NoRepo::Refused(found.stderr.lines().next().unwrap_or_default().into())),
        }
        let version = Git::at(root).arg("version").text()?;
        if is_too_old(&version) {
            return Err(NoRepo::TooOld(version));
        }
        let lines: Vec<&[u8]> = found.stdout.trim_ascii_end().split(|&byte| byte == b'\n').collect();
        let [top, common, prefix] = match lines[..] {
            [top, common, prefix, _head] => [top, common, prefix].map(path_from),
            // A path has a newline in it, and `rev-parse` has no `-z`.
            _ => {
                let alone = |option| {
                    parse()
                        .arg(option)
                        .bytes()
                        .map(|line| path_from(line.strip_suffix(b"\n").unwrap_or(&line)))
                };
                [alone(asked[0])?, alone(asked[1])?, alone(asked[2])?]
            }
        };
        let prefix: PathBuf = prefix.components().collect();
        // Nothing that an agent wrote in an ignored folder would ever be committed.
        let is_ignored = || Git::at(root).args(["check-ignore", "-q", "."]).run().is_ok();
        if !prefix.as_os_str().is_empty() && is_ignored() {
            return Err(NoRepo::Ignored);
        }
        Ok(Self { config: Config::read(&top)?, top, prefix, common, recent: RecentCommits::default() })
    }

    /// The top of the user's checkout.
    pub fn top(&self) -> &Path {
        &self.top
    }

    /// The project's root, relative to the top of any checkout.
    pub fn prefix(&self) -> &Path {
        &self.prefix
    }

    /// The project's root in the user's checkout.
    pub fn root(&self) -> PathBuf {
        self.top.components().chain(self.prefix.components()).collect()
    }

    /// The git folder that all of the user's worktrees share.
    pub fn git_folder(&self) -> &Path {
        &self.common
    }

    /// A git command at the top of the user's checkout.
    pub fn git(&self) -> Git {
        Git::at(&self.top)
    }

    /// The contents of the user's global ignore file.
    pub fn global_ignores(&self) -> Vec<u8> {
        self.config.excludes_file().and_then(|path| std::fs::read(path).ok()).unwrap_or_default()
    }

    /// Where the user's own git looks for hooks.
    pub fn hooks_folder(&self) -> PathBuf {
        let ask = ["config", "--path", "--get-all", "core.hooksPath"];
        let listing = self.git().args(ask).text().unwrap_or_default();
        // The last value is ours, which switches hooks off for this very command.
        let users = listing.lines().rev().nth(1);
        users.map_or_else(|| self.common.join("hooks"), |path| self.top.join(path))
    }

    /// A lock file that every flow and process using this repository shares.
    pub fn lock_path(&self, name: &str) -> PathBuf {
        self.common.join("ralph").join(name)
    }

    /// A path as git names it, respelt from the project's root.
    pub fn relative(&self, path: &Path) -> String {
        let shared = self.prefix.components().zip(path.components()).take_while(|(a, b)| a == b).count();
        let up = "../".repeat(self.prefix.components().count() - shared);
        up + &path.components().skip(shared).collect::<PathBuf>().to_string_lossy()
    }

    /// The changed and untracked files of the checkout, leaving out those under `except` (absolute).
    pub fn uncommitted(&self, except: &[PathBuf]) -> Vec<String> {
        let resolve = |path: &PathBuf| {
            let folder = path.parent().and_then(|folder| folder.canonicalize().ok());
            folder.zip(path.file_name()).map_or_else(|| path.clone(), |(folder, name)| folder.join(name))
        };
        let except: Vec<PathBuf> = except.iter().map(resolve).collect();
        let status = self.git().args(["status", "--porcelain", "-z", "--no-renames", "-uall"]).bytes();
        records(&status.unwrap_or_default())
            .filter_map(|record| record.get(3..).map(path_from))
            .filter(|path| !path.iter().any(|part| part == ".ralph-flow"))
            .filter(|path| !except.iter().any(|own| self.top.join(path).starts_with(own)))
            .map(|path| self.relative(&path))
            .collect()
    }
}

pub fn path_from(bytes: &[u8]) -> PathBuf {
    OsStr::from_bytes(bytes).into()
}

fn is_too_old(version: &str) -> bool {
    let mut numbers =
        version.trim_start_matches("git version ").split('.').map_while(|part| part.parse().ok());
    numbers.next().zip(numbers.next()).is_some_and(|found: (u32, u32)| found < OLDEST)
}
