//! What a loop with a [`Guide`] does around its launches: it keeps a conversation, takes typed
//! outputs, runs steps, writes file blocks, and records its iterations.
//!
//! The scheduler sends an [`errand`](Host::errand) before each launch, and the launch ends with
//! [`Host::after_launch`]. Both go by the files in the flow's folder, so either can be cut off.

mod acts;
mod calls;
mod errand;
pub mod export;
mod files;
mod guide_files;
mod import;
mod names;
mod prompting;
mod record;
mod state;
mod steps;
mod talk;
mod trial;
mod work;

use std::sync::Arc;

use chrono::{SecondsFormat, Utc};
use tokio_util::sync::CancellationToken;

pub use self::guide_files::GuideFiles;
pub use self::names::NAMES;
pub use self::prompting::brief;
pub use self::record::close_at_end;
use self::state::GuideState;
use crate::agent::mcp_client::Sessions;
use crate::model::diagnostic::Result;
use crate::model::event::{EventKind, Level};
use crate::model::flow::Guide;
use crate::tasks::board::Entry;
use crate::tasks::project::Project;

/// What the run lends to a host.
pub struct Means {
    /// The `RALPH_*` variables.
    pub env: Vec<(String, String)>,
    pub emit: Arc<dyn Fn(EventKind) + Send + Sync>,
    pub cancel: CancellationToken,
    /// Somebody could be asked for consent.
    pub attended: bool,
}

/// Looks after one item for one errand or launch.
pub struct Host<'a> {
    project: &'a Project,
    entry: Entry<'a>,
    guide: &'a Guide,
    guide_files: GuideFiles<'a>,
    state: GuideState,
    means: Means,
    sessions: Sessions,
    /// Of the last trial, until they are recorded.
    results: Option<record::TestResults>,
    /// Each is told once, however many steps meet it.
    notices: Vec<String>,
}

impl<'a> Host<'a> {
    /// `None` for a loop with no guide.
    pub fn new(project: &'a Project, entry: Entry<'a>, means: Means) -> Result<Option<Self>> {
        let Some(guide_files) = GuideFiles::of(project, &entry.key()) else { return Ok(None) };
        let (guide, state) = (guide_files.guide, guide_files.state()?);
        let (sessions, results, notices) = Default::default();
        Ok(Some(Self { project, entry, guide, guide_files, state, means, sessions, results, notices }))
    }

    fn tell(&mut self, level: Level, text: String) {
        if !self.notices.contains(&text) {
            (self.means.emit)(EventKind::Notice { level, text: text.clone() });
            self.notices.push(text);
        }
    }

    fn save(&self) -> Result<()> {
        self.guide_files.save_state(&self.state)
    }
}

fn now() -> String {
    Utc::now().to_rfc3339_opts(SecondsFormat::Secs, true)
}
