//! The repository's hooks as they are in the checkout, kept so that no later change reaches them.

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};

use crate::model::diagnostic::{Diagnostic, Result};
use crate::model::text;
use crate::system::fs::remove;
use crate::system::git::Repo;

pub const COMMIT_MSG: &str = "commit-msg";
pub const PRE_COMMIT: &str = "pre-commit";

const PRIVATE: &str = ".git/hooks";
const HUSKY: &str = ".husky";
/// A larger file is a program, and is linked to.
const MAX_BYTES: u64 = 1 << 20;
/// How the files start that tell a hook manager what to run.
const SETTINGS: [&str; 7] = [
    ".pre-commit-config.",
    ".lintstagedrc",
    "lint-staged.config.",
    "lefthook",
    ".lefthook",
    ".huskyrc",
    ".overcommit",
];

enum Content {
    File {
        bytes: Vec<u8>,
        mode: u32,
    },
    /// To a path from the top of the files, or to an absolute one.
    Link(PathBuf),
}

/// Every path is from the top of a worktree.
pub struct HookFiles {
    /// Where git looks for hooks.
    folder: PathBuf,
    /// Where people write them. Husky's `_` folder only passes each on to the folder above.
    scripts: PathBuf,
    /// They are husky's, and it has not been installed here.
    is_uninstalled: bool,
    files: Vec<(PathBuf, Content)>,
}

impl HookFiles {
    pub fn read(repo: &Repo) -> Self {
        let top = repo.top();
        let source = repo.hooks_folder();
        let source = source.canonicalize().unwrap_or(source);
        let has_hooks = [COMMIT_MSG, PRE_COMMIT].iter().any(|name| source.join(name).exists());
        if !has_hooks && source.starts_with(repo.git_folder()) && is_husky_ready(top) {
            return Self { is_uninstalled: true, ..Self::of(top, &top.join(HUSKY), HUSKY.into()) };
        }
        match source.strip_prefix(top).ok().filter(|inside| !inside.starts_with(".git")) {
            Some(inside) if inside.ends_with("_") => {
                let scripts = inside.parent().unwrap_or(inside);
                Self { folder: inside.into(), ..Self::of(top, &top.join(scripts), scripts.into()) }
            }
            Some(inside) => Self::of(top, &source, inside.into()),
            None => Self::of(top, &source, PRIVATE.into()),
        }
    }

    fn of(top: &Path, source: &Path, folder: PathBuf) -> Self {
        let mut hooks = Self { scripts: folder.clone(), folder, is_uninstalled: false, files: Vec::new() };
        if ![COMMIT_MSG, PRE_COMMIT].iter().any(|name| source.join(name).exists()) {
            return hooks;
        }
        let walk = ignore::WalkBuilder::new(source).standard_filters(false).max_depth(Some(2)).build();
        for path in walk.flatten().map(ignore::DirEntry::into_path) {
            let (Ok(name), Ok(real)) = (path.strip_prefix(source), path.canonicalize()) else { continue };
            if !real.is_file() || name.extension().is_some_and(|extension| extension == "sample") {
                continue;
            }
            let mut place = hooks.scripts.join(name);
            if path.is_symlink() {
                let target = real.strip_prefix(top).unwrap_or(&real).to_owned();
                hooks.files.push((place, Content::Link(target.clone())));
                place = target;
            }
            if place.is_relative() {
                hooks.files.push((place, content_of(&real)));
            }
        }
        hooks
    }

    fn content(&self, path: &Path) -> Option<&Content> {
        let found = self.files.iter().find(|(place, _)| place == path).map(|(_, content)| content)?;
        match found {
            Content::Link(target) if target.is_relative() => self.content(target),
            _ => Some(found),
        }
    }

    /// The shell line that runs a hook as git would, if git would run it. It passes its arguments on.
    pub fn command(&self, name: &str) -> Option<String> {
        self.content(&self.scripts.join(name))?;
        let path = self.folder.join(name);
        let program = text::quoted(&format!("./{}", path.display()));
        match self.content(&path)? {
            _ if self.is_uninstalled => {
                Some(format!("PATH=\"node_modules/.bin:$PATH\" sh -e {program} \"$@\""))
            }
            Content::File { mode, .. } if mode & 0o111 == 0 => None,
            _ => Some(format!("{program} \"$@\"")),
        }
    }

    /// What a person wrote as this hook. Empty for a program.
    pub fn script(&self, name: &str) -> String {
        match self.content(&self.scripts.join(name)) {
            Some(Content::File { bytes, .. }) => str::from_utf8(bytes).unwrap_or_default().into(),
            _ => String::new(),
        }
    }

    /// Whether a file of the project decides what the pre-commit hook does.
    pub fn is_of_pre_commit(&self, path: &Path, is_script: bool) -> bool {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        path.starts_with(&self.scripts)
            || self.files.iter().any(|(place, _)| place.starts_with(path))
            || SETTINGS.iter().any(|start| name.starts_with(start))
            || is_script && self.script(PRE_COMMIT).contains(&*path.to_string_lossy())
    }

    /// Puts them into the worktree at `top`, over whatever is there.
    pub fn install(&self, top: &Path) -> Result<()> {
        for (place, content) in &self.files {
            let path = top.join(place);
            // A hook may have run the project's code here, which can leave a link in a folder's place.
            for folder in path.ancestors().skip(1).take_while(|folder| *folder != top) {
                if folder.is_symlink() {
                    remove(folder)?;
                }
            }
            remove(&path)?;
            let written = fs::create_dir_all(path.parent().unwrap_or(top)).and_then(|()| match content {
                Content::File { bytes, mode } => {
                    fs::write(&path, bytes)?;
                    fs::set_permissions(&path, fs::Permissions::from_mode(*mode))
                }
                Content::Link(target) => symlink(top.join(target), &path),
            });
            written.map_err(|error| Diagnostic::io("write", &path, &error))?;
        }
        Ok(())
    }
}

fn content_of(file: &Path) -> Content {
    let small = file.metadata().ok().filter(|found| found.len() <= MAX_BYTES);
    let read = small.and_then(|found| Some((fs::read(file).ok()?, found.permissions().mode())));
    read.map_or_else(|| Content::Link(file.into()), |(bytes, mode)| Content::File { bytes, mode })
}

/// Whether husky's scripts can run without the files that its installation writes.
fn is_husky_ready(top: &Path) -> bool {
    let has_packages = top.join("node_modules").is_dir() || !top.join("package.json").exists();
    let scripts = [COMMIT_MSG, PRE_COMMIT].map(|name| fs::read_to_string(top.join(HUSKY).join(name)));
    has_packages && scripts.iter().flatten().all(|script| !script.contains("husky.sh"))
}
