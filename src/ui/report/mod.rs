//! What people and monitors read about runs, computed from the journals.

mod catalog;
mod changes;
mod charts;
mod commands;
mod health;
mod html;
mod item_detail;
mod markdown;
mod next_steps;
mod overview;
mod plan;
mod row;
mod runs;
mod text;
mod transcript;

#[cfg(test)]
mod tests;

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::time::Duration;

use chrono::{DateTime, Utc};
use serde::Serialize;

pub use catalog::Catalog;
pub use changes::Changes;
pub use commands::Commands;
pub use health::health;
pub use item_detail::{Attempt, ItemDetail, evidence_of, kept_branch, patches};
pub use next_steps::Step;
pub use overview::{Listed, Overview, RunOverview};
pub use row::Row;
pub use runs::Runs;
pub use text::Detail;
pub use transcript::Transcript;

use self::plan::RunSpan;
use crate::model::diagnostic::{Diagnostic, Result};
use crate::model::event::{GatePlace, Level, LimitInForce, Purpose, SandboxInForce};
use crate::model::item::{Counts, Key, State};
use crate::model::launch::LaunchRecord;
use crate::tasks::board::Board;
use crate::tasks::project::{Project, life};
use crate::tasks::{journal, store};
use crate::ui::view::{Breaker, Finish, GateRun, Notice, RunView, Spend, Status, Tone};

const VERSION: u32 = 1;

/// The order in which every form of the report lists items, and its heading for each state.
const GROUPS: [(State, &str); 7] = [
    (State::Waiting, "Waiting for you"),
    (State::Failed, "Failed"),
    (State::InProgress, "In progress"),
    (State::Pending, "Started but not finished"),
    (State::Blocked, "Blocked"),
    (State::Skipped, "Skipped, to review"),
    (State::Done, "Done"),
];

/// One run or all of a plan's, as `report --json` prints it.
#[derive(Debug, Serialize)]
pub struct Report {
    version: u32,
    pub flow: String,
    /// The latest of `runs`. The ending, the limits and the warnings are its own.
    pub run: String,
    /// Oldest first.
    pub runs: Vec<RunSpan>,
    /// Only in a plan's report, once something has landed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub changes: Option<Changes>,
    pub status: Status,
    pub finish: Option<Finish>,
    pub started: DateTime<Utc>,
    pub millis: u64,
    pub branch: Option<String>,
    pub agents: usize,
    pub limits: Vec<LimitInForce>,
    pub sandbox: Vec<SandboxInForce>,
    /// As `sandbox.hosts` would allow them.
    pub refused_hosts: Vec<String>,
    pub breaker: Breaker,
    /// All the items of the run's loops, as the run left them.
    pub counts: Counts,
    pub spend: Spend,
    pub spend_by_purpose: BTreeMap<Purpose, Spend>,
    pub velocity: Velocity,
    pub items: Vec<Row>,
    pub gates_before: Vec<GateRun>,
    pub warnings: Vec<Notice>,
    pub next: Vec<Step>,
    /// What the launches' `log` paths are relative to.
    pub state_folder: PathBuf,
    /// Damage met while reading; the report holds all the rest.
    pub problems: Vec<Diagnostic>,
    #[serde(skip)]
    headline: (Tone, &'static str),
    /// Those that the flow allows already.
    #[serde(skip)]
    allowed_hosts: Vec<String>,
    #[serde(skip)]
    was_empty: bool,
    #[serde(skip)]
    is_of_do_list: bool,
    #[serde(skip)]
    commands: Commands,
}

/// A figure is `None` while there is nothing to divide by.
#[derive(Debug, Serialize)]
pub struct Velocity {
    pub items_done: usize,
    pub items_per_hour: Option<f64>,
    pub launches_per_item: Option<f64>,
    pub cost_usd_per_item: Option<f64>,
    pub mean_launch_millis: Option<u64>,
}

impl Report {
    /// The run that `name` picks, or the latest.
    pub fn load(project: &Project, name: Option<&str>) -> Result<Self> {
        let commands = Commands::new(project);
        let (view, mut problems) = Runs::one(&project.state, name)?;
        let board =
            store::read(project).map_err(|problem| problems.push(Diagnostic::warning(problem.to_string())));
        let latest = name.is_none() || journal::runs(&project.state).last() == Some(&view.run);
        // After an archive, the board's items only share their ids with those of the run.
        let board = if life::current(project)?.includes(&view.run) { board.ok() } else { None };
        let report = Self::build(&view, board.as_ref(), latest, commands, Utc::now());
        Ok(Self { problems, state_folder: project.state.clone(), ..report })
    }

    /// Of all the runs that worked on the plan. Where no tracker says what the plan is, of the latest run.
    pub fn of_plan(project: &Project) -> Result<Self> {
        let life = life::current(project)?;
        let (latest, mut problems) = Runs::one(&project.state, None)?;
        let board = match store::read(project) {
            Ok(board) if life.includes(&latest.run) => board,
            _ => return Self::load(project, None),
        };
        let all = Runs::recent(&project.state, usize::MAX);
        let is_earlier = |view: &&RunView| view.run < latest.run && plan::has_worked_on(view, &board);
        let views: Vec<&RunView> = all.of_life(&life).filter(is_earlier).chain([&latest]).collect();
        let whole = plan::as_one(&views, &board);

        let now = Utc::now();
        let mut report = Self::build(&whole, Some(&board), true, Commands::new(project), now);
        report.runs = views.iter().map(|view| RunSpan::of(view, now)).collect();
        report.millis = report.runs.iter().map(|run| run.millis).sum();
        report.velocity = Velocity::of(&whole, Duration::from_millis(report.millis));
        let touched: Vec<Key> = whole.items.iter().map(|history| history.item.clone()).collect();
        match Changes::load(project, &board, &touched, whole.branch.as_deref()) {
            Ok(changes) => report.changes = changes,
            Err(problem) => problems.push(Diagnostic::warning(problem.to_string())),
        }
        Ok(Self { problems, state_folder: project.state.clone(), ..report })
    }

