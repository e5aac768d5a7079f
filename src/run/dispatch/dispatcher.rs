//! One loop that feeds the scheduler with what happens, and carries out what it decides.

use std::collections::{HashMap, VecDeque};
use std::sync::Arc;
use std::time::Duration;

use chrono::Utc;
use tokio::sync::mpsc;
use tokio_util::sync::CancellationToken;

use super::asking::Asker;
use super::branch::{Branch, TurnSlot};
use super::console::Console;
use super::event_log::{EventLog, Sink};
use super::lost_work;
use super::message::{Message, Post};
use super::notify::Notifier;
use super::plan::RunPlan;
use super::pool::{Pool, Remote};
use super::pulls::Pulls;
use super::settings_file::SettingsFile;
use super::signals::Stops;
use super::status_file::StatusFile;
use super::store_thread::StoreWriter;
use crate::agent::launch::Steering;
use crate::attempt::Workspace;
use crate::attempt::modes::guided;
use crate::model::diagnostic::Result;
use crate::model::event::{EventKind, Level, RunEnding};
use crate::model::flow::Policy;
use crate::model::item::Key;
use crate::run::issues::Sources;
use crate::run::schedule::{self, Action, Finish, Input, Scheduler};
use crate::system::fs::{Lock, Watch};
use crate::system::{git, process};
use crate::tasks::board::Board;
use crate::tasks::journal;
use crate::tasks::project::{Project, flows};
use crate::tasks::store::Store;
use crate::tasks::store::agent_names::AgentNames;
use crate::tasks::store::claims::{self, Claim, Claims};
use crate::tasks::store::hourly::Hourly;
use crate::tasks::store::runs::Presence;
use crate::verify::records::GateRecords;

/// Timers stand still while a machine sleeps, so the wall clock is looked at this often.
const LONGEST_WAIT: Duration = Duration::from_secs(20);

pub struct Finished {
    pub ending: RunEnding,
    pub board: Arc<Board>,
}

pub struct HeldItem {
    pub claim: Claim,
    pub cancel: CancellationToken,
    pub cut_short: CancellationToken,
    /// Leads to its latest launch.
    pub steering: Steering,
    /// The turn in the shared checkout, which other runs wait for too.
    pub _turn: Option<Lock>,
    /// The turn on the branch, after a lost race.
    pub branch_turn: TurnSlot,
}

pub struct Dispatcher {
    pub project: Arc<Project>,
    pub scope: Vec<usize>,
    /// One for each loop of the flow.
    pub policies: Vec<Policy>,
    pub run: String,
    pub scheduler: Scheduler,
    pub claims: Claims,
    pub held: HashMap<Key, HeldItem>,
    pub writer: StoreWriter,
    pub events: Arc<EventLog>,
    pub notifier: Notifier,
    pub status_file: Option<StatusFile>,
    pub settings_file: SettingsFile,
    pub asker: Asker,
    /// By the agent's name, and whether it is the checkout.
    pub workspaces: HashMap<(String, bool), Workspace>,
    pub console: Option<Console>,
    pub pool: Option<Pool>,
    pub landing: Option<Arc<Branch>>,
    /// `Some` if work lands by pull request.
    pub pulls: Option<Arc<Pulls>>,
    pub gate_records: Arc<GateRecords>,
    pub hourly: Hourly,
    pub agent_names: AgentNames,
    pub presence: Presence,
    /// The parent of every launch's, gate's and landing's token.
    pub cancel: CancellationToken,
    pub post: Post,
    /// Inputs that carrying out an action gave at once.
    pub inputs: VecDeque<Input>,
}

