//! Removing the workspaces that no run is using, without losing what was left in them.

use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::places::{home_of, linked_home_of};
use crate::model::diagnostic::Result;
use crate::system::fs::{Lock, disk_usage, remove};
use crate::system::git::{EngineGit, Repo, UserGit, refs};

#[derive(Default)]
pub struct Cleared {
    pub removed: usize,
    pub bytes: u64,
    pub in_use: usize,
    /// Workspaces with work that no checkpoint holds, and the reference that holds it now.
    pub saved: Vec<(String, String)>,
    /// Why others stay.
    pub refused: Vec<String>,
}

/// With `is_dry`, only says what it would do.
pub fn clear(repo: &Repo, is_dry: bool) -> Result<Cleared> {
    let mut cleared = Cleared::default();
    for home in entries(&linked_home_of(repo)).into_iter().chain([home_of(repo)]) {
        let all = entries(&home);
        let locks = all.iter().filter(|path| path.extension().is_some_and(|ending| ending == "lock"));
        let tops: Vec<PathBuf> = locks.map(|lock| lock.with_extension("")).collect();
        for top in &tops {
            let mut parts: Vec<&PathBuf> =
                all.iter().filter(|part| owner(part, &tops) == Some(top)).collect();
            // The lock's file stays, as another process may be about to take it.
            parts.retain(|part| **part != top.with_added_extension("lock"));
            if !parts.is_empty() {
                cleared.take(repo, top, &parts, is_dry)?;
            }
        }
        if !is_dry {
            let is_mark = |path: &&PathBuf| path.extension().is_some_and(|ending| ending == "probed");
            all.iter().filter(is_mark).try_for_each(|mark| remove(mark))?;
        }
    }
    Ok(cleared)
}

impl Cleared {
    fn take(&mut self, repo: &Repo, top: &Path, parts: &[&PathBuf], is_dry: bool) -> Result<()> {
        let Some(lock) = Lock::try_acquire(&top.with_added_extension("lock"))? else {
            self.in_use += 1;
            return Ok(());
        };
        let name = top.file_name().unwrap_or_default().to_string_lossy().into_owned();
        // The release's worktrees are linked ones, of which the user's repository has a record.
        let record = refs::git_folder(top).canonicalize().ok();
        let record = record.filter(|record| record.parent() == Some(&repo.git_folder().join("worktrees")));
        let folder = record.clone().unwrap_or_else(|| top.with_added_extension("git"));
        let mut engine = EngineGit::new(UserGit::open(repo.top())?, top.into(), folder, Arc::new(lock));
        if record.is_some() {
            engine.excludes = top.with_added_extension("ignore");
        }
        // No agent has ever worked in the merge queue's.
        if name.split('_').next() != Some("merge") && top.is_dir() && engine.index().exists() {
            match save_loose_work(repo, &engine, &name, is_dry) {
                Ok(reference) => self.saved.extend(reference.map(|reference| (name, reference))),
                Err(problem) => {
                    self.refused.push(format!("{}: {problem}", top.display()));
                    return Ok(());
                }
            }
        }
        for part in parts.iter().map(|part| part.as_path()).chain(record.as_deref()) {
            self.bytes += disk_usage(part);
            if !is_dry {
                remove(part)?;
            }
        }
        self.removed += 1;
        Ok(())
    }
}

/// A launch that was killed leaves edits that no checkpoint holds. Gives the reference that keeps them.
fn save_loose_work(repo: &Repo, engine: &EngineGit, name: &str, is_dry: bool) -> Result<Option<String>> {
    let head = match refs::resolve(&engine.folder, "HEAD") {
        Some(head) => head,
        None => engine.git().args(["rev-parse", "HEAD"]).text()?,
    };
    let has_edits = !engine.files(&["--modified", "--others", "--exclude-standard"])?.is_empty()
        || engine.git().args(["diff-index", "--cached", "--quiet", &head, "--"]).run().is_err();
    // In a linked worktree, the agent's own commits moved this HEAD.
    let moves = fs::read_to_string(engine.folder.join("logs/HEAD")).unwrap_or_default();
    let has_committed = moves.lines().last().is_some_and(|line| line.contains("\tcommit"));
    if !has_committed && !has_edits {
        return Ok(None);
    }
    if is_dry {
        return Ok(Some(format!("refs/ralph/saved/{name}-…")));
    }
    remove(&engine.folder.join("index.lock"))?;
    engine.stage()?;
    let commit = repo.draft_commit(&engine.write_tree()?, &head, &format!("What {name} left unfinished"))?;
    let reference = format!("refs/ralph/saved/{name}-{commit:.8}");
    repo.git().args(["update-ref", &reference, &commit]).run()?;
    Ok(Some(reference))
}

fn entries(folder: &Path) -> Vec<PathBuf> {
    fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path()).collect()
}

/// The workspace whose files `part` is, or beside which it lies. Names may hold dots, so the longest wins.
fn owner<'a>(part: &Path, tops: &'a [PathBuf]) -> Option<&'a PathBuf> {
    let owns = |top: &&PathBuf| {
        let rest = part.as_os_str().as_bytes().strip_prefix(top.as_os_str().as_bytes());
        rest.is_some_and(|rest| rest.is_empty() || rest.starts_with(b"."))
    };
    tops.iter().filter(owns).max_by_key(|top| top.as_os_str().len())
}
