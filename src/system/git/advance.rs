//! Moving the target branch forward, together with the checkout that is on it.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use super::command::Output;
use super::torn::LandingNote;
use super::{Git, Repo, Target, path_from, records};
use crate::model::diagnostic::Result;
use crate::system::fs::Lock;

const LOCK: &str = "landing";
const IN_THE_WAY: &str = "uncommitted changes are in the way";
/// A run that holds the lock this long is frozen.
const FROZEN: Duration = Duration::from_secs(30);
/// How long an editor's `git status`, or the user's own commit, may hold things up.
const PATIENCE: Duration = Duration::from_secs(if cfg!(test) { 1 } else { 10 });

#[derive(Debug, PartialEq)]
pub enum Advance {
    Moved,
    /// The branch is no longer where the caller saw it.
    Raced,
    /// The caller's last check said no.
    Refused,
    /// `files`, from the top of the repository, is empty when no particular file is to blame.
    Obstructed {
        reason: String,
        files: Vec<PathBuf>,
    },
}

enum AdvanceTry {
    Settled(Advance),
    Busy(String),
}

impl Repo {
    /// Moves `target` from `from` to its descendant `to`, if `may_move` agrees at the last moment.
    /// The user's uncommitted, untracked and ignored files are never touched.
    pub fn advance(
        &self,
        target: &Target,
        from: &str,
        to: &str,
        mut may_move: impl FnMut() -> bool,
    ) -> Result<Advance> {
        let deadline = Instant::now() + PATIENCE;
        loop {
            match self.try_advance(target, from, to, &mut may_move)? {
                AdvanceTry::Settled(advance) => return Ok(advance),
                AdvanceTry::Busy(reason) if Instant::now() >= deadline => {
                    return Ok(Advance::Obstructed { reason, files: Vec::new() });
                }
                AdvanceTry::Busy(_) => std::thread::sleep(Duration::from_millis(50)),
            }
        }
    }

    fn try_advance(
        &self,
        target: &Target,
        from: &str,
        to: &str,
        may_move: &mut impl FnMut() -> bool,
    ) -> Result<AdvanceTry> {
        let lock = Lock::acquire(&self.lock_path(LOCK), FROZEN)?;
        let note = LandingNote::beside(&self.lock_path(LOCK));
        note.mend()?;
        let is_here = self.current_branch() == target.branch;
        if target.branch.is_none() && !is_here {
            return Ok(AdvanceTry::Busy(
                "the run began on a detached HEAD, and the checkout has left it".into(),
            ));
        }
        if self.is_being_rebased(target) {
            return Ok(AdvanceTry::Busy(format!("a rebase of {target} is in progress")));
        }
        let checkout = if is_here { Some(self.top.clone()) } else { self.other_checkout_of(target)? };
        if self.tip(target)? != from {
            return Ok(AdvanceTry::Settled(Advance::Raced));
        }
        let files =
            checkout.as_ref().map_or(Ok(Vec::new()), |folder| self.would_restore(folder, from, to))?;
        if !files.is_empty() {
            return Ok(AdvanceTry::Settled(Advance::Obstructed { reason: IN_THE_WAY.into(), files }));
        }
        if !may_move() {
            return Ok(AdvanceTry::Settled(Advance::Refused));
        }
        if !lock.is_ours() {
            return Ok(AdvanceTry::Settled(Advance::Raced));
        }
        if let Some(folder) = &checkout {
            note.begin(folder, from, to)?;
        }
        // Either way it is one process, which finishes even if ralph is killed.
        let git = match &checkout {
            Some(folder) => Git::at(folder)
                .args(["merge", "-q", "--ff-only", "--no-squash", "--no-autostash", "--no-overwrite-ignore"])
                .args(["--no-verify-signatures", to])
                .env("GIT_REFLOG_ACTION", "ralph"),
            None => self.git().args(["update-ref", "-m", "ralph", &target.reference(), to, from]),
        };
        let output = git.holding(&lock).output()?;
        if output.succeeded() {
            return Ok(AdvanceTry::Settled(Advance::Moved));
        }
        if checkout.is_some() && may_have_written(&output) {
            // Files moved and the branch did not, which would look like the user's own edits.
            note.broke_off()?;
            if note.mend().is_err() {
                // The note stays for the next run.
                return Err(output.problem());
            }
        }
        if self.tip(target)? != from {
            return Ok(AdvanceTry::Settled(Advance::Raced));
        }
        refusal(&output)
    }

