//! Finding what an agent needs of the checkout although git ignores it: dependencies and instructions.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use super::{in_place, python};
use crate::model::diagnostic::{Diagnostic, Result};
use crate::system::git::{Repo, path_from, records};

/// Where package managers install. Python's environments are known by their `pyvenv.cfg` instead.
const DEPENDENCY_FOLDERS: [&str; 8] = [
    "node_modules",
    "bower_components",
    "vendor",
    "vendor/bundle",
    ".bundle",
    "deps",
    "Pods",
    "__pypackages__",
];

/// Nobody commits these, even in a project with no `.gitignore`.
const ALWAYS_IGNORED: [&str; 3] = ["--exclude=node_modules", "--exclude=.venv", "--exclude=/venv"];

/// The files and folders that agent CLIs read from a project.
const INSTRUCTIONS: &str = "AGENTS.md AGENTS.override.md CLAUDE.md CLAUDE.local.md GEMINI.md QWEN.md .mcp.json \
    opencode.json opencode.jsonc copilot-instructions.md .github/instructions .agents .claude .codex .gemini .opencode";

/// What those CLIs keep among their instructions, and is none.
const NOT_INSTRUCTIONS: [&str; 6] = ["worktrees", "node_modules", "projects", "sessions", "tmp", ".git"];
const MAX_INSTRUCTION_FILES: usize = 500;

/// The checkout's ignored files and folders, from its top. A folder stands for all that is in it.
pub struct Ignored {
    paths: Vec<PathBuf>,
    pub instructions: BTreeSet<PathBuf>,
    /// The Python environment that the project's commands use, wherever it lies.
    pub environment: Option<PathBuf>,
}

impl Ignored {
    pub fn list(repo: &Repo) -> Result<Self> {
        let ask = ["ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory"];
        let listing = repo.git().args(ask).args(ALWAYS_IGNORED).bytes()?;
        let mut paths: Vec<PathBuf> =
            records(&listing).map(|path| path_from(path).components().collect()).collect();
        // Where the home folder is the repository, these are its owner's own, and hold their logins.
        if std::env::home_dir().is_some_and(|home| home.canonicalize().is_ok_and(|home| home == repo.top())) {
            paths.retain(|path| path.starts_with(repo.prefix()) && !path.to_string_lossy().starts_with('.'));
        }
        let mut instructions = BTreeSet::new();
        for path in paths.iter().filter(|path| is_instruction(path)) {
            add_files(repo.top(), path, &mut instructions);
        }
        let environment = python::active_environment().or_else(|| python::poetry_environment(&repo.root()));
        Ok(Self { paths, instructions, environment })
    }

    /// The folders to share, from the top: those in `named`, from the project's root, or else those found.
    pub fn dependency_folders(&self, repo: &Repo, named: Option<&[String]>) -> Result<Vec<PathBuf>> {
        let mut folders = match named {
            Some(names) => self.named_folders(repo, names)?,
            None => {
                self.paths.iter().filter(|path| holds_dependencies(&repo.top().join(path))).cloned().collect()
            }
        };
        folders.sort();
        folders.dedup_by(|inner, outer| inner.starts_with(outer));
        Ok(folders)
    }

    fn named_folders(&self, repo: &Repo, names: &[String]) -> Result<Vec<PathBuf>> {
        let mut folders = Vec::new();
        for name in names {
            let path: PathBuf = repo.prefix().join(name).iter().filter(|part| *part != ".").collect();
            if !repo.top().join(&path).exists() {
                continue;
            }
            if !repo.top().join(&path).is_dir() || !self.paths.iter().any(|ignored| path.starts_with(ignored))
            {
                let problem = format!("worktree.share: `{name}` is not a folder that git ignores");
                return Err(Diagnostic::error(problem).help(
                    "add it to .gitignore; single files go in worktree.copy, and committed ones need neither",
                ));
            }
            folders.push(path);
        }
        Ok(folders)
    }
}

/// The ignored and untracked paths, from the project's root, that no worktree gets by itself.
pub fn only_in_checkout(repo: &Repo) -> Vec<String> {
    let listing = repo.git().args(["ls-files", "-z", "--others", "--directory"]).bytes().unwrap_or_default();
    let mut paths: Vec<PathBuf> =
        records(&listing).map(|path| path_from(path).components().collect()).collect();
    paths.retain(|path| {
        let whole = repo.top().join(path);
        path.starts_with(repo.prefix())
            && !holds_dependencies(&whole)
            && !in_place::is_nobodys_work(&whole, true)
    });
    paths.iter().map(|path| repo.relative(path)).collect()
}

pub fn holds_dependencies(path: &Path) -> bool {
    let is_named = DEPENDENCY_FOLDERS.iter().any(|name| path.ends_with(name))
        || path.extension().is_some_and(|ending| ending == "egg-info");
    is_named && path.is_dir() || python::is_environment(path)
}

fn is_instruction(path: &Path) -> bool {
    let is_named = |part: &Path| INSTRUCTIONS.split_whitespace().any(|name| part.ends_with(name));
    path.ancestors().any(is_named)
}

/// File by file, so that what an agent adds beside them is its own.
fn add_files(top: &Path, path: &Path, files: &mut BTreeSet<PathBuf>) {
    let in_tool_folder = path.iter().skip_while(|part| !part.to_string_lossy().starts_with('.'));
    let is_excluded =
        in_tool_folder.into_iter().any(|part| NOT_INSTRUCTIONS.iter().any(|name| part == *name));
    if is_excluded || files.len() >= MAX_INSTRUCTION_FILES {
        return;
    }
    if top.join(path).is_file() {
        files.insert(path.into());
    }
    for entry in fs::read_dir(top.join(path)).into_iter().flatten().flatten() {
        add_files(top, &path.join(entry.file_name()), files);
    }
}
