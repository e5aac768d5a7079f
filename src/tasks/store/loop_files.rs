//! One loop's files, read again only where they have changed.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use super::task_folder::TaskFolder;
use super::{agent_names, record};
use crate::model::diagnostic::{Diagnostic, Result};
use crate::model::flow::Loop;
use crate::system::fs::{self, EchoLock, Replaced, Replacer, TextFile};
use crate::tasks::board::changes::LoopEdits;
use crate::tasks::board::{LoopSnapshot, Sections};
use crate::tasks::project::documents::Draft;
use crate::tasks::project::{Project, stores};
use crate::tasks::tracker::{self, Edit, MAX_BYTES, Mark, Options, Tracker};

/// An editor that saves in place leaves the file missing, empty or cut short for a moment.
const PATIENCE: Duration = Duration::from_millis(1500);
const GLANCE: Duration = Duration::from_millis(25);
/// How often the edits to a folder are made again, when others keep writing first.
const MAX_TRIES: usize = 100;

pub struct LoopFiles {
    spec: Loop,
    options: Options,
    snapshot: LoopSnapshot,
    tracker_file: Option<TextFile>,
    /// In place of `tracker_file`, where each task has a file of its own.
    folder: Option<TaskFolder>,
    data_files: Vec<(PathBuf, Option<TextFile>)>,
    memory_path: PathBuf,
    agents_lock: PathBuf,
    last_good: PathBuf,
    /// Read in place of its file, by a store that never writes.
    pub draft: Option<Draft>,
}

#[derive(Default)]
pub struct Written {
    pub changed: bool,
    /// Someone else wrote at the same time.
    pub met_others: bool,
}

impl LoopFiles {
    pub fn new(project: &Project, spec: &Loop) -> Self {
        let path = spec.tracker.as_ref().map(|tracker| project.path(tracker)).unwrap_or_default();
        let data_files: Vec<_> = spec.data_files.iter().map(|file| (project.path(file), None)).collect();
        let name = record::file_name(&spec.key);
        Self {
            options: Options {
                ignore: spec.ignore.clone(),
                optional_sections: spec.optional_sections.clone(),
                run_optional: spec.run_optional,
                unit: spec.unit,
                // Read once, since the tasks of another tag have the same numbers.
                tag: stores::tag_in_use(&path),
            },
            folder: TaskFolder::at(&path),
            memory_path: project.state.join("loops").join(format!("{name}.json")),
            agents_lock: spec
                .lock_file
                .as_ref()
                .map_or(path.with_file_name(".tracker-lock"), |file| project.path(file)),
            last_good: project.state.join("last-good").join(name).join(path.file_name().unwrap_or_default()),
            snapshot: LoopSnapshot {
                data: data_files.iter().map(|(path, _)| Arc::new(Sections::parse(path, ""))).collect(),
                path,
                ..LoopSnapshot::default()
            },
            spec: spec.clone(),
            tracker_file: None,
            data_files,
            draft: None,
        }
    }

    pub fn snapshot(&self) -> LoopSnapshot {
        self.snapshot.clone()
    }

    pub fn files(&self) -> Vec<PathBuf> {
        let tracker = self.spec.tracker.as_ref().map(|_| self.snapshot.path.clone());
        let memory = self.has_memory().then(|| self.memory_path.clone());
        let in_folder = self.folder.iter().flat_map(TaskFolder::files);
        let data = self.data_files.iter().map(|(path, _)| path.clone());
        data.chain(tracker).chain(in_folder).chain(memory).collect()
    }

    fn has_memory(&self) -> bool {
        self.spec.shares_tracker() || self.spec.tracker.is_none()
    }

    pub fn take_agents_lock(&self) -> Result<EchoLock> {
        EchoLock::acquire(&self.agents_lock, "ralph", self.spec.stale)
    }

    /// True if anything differs from what was last read or written.
    pub fn load(&mut self) -> Result<bool> {
        let mut changed = self.spec.tracker.is_some() && self.load_tracker()?;
        for index in 0..self.data_files.len() {
            changed |= self.load_data(index)?;
        }
        if self.has_memory() {
            // A damaged record costs one launch at most, so it is read as blank.
            let memory = record::load(&self.memory_path)?.unwrap_or_default();
            let present = agent_names::outsiders(&self.snapshot.path);
            changed |= memory != self.snapshot.memory || present != self.snapshot.present;
            self.snapshot.memory = memory;
            self.snapshot.present = present;
        }
        Ok(changed)
    }

