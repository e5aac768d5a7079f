//! The stretch of a branch that holds some of its commits, and what those commits changed.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::path::PathBuf;

use serde::Serialize;

use super::history::Trailer;
use super::{Repo, Target, path_from, records};
use crate::model::diagnostic::Result;

/// Well under the kernel's limit on arguments.
const PATHS_IN_A_COMMAND: usize = 1000;

#[derive(Clone, Debug, Serialize)]
pub struct CommitRange {
    /// The commit before the first.
    pub from: String,
    pub to: String,
    /// Those in the range that the flow did not make. They count only where they changed `files` too.
    pub other_commits: usize,
    pub files: Vec<FileStat>,
}

#[derive(Clone, Debug, Serialize)]
pub struct FileStat {
    /// From the project's root.
    pub path: String,
    /// `None` for a binary file.
    pub added: Option<usize>,
    pub removed: Option<usize>,
    #[serde(skip)]
    from_top: PathBuf,
}

impl CommitRange {
    /// From the oldest of `commits`, which come newest first, to the flow's latest commit on `target`.
    pub fn of(repo: &Repo, target: &Target, flow: &str, commits: &[&str]) -> Result<Option<Self>> {
        let Some(oldest) = commits.last() else { return Ok(None) };
        let from = repo.git().args(["rev-parse", "--verify", &format!("{oldest}^")]).text()?;
        let of_flow = Trailer::Flow(flow).grep();
        let list = || repo.git().args(["rev-list", "--topo-order", "--fixed-strings", &of_flow]);
        let to = list().args(["--max-count=1", &target.reference(), "--"]).text()?;
        let others = list().args(["--invert-grep", &format!("{from}..{to}"), "--"]).text()?;

        let ask = ["diff-tree", "--stdin", "-r", "-z", "--name-only", "--no-commit-id", "--no-renames"];
        let names = repo.git().args(ask).input(commits.join("\n") + "\n").bytes()?;
        let touched: BTreeSet<PathBuf> = records(&names).map(path_from).collect();
        let ask = ["diff-tree", "-r", "-z", "--numstat", "--no-renames", &from, &to, "--"];
        let listing = repo.git().args(ask).bytes()?;
        let files = records(&listing).filter_map(|record| FileStat::read(repo, record));
        let files = files.filter(|file| touched.contains(&file.from_top)).collect();
        Ok(Some(Self { from, to, other_commits: others.lines().count(), files }))
    }

    pub fn patch(&self, repo: &Repo) -> Result<String> {
        let mut patches = Vec::new();
        for files in self.files.chunks(PATHS_IN_A_COMMAND) {
            let git = repo.git().setting("core.quotePath=false").env("GIT_LITERAL_PATHSPECS", "1");
            let paths = files.iter().map(|file| OsString::from(&file.from_top));
            let ask = ["diff-tree", "--patch", "--find-renames", &self.from, &self.to, "--"];
            patches.push(git.args(ask).args(paths).text()?);
        }
        Ok(patches.join("\n"))
    }
}

impl FileStat {
    fn read(repo: &Repo, record: &[u8]) -> Option<Self> {
        let mut fields = record.splitn(3, |&byte| byte == b'\t');
        let mut number = || str::from_utf8(fields.next()?).ok()?.parse().ok();
        let added = number();
        let removed = number();
        let from_top = path_from(fields.next()?);
        Some(Self { path: repo.relative(&from_top), added, removed, from_top })
    }
}
