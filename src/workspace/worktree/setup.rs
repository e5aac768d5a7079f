//! Applies `worktree.copy` and `worktree.setup` to a workspace.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use tokio_util::sync::CancellationToken;

use super::caches;
use super::folder::Folder;
use crate::model::diagnostic::{Diagnostic, Result};
use crate::model::text;
use crate::system::fs::{confine, copy_tree, remove};
use crate::system::process::{self, Exit, Spec};
use crate::system::sandbox::Confinement;
use crate::verify::gate;

const TIMEOUT: Duration = Duration::from_secs(30 * 60);
const OUTPUT_BYTES: usize = 4000;
/// Progress is first told after this long, then ever less often.
const FIRST_REPORT: Duration = Duration::from_secs(2);
const SLOWEST_REPORT: Duration = Duration::from_secs(30);

/// A new folder with more files than this is all setup's. In a smaller one, agents may add their own.
const MAX_LISTED_FILES: usize = 50;

/// When one of these changes, what setup installed is out of date.
const DEPENDENCY_FILES: &str = "package.json package-lock.json npm-shrinkwrap.json pnpm-lock.yaml yarn.lock \
    bun.lock bun.lockb deno.lock Cargo.lock go.mod go.sum pyproject.toml uv.lock poetry.lock pdm.lock Pipfile.lock \
    requirements.txt requirements-dev.txt Gemfile.lock composer.lock mix.lock pubspec.lock packages.lock.json \
    Package.resolved pom.xml gradle.lockfile .gitmodules";

pub fn is_dependency_file(file: &Path) -> bool {
    DEPENDENCY_FILES.split_whitespace().any(|name| file.ends_with(name))
}

/// Runs the setup's line, and tells `report` how it is going. Gives the reason if it failed.
pub async fn run(
    line: &str,
    cwd: &Path,
    env: Vec<(String, String)>,
    sandbox: &Confinement,
    report: &Arc<dyn Fn(String) + Send + Sync>,
    cancel: &CancellationToken,
) -> Result<Option<String>> {
    report(format!("setting up with `{}`", process::mask(line)));
    let (started, (latest, printed)) = (Instant::now(), tokio::sync::watch::channel(String::new()));
    let note_last_line = |bytes: &[u8]| {
        let output = String::from_utf8_lossy(bytes);
        if let Some(last) = output.rsplit(['\n', '\r']).find(|line| !line.trim().is_empty()) {
            latest.send_replace(text::line(&console::strip_ansi_codes(last), 100));
        }
    };
    let spec = Spec { env, sandbox: sandbox.clone(), ..Spec::shell(line, cwd, TIMEOUT) };
    let mut running = std::pin::pin!(process::capture_watching(spec, cancel, OUTPUT_BYTES, note_last_line));
    let mut pause = FIRST_REPORT;
    let ran = loop {
        if let Ok(ran) = tokio::time::timeout(pause, &mut running).await {
            break ran.map_err(|error| Diagnostic::caused("cannot run the setup", error))?;
        }
        let so_far = format!("setup has run for {}", text::duration(started.elapsed()));
        report(text::join([so_far, printed.borrow().clone()], ": "));
        pause = SLOWEST_REPORT.min(pause * 2);
    };
    if matches!(ran.exit, Exit::Code(0)) {
        return Ok(None);
    }
    let ending = gate::ending(&ran.exit, TIMEOUT);
    Ok(Some(format!("the setup `{line}` {ending}\n{}", ran.output).trim_end().into()))
}

