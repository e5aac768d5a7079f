//! Whether work that landed is still on a branch whose history a person may have rewritten.

use super::{Repo, Trailer, records};
use crate::model::diagnostic::Result;

/// Those of `commits` whose work the branch at `tip` no longer has. Work that was amended, rebased or
/// squashed is still there; work that was reset away is not.
pub fn reset_away(repo: &Repo, tip: &str, commits: &[&str]) -> Result<Vec<String>> {
    let asked: String = commits.iter().map(|commit| format!("{commit}\n")).collect();
    let list = repo.git().args(["rev-list", "--ignore-missing", "--stdin"]);
    let unreachable = list.input(format!("{asked}^{tip}\n")).text()?;
    let mut lost = Vec::new();
    for commit in unreachable.lines().filter(|commit| commits.contains(commit)) {
        if !was_rewritten(repo, commit, tip)? {
            lost.push(commit.to_owned());
        }
    }
    Ok(lost)
}

fn was_rewritten(repo: &Repo, commit: &str, tip: &str) -> Result<bool> {
    let list = ["rev-list", "--no-commit-header", "--format=%B%x00", &format!("{commit}..{tip}")];
    let log = repo.git().args(list).bytes()?;
    let since: Vec<_> = records(log.trim_ascii_end()).map(String::from_utf8_lossy).collect();
    let (_, body) = repo.tree_and_body(commit)?;
    let job = body.lines().rfind(|line| line.starts_with(&Trailer::Job("").line()));
    if since.iter().flat_map(|message| message.lines()).any(|line| Some(line.trim()) == job) {
        return Ok(true);
    }
    if since.iter().all(|message| message.contains(&Trailer::Flow("").line())) {
        return Ok(false);
    }
    // A person has committed since. If the work does not apply any more, they have built on it.
    let tree = repo.tree_of(tip)?;
    let merged = repo.merge(&format!("{commit}^"), commit, &tree)?;
    Ok(merged.tree == tree || !merged.conflicts.is_empty())
}
