//! Carries out the scheduler's actions. Whatever takes time becomes a task that reports back.

use std::time::Instant;

use chrono::Utc;
use tokio_util::sync::CancellationToken;

use super::{Dispatcher, Message, branch, jobs};
use crate::attempt::AttemptContext;
use crate::model::diagnostic::Result;
use crate::model::event::EventKind;
use crate::model::item::Key;
use crate::model::job::{Conclusion, Outcome, Progress};
use crate::run::schedule::{Action, Claimed, Input, Landed, Launch, takes_turns};
use crate::system::fs::Lock;
use crate::tasks::store::claims::{Claim, Taken};
use crate::tasks::store::{WriteRequest, record, runs};

pub struct HeldItem {
    pub claim: Claim,
    pub cancel: CancellationToken,
    cut_short: CancellationToken,
    /// The turn in the shared checkout, which other runs wait for too.
    _turn: Option<Lock>,
}

impl Dispatcher {
    pub(super) fn perform(&mut self, action: Action) -> Result<()> {
        match action {
            Action::CheckGates => self.check_gates(),
            Action::Claim { key, agent } => {
                let claimed = self.claim(&key, &agent);
                let (claimed, result) =
                    claimed.map_or_else(|problem| (None, Err(problem)), |claimed| (claimed, Ok(())));
                self.inputs.push_back(claimed.map_or(Input::Refused(key), Input::Claimed));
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
                return self.held.remove(&key).map_or(Ok(()), |held| held.claim.release(*progress, recorded));
            }
            Action::Cancel(key) => self.held.get(&key).into_iter().for_each(|held| held.cancel.cancel()),
            Action::CutShort(key) => self.held.get(&key).into_iter().for_each(|held| held.cut_short.cancel()),
            Action::Errand { launch, attended } => self.errand(*launch, attended),
            Action::Ask { key, question } => self.ask(key, question),
            Action::Withdraw => self.asker.withdraw(),
            Action::GoBack { reopened, stale } => return self.go_back(&reopened, &stale),
            Action::CancelAll => self.cancel.cancel(),
            Action::SaveBreaker(breaker) => {
                return record::save(&runs::breaker_file(&self.project), &breaker);
            }
            Action::Emit(kind) => self.tell(kind),
            Action::Write { .. } | Action::Finish { .. } => {}
        }
        Ok(())
    }

    fn tell(&mut self, kind: EventKind) {
        self.notifier.hear(&kind, &self.events);
        self.events.tell(kind);
    }

    fn claim(&mut self, key: &Key, agent: &str) -> Result<Option<Claimed>> {
        let flow = &self.project.flow;
        let mut turn = None;
        if !agent.is_empty()
            && flow.position(&key.loop_key).is_some_and(|index| takes_turns(&flow.loops[index]))
        {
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
        branch::recover(self.landing.as_deref(), &mut progress);
        let (cancel, cut_short) = (self.cancel.child_token(), CancellationToken::new());
        self.held.insert(key.clone(), HeldItem { claim, cancel, cut_short, _turn: turn });
        Ok(Some(Claimed { key: key.clone(), progress: Box::new(progress), used, undone: finished_here }))
    }

    fn launch(&mut self, launch: Launch) {
        let key = launch.key.clone();
        let board = self.scheduler.board().clone();
        let prepared = jobs::build(&self.project, &board, &self.run, &launch)
            .and_then(|job| Ok((job, self.hourly.reserve(Utc::now())?)));
        let (job, held) = match (prepared, self.held.get_mut(&key)) {
            (Ok((job, None)), Some(held)) => (job, held),
            (Ok((_, Some((until, reason)))), _) => {
                return self.inputs.push_back(Input::Throttled { key, until, reason });
            }
            (prepared, _) => {
                let conclusion = prepared
                    .map_or_else(|problem| Conclusion::Fatal(problem.to_string()), |_| Conclusion::Cancelled);
                let outcome = Box::new(Outcome::new(conclusion, launch.progress));
                return self.inputs.push_back(Input::Finished { key, outcome });
            }
        };
        let log = format!("runs/{}/logs/{}.log", self.run, job.launch);
        held.cut_short = held.cancel.child_token();
        let context = AttemptContext {
            log: self.project.state.join(&log),
            cancel: held.cancel.clone(),
            cut_short: held.cut_short.clone(),
            emit: self.events.emitter(),
        };
        self.events.tell(EventKind::LaunchStarted {
            launch: job.launch,
            item: key.clone(),
            title: job.title.clone(),
            agent: launch.agent.clone(),
            stage: job.stage().name.clone(),
            attempt: job.progress.failures + 1,
            cli: job.agent.program.name().into(),
            model: job.model.clone(),
            log,
        });
        let shift = self.crew.shift(&launch, self.project.clone(), board, self.landing.clone());
        let trip = self.trip(&launch);
        let work = async move {
            match trip {
                Some(trip) => (trip.work(job, context).await, None),
                None => shift.work(job, context).await,
            }
        };
        let (post, started) = (self.post.clone(), Instant::now());
        tokio::spawn(async move {
            // A fault in one launch must end that launch, not leave the run waiting for it.
            let (outcome, workspace) = tokio::spawn(work).await.unwrap_or_else(|error| {
                (Outcome::new(Conclusion::Fatal(format!("ralph failed: {error}")), launch.progress), None)
            });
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
        let (claim, cancel) = (held.claim.clone(), held.cancel.clone());
        tokio::spawn(async move {
            let landed = landing.land(&project, &run, claim.clone(), title, progress, cancel).await;
            if !claim.is_ours() {
                let _ = post.send(Message::Input(Input::Lost(key.clone())));
            }
            let landed = landed.unwrap_or_else(|problem| {
                let _ = post.send(Message::Input(Input::Broken(problem.to_string())));
                Landed::Cancelled
            });
            let _ = post.send(Message::Input(Input::Landed { key, landed }));
        });
    }

    fn check_gates(&mut self) {
        let board = self.scheduler.board();
        let half_done =
            board.entries().filter(|entry| takes_turns(entry.spec()) && !entry.state().is_closed());
        let resuming = half_done.take(1000).any(|entry| self.claims.was_launched(&entry.key()));
        let check = super::baseline::Check {
            project: self.project.clone(),
            // A guided loop's gate may need its steps to have run.
            scope: self
                .scope
                .iter()
                .copied()
                .filter(|&index| self.project.flow.loops[index].guide.is_none())
                .collect(),
            landing: self.landing.clone(),
            resuming,
            emit: self.events.emitter(),
            cancel: self.cancel.clone(),
        };
        let post = self.post.clone();
        tokio::spawn(async move {
            let input = check.run().await.map_or_else(
                |problem| Input::Broken(problem.to_string()),
                |green| Input::GatesChecked { green },
            );
            let _ = post.send(Message::Input(input));
        });
    }
}
