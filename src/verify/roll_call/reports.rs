//! The JUnit files that one run of a gate writes: those that `gate.report` names, or any in the usual places.

use std::collections::BTreeMap;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use globset::GlobBuilder;

use crate::model::diagnostic::{Diagnostic, Result};
use crate::system::fs;
use crate::verify::junit::{self, TestReport};

/// Reports are sought in folders with one of these in their names, and in a Java project's modules.
const FOLDER_WORDS: [&str; 5] = ["report", "result", "junit", "coverage", "artifact"];
const BUILD_FOLDERS: [&str; 5] = ["target", "build", "out", "tmp", "nextest"];
const MODULE_FILES: [&str; 3] = ["pom.xml", "build.gradle", "build.gradle.kts"];
/// What lies in these is a runner's own report. Elsewhere a test may have written it.
const RUNNERS_OWN: [&str; 3] = ["surefire-reports", "failsafe-reports", "test-results"];
const MAX_DEPTH: usize = 8;
const MAX_ENTRIES: usize = 50_000;

type Stamps = BTreeMap<PathBuf, Option<SystemTime>>;

pub struct Reports<'a> {
    cwd: &'a Path,
    named: Option<&'a Path>,
    before: Stamps,
}

impl<'a> Reports<'a> {
    /// Notes what is there before the gate runs, so that an old report is never read.
    pub fn before_gate(cwd: &'a Path, named: Option<&'a Path>) -> Result<Self> {
        let mut reports = Self { cwd, named, before: Stamps::new() };
        match named.filter(|path| !is_glob(path)) {
            Some(file) => remove_old(&cwd.join(file))?,
            None => reports.before = reports.list(),
        }
        Ok(reports)
    }

    /// `Err` says why the report that the flow names is not there. `has_names`: the output gave results.
    pub fn read(&self, output: &str, has_names: bool) -> Result<Option<TestReport>, String> {
        if let Some(file) = self.named.filter(|path| !is_glob(path)) {
            return read_file(&self.cwd.join(file)).map(Some);
        }
        // Gradle keeps the reports of tests that it need not run again.
        let old_ones_hold = output.contains(":test UP-TO-DATE");
        let mut all: Option<TestReport> = None;
        for (path, stamp) in self.list() {
            let is_new = old_ones_hold || self.before.get(&path) != Some(&stamp);
            let is_runners_own = path.iter().any(|part| RUNNERS_OWN.iter().any(|own| part == *own));
            let is_wanted = self.named.is_some() || !has_names || is_runners_own;
            if is_new
                && is_wanted
                && let Ok(report) = read_file(&path)
                && report.counts.tests > 0
            {
                all.get_or_insert_default().append(report);
            }
        }
        match (all, self.named) {
            (None, Some(glob)) => Err(format!("It wrote no report at {}.", glob.display())),
            (all, _) => Ok(all),
        }
    }

    fn list(&self) -> Stamps {
        let Some(glob) = self.named else {
            return walk(self.cwd, may_hold_reports, |path| path.extension().is_some_and(|own| own == "xml"));
        };
        let Ok(pattern) = GlobBuilder::new(&glob.to_string_lossy()).literal_separator(true).build() else {
            return Stamps::new();
        };
        let matcher = pattern.compile_matcher();
        let start: PathBuf = glob.iter().take_while(|part| !is_glob(Path::new(part))).collect();
        let is_worth_entering = |path: &Path| !path.ends_with(".git") && !path.ends_with("node_modules");
        walk(&self.cwd.join(start), is_worth_entering, |path| {
            path.strip_prefix(self.cwd).is_ok_and(|inside| matcher.is_match(inside))
        })
    }
}

fn is_glob(path: &Path) -> bool {
    path.to_string_lossy().contains('*')
}

fn may_hold_reports(folder: &Path) -> bool {
    let is_for_reports = |folder: &Path| {
        let name = folder.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
        FOLDER_WORDS.iter().any(|word| name.contains(word)) || name == "nextest"
    };
    is_for_reports(folder)
        || folder.parent().is_some_and(is_for_reports) && !folder.ends_with("node_modules")
        || BUILD_FOLDERS.iter().any(|name| folder.ends_with(name))
        || MODULE_FILES.iter().any(|name| folder.join(name).exists())
}

fn walk(top: &Path, enters: impl Fn(&Path) -> bool, wants: impl Fn(&Path) -> bool) -> Stamps {
    let mut found = Stamps::new();
    let mut folders = vec![(top.to_owned(), 0)];
    let mut entries_left = MAX_ENTRIES;
    while let Some((folder, depth)) = folders.pop() {
        for entry in std::fs::read_dir(folder).into_iter().flatten().flatten().take(entries_left) {
            entries_left -= 1;
            let (path, Ok(kind)) = (entry.path(), entry.file_type()) else { continue };
            if kind.is_dir() && depth < MAX_DEPTH && enters(&path) {
                folders.push((path, depth + 1));
            } else if kind.is_file() && wants(&path) {
                found.insert(path, entry.metadata().and_then(|found| found.modified()).ok());
            }
        }
    }
    found
}

fn remove_old(path: &Path) -> Result<()> {
    match std::fs::remove_file(path) {
        Err(error) if !matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => {
            Err(Diagnostic::io("remove the old report", path, &error)
                .help("gate.report must name a file, or files as in reports/*.xml"))
        }
        _ => Ok(()),
    }
}

fn read_file(path: &Path) -> Result<TestReport, String> {
    match fs::read_text(path, junit::MAX_BYTES) {
        Ok(Some(file)) => Ok(junit::parse(&file.into_plain())),
        Ok(None) => Err(format!("It wrote no report at {}.", path.display())),
        Err(problem) => Err(format!("Its report was not read: {}.", problem.message)),
    }
}