    /// Makes the checkout whole, if an earlier landing broke off and could not do so itself.
    pub fn mend_checkout(&self) -> Result<()> {
        let note = LandingNote::beside(&self.lock_path(LOCK));
        if !note.is_torn() {
            return Ok(());
        }
        let _lock = Lock::acquire(&self.lock_path(LOCK), FROZEN)?;
        note.mend()
    }

    /// Files that the user has deleted, and that git would bring back without a word.
    fn would_restore(&self, checkout: &Path, from: &str, to: &str) -> Result<Vec<PathBuf>> {
        let written = self.changed_files(from, to)?.into_iter().filter(|file| !file.new.is_absent());
        let mut missing: Vec<PathBuf> = written
            .filter(|file| !file.old.is_absent() && checkout.join(&file.path).symlink_metadata().is_err())
            .map(|file| file.path)
            .collect();
        if !missing.is_empty() {
            // Those that a sparse checkout leaves out are missing too.
            let listing = Git::at(checkout).args(["ls-files", "-z", "--deleted"]).bytes()?;
            let deleted: HashSet<PathBuf> = records(&listing).map(path_from).collect();
            missing.retain(|path| deleted.contains(path));
        }
        Ok(missing)
    }

    pub(super) fn await_landing(&self) {
        let path = self.lock_path(LOCK);
        if path.exists() {
            drop(Lock::acquire(&path, FROZEN));
        }
    }

    fn other_checkout_of(&self, target: &Target) -> Result<Option<PathBuf>> {
        let listing = self.git().args(["worktree", "list", "--porcelain", "-z"]).bytes()?;
        let wanted = format!("branch {}", target.reference());
        let mut folder = None;
        for record in records(&listing) {
            if let Some(path) = record.strip_prefix(b"worktree ") {
                folder = Some(path_from(path));
            } else if record == wanted.as_bytes() {
                return Ok(folder.filter(|folder| folder.exists()));
            }
        }
        Ok(None)
    }

    /// A rebase detaches HEAD, and at its end expects the branch not to have moved.
    fn is_being_rebased(&self, target: &Target) -> bool {
        let linked = std::fs::read_dir(self.common.join("worktrees")).into_iter().flatten().flatten();
        let rebases = |folder: &Path| {
            ["rebase-merge/head-name", "rebase-apply/head-name"].iter().any(|file| {
                std::fs::read_to_string(folder.join(file)).is_ok_and(|name| name.trim() == target.reference())
            })
        };
        rebases(&self.common) || linked.into_iter().any(|entry| rebases(&entry.path()))
    }
}

/// Whether a failed merge may have got past its checks, which refuse before any file is touched.
fn may_have_written(output: &Output) -> bool {
    let signs = [
        "update_ref failed",
        "unable to create",
        "unable to unlink",
        "cannot create directory",
        "smudge filter",
    ];
    output.code.is_none()
        || output.kind().is_of_the_machine()
        || signs.iter().any(|sign| output.stderr.contains(sign))
}

fn refusal(output: &Output) -> Result<AdvanceTry> {
    let said = &output.stderr;
    let files: Vec<PathBuf> =
        said.lines().filter_map(|line| line.strip_prefix('\t')).map(PathBuf::from).collect();
    if output.kind().is_of_the_machine() {
        Err(output.problem())
    } else if !files.is_empty() || said.contains("would be overwritten") {
        Ok(AdvanceTry::Settled(Advance::Obstructed { reason: IN_THE_WAY.into(), files }))
    } else if said.contains(".lock'") {
        let lock = said.split('\'').find(|part| part.ends_with(".lock")).unwrap_or("its lock");
        Ok(AdvanceTry::Busy(format!(
            "another git command holds {lock}; if none is running, delete that file"
        )))
    } else if ["not concluded", "unmerged files"].iter().any(|sign| said.contains(sign)) {
        Ok(AdvanceTry::Busy("a merge or cherry-pick is in progress in the checkout".into()))
    } else {
        Err(output.problem())
    }
}