/// Runs until the scheduler ends it. `Err` only if the run could not start.
pub async fn run(plan: RunPlan, remote: Option<Remote>, sink: Sink) -> Result<Finished> {
    let policies = plan.policies();
    let RunPlan { project, options, git, base, notices, breaker, checkout_watch, person, console, .. } = plan;
    let project = Arc::new(project);
    let sources = Sources::connect(&project, &options.scope).await?;
    let mut stops = Stops::listen()?;

    git.iter().try_for_each(|(repo, target)| repo.create_if_missing(target))?;
    let pool = Pool::connect(remote).await?;
    let run = options.run_id.clone().unwrap_or_else(|| journal::new_run_id(Utc::now()));
    let presence = Presence::announce(&project, &run)?;
    let mut store = Store::new(&project);
    store.write(&[])?;
    let board = store.board()?;
    let mut agent_names = AgentNames::new(&project, &options.scope);
    let names = agent_names.names(options.agents)?;

    let (post, mut messages) = mpsc::unbounded_channel();
    let events = Arc::new(EventLog::new(&project.state, &run, sink, post.clone())?);
    events.tell(EventKind::RunStarted {
        flow: project.flow.name.clone(),
        loops: options.scope.iter().map(|&index| project.flow.loops[index].key.clone()).collect(),
        agents: options.agents,
        holder: process::me(),
        invocation: journal::invocation(),
        limits: schedule::limits_in_force(&project.flow, &options.scope),
        branch: git.as_ref().map(|(_, target)| target.to_string()),
    });
    notices.into_iter().for_each(|notice| events.tell(notice));
    if let Some((repo, target)) = &git
        && let Some(text) = lost_work::warning(&project, &board, repo, target)
    {
        events.tell(EventKind::Notice { level: Level::Warning, text });
    }
    let following = sources.map(|sources| sources.follow(events.emitter()));

    let mut files = store.files();
    files.push(presence.inbox.clone());
    let settings_file = SettingsFile::of(&project);
    files.extend(settings_file.path.clone());
    let writer = StoreWriter::start(store, board.clone(), post.clone(), events.clone());
    let (reader, knock) = (writer.handle(), post.clone());
    let _watch = Watch::new(files, move || {
        reader.refresh();
        let _ = knock.send(Message::Knock);
    });
    writer.handle().refresh();

    let settings = schedule::Settings {
        flow: Arc::new(project.flow.clone()),
        policies: policies.clone(),
        scope: options.scope.clone(),
        watch: options.watch,
        poll_pulls: base.is_some().then_some(project.flow.forge.poll),
        breaker,
        seed: fastrand::u64(..),
    };
    let gate_records = Arc::new(GateRecords::new(events.emitter()));
    let landing = git.map(|(repo, target)| {
        let branch = Branch::start(&project, repo, target, gate_records.clone(), events.emitter());
        Arc::new(branch.watching(checkout_watch))
    });
    let pulls = match (&landing, &base) {
        (Some(branch), Some(base)) => {
            Some(Arc::new(Pulls::new(project.clone(), run.clone(), branch.clone(), base)?))
        }
        _ => None,
    };
    let mut dispatcher = Dispatcher {
        scheduler: Scheduler::new(settings, board, Utc::now()),
        claims: Claims::new(&project, &run),
        held: HashMap::new(),
        notifier: Notifier::new(project.clone()),
        status_file: StatusFile::of(&project),
        asker: Asker::new(person),
        workspaces: HashMap::new(),
        console,
        pool,
        landing,
        pulls,
        gate_records,
        hourly: Hourly::new(&project),
        scope: options.scope,
        cancel: CancellationToken::new(),
        inputs: VecDeque::from([Input::Agents(names)]),
        policies,
        settings_file,
        project,
        run,
        writer,
        events,
        agent_names,
        presence,
        post,
    };
    dispatcher.note_attendance();
    dispatcher.sweep();
    dispatcher.read_asks();
    if let Some(pool) = &mut dispatcher.pool {
        pool.watch_workers(&dispatcher.events, &dispatcher.post, &dispatcher.cancel);
    }

    let shortest_stale =
        dispatcher.project.flow.loops.iter().map(|spec| spec.stale).min().unwrap_or(LONGEST_WAIT);
    let mut heartbeat =
        tokio::time::interval((shortest_stale / 4).clamp(Duration::from_millis(50), LONGEST_WAIT));
    heartbeat.set_missed_tick_behavior(tokio::time::MissedTickBehavior::Delay);
    let finish = loop {
        if let Some(end) = dispatcher.settle() {
            break end;
        }
        if let Some(pool) = &dispatcher.pool {
            pool.set_closing(dispatcher.scheduler.is_winding_down());
        }
        let wait =
            dispatcher.scheduler.wake_at().map(|time| (time - Utc::now()).to_std().unwrap_or_default());
        tokio::select! {
            biased;
            () = stops.next() => dispatcher.inputs.push_back(Input::Stop { now: true }),
            _ = heartbeat.tick() => dispatcher.beat(),
            Some(message) = messages.recv() => dispatcher.receive(message),
            () = tokio::time::sleep(wait.unwrap_or_default().min(LONGEST_WAIT)), if wait.is_some() => {
                dispatcher.inputs.push_back(Input::Tick);
            }
        }
    };
    if let Some(following) = following {
        following.finish(finish.ending != RunEnding::Stopped).await;
    }
    Ok(dispatcher.finish(finish).await)
}

