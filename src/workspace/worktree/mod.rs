//! A checkout of its own for each agent, kept between items and runs so that caches stay warm.

mod caches;
mod checkpoint;
mod folder;
pub mod in_place;
mod provisions;
mod setup;
#[cfg(test)]
mod tests;

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, SystemTime};

use tokio_util::sync::CancellationToken;

pub use self::checkpoint::Checkpoint;
use self::folder::Folder;
pub use self::folder::user_cache;
#[cfg(test)]
pub use self::provisions::Provisions;
use crate::model::diagnostic::{Diagnostic, Result};
use crate::model::flow;
use crate::system::git::{Repo, blocking};
use crate::system::process::{self, Exit, Spec};
use crate::verify::test_guard::{FileChange, Matcher};

const SETUP_TIMEOUT: Duration = Duration::from_secs(30 * 60);
const SETUP_OUTPUT_BYTES: usize = 4000;

pub struct Worktree {
    repo: Repo,
    cwd: PathBuf,
    /// Behind a mutex, so that git work which outlives a dropped future ends before the next begins.
    folder: Arc<Mutex<Folder>>,
}

impl Worktree {
    /// Takes the worktree called `name`, or a spare one if another process has it.
    pub fn open(repo: &Repo, flow: &str, name: &str) -> Result<Self> {
        let folder = Folder::take(repo, flow, name)?;
        Ok(Self { repo: repo.clone(), cwd: folder.root(), folder: Arc::new(Mutex::new(folder)) })
    }

    /// The project's root inside the worktree.
    pub fn cwd(&self) -> &Path {
        &self.cwd
    }

    /// Leaves exactly `commit` on disk, plus ignored files and what `copy` and `setup` provide.
    pub async fn prepare(
        &mut self,
        commit: &str,
        settings: &flow::Worktree,
        env: &[(String, String)],
        cancel: &CancellationToken,
    ) -> Result<()> {
        let Some(failure) = self.try_prepare(commit, settings, env, cancel).await? else { return Ok(()) };
        Err(Diagnostic::error(failure).help(format!(
            "it runs in {}, which has only committed files and those in worktree.copy",
            self.cwd.display()
        )))
    }

    /// [`Self::prepare`] for a commit that may itself be at fault: a failed setup is returned as text.
    pub async fn try_prepare(
        &mut self,
        commit: &str,
        settings: &flow::Worktree,
        env: &[(String, String)],
        cancel: &CancellationToken,
    ) -> Result<Option<String>> {
        let (commit, wanted) = (commit.to_owned(), settings.clone());
        let due = self.with_folder(move |folder| {
            folder.reset(&commit)?;
            folder.copy_in(&wanted.copy)?;
            wanted.setup.map_or(Ok(None), |line| folder.setup_due(&line))
        });
        let (Some(inputs), Some(line)) = (due.await?, &settings.setup) else { return Ok(None) };
        let spec = Spec { env: env.to_vec(), ..Spec::shell(line, &self.cwd, SETUP_TIMEOUT) };
        let ran = process::capture(spec, cancel, SETUP_OUTPUT_BYTES).await;
        let ran = ran.map_err(|error| Diagnostic::caused("cannot run worktree.setup", error))?;
        if !matches!(ran.exit, Exit::Code(0)) {
            let ending = crate::verify::gate::ending(&ran.exit, SETUP_TIMEOUT);
            return Ok(Some(format!("worktree.setup `{line}` {ending}\n{}", ran.output).trim_end().into()));
        }
        let copies = settings.copy.clone();
        self.with_folder(move |folder| {
            folder.adopt_setup(inputs)?;
            folder.copy_in(&copies).map(|()| None)
        })
        .await
    }

    /// Records all that the agent did, committed or not, as one commit on top of `base`.
    /// `own_files`, relative to the project's root, are first put back as `base` has them.
    pub async fn checkpoint(
        &mut self,
        base: &str,
        own_files: &[String],
        message: &str,
    ) -> Result<Checkpoint> {
        let (base, own_files, message) = (base.to_owned(), own_files.to_vec(), message.to_owned());
        self.with_folder(move |folder| folder.checkpoint(&base, &own_files, &message)).await
    }

    /// After a checkpoint, undoes the agent's changes to copied files. Gives the paths that a gate
    /// will see although they cannot land, from the project's root.
    pub async fn ready_for_gate(&mut self, settings: &flow::Worktree) -> Result<Vec<String>> {
        let settings = settings.clone();
        self.with_folder(move |folder| {
            folder.copy_in(&settings.copy)?;
            folder.strays(settings.setup.is_some())
        })
        .await
    }

    /// After a checkpoint, the paths from the project's root where work since `start` stays behind.
    pub async fn left_behind(&self, start: SystemTime, is_empty: bool) -> Result<Vec<String>> {
        self.with_folder(move |folder| folder.left_behind(start, is_empty)).await
    }

    /// The files that differ between two commits and may hold tests.
    pub async fn test_changes(&self, from: &str, to: &str, matcher: &Matcher) -> Result<Vec<FileChange>> {
        let (repo, from, to, matcher) = (self.repo.clone(), from.to_owned(), to.to_owned(), matcher.clone());
        blocking(move || {
            let mut files = repo.changed_files(&from, &to)?;
            files.retain(|file| matcher.may_hold_tests(&repo.relative(&file.path)));
            let entries: Vec<_> = files.iter().flat_map(|file| [&file.old, &file.new]).collect();
            let mut texts = repo.texts(&entries)?.into_iter();
            let mut next = || texts.next().unwrap_or_default();
            let changes = files.iter().map(|file| FileChange {
                path: repo.relative(&file.path),
                before: next(),
                after: next(),
            });
            Ok(changes.collect())
        })
        .await
    }

    /// The files that differ between two commits, from the project's root.
    pub async fn changed_paths(&self, from: &str, to: &str) -> Result<Vec<String>> {
        let (repo, from, to) = (self.repo.clone(), from.to_owned(), to.to_owned());
        blocking(move || {
            Ok(repo.changed_files(&from, &to)?.iter().map(|file| repo.relative(&file.path)).collect())
        })
        .await
    }

    /// Those of `files` that still hold conflict markers.
    pub fn unresolved(&self, files: &[String]) -> Vec<String> {
        let is_marker = |line: &[u8]| line.starts_with(b"<<<<<<< ") || line.starts_with(b">>>>>>> ");
        let has_markers = |file: &&String| {
            let path = self.cwd.join(file);
            path.is_file()
                && std::fs::read(path).is_ok_and(|text| text.split(|&byte| byte == b'\n').any(is_marker))
        };
        files.iter().filter(has_markers).cloned().collect()
    }

    async fn with_folder<T: Send + 'static>(
        &self,
        work: impl FnOnce(&mut Folder) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let folder = self.folder.clone();
        blocking(move || work(&mut folder.lock().unwrap_or_else(PoisonError::into_inner))).await
    }
}
