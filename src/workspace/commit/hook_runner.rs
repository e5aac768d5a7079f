//! Runs a hook in the worktree that is kept for hooks.

use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use tokio_util::sync::CancellationToken;

use super::hook_files::{COMMIT_MSG, HookFiles, PRE_COMMIT};
use super::terms::{Ruling, Terms};
use crate::model::diagnostic::{Diagnostic, Result};
use crate::model::text::{self, quoted};
use crate::system::fs::{read_text, write_atomic};
use crate::system::git::{Difference, Repo, Target, variant};
use crate::system::process::{self, Exit, Spec};
use crate::verify::gate;
use crate::workspace::worktree::Worktree;

const MESSAGE_FILE: &str = ".git/COMMIT_EDITMSG";
const MAX_MESSAGE_BYTES: u64 = 1 << 20;
const OUTPUT_KEPT: usize = 4000;
const GIT: &str = "git --git-dir=.git -c core.hooksPath=/dev/null";
/// What npx and pre-commit say where a shell would exit with 127.
const NOT_INSTALLED: [&str; 2] = ["canceled due to missing packages", "`pre-commit` not found"];

pub struct HookRunner {
    repo: Repo,
    target: Target,
    flow: String,
    /// The commit that the run began on.
    start: Result<String>,
    files: HookFiles,
    worktree: Mutex<Option<Worktree>>,
}

impl HookRunner {
    pub fn new(repo: &Repo, target: &Target, flow: &str, files: HookFiles) -> Self {
        let start = repo.tip(target).or_else(|_| repo.tip(&Target::HEAD));
        Self {
            repo: repo.clone(),
            target: target.clone(),
            flow: flow.into(),
            start,
            files,
            worktree: Mutex::default(),
        }
    }

    /// Gives the message as the hook leaves it.
    pub fn on_message(
        &self,
        line: &str,
        message: &str,
        terms: &Terms,
        cancel: &CancellationToken,
    ) -> Result<Ruling<String>> {
        let start = self.start.clone()?;
        // Some hooks take a ticket's number from the branch's name.
        let on_branch = match self.target.reference().as_str() {
            "HEAD" => String::new(),
            name => format!("{GIT} update-ref {0} HEAD; {GIT} symbolic-ref HEAD {0}; ", quoted(name)),
        };
        let line = format!("{on_branch}set -- {MESSAGE_FILE}; {line}");
        self.in_worktree(async |worktree| {
            let prepared = worktree.prepare(&start, &terms.worktree, &terms.env, cancel).await;
            if cancel.is_cancelled() {
                return Ok(Ruling::Cancelled);
            }
            prepared?;
            let file = self.top(worktree).join(MESSAGE_FILE);
            write_atomic(&file, message.as_bytes())?;
            Ok(match self.run(COMMIT_MSG, &line, worktree, terms, cancel).await? {
                Ruling::Accepted(()) => {
                    let edited = read_text(&file, MAX_MESSAGE_BYTES)?.map(|file| file.text);
                    Ruling::Accepted(edited.filter(|text| !text.trim().is_empty()).unwrap_or(message.into()))
                }
                Ruling::Refused(output) => Ruling::Refused(output),
                Ruling::Cancelled => Ruling::Cancelled,
            })
        })
    }

    /// `work` is a base and a commit on top of it, whose changes the hook finds staged.
    pub fn on_work(
        &self,
        line: &str,
        work: Option<(&str, &str)>,
        terms: &Terms,
        cancel: &CancellationToken,
    ) -> Result<Ruling<()>> {
        let start = self.start.clone()?;
        let (base, head) = work.unwrap_or((&start, &start));
        let staged = self.with_hooks_of(&start, head)?;
        let line = format!("{GIT} update-ref --no-deref HEAD {base}; {line}");
        self.in_worktree(async |worktree| {
            match worktree.try_prepare(&staged, &terms.worktree, &terms.env, cancel).await? {
                _ if cancel.is_cancelled() => Ok(Ruling::Cancelled),
                Some(failed_setup) => Ok(Ruling::Refused(failed_setup)),
                None => {
                    // The hook may run the work's code, and what that does to packages must not last.
                    worktree.lend_packages().await?;
                    self.run(PRE_COMMIT, &line, worktree, terms, cancel).await
                }
            }
        })
    }

