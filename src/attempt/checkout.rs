//! The user's checkout as a workspace. The engine never commits or resets here, so it goes by the files alone.

use std::path::PathBuf;
use std::time::SystemTime;

use super::sandbox;
use super::test_snapshot::TestSnapshot;
use crate::model::diagnostic::Result;
use crate::model::flow::Sandbox;
use crate::model::item::Key;
use crate::model::job::{Progress, Rules};
use crate::system::sandbox::Confinement;
use crate::tasks::project::Project;
use crate::tasks::store::record;
use crate::verify::test_guard::{FileChange, Matcher};
use crate::workspace::worktree::in_place;

pub struct Checkout {
    pub root: PathBuf,
    pub sandbox: Confinement,
    /// Files whose changes are not the agent's work.
    except: Vec<PathBuf>,
    changes: in_place::Changes,
    started: SystemTime,
    /// Known once it has been asked, until the next launch.
    has_changed: Option<bool>,
    /// `None` unless the loop guards its tests.
    pub tests: Option<TestSnapshot>,
    pub tests_file: PathBuf,
    /// The snapshot holds even after `ralph retry`.
    pub tests_outlast_retry: bool,
}

impl Checkout {
    pub fn new(project: &Project, key: &Key, settings: &Sandbox) -> Self {
        let trackers =
            project.flow.loops.iter().filter_map(|spec| Some(project.path(spec.tracker.as_ref()?)));
        Self {
            root: project.root.clone(),
            sandbox: sandbox::in_checkout(project, settings),
            except: trackers.chain([project.state.clone()]).chain(project.status_file()).collect(),
            changes: in_place::Changes::default(),
            started: SystemTime::now(),
            has_changed: None,
            tests: None,
            tests_file: project
                .state
                .join("tests-before")
                .join(record::file_name(&key.to_string()) + ".json"),
            tests_outlast_retry: false,
        }
    }

    /// A deletion shows only against what the last launch saw.
    pub fn go_on_from(&mut self, last: Self) {
        if last.root == self.root {
            self.changes = last.changes;
        }
    }

    pub fn prepare(&mut self, rules: &Rules, progress: &Progress) -> Result<()> {
        if rules.guards_tests() {
            let now = in_place::test_files(&self.root, &Matcher::new(&rules.tests)?);
            self.tests = match record::load::<TestSnapshot>(&self.tests_file)? {
                Some(mut tests) if self.tests_outlast_retry || progress.is_resumed() => {
                    tests.hand_over(&now);
                    Some(tests)
                }
                _ => Some(TestSnapshot::of(now)),
            };
        }
        self.started = SystemTime::now();
        self.save_tests()
    }

    pub fn test_changes(&mut self, matcher: &Matcher) -> Result<Vec<FileChange>> {
        let Some(tests) = &mut self.tests else { return Ok(Vec::new()) };
        let changes = tests.take_back(&in_place::test_files(&self.root, matcher));
        self.save_tests().map(|()| changes)
    }

    pub fn most_tests_run(&mut self, now: usize) -> Result<usize> {
        let Some(tests) = &mut self.tests else { return Ok(now) };
        if now <= tests.most_run {
            return Ok(tests.most_run);
        }
        tests.most_run = now;
        self.save_tests().map(|()| now)
    }

    fn save_tests(&self) -> Result<()> {
        self.tests.as_ref().map_or(Ok(()), |tests| record::save(&self.tests_file, tests))
    }

    /// From here on, [`Self::changed`] goes by the files as they are now.
    pub async fn watch_from_now(&mut self) {
        self.changed().await;
        self.has_changed = None;
        self.started = SystemTime::now();
    }

    pub async fn changed(&mut self) -> bool {
        if self.has_changed.is_none() {
            let mut changes = std::mem::take(&mut self.changes);
            let (root, start, except) = (self.root.clone(), self.started, self.except.clone());
            let look =
                tokio::task::spawn_blocking(move || (Some(changes.since(&root, start, &except)), changes));
            (self.has_changed, self.changes) = look.await.unwrap_or_default();
        }
        self.has_changed == Some(true)
    }
}
