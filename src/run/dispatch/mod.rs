//! A run: one loop that feeds the scheduler with what happens and carries out what it decides.

mod actions;
mod asking;
mod baseline;
mod branch;
mod console;
mod event_log;
mod executor;
mod inbox;
mod jobs;
mod notify;
mod plan;
mod pool;
mod signals;
mod status_file;
mod store_thread;

use std::collections::{HashMap, VecDeque};
use std::sync::Arc;
use std::time::Duration;

use chrono::Utc;
use tokio::sync::mpsc;
use tokio_util::sync::CancellationToken;

pub use self::asking::Person;
pub use self::console::Console;
pub use self::event_log::Sink;
pub use self::jobs::preview;
pub use self::plan::{Options, RunPlan};
pub use self::pool::Remote;
pub use self::signals::Stops;

use self::actions::HeldItem;
use self::asking::Asker;
use self::branch::Branch;
use self::event_log::EventLog;
use self::notify::Notifier;
use self::pool::Pool;
use self::store_thread::StoreWriter;
use crate::attempt::Workspace;
use crate::attempt::modes::guided;
use crate::model::diagnostic::Result;
use crate::model::event::{EventKind, Level, RunEnding};
use crate::model::item::Key;
use crate::model::job::Outcome;
use crate::run::schedule::{self, Action, Input, Scheduler};
use crate::system::fs::Watch;
use crate::system::process;
use crate::tasks::board::Board;
use crate::tasks::journal;
use crate::tasks::project::{Project, flows};
use crate::tasks::store::Store;
use crate::tasks::store::agent_names::AgentNames;
use crate::tasks::store::claims::Claims;
use crate::tasks::store::hourly::Hourly;
use crate::tasks::store::runs::Presence;

/// Timers stand still while a machine sleeps, so the wall clock is looked at this often.
const LONGEST_WAIT: Duration = Duration::from_secs(20);

pub struct Finished {
    pub ending: RunEnding,
    pub board: Arc<Board>,
}

/// What the run's tasks and threads send to its loop.
enum Message {
    Input(Input),
    Launched {
        key: Key,
        launch: u64,
        agent: String,
        millis: u64,
        outcome: Box<Outcome>,
        workspace: Option<Workspace>,
    },
    /// Another process may have left a request.
    Knock,
    /// How many agents the workers now have between them.
    Workers(usize),
}

type Post = mpsc::UnboundedSender<Message>;

struct Dispatcher {
    project: Arc<Project>,
    scope: Vec<usize>,
    run: String,
    scheduler: Scheduler,
    claims: Claims,
    held: HashMap<Key, HeldItem>,
    writer: StoreWriter,
    events: Arc<EventLog>,
    notifier: Notifier,
    asker: Asker,
    /// By the agent's name, and whether it is the checkout.
    workspaces: HashMap<(String, bool), Workspace>,
    console: Option<Console>,
    pool: Option<Pool>,
    landing: Option<Arc<Branch>>,
    hourly: Hourly,
    agent_names: AgentNames,
    presence: Presence,
    /// The parent of every launch's, gate's and landing's token.
    cancel: CancellationToken,
    post: Post,
    /// Inputs that carrying out an action gave at once.
    inputs: VecDeque<Input>,
}

/// Runs until the scheduler ends it. `Err` only if the run could not start.
pub async fn run(plan: RunPlan, remote: Option<Remote>, sink: Sink) -> Result<Finished> {
    let RunPlan { project, options, git, notices, breaker, person, console } = plan;
    let project = Arc::new(project);
    let mut stops = signals::Stops::listen()?;

    git.iter().try_for_each(|(repo, target)| repo.create_if_missing(target))?;
    let pool = Pool::connect(remote).await?;
    let run = options.run_id.clone().unwrap_or_else(|| journal::new_run_id(Utc::now()));
    let presence = Presence::announce(&project, &run)?;
    let mut store = Store::new(&project);
    store.write(&[])?;
    let board = store.board()?;
    let mut agent_names = AgentNames::new(&project, &options.scope);
    let names = agent_names.names(options.agents)?;

    let sink = status_file::beside(&project, sink);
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

    let mut files = store.files();
    files.push(presence.inbox.clone());
    let writer = StoreWriter::start(store, board.clone(), post.clone(), events.clone());
    let (reader, knock) = (writer.handle(), post.clone());
    let _watch = Watch::new(files, move || {
        reader.refresh();
        let _ = knock.send(Message::Knock);
    });
    writer.handle().refresh();

    let settings = schedule::Settings {
        flow: Arc::new(project.flow.clone()),
        scope: options.scope.clone(),
        watch: options.watch,
        breaker,
        seed: fastrand::u64(..),
    };
    let mut dispatcher = Dispatcher {
        scheduler: Scheduler::new(settings, board, Utc::now()),
        claims: Claims::new(&project, &run),
        held: HashMap::new(),
        notifier: Notifier::new(project.clone()),
        asker: Asker::new(person),
        workspaces: HashMap::new(),
        console,
        pool,
        landing: git.map(|(repo, target)| Arc::new(Branch::start(&project, repo, target, events.emitter()))),
        hourly: Hourly::new(&project),
        scope: options.scope,
        cancel: CancellationToken::new(),
        inputs: VecDeque::from([Input::Agents(names)]),
        project,
        run,
        writer,
        events,
        agent_names,
        presence,
        post,
    };
    dispatcher.scheduler.set_attended(dispatcher.attended_loops());
    dispatcher.sweep();
    dispatcher.read_asks();
    dispatcher.watch_workers();

    let shortest_stale =
        dispatcher.project.flow.loops.iter().map(|spec| spec.stale).min().unwrap_or(LONGEST_WAIT);
    let mut heartbeat =
        tokio::time::interval((shortest_stale / 4).clamp(Duration::from_millis(50), LONGEST_WAIT));
    heartbeat.set_missed_tick_behavior(tokio::time::MissedTickBehavior::Delay);
    let (ending, reason) = loop {
        if let Some(end) = dispatcher.settle() {
            break end;
        }
        dispatcher.mind_offers();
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
    Ok(dispatcher.finish(ending, reason).await)
}

impl Dispatcher {
    /// Steps the scheduler through all inputs at hand. Gives the ending once it has decided on one.
    fn settle(&mut self) -> Option<(RunEnding, String)> {
        while let Some(input) = self.inputs.pop_front() {
            for action in self.scheduler.step(Utc::now(), input) {
                if let Action::Finish { ending, reason } = action {
                    return Some((ending, reason));
                }
                if let Err(problem) = self.perform(action) {
                    self.inputs.push_front(Input::Broken(problem.to_string()));
                }
            }
        }
        None
    }

    /// Clears away the claims and counts that earlier runs left, unless another run may need them.
    fn sweep(&mut self) {
        if flows::live_runs(&self.project.state).iter().all(|run| *run == self.run) {
            self.claims.sweep(self.scheduler.board());
            self.hourly.sweep(Utc::now());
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

    async fn finish(mut self, ending: RunEnding, reason: String) -> Finished {
        self.cancel.cancel();
        self.writer.finish();
        self.close_records(ending);
        self.sweep();
        let finished = EventKind::RunFinished { ending, exit_code: ending.exit_code(), reason };
        self.notifier.hear(&finished, &self.events);
        self.notifier.finish().await;
        self.events.tell(finished);
        self.events.sync();
        Finished { ending, board: self.scheduler.board().clone() }
    }
}
