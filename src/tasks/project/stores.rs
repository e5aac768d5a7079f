//! Where other tools keep their task stores, and what the files beside a store say.

use std::path::{Path, PathBuf};

use serde_json::Value;

use crate::model::flow::MAX_BYTES;
use crate::system::fs;
use crate::tasks::tracker::{TaskFile, id_in_name};

const TASK_MASTER: &str = ".taskmaster";

/// The tracker that a folder stands for: Task Master's file, or Backlog.md's folder of tasks.
/// It is relative to `dir`.
pub fn tracker_in(dir: &Path) -> Option<&'static Path> {
    let is_task_master = dir.ends_with(TASK_MASTER) || dir.ends_with(".taskmaster/tasks");
    let mut files = ["tasks/tasks.json", "tasks.json"].into_iter().map(Path::new);
    if is_task_master {
        return files.find(|file| dir.join(file).is_file());
    }
    let holds_tasks = |folder: &Path| {
        let is_usual = folder.ends_with("backlog/tasks") || folder.ends_with(".backlog/tasks");
        let mut named = markdown_files(folder).into_iter().filter(|file| id_of(file).is_some());
        is_usual && folder.is_dir() || named.any(|file| is_backlog_task(&file))
    };
    if holds_tasks(&dir.join("tasks")) {
        return Some(Path::new("tasks"));
    }
    holds_tasks(dir).then_some(Path::new(""))
}

/// Sorted, and without hidden ones.
pub fn markdown_files(folder: &Path) -> Vec<PathBuf> {
    let entries = std::fs::read_dir(folder).into_iter().flatten().flatten();
    let visible = entries.filter(|entry| !entry.file_name().as_encoded_bytes().starts_with(b"."));
    let is_markdown = |path: &PathBuf| path.extension().is_some_and(|ending| ending == "md");
    let mut files: Vec<PathBuf> = visible.map(|entry| entry.path()).filter(is_markdown).collect();
    files.sort();
    files
}

/// The id in the name of a Backlog.md task's file.
pub fn id_of(file: &Path) -> Option<&str> {
    id_in_name(file.file_name()?.to_str()?)
}

fn is_backlog_task(file: &Path) -> bool {
    matches!(fs::read_text(file, MAX_BYTES), Ok(Some(read)) if TaskFile::is_one(file, &read.text))
}

/// The parts of a Backlog.md project. Any of them may be missing.
#[derive(Clone, Debug)]
pub struct BacklogPlaces {
    pub tasks: PathBuf,
    /// The one task that was named, in place of the folder.
    pub only: Option<PathBuf>,
    /// The folder around `tasks/`.
    home: Option<PathBuf>,
}

impl BacklogPlaces {
    /// `None` if the tracker is of another kind.
    pub fn of(tracker: &Path) -> Option<Self> {
        let (tasks, only) = match tracker.parent() {
            _ if tracker.is_dir() && tracker_in(tracker).is_some() => (tracker, None),
            Some(folder) if is_backlog_task(tracker) => (folder, Some(tracker.to_owned())),
            _ => return None,
        };
        let home = if tasks.ends_with("tasks") { tasks.parent().map(Path::to_owned) } else { None };
        Some(Self { tasks: tasks.into(), only, home })
    }

    pub fn config(&self) -> Option<PathBuf> {
        let home = self.home.as_ref()?;
        let files =
            [home.with_file_name("backlog.config.yml"), home.join("config.yml"), home.join("config.yaml")];
        files.into_iter().find(|file| file.is_file())
    }

    pub fn completed(&self) -> Option<PathBuf> {
        Some(self.home.as_ref()?.join("completed"))
    }

    pub fn archived(&self) -> Option<PathBuf> {
        Some(self.home.as_ref()?.join("archive/tasks"))
    }

    /// Those that say what the tasks are. Documents and decisions are the project's, for agents to write.
    pub fn all(&self) -> Vec<PathBuf> {
        let shares_folder = self.home.is_none() && self.only.is_some();
        let tasks = if shares_folder { self.only.clone() } else { Some(self.tasks.clone()) };
        [tasks, self.config(), self.completed(), self.archived()].into_iter().flatten().collect()
    }
}

fn task_master_home(tracker: &Path) -> Option<&Path> {
    let home = tracker.ancestors().skip(1).take(2).find(|folder| folder.ends_with(TASK_MASTER));
    if tracker.ends_with("tasks.json") { home } else { None }
}

/// The tag that Task Master has in use, as it finds that out itself.
pub fn tag_in_use(tracker: &Path) -> Option<String> {
    let home = task_master_home(tracker)?;
    let look_up = |file: &str, pointer: &str| {
        let text = fs::read_text(&home.join(file), MAX_BYTES).ok()??.text;
        let settings: Value = serde_json::from_str(&text).ok()?;
        settings.pointer(pointer)?.as_str().filter(|tag| !tag.is_empty()).map(String::from)
    };
    look_up("state.json", "/currentTag").or_else(|| look_up("config.json", "/global/defaultTag"))
}

/// What to call the loop of a store that runs by itself, where the name of its file will not do.
/// Each of Task Master's tags numbers its tasks from 1, so each needs claims and commits of its own.
pub fn loop_name(tracker: &Path) -> Option<String> {
    if task_master_home(tracker).is_some() {
        return Some(tag_in_use(tracker).unwrap_or_else(|| "master".into()).replace('/', "-"));
    }
    BacklogPlaces::of(tracker).map(|_| "tasks".into())
}

/// The other files and folders that belong to a tracker's store.
pub fn other_files(tracker: &Path) -> Vec<PathBuf> {
    match task_master_home(tracker) {
        Some(home) => vec![home.join("state.json")],
        None => BacklogPlaces::of(tracker).map(|places| places.all()).unwrap_or_default(),
    }
}
