//! What may lead a gate out of its worktree. It is only a cause once the probe has shown the gate blind.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use super::damage::Tracked;
use crate::model::text;
use crate::system::fs::read_text;
use crate::system::git::Repo;
use crate::system::process;
use crate::workspace::worktree::{Moves, python};

const MAX_SCRIPT_BYTES: u64 = 256 << 10;

/// Programs, each with the file in which a project tells it what to run.
const RECIPES: [(&str, &str); 5] = [
    ("npm", "package.json"),
    ("pnpm", "package.json"),
    ("yarn", "package.json"),
    ("make", "Makefile"),
    ("just", "justfile"),
];

/// How a script finds the folder that it lies in.
const OWN_PLACE: [&str; 4] = ["dirname", "BASH_SOURCE", "__file__", "${0%"];

#[derive(Debug)]
pub struct Suspect {
    pub cause: String,
    pub remedy: String,
}

/// In a view, the checkout's path leads to the worktree.
pub fn find(repo: &Repo, gate: &str, tracked: &Tracked, has_view: bool) -> Option<Suspect> {
    let words = shlex::split(gate).unwrap_or_default();
    let words = words.iter().map(|word| word.trim_end_matches(';'));
    let scripts: Vec<_> = words.filter_map(|word| Some((word, text_behind(word, &repo.root())?))).collect();
    if !has_view && let Some(suspect) = path_to_checkout(repo, gate, &scripts, tracked) {
        return Some(suspect);
    }
    let runs_python = |text: &str| text.contains("python") || text.contains("pytest");
    if runs_python(gate) || scripts.iter().any(|(_, script)| runs_python(script)) {
        return installed_copy(&repo.root(), tracked);
    }
    None
}

/// `scripts` are the gate's words that stand for one, each with its text.
fn path_to_checkout(
    repo: &Repo,
    gate: &str,
    scripts: &[(&str, String)],
    tracked: &Tracked,
) -> Option<Suspect> {
    let root = repo.root();
    let mut moves = Moves::default();
    moves.add(&root, Path::new("."));
    let leads_to_the_code = |path: &Path| {
        let path: PathBuf = repo.prefix().join(path).iter().filter(|part| *part != ".").collect();
        let is_folder = |file: &PathBuf| file.starts_with(&path) && *file != path;
        tracked.all.iter().any(is_folder)
            || path.ancestors().any(|it| python::is_environment(&repo.top().join(it)))
    };
    let names_checkout = |text: &str| moves.text_where(text.as_bytes(), leads_to_the_code).is_some();
    let with_relative_paths = |cause: String| {
        let line = String::from_utf8_lossy(&moves.text(gate.as_bytes()).unwrap_or_default()).into_owned();
        Suspect {
            cause,
            remedy: format!("use paths from the project's root: --gate {}", text::quoted(&line)),
        }
    };
    if names_checkout(gate) {
        return Some(with_relative_paths("it names your checkout by its absolute path".into()));
    }
    for (word, script) in scripts {
        if names_checkout(script) {
            return Some(Suspect {
                cause: format!("what `{word}` runs names your checkout by its absolute path"),
                remedy: format!("there, write `.` for {}; or run with --in-place", root.display()),
            });
        }
        if moves.path(Path::new(word)).is_some() && OWN_PLACE.iter().any(|sign| script.contains(sign)) {
            return Some(with_relative_paths(format!("{word} works in the folder where it lies")));
        }
    }
    None
}

/// The script that a word of the gate's line stands for.
fn text_behind(word: &str, root: &Path) -> Option<String> {
    let file = match RECIPES.iter().find(|(program, _)| *program == word) {
        Some((_, recipe)) => root.join(recipe),
        None if root.join(word).is_file() => root.join(word),
        None => process::which(word, root)?,
    };
    // A launcher in an environment is corrected in each worktree's copy.
    if file.ancestors().any(|folder| python::is_environment(folder) || folder.ends_with("node_modules")) {
        return None;
    }
    Some(read_text(&file, MAX_SCRIPT_BYTES).ok()??.text)
}

/// `pip install .` leaves a copy of the code in the environment, and tests import that.
fn installed_copy(root: &Path, tracked: &Tracked) -> Option<Suspect> {
    let is_package = |file: &&PathBuf| file.ends_with("__init__.py");
    let packages: BTreeSet<_> =
        tracked.sources.iter().filter(is_package).filter_map(|file| file.parent()?.file_name()).collect();
    if packages.is_empty() {
        return None;
    }
    let in_project = [".venv", "venv"].into_iter().find(|name| python::is_environment(&root.join(name)));
    let (environment, python) = match in_project {
        Some(name) => (root.join(name), format!("{name}/bin/python")),
        None => (python::active_environment()?, "python3".into()),
    };
    let folders = python::site_packages(&environment);
    let is_installed = |name: &&&std::ffi::OsStr| folders.iter().any(|folder| folder.join(name).is_dir());
    let package = packages.iter().find(is_installed)?.to_string_lossy();
    let install = if environment.join("bin/pip").exists() {
        format!("{python} -m pip install -e .")
    } else {
        "uv pip install -e .".into()
    };
    Some(Suspect {
        cause: format!("Python imports `{package}` from a copy in {}", environment.display()),
        remedy: format!("install it as editable, in the worktrees alone: --setup {}", text::quoted(&install)),
    })
}
