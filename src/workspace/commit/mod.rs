//! Makes commits that the repository accepts: its convention, its hooks, and the files that it should not get.
//!
//! Hooks run in a worktree of their own, as they were when the run began. So no agent's work can
//! change what judges it, and a hook that runs the project's code is confined as a gate is. Every call blocks.

mod hook_files;
mod hook_runner;
mod new_files;
mod signs;
mod terms;

use std::sync::{Mutex, PoisonError};

use tokio_util::sync::CancellationToken;

use self::hook_files::{COMMIT_MSG, HookFiles, PRE_COMMIT};
use self::hook_runner::HookRunner;
pub use self::new_files::unwanted_files;
pub use self::terms::{Ruling, Terms};
use crate::model::commit::{Convention, Message, Style, with_trailers_last};
use crate::model::diagnostic::Result;
use crate::model::flow;
use crate::system::git::{Repo, Target};

pub struct Committer {
    pub convention: Convention,
    /// The shell line that judges a message, which is in the file `$1`.
    message_check: Option<String>,
    pre_commit: Option<String>,
    runner: HookRunner,
    /// The settings with which the hooks have been seen to run.
    tried: Mutex<Vec<(flow::Commit, flow::Worktree)>>,
}

impl Committer {
    pub fn new(repo: &Repo, target: &Target, flow: &str) -> Self {
        let files = HookFiles::read(repo);
        let convention = signs::read(repo, target, &files);
        let by_hook = files.command(COMMIT_MSG);
        let runs_commitlint = convention.hook.as_ref().is_some_and(|script| script.contains("commitlint"));
        let by_commitlint = match &convention.commitlint {
            Some(file) if by_hook.is_none() || !runs_commitlint => signs::commitlint_command(repo, file),
            _ => None,
        };
        let message_check = by_hook.into_iter().chain(by_commitlint).reduce(|one, next| one + " && " + &next);
        let pre_commit = files.command(PRE_COMMIT);
        Self {
            convention,
            message_check,
            pre_commit,
            runner: HookRunner::new(repo, target, flow, files),
            tried: Mutex::default(),
        }
    }

    pub fn style<'a>(&'a self, commit: &'a flow::Commit) -> Style<'a> {
        Style {
            setting: &commit.message,
            convention: &self.convention,
            has_judge: self.message_check.is_some(),
        }
    }

    pub fn has_pre_commit(&self) -> bool {
        self.pre_commit.is_some()
    }

    /// Fails if a hook that is to run cannot. It would turn down every item, each after its launch.
    pub fn try_hooks(&self, terms: &Terms, cancel: &CancellationToken) -> Result<()> {
        let mut tried = self.tried.lock().unwrap_or_else(PoisonError::into_inner);
        let settings = (terms.commit.clone(), terms.worktree.clone());
        if tried.contains(&settings) {
            return Ok(());
        }
        if let Some(line) = self.message_check(terms) {
            self.runner.on_message(line, "chore: try the hook\n", terms, cancel)?;
        }
        if let (Some(line), true) = (&self.pre_commit, terms.commit.hooks) {
            self.runner.on_work(line, None, terms, cancel)?;
        }
        tried.push(settings);
        Ok(())
    }

    fn message_check(&self, terms: &Terms) -> Option<&str> {
        if self.style(&terms.commit).is_plain() { None } else { self.message_check.as_deref() }
    }

    /// The first of `messages` that the hook accepts, as the hook leaves it. A refusal is that of the first subject.
    pub fn choose(
        &self,
        messages: &[Message],
        terms: &Terms,
        cancel: &CancellationToken,
    ) -> Result<Ruling<String>> {
        let mut refusal = String::new();
        for message in messages {
            let Some(line) = self.message_check(terms) else { return Ok(Ruling::Accepted(message.text())) };
            match self.runner.on_message(line, &message.text(), terms, cancel)? {
                Ruling::Accepted(edited) => {
                    return Ok(Ruling::Accepted(with_trailers_last(&edited, message)));
                }
                Ruling::Refused(output) if message.subject == messages[0].subject => {
                    refusal = format!("The subject was: {}\n\n{output}", message.subject);
                }
                Ruling::Refused(_) => {}
                Ruling::Cancelled => return Ok(Ruling::Cancelled),
            }
        }
        Ok(Ruling::Refused(refusal))
    }

    /// Runs the pre-commit hook, if there is one, with all that `head` changed since `base` staged.
    pub fn pre_commit(
        &self,
        base: &str,
        head: &str,
        terms: &Terms,
        cancel: &CancellationToken,
    ) -> Result<Ruling<()>> {
        match &self.pre_commit {
            Some(line) => self.runner.on_work(line, Some((base, head)), terms, cancel),
            None => Ok(Ruling::Accepted(())),
        }
    }
}
