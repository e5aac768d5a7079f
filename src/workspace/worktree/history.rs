//! What an agent did with git, and undoing what that did to the files besides its work.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use super::folder::Folder;
use super::repository::Repository;
use crate::model::diagnostic::Result;
use crate::model::text::one_line;
use crate::system::git::refs::Refs;
use crate::system::git::{path_from, records};

const MAX_SUBJECTS: &str = "--max-count=50";

#[derive(Default)]
pub struct Commits {
    /// Oldest first.
    pub subjects: Vec<String>,
    /// The whole message of the latest.
    pub last_message: String,
    /// The older commit that the agent went back to, if HEAD no longer holds the item's base.
    pub went_back_to: Option<String>,
}

/// A HEAD that the agent wrecked tells nothing, and must not cost its work.
pub fn commits(folder: &Folder, base: &str) -> Result<Commits> {
    let Repository { engine, agent, .. } = &folder.repository;
    if !agent.is_ours() {
        return Ok(Commits::default());
    }
    let Some(head) = agent.head() else {
        return Ok(Commits { went_back_to: Some(empty_commit(folder)?), ..Commits::default() });
    };
    if head == folder.at {
        return Ok(Commits::default());
    }
    let ask =
        ["rev-list", "--reverse", "--first-parent", "--no-commit-header", "--format=%P:%s", MAX_SUBJECTS];
    let log =
        agent.reader(engine).args(ask).args([&head, "--not", &folder.at, "--"]).text().unwrap_or_default();
    let subjects = log.lines().filter_map(|line| Some(one_line(line.split_once(':')?.1))).collect();
    let ask =
        ["rev-list", "--max-count=1", "--first-parent", "--no-merges", "--no-commit-header", "--format=%B"];
    let last_message =
        agent.reader(engine).args(ask).args([&head, "--not", &folder.at, "--"]).text().unwrap_or_default();
    if log.starts_with(&folder.at) || agent.has_only_committed() {
        return Ok(Commits { subjects, last_message, went_back_to: None });
    }
    let shared = agent.reader(engine).args(["merge-base", base, &head]).output()?;
    let fork = String::from_utf8_lossy(&shared.stdout).trim().to_owned();
    let went_back_to = match shared.code {
        Some(0) if fork != base => Some(fork),
        Some(1) => Some(empty_commit(folder)?),
        _ => None,
    };
    Ok(Commits { subjects, last_message, went_back_to })
}

/// The latest commit of the agent's that HEAD moved away from, and whose work `checkpoint` lacks.
/// Its objects are then in the user's repository.
pub fn left_commit(
    folder: &Folder,
    base: &str,
    checkpoint: &str,
    is_work: impl Fn(&Path) -> bool,
) -> Option<String> {
    let Repository { engine, agent, .. } = &folder.repository;
    let changed = |from: &str, to: &str| -> Option<Vec<PathBuf>> {
        let files = folder.repo.changed_files(from, to).ok()?;
        Some(files.into_iter().map(|file| file.path).filter(|path| is_work(path)).collect())
    };
    let is_lost = |commit: &str, was_reset: bool| -> Option<bool> {
        let fork_with = |other: &str| agent.reader(engine).args(["merge-base", other, commit]).text().ok();
        if agent.head().and_then(|head| fork_with(&head)).is_some_and(|fork| fork == commit) {
            return Some(false);
        }
        agent.export(engine, commit, &folder.at).ok()?;
        let start = fork_with(if commit == folder.at { base } else { &folder.at })?;
        let (touched, differing) = (changed(&start, commit)?, changed(commit, checkpoint)?);
        let (since_start, since_base) = (changed(&start, checkpoint)?, changed(base, checkpoint)?);
        let is_worked_on = |path: &PathBuf| since_start.contains(path) && since_base.contains(path);
        let missing = touched.iter().filter(|path| differing.contains(path) && !is_worked_on(path)).count();
        // A reset is also how a commit is made again with fewer files.
        Some(missing > 0 && (!was_reset || missing == touched.len()))
    };
    let earlier_work = if folder.at != base { Some(folder.at.as_str()) } else { None };
    let mut left = agent.commits_left(earlier_work).into_iter().rev();
    left.find(|(commit, was_reset)| is_lost(commit, *was_reset) == Some(true)).map(|(commit, _)| commit)
}

