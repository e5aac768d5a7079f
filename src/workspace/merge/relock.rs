//! Runs the tool that makes conflicting lock files again.

use std::path::PathBuf;
use std::time::Duration;

use super::lock_files;
use super::request::LandRequest;
use crate::model::diagnostic::{Diagnostic, Result};
use crate::model::flow::{self, Gate};
use crate::model::text;
use crate::system::git::variant::variant;
use crate::system::git::{Repo, blocking};
use crate::verify::gate;
use crate::workspace::worktree::Worktree;

const TIMEOUT: Duration = Duration::from_secs(10 * 60);

/// `None` unless tools can settle all of the conflicts in `files`.
pub async fn command_for(repo: &Repo, request: &LandRequest, files: &[String]) -> Option<String> {
    if !files.iter().all(|file| lock_files::is_one(file)) {
        return None;
    }
    let (repo, work) = (repo.clone(), request.work.clone());
    let changed = blocking(move || repo.changed_files(work.base(), work.head())).await.ok()?;
    lock_files::command(files, &changed.into_iter().map(|file| file.path).collect::<Vec<PathBuf>>())
}

/// `head` is the work merged onto `tip`, with markers in `files`. Gives the same with new lock files.
pub async fn run(
    repo: &Repo,
    worktree: &mut Worktree,
    request: &LandRequest,
    line: String,
    [tip, head]: [&String; 2],
    files: &[String],
) -> Result<String> {
    let with = |texts: Vec<(String, Option<String>)>| {
        let (repo, tip, head) = (repo.clone(), tip.clone(), head.clone());
        blocking(move || repo.restate(&head, &repo.tree_of(&variant(&repo, &head, &tip, &texts)?)?, &tip))
    };
    let start = with(files.iter().map(|file| (file.clone(), None)).collect()).await?;
    // A setup such as `npm ci` refuses a lock file that lags behind its manifest.
    let settings = flow::Worktree { setup: None, ..request.worktree.clone() };
    worktree.prepare(&start, &settings, &request.env, &request.cancel).await?;

    let tool = Gate {
        run: line,
        timeout: TIMEOUT,
        report: None,
        exclusive: false,
        reruns: 0,
        known_failures: false,
        roll_call: false,
    };
    let env = worktree.env(&request.env);
    let ran = gate::run(&tool, worktree.cwd(), &env, worktree.sandbox(), &request.cancel).await?;
    if !ran.passed() {
        return Err(Diagnostic::error(format!("`{}` failed{}", tool.run, text::gate_ending(&ran.feedback))));
    }
    let read = |file: &String| {
        let path = worktree.cwd().join(file);
        let text = std::fs::read_to_string(&path).map_err(|error| Diagnostic::io("read", &path, &error))?;
        Ok((file.clone(), Some(text)))
    };
    with(files.iter().map(read).collect::<Result<_>>()?).await
}
