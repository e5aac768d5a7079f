//! Notices when the file that a run took its settings from is changed under it.

use std::path::PathBuf;

use crate::model::hash::digest;
use crate::tasks::project::{Layout, Project};

pub struct SettingsFile {
    /// `None` for a bare checklist, which has only flags.
    pub path: Option<PathBuf>,
    seen: Option<u64>,
}

impl SettingsFile {
    pub fn of(project: &Project) -> Self {
        let path = match project.layout {
            Layout::Yaml => Some(project.source.clone()),
            Layout::RalphClaudeCode => Some(project.root.join(".ralphrc")),
            Layout::Checklist | Layout::DoList => None,
        };
        let mut file = Self { path, seen: None };
        file.seen = file.read();
        file
    }

    /// A warning, once for each change.
    pub fn look(&mut self) -> Option<String> {
        // An editor may be half-way through saving it.
        let now = self.read()?;
        if self.seen.replace(now) == Some(now) {
            return None;
        }
        Some(format!(
            "{} has changed, but this run keeps the settings that it began with; restart it to use the new ones",
            self.path.as_ref()?.file_name()?.display()
        ))
    }

    fn read(&self) -> Option<u64> {
        let bytes = std::fs::read(self.path.as_ref()?).ok()?;
        if bytes.is_empty() { None } else { Some(digest(&bytes)) }
    }
}
