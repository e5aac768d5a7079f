//! Looks for a repository's convention in its hooks, its files and its history.

use std::path::{Path, PathBuf};

use super::hook_files::{COMMIT_MSG, HookFiles};
use crate::model::commit::Convention;
use crate::model::text;
use crate::system::git::{Repo, Target, subjects_by_people};

const SUBJECTS_READ: usize = 30;
const MAX_SCRIPT_BYTES: usize = 1500;

pub fn read(repo: &Repo, target: &Target, hooks: &HookFiles) -> Convention {
    let history = subjects_by_people(repo, target, SUBJECTS_READ)
        .or_else(|_| subjects_by_people(repo, &Target::HEAD, SUBJECTS_READ))
        .unwrap_or_default();
    let script = Some(hooks.script(COMMIT_MSG)).filter(|script| script.len() <= MAX_SCRIPT_BYTES);
    let commitlint =
        [repo.prefix(), Path::new("")].iter().find_map(|folder| commitlint_file(repo.top(), folder));
    Convention {
        hook: hooks.command(COMMIT_MSG).map(|_| script.unwrap_or_default()),
        commitlint: commitlint.map(|path| path.to_string_lossy().into()),
        ..Convention::of_history(&history.lines().collect::<Vec<_>>())
    }
}

fn commitlint_file(top: &Path, folder: &Path) -> Option<PathBuf> {
    let configures = |name: &String| match name.as_str() {
        "package.json" => {
            let manifest = std::fs::read(top.join(folder).join(name)).unwrap_or_default();
            serde_json::from_slice::<serde_json::Value>(&manifest)
                .is_ok_and(|it| it["commitlint"].is_object())
        }
        _ => name.starts_with(".commitlintrc") || name.starts_with("commitlint.config."),
    };
    let names =
        std::fs::read_dir(top.join(folder)).ok()?.flatten().flat_map(|it| it.file_name().into_string());
    names.filter(configures).min().map(|name| folder.join(name))
}

/// The shell line with which commitlint judges the file `$1`, if it is installed beside its `configuration`.
pub fn commitlint_command(repo: &Repo, configuration: &str) -> Option<String> {
    const PROGRAM: &str = "node_modules/.bin/commitlint";
    let folder = Path::new(".").join(configuration).parent()?.to_owned();
    let is_installed = repo.top().join(&folder).join(PROGRAM).exists();
    let folder = text::quoted(&folder.to_string_lossy());
    is_installed.then(|| format!("(cd {folder} && if [ -x {PROGRAM} ]; then {PROGRAM}; fi) < \"$1\""))
}
