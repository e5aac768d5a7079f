//! Polls each loop's source for as long as a run lasts.

use std::collections::HashSet;
use std::sync::Arc;
use std::time::Duration;

use tokio::runtime::Handle;
use tokio::task::JoinHandle;
use tokio_util::sync::{CancellationToken, DropGuard};

use super::closures::{self, Closures, WITHDRAWN};
use super::intake::{Intake, Round};
use super::questions::Questions;
use crate::attempt::Emit;
use crate::model::diagnostic::{Diagnostic, Result};
use crate::model::event::{EventKind, Level};
use crate::model::flow::{IssueSource, Loop, PullRequests};
use crate::model::forge::{ForgeError, ForgeResult};
use crate::model::text;
use crate::run::control;
use crate::system::forge::Forge;
use crate::system::fs::Lock;
use crate::system::git::Repo;
use crate::system::process;
use crate::tasks::project::Project;
use crate::tasks::store::Store;
use crate::tasks::store::claims::Claims;

/// A slow forge holds up the start and the end of a run no longer than this.
const PATIENCE: Duration = Duration::from_secs(90);

struct Source {
    loop_index: usize,
    label: String,
    forge: Forge,
    intake: Intake,
    closures: Closures,
    questions: Questions,
}

pub struct Sources {
    project: Arc<Project>,
    store: Store,
    sources: Vec<Source>,
    /// What has yet to be told.
    notices: Vec<(Level, String)>,
    /// The warnings that still hold, which are told once.
    warned: HashSet<String>,
    is_failing: bool,
    wait: Duration,
}

/// The task that polls.
pub struct Following {
    task: JoinHandle<()>,
    stop: CancellationToken,
    abort: DropGuard,
}

impl Sources {
    /// Takes in the issues that are there now. `None` if no loop in `scope` has a source. A forge that
    /// is down is no error, since later polls catch up.
    pub async fn connect(project: &Arc<Project>, scope: &[usize]) -> Result<Option<Self>> {
        let loops = &project.flow.loops;
        let hears_outsiders = |spec: &Loop| spec.source.is_some() || spec.pr == Some(PullRequests::Item);
        if loops.iter().any(hears_outsiders) {
            process::withhold_forge_login();
        }
        let wanted: Vec<(usize, &IssueSource)> =
            scope.iter().filter_map(|&index| Some((index, loops[index].source.as_ref()?))).collect();
        if wanted.is_empty() {
            return Ok(None);
        }
        let repo = Repo::discover(&project.root).map_err(|absent| {
            Diagnostic::error(format!("`source` finds its forge through git, but {absent}"))
        })?;
        let base = Forge::find(&repo, &repo.current_branch().unwrap_or_default(), &project.flow.forge)?;
        let mut sources = Vec::new();
        let mut notices = Vec::new();
        for (loop_index, source) in wanted {
            let forge = source.issues.as_ref().map_or_else(|| base.clone(), |name| base.at(name));
            let checked = async { forge.check().await.and(forge.check_access_is_known().await) };
            if let Ok(Err(ForgeError { problem, retry_after: None })) =
                tokio::time::timeout(PATIENCE, checked).await
            {
                return Err(problem);
            }
            let label = source.label.clone();
            notices.push((
                Level::Info,
                format!("open issues of {} with the label `{label}` become items", forge.name()),
            ));
            sources.push(Source {
                loop_index,
                label,
                forge,
                intake: Intake::default(),
                closures: Closures::default(),
                questions: Questions::default(),
            });
        }
        let mut all = Self {
            project: project.clone(),
            store: Store::new(project),
            sources,
            notices,
            warned: HashSet::new(),
            is_failing: false,
            wait: project.flow.forge.poll,
        };
        all.poll_briefly().await;
        Ok(Some(all))
    }