    fn load_data(&mut self, index: usize) -> Result<bool> {
        let (path, known) = &mut self.data_files[index];
        let read = if text_of(known.as_ref()).is_empty() { fs::read_text } else { fs::read_saved };
        let file = drafted(read(path, MAX_BYTES)?, path, self.draft.as_ref());
        let changed = text_of(file.as_ref()) != text_of(known.as_ref());
        if changed {
            self.snapshot.data[index] = Arc::new(Sections::parse(path, text_of(file.as_ref())));
        }
        *known = file;
        Ok(changed)
    }

    fn load_tracker(&mut self) -> Result<bool> {
        let give_up = Instant::now() + PATIENCE;
        let mut shrunk_to = None;
        loop {
            let (file, tracker) = match (self.read_tracker(), &self.snapshot.tracker) {
                (Ok(read), _) => read,
                (Err(problem), None) => return Err(problem),
                (Err(problem), Some(good)) if Instant::now() > give_up => {
                    return Err(self.keep_copy(good, problem));
                }
                (Err(_), Some(_)) => {
                    std::thread::sleep(GLANCE);
                    continue;
                }
            };
            let shrunk = tracker.as_ref().is_some_and(|new| new.items().len() < self.snapshot.items().len());
            let stamp = file.as_ref().map(|file| file.stamp);
            if shrunk && Instant::now() < give_up && shrunk_to.replace(stamp) != Some(stamp) {
                std::thread::sleep(GLANCE);
                continue;
            }
            self.tracker_file = file;
            let changed = tracker.is_some();
            self.snapshot.tracker = tracker.map(Arc::new).or(self.snapshot.tracker.take());
            return Ok(changed);
        }
    }

    /// The file, unless the tracker is a folder, and its items unless they are known already.
    fn read_tracker(&mut self) -> Result<(Option<TextFile>, Option<Tracker>)> {
        let (path, known) = (&self.snapshot.path, self.snapshot.tracker.as_deref());
        if let Some(folder) = &mut self.folder {
            let backlog = folder.read()?;
            let is_new = known.and_then(Tracker::backlog) != Some(&backlog);
            let tracker = if is_new { Some(Tracker::of_backlog(path, backlog)?) } else { None };
            return Ok((None, tracker));
        }
        let file = drafted(fs::read_text(path, MAX_BYTES)?, path, self.draft.as_ref()).ok_or_else(|| {
            let problem = Diagnostic::error(format!("the tracker {} does not exist", path.display()));
            problem.help(format!("create it, or correct `tracker:` under {} in the flow", self.spec.key))
        })?;
        if known.is_some_and(|known| known.text() == file.text) {
            return Ok((Some(file), None));
        }
        let tracker = Tracker::parse(path, file.text.clone(), &self.options)?;
        let had = known.map_or(&[][..], Tracker::items);
        let all_gone =
            had.len() > 1 && had.iter().any(|item| item.mark == Mark::Open) && tracker.items().is_empty();
        if all_gone || !had.is_empty() && file.text.trim().is_empty() {
            return Err(Diagnostic::error(format!(
                "the tracker {} was emptied during the run",
                path.display()
            )));
        }
        Ok((Some(file), Some(tracker)))
    }

    fn keep_copy(&self, good: &Tracker, problem: Diagnostic) -> Diagnostic {
        if self.folder.is_some() {
            return problem;
        }
        match fs::write_atomic(&self.last_good, good.text().as_bytes()) {
            Ok(()) => {
                problem.help(format!("mend it, or put back the last good copy: {}", self.last_good.display()))
            }
            Err(_) => problem,
        }
    }

