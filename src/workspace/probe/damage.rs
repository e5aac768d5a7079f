//! A commit's source files, and the same commit with all of them broken.

use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use crate::model::diagnostic::{Diagnostic, Result};
use crate::system::git::{Repo, path_from, records};
use crate::verify::test_guard::Matcher;
use crate::workspace::worktree::is_dependency_file;

const SOURCE_ENDINGS: &str =
    "py js mjs cjs jsx ts mts tsx vue svelte rs go java kt scala rb php c cc cpp cs swift ex dart lua pl zig";

/// These start a runner. Broken, they would stop it before it shows where it takes the code from.
const RUNNER_FILES: [&str; 6] =
    ["setup.py", "noxfile.py", "manage.py", "build.rs", "build.zig", "gulpfile.js"];

/// No language accepts this. PHP needs its tag to try.
const NONSENSE: &str = "<?php )( ralph broke this copy on purpose, to see whether the gate notices\n";

/// A commit's plain files, from the top of the repository.
pub struct Tracked {
    pub all: Vec<PathBuf>,
    /// The project's code, without its tests.
    pub sources: Vec<PathBuf>,
    pub has_tests: bool,
}

impl Tracked {
    pub fn list(repo: &Repo, commit: &str, tests: &Matcher) -> Result<Self> {
        let listing = repo.git().args(["ls-tree", "-r", "-z", commit]).bytes()?;
        let files = records(&listing).filter(|record| record.starts_with(b"100"));
        let all: Vec<PathBuf> = files
            .filter_map(|record| Some(path_from(&record[memchr::memchr(b'\t', record)? + 1..])))
            .collect();
        let (test_files, sources): (Vec<_>, Vec<_>) = all
            .iter()
            .filter(|path| path.starts_with(repo.prefix()) && is_code(path))
            .cloned()
            .partition(|path| tests.is_test_file(&repo.relative(path)));
        Ok(Self { all, sources, has_tests: !test_files.is_empty() })
    }

    /// In a language that is not known, every file counts as source but those that make setup run again.
    pub fn broken(&self, repo: &Repo, commit: &str) -> Result<String> {
        let files = if self.sources.is_empty() { &self.all } else { &self.sources };
        let is_spared = |path: &Path| {
            is_dependency_file(path) || path.iter().any(|part| part.as_bytes().starts_with(b"."))
        };
        let blob = repo.git().args(["hash-object", "-w", "--stdin"]).input(NONSENSE).text()?;
        let mut entries = Vec::new();
        for path in files.iter().filter(|path| !is_spared(path)) {
            entries.extend([b"100644 ", blob.as_bytes(), b"\t", path.as_os_str().as_bytes(), b"\0"].concat());
        }
        let scratch =
            tempfile::tempdir().map_err(|error| Diagnostic::io("write in", &std::env::temp_dir(), &error))?;
        let git = || {
            let git = repo.git().env("GIT_INDEX_FILE", scratch.path().join("index"));
            git.setting("core.splitIndex=false").setting("core.sparseCheckout=false")
        };
        git().args(["read-tree", commit]).run()?;
        git().args(["update-index", "-z", "--index-info"]).input(entries).run()?;
        repo.draft_commit(&git().arg("write-tree").text()?, commit, "Break the source")
    }
}

fn is_code(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let is_source = SOURCE_ENDINGS.split(' ').any(|ending| path.extension().is_some_and(|own| own == ending));
    is_source && !RUNNER_FILES.contains(&&*name) && !name.contains(".conf") && !name.starts_with('.')
}
