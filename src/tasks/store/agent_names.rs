//! Gives each agent a name that no other process uses, ralphflow included.

use std::io::Write;
use std::path::{Path, PathBuf};

use crate::model::diagnostic::Result;
use crate::system::fs::Lock;
use crate::tasks::project::Project;
use crate::tasks::project::flows::runner_in;

pub struct AgentNames {
    folder: PathBuf,
    /// The `.agents` folders in which ralphflow's runners leave their pids.
    shared: Vec<PathBuf>,
    taken: Vec<NameLock>,
}

struct NameLock {
    name: String,
    _lock: Lock,
    pid_files: Vec<PathBuf>,
}

impl AgentNames {
    pub fn new(project: &Project, scope: &[usize]) -> Self {
        let loops = scope.iter().map(|&index| &project.flow.loops[index]);
        let shared = loops.filter(|spec| spec.shares_tracker() && spec.multi_agent);
        let shared =
            shared.filter_map(|spec| Some(agents_folder(&project.path(spec.tracker.as_ref()?)))).collect();
        Self { folder: project.state.join("agents"), shared, taken: Vec::new() }
    }

    /// The names of `count` agents. A name once taken is kept to the end, as its agent may be at work.
    pub fn names(&mut self, count: usize) -> Result<Vec<String>> {
        let mut number = 0;
        while self.taken.len() < count {
            number += 1;
            let name = format!("agent-{number}");
            if self.taken.iter().all(|seat| seat.name != name) {
                self.taken.extend(self.try_take(name)?);
            }
        }
        Ok(self.taken.iter().take(count).map(|seat| seat.name.clone()).collect())
    }

    fn try_take(&self, name: String) -> Result<Option<NameLock>> {
        let file = format!("{name}.lock");
        let Some(lock) = Lock::try_acquire(&self.folder.join(&file))? else { return Ok(None) };
        let mut seat = NameLock { name, _lock: lock, pid_files: Vec::new() };
        for folder in &self.shared {
            let path = folder.join(&file);
            if runner_in(&path).is_some() {
                return Ok(None);
            }
            let _ = std::fs::remove_file(&path);
            match std::fs::create_dir_all(folder).and_then(|()| std::fs::File::create_new(&path)) {
                Ok(mut created) => {
                    let _ = write!(created, "{}", std::process::id());
                    seat.pid_files.push(path);
                }
                Err(error) if error.kind() == std::io::ErrorKind::AlreadyExists => return Ok(None),
                Err(error) => return Err(crate::model::diagnostic::Diagnostic::io("create", &path, &error)),
            }
        }
        Ok(Some(seat))
    }
}

impl Drop for NameLock {
    fn drop(&mut self) {
        for path in &self.pid_files {
            let _ = std::fs::remove_file(path);
        }
    }
}

fn agents_folder(tracker: &Path) -> PathBuf {
    tracker.with_file_name(".agents")
}

/// The agents that other live processes run on this tracker, sorted.
pub fn outsiders(tracker: &Path) -> Vec<String> {
    let files =
        std::fs::read_dir(agents_folder(tracker)).into_iter().flatten().flatten().map(|entry| entry.path());
    let mut names: Vec<String> = files
        .filter(|path| runner_in(path).is_some())
        .filter_map(|path| Some(path.file_stem()?.to_str()?.to_owned()))
        .collect();
    names.sort();
    names
}
