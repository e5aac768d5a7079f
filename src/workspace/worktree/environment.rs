//! The variables that make a command use the workspace where the user's shell would use the checkout.

use std::env;
use std::path::{Path, PathBuf};

use super::folder::Folder;
use super::python;
use super::share::{self, SharedFolder};

/// Lists of folders from which a language loads code, and single folders that name an environment.
const SEARCH_PATHS: [&str; 13] = [
    "PATH",
    "VIRTUAL_ENV",
    "UV_PROJECT_ENVIRONMENT",
    "PYTHONPATH",
    "MYPYPATH",
    "NODE_PATH",
    "RUBYLIB",
    "BUNDLE_GEMFILE",
    "BUNDLE_PATH",
    "PERL5LIB",
    "CLASSPATH",
    "GOWORK",
    "R_LIBS",
];

/// The variables that differ from our own. `imported` is what [`imported_folders`] gave.
pub fn variables(folder: &Folder, shared: &[SharedFolder], imported: &[PathBuf]) -> Vec<(String, String)> {
    let moves = share::moves(folder, shared);
    // What the workspace lacks, such as an untracked folder of tools, is still found in the checkout.
    let stand_in = |path: PathBuf| {
        let moved = moves.path(&path).or_else(|| moves.path(&path.canonicalize().ok()?));
        moved.filter(|moved| moved.exists())
    };
    let mut variables = Vec::new();
    for name in SEARCH_PATHS {
        let own: Vec<PathBuf> = env::var_os(name).iter().flat_map(env::split_paths).collect();
        let mut paths = Vec::new();
        if name == "PYTHONPATH" {
            paths.extend(imported.iter().map(|path| folder.path.join(path)));
        }
        for path in &own {
            let moved = if path.is_absolute() { stand_in(path.clone()) } else { None };
            let is_a_copy =
                moved.as_ref().is_some_and(|moved| shared.iter().any(|it| moved.starts_with(&it.copy)));
            let keeps_own = moved.is_none() || name == "PATH" && !is_a_copy;
            paths.extend(moved);
            if keeps_own {
                paths.push(path.clone());
            }
        }
        if paths != own
            && let Ok(joined) = env::join_paths(paths)
        {
            variables.push((name.into(), joined.to_string_lossy().into()));
        }
    }
    if folder.root().join("poetry.lock").exists() && env::var_os("VIRTUAL_ENV").is_none() {
        // Poetry would otherwise make one more environment in the user's home, for this path.
        variables.push(match shared.iter().find(|each| !each.copy.starts_with(&folder.path)) {
            Some(beside) => ("VIRTUAL_ENV".into(), beside.copy.to_string_lossy().into()),
            None => ("POETRY_VIRTUALENVS_IN_PROJECT".into(), "true".into()),
        });
    }
    if let Some(target) = cargo_target(folder) {
        // `cargo clean` removes it, so it cannot be the very folder that the strict sandbox mounts.
        variables.push(("CARGO_TARGET_DIR".into(), target.join("cargo").to_string_lossy().into()));
    }
    variables
}

/// Cargo goes by file times, so in a shared folder it would take another workspace's build for this one's.
pub fn cargo_target(folder: &Folder) -> Option<PathBuf> {
    let is_shared = env::var_os("CARGO_TARGET_DIR").is_some_and(|target| Path::new(&target).is_absolute());
    is_shared.then(|| folder.path.with_added_extension("target"))
}

/// The checkout's folders that an editable install names in a Python of which there is no private copy.
pub fn imported_folders(folder: &Folder, shared: &[SharedFolder]) -> Vec<PathBuf> {
    let active = python::active_environment().and_then(|active| active.canonicalize().ok());
    let is_copied = active.is_some() && shared.iter().any(|each| each.source.canonicalize().ok() == active);
    if is_copied || !python::is_project(&folder.root()) {
        return Vec::new();
    }
    let mut folders = python::imports_from(folder.repo.top());
    folders.retain(|path| folder.path.join(path).is_dir() && !path.ends_with("site-packages"));
    folders
}
