//! What tools leave behind, which is nobody's work even in a project with no `.gitignore`.

use std::path::Path;

pub const NAMES: [&str; 9] = [
    "node_modules",
    "__pycache__",
    ".pytest_cache",
    ".mypy_cache",
    ".ruff_cache",
    ".tox",
    ".nyc_output",
    ".coverage",
    ".DS_Store",
];

/// A folder that holds one of these is a cache, such as Cargo's `target`, or a Python environment.
pub const TAGS: [&str; 2] = ["CACHEDIR.TAG", "pyvenv.cfg"];

pub fn is_in_cache(path: &Path) -> bool {
    path.iter().any(|part| NAMES.iter().any(|name| part == *name))
}

/// The folder that `file` marks as a cache.
pub fn tagged_by(file: &Path) -> Option<&Path> {
    if TAGS.iter().any(|tag| file.ends_with(tag)) { file.parent() } else { None }
}

pub fn holds_packages(folder: &Path) -> bool {
    folder.ends_with("node_modules") || folder.join("pyvenv.cfg").exists()
}
