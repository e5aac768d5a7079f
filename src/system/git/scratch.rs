//! A real repository in a temporary folder, for unit tests.

use std::fs;
use std::path::{Path, PathBuf};

use super::{Git, Repo, Target};

pub struct Scratch {
    _folder: tempfile::TempDir,
    pub top: PathBuf,
}

impl Scratch {
    /// On the branch `main`, with one commit that holds `files`, and no identity configured.
    pub fn with(files: &[(&str, &str)]) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let scratch = Self { top: folder.path().canonicalize().unwrap().join("project"), _folder: folder };
        scratch.init(files);
        scratch
    }

    pub fn init(&self, files: &[(&str, &str)]) {
        fs::create_dir_all(&self.top).unwrap();
        self.sh("git init -q -b main");
        files.iter().for_each(|(path, text)| write(&self.top.join(path), text));
        self.sh("git add -A && git commit -q --allow-empty -m First");
    }

    pub fn repo(&self) -> Repo {
        Repo::discover(&self.top).unwrap()
    }

    pub fn main(&self) -> Target {
        self.repo().target(Some("main")).unwrap()
    }

    pub fn tip(&self) -> String {
        self.git(&["rev-parse", "main"])
    }

    pub fn git(&self, args: &[&str]) -> String {
        Git::at(&self.top).args(args).text().unwrap()
    }

    /// What the user types in their checkout.
    #[track_caller]
    pub fn sh(&self, line: &str) -> String {
        sh(&self.top, line)
    }

    pub fn read(&self, path: &str) -> String {
        fs::read_to_string(self.top.join(path)).unwrap()
    }

    pub fn files(&self, commit: &str) -> Vec<String> {
        self.git(&["ls-tree", "-r", "-z", "--name-only", commit])
            .split_terminator('\0')
            .map(String::from)
            .collect()
    }

    /// A commit on top of `main`, on no branch, that holds what `line` does.
    pub fn work(&self, line: &str) -> String {
        self.sh(&format!(
            "git worktree add -q --detach ../work main && (cd ../work && {line} && git add -A && \
             git commit -q --allow-empty -m Work && git rev-parse HEAD) && git worktree remove -f ../work"
        ))
    }
}

pub fn write(path: &Path, text: &str) {
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(path, text).unwrap();
}

#[track_caller]
pub fn sh(folder: &Path, line: &str) -> String {
    let mut command = std::process::Command::new("sh");
    command.args(["-c", line]).current_dir(folder).env_clear().env("PATH", std::env::var_os("PATH").unwrap());
    for role in ["AUTHOR", "COMMITTER"] {
        command.env(format!("GIT_{role}_NAME"), "Test").env(format!("GIT_{role}_EMAIL"), "test@example.com");
    }
    let output = command.env("GIT_CONFIG_NOSYSTEM", "1").output().unwrap();
    assert!(output.status.success(), "{line}: {}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8_lossy(&output.stdout).trim().into()
}
