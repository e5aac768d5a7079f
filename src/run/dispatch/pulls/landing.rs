//! Brings one item's pull request in step with its work, and tells how it stands.
//!
//! Each step is saved in the claim and looks before it writes, so a landing can be repeated after a
//! crash or an error at any point.

use std::sync::Arc;

use super::branches::{self, RemoteBranches};
use super::posts;
use crate::model::diagnostic::Diagnostic;
use crate::model::forge::{Ci, ForgeError, ForgeResult, NewPull, Pull, PullState, PullStatus};
use crate::model::job::Progress;
use crate::model::phase::Phase;
use crate::model::proposal::{self, Proposal};
use crate::model::text;
use crate::run::dispatch::branch::{Branch, Lander};
use crate::run::schedule::{Landed, Proposed};
use crate::system::forge::{self, Forge};
use crate::tasks::board::Entry;
use crate::tasks::project::Project;
use crate::workspace::proposed::{self, Work};

pub struct Landing<'a> {
    pub project: &'a Project,
    pub run: &'a str,
    pub entry: Entry<'a>,
    pub branch: &'a Arc<Branch>,
    pub forge: &'a Forge,
    pub branches: &'a RemoteBranches,
    pub lander: Lander,
    pub progress: &'a mut Progress,
}

/// Why a landing goes no further.
enum Halt {
    Ended(Box<Proposed>),
    Broken(Diagnostic),
}

type Step<T = ()> = Result<T, Halt>;

impl From<Diagnostic> for Halt {
    fn from(problem: Diagnostic) -> Self {
        Self::Broken(problem)
    }
}

impl From<Landed> for Halt {
    fn from(landed: Landed) -> Self {
        Self::Ended(Box::new(Proposed::Landed(landed)))
    }
}

impl From<ForgeError> for Halt {
    fn from(error: ForgeError) -> Self {
        match error.retry_after {
            Some(_) => Self::Ended(Box::new(Proposed::Delayed(error))),
            None => Landed::Obstructed(error.problem.to_string()).into(),
        }
    }
}

