//! Follows the journals of a flow's runs as they grow, and as new runs start.

use std::collections::{BTreeMap, HashSet};
use std::path::{Path, PathBuf};

use super::reader::{self, Reader};
use super::{JOURNAL, folder, runs};
use crate::model::diagnostic::Diagnostic;
use crate::model::event::Event;

pub struct Tail {
    state: PathBuf,
    readers: BTreeMap<String, Reader>,
    /// Runs not to read; `None` when no more are looked for.
    passed_over: Option<HashSet<String>>,
}

impl Tail {
    /// Follows the newest `count` runs, any older one that has not ended, and all that start later.
    pub fn recent(state: &Path, count: usize) -> Self {
        let older = runs(state).into_iter().rev().skip(count);
        let ended = older.filter(|run| reader::has_ended(&folder(state, run).join(JOURNAL))).collect();
        Self { state: state.into(), readers: BTreeMap::new(), passed_over: Some(ended) }
    }

    pub fn of_run(state: &Path, run: &str) -> Self {
        let reader = Reader::new(folder(state, run).join(JOURNAL));
        Self { state: state.into(), readers: [(run.into(), reader)].into(), passed_over: None }
    }

    /// Reads the runs that this one passes over.
    pub fn of_passed_over(&self) -> Self {
        let reader = |run: &String| (run.clone(), Reader::new(folder(&self.state, run).join(JOURNAL)));
        let readers = self.passed_over.iter().flatten().map(reader).collect();
        Self { state: self.state.clone(), readers, passed_over: None }
    }

    /// Hands over each event that is new since the last poll, with the name of its run's folder.
    /// With none it costs a listing of the runs and a `stat` for each that it follows.
    pub fn poll(&mut self, mut take: impl FnMut(&str, Event)) {
        if let Some(passed_over) = &self.passed_over {
            let present = runs(&self.state);
            self.readers.retain(|run, _| present.binary_search(run).is_ok());
            for run in present.into_iter().filter(|run| !passed_over.contains(run)) {
                self.readers
                    .entry(run)
                    .or_insert_with_key(|run| Reader::new(folder(&self.state, run).join(JOURNAL)));
            }
        }
        for (run, reader) in &mut self.readers {
            reader.read(&mut |event| take(run, event));
        }
    }

    /// Oldest first. A run whose folder is deleted drops out.
    pub fn runs(&self) -> impl DoubleEndedIterator<Item = &str> {
        self.readers.keys().map(String::as_str)
    }

    /// Warnings for the lines that were skipped so far, and an error if the rest cannot be read.
    pub fn problems(&self, run: &str, writer_gone: bool) -> Vec<Diagnostic> {
        self.readers.get(run).map(|reader| reader.problems(writer_gone)).unwrap_or_default()
    }
}
