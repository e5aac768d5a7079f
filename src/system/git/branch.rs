//! The branch that work lands on, and the branches that keep failed work.

use std::fmt;

use super::{Repo, refs};
use crate::model::diagnostic::{Diagnostic, Result};

/// Where work lands. It stays the same if the user switches branch during a run.
#[derive(Clone, Debug, PartialEq)]
pub struct Target {
    /// `None` is the checkout's detached HEAD.
    pub(super) branch: Option<String>,
    /// `branch` is REMOTE/NAME, and this is ralph's own copy of it, which only a fetch moves.
    is_fetched: bool,
}

impl Target {
    /// Whatever is checked out at the moment.
    pub const HEAD: Self = Self { branch: None, is_fetched: false };

    pub fn fetched(remote: &str, branch: &str) -> Self {
        Self { branch: Some(format!("{remote}/{branch}")), is_fetched: true }
    }

    pub fn reference(&self) -> String {
        let folder = if self.is_fetched { "refs/ralph/remotes" } else { "refs/heads" };
        self.branch.as_ref().map_or_else(|| "HEAD".into(), |name| format!("{folder}/{name}"))
    }
}

impl fmt::Display for Target {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(self.branch.as_deref().unwrap_or("HEAD"))
    }
}

impl Repo {
    pub fn current_branch(&self) -> Option<String> {
        let ask_git = || self.git().args(["symbolic-ref", "-q", "HEAD"]).text().ok();
        let reference = refs::checked_out(&self.top, &self.common).or_else(ask_git)?;
        reference.strip_prefix("refs/heads/").map(String::from)
    }

    /// `branch`, or else whatever is checked out.
    pub fn target(&self, branch: Option<&str>) -> Result<Target> {
        let Some(name) = branch else { return Ok(Target { branch: self.current_branch(), ..Target::HEAD }) };
        let target = Target { branch: Some(name.into()), ..Target::HEAD };
        let is_valid = self.git().args(["check-ref-format", &target.reference()]).output()?.succeeded();
        if !is_valid || name.starts_with('-') || name == "HEAD" {
            return Err(Diagnostic::error(format!("`{name}` is not a valid branch name"))
                .help("choose a name such as ralph/work"));
        }
        Ok(target)
    }

    /// A missing branch starts at HEAD.
    pub fn create_if_missing(&self, target: &Target) -> Result<()> {
        if self.tip(target).is_ok() {
            return Ok(());
        }
        let made = self.git().args(["update-ref", &target.reference(), "HEAD", ""]).run();
        // Another run may have made it first.
        made.or_else(|problem| self.tip(target).map(drop).map_err(|_| problem))
    }

    pub fn tip(&self, target: &Target) -> Result<String> {
        if target.branch.is_some()
            && let Some(id) = refs::resolve(&self.common, &target.reference())
        {
            return Ok(id);
        }
        let found = self.git().args(["rev-parse", "--verify", "-q", &target.reference()]).output()?;
        match found.code {
            Some(0) => Ok(String::from_utf8_lossy(&found.stdout).trim().into()),
            Some(1) => Err(Diagnostic::error(format!("the branch {target}, where work lands, is gone"))
                .help("check out the branch that you want, and run the same command again")),
            _ => Err(found.problem()),
        }
    }

    /// Whether `commit` has landed. A landing that a killed run left under way is waited for.
    pub fn contains(&self, target: &Target, commit: &str) -> bool {
        self.await_landing();
        self.is_ancestor(commit, &target.reference())
    }

    pub fn is_ancestor(&self, commit: &str, of: &str) -> bool {
        self.git().args(["merge-base", "--is-ancestor", "--end-of-options", commit, of]).run().is_ok()
    }

    /// Points a branch at `commit` and returns its name, which is `name` as far as git allows.
    /// A branch that a person has moved is left as it is.
    pub fn keep_branch(&self, name: &str, commit: &str) -> Result<String> {
        let names = spellings(name);
        let point =
            |name: &str| self.git().args(["branch", "--create-reflog", "-f", "--", name, commit]).run();
        let existing = self.existing(&names);
        let is_free = |name: &&String| !existing.contains(name) || self.is_as_kept(name);
        if let Some(name) = names.iter().filter(is_free).find(|name| point(name).is_ok()) {
            return Ok(name.clone());
        }
        let spare = format!("{}-{commit:.8}", names[1]);
        point(&spare).map(|()| spare)
    }

    /// Deletes what [`Self::keep_branch`] made, unless it is checked out or a person has moved it.
    pub fn delete_branch(&self, name: &str) {
        for name in self.existing(&spellings(name)).iter().filter(|name| self.is_as_kept(name)) {
            let _ = self.git().args(["branch", "-D", "--", name]).run();
        }
    }

    fn existing(&self, branches: &[String]) -> Vec<String> {
        let all = refs::list(&self.common, &["refs/heads/"]).unwrap_or_default();
        branches.iter().filter(|name| all.contains_key(&format!("refs/heads/{name}"))).cloned().collect()
    }

    /// Whether the branch was last moved as [`Self::keep_branch`] does it: by `git branch`, to a full id.
    fn is_as_kept(&self, branch: &str) -> bool {
        let ask = ["log", "--walk-reflogs", "-1", "--no-show-signature", "--format=%H %gs"];
        let last =
            self.git().args(ask).args([&format!("refs/heads/{branch}"), "--"]).text().unwrap_or_default();
        last.split_once(" branch: ").is_some_and(|(commit, how)| how.ends_with(commit))
    }
}

/// The flat spelling serves when `a/b` is checked out, or cannot exist because `a` does.
fn spellings(name: &str) -> [String; 2] {
    let parts: Vec<String> = name.split('/').map(safe_name).collect();
    [parts.join("/"), parts.join("-")]
}

/// Any text as one part of a ref or file name. Different texts stay different.
pub fn safe_name(text: &str) -> String {
    let words = text.split(|c: char| !c.is_ascii_alphanumeric() && c != '_' && c != '-' && c != '.');
    let joined = words.flat_map(|word| word.split("..")).collect::<Vec<_>>().join("-");
    let plain = joined[..joined.len().min(60)].trim_matches(['-', '.']);
    if plain == text && !text.is_empty() && !text.ends_with(".lock") {
        return text.into();
    }
    let hash = crate::model::hash::short(text.as_bytes());
    format!("{plain}-{hash:08x}").trim_start_matches('-').into()
}
