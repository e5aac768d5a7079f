//! Applies `worktree.copy` and `worktree.setup` to a worktree, and hides the results from git.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::{fs, io};

use super::caches;
use super::folder::Folder;
use crate::model::diagnostic::{Diagnostic, Result};
use crate::system::fs::{confine, remove};
use crate::system::git::{path_from, records};

/// A new folder with more files than this is all setup's. In a smaller one, agents may add their own.
const MAX_LISTED_FILES: usize = 50;

/// When one of these changes, what setup installed is out of date.
const DEPENDENCY_FILES: &str = "package.json package-lock.json npm-shrinkwrap.json pnpm-lock.yaml yarn.lock \
    bun.lock bun.lockb deno.lock Cargo.lock go.mod go.sum pyproject.toml uv.lock poetry.lock pdm.lock Pipfile.lock \
    requirements.txt requirements-dev.txt Gemfile.lock composer.lock mix.lock pubspec.lock packages.lock.json \
    Package.resolved pom.xml gradle.lockfile .gitmodules";

impl Folder {
    /// Hides the provisions from `git add` and `git clean`.
    pub fn write_excludes(&mut self) -> Result<()> {
        let path = self.excludes_path();
        if self.provisions.is_excluded && path.exists() {
            return Ok(());
        }
        let mut text = self.repo.global_ignores();
        let kept = self.provisions.kept().map(|path| pattern_for(path));
        for line in caches::NAMES.into_iter().map(String::from).chain(kept) {
            text.push(b'\n');
            text.extend(line.bytes());
        }
        fs::write(&path, text).map_err(|error| Diagnostic::io("write", &path, &error))?;
        self.provisions.is_excluded = true;
        Ok(())
    }

    /// Files are copied afresh each time and folders once. What the checkout lacks is left out.
    pub fn copy_in(&mut self, names: &[String]) -> Result<()> {
        let mut copied = BTreeSet::new();
        for name in names {
            let source = self.repo.top().join(self.repo.prefix()).join(name);
            let plain: PathBuf = Path::new(name).iter().filter(|part| *part != ".").collect();
            // The last part may be a link to anywhere: it is replaced, never written through.
            let Some(file_name) = plain.file_name().filter(|name| *name != ".git") else {
                return Err(Diagnostic::error(format!(
                    "worktree.copy: `{name}` names no file in the project"
                )));
            };
            let folder = match plain.parent().filter(|folder| *folder != Path::new("")) {
                Some(folder) => confine(&self.root(), &folder.to_string_lossy())?,
                None => self.root(),
            };
            let copy = folder.join(file_name);
            if source.is_file() && (copy.is_symlink() || fs::read(&source).ok() != fs::read(&copy).ok()) {
                remove(&copy)?;
            }
            if source.exists() && !copy.exists() {
                self.copy_whole(&source, &copy)?;
            }
            if source.exists() {
                copied.insert(self.repo.prefix().join(plain).to_string_lossy().into_owned());
            }
        }
        if copied != self.provisions.copied {
            self.provisions.copied = copied;
            self.provisions.save(&self.path)?;
        }
        self.write_excludes()
    }

    /// By way of a draft, so that a crash never leaves half a folder that passes for the whole.
    fn copy_whole(&self, source: &Path, copy: &Path) -> Result<()> {
        let draft = self.path.with_added_extension("copy");
        remove(&draft)?;
        copy_tree(source, &draft)
            .and_then(|()| copy.parent().map_or(Ok(()), fs::create_dir_all))
            .and_then(|()| fs::rename(&draft, copy))
            .map_err(|error| Diagnostic::io("copy", source, &error))
    }

    /// What setup would start from, if it has to run.
    pub fn setup_due(&mut self, line: &str) -> Result<Option<String>> {
        let patterns = DEPENDENCY_FILES.split_whitespace().map(|name| format!(":(glob)**/{name}"));
        let inputs = format!("{line}\n{}", self.git().args(["ls-files", "-s", "--"]).args(patterns).text()?);
        let is_intact =
            self.provisions.made.iter().all(|made| self.path.join(made).symlink_metadata().is_ok());
        if is_intact && self.provisions.setup.as_ref() == Some(&inputs) {
            return Ok(None);
        }
        self.forget_setup()?;
        Ok(Some(inputs))
    }

    fn forget_setup(&mut self) -> Result<()> {
        self.provisions.setup.take().map_or(Ok(()), |_| self.provisions.save(&self.path))
    }

    /// Notes what setup made, and undoes what it did to tracked files.
    pub fn adopt_setup(&mut self, inputs: String) -> Result<()> {
        let list = ["ls-files", "-z", "--others", "--exclude-standard"];
        let tops = self.git().args(list).arg("--directory").bytes()?;
        let files: Vec<PathBuf> = records(&self.git().args(list).bytes()?).map(path_from).collect();
        let name = |path: &Path| path.to_string_lossy().trim_end_matches('/').to_owned();
        let provisions = &mut self.provisions;
        provisions.made.retain(|made| self.path.join(made).symlink_metadata().is_ok());
        for top in records(&tops).map(path_from) {
            let inside: Vec<_> = files.iter().filter(|file| file.starts_with(&top)).collect();
            if inside.is_empty() {
                provisions.empty_folders.insert(name(&top));
            } else if inside.len() > MAX_LISTED_FILES && !self.repo.prefix().starts_with(&top) {
                provisions.made.insert(name(&top));
            } else {
                provisions.made.extend(inside.into_iter().map(|file| name(file)));
            }
        }
        provisions.setup = Some(inputs);
        provisions.save(&self.path)?;
        self.reset(&self.at.clone())
    }

    /// Learns from a changed file: that its folder is a cache, or that the agent may have installed things.
    pub fn notice(&mut self, file: &Path, is_new: bool) -> Result<()> {
        let cache =
            caches::tagged_by(file).filter(|folder| is_new && !self.repo.prefix().starts_with(folder));
        if cache.is_some_and(|folder| self.provisions.caches.insert(folder.to_string_lossy().into())) {
            self.provisions.save(&self.path)?;
        }
        if DEPENDENCY_FILES.split_whitespace().any(|name| file.ends_with(name)) {
            self.forget_setup()?;
        }
        Ok(())
    }
}

/// The ignore pattern that matches only `path`.
fn pattern_for(path: &str) -> String {
    path.chars().fold(String::from("/"), |mut pattern, c| {
        if matches!(c, '*' | '?' | '[' | '\\' | ' ') {
            pattern.push('\\');
        }
        pattern.push(if c.is_control() { '?' } else { c });
        pattern
    })
}

/// Follows `from` itself if it is a link, and keeps the links inside it as they are.
fn copy_tree(from: &Path, to: &Path) -> io::Result<()> {
    if from.is_file() {
        return fs::copy(from, to).map(drop);
    }
    fs::create_dir(to)?;
    for entry in fs::read_dir(from)? {
        let entry = entry?;
        let (kind, copy) = (entry.file_type()?, to.join(entry.file_name()));
        if kind.is_symlink() {
            std::os::unix::fs::symlink(fs::read_link(entry.path())?, copy)?;
        } else if kind.is_dir() || kind.is_file() {
            copy_tree(&entry.path(), &copy)?;
        }
    }
    Ok(())
}