impl Landing<'_> {
    /// It calls git as it goes, so it needs a thread of its own.
    pub async fn land(mut self) -> Result<Proposed, Diagnostic> {
        match self.bring_in_step().await {
            Ok(()) => Ok(Proposed::Waits),
            Err(Halt::Ended(proposed)) => Ok(*proposed),
            Err(Halt::Broken(problem)) => Err(problem),
        }
    }

    async fn bring_in_step(&mut self) -> Step {
        if self.progress.proposal.is_some() {
            self.ask(self.branches.fetch_items()).await?;
            self.recover_push()?;
        }
        let status = self.status().await?;
        let tip = self.ask(self.branches.fetch_base()).await?;
        let Some(status) = status else {
            if self.progress.head.is_some() {
                self.send(&tip, None).await?;
            } else {
                self.restore_branch().await?;
            }
            return self.open().await;
        };
        self.recover_branch(&status.pull).await?;
        self.take_in_pushes(&tip)?;
        match (self.progress.base.clone(), &self.progress.head) {
            (Some(base), Some(_)) => {
                self.update(&base).await?;
                self.reply(status.pull.number).await
            }
            (Some(_), None) => Err(self.hand_back(
                "nothing is left of the work in its pull request".into(),
                "That work is in your files again. If it should go, say so as a question.".into(),
            )),
            (None, _) => {
                self.reply(status.pull.number).await?;
                self.look(&status, &tip).await
            }
        }
    }

    async fn ask<T>(&self, call: impl Future<Output = ForgeResult<T>>) -> Step<T> {
        Ok(self.lander.cancel.run_until_cancelled(call).await.ok_or(Landed::Cancelled)??)
    }

    fn proposal(&mut self) -> &mut Proposal {
        self.progress.proposal.get_or_insert_default()
    }

    /// The commit of the branch that the work includes.
    fn known(&mut self) -> String {
        self.proposal().commit.clone().unwrap_or_default()
    }

    fn save(&self) -> Step {
        if self.lander.claim.commit(self.progress.clone())? { Ok(()) } else { Err(Landed::Cancelled.into()) }
    }

    /// A push may have arrived though nobody heard back.
    fn recover_push(&mut self) -> Step {
        let Proposal { branch, sending: Some(sent), .. } = self.proposal().clone() else { return Ok(()) };
        let now = self.branches.tip_of(&branch)?;
        if now.is_some_and(|now| self.branch.repo.is_ancestor(&sent, &now)) {
            self.progress.note_push(sent);
            return self.save();
        }
        Ok(())
    }

    /// How the pull request stands, if there is one and it is open.
    async fn status(&mut self) -> Step<Option<PullStatus>> {
        let Some(proposal) = self.progress.proposal.clone() else { return Ok(None) };
        if proposal.url.is_none() {
            let Some(pull) = self.ask(self.forge.find_pull(&proposal.branch)).await? else { return Ok(None) };
            self.note_opened(pull)?;
        }
        let number = self.proposal().number();
        let status = self.ask(self.forge.poll(number.as_slice())).await?.pop();
        let is_adopted = proposal.branch.is_empty();
        match status.filter(|status| !is_adopted || proposal.url.as_ref() == Some(&status.pull.url)) {
            Some(status) if status.pull.state == PullState::Open => Ok(Some(status)),
            Some(PullStatus { pull: Pull { state: PullState::Merged(commit), url, .. }, .. }) => {
                let tip = self.ask(self.branches.fetch_base()).await?;
                if self.branch.repo.is_ancestor(&commit, &tip) {
                    return Err(Halt::Ended(Box::new(Proposed::Merged(commit))));
                }
                let base = self.branches.target();
                Err(Landed::Obstructed(format!(
                    "{url} was merged as {commit:.8}, which {base} does not have"
                ))
                .into())
            }
            _ => Err(Halt::Ended(Box::new(Proposed::Closed))),
        }
    }

    /// The branch may have been deleted before it had a pull request.
    async fn restore_branch(&mut self) -> Step {
        let (name, commit) = (self.proposal().branch.clone(), self.known());
        if self.branches.tip_of(&name)?.is_none() {
            self.ask(self.branches.push(&name, &commit, None)).await?;
        }
        Ok(())
    }

    async fn open(&mut self) -> Step {
        let (head, commit) = (self.proposal().branch.clone(), self.known());
        let template = forge::template(&self.branch.repo, &self.branch.tip()?);
        let new = NewPull {
            head,
            base: self.branches.base.clone(),
            title: proposed::subject_of(&self.branch.repo, &commit)?,
            body: forge::with_report(&template, &posts::body(self.entry, self.progress)),
        };
        let pull = self.ask(self.forge.open_pull(&new)).await?;
        self.note_opened(pull)
    }

    /// The pull request starts with all of the item's attempts but the one that opened it.
    fn note_opened(&mut self, pull: Pull) -> Step {
        self.proposal().url = Some(pull.url);
        self.progress.forget_failures();
        self.save()
    }

    /// For a pull request that only the tracker knew of.
    async fn recover_branch(&mut self, pull: &Pull) -> Step {
        if !self.proposal().branch.is_empty() {
            return Ok(());
        }
        let Some(branch) = self.branches.at(&pull.head_commit)? else {
            return Err(Landed::Obstructed(format!("{} is not from a branch of ralph's", pull.url)).into());
        };
        let comments = self.ask(self.forge.feedback(pull.number)).await?;
        let proposal = self.proposal();
        proposal.branch = branch;
        proposal.commit = Some(pull.head_commit.clone());
        proposal.is_shared = true;
        proposal.recall(&comments);
        self.save()
    }

    /// What other people have pushed to the branch becomes part of the work.
    fn take_in_pushes(&mut self, tip: &str) -> Step {
        let (name, known) = (self.proposal().branch.clone(), self.known());
        let Some(now) = self.branches.tip_of(&name)? else {
            return Err(Landed::Obstructed(format!("the branch {name} of its pull request is gone")).into());
        };
        if now == known {
            return Ok(());
        }
        if let Some(work) = Work::of(self.progress) {
            let work = work.with_pushes(&self.branch.repo, [&known, &now], tip, self.is_gated())?;
            self.keep(work)?;
            self.progress.gate = None;
        }
        self.proposal().commit = Some(now);
        self.proposal().is_shared = true;
        if self.progress.conflicts.is_empty() || self.progress.head.is_none() {
            return self.save();
        }
        let detail = format!("Their commits have been merged with your work.{}", self.about_markers());
        Err(self.hand_back("a person has pushed conflicting changes to its pull request".into(), detail))
    }

    async fn update(&mut self, onto: &str) -> Step {
        let known = self.known();
        self.send(onto, Some(&known)).await
    }

    /// Pushes the work, as it is on top of `onto`, to a branch that is at `now` or else is new.
    async fn send(&mut self, onto: &str, now: Option<&str>) -> Step {
        let (branch, lander, title) = (self.branch, self.lander.clone(), self.entry.title().to_owned());
        let built = match branch
            .land(self.project, self.run, lander, title, self.progress.clone(), Some(onto))
            .await?
        {
            Landed::Yes { commit: Some(built) } => built,
            Landed::Yes { commit: None } if now.is_some() => onto.into(),
            Landed::Yes { commit: None } => {
                self.progress.proposal = None;
                return Err(Landed::Yes { commit: None }.into());
            }
            other => return Err(other.into()),
        };
        let commit = match now {
            Some(now) => proposed::next_commit(&branch.repo, now, [onto, &built], self.proposal().is_shared)?,
            None => {
                self.proposal().branch = branches::name_for(&self.entry.key(), &built);
                built
            }
        };
        if now != Some(&commit) {
            self.proposal().sending = Some(commit.clone());
            self.save()?;
            let name = self.proposal().branch.clone();
            self.ask(self.branches.push(&name, &commit, now)).await?;
        }
        self.progress.note_push(commit);
        self.save()
    }

    /// Tells the people there what came of the remarks in hand, once the work on them is pushed.
    async fn reply(&mut self, number: u64) -> Step {
        let (proposal, commit) = (self.proposal().clone(), self.known());
        if proposal.remarks.is_empty() {
            return Ok(());
        }
        let text = posts::reply(&proposal.remarks, &commit, &self.progress.reply);
        self.ask(self.forge.comment_once(number, &proposal.reply_key(), &text)).await?;
        self.proposal().note_replied();
        self.save()
    }

    /// Reads the checks and the comments, and tries the branch against its base.
    async fn look(&mut self, status: &PullStatus, tip: &str) -> Step {
        let (commit, repo) = (self.known(), &self.branch.repo);
        let is_red = status.ci == Ci::Failed && status.pull.head_commit == commit;
        let checks = if is_red { self.ask(self.forge.failed_checks(&commit)).await? } else { Vec::new() };
        let comments = self.ask(self.forge.feedback(status.pull.number)).await?;
        let remarks = self.proposal().unheard(&commit, &checks, &comments);
        let mut work = Work::of_branch(repo, &commit, tip)?;
        let conflicts = work.conflicts_with(repo, tip)?;
        if remarks.is_empty() && conflicts {
            self.keep(work)?;
            return self.update(tip).await;
        }
        if remarks.is_empty() {
            self.proposal().note_look(status);
            return Ok(());
        }
        // A check may fail only together with what has been merged since.
        if conflicts || remarks.iter().any(|remark| remark.is_check) {
            work = work.moved_to(repo, tip, self.is_gated())?;
        }
        self.keep(work)?;
        let reason = format!("its pull request has {}", proposal::summary(&remarks));
        self.proposal().remarks = remarks;
        Err(self.hand_back(reason, self.about_markers().trim().into()))
    }

    fn keep(&mut self, work: Work) -> Step {
        work.put_in(self.progress);
        Ok(self.branch.hold(&self.entry.key(), self.progress)?)
    }

    fn hand_back(&mut self, reason: String, detail: String) -> Halt {
        self.progress.phase = Phase::Working;
        Halt::Ended(Box::new(Proposed::Returned { reason, detail }))
    }

    fn about_markers(&self) -> String {
        if self.progress.conflicts.is_empty() {
            return String::new();
        }
        format!(
            " These files hold conflict markers: {}. Resolve them so that both sides' work is kept.",
            text::join(&self.progress.conflicts, ", ")
        )
    }

    fn is_gated(&self) -> bool {
        self.entry.spec().gate.is_some()
    }
}
