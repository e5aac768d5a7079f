//! A run whose agents are on workers: which loops may go there, and how many agents there are.

use std::sync::Arc;

use tokio_util::sync::CancellationToken;

use super::branch::Branch;
use super::event_log::EventLog;
use super::executor::Executor;
use super::message::{Message, Post};
use super::plan::RunPlan;
use crate::agent::launch;
use crate::model::diagnostic::{Diagnostic, Result};
use crate::model::event::{EventKind, Level};
use crate::model::flow::{Flow, Loop, Placement, Program, Source};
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
fn stays_here(spec: &Loop, placement: Placement) -> Option<&'static str> {
    let in_checkout = placement != Placement::Worktree;
    spec.local_only().or(in_checkout.then_some("it works in your checkout, and only commits can travel"))
}

impl RunPlan {
    /// Refuses, unless every loop with work to do can travel.
    pub fn check_travel(&mut self, board: &Board) -> Result<()> {
        let scope = || self.options.scope.iter().map(|&index| (&self.project.flow.loops[index], index));
        for (spec, index) in scope() {
            let Some(why) = stays_here(spec, self.placements[index]) else { continue };
            let problem = format!("{} cannot run remotely: {why}", spec.key);
            if board.loops()[index].complete {
                let text = format!("{problem}; it has nothing to do now, and any new work in it runs here");
                self.notices.push(EventKind::Notice { level: Level::Warning, text });
                continue;
            }
            let could = spec.local_only().is_none();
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

    /// `None` for a launch that runs here.
    pub fn executor(&self, flow: &Flow, launch: &Launch, branch: &Branch) -> Option<Executor> {
        let spec = &flow.loops[launch.loop_index];
        if stays_here(spec, launch.placement).is_some() {
            return None;
        }
        let terms = JobTerms {
            repo: branch.repo.clone(),
            flow: flow.name.clone(),
            stale: spec.stale,
            needs_cost: flow.limits.cost_usd.is_some_and(|limit| limit.source == Source::Flag),
        };
        Some(Executor::Remote(self.coordinator.clone(), terms))
    }

    pub fn watch_workers(&mut self, events: &Arc<EventLog>, post: &Post, cancel: &CancellationToken) {
        let Some(mut news) = self.news.take() else { return };
        // Neither task may keep the run's journal and displays open once it has ended.
        let (events, cancel) = (Arc::downgrade(events), cancel.clone());
        tokio::spawn(async move {
            while let Some(notice) = news.recv().await
                && let Some(events) = events.upgrade()
            {
                EventLog::tell(&events, notice);
            }
        });
        let (coordinator, broken, post) = (self.coordinator.clone(), post.clone(), post.clone());
        tokio::spawn(async move {
            let roster = coordinator.keep_roster(move |agents| drop(post.send(Message::Workers(agents))));
            if let Some(Err(problem)) = cancel.run_until_cancelled(roster).await {
                let _ = broken.send(Message::Input(Input::Broken(problem)));
            }
        });
    }

    /// A job that waits for a worker has not begun, so what stops new launches takes it back.
    pub fn set_closing(&self, is_closing: bool) {
        self.coordinator.set_closing(is_closing);
    }
}
