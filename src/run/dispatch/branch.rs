//! The run's side of git: where items start from, and their way through the merge queue.

use std::sync::{Arc, Mutex, PoisonError};

use tokio_util::sync::CancellationToken;

use super::jobs;
use crate::attempt::{self, Emit};
use crate::model::diagnostic::{Diagnostic, Result};
use crate::model::flow::{self, Gate};
use crate::model::item::{Key, State};
use crate::model::job::{Job, Progress, Race};
use crate::model::life::Life;
use crate::model::text;
use crate::run::schedule::{Landed, SentBack};
use crate::system::git::{self, KeptWork, Repo, Target};
use crate::tasks::project::Project;
use crate::tasks::store::claims::Claim;
use crate::verify::gate::GateResult;
use crate::verify::records::GateRecords;
use crate::workspace::checkout_watch::CheckoutWatch;
use crate::workspace::commit::{Committer, Terms};
use crate::workspace::merge;
use crate::workspace::proposed::Work;

pub type TurnSlot = Arc<tokio::sync::Mutex<Option<merge::Turn>>>;

/// What a landing needs of the run's hold on its item.
#[derive(Clone)]
pub struct Lander {
    pub claim: Claim,
    pub cancel: CancellationToken,
    pub turn: TurnSlot,
}

pub struct Branch {
    pub repo: Repo,
    pub committer: Arc<Committer>,
    target: Target,
    queue: merge::MergeQueue,
    flow: String,
    checkout_watch: Option<Mutex<CheckoutWatch>>,
    /// The last tip that was found to have the work of all those commits.
    last_whole: Mutex<Option<(String, Vec<String>)>>,
}

impl Branch {
    pub fn start(
        project: &Project,
        repo: Repo,
        target: Target,
        records: Arc<GateRecords>,
        emit: Emit,
    ) -> Self {
        let flow = project.flow.name.clone();
        let queue = merge::MergeQueue::start(repo.clone(), target.clone(), flow.clone(), records, emit);
        let committer = Arc::new(Committer::new(&repo, &target, &flow));
        Self { repo, committer, target, queue, flow, checkout_watch: None, last_whole: Mutex::default() }
    }

    pub fn watching(self, watch: Option<CheckoutWatch>) -> Self {
        Self { checkout_watch: watch.map(Mutex::new), ..self }
    }

    /// What has changed in the user's checkout since the last look. `idle` is an item that has just
    /// finished with nothing to show, and `None` at the run's end. This blocks.
    pub fn checkout_warnings(&self, idle: Option<&Key>) -> Vec<String> {
        let Some(watch) = &self.checkout_watch else { return Vec::new() };
        let mut watch = watch.lock().unwrap_or_else(PoisonError::into_inner);
        let (files, mut warnings) = (watch.news(), Vec::new());
        if !files.is_empty() {
            let lead = idle.map(|key| format!("{} changed nothing in its worktree, and ", key.label()));
            warnings.push(format!(
                "{}these changed in your checkout during the run, without passing the gate: {}. \
                 If that was not you, an agent wrote there by its absolute path",
                lead.unwrap_or_default(),
                text::some_of(&files, 10)
            ));
        }
        if idle.is_none() && watch.python_imports_a_worktree() {
            warnings.push(
                "your Python now imports this project from a worktree; mend that with `pip install -e .`, \
                 and use a virtual environment, of which agents get a copy"
                    .into(),
            );
        }
        warnings
    }

    pub fn tip(&self) -> Result<String> {
        self.repo.tip(&self.target)
    }

    /// Runs a gate on any commit, and draws no conclusion.
    pub async fn try_gate(
        &self,
        commit: &str,
        gate: &Gate,
        worktree: &flow::Worktree,
        env: &[(String, String)],
        cancel: &CancellationToken,
    ) -> Result<GateResult> {
        self.queue.try_gate(commit, gate, worktree, env, cancel).await
    }

    pub async fn check_tip(
        &self,
        gate: &Gate,
        worktree: &flow::Worktree,
        env: Vec<(String, String)>,
        cancel: &CancellationToken,
    ) -> Result<GateResult> {
        self.queue.check_tip(gate, worktree, &env, cancel).await
    }

    /// Starts a job from the branch's tip, which holds all that its item depends on. Work that was
    /// set aside moves there too, unless that would conflict or it is in a pull request. This blocks.
    pub fn place(&self, job: &mut Job, resumed: bool) -> Result<()> {
        let progress = &mut job.progress;
        let proposed = progress.proposal.as_ref().and_then(|proposal| proposal.commit.clone());
        match (&progress.base, &progress.head) {
            (_, None) if let Some(commit) = &proposed => {
                Work::of_branch(&self.repo, commit, &self.tip()?)?.put_in(progress);
            }
            (Some(_), Some(_)) if progress.lost_race.is_some() => {
                self.merge_again(progress, job.rules.gate.is_some())?;
            }
            (Some(base), Some(head)) if resumed && progress.conflicts.is_empty() && proposed.is_none() => {
                let tip = self.repo.tip(&self.target)?;
                if let Some(moved) = if *base == tip { None } else { self.repo.catch_up(base, head, &tip)? } {
                    progress.base = Some(tip);
                    progress.head = Some(moved);
                }
            }
            (Some(_), Some(_)) => {}
            _ => progress.base = Some(self.repo.tip(&self.target)?),
        }
        self.hold(&job.key, progress)?;
        Ok(())
    }