/// What a new branch with no history starts from.
fn empty_commit(folder: &Folder) -> Result<String> {
    let tree = folder.repo.git().arg("mktree").text()?;
    let git = folder.repo.git().setting("user.name=ralph").setting("user.email=ralph@localhost");
    git.args(["commit-tree", "--no-gpg-sign", "-m", "Nothing", &tree]).text()
}

/// The staged files are `older` plus the agent's work. Makes them `base` plus that work, and gives
/// the files in which the two conflict.
pub fn bring_forward(folder: &Folder, older: &str, base: &str) -> Result<Vec<String>> {
    let (repo, engine) = (&folder.repo, folder.engine());
    let work = repo.draft_commit(&engine.write_tree()?, older, "The agent's files")?;
    let merged = repo.merge(older, &work, &format!("{base}^{{tree}}"))?;
    engine.read_tree(&merged.tree)?;
    if merged.conflicts.is_empty() {
        return Ok(Vec::new());
    }
    // `git reset --soft` moves HEAD and no file. One that is more like the base's never went back.
    let (from_older, from_base) = (distances(folder, older, &work)?, distances(folder, base, &work)?);
    let mut conflicts = merged.conflicts;
    for (path, lines) in from_base {
        let name = repo.relative(&path);
        if conflicts.contains(&name) && from_older.get(&path).is_some_and(|older| lines < *older) {
            let restore = engine.git().env("GIT_LITERAL_PATHSPECS", "1");
            restore.args(["restore", "--staged", "--worktree", "--source", &work, "--"]).arg(path).run()?;
            conflicts.retain(|conflict| *conflict != name);
        }
    }
    Ok(conflicts)
}

/// How many lines of each text file differ between two commits.
fn distances(folder: &Folder, from: &str, to: &str) -> Result<HashMap<PathBuf, usize>> {
    let ask = ["diff-tree", "-r", "-z", "--numstat", "--no-renames", from, to, "--"];
    let listing = folder.repo.git().args(ask).bytes()?;
    let parse = |record: &[u8]| {
        let mut fields = record.splitn(3, |&byte| byte == b'\t');
        let mut number = || str::from_utf8(fields.next()?).ok()?.parse::<usize>().ok();
        let lines = number()? + number()?;
        Some((path_from(fields.next()?), lines))
    };
    Ok(records(&listing).filter_map(parse).collect())
}

/// Puts back the files that a sparse checkout of the agent's took away: nobody deleted them.
pub fn restore_left_out(repository: &Repository) -> Result<()> {
    let Repository { engine, agent, .. } = repository;
    let mut left_out = agent.left_out(engine);
    if left_out.is_empty() {
        return Ok(());
    }
    left_out.sort();
    let mut missing = engine.files(&["--deleted"])?;
    missing.retain(|path| left_out.binary_search(path).is_ok());
    engine.on_paths(&["checkout-index", "-u"], &missing)
}

/// Applies a stash entry to the staged files, and gives those that conflict.
pub fn apply_stash(folder: &Folder, stash: &str) -> Result<Vec<String>> {
    let Repository { engine, agent, .. } = &folder.repository;
    agent.export(engine, stash, &folder.at)?;
    let merged = folder.repo.merge(&format!("{stash}^1"), stash, &engine.write_tree()?)?;
    engine.read_tree(&merged.tree)?;
    // Only `git stash -u` makes a third parent, with the untracked files.
    engine.git().args(["read-tree", "-u", "--prefix=", &format!("{stash}^3")]).output()?;
    Ok(merged.conflicts)
}

/// The branches and tags that the agent made, with their objects now in the user's repository.
pub fn export_new_refs(folder: &Folder) -> Refs {
    let Repository { engine, agent, .. } = &folder.repository;
    let mut refs = if agent.is_ours() { agent.new_refs() } else { Refs::new() };
    refs.retain(|_, id| agent.export(engine, id, &folder.at).is_ok());
    refs
}
