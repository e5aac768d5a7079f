//! A worker's shallow copy of each project, kept in its cache and fed by bundles.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use super::held_lease::HeldLease;
use crate::model::diagnostic::{Diagnostic, Result};
use crate::run::remote::broker::BrokerError;
use crate::run::remote::wire::{self, JobOrder, WorkerMessage};
use crate::system::fs::{confine, user_cache};
use crate::system::git::{Mirror, Repo, blocking, safe_name};

/// A job's folder this old was left by a worker that was killed; a newer one may be another's, at work.
const ABANDONED: Duration = Duration::from_secs(7 * 24 * 60 * 60);

/// The project's roots within one mirror, by prefix.
type Roots = HashMap<String, Repo>;

pub struct Mirrors {
    home: PathBuf,
    copy_from: Option<PathBuf>,
    /// One agent fetches for a project at a time, so the others find most of their code there.
    projects: Mutex<HashMap<String, Arc<tokio::sync::Mutex<Roots>>>>,
}

impl Mirrors {
    pub fn new(copy_from: Option<PathBuf>) -> Self {
        let home = user_cache().join("ralph/worker");
        for job in std::fs::read_dir(home.join("jobs")).into_iter().flatten().flatten() {
            let age = job.metadata().ok().and_then(|folder| folder.modified().ok()?.elapsed().ok());
            if age.is_some_and(|age| age > ABANDONED) {
                let _ = std::fs::remove_dir_all(job.path());
            }
        }
        Self { home, copy_from, projects: Mutex::default() }
    }

    /// A folder for one job's log and bundles.
    pub fn scratch(&self) -> Result<tempfile::TempDir> {
        let folder = self.home.join("jobs");
        let made = std::fs::create_dir_all(&folder).and_then(|()| tempfile::tempdir_in(&folder));
        made.map_err(|error| Diagnostic::io("write in", &folder, &error))
    }

    /// The repository, once it has the job's commit.
    pub async fn fetch(
        &self,
        order: &JobOrder,
        held_lease: &HeldLease<'_>,
        scratch: &Path,
    ) -> Result<Repo, BrokerError> {
        let project = {
            let mut projects = self.projects.lock().unwrap_or_else(PoisonError::into_inner);
            projects.entry(order.project.clone()).or_default().clone()
        };
        let mut roots = project.lock().await;
        let top = self.home.join("projects").join(safe_name(&order.project));
        let (mirror, commit) = (Mirror::at(top.clone()), order.commit().to_owned());
        let listed = mirror.clone();
        let has = blocking(move || listed.commits()).await?;
        if !has.contains(&commit) {
            let (broker, bundle) = (held_lease.broker, scratch.join("code.bundle"));
            let (note, name) =
                (WorkerMessage::Code { has: has.clone() }, wire::input(&held_lease.offer, "code"));
            // A large bundle takes the run a while, and the lease tells if the run is gone.
            while held_lease.ask(&note).await.is_err() {
                tokio::time::sleep(wire::beat(order.stale).min(wire::GREETING)).await;
            }
            broker.persist(|| broker.get_file(&name, &bundle)).await?;
            blocking(move || mirror.take(&bundle, &commit, &has)).await?;
        }
        let root = if order.prefix.is_empty() { top } else { confine(&top, &order.prefix)? };
        std::fs::create_dir_all(&root).map_err(|error| Diagnostic::io("create", &root, &error))?;
        self.link_copies(&root, &order.job.rules.worktree.copy)?;
        if let Some(repo) = roots.get(&order.prefix) {
            return Ok(repo.clone());
        }
        let repo =
            blocking(move || Repo::discover(&root).map_err(|absent| Diagnostic::error(absent.to_string())));
        let repo = repo.await?;
        roots.insert(order.prefix.clone(), repo.clone());
        Ok(repo)
    }

    /// `worktree.copy` takes its files from the checkout, which here is empty but for these links.
    fn link_copies(&self, root: &Path, names: &[String]) -> Result<()> {
        for name in names {
            let path: PathBuf = Path::new(name).iter().filter(|part| *part != ".").collect();
            let (Some(folder), Some(file)) = (path.parent(), path.file_name()) else { continue };
            let folder = match folder.to_string_lossy().as_ref() {
                "" => root.to_owned(),
                inner => confine(root, inner)?,
            };
            let (link, source) = (folder.join(file), self.copy_from.as_ref().map(|from| from.join(&path)));
            if std::fs::read_link(&link).ok() == source {
                continue;
            }
            let _ = std::fs::remove_file(&link);
            if let Some(source) = source {
                let linked =
                    std::fs::create_dir_all(&folder).and_then(|()| std::os::unix::fs::symlink(source, &link));
                linked.map_err(|error| Diagnostic::io("create", &link, &error))?;
            }
        }
        Ok(())
    }
}