impl Folder {
    /// Files are copied afresh each time and folders once. What the checkout lacks is left out.
    /// `names` are from the project's root, and `instructions` from the top.
    pub fn copy_in(&mut self, names: &[String], instructions: &BTreeSet<PathBuf>) -> Result<()> {
        let mut paths = Vec::new();
        for name in names {
            let plain: PathBuf = Path::new(name).iter().filter(|part| *part != ".").collect();
            if plain.file_name().is_none_or(|name| name == ".git") {
                return Err(Diagnostic::error(format!(
                    "worktree.copy: `{name}` names no file in the project"
                )));
            }
            refuse_escape(&self.root(), &plain)?;
            paths.push(self.repo.prefix().join(plain));
        }
        for path in instructions {
            let is_copied = self.provisions.copied.contains(&*path.to_string_lossy());
            // Another branch may have committed what the checkout ignores.
            let is_committed = !is_copied && self.path.join(path).exists() && self.tracks(path)?;
            if !is_committed && refuse_escape(&self.path, path).is_ok() {
                paths.push(path.clone());
            }
        }
        paths.retain(|path| self.repo.top().join(path).exists());
        let copied: BTreeSet<String> = paths.iter().map(|path| path.to_string_lossy().into()).collect();
        if copied != self.provisions.copied {
            let dropped: Vec<String> = self.provisions.copied.difference(&copied).cloned().collect();
            self.remove_provided(&dropped)?;
            self.provisions.copied = copied;
            self.provisions.save(&self.path)?;
        }
        for path in paths {
            let (source, copy) = (self.repo.top().join(&path), self.path.join(&path));
            if source.is_file() && (copy.is_symlink() || fs::read(&source).ok() != fs::read(&copy).ok()) {
                remove(&copy)?;
            }
            if !copy.exists() {
                self.copy_whole(&source, &copy)?;
            }
        }
        self.hide_provisions()
    }

    /// What another flow or an earlier run provided would otherwise pass for an agent's work.
    fn remove_provided(&self, names: &[String]) -> Result<()> {
        for name in names.iter().filter(|name| refuse_escape(&self.path, Path::new(name)).is_ok()) {
            if !self.tracks(Path::new(name))? {
                remove(&self.path.join(name))?;
            }
        }
        Ok(())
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

    /// What setup would start from, if it has to run. What another line made is removed first.
    pub fn setup_due(&mut self, line: Option<&str>) -> Result<Option<String>> {
        let has_made = !self.provisions.made.is_empty() || !self.provisions.empty_folders.is_empty();
        if has_made && self.provisions.made_by.as_deref() != line {
            let made = Vec::from_iter(std::mem::take(&mut self.provisions.made));
            self.remove_provided(&made)?;
            self.provisions.empty_folders.clear();
            self.provisions.setup = None;
            self.provisions.save(&self.path)?;
            self.reset(&self.at.clone())?;
        }
        let Some(line) = line else { return Ok(None) };
        let patterns = DEPENDENCY_FILES.split_whitespace().map(|name| format!(":(glob)**/{name}"));
        let manifests = self.engine().git().args(["ls-files", "-s", "--"]).args(patterns).text()?;
        let inputs = format!("{line}\n{manifests}{}", self.repository.foreign_commits());
        let is_intact =
            self.provisions.made.iter().all(|made| self.path.join(made).symlink_metadata().is_ok());
        if is_intact && self.provisions.setup.as_ref() == Some(&inputs) {
            return Ok(None);
        }
        self.provisions.made_by = Some(line.into());
        self.forget_setup()?;
        Ok(Some(inputs))
    }

    pub fn forget_setup(&mut self) -> Result<()> {
        self.provisions.setup.take().map_or(Ok(()), |_| self.provisions.save(&self.path))
    }

    /// Notes what setup made, and undoes what it did to tracked files.
    pub fn adopt_setup(&mut self, inputs: String) -> Result<()> {
        let tops = self.engine().files(&["--others", "--exclude-standard", "--directory"])?;
        let files = self.engine().files(&["--others", "--exclude-standard"])?;
        let name = |path: &Path| path.to_string_lossy().trim_end_matches('/').to_owned();
        let provisions = &mut self.provisions;
        provisions.made.retain(|made| self.path.join(made).symlink_metadata().is_ok());
        for top in tops {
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
        if is_dependency_file(file) {
            self.forget_setup()?;
        }
        Ok(())
    }
}

/// The last part of `path` may be a link to anywhere: it is replaced, never written through.
fn refuse_escape(root: &Path, path: &Path) -> Result<()> {
    match path.parent() {
        Some(folder) if folder != Path::new("") => confine(root, &folder.to_string_lossy()).map(drop),
        _ => Ok(()),
    }
}
