//! What every route works on.

use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use axum::extract::State;

use super::failure::{Failure, Reply, refuse_if_broken};
use super::hub::Hub;
use crate::model::diagnostic::Diagnostic;
use crate::system::git::Repo;
use crate::tasks::project::{self, Project};
use crate::ui::report::Catalog;

pub struct ServerState {
    pub(super) root: PathBuf,
    pub(super) port: u16,
    /// The flow that the page opens with.
    pub(super) chosen: Option<String>,
    pub(super) hub: Arc<Hub>,
    repo: OnceLock<Repo>,
}

impl ServerState {
    pub(super) fn new(cwd: &Path, chosen: Option<&Project>, port: u16) -> Arc<Self> {
        let root = chosen.map_or_else(|| project::root(cwd), |project| project.root.clone());
        let hub = Hub::start(&root, Catalog::new(&root, chosen));
        let chosen = chosen.map(|project| project.flow.name.clone());
        Arc::new(Self { root, port, chosen, hub, repo: OnceLock::new() })
    }

    /// Finding it takes three git commands, so it is kept once it exists.
    pub(super) fn repo(&self) -> Option<&Repo> {
        if let Some(known) = self.repo.get() {
            return Some(known);
        }
        let found = Repo::discover(&self.root).ok()?;
        Some(self.repo.get_or_init(|| found))
    }

    /// Every route reads or writes files, so none does its work on the server's one thread.
    pub(super) async fn work(self: Arc<Self>, job: impl FnOnce(&Self) -> Reply + Send + 'static) -> Reply {
        // Boxed, so that tokio's task is compiled once and not for each route.
        let job: Box<dyn FnOnce() -> Reply + Send> = Box::new(move || job(&self));
        let done = tokio::task::spawn_blocking(job).await;
        done.map_err(|error| Failure::from(Diagnostic::caused("the request failed", error)))?
    }

    pub(super) async fn in_flow(
        self: Arc<Self>,
        name: String,
        job: impl FnOnce(&Self, &Project) -> Reply + Send + 'static,
    ) -> Reply {
        self.in_any_flow(name, |server, project| {
            refuse_if_broken(project).and_then(|()| job(server, project))
        })
        .await
    }

    /// The job may get the stand-in for a flow whose file does not load.
    pub(super) async fn in_any_flow(
        self: Arc<Self>,
        name: String,
        job: impl FnOnce(&Self, &Project) -> Reply + Send + 'static,
    ) -> Reply {
        self.work(move |server| job(server, &server.hub.project(&name)?)).await
    }
}

/// How a route is handed the state.
pub type Shared = State<Arc<ServerState>>;
