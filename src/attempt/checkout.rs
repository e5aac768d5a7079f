//! The user's checkout as a workspace. The engine never commits or resets here, so it goes by the files alone.

use std::path::{Path, PathBuf};
use std::time::SystemTime;

use super::sandbox;
use super::test_snapshot::{Files, TestSnapshot, digest_of};
use crate::model::diagnostic::Result;
use crate::model::flow::{Gate, Sandbox};
use crate::model::item::Key;
use crate::model::job::{Progress, Rules};
use crate::model::roll::Baseline;
use crate::system::sandbox::Confinement;
use crate::tasks::project::Project;
use crate::tasks::store::record;
use crate::verify::checks::Checks;
use crate::verify::test_guard::FileChange;
use crate::workspace::worktree::in_place;

pub struct Checkout {
    pub root: PathBuf,
    pub sandbox: Confinement,
    /// Files whose changes are not the agent's work.
    except: Vec<PathBuf>,
    /// `None` unless it lies in `.ralph-flow`, which `changes` does not look into.
    flow_folder: Option<PathBuf>,
    changes: in_place::Changes,
    started: SystemTime,
    /// Known once it has been asked, until the next launch.
    has_changed: Option<bool>,
    /// Of the checks, as they were last read.
    pub digest: u64,
    /// `None` unless the loop watches its checks.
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
            flow_folder: project
                .source
                .parent()
                .filter(|folder| folder.starts_with(project.root.join(".ralph-flow")))
                .map(Path::to_owned),
            changes: in_place::Changes::default(),
            started: SystemTime::now(),
            has_changed: None,
            digest: 0,
            tests: None,
            tests_file: tests_file(project, key),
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
        if rules.watches_checks() {
            let goes_on = self.tests_outlast_retry || progress.is_resumed();
            self.tests = if goes_on { record::load(&self.tests_file)? } else { None };
            let (_, now) = self.read_checks(rules)?;
            match &mut self.tests {
                Some(tests) => tests.hand_over(&now),
                None => self.tests = Some(TestSnapshot::of(now, rules.history.baseline.as_ref())),
            }
        }
        self.started = SystemTime::now();
        self.save_tests()
    }

    fn read_checks(&mut self, rules: &Rules) -> Result<(Checks, Files)> {
        let gate = rules.gate.as_ref().map(|gate| gate.run.as_str());
        let as_it_was = |path: &str| self.tests.as_ref()?.files.get(path).cloned();
        let checks = Checks::in_folder(&self.root, &rules.tests, gate, as_it_was)?;
        let files = in_place::check_files(&self.root, &checks);
        self.digest = digest_of(&files);
        Ok((checks, files))
    }

    pub fn check_changes(&mut self, rules: &Rules) -> Result<(Checks, Vec<FileChange>)> {
        if self.tests.is_none() {
            return Ok((Checks::none(&rules.tests)?, Vec::new()));
        }
        let (checks, now) = self.read_checks(rules)?;
        let mut changes = self.tests.as_mut().map(|tests| tests.take_back(&now)).unwrap_or_default();
        let paths: Vec<&str> = changes.iter().map(|file| file.path.as_str()).collect();
        let ignored = in_place::ignored(&self.root, &paths);
        changes.retain(|file| !ignored.contains(&file.path));
        self.save_tests().map(|()| (checks, changes))
    }

    pub fn has_baseline(&self) -> bool {
        self.tests.as_ref().is_some_and(|tests| tests.baseline.is_some() && !tests.is_stale)
    }

    /// `baseline` is what the gate has just said, before a launch. It learns which files that was about.
    pub fn note_baseline(&mut self, baseline: &mut Baseline) -> Result<()> {
        baseline.checks = self.digest;
        self.tests.iter_mut().for_each(|tests| tests.note_baseline(baseline));
        self.save_tests()
    }

    /// For a loop that counts its tests: from now on, as many have to run as in `ran`.
    pub fn raise_baseline(&mut self, ran: Baseline) -> Result<()> {
        let Some(tests) = &mut self.tests else { return Ok(()) };
        tests.note_baseline(&ran);
        if let Some(baseline) = &mut tests.baseline
            && baseline.roll.count_run() < ran.roll.count_run()
        {
            *baseline = ran;
        }
        self.save_tests()
    }

    /// Whether the launch wrote in the flow's own folder, where some loops keep their results.
    pub fn has_changed_the_flow(&self) -> bool {
        let has_changed =
            |folder: &PathBuf| in_place::Changes::default().since(folder, self.started, &self.except);
        self.flow_folder.as_ref().is_some_and(has_changed)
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

fn tests_file(project: &Project, key: &Key) -> PathBuf {
    project.state.join("tests-before").join(record::file_name(&key.to_string()) + ".json")
}

/// Removes the copy of the checks that an item in the checkout was held against, if there is one.
pub fn forget_checks(project: &Project, key: &Key) {
    let _ = std::fs::remove_file(tests_file(project, key));
}

pub fn digest_of_checks(root: &Path, tests: &[String], gate: &Gate) -> Result<u64> {
    let checks = Checks::in_folder(root, tests, Some(&gate.run), |_| None)?;
    Ok(digest_of(&in_place::check_files(root, &checks)))
}
