//! Landing by pull request, for `pr: item`: the run's side of the forge.

mod branches;
mod landing;
mod news;
mod posts;
pub mod preflight;

use std::sync::Arc;
use std::time::Duration;

use tokio::runtime::Handle;
use tokio::sync::Semaphore;

use self::branches::RemoteBranches;
use self::landing::Landing;
pub use self::news::with_news;
use self::preflight::Base;
use super::branch::{Branch, Lander};
use crate::model::diagnostic::Result;
use crate::model::job::Progress;
use crate::run::schedule::{Landed, Proposed};
use crate::system::forge::Forge;
use crate::system::git::blocking;
use crate::tasks::board::Board;
use crate::tasks::project::Project;

/// The longest that a launch waits for the latest code.
const LONGEST_REFRESH: Duration = Duration::from_secs(20);
/// Forges punish many requests at once.
const LANDINGS_AT_ONCE: usize = 4;

pub struct Pulls {
    pub forge: Forge,
    branches: RemoteBranches,
    project: Arc<Project>,
    run: String,
    branch: Arc<Branch>,
    room: Semaphore,
}

impl Pulls {
    pub fn new(project: Arc<Project>, run: String, branch: Arc<Branch>, base: &Base) -> Result<Self> {
        let (repo, settings) = (&branch.repo, &project.flow.forge);
        let forge = preflight::find_forge(repo, settings)?;
        let branches =
            RemoteBranches::new(repo.clone(), forge.remotes().clone(), base.name.clone(), settings.poll);
        Ok(Self { forge, branches, project, run, branch, room: Semaphore::new(LANDINGS_AT_ONCE) })
    }

    /// Also gives the progress with all that the landing has done, however it ended.
    pub async fn land(
        self: Arc<Self>,
        board: Arc<Board>,
        lander: Lander,
        mut progress: Progress,
    ) -> Result<(Progress, Result<Proposed>)> {
        // No branch moves here, so the next loser of a race need not wait for this one.
        lander.turn.lock().await.take();
        let _room = self.room.acquire().await;
        let (pulls, runtime) = (self.clone(), Handle::current());
        blocking(move || {
            let Some(entry) = board.entry(&lander.claim.key) else {
                return Ok((progress, Ok(Proposed::Landed(Landed::Cancelled))));
            };
            let Self { forge, branches, project, run, branch, .. } = &*pulls;
            let landing =
                Landing { project, run, entry, branch, forge, branches, lander, progress: &mut progress };
            let proposed = runtime.block_on(landing.land());
            Ok((progress, proposed))
        })
        .await
    }

    /// Brings in what other people have merged, if the remote answers. What the item depends on was
    /// fetched before it was ticked.
    pub async fn refresh(&self) {
        let _ = tokio::time::timeout(LONGEST_REFRESH, self.branches.fetch_base()).await;
    }
}
