//! A checkout of its own for each agent, with a private git folder and private dependencies.
//! It belongs to the project, and is kept between items and runs so that caches stay warm.

mod caches;
mod checkpoint;
mod clear;
mod confinement;
mod environment;
mod find;
mod folder;
mod history;
pub mod in_place;
mod listing;
mod packages;
mod places;
mod provisions;
pub mod python;
mod relocate;
mod repository;
mod setup;
mod share;
#[cfg(test)]
mod tests;

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::SystemTime;

use tokio_util::sync::CancellationToken;

pub use self::checkpoint::{Checkpoint, Stash};
pub use self::clear::{Cleared, clear};
use self::find::Ignored;
pub use self::find::only_in_checkout;
use self::folder::Folder;
pub use self::places::home_of;
#[cfg(test)]
pub use self::provisions::Provisions;
pub use self::relocate::Moves;
pub use self::setup::is_dependency_file;
use self::share::SharedFolder;
use super::view;
use crate::model::diagnostic::{Diagnostic, Result};
use crate::model::flow::{self, SandboxLevel};
use crate::model::item::Key;
use crate::system::git::{KeptWork, Repo, blocking, safe_name, variant};
use crate::system::sandbox::Confinement;
use crate::verify::checks::{Checks, Edit};
use crate::verify::test_guard::FileChange;

/// Told what takes time while a workspace is made ready.
type Listener = Arc<dyn Fn(String) + Send + Sync>;

pub struct Worktree {
    repo: Repo,
    flow: String,
    cwd: PathBuf,
    /// Behind a mutex, so that git work which outlives a dropped future ends before the next begins.
    folder: Arc<Mutex<Folder>>,
    ignored: Arc<Ignored>,
    report: Listener,
    /// The dependency folders that it has its own of, and the variables that lead to them.
    shared: Vec<SharedFolder>,
    env: Vec<(String, String)>,
    /// The checkout's folders that Python imports from; asked once.
    imported: Option<Vec<PathBuf>>,
    sandbox: Confinement,
}

impl Worktree {
    /// Takes the project's workspace called `name` for `flow`, or a spare one if another run has it.
    pub fn open(repo: &Repo, flow: &str, name: &str) -> Result<Self> {
        let folder = Folder::take(repo, name)?;
        Ok(Self {
            repo: repo.clone(),
            flow: flow.into(),
            cwd: folder.root(),
            folder: Arc::new(Mutex::new(folder)),
            ignored: Arc::new(Ignored::list(repo)?),
            report: Arc::new(drop),
            shared: Vec::new(),
            env: Vec::new(),
            imported: None,
            sandbox: Confinement::default(),
        })
    }

    /// While the workspace is next prepared, `report` hears how copying and setup are going.
    pub fn report_to(&mut self, report: impl Fn(String) + Send + Sync + 'static) {
        self.report = Arc::new(report);
    }

    /// For any command that runs here, once it is prepared.
    pub fn sandbox(&self) -> &Confinement {
        &self.sandbox
    }

    /// The project's root inside the worktree.
    pub fn cwd(&self) -> &Path {
        &self.cwd
    }

    /// The variables for any command that runs here, once it is prepared: `env`, and what leads
    /// to this workspace's code and dependencies in place of the checkout's.
    pub fn env(&self, env: &[(String, String)]) -> Vec<(String, String)> {
        [&self.env, env].concat()
    }