    /// On a thread of its own, since a poll waits for the trackers' lock.
    pub fn follow(mut self, emit: Emit) -> Following {
        let abort = CancellationToken::new();
        let stop = abort.child_token();
        let (aborted, stopped) = (abort.clone(), stop.clone());
        self.tell(&emit);
        let polling = async move {
            while stopped.run_until_cancelled(self.wait_and_poll()).await.is_some() {
                self.tell(&emit);
            }
            // The last launch may have asked a question.
            if !self.is_failing {
                aborted.run_until_cancelled(self.poll_briefly()).await;
            }
            self.tell(&emit);
        };
        let runtime = Handle::current();
        Following {
            task: tokio::task::spawn_blocking(move || runtime.block_on(polling)),
            stop,
            abort: abort.drop_guard(),
        }
    }

    fn tell(&mut self, emit: &Emit) {
        self.notices.drain(..).for_each(|(level, text)| emit(EventKind::Notice { level, text }));
    }

    async fn wait_and_poll(&mut self) {
        tokio::time::sleep(self.wait).await;
        self.poll().await;
    }

    async fn poll_briefly(&mut self) {
        if tokio::time::timeout(PATIENCE, self.poll()).await.is_err() {
            self.notices
                .push((Level::Warning, "the forge is slow, so the issues may not all be in step".into()));
        }
    }

    async fn poll(&mut self) {
        let poll = self.project.flow.forge.poll;
        let mut warnings = Vec::new();
        let result = self.keep_in_step(&mut warnings).await;
        self.notices.extend(
            warnings
                .into_iter()
                .filter(|text| self.warned.insert(text.clone()))
                .map(|text| (Level::Warning, text)),
        );
        match &result {
            Ok(()) if self.is_failing => {
                self.notices.push((Level::Info, "the issues are in step again".into()))
            }
            Err(ForgeError { problem, .. }) if !self.is_failing => {
                let help = problem.help.as_deref().unwrap_or("work goes on, and ralph keeps trying");
                self.notices
                    .push((Level::Warning, format!("cannot follow the issues: {}; {help}", problem.message)));
            }
            _ => {}
        }
        self.is_failing = result.is_err();
        self.wait = result.err().and_then(|error| error.retry_after).unwrap_or(poll).max(poll);
    }

    async fn keep_in_step(&mut self, warnings: &mut Vec<String>) -> ForgeResult<()> {
        let project = &self.project;
        project.ensure_state()?;
        // Another run of this flow is at it.
        let Some(_turn) = Lock::try_acquire(&project.state.join("issues.lock"))? else { return Ok(()) };
        for source in &mut self.sources {
            let issues = source.forge.issues(&source.label).await?;
            let board = self.store.board()?;
            let Source { loop_index, label, forge, intake, closures, questions } = source;
            let round = Round { forge, label, issues: &issues, board: &board, loop_index: *loop_index };
            let mut note = |text: String| self.notices.push((Level::Info, text));

            let sections = intake.sections(round, warnings).await?;
            if !sections.is_empty() {
                self.store.put_issues(*loop_index, &sections)?;
            }
            for section in sections {
                let is_new = board.snapshot(*loop_index).section(&section.id).is_none();
                let what = if is_new { "is new" } else { "has changed with its issue" };
                note(format!("{} {what}: {}", section.id, text::line(&section.title, 80)));
            }
            for key in closures.withdrawn(round, &Claims::new(project, "")).await? {
                control::skip_because(project, &key.to_string(), WITHDRAWN)?;
                note(format!("{} is skipped: {WITHDRAWN}", key.id()));
            }
            for key in closures::returned(round) {
                control::retry(project, &key.to_string(), None)?;
                note(format!("{} is open again, with its issue", key.id()));
            }
            for answer in questions.exchange(round).await? {
                control::answer(project, &answer.key.to_string(), &answer.text)?;
                note(format!("{} has an answer from its issue", answer.key.id()));
                questions.note_given(answer);
            }
        }
        Ok(())
    }
}

impl Following {
    /// `has_time` allows one last poll.
    pub async fn finish(self, has_time: bool) {
        if !has_time {
            drop(self.abort);
        }
        self.stop.cancel();
        // A panic there has been printed already.
        let _ = self.task.await;
    }
}