    /// Work that lost a race starts its turn from the tip, which may have moved again meanwhile.
    fn merge_again(&self, progress: &mut Progress, is_gated: bool) -> Result<()> {
        let tip = self.repo.tip(&self.target)?;
        let Some(Race { base, head }) = &progress.lost_race else { return Ok(()) };
        // Only the merged work has a reference, so `git gc` may have dropped the other.
        if progress.base.as_ref() == Some(&tip) || self.repo.stored_tree_of(head).is_err() {
            return Ok(());
        }
        let merged = merge::combine(&self.repo, base, head, &format!("{tip}^{{tree}}"), is_gated)?;
        progress.head = Some(self.repo.restate(head, &merged.tree, &tip)?);
        progress.base = Some(tip);
        progress.conflicts = merged.conflicts;
        Ok(())
    }

    pub fn commits_of(&self, life: &Life, keys: &[Key]) -> Result<Vec<git::ItemCommit>> {
        git::commits_of(&self.repo, &self.target, &self.flow, life, keys)
    }

    /// Waits for the branch, and holds it in `slot` until the item lands or its claim is given up.
    pub async fn take_turn(&self, slot: &TurnSlot, cancel: &CancellationToken) -> Result<()> {
        let mut turn = slot.lock().await;
        if turn.is_none() {
            *turn = self.queue.take_turn(cancel).await?;
        }
        Ok(())
    }

    /// Keeps the commit that an item stands on from `git gc`, until [`Self::let_go`].
    pub fn hold(&self, key: &Key, progress: &Progress) -> Result<()> {
        match progress.head.as_ref().or(progress.base.as_ref()) {
            Some(commit) => self.kept(key).keep_checkpoint(commit),
            None => Ok(()),
        }
    }

    /// Drops the references of an item that has come to `state`. The branches and tags of one that
    /// landed become the user's. Gives a warning if that was not possible.
    pub fn let_go(&self, key: &Key, state: State) -> Option<String> {
        let refused = match state {
            State::Done | State::Blocked => self.kept(key).publish(),
            State::Failed | State::Skipped => self.kept(key).release().map(|()| Vec::new()),
            _ => return None,
        };
        match refused {
            Ok(names) if names.is_empty() => None,
            Ok(names) => Some(format!(
                "{} made a branch or tag whose name is taken, so it stays as {}",
                key.label(),
                names.join(", ")
            )),
            Err(problem) => Some(problem.to_string()),
        }
    }

    fn kept(&self, key: &Key) -> KeptWork {
        KeptWork::of(&self.repo, &self.flow, key)
    }

