//! The item that conversations, steps and records are about.

use std::sync::{Mutex, PoisonError};

use super::guide_files::{self, GuideFiles};
use crate::attempt::context::ItemContext;
use crate::model::event::{EventKind, Level};
use crate::model::flow::{Guide, OUTPUTS};
use crate::system::sandbox::Confinement;
use crate::tasks::board::Entry;
use crate::tasks::project::Project;

pub struct GuidedItem<'a> {
    pub project: &'a Project,
    pub entry: Entry<'a>,
    pub guide: &'a Guide,
    pub files: GuideFiles<'a>,
    pub run: ItemContext<'a>,
    /// For its steps.
    pub sandbox: Confinement,
    /// Each is told once, however many steps meet it.
    pub notices: Mutex<Vec<String>>,
}

impl GuidedItem<'_> {
    pub fn tell(&self, level: Level, text: String) {
        let mut notices = self.notices.lock().unwrap_or_else(PoisonError::into_inner);
        if !notices.contains(&text) {
            (self.run.emit)(EventKind::Notice { level, text: text.clone() });
            notices.push(text);
        }
    }

    pub fn outputs_folder(&self) -> String {
        guide_files::shown(self.project, &self.project.dir.join(OUTPUTS))
    }
}
