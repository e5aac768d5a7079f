//! Carries out the scheduler's actions. Whatever takes time becomes a task that reports back.

use std::time::Instant;

use chrono::Utc;
use tokio_util::sync::CancellationToken;

use super::branch::{Lander, TurnSlot};
use super::briefing::Briefing;
use super::dispatcher::{Dispatcher, HeldItem};
use super::executor::{Executor, LocalAgent};
use super::message::Message;
use super::{baseline, branch, jobs, pulls};
use crate::agent::launch::Steering;
use crate::agent::prompt::{self, Background};
use crate::attempt::modes::guided::GuideFiles;
use crate::attempt::{self, AttemptContext, ItemContext};
use crate::model::diagnostic::{Diagnostic, Result};
use crate::model::event::EventKind;
use crate::model::flow::{Placement, Role};
use crate::model::item::Key;
use crate::model::job::{AfterPrepare, Conclusion, Outcome, Prepared, Progress};
use crate::run::schedule::{Action, Claimed, Input, Landed, Launch, Proposed};
use crate::system::fs::Lock;
use crate::system::git::blocking;
use crate::tasks::store::claims::{Claims, Taken};
use crate::tasks::store::{WriteRequest, record, runs};

impl Dispatcher {
    pub(super) fn perform(&mut self, action: Action) -> Result<()> {
        match action {
            Action::CheckGates => self.check_gates(),
            Action::CheckBranch(commits) => self.check_branch(commits),
            Action::CheckPulls(keys) => self.check_pulls(keys),
            Action::Claim { key, agent } => {
                let (input, result) = match self.claim(&key, &agent) {
                    Ok(Some(claimed)) => (Input::Claimed(claimed), Ok(())),
                    Ok(None) => (Input::Refused(key), Ok(())),
                    Err(problem) => (Input::Refused(key), Err(problem)),
                };
                self.inputs.push_back(input);
                return result;
            }
            Action::Write { key, changes, ack } if ack || !changes.is_empty() => {
                let claim = self.held.get(&key).map(|held| held.claim.clone());
                self.writer.write(WriteRequest { claim, changes }, ack.then_some(key));
            }
            Action::Flush => self.writer.flush(),
            Action::Save { key, progress } => {
                return self.held.get(&key).map_or(Ok(()), |held| held.claim.save(*progress));
            }
            Action::Launch(launch) => self.launch(*launch),
            Action::Land { key, title, progress } => self.land(key, title, *progress),
            Action::Keep { head, mut finished } => {
                if let (EventKind::ItemFinished { item, branch, .. }, Some(landing)) =
                    (&mut finished, &self.landing)
                {
                    *branch = landing.keep(item, &head);
                }
                self.tell(finished);
            }
            Action::Release { key, progress, recorded } => {
                let is_over = recorded || !progress.is_resumed();
                if is_over && self.policies[self.project.flow.index_of(&key)?].takes_turns {
                    attempt::forget_checks(&self.project, &key);
                }
                return self.held.remove(&key).map_or(Ok(()), |held| held.claim.release(*progress, recorded));
            }
            Action::Cancel(key) => self.held.get(&key).into_iter().for_each(|held| held.cancel.cancel()),
            Action::CutShort(key) => self.held.get(&key).into_iter().for_each(|held| held.cut_short.cancel()),
            Action::Steer { key, note } => {
                if let Some(held) = self.held.get(&key) {
                    held.steering.offer(note);
                }
            }
            Action::Prepare { key, progress, attended } => self.prepare(key, *progress, attended),
            Action::Ask { key, question } => {
                self.inputs.extend(self.asker.ask(
                    key,
                    question,
                    self.scheduler.board(),
                    &self.events,
                    &self.post,
                ));
                self.note_attendance();
            }
            Action::Withdraw => self.asker.withdraw(),
            Action::GoBack { reopened, stale } => return self.go_back(&reopened, &stale),
            Action::CancelAll => self.cancel.cancel(),
            Action::SaveBreaker(breaker) => {
                return record::save(&runs::breaker_file(&self.project), &breaker);
            }
            Action::Emit(kind) => self.tell(kind),
            Action::Write { .. } | Action::Finish(_) => {}
        }
        Ok(())
    }

    fn claim(&mut self, key: &Key, agent: &str) -> Result<Option<Claimed>> {
        let mut turn = None;
        if !agent.is_empty() && self.policies[self.project.flow.index_of(key)?].takes_turns {
            turn = Lock::try_acquire(&self.project.state.with_file_name("checkout.lock"))?;
            if turn.is_none() {
                return Ok(None);
            }
        }
        let title = self.scheduler.board().entry(key).map_or("", |entry| entry.title());
        let Some(Taken { claim, mut progress, used, finished_here }) = self.claims.take(key, title, agent)?
        else {
            return Ok(None);
        };
        let reset_away = branch::recover(self.landing.as_deref(), &mut progress);
        let (cancel, cut_short) = (self.cancel.child_token(), CancellationToken::new());
        self.held.insert(
            key.clone(),
            HeldItem {
                claim,
                cancel,
                cut_short,
                steering: Steering::default(),
                _turn: turn,
                branch_turn: TurnSlot::default(),
            },
        );
        Ok(Some(Claimed {
            key: key.clone(),
            progress: Box::new(progress),
            used: used || self.tracker_has_shrunk(key),
            undone: finished_here,
            reset_away,
        }))
    }