    /// Lands the work on the branch. With `onto`, it only gives the commit that the work comes to there.
    pub async fn land(
        self: &Arc<Self>,
        project: &Project,
        run: &str,
        Lander { claim, cancel, turn }: Lander,
        title: String,
        progress: Progress,
        onto: Option<&str>,
    ) -> Result<Landed> {
        let key = claim.key.clone();
        let spec = project.flow.loop_of(&key)?;
        let work = progress
            .approved_work()
            .ok_or_else(|| Diagnostic::error(format!("{key} has no approved work")))?;
        let env = jobs::item_env(project, spec, &key, &title, &progress);
        let (started_from, strays) = (work.base().to_owned(), progress.strays.clone());
        let gate_is_new = progress.gate.as_ref() != spec.gate.as_ref().map(|gate| &gate.run);
        let (work_head, evidence) = (work.head().to_owned(), progress.evidence.clone());
        let draft = progress.commit.clone();
        let has_message = draft.message.is_some();
        let reply = progress.reply.clone();
        let wording =
            merge::Wording { committer: self.committer.clone(), terms: Terms::of(spec, env.clone()) };
        // If the run dies between moving the branch and ticking, this tells the next one that it landed.
        let fence = Arc::new(move |commit: &str| {
            let mut progress = progress.clone();
            progress.phase.set_commit(Some(commit.into()));
            claim.commit(progress)
        });
        let request = merge::LandRequest {
            key: key.clone(),
            title,
            job: format!("{run}/{key}"),
            evidence,
            draft,
            reply,
            wording,
            work,
            gate: spec.gate.clone(),
            gate_is_new,
            strays: strays.clone(),
            worktree: spec.worktree.clone(),
            env,
            cancel,
            fence,
        };
        let turn = turn.lock().await.take();
        let result = match (onto, turn) {
            (Some(onto), _) => self.queue.propose(request, onto).await,
            (None, Some(turn)) => self.queue.land_in_turn(request, turn).await,
            (None, None) => self.queue.land(request).await,
        };
        if let merge::LandResult::Conflict { head, .. } | merge::LandResult::Red { head, .. } = &result {
            self.kept(&key).keep_checkpoint(head)?;
        }
        let as_it_was = |(reason, detail)| {
            let base = started_from.clone();
            Landed::SentBack(SentBack { base, head: work_head, conflicts: Vec::new(), reason, detail })
        };
        Ok(match result {
            merge::LandResult::Landed { commit } => {
                let (repo, kept) = (self.repo.clone(), self.branch_for(&key));
                let _ = tokio::task::spawn_blocking(move || repo.delete_branch(&kept)).await;
                Landed::Yes { commit }
            }
            merge::LandResult::Conflict { base, head, files } => {
                let reason = format!("merge conflict in {}", files.join(", "));
                let advice = "Other work landed first. It has been merged with yours, and those files now hold conflict \
                              markers. Resolve them so that both sides' work is kept, and remove the markers.";
                let detail =
                    text::join([advice.into()].into_iter().chain(merge::lock_files::advice(&files)), "\n\n");
                Landed::SentBack(SentBack { base, head, conflicts: files, reason, detail })
            }
            merge::LandResult::Red { base, head, feedback } => {
                let (reason, advice) = why_red(base != started_from, &strays);
                let detail = format!("{advice}\n\n{feedback}");
                Landed::SentBack(SentBack { base, head, conflicts: Vec::new(), reason, detail })
            }
            merge::LandResult::Flaky(tests) => as_it_was(attempt::own_flaky_tests(&tests)),
            merge::LandResult::MessageRefused(output) => {
                as_it_was(merge::message_refused(has_message, &output))
            }
            merge::LandResult::Obstructed(reason) => Landed::Obstructed(reason),
            merge::LandResult::Cancelled => Landed::Cancelled,
            merge::LandResult::Broken(problem) => return Err(problem),
        })
    }

    /// Those of `commits` whose work the branch no longer has. In doubt it has. This blocks.
    pub fn reset_away(&self, commits: &[String]) -> Vec<String> {
        let Ok(tip) = self.tip() else { return Vec::new() };
        // After a rebase each commit takes several git commands, which an idle run would repeat all night.
        let question = Some((tip.clone(), commits.to_vec()));
        let last_whole = || self.last_whole.lock().unwrap_or_else(PoisonError::into_inner);
        if *last_whole() == question {
            return Vec::new();
        }
        let commits: Vec<&str> = commits.iter().map(String::as_str).collect();
        let lost = git::reset_away(&self.repo, &tip, &commits).unwrap_or_default();
        if lost.is_empty() {
            *last_whole() = question;
        }
        lost
    }

    fn branch_for(&self, key: &Key) -> String {
        format!("ralph/failed/{}/{key}", self.flow)
    }

    /// Puts a failed item's work on a branch, and gives its name.
    pub fn keep(&self, key: &Key, head: &str) -> Option<String> {
        self.repo.keep_branch(&self.branch_for(key), head).ok()
    }
}

/// Why work that passed in its worktree is sent back, and what its agent is to do.
fn why_red(is_merged: bool, strays: &[String]) -> (String, String) {
    let (reason, advice) = if is_merged {
        (
            "the gate fails once this is merged with work that landed first",
            "That work is now in your files too. Make both pass together.",
        )
    } else {
        (
            "the gate fails in a clean checkout of this work",
            "Make it pass with only the files that git records.",
        )
    };
    if strays.is_empty() {
        return (reason.into(), advice.into());
    }
    let cure = "If the gate needs one, add it with `git add -f`, or mend the ignore file.";
    (
        reason.into(),
        format!("{advice} These are ignored or empty, and do not land: {}. {cure}", strays.join(", ")),
    )
}

/// Squares what a claim holds with the repository as it is now. True if the item's work had landed,
/// and has since been reset away.
pub fn recover(branch: Option<&Branch>, progress: &mut Progress) -> bool {
    let commit = progress.phase.commit().map(String::from);
    match (branch, &progress.head, commit) {
        (Some(branch), None, Some(commit))
            if !branch.reset_away(std::slice::from_ref(&commit)).is_empty() =>
        {
            *progress = Progress::default();
            return true;
        }
        (_, None, _) => {}
        (Some(branch), Some(_), Some(commit)) if branch.repo.contains(&branch.target, &commit) => {
            progress.head = None
        }
        (Some(branch), Some(head), _) if branch.repo.stored_tree_of(head).is_ok() => {
            progress.phase.set_commit(None)
        }
        // Git has collected the commit, or this run works in the checkout.
        _ => *progress = Progress::default(),
    }
    false
}