    /// `head`, with the files of the pre-commit hook as `start` has them.
    fn with_hooks_of(&self, start: &str, head: &str) -> Result<String> {
        let is_of_the_hook = |file: &&Difference| {
            let is_script = file.old.mode == "100755" || file.path.extension().is_some_and(|it| it == "sh");
            self.files.is_of_pre_commit(&file.path, is_script)
        };
        let changed = self.repo.changed_files(start, head)?;
        let restored: Vec<_> = changed
            .iter()
            .filter(is_of_the_hook)
            .map(|file| (self.repo.relative(&file.path), None))
            .collect();
        if restored.is_empty() {
            Ok(head.into())
        } else {
            variant::variant(&self.repo, head, start, &restored)
        }
    }

    fn top(&self, worktree: &Worktree) -> PathBuf {
        let depth = self.repo.prefix().components().count();
        worktree.cwd().ancestors().nth(depth).map(Path::to_owned).unwrap_or_default()
    }

    async fn run(
        &self,
        name: &str,
        line: &str,
        worktree: &Worktree,
        terms: &Terms,
        cancel: &CancellationToken,
    ) -> Result<Ruling<()>> {
        let top = self.top(worktree);
        self.files.install(&top)?;
        let timeout = Duration::from_secs(if name == PRE_COMMIT { 30 * 60 } else { 2 * 60 });
        let spec = Spec {
            env: worktree.env(&terms.env),
            sandbox: worktree.sandbox().clone(),
            ..Spec::shell(line, &top, timeout)
        };
        let ran = process::capture(spec, cancel, OUTPUT_KEPT).await;
        let ran = ran.map_err(|error| Diagnostic::io("run a hook in", &top, &error))?;
        let output = text::clean(ran.output.trim()).replace(&format!("{}/", top.display()), "");
        let told =
            text::join([format!("the {name} hook {}", gate::ending(&ran.exit, timeout)), output], ":\n");
        let cannot_run = match ran.exit {
            Exit::Code(0) => return Ok(Ruling::Accepted(())),
            Exit::Cancelled => return Ok(Ruling::Cancelled),
            Exit::Code(126 | 127) => true,
            Exit::TimedOut => name == COMMIT_MSG,
            _ => NOT_INSTALLED.iter().any(|words| told.contains(words)),
        };
        if !cannot_run {
            return Ok(Ruling::Refused(told.replacen("the", "The", 1)));
        }
        let switch = if name == PRE_COMMIT { "commit.hooks: false" } else { "commit.message: item" };
        Err(Diagnostic::error(told).help(format!(
            "it runs in a worktree, as the gate does; install what it needs, give a --setup, or set `{switch}`"
        )))
    }

    /// On a thread and a runtime of its own, since undo has none and the merge queue must not block its own.
    fn in_worktree<T: Send>(&self, work: impl AsyncFnOnce(&mut Worktree) -> Result<T> + Send) -> Result<T> {
        let mut kept = self.worktree.lock().unwrap_or_else(PoisonError::into_inner);
        let worktree = match kept.take() {
            Some(worktree) => worktree,
            None => Worktree::open(&self.repo, &self.flow, "hooks")?,
        };
        let worktree = kept.insert(worktree);
        let run = || {
            let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
            runtime.map_err(|error| Diagnostic::caused("cannot run a hook", error))?.block_on(work(worktree))
        };
        std::thread::scope(|scope| scope.spawn(run).join())
            .unwrap_or_else(|_| Err(Diagnostic::error("a hook's run stopped unexpectedly")))
    }
}
