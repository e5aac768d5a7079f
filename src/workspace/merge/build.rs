//! Building the commits for a batch, one on top of the other.

use super::combine::{Combined, combine};
use super::request::{LandRequest, LandResult};
use super::wording::CommitSource;
use crate::model::commit::{OwnCommit, item_subject};
use crate::model::diagnostic::Result;
use crate::model::text::one_line;
use crate::system::git::{Repo, Trailer};
use crate::workspace::commit::Ruling;

/// What became of one request.
pub enum StackResult {
    /// The item's commit, and that commit's parent.
    Stacked {
        commit: String,
        parent: String,
    },
    /// It clashes with a batch-mate, which may yet fail, so it is judged in a later round.
    Deferred,
    Settled(LandResult),
}

pub struct Stack {
    pub fits: Vec<StackResult>,
    /// What the branch would move to, and its tree.
    pub commit: String,
    pub tree: String,
    /// The tree is one that passed the gate in an agent's worktree, or there is no gate.
    pub is_proven: bool,
    /// That of each stacked commit.
    subjects: Vec<String>,
}

pub fn stack(repo: &Repo, flow: &str, tip: &str, requests: &[LandRequest]) -> Result<Stack> {
    let mut stack = Stack {
        fits: Vec::new(),
        commit: tip.into(),
        tree: repo.tree_of(tip)?,
        is_proven: true,
        subjects: Vec::new(),
    };
    let mut stacked = Vec::new();
    for request in requests {
        let fit = stack.add(repo, flow, request, stacked.is_empty());
        if matches!(fit, Ok(StackResult::Stacked { .. })) {
            stacked.push(request);
        }
        stack.fits.push(fit.unwrap_or_else(|problem| StackResult::Settled(LandResult::Broken(problem))));
    }
    if stacked.len() > 1 && stacked[0].gate.is_some() {
        // The trees in between are never tested, so they stay off the first-parent line.
        stack.commit = repo.commit(
            &stack.tree,
            &[tip, &stack.commit],
            &batch_message(flow, &stacked, &stack.subjects)?,
        )?;
        stack.is_proven = false;
    }
    Ok(stack)
}

impl Stack {
    fn add(&mut self, repo: &Repo, flow: &str, request: &LandRequest, is_first: bool) -> Result<StackResult> {
        let (own_tree, body) = repo.tree_and_body(request.work.head())?;
        let Combined { tree, conflicts: files, kept_both } = if request.work.base() == self.commit {
            Combined { tree: own_tree.clone(), conflicts: Vec::new(), kept_both: Vec::new() }
        } else {
            combine(repo, request.work.base(), request.work.head(), &self.tree, request.gate.is_some())?
        };
        if files.is_empty() && tree != self.tree {
            let message = match item_message(flow, request, &body, &kept_both)? {
                Ruling::Accepted(message) => message,
                Ruling::Refused(output) => {
                    return Ok(StackResult::Settled(LandResult::MessageRefused(output)));
                }
                Ruling::Cancelled => return Ok(StackResult::Settled(LandResult::Cancelled)),
            };
            let commit = repo.commit(&tree, &[&self.commit], &message)?;
            self.subjects.push(message.lines().next().unwrap_or_default().into());
            self.is_proven = request.gate.is_none() || tree == own_tree;
            self.tree = tree;
            let parent = std::mem::replace(&mut self.commit, commit.clone());
            Ok(StackResult::Stacked { commit, parent })
        } else if !is_first {
            Ok(StackResult::Deferred)
        } else if files.is_empty() {
            Ok(StackResult::Settled(LandResult::Landed { commit: None }))
        } else {
            let head = repo.restate(request.work.head(), &tree, &self.commit)?;
            Ok(StackResult::Settled(LandResult::Conflict { base: self.commit.clone(), head, files }))
        }
    }
}

fn item_message(
    flow: &str,
    request: &LandRequest,
    body: &str,
    kept_both: &[String],
) -> Result<Ruling<String>> {
    let LandRequest { key, title, job, draft, reply, evidence, .. } = request;
    let mut text = CommitSource { key, title, job, draft, reply, evidence }.text(flow, body);
    if !kept_both.is_empty() {
        text.facts.push(one_line(&format!("Kept both sides' lines in: {}", kept_both.join(", "))));
    }
    request.wording.of_item(&text, &request.cancel)
}

fn batch_message(flow: &str, requests: &[&LandRequest], subjects: &[String]) -> Result<String> {
    let ids: Vec<&str> = requests.iter().map(|request| request.key.label()).collect();
    let list: String = subjects.iter().map(|subject| format!("- {subject}\n")).collect();
    let first = requests[0];
    let model =
        Some(subjects[0].as_str()).filter(|subject| *subject != item_subject(&first.key, &first.title));
    first.wording.of_own_commit(&OwnCommit::Batch(&ids), model, &list, &[Trailer::Flow(flow)])
}
