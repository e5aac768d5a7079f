//! What has been read from disk about one loop.

use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::model::diagnostic::Diagnostic;
use crate::tasks::tracker::{Item, Section, Tracker};

const MAX_WARNINGS: usize = 20;

#[derive(Clone, Default)]
pub struct LoopSnapshot {
    /// The tracker's file.
    pub path: PathBuf,
    pub tracker: Option<Arc<Tracker>>,
    pub data: Vec<Arc<Sections>>,
    pub memory: LoopMemory,
    /// Agents of other processes that have a live `.agents/*.lock` beside the tracker.
    pub present: Vec<String>,
    /// An agent that edits this tracker itself is in the middle of a launch of this process.
    pub in_launch: bool,
}

impl LoopSnapshot {
    pub fn items(&self) -> &[Item] {
        self.tracker.as_deref().map_or(&[], Tracker::items)
    }

    pub fn section(&self, id: &str) -> Option<(&Path, &Section)> {
        self.data.iter().find_map(|file| Some((file.path.as_path(), &file.list[*file.by_id.get(id)?])))
    }

    pub fn sections(&self) -> impl Iterator<Item = &Section> {
        self.data.iter().flat_map(|file| &file.list)
    }

    pub fn uses_parallel_marks(&self) -> bool {
        self.tracker.as_deref().is_some_and(Tracker::uses_parallel_marks)
    }
}

/// The `## ID: title` sections of one data file.
pub struct Sections {
    path: PathBuf,
    list: Vec<Section>,
    by_id: HashMap<String, usize>,
    pub(super) warnings: Vec<Diagnostic>,
}

impl Sections {
    pub fn parse(path: &Path, text: &str) -> Self {
        let list = crate::tasks::tracker::sections(text);
        let by_id: HashMap<String, usize> =
            list.iter().enumerate().rev().map(|(index, section)| (section.id.clone(), index)).collect();
        let repeated = |section: &Section| {
            let (id, first, line) = (&section.id, list[by_id[&section.id]].line, section.line);
            if first != line {
                let message = format!("{id} has a section on line {first} already, so this one is not read");
                Some(
                    Diagnostic::warning(message)
                        .at_line(path, line)
                        .help("give it a new id, or join the two"),
                )
            } else {
                None
            }
        };
        let warnings = list.iter().filter_map(repeated).take(MAX_WARNINGS).collect();
        Self { path: path.into(), list, by_id, warnings }
    }
}

/// What the engine remembers about a loop whose launches are given no item.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct LoopMemory {
    pub question: Option<String>,
    pub answer: Option<String>,
    /// What there was upstream when the loop's prompt last looked for new items.
    pub seen: Option<BTreeSet<String>>,
    /// The ids that its queue has held, so that a line that was deleted is not added again.
    pub queued: BTreeSet<String>,
}
