//! A run whose agents are on workers: which loops may go there, and how many agents there are.

use std::sync::Arc;

use super::event_log::EventLog;
use super::executor::Executor;
use super::{Dispatcher, Message, RunPlan};
use crate::agent::launch;
use crate::model::diagnostic::{Diagnostic, Result};
use crate::model::event::{EventKind, Level};
use crate::model::flow::{Loop, Program, Source, TrackedBy};
use crate::run::control::MAX_AGENTS;
use crate::run::remote::{Coordinator, JobTerms, Server};
use crate::run::schedule::{Input, Launch};
use crate::tasks::board::Board;

pub struct Remote {
    pub server: Server,
    /// No `--agents` was given, so the run has as many as its workers do.
    pub follows_workers: bool,
}

pub struct Pool {
    coordinator: Arc<Coordinator>,
    pub follows_workers: bool,
    /// What the coordinator has to say, which waits here until the run has a journal.
    news: Option<tokio::sync::mpsc::UnboundedReceiver<EventKind>>,
}

/// Why a loop's launches cannot go to a worker, if they cannot.
fn stays_here(spec: &Loop) -> Option<&'static str> {
    spec.local_only().or(match spec {
        Loop { tracked_by: TrackedBy::Agent, .. } => {
            Some("its agent edits the tracker, which is on this machine")
        }
        Loop { tracker: None, .. } => Some("it has no items, and works in your checkout"),
        _ if !spec.worktree.isolated => Some("it works in your checkout, and only commits can travel"),
        _ => None,
    })
}

impl RunPlan {
    /// Refuses, unless every loop with work to do can travel.
    pub fn check_travel(&mut self, board: &Board) -> Result<()> {
        let scope = || self.options.scope.iter().map(|&index| (&self.project.flow.loops[index], index));
        for (spec, index) in scope() {
            let Some(why) = stays_here(spec) else { continue };
            let problem = format!("{} cannot run remotely: {why}", spec.key);
            if board.loops()[index].complete {
                let text = format!("{problem}; it has nothing to do now, and any new work in it runs here");
                self.notices.push(EventKind::Notice { level: Level::Warning, text });
                continue;
            }
            let could =
                spec.local_only().is_none() && spec.tracked_by == TrackedBy::Engine && spec.tracker.is_some();
            return Err(Diagnostic::error(problem).help(match (could, self.project.flow.loops.len()) {
                (true, _) => {
                    "use a git repository with a commit, and neither --in-place nor `strategy: shared`".into()
                }
                (false, 1) => "run it without --remote".into(),
                (false, _) => {
                    format!("run it here first, with `ralph run {}`, or name another loop", spec.key)
                }
            }));
        }
        if let Some((spec, _)) = scope().find(|(spec, _)| !spec.worktree.copy.is_empty()) {
            let files = spec.worktree.copy.join(", ");
            let text = format!(
                "{files} in worktree.copy will not travel; each worker takes its own from --copy-from"
            );
            self.notices.push(EventKind::Notice { level: Level::Info, text });
        }
        // Workers bring their own programs, but a script goes with the job.
        for agent in scope().map(|(spec, _)| self.project.agent(&spec.agent)) {
            if matches!(agent.program, Program::Script(_)) {
                launch::preflight(&agent, &self.project.root)?;
            }
        }
        Ok(())
    }
}

impl Pool {
    pub async fn connect(remote: Option<Remote>) -> Result<Option<Self>> {
        let Some(Remote { server, follows_workers }) = remote else { return Ok(None) };
        let (sender, news) = tokio::sync::mpsc::unbounded_channel();
        let text = format!("jobs go to the pool `{}` at {}", server.pool, server.url);
        let say = Arc::new(move |level, text| drop(sender.send(EventKind::Notice { level, text })));
        say(Level::Info, text);
        Ok(Some(Self {
            coordinator: Coordinator::connect(server, say).await?,
            follows_workers,
            news: Some(news),
        }))
    }
}

impl Dispatcher {
    /// `None` for a launch that runs here.
    pub(super) fn remote_executor(&self, launch: &Launch) -> Option<Executor> {
        let (pool, landing, flow) = (self.pool.as_ref()?, self.landing.clone()?, &self.project.flow);
        let spec = Some(&flow.loops[launch.loop_index]).filter(|spec| stays_here(spec).is_none())?;
        let terms = JobTerms {
            repo: landing.repo.clone(),
            flow: flow.name.clone(),
            stale: spec.stale,
            needs_cost: flow.limits.cost_usd.is_some_and(|limit| limit.source == Source::Flag),
        };
        Some(Executor::Remote(pool.coordinator.clone(), terms))
    }

    pub(super) fn watch_workers(&mut self) {
        let Some(pool) = &mut self.pool else { return };
        let Some(mut news) = pool.news.take() else { return };
        // Neither task may keep the run's journal and displays open once it has ended.
        let (events, cancel) = (Arc::downgrade(&self.events), self.cancel.clone());
        tokio::spawn(async move {
            while let Some((notice, events)) = news.recv().await.zip(events.upgrade()) {
                EventLog::tell(&events, notice);
            }
        });
        let (coordinator, post, broken) = (pool.coordinator.clone(), self.post.clone(), self.post.clone());
        tokio::spawn(async move {
            let roster = coordinator.keep_roster(move |agents| drop(post.send(Message::Workers(agents))));
            if let Some(Err(problem)) = cancel.run_until_cancelled(roster).await {
                let _ = broken.send(Message::Input(Input::Broken(problem.to_string())));
            }
        });
    }

    /// The last agents stay when all workers have gone, so that the next to come finds a job.
    pub(super) fn follow_workers(&mut self, agents: usize) {
        if agents > 0 && self.pool.as_ref().is_some_and(|pool| pool.follows_workers) {
            self.set_agents(agents.min(MAX_AGENTS));
        }
    }

    /// A job that waits for a worker has not begun, so what stops new launches takes it back.
    pub(super) fn mind_offers(&self) {
        if let Some(pool) = &self.pool {
            pool.coordinator.set_closing(self.scheduler.is_winding_down());
        }
    }
}