    /// The store waits a moment before it believes a file that was emptied or cut short, and until
    /// then the board shows items that may be gone.
    pub(super) fn tracker_has_shrunk(&self, key: &Key) -> bool {
        let Some(index) = self.project.flow.position(&key.loop_key) else { return false };
        let snapshot = self.scheduler.board().snapshot(index);
        let Some(tracker) = &snapshot.tracker else { return false };
        !snapshot.path.metadata().is_ok_and(|file| file.len() >= tracker.text().len() as u64)
    }

    fn prepare(&mut self, key: Key, progress: Progress, attended: bool) {
        let (project, board, emit) =
            (self.project.clone(), self.scheduler.board().clone(), self.events.emitter());
        let cancel = self.held.get(&key).map_or(&self.cancel, |held| &held.cancel).clone();
        let (item, before, post) = (key.clone(), progress.clone(), self.post.clone());
        let work = async move {
            let spec = project.flow.loop_of(&item)?;
            let title = board.entry(&item).map(|entry| entry.title()).unwrap_or_default();
            let env = jobs::item_env(&project, spec, &item, title, &progress);
            let rules = jobs::rules(&project, spec, Placement::Checkout, &progress);
            let item = ItemContext {
                key: &item,
                launch: None,
                rules: &rules,
                env: &env,
                cancel: &cancel,
                emit: &emit,
            };
            attempt::prepare(&project, &board, item, progress, attended).await
        };
        spawn(async move {
            let prepared = contained(work).await.unwrap_or_else(|problem| {
                Prepared::new(AfterPrepare::Concluded(Conclusion::Fatal(problem)), before)
            });
            let _ = post.send(Message::Input(Input::Prepared { key, prepared: Box::new(prepared) }));
        });
    }

    fn launch(&mut self, launch: Launch) {
        let key = launch.key.clone();
        let board = self.scheduler.board().clone();
        let prepared = jobs::build(
            &self.project,
            &board,
            &self.run,
            &launch,
            Some(&self.gate_records),
            &Background::default(),
        )
        .and_then(|job| Ok((job, self.hourly.reserve(Utc::now())?)));
        let (job, held) = match (prepared, self.held.get_mut(&key)) {
            (Ok((job, None)), Some(held)) => (job, held),
            (Ok((_, Some((until, reason)))), _) => {
                return self.inputs.push_back(Input::Throttled { key, until, reason });
            }
            (prepared, _) => {
                let conclusion = prepared.map_or_else(Conclusion::Fatal, |_| Conclusion::Cancelled);
                let outcome = Box::new(Outcome::new(conclusion, launch.progress));
                return self.inputs.push_back(Input::Finished { key, outcome });
            }
        };
        let log = format!("runs/{}/logs/{}.log", self.run, job.launch);
        held.cut_short = held.cancel.child_token();
        held.steering = Steering::default();
        let steering = held.steering.clone();
        let context = AttemptContext {
            steering: steering.clone(),
            log: self.project.state.join(&log),
            cancel: held.cancel.clone(),
            cut_short: held.cut_short.clone(),
            emit: self.events.emitter(),
        };
        let turn = held.branch_turn.clone();
        let stage = match job.role() {
            Role::Author => job.stage().name.clone(),
            Role::Reviewer => prompt::review::STAGE.into(),
        };
        self.tell(EventKind::LaunchStarted {
            launch: job.launch,
            item: key.clone(),
            title: job.title.clone(),
            agent: launch.agent.clone(),
            stage,
            attempt: job.progress.attempt(),
            purpose: Some(job.progress.purpose()),
            cli: job.agent.program.name().into(),
            model: job.model.clone(),
            log,
        });
        let branch = if launch.placement == Placement::Worktree { self.landing.clone() } else { None };
        let remote = self.pool.as_ref().zip(branch.as_ref());
        let remote = remote.and_then(|(pool, branch)| pool.executor(&self.project.flow, &launch, branch));
        let executor = remote.unwrap_or_else(|| {
            Executor::Local(Box::new(LocalAgent {
                name: launch.agent.clone(),
                project: self.project.clone(),
                board: board.clone(),
                workspace: self.workspaces.remove(&(launch.agent.clone(), branch.is_none())),
                console: self.console.clone(),
            }))
        });
        let briefing = Briefing {
            project: self.project.clone(),
            run: self.run.clone(),
            launch: launch.clone(),
            records: self.gate_records.clone(),
            board,
            branch,
        };
        let is_new_work = launch.placement == Placement::Worktree && launch.progress.head.is_none();
        let pulls = if is_new_work { self.pulls.clone() } else { None };
        let (post, started) = (self.post.clone(), Instant::now());
        spawn(async move {
            if let Some(pulls) = pulls {
                context.cancel.run_until_cancelled(pulls.refresh()).await;
            }
            let ran = contained(executor.run(job, briefing, turn, context)).await;
            let (mut outcome, workspace) = ran
                .unwrap_or_else(|problem| (Outcome::new(Conclusion::Fatal(problem), launch.progress), None));
            outcome.steered = steering.confirmed();
            let (outcome, millis) = (Box::new(outcome), started.elapsed().as_millis() as u64);
            let _ = post.send(Message::Launched {
                key,
                launch: launch.number,
                agent: launch.agent,
                millis,
                outcome,
                workspace,
            });
        });
    }

