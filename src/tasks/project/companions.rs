//! The documents that planning tools write beside a plan: its proposal, requirements, design and specs.

use std::path::{Path, PathBuf};

/// Files, without their `.md`, and folders.
const NAMES: [&str; 12] = [
    "proposal",
    "prd",
    "project",
    "requirements",
    "spec",
    "specs",
    "design",
    "plan",
    "research",
    "data-model",
    "contracts",
    "quickstart",
];
const MOST: usize = 30;

/// At the top of a project, a folder named `spec` or `contracts` holds code, so only files count there.
pub fn of(plan: &Path, root: &Path) -> Vec<PathBuf> {
    let folder = plan.parent().unwrap_or(root);
    let mut found = Vec::new();
    let beside = std::fs::read_dir(folder).into_iter().flatten().flatten();
    for entry in beside {
        let name = entry.file_name().to_string_lossy().to_lowercase();
        if name.strip_suffix(".md").is_some_and(|stem| NAMES.contains(&stem)) {
            found.push(entry.path());
        } else if folder != root && NAMES.contains(&name.as_str()) {
            let within = ignore::WalkBuilder::new(entry.path())
                .standard_filters(false)
                .sort_by_file_name(Ord::cmp)
                .build();
            found.extend(
                within.flatten().map(ignore::DirEntry::into_path).filter(|path| path.is_file()).take(MOST),
            );
        }
    }
    found.retain(|path| path != plan);
    found.sort_by_key(|path| (path.components().count(), path.clone()));
    found.truncate(MOST);
    found
}
