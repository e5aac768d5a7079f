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
mod import;
mod names;
mod notebook;
mod prompting;
mod record;
mod shelf;
mod steps;
mod talk;
mod trial;
mod work;

use std::sync::Arc;

use chrono::{SecondsFormat, Utc};
use tokio_util::sync::CancellationToken;

pub use self::names::NAMES;
use self::notebook::Notebook;
pub use self::prompting::brief;
pub use self::record::close_at_end;
pub use self::shelf::Shelf;
use crate::agent::servers::Sessions;
use crate::model::diagnostic::Result;
use crate::model::event::{Kind, Level};
use crate::model::flow::Guide;
use crate::tasks::board::Entry;
use crate::tasks::project::Project;

/// What the run lends to a host.
pub struct Means {
    /// The `RALPH_*` variables.
    pub env: Vec<(String, String)>,
    pub emit: Arc<dyn Fn(Kind) + Send + Sync>,
    pub cancel: CancellationToken,
    /// Somebody could be asked for consent.
    pub attended: bool,
}

/// Looks after one item for one errand or launch.
pub struct Host<'a> {
    project: &'a Project,
    entry: Entry<'a>,
    guide: &'a Guide,
    shelf: Shelf<'a>,
    notebook: Notebook,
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
        let Some(shelf) = Shelf::of(project, &entry.key()) else { return Ok(None) };
        let (guide, notebook) = (shelf.guide, shelf.notebook()?);
        let (sessions, results, notices) = Default::default();
        Ok(Some(Self { project, entry, guide, shelf, notebook, means, sessions, results, notices }))
    }

    fn tell(&mut self, level: Level, text: String) {
        if !self.notices.contains(&text) {
            (self.means.emit)(Kind::Notice { level, text: text.clone() });
            self.notices.push(text);
        }
    }

    fn save(&self) -> Result<()> {
        self.shelf.save_notebook(&self.notebook)
    }
}

fn now() -> String {
    Utc::now().to_rfc3339_opts(SecondsFormat::Secs, true)
}
