//! Reverting what an item landed.

use super::build;
use super::request::obstruction;
use crate::model::diagnostic::{Diagnostic, Result};
use crate::model::item::Key;
use crate::system::git::{Advance, Repo, Target, Trailer, commits_of, one_line};

/// Returns the commits that it made: none if nothing of the item's is on the branch.
/// Either all of the item's commits are reverted, or none is.
pub fn undo(repo: &Repo, target: &Target, flow: &str, key: &Key) -> Result<Vec<String>> {
    loop {
        let tip = repo.tip(target)?;
        let mut reverts: Vec<String> = Vec::new();
        for commit in commits_of(repo, target, flow, key)?.iter().rev() {
            reverts.push(revert(repo, flow, key, commit, reverts.last().unwrap_or(&tip))?);
        }
        let Some(last) = reverts.last() else { return Ok(reverts) };
        match repo.advance(target, &tip, last, || true)? {
            Advance::Moved => return Ok(reverts),
            Advance::Raced | Advance::Refused => {}
            Advance::Obstructed { reason, files } => {
                let files: Vec<String> = files.iter().map(|file| repo.relative(file)).collect();
                return Err(Diagnostic::error(format!(
                    "cannot undo {}: {}",
                    key.label(),
                    obstruction(&reason, &files)
                )));
            }
        }
    }
}

/// For an item that is not done: commits under its id and another title are those of an earlier item.
pub fn refuse_namesake(repo: &Repo, target: &Target, flow: &str, key: &Key, title: &str) -> Result<()> {
    let Some(commit) = commits_of(repo, target, flow, key)?.pop() else { return Ok(()) };
    let landed = repo.subject(&commit)?;
    if landed == build::subject(key, title) {
        return Ok(());
    }
    let problem =
        format!("cannot undo {}: it is not done, and what landed under its id is \"{landed}\"", key.label());
    Err(Diagnostic::error(problem).help(format!("if you do mean that, run `git revert {commit:.12}`")))
}

fn revert(repo: &Repo, flow: &str, key: &Key, commit: &str, onto: &str) -> Result<String> {
    let inverse = repo.draft_commit(&format!("{commit}^^{{tree}}"), commit, "The inverse")?;
    let merged = repo.merge(commit, &inverse, &format!("{onto}^{{tree}}"))?;
    if !merged.conflicts.is_empty() {
        let (id, files) = (key.label(), merged.conflicts.join(", "));
        return Err(Diagnostic::error(format!("cannot undo {id}: later commits conflict with its removal in {files}"))
            .help(format!(
                "nothing was changed; undo the later items first, or run `git revert {}` and then `ralph retry {id}`",
                &commit[..12]
            )));
    }
    let subject = one_line(&format!("Undo {}", key.label()));
    let body = format!("This reverts commit {commit}.");
    repo.commit(
        &merged.tree,
        &[onto],
        &build::message(&subject, &body, &[Trailer::Flow(flow), Trailer::Undo(key)]),
    )
}