    /// Applies a page to what is in memory alone.
    pub fn imagine(&mut self, loop_edits: &LoopEdits) -> Result<()> {
        if !loop_edits.sections.is_empty()
            && let Some((path, file)) = self.data_files.first_mut()
        {
            self.snapshot.data[0] =
                Arc::new(Sections::parse(path, &with_sections(file.as_ref(), loop_edits)));
        }
        if let Some(edited) = self.edited_tracker(&loop_edits.edits)? {
            self.snapshot.tracker = Some(edited);
        }
        Ok(())
    }

    /// `None` if the edits change nothing.
    fn edited_tracker(&self, edits: &[Edit]) -> Result<Option<Arc<Tracker>>> {
        match &self.snapshot.tracker {
            Some(tracker) if !edits.is_empty() => Ok(tracker.edited(edits)?.map(Arc::new)),
            _ => Ok(None),
        }
    }

    /// Whenever someone else writes first, their text stands and the page is applied to it.
    pub fn write(&mut self, loop_edits: &LoopEdits, replacer: &mut Replacer) -> Result<Written> {
        let mut written = Written::default();
        while !loop_edits.sections.is_empty()
            && let Some((path, file)) = self.data_files.first()
        {
            create_folder_of(path)?;
            let replaced =
                replacer.replace(path, file.as_ref(), &with_sections(file.as_ref(), loop_edits))?;
            written.changed |= self.load_data(0)?;
            if matches!(replaced, Replaced::Written(_)) {
                break;
            }
        }
        match self.folder {
            Some(_) => self.write_folder(loop_edits.edits.clone(), replacer, &mut written)?,
            None => self.write_file(&loop_edits.edits, replacer, &mut written)?,
        }
        if let Some(memory) = loop_edits.memory.as_ref().filter(|memory| **memory != self.snapshot.memory) {
            record::save(&self.memory_path, memory)?;
            self.snapshot.memory = memory.clone();
            written.changed = true;
        }
        Ok(written)
    }

    fn write_file(&mut self, edits: &[Edit], replacer: &mut Replacer, written: &mut Written) -> Result<()> {
        while let Some(edited) = self.edited_tracker(edits)? {
            let replaced =
                replacer.replace(&self.snapshot.path, self.tracker_file.as_ref(), edited.text())?;
            let is_written = matches!(replaced, Replaced::Written(_));
            if is_written {
                self.snapshot.tracker = Some(edited.clone());
            }
            written.changed |= self.load_tracker()? || is_written;
            written.met_others |= text_of(self.tracker_file.as_ref()) != edited.text();
            if is_written {
                break;
            }
        }
        Ok(())
    }

    fn write_folder(
        &mut self,
        mut edits: Vec<Edit>,
        replacer: &mut Replacer,
        written: &mut Written,
    ) -> Result<()> {
        for _ in 0..MAX_TRIES {
            let Some(edited) = self.edited_tracker(&edits)? else { return Ok(()) };
            let (Some(folder), Some(backlog)) = (&self.folder, edited.backlog()) else { return Ok(()) };
            let is_written = folder.write(backlog, &mut edits, replacer)?;
            if is_written {
                self.snapshot.tracker = Some(edited);
            }
            written.met_others |= self.load_tracker()?;
            written.changed = true;
            if is_written {
                return Ok(());
            }
        }
        Err(Diagnostic::error(format!(
            "something keeps changing the tasks in {}",
            self.snapshot.path.display()
        )))
    }
}

fn drafted(mut file: Option<TextFile>, path: &Path, draft: Option<&Draft>) -> Option<TextFile> {
    if let (Some(file), Some(draft)) = (&mut file, draft)
        && draft.path == path
    {
        file.text.clone_from(&draft.text);
    }
    file
}

fn text_of(file: Option<&TextFile>) -> &str {
    file.map_or("", |file| &file.text)
}

fn with_sections(file: Option<&TextFile>, loop_edits: &LoopEdits) -> String {
    let mut text = text_of(file).to_owned();
    loop_edits
        .sections
        .iter()
        .for_each(|(id, title, body)| tracker::append_section(&mut text, id, title, body));
    text
}

fn create_folder_of(path: &Path) -> Result<()> {
    let folder = path.parent().unwrap_or(path);
    std::fs::create_dir_all(folder).map_err(|error| Diagnostic::io("create", folder, &error))
}
