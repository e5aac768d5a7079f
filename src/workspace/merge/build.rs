//! Building the commits for a batch, one on top of the other.

use super::combine::{Combined, combine};
use super::request::{LandRequest, LandResult};
use crate::model::diagnostic::Result;
use crate::model::item::Key;
use crate::model::text;
use crate::system::git::{Repo, Trailer, one_line};

const NAMES_IN_A_COMMIT: usize = 10;
const MAX_SUBJECT_BYTES: usize = 200;

/// What became of one request.
pub enum Fit {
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
    pub fits: Vec<Fit>,
    /// What the branch would move to, and its tree.
    pub commit: String,
    pub tree: String,
    /// The tree is one that passed the gate in an agent's worktree, or there is no gate.
    pub is_proven: bool,
}

pub fn stack(repo: &Repo, flow: &str, tip: &str, requests: &[LandRequest]) -> Result<Stack> {
    let mut stack = Stack { fits: Vec::new(), commit: tip.into(), tree: repo.tree_of(tip)?, is_proven: true };
    let mut stacked = Vec::new();
    for request in requests {
        let fit = stack.add(repo, flow, request, stacked.is_empty());
        if matches!(fit, Ok(Fit::Stacked { .. })) {
            stacked.push(request);
        }
        stack.fits.push(fit.unwrap_or_else(|problem| Fit::Settled(LandResult::Broken(problem))));
    }
    if stacked.len() > 1 && stacked[0].gate.is_some() {
        // The trees in between are never tested, so they stay off the first-parent line.
        stack.commit = repo.commit(&stack.tree, &[tip, &stack.commit], &batch_message(flow, &stacked))?;
        stack.is_proven = false;
    }
    Ok(stack)
}

impl Stack {
    fn add(&mut self, repo: &Repo, flow: &str, request: &LandRequest, is_first: bool) -> Result<Fit> {
        let (own_tree, body) = repo.tree_and_body(request.work.head())?;
        let Combined { tree, conflicts: files, kept_both } = if request.work.base() == self.commit {
            Combined { tree: own_tree.clone(), conflicts: Vec::new(), kept_both: Vec::new() }
        } else {
            combine(repo, request.work.base(), request.work.head(), &self.tree, request.gate.is_some())?
        };
        if files.is_empty() && tree != self.tree {
            let commit =
                repo.commit(&tree, &[&self.commit], &item_message(flow, request, &body, &kept_both))?;
            self.is_proven = request.gate.is_none() || tree == own_tree;
            self.tree = tree;
            let parent = std::mem::replace(&mut self.commit, commit.clone());
            Ok(Fit::Stacked { commit, parent })
        } else if !is_first {
            Ok(Fit::Deferred)
        } else if files.is_empty() {
            Ok(Fit::Settled(LandResult::Landed { commit: None }))
        } else {
            let head = repo.restate(request.work.head(), &tree, &self.commit)?;
            Ok(Fit::Settled(LandResult::Conflict { base: self.commit.clone(), head, files }))
        }
    }
}

pub fn subject(key: &Key, title: &str) -> String {
    shortened(one_line(&format!("{}: {title}", key.label())))
}

fn shortened(mut text: String) -> String {
    if text.len() > MAX_SUBJECT_BYTES {
        text.replace_range(text.floor_char_boundary(MAX_SUBJECT_BYTES).., "...");
    }
    text
}

fn item_message(flow: &str, request: &LandRequest, body: &str, kept_both: &[String]) -> String {
    let trailers = [Trailer::Flow(flow), Trailer::Item(&request.key), Trailer::Job(&request.job)];
    let mut facts = request.evidence.lines(NAMES_IN_A_COMMIT);
    if !kept_both.is_empty() {
        facts.push(one_line(&format!("Kept both sides' lines in: {}", kept_both.join(", "))));
    }
    let body = text::join([body.trim(), &facts.join("\n")], "\n\n");
    message(&subject(&request.key, &request.title), &body, &trailers)
}

fn batch_message(flow: &str, requests: &[&LandRequest]) -> String {
    let ids: Vec<&str> = requests.iter().map(|request| request.key.label()).collect();
    let list: String =
        requests.iter().map(|request| format!("- {}\n", subject(&request.key, &request.title))).collect();
    message(&shortened(one_line(&format!("Land {}", ids.join(", ")))), &list, &[Trailer::Flow(flow)])
}

pub fn message(subject: &str, body: &str, trailers: &[Trailer]) -> String {
    let trailers: String = trailers.iter().map(|trailer| trailer.line() + "\n").collect();
    let paragraphs = [subject, body.trim(), &trailers];
    paragraphs.into_iter().filter(|paragraph| !paragraph.is_empty()).collect::<Vec<_>>().join("\n\n")
}
