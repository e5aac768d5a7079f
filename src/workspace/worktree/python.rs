//! Python's environments, which name the checkout by its absolute path once the project is installed.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use crate::system::git::{path_from, records};
use crate::system::process;

const PROJECT_FILES: [&str; 6] =
    ["pyproject.toml", "setup.py", "setup.cfg", "requirements.txt", "requirements-dev.txt", "Pipfile"];

/// Prints where modules come from: `sys.path`, and what setuptools' editable import hooks add.
const PRINT_IMPORT_FOLDERS: &str = "import os, sys
hooks = [module for name, module in list(sys.modules.items()) if name.startswith('__editable__')]
mapped = [os.path.dirname(path) for hook in hooks for path in getattr(hook, 'MAPPING', {}).values()]
print(*sys.path, *mapped, sep='\\0', end='')";

pub fn is_environment(folder: &Path) -> bool {
    folder.join("pyvenv.cfg").is_file()
}

pub fn is_project(root: &Path) -> bool {
    PROJECT_FILES.iter().any(|file| root.join(file).is_file())
}

/// The environment that the user's `python3` or `pip` would use, spelt as their shell has it.
pub fn active_environment() -> Option<PathBuf> {
    let on_path = || Some(process::which("python3", Path::new("/"))?.parent()?.parent()?.to_owned());
    let named = std::env::var_os("VIRTUAL_ENV").map(PathBuf::from);
    named.into_iter().chain(on_path()).find(|folder| folder.is_absolute() && is_environment(folder))
}

/// Poetry names an environment after the project's path, so in a workspace it would find none.
pub fn poetry_environment(root: &Path) -> Option<PathBuf> {
    if !root.join("poetry.lock").exists() || is_environment(&root.join(".venv")) {
        return None;
    }
    let mut poetry = Command::new("poetry");
    let printed =
        poetry.args(["env", "info", "--path"]).current_dir(root).stdin(Stdio::null()).output().ok()?;
    Some(path_from(printed.stdout.trim_ascii_end()))
        .filter(|folder| folder.is_absolute() && is_environment(folder))
}

pub fn site_packages(environment: &Path) -> Vec<PathBuf> {
    let versions = fs::read_dir(environment.join("lib")).into_iter().flatten().flatten();
    versions.map(|version| version.path().join("site-packages")).filter(|folder| folder.is_dir()).collect()
}

/// The folders under `top`, relative to it, from which the `python3` on PATH imports wherever it runs.
pub fn imports_from(top: &Path) -> Vec<PathBuf> {
    let mut python = Command::new("python3");
    python.args(["-c", PRINT_IMPORT_FOLDERS]).current_dir("/").stdin(Stdio::null());
    let printed = python.output().map(|output| output.stdout).unwrap_or_default();
    records(&printed)
        .filter_map(|folder| Some(path_from(folder).strip_prefix(top).ok()?.to_owned()))
        .collect()
}