    fn land(&mut self, key: Key, title: String, progress: Progress) {
        let (Some(landing), Some(held)) = (self.landing.clone(), self.held.get(&key)) else {
            return self.inputs.push_back(Input::Landed { key, landed: Landed::Cancelled });
        };
        let (project, run, post) = (self.project.clone(), self.run.clone(), self.post.clone());
        let claim = held.claim.clone();
        let lander =
            Lander { claim: claim.clone(), cancel: held.cancel.clone(), turn: held.branch_turn.clone() };
        let (pulls, board) = (self.pulls.clone(), self.scheduler.board().clone());
        spawn(async move {
            let send = |input| _ = post.send(Message::Input(input));
            let give_up = |problem| {
                send(Input::Broken(problem));
                Landed::Cancelled
            };
            let input = match pulls {
                Some(pulls) => match pulls.land(board, lander, progress).await {
                    Ok((progress, proposed)) => Input::Proposed {
                        key,
                        progress: Box::new(progress),
                        proposed: proposed.unwrap_or_else(|problem| Proposed::Landed(give_up(problem))),
                    },
                    Err(problem) => Input::Landed { key, landed: give_up(problem) },
                },
                None => {
                    let landed = landing.land(&project, &run, lander, title, progress, None).await;
                    Input::Landed { key, landed: landed.unwrap_or_else(give_up) }
                }
            };
            if !claim.is_ours() {
                send(Input::Lost(claim.key));
            }
            send(input);
        });
    }

    fn check_pulls(&self, keys: Vec<Key>) {
        let Some(pulls) = self.pulls.clone() else { return };
        let (board, claims) = (self.scheduler.board().clone(), Claims::new(&self.project, &self.run));
        let post = self.post.clone();
        spawn(async move {
            let news = pulls::with_news(&pulls.forge, board, claims, keys).await;
            let _ = post.send(Message::Input(Input::PullsChecked(news)));
        });
    }

    /// Taking the claims shows every live run that a person reopened these items, not a stale editor.
    fn go_back(&mut self, reopened: &[Key], stale: &[Key]) -> Result<()> {
        let claims = Claims::new(&self.project, &self.run);
        for key in reopened {
            if let Some((claim, _)) = claims.take_for_person(key)? {
                claim.release(Progress::default(), false)?;
            }
        }
        stale
            .iter()
            .filter_map(|key| GuideFiles::of(&self.project, key))
            .try_for_each(|files| files.mark_stale())
    }

    fn check_branch(&self, commits: Vec<String>) {
        let (branch, post) = (self.landing.clone(), self.post.clone());
        spawn(async move {
            let look = blocking(move || Ok(branch.map(|branch| branch.reset_away(&commits))));
            let reset_away = look.await.ok().flatten().unwrap_or_default();
            let _ = post.send(Message::Input(Input::BranchChecked { reset_away }));
        });
    }

    fn check_gates(&mut self) {
        let board = self.scheduler.board();
        let half_done = board
            .entries()
            .filter(|entry| self.policies[entry.loop_index()].takes_turns && !entry.state().is_closed());
        let resuming = half_done.take(1000).any(|entry| self.claims.was_launched(&entry.key()));
        let check = baseline::Check {
            project: self.project.clone(),
            scope: self.scope.clone(),
            policies: self.policies.clone(),
            landing: self.landing.clone(),
            records: self.gate_records.clone(),
            resuming,
            emit: self.events.emitter(),
            cancel: self.cancel.clone(),
        };
        let post = self.post.clone();
        spawn(async move {
            let input = check.run().await.map_or_else(Input::Broken, |green| Input::GatesChecked { green });
            let _ = post.send(Message::Input(input));
        });
    }
}

/// Boxed, so that tokio's task is compiled once and not for each caller.
fn spawn(task: impl Future<Output = ()> + Send + 'static) {
    tokio::spawn(futures_util::FutureExt::boxed(task));
}

/// A panic in one item's task must end that task, not leave the run waiting for it.
async fn contained<T: Send + 'static>(work: impl Future<Output = Result<T>> + Send + 'static) -> Result<T> {
    tokio::spawn(work).await.map_err(|error| Diagnostic::error(format!("ralph failed: {error}")))?
}
