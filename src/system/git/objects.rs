//! Reading, merging and making trees and commits, with no checkout.

use super::Repo;
use super::difference::{Difference, TreeEntry, differences};
use super::merging::{self, MarkerStyle};
use crate::model::diagnostic::{Diagnostic, DiagnosticKind, Result};

const MAX_PATCH_BYTES: usize = 200_000;
const PATCH: [&str; 7] =
    ["diff-tree", "--patch-with-stat", "-M", "-r", "--no-color", "--no-ext-diff", "--root"];

pub struct Merged {
    /// Conflicting files are in it with their markers.
    pub tree: String,
    pub conflicts: Vec<String>,
}

impl Repo {
    pub fn tree_of(&self, commit: &str) -> Result<String> {
        match self.recent.tree_and_body(commit) {
            Some((tree, _)) => Ok(tree),
            None => self.stored_tree_of(commit),
        }
    }

    /// Fails if the repository lacks the commit, as it may after `git gc`.
    pub fn stored_tree_of(&self, commit: &str) -> Result<String> {
        self.git().args(["rev-parse", "--verify", "--end-of-options", &format!("{commit}^{{tree}}")]).text()
    }

    /// A commit's tree, and its message after the subject.
    pub fn tree_and_body(&self, commit: &str) -> Result<(String, String)> {
        if let Some(known) = self.recent.tree_and_body(commit) {
            return Ok(known);
        }
        let ask = ["rev-list", "--no-walk", "--no-commit-header", "--format=%T%n%b", commit, "--"];
        let text = self.git().args(ask).text()?;
        let (tree, body) = text.split_once('\n').unwrap_or((&text, ""));
        Ok((tree.into(), body.into()))
    }

    /// A commit's message and patch, cut short if it is huge.
    pub fn show(&self, commit: &str) -> Result<String> {
        let git =
            self.git().args(PATCH).args(["--pretty=medium", "--always", "--end-of-options", commit, "--"]);
        git.text().map(capped)
    }

    /// All that changed between two commits, with paths from the repository's top.
    pub fn patch(&self, from: &str, to: &str) -> Result<String> {
        let ask =
            ["diff-tree", "--patch", "--find-renames", "--irreversible-delete", "--end-of-options", from, to];
        self.git().setting("core.quotePath=false").args(ask).text()
    }

    /// A commit for ralph's own use, never signed.
    pub fn draft_commit(&self, tree: &str, parent: &str, message: &str) -> Result<String> {
        let message = message.replace('\0', " ");
        let git = self.config.with_identity(self.git());
        let made =
            git.args(["commit-tree", "--no-gpg-sign", "-p", parent, tree]).input(message.as_str()).text();
        made.inspect(|id| self.recent.note(id, tree, &message))
    }

    /// A commit for the user's history, signed if theirs are.
    pub fn commit(&self, tree: &str, parents: &[&str], message: &str) -> Result<String> {
        let signs = self.config.signs;
        let git = self.config.with_identity(self.git()).arg("commit-tree").args(signs.then_some("-S"));
        let made = git.args(parents.iter().flat_map(|parent| ["-p", parent])).arg(tree).input(message).text();
        made.inspect(|id| self.recent.note(id, tree, message)).map_err(|problem| match problem.kind {
            DiagnosticKind::Other if signs => {
                problem.help("commit.gpgSign is on: unlock the key in its agent before the run")
            }
            _ => problem,
        })
    }

    /// Applies to the tree `onto` what `head` changed since its ancestor `base`.
    pub fn merge(&self, base: &str, head: &str, onto: &str) -> Result<Merged> {
        let merged = merging::merge(self, base, head, onto, MarkerStyle::Plain)?;
        Ok(Merged {
            tree: merged.tree,
            conflicts: merged.conflicts.into_iter().map(|file| file.name).collect(),
        })
    }

    /// What `head` changed since `base`, as one commit on top of `tip`; `None` if they conflict.
    pub fn catch_up(&self, base: &str, head: &str, tip: &str) -> Result<Option<String>> {
        if base == tip {
            return Ok(Some(head.into()));
        }
        let merged = self.merge(base, head, &format!("{tip}^{{tree}}"))?;
        if merged.conflicts.is_empty() { self.restate(head, &merged.tree, tip).map(Some) } else { Ok(None) }
    }

    /// A checkpoint with the message of `head`, but another tree and parent.
    pub fn restate(&self, head: &str, tree: &str, parent: &str) -> Result<String> {
        let ask = ["rev-list", "--no-walk", "--no-commit-header", "--format=%B", head, "--"];
        self.draft_commit(tree, parent, &(self.git().args(ask).text()? + "\n"))
    }

    pub fn changed_files(&self, from: &str, to: &str) -> Result<Vec<Difference>> {
        if let Some(known) = self.recent.changes(from, to) {
            return Ok(known);
        }
        let ask = ["diff-tree", "-r", "-z", "--raw", "--no-renames", from, to, "--"];
        Ok(differences(&self.git().args(ask).bytes()?))
    }

    /// The bytes in each of these files.
    pub fn sizes(&self, entries: &[&TreeEntry]) -> Result<Vec<u64>> {
        let ids: String = entries.iter().map(|entry| entry.id.clone() + "\n").collect();
        let sizes = self.git().args(["cat-file", "--batch-check=%(objectsize)"]).input(ids).text()?;
        let lost = |line: &str| Diagnostic::error(format!("git has lost an object: {line}"));
        sizes.lines().map(|line| line.parse().map_err(|_| lost(line))).collect()
    }

    /// The text of each entry; empty for what is not a file.
    pub fn texts(&self, entries: &[&TreeEntry]) -> Result<Vec<String>> {
        let is_file = |entry: &TreeEntry| !entry.is_absent() && !entry.is_repository();
        let ids: String =
            entries.iter().filter(|entry| is_file(entry)).map(|entry| entry.id.clone() + "\n").collect();
        let batch = if ids.is_empty() {
            Vec::new()
        } else {
            self.git().args(["cat-file", "--batch=%(objectsize)"]).input(ids).bytes()?
        };
        let mut rest = batch.as_slice();
        let mut next = || {
            let start = memchr::memchr(b'\n', rest)? + 1;
            let size: usize = str::from_utf8(&rest[..start - 1]).ok()?.parse().ok()?;
            let text = String::from_utf8_lossy(rest.get(start..start + size)?).into_owned();
            rest = rest.get(start + size + 1..)?;
            Some(text)
        };
        let missing = |entry: &TreeEntry| Diagnostic::error(format!("git has lost the object {}", entry.id));
        let read = |entry: &&TreeEntry| {
            if is_file(entry) { next().ok_or_else(|| missing(entry)) } else { Ok(String::new()) }
        };
        entries.iter().map(read).collect()
    }
}

fn capped(mut patch: String) -> String {
    if patch.len() > MAX_PATCH_BYTES {
        let kept = patch.floor_char_boundary(MAX_PATCH_BYTES);
        let note = format!("\n[{} more bytes are not shown]", patch.len() - kept);
        patch.replace_range(kept.., &note);
    }
    patch
}
