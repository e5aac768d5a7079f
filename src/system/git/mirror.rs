//! A shallow repository with no files checked out, which grows by bundles alone.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::time::Duration;

use super::Git;
use super::bundle::{object_format, unbundle};
use crate::model::diagnostic::{Diagnostic, Result};
use crate::system::fs::{Lock, write_atomic};

/// A reference here vouches that all of a commit's files have arrived.
const RECEIVED: &str = "refs/ralph/received/";
const REMEMBERED: usize = 16;
const FROZEN_AFTER: Duration = Duration::from_secs(60);

#[derive(Clone)]
pub struct Mirror {
    top: PathBuf,
}

impl Mirror {
    /// It need not exist yet.
    pub fn at(top: PathBuf) -> Self {
        Self { top }
    }

    /// The latest commits that it received, newest first.
    pub fn commits(&self) -> Result<Vec<String>> {
        if !self.shallow_file().exists() {
            return Ok(Vec::new());
        }
        let ask = ["for-each-ref", "--sort=-committerdate", "--format=%(objectname)", RECEIVED];
        let listing = self.git().args(ask).text().map_err(|problem| self.advise(problem))?;
        Ok(listing.lines().map(String::from).collect())
    }

    /// Takes in a bundle of `commit`. `had` is what [`Self::commits`] gave.
    pub fn take(&self, bundle: &Path, commit: &str, had: &[String]) -> Result<()> {
        // Several workers on one machine share the mirror.
        let _turn = Lock::acquire(&self.top.with_added_extension("lock"), FROZEN_AFTER)?;
        if had.is_empty() {
            std::fs::create_dir_all(&self.top)
                .map_err(|error| Diagnostic::io("create", &self.top, &error))?;
            let format = format!("--object-format={}", object_format(commit));
            Git::at(&self.top).args(["init", "-q", "--template=", &format]).run()?;
        }
        let mut updates =
            format!("update {RECEIVED}{commit} {commit}\noption no-deref\nupdate HEAD {commit}\n");
        updates.extend(had.iter().skip(REMEMBERED - 1).map(|old| format!("delete {RECEIVED}{old}\n")));
        unbundle(self.git(), bundle)
            .and_then(|roots| self.mark(roots))
            .and_then(|()| self.git().args(["update-ref", "--stdin"]).input(updates).run())
            .map_err(|problem| self.advise(problem))
    }

    /// Tells git where history ends.
    fn mark(&self, roots: Vec<String>) -> Result<()> {
        if roots.is_empty() {
            return Ok(());
        }
        let marked = std::fs::read_to_string(self.shallow_file()).unwrap_or_default();
        let all: BTreeSet<&str> = marked.lines().chain(roots.iter().map(String::as_str)).collect();
        let text: String = all.into_iter().flat_map(|root| [root, "\n"]).collect();
        write_atomic(&self.shallow_file(), text.as_bytes())
    }

    /// Every first bundle has a root, so this file is there once the mirror is whole.
    fn shallow_file(&self) -> PathBuf {
        self.top.join(".git/shallow")
    }

    /// Names the git folder outright: were it damaged, git would look in the folders above.
    fn git(&self) -> Git {
        Git::at(&self.top).env("GIT_DIR", self.top.join(".git"))
    }

    fn advise(&self, problem: Diagnostic) -> Diagnostic {
        let cure = format!("{} is only a cache, and may be deleted", self.top.display());
        if problem.kind.is_of_the_machine() { problem } else { problem.help(cure) }
    }
}