impl Dispatcher {
    /// Steps the scheduler through all inputs at hand. Gives the ending once it has decided on one.
    fn settle(&mut self) -> Option<Finish> {
        while let Some(input) = self.inputs.pop_front() {
            for action in self.scheduler.step(Utc::now(), input) {
                if let Action::Finish(finish) = action {
                    return Some(finish);
                }
                if let Err(problem) = self.perform(action) {
                    self.inputs.push_front(Input::Broken(problem));
                }
            }
        }
        None
    }

    pub(super) fn tell(&mut self, kind: EventKind) {
        if let (EventKind::ItemFinished { item, state, .. }, Some(branch)) = (&kind, &self.landing)
            && let Some(text) = branch.let_go(item, *state)
        {
            self.events.tell(EventKind::Notice { level: Level::Warning, text });
        }
        self.status_file.iter_mut().for_each(|file| file.note(&kind));
        self.notifier.hear(&kind, &self.events);
        self.events.tell(kind);
    }

    pub(super) fn note_attendance(&mut self) {
        let attends = |&index: &usize| self.asker.attends(&self.project.flow.loops[index]);
        self.scheduler.set_attended(self.scope.iter().copied().filter(attends).collect());
    }

    /// Clears away the claims and counts that earlier runs left, unless another run may need them.
    fn sweep(&mut self) {
        if flows::live_runs(&self.project.state).iter().all(|run| *run == self.run) {
            self.claims.sweep(self.scheduler.board());
            self.hourly.sweep(Utc::now());
            if let (Some(branch), Ok(heads)) = (&self.landing, claims::unlanded(&self.project.root))
                && let Err(problem) = git::keep_from_gc(&branch.repo, &heads)
            {
                self.events.tell(EventKind::Notice { level: Level::Warning, text: problem.to_string() });
            }
        }
    }

    fn close_records(&self, ending: RunEnding) {
        let open = self.scope.iter().filter(|&&index| !self.scheduler.board().loops()[index].complete);
        for spec in open.map(|&index| &self.project.flow.loops[index]) {
            let told = guided::close_at_end(&self.project, spec, ending)
                .unwrap_or_else(|problem| Some(problem.to_string()));
            told.into_iter()
                .for_each(|text| self.events.tell(EventKind::Notice { level: Level::Warning, text }));
        }
    }

    async fn finish(mut self, Finish { ending, reason, cause }: Finish) -> Finished {
        self.cancel.cancel();
        self.writer.finish();
        self.close_records(ending);
        for text in self.landing.iter().flat_map(|branch| branch.checkout_warnings(None)) {
            self.events.tell(EventKind::Notice { level: Level::Warning, text });
        }
        self.sweep();
        let finished = EventKind::RunFinished { ending, exit_code: ending.exit_code(), reason };
        self.status_file.iter_mut().for_each(|file| file.finish(ending, cause));
        self.notifier.hear(&finished, &self.events);
        self.notifier.finish().await;
        self.events.tell(finished);
        self.events.sync();
        Finished { ending, board: self.scheduler.board().clone() }
    }
}