    /// Of a run that has just ended.
    pub fn new(project: &Project, view: &RunView, board: &Board) -> Self {
        let report = Self::build(view, Some(board), true, Commands::new(project), Utc::now());
        Self { state_folder: project.state.clone(), ..report }
    }

    /// The `latest` run's report also lists what was stuck before it began, or is stuck behind that.
    fn build(
        view: &RunView,
        board: Option<&Board>,
        latest: bool,
        commands: Commands,
        now: DateTime<Utc>,
    ) -> Self {
        let stuck = match board {
            Some(board) if latest => row::stuck_untouched(view, board),
            _ => Vec::new(),
        };
        let row = |history| Row::new(view, history, board, &commands);
        let items: Vec<Row> = view.items.iter().chain(&stuck).map(row).collect();
        let elapsed = view.elapsed(now);
        let open = board.map_or(view.counts.open() > 0, |board| {
            board.loops().iter().any(|each| !each.complete && view.loops.contains(&each.key))
        });
        let loops =
            board.iter().flat_map(|board| &board.flow().loops).filter(|spec| view.loops.contains(&spec.key));
        Self {
            version: VERSION,
            flow: view.flow.clone(),
            run: view.run.clone(),
            runs: vec![RunSpan::of(view, now)],
            changes: None,
            status: view.status,
            finish: view.finish.clone(),
            started: view.started,
            millis: elapsed.as_millis() as u64,
            branch: view.branch.clone(),
            agents: view.agents,
            limits: view.limits.clone(),
            sandbox: view.sandbox.clone(),
            refused_hosts: view.refused_hosts.keys().cloned().collect(),
            allowed_hosts: loops.flat_map(|spec| spec.worktree.sandbox.hosts.clone()).collect(),
            breaker: view.breaker.clone(),
            counts: view.counts,
            spend: view.spend,
            spend_by_purpose: spend_by_purpose(view),
            velocity: Velocity::of(view, elapsed),
            gates_before: view.gates.iter().filter(|gate| gate.place == GatePlace::Before).cloned().collect(),
            warnings: view.notices.iter().filter(|notice| notice.level != Level::Info).cloned().collect(),
            next: if latest {
                next_steps::next_steps(&commands, view, &items, open, board)
            } else {
                Vec::new()
            },
            items,
            state_folder: PathBuf::new(),
            problems: Vec::new(),
            headline: view.headline(),
            is_of_do_list: board.is_some_and(|board| board.flow().loops[0].is_do_list),
            was_empty: view.had_nothing_to_do(),
            commands,
        }
    }

    /// In the order in which they started.
    pub fn launches(&self) -> Vec<&LaunchRecord> {
        let mut launches: Vec<_> = self.items.iter().flat_map(|row| &row.launches).collect();
        launches.sort_by_key(|launch| launch.launch);
        launches
    }

    /// A run's limit says nothing of a sum over several.
    fn limit_on_all(&self, name: &str) -> Option<&LimitInForce> {
        if self.runs.len() > 1 { None } else { self.limits.iter().find(|limit| limit.name == name) }
    }

    /// The finished items that deserve a look, those with the weightiest reason first.
    fn to_look_at(&self) -> Vec<&Row> {
        let mut rows: Vec<&Row> = self.items.iter().filter(|row| !row.concerns.is_empty()).collect();
        rows.sort_by_key(|row| row.concerns[0]);
        rows
    }

    /// What could not be checked for one item or another.
    fn unchecked(&self) -> BTreeSet<&str> {
        let evidence = self.items.iter().filter_map(|row| row.evidence.as_ref());
        evidence.flat_map(|evidence| &evidence.unchecked).map(String::as_str).collect()
    }

    /// The groups that have items.
    fn groups(&self) -> impl Iterator<Item = (State, &'static str, Vec<&Row>)> {
        let rows = |state| self.items.iter().filter(|row| row.state == state).collect::<Vec<_>>();
        GROUPS
            .map(|(state, heading)| (state, heading, rows(state)))
            .into_iter()
            .filter(|group| !group.2.is_empty())
    }
}

/// A pull request's body: the report of the whole plan, with its diffstat and its commit range.
pub fn pull_request_body(project: &Project) -> Result<String> {
    Ok(Report::of_plan(project)?.markdown())
}

fn spend_by_purpose(view: &RunView) -> BTreeMap<Purpose, Spend> {
    let mut sums: BTreeMap<Purpose, Spend> = BTreeMap::new();
    for launch in view.launches.iter().filter(|launch| launch.outcome.is_some()) {
        sums.entry(launch.purpose).or_default().add(&launch.usage);
    }
    sums
}

impl Velocity {
    fn of(view: &RunView, elapsed: Duration) -> Self {
        let ratio = |top: f64, bottom: f64| (bottom > 0.0).then(|| (top / bottom * 1e4).round() / 1e4);
        let (done, spend) = (view.done as f64, view.spend);
        let ended: Vec<u64> = view.launches.iter().filter_map(|launch| launch.millis).collect();
        let busy = ended.iter().fold(0_u64, |sum, millis| sum.saturating_add(*millis));
        Self {
            items_done: view.done,
            items_per_hour: ratio(done, elapsed.as_secs_f64() / 3600.0),
            launches_per_item: ratio(view.launches.len() as f64, done),
            cost_usd_per_item: spend.cost_usd.and_then(|cost| ratio(cost, done)),
            mean_launch_millis: busy.checked_div(ended.len() as u64),
        }
    }
}
