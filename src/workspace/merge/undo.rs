//! Reverting what an item landed.

use super::request::obstruction;
use super::wording::Wording;
use crate::model::commit::{OwnCommit, item_subject};
use crate::model::diagnostic::{Diagnostic, Result};
use crate::system::git::{Advance, ItemCommit, Repo, Target, Trailer};

/// Reverts the commits that `find` gives, newest first, and returns those that it made. Either all are
/// reverted, or none is. `find` is asked again if the branch moves meanwhile.
pub fn undo(
    repo: &Repo,
    target: &Target,
    flow: &str,
    wording: &Wording,
    mut find: impl FnMut() -> Result<Vec<ItemCommit>>,
) -> Result<Vec<String>> {
    loop {
        let tip = repo.tip(target)?;
        let commits = find()?;
        let mut reverts: Vec<String> = Vec::new();
        for commit in &commits {
            reverts.push(revert(repo, flow, wording, commit, reverts.last().unwrap_or(&tip))?);
        }
        let (Some(oldest), Some(last)) = (commits.last(), reverts.last()) else { return Ok(reverts) };
        match repo.advance(target, &tip, last, || true)? {
            Advance::Moved => return Ok(reverts),
            Advance::Raced | Advance::Refused => {}
            Advance::Obstructed { reason, files } => {
                let files: Vec<String> = files.iter().map(|file| repo.relative(file)).collect();
                return Err(Diagnostic::error(format!(
                    "cannot undo {}: {}",
                    oldest.key.label(),
                    obstruction(&reason, &files)
                )));
            }
        }
    }
}

/// Whether the commit landed under this title.
pub fn has_title(commit: &ItemCommit, title: &str) -> bool {
    commit.title == item_subject(&commit.key, title)
}

fn revert(repo: &Repo, flow: &str, wording: &Wording, landed: &ItemCommit, onto: &str) -> Result<String> {
    let ItemCommit { key, id: commit, subject, title } = landed;
    let inverse = repo.draft_commit(&format!("{commit}^^{{tree}}"), commit, "The inverse")?;
    let merged = repo.merge(commit, &inverse, &format!("{onto}^{{tree}}"))?;
    if !merged.conflicts.is_empty() {
        let (id, files) = (key.label(), merged.conflicts.join(", "));
        return Err(Diagnostic::error(format!("cannot undo {id}: later commits conflict with its removal in {files}"))
            .help(format!(
                "nothing was changed; undo the later items first (`--all` takes those that followed from it), or run `git revert {}` and then `ralph retry {id}`",
                &commit[..12]
            )));
    }
    let model = if subject != title { Some(subject.as_str()) } else { None };
    let body = format!("This reverts commit {commit}.");
    let trailers = [Trailer::Flow(flow), Trailer::Undo(key)];
    let message = wording.of_own_commit(&OwnCommit::Undo(key.label()), model, &body, &trailers)?;
    repo.commit(&merged.tree, &[onto], &message)
}