    /// Leaves exactly `commit` on disk, plus ignored files and what `share`, `copy` and `setup` provide.
    pub async fn prepare(
        &mut self,
        commit: &str,
        settings: &flow::Worktree,
        env: &[(String, String)],
        cancel: &CancellationToken,
    ) -> Result<()> {
        let Some(failure) = self.try_prepare(commit, settings, env, cancel).await? else { return Ok(()) };
        if self.sandbox.view.is_some()
            && !cancel.is_cancelled()
            && let Some(plain) = settings.without_view()
            && self.try_prepare(commit, &plain, env, cancel).await?.is_none()
        {
            view::give_up("the setup fails when it is");
            return Ok(());
        }
        Err(Diagnostic::error(failure).help(format!(
            "name another with --setup CMD, or run none with --setup true\n\
             it ran in {}, which lacks most files that git does not record",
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
        let prepared = self.check_out_and_set_up(commit, settings, env, cancel).await;
        // A listener that stayed would keep its run's journal open.
        self.report = Arc::new(drop);
        prepared
    }

    async fn check_out_and_set_up(
        &mut self,
        commit: &str,
        settings: &flow::Worktree,
        env: &[(String, String)],
        cancel: &CancellationToken,
    ) -> Result<Option<String>> {
        let mut due = self.check_out(commit, settings).await?;
        let (sandbox, cwd) = (self.sandbox.clone(), self.cwd.clone());
        if let Some(obstacle) = blocking(move || Ok(view::try_layers(&sandbox, &cwd))).await? {
            view::give_up(&obstacle);
            due = self.check_out(commit, settings).await?;
        }
        let Some(inputs) = due else { return Ok(None) };
        let line = settings.setup.as_deref().unwrap_or_default();
        let mut failure =
            setup::run(line, &self.cwd, self.env(env), &self.sandbox, &self.report, cancel).await?;
        if failure.is_some()
            && settings.share.is_none()
            && !cancel.is_cancelled()
            && self.remove_copies().await?
        {
            // A line such as `uv venv` insists on making the folder itself.
            failure = setup::run(line, &self.cwd, self.env(env), &self.sandbox, &self.report, cancel).await?;
        }
        let (shared, copies, ignored) = (self.shared.clone(), settings.copy.clone(), self.ignored.clone());
        self.with_folder(move |folder| {
            share::provide(folder, &shared, &drop)?;
            if failure.is_none() {
                folder.adopt_setup(inputs)?;
            }
            folder.copy_in(&copies, &ignored.instructions)?;
            Ok(failure)
        })
        .await
    }

    /// All but the setup. Gives what that would start from, if it has to run.
    async fn check_out(&mut self, commit: &str, settings: &flow::Worktree) -> Result<Option<String>> {
        let (commit, settings) = (commit.to_owned(), settings.clone());
        let (ignored, report, imported) = (self.ignored.clone(), self.report.clone(), self.imported.clone());
        let ready = self.with_folder(move |folder| {
            folder.has_view = settings.sandbox.level != SandboxLevel::Off && view::is_on();
            folder.reset(&commit)?;
            let shared = share::choose(folder, &ignored, settings.share.as_deref())?;
            packages::put_back(folder, &shared)?;
            if share::provide(folder, &shared, &*report)? {
                folder.forget_setup()?;
            }
            let due = folder.setup_due(settings.setup.as_deref())?;
            folder.copy_in(&settings.copy, &ignored.instructions)?;
            let imported = imported.unwrap_or_else(|| environment::imported_folders(folder, &shared));
            let env = environment::variables(folder, &shared, &imported);
            let sandbox = confinement::of(folder, &shared, &settings.sandbox);
            Ok((due, shared, env, imported, sandbox))
        });
        let (due, shared, env, imported, sandbox) = ready.await?;
        self.sandbox = sandbox;
        self.shared = shared;
        self.env = env;
        self.imported = Some(imported);
        Ok(due)
    }

    /// Removes the shared folders that lie among the project's files. False if there are none.
    async fn remove_copies(&self) -> Result<bool> {
        let shared = self.shared.clone();
        self.with_folder(move |folder| share::remove_copies(folder, &shared)).await
    }

    /// Before it is prepared for a launch from `commit`, which may have no use for an earlier one's packages.
    pub async fn expire_installs(&self, commit: &str) -> Result<()> {
        let commit = commit.to_owned();
        self.with_folder(move |folder| {
            packages::expire_installs(folder, &commit);
            Ok(())
        })
        .await
    }

    /// Just before a launch. When it is next prepared, the packages are again as they are now.
    pub async fn lend_packages(&self) -> Result<()> {
        self.with_folder(|folder| packages::lend(folder)).await
    }

    /// After a checkpoint, accepts what the agent installed for a manifest. Gives the other packages that it changed.
    pub async fn review_packages(&self, base: &str, settings: &flow::Worktree) -> Result<Vec<String>> {
        let (base, has_setup) = (base.to_owned(), settings.setup.is_some());
        self.with_folder(move |folder| packages::review(folder, &base, has_setup)).await
    }

    /// Whether it has packages that an agent installed, and that other workspaces therefore lack.
    pub async fn has_own_packages(&self) -> Result<bool> {
        self.with_folder(|folder| Ok(!folder.provisions.installs.is_empty())).await
    }

    /// Keeps a commit that does not land from `git gc`, and gives its reference.
    pub async fn save(&self, key: &Key, commit: &str) -> Result<String> {
        let name = format!("refs/ralph/saved/{}-{commit:.8}", safe_name(key.id()));
        let (repo, commit) = (self.repo.clone(), commit.to_owned());
        blocking(move || repo.git().args(["update-ref", &name, &commit]).run().map(|()| name)).await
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

    /// Gives an item's checkpoint, and the branches and tags that came with it, references that last until it lands.
    pub async fn keep(&self, key: &Key, checkpoint: &Checkpoint) -> Result<()> {
        let (kept, checkpoint) = (KeptWork::of(&self.repo, &self.flow, key), checkpoint.clone());
        blocking(move || {
            for (name, id) in &checkpoint.refs {
                // A name that git refuses, or one that clashes with another, does not cost the item its work.
                kept.keep(name, id).ok();
            }
            kept.keep_checkpoint(&checkpoint.commit)
        })
        .await
    }

    /// After a checkpoint, undoes the agent's changes to copied files. Gives the paths that a gate
    /// will see although they cannot land, from the project's root.
    pub async fn ready_for_gate(&mut self, settings: &flow::Worktree) -> Result<Vec<String>> {
        let (settings, ignored) = (settings.clone(), self.ignored.clone());
        self.with_folder(move |folder| {
            folder.copy_in(&settings.copy, &ignored.instructions)?;
            folder.strays(settings.setup.is_some())
        })
        .await
    }

    /// After a checkpoint, the paths from the project's root where work since `start` stays behind.
    pub async fn left_behind(&self, start: SystemTime, is_empty: bool) -> Result<Vec<String>> {
        self.with_folder(move |folder| folder.left_behind(start, is_empty)).await
    }

    /// The files that differ between two commits and may hold checks.
    pub async fn check_changes(&self, from: &str, to: &str, checks: &Checks) -> Result<Vec<FileChange>> {
        let (repo, from, to, checks) = (self.repo.clone(), from.to_owned(), to.to_owned(), checks.clone());
        blocking(move || {
            let mut files = repo.changed_files(&from, &to)?;
            files.retain(|file| checks.may_be_in(&repo.relative(&file.path)));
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

    /// A commit that is `onto` with these edits. One with no text takes its file from `other`.
    pub async fn variant(&self, onto: &str, other: &str, edits: Vec<Edit>) -> Result<String> {
        let (repo, onto, other) = (self.repo.clone(), onto.to_owned(), other.to_owned());
        let files: Vec<_> = edits.into_iter().map(|Edit { path, text }| (path, text)).collect();
        blocking(move || variant::variant(&repo, &onto, &other, &files)).await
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
