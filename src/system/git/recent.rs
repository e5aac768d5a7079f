//! The commits that this process made last. A commit never changes, so git need not be asked about them.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use super::difference::Difference;
use super::refs;

/// Enough for the work that a large run has waiting to land. Git is asked about any other.
const KEPT: usize = 256;

#[derive(Clone, Debug, Default)]
pub struct RecentCommits(Arc<Mutex<VecDeque<Commit>>>);

#[derive(Debug)]
struct Commit {
    id: String,
    tree: String,
    /// Its message after the subject.
    body: String,
    /// Another commit, and how this one differs from it.
    changes: Option<(String, Vec<Difference>)>,
}

impl RecentCommits {
    fn open(&self) -> MutexGuard<'_, VecDeque<Commit>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(super) fn note(&self, id: &str, tree: &str, message: &str) {
        if !refs::is_id(tree) {
            return;
        }
        let body = message.split_once("\n\n").map_or("", |(_, body)| body.trim_matches('\n'));
        let mut commits = self.open();
        commits.push_front(Commit { id: id.into(), tree: tree.into(), body: body.into(), changes: None });
        commits.truncate(KEPT);
    }

    pub fn note_changes(&self, from: &str, to: &str, changes: Vec<Difference>) {
        if let Some(commit) = self.open().iter_mut().find(|commit| commit.id == to) {
            commit.changes = Some((from.into(), changes));
        }
    }

    pub(super) fn tree_and_body(&self, id: &str) -> Option<(String, String)> {
        let commits = self.open();
        let commit = commits.iter().find(|commit| commit.id == id)?;
        Some((commit.tree.clone(), commit.body.clone()))
    }

    /// Commits with the same tree differ from `from` in the same way.
    pub(super) fn changes(&self, from: &str, to: &str) -> Option<Vec<Difference>> {
        let commits = self.open();
        let tree = &commits.iter().find(|commit| commit.id == to)?.tree;
        let alike = commits.iter().filter(|commit| commit.tree == *tree);
        let (_, changes) =
            alike.filter_map(|commit| commit.changes.as_ref()).find(|(base, _)| base == from)?;
        Some(changes.clone())
    }
}
