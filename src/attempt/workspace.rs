//! Where an agent works: a worktree of its own, or the user's checkout.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use serde::{Deserialize, Serialize};
use tokio_util::sync::CancellationToken;

use crate::model::diagnostic::{Diagnostic, Result};
use crate::model::job::{Job, Progress};
use crate::tasks::project::Project;
use crate::tasks::store::record;
use crate::verify::test_guard::{FileChange, Matcher};
use crate::workspace::worktree::{Worktree, in_place};

pub enum Workspace {
    Isolated { tree: Box<Worktree>, changed: bool },
    Checkout(Checkout),
}

/// The engine never commits or resets here, so it goes by the files alone.
pub struct Checkout {
    root: PathBuf,
    state: PathBuf,
    /// Files whose changes are not the agent's work.
    except: Vec<PathBuf>,
    changes: in_place::Changes,
    started: SystemTime,
    tests: TestsBefore,
    resumed: bool,
}

/// The test files as they were when an item was first launched.
#[derive(Default, Serialize, Deserialize)]
struct TestsBefore {
    files: BTreeMap<String, String>,
}

impl Checkout {
    pub fn new(project: &Project) -> Self {
        let trackers =
            project.flow.loops.iter().filter_map(|spec| Some(project.path(spec.tracker.as_ref()?)));
        let mut except: Vec<PathBuf> = trackers.collect();
        except.push(project.state.clone());
        except.extend(project.status_file());
        Self {
            root: project.root.clone(),
            state: project.state.clone(),
            except,
            changes: in_place::Changes::default(),
            started: SystemTime::now(),
            tests: TestsBefore::default(),
            resumed: false,
        }
    }

    fn prepare(&mut self, job: &Job) -> Result<()> {
        let Progress { stage, failures, launched, .. } = job.progress;
        self.resumed = launched || stage > 0 || failures > 0;
        if job.rules.guards_tests() {
            let path =
                self.state.join("tests-before").join(record::file_name(&job.key.to_string()) + ".json");
            self.tests = match record::load(&path)?.filter(|_| self.resumed) {
                Some(tests) => tests,
                None => {
                    let tests = TestsBefore {
                        files: in_place::test_files(&self.root, &Matcher::new(&job.rules.tests)?),
                    };
                    record::save(&path, &tests).map(|()| tests)?
                }
            };
        }
        self.started = SystemTime::now();
        Ok(())
    }

    fn test_changes(&self, matcher: &Matcher) -> Vec<FileChange> {
        let (before, after) = (&self.tests.files, in_place::test_files(&self.root, matcher));
        let paths: BTreeSet<&String> = before.keys().chain(after.keys()).collect();
        let text =
            |files: &BTreeMap<String, String>, path: &String| files.get(path).cloned().unwrap_or_default();
        let changed = paths.into_iter().filter(|path| before.get(*path) != after.get(*path));
        changed
            .map(|path| FileChange {
                path: path.clone(),
                before: text(before, path),
                after: text(&after, path),
            })
            .collect()
    }
}

impl Workspace {
    pub fn isolated(tree: Worktree) -> Self {
        Self::Isolated { tree: Box::new(tree), changed: false }
    }

    pub fn cwd(&self) -> &Path {
        match self {
            Self::Isolated { tree, .. } => tree.cwd(),
            Self::Checkout(checkout) => &checkout.root,
        }
    }

    pub(super) async fn prepare(&mut self, job: &Job, cancel: &CancellationToken) -> Result<()> {
        match self {
            Self::Isolated { tree, .. } => match &job.progress.head {
                // If the work so far broke the set-up, the agent is the one to mend it, and the gate will tell.
                Some(head) => tree.try_prepare(head, &job.rules.worktree, &job.env, cancel).await.map(drop),
                None => tree.prepare(base(&job.progress)?, &job.rules.worktree, &job.env, cancel).await,
            },
            Self::Checkout(checkout) => checkout.prepare(job),
        }
    }

    /// An earlier launch may have left half its work in the files.
    pub(super) fn is_resumed(&self) -> bool {
        matches!(self, Self::Checkout(checkout) if checkout.resumed)
    }

    /// Makes the work so far a commit, from which any desk can go on.
    pub(super) async fn keep(&mut self, job: &Job, progress: &mut Progress) -> Result<()> {
        if let Self::Isolated { tree, changed } = self {
            let message = format!("{}: {}", job.key.id, job.title);
            let checkpoint = tree.checkpoint(base(progress)?, &job.rules.own_files, &message).await?;
            *changed = checkpoint.changed;
            progress.head = (!checkpoint.empty).then_some(checkpoint.commit);
            progress.gate = job.rules.gate.as_ref().map(|gate| gate.run.clone());
            if progress.gate.is_some() {
                progress.strays = tree.ready_for_gate(&job.rules.worktree).await?;
            }
        }
        Ok(())
    }

    /// A warning, if the launch that began at `start` did work that cannot land.
    pub(super) async fn left_behind(
        &self,
        job: &Job,
        progress: &Progress,
        start: SystemTime,
    ) -> Option<String> {
        let Self::Isolated { tree, .. } = self else { return None };
        let paths =
            tree.left_behind(start, progress.head.is_none()).await.ok().filter(|paths| !paths.is_empty())?;
        Some(format!(
            "{} wrote to {}, which git does not record here, so that does not land; it is in {}",
            job.key.label(),
            paths.join(", "),
            tree.cwd().display()
        ))
    }

    /// Whether the launch changed files or made commits.
    pub(super) async fn changed(&mut self) -> bool {
        match self {
            Self::Isolated { changed, .. } => *changed,
            Self::Checkout(checkout) => {
                let mut changes = std::mem::take(&mut checkout.changes);
                let (root, start, except) =
                    (checkout.root.clone(), checkout.started, checkout.except.clone());
                let look =
                    tokio::task::spawn_blocking(move || (changes.since(&root, start, &except), changes));
                let (changed, changes) = look.await.unwrap_or_default();
                checkout.changes = changes;
                changed
            }
        }
    }

    /// What the item has done to test files since it began.
    pub(super) async fn test_changes(
        &self,
        progress: &Progress,
        matcher: &Matcher,
    ) -> Result<Vec<FileChange>> {
        match (self, &progress.head) {
            (Self::Isolated { tree, .. }, Some(head)) => {
                tree.test_changes(base(progress)?, head, matcher).await
            }
            (Self::Isolated { .. }, None) => Ok(Vec::new()),
            (Self::Checkout(checkout), _) => Ok(checkout.test_changes(matcher)),
        }
    }

    pub(super) fn unresolved(&self, files: &[String]) -> Vec<String> {
        match self {
            Self::Isolated { tree, .. } => tree.unresolved(files),
            Self::Checkout(_) => Vec::new(),
        }
    }

    /// A missing file reads as empty.
    pub(super) fn read(&self, path: &str) -> String {
        String::from_utf8_lossy(&std::fs::read(self.cwd().join(path)).unwrap_or_default()).into_owned()
    }
}

fn base(progress: &Progress) -> Result<&str> {
    progress
        .base
        .as_deref()
        .ok_or_else(|| Diagnostic::error("a job for a worktree names no commit to start from"))
}
