//! A Backlog.md folder on disk: reading its files, and writing those that an edit changes.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::model::diagnostic::{Diagnostic, Result};
use crate::system::fs::{self, Replaced, Replacer, TextFile};
use crate::tasks::project::stores::{BacklogPlaces, id_of, markdown_files};
use crate::tasks::tracker::{Backlog, Config, Edit, MAX_BYTES, TaskFile};

pub struct TaskFolder {
    places: BacklogPlaces,
    /// Each task as it was last read, so that only what has changed is parsed again.
    known: HashMap<PathBuf, (TextFile, Arc<TaskFile>)>,
}

impl TaskFolder {
    /// `None` if the tracker is of another kind.
    pub fn at(tracker: &Path) -> Option<Self> {
        Some(Self { places: BacklogPlaces::of(tracker)?, known: HashMap::new() })
    }

    /// The files and folders whose changes matter.
    pub fn files(&self) -> Vec<PathBuf> {
        let mut files = self.places.all();
        files.extend(markdown_files(&self.places.tasks));
        files
    }

    pub fn read(&mut self) -> Result<Backlog> {
        let (folder, only) = (self.places.tasks.clone(), self.places.only.clone());
        let named = only.as_ref().unwrap_or(&folder);
        if !named.exists() {
            return Err(Diagnostic::error(format!("the tracker {} does not exist", named.display())));
        }
        let mut paths = markdown_files(&folder);
        if let Some(only) = &only {
            paths.retain(|path| path != only && id_of(path).is_some());
            paths.insert(paths.partition_point(|path| path < only), only.clone());
        }
        let mut files = Vec::new();
        let mut reserved = ids_in(self.places.archived());
        for path in &paths {
            match self.read_task(path) {
                Ok(task) => files.extend(task),
                Err(problem) if only.as_ref().is_none_or(|only| only == path) => return Err(problem),
                Err(_) => reserved.extend(id_of(path).map(String::from)),
            }
        }
        self.known.retain(|path, _| paths.binary_search(path).is_ok());
        let completed = ids_in(self.places.completed());
        Ok(Backlog { folder, config: self.config()?, files, completed, reserved, only })
    }

    /// `None` for a file that is no task, such as a readme.
    fn read_task(&mut self, path: &Path) -> Result<Option<Arc<TaskFile>>> {
        let Some(file) = fs::read_text(path, MAX_BYTES)? else { return Ok(None) };
        let task = match self.known.get(path) {
            Some((_, task)) if task.text == file.text => task.clone(),
            None if id_of(path).is_none() && !TaskFile::is_one(path, &file.text) => return Ok(None),
            _ => Arc::new(TaskFile::parse(path, file.text.clone())?),
        };
        self.known.insert(path.into(), (file, task.clone()));
        Ok(Some(task))
    }

    fn config(&self) -> Result<Config> {
        let Some(path) = self.places.config() else { return Ok(Config::default()) };
        Config::parse(&path, &fs::read_text(&path, MAX_BYTES)?.map(|file| file.text).unwrap_or_default())
    }

    /// Writes the files that differ from what was last read, and takes their edits out of `edits`.
    /// False if someone else changed one first, so that the edits that are left must be made again.
    pub fn write(&self, edited: &Backlog, edits: &mut Vec<Edit>, replacer: &mut Replacer) -> Result<bool> {
        let known = |task: &TaskFile| self.known.get(&task.path).map(|(file, _)| file);
        let is_changed = |task: &&Arc<TaskFile>| known(task).is_none_or(|file| file.text != task.text);
        let mut changed: Vec<&Arc<TaskFile>> = edited.files.iter().filter(is_changed).collect();
        // New tasks are written before the tick that stands for them.
        changed.sort_by_key(|task| known(task).is_some());
        for task in changed {
            if replacer.replace(&task.path, known(task), &task.text)? == Replaced::Changed {
                return Ok(false);
            }
            edits.retain(|edit| edit.item() != Some(&task.id));
        }
        Ok(true)
    }
}

fn ids_in(folder: Option<PathBuf>) -> Vec<String> {
    let files = folder.map(|folder| markdown_files(&folder)).unwrap_or_default();
    files.iter().filter_map(|file| id_of(file)).map(String::from).collect()
}
