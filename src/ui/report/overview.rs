//! How a flow stands now, as the page and the MCP server tell it.

use chrono::{DateTime, Utc};
use serde::Serialize;

use super::Runs;
use crate::model::diagnostic::Diagnostic;
use crate::model::event::{LimitInForce, SandboxInForce};
use crate::model::item::{Counts, State};
use crate::model::launch::LaunchRecord;
use crate::model::question::{self, QuestionKind};
use crate::model::text;
use crate::run::{control, schedule};
use crate::tasks::board::{Board, Entry};
use crate::tasks::project::{Layout, Project};
use crate::ui::prose::{self, Prose};
use crate::ui::view::{Breaker, Finish, Pause, RunView, Spend, Status, Tone};

const WARNINGS_SHOWN: usize = 20;
/// A verification may wait for thousands of items; its own page lists more of them.
const NEEDS_LISTED: usize = 64;
const REASON_BYTES: usize = 4096;
const QUESTION_BYTES: usize = 32 << 10;

#[derive(Debug, Default, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct Overview {
    pub name: String,
    description: String,
    /// It has a `ralphflow.yaml`, so it can be archived and its models chosen.
    has_yaml: bool,
    /// What keeps it from running.
    problems: Vec<String>,
    warnings: Vec<String>,
    counts: Counts,
    loops: Vec<LoopOverview>,
    breaker: Breaker,
    live_runs: usize,
    has_pull_requests: bool,
    /// The launches under way in every live run.
    working: Vec<LaunchRecord>,
    /// The newest live run, or else the newest.
    run: Option<RunOverview>,
    /// The live runs that started before that one.
    older_live_runs: Vec<RunOverview>,
}

#[derive(Debug, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
struct LoopOverview {
    key: String,
    name: String,
    stages: Vec<String>,
    cli: &'static str,
    model: Option<String>,
    gate: Option<String>,
    takes_items: bool,
    conversation: bool,
    counts: Counts,
    complete: bool,
    /// Asked by a launch that had no item.
    question: Option<Question>,
}

#[derive(Debug, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct RunOverview {
    id: String,
    status: Status,
    headline: &'static str,
    tone: Tone,
    #[cfg_attr(test, ts(type = "string"))]
    started: DateTime<Utc>,
    #[cfg_attr(test, ts(type = "string"))]
    updated: DateTime<Utc>,
    agents: usize,
    branch: Option<String>,
    limits: Vec<LimitInForce>,
    /// The levels in force, in words. Empty until the run has chosen them.
    sandbox: String,
    spend: Spend,
    cost: String,
    tokens: String,
    launches: usize,
    done: usize,
    pause: Option<Pause>,
    stopping: bool,
    finish: Option<Finish>,
    /// The arguments of `ralph` that started it.
    command: Option<String>,
}

/// An item in a list. It has no line number, so an edit above it does not change it.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS), ts(optional_fields))]
pub struct Listed {
    /// `LOOP/ID`, as every action takes it.
    pub key: String,
    #[serde(rename = "loop")]
    loop_key: String,
    id: String,
    title: String,
    state: State,
    #[serde(skip_serializing_if = "Option::is_none")]
    reason: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    question: Option<Question>,
    #[serde(skip_serializing_if = "Option::is_none")]
    agent: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    parent: Option<String>,
    /// The item that led to it.
    #[serde(skip_serializing_if = "Option::is_none")]
    source: Option<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    #[cfg_attr(test, ts(optional, as = "Option<_>"))]
    needs: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
struct Question {
    #[cfg_attr(test, ts(type = r#""question" | "approval" | "consent" | "turn" | "pull_request""#))]
    kind: &'static str,
    text: String,
    /// A sentence that lists the answers which mean something to the engine.
    choices: &'static str,
    /// A conversation has all that it needs, and may be ended.
    ready: bool,
    /// The start of the commit that an approval is about.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[cfg_attr(test, ts(optional))]
    commit: Option<String>,
    /// The text as a tree, which only the page is sent.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[cfg_attr(test, ts(optional))]
    prose: Option<Vec<Prose>>,
    /// The keys of the loops that an approval's `back` can lead to, the nearest last.
    back_to: Vec<String>,
}

impl Question {
    fn of(asked: &str) -> Self {
        let asked = question::Question::from(asked);
        let commit = asked.commit().map(String::from);
        let question::Question { kind, text } = asked;
        Self {
            kind: kind.name(),
            text: text::abridge(&text, QUESTION_BYTES),
            choices: kind.choices(),
            ready: kind == QuestionKind::Turn { ready: true },
            back_to: Vec::new(),
            commit,
            prose: None,
        }
    }

    fn add_prose(&mut self) {
        self.prose = Some(prose::parse(&self.text));
    }

    fn of_item(entry: Entry<'_>) -> Option<Self> {
        let mut question = Self::of(entry.question()?);
        if question.kind == QuestionKind::Approval.name() {
            let mut earlier = schedule::rests_on(entry);
            earlier.sort_by_key(Entry::loop_index);
            question.back_to = earlier.iter().map(|need| need.spec().key.clone()).collect();
            question.back_to.dedup();
        }
        Some(question)
    }
}

impl Overview {
    /// `board` is the last one that could be read, and `problem` why there is no newer one.
    pub fn new(project: &Project, board: Option<&Board>, problem: Option<&Diagnostic>, runs: &Runs) -> Self {
        let journals = runs.problems();
        let of_board = board.into_iter().flat_map(|board| board.dangling().iter().chain(board.warnings()));
        let errors = problem.into_iter().chain(project.warnings.iter().filter(|note| note.is_error()));
        let warnings =
            project.warnings.iter().filter(|note| !note.is_error()).chain(&journals).chain(of_board);
        let shown = |note: &Diagnostic| note.render(&project.root, false);
        let stored = control::breaker(project).unwrap_or_default();
        Self {
            name: project.flow.name.clone(),
            description: project.flow.description.clone(),
            has_yaml: project.layout == Layout::Yaml,
            problems: errors.map(shown).collect(),
            warnings: warnings.take(WARNINGS_SHOWN).map(shown).collect(),
            counts: board.into_iter().flat_map(Board::entries).map(|entry| entry.state()).collect(),
            loops: loops(project, board),
            breaker: Breaker { state: stored.state, reason: stored.reason },
            has_pull_requests: has_pull_requests(board, runs),
            live_runs: runs.live().count(),
            working: runs.live().flat_map(RunView::working).cloned().collect(),
            run: runs.current().map(RunOverview::of),
            older_live_runs: runs
                .live()
                .take(runs.live().count().saturating_sub(1))
                .map(RunOverview::of)
                .collect(),
        }
    }

    pub fn with_prose(mut self) -> Self {
        self.loops.iter_mut().flat_map(|each| &mut each.question).for_each(Question::add_prose);
        self
    }

    /// A flow whose file does not load.
    pub fn broken(name: &str, problem: &Diagnostic, root: &std::path::Path) -> Self {
        Self { name: name.into(), problems: vec![problem.render(root, false)], ..Self::default() }
    }
}

fn has_pull_requests(board: Option<&Board>, runs: &Runs) -> bool {
    board.into_iter().flat_map(Board::entries).any(|entry| entry.pull_request().is_some())
        || runs.all().flat_map(|view| &view.items).any(|history| history.pull_request.is_some())
}

fn loops(project: &Project, board: Option<&Board>) -> Vec<LoopOverview> {
    let overviews = project.flow.loops.iter().map(|spec| {
        let read = board.and_then(|board| board.loops().iter().find(|each| each.key == spec.key));
        let stages = spec.stages.iter().map(|stage| stage.name.clone());
        LoopOverview {
            key: spec.key.clone(),
            name: spec.name.clone(),
            stages: stages.filter(|name| !name.is_empty()).collect(),
            cli: spec.agent.program.name(),
            model: spec.agent.model.clone(),
            gate: spec.gate.as_ref().map(|gate| gate.run.clone()),
            takes_items: spec.tracker.is_some(),
            conversation: spec.converses(),
            counts: read.map(|read| read.counts).unwrap_or_default(),
            complete: read.is_some_and(|read| read.complete),
            question: read.and_then(|read| read.question.as_deref()).map(Question::of),
        }
    });
    overviews.collect()
}

impl RunOverview {
    pub fn of(view: &RunView) -> Self {
        let (tone, headline) = view.headline();
        let words = view.invocation.as_ref().map(|started| started.arguments.iter().map(String::as_str));
        Self {
            id: view.run.clone(),
            status: view.status,
            headline,
            tone,
            started: view.started,
            updated: view.updated,
            agents: view.agents,
            branch: view.branch.clone(),
            limits: view.limits.clone(),
            sandbox: SandboxInForce::describe(&view.sandbox),
            spend: view.spend,
            cost: view.spend.cost_text(),
            tokens: view.spend.tokens_text(),
            launches: view.launches.len(),
            done: view.done,
            pause: view.pause.clone(),
            stopping: view.stopping,
            finish: view.finish.clone(),
            command: words.and_then(|words| shlex::try_join(words).ok()),
        }
    }
}

impl Listed {
    pub fn with_prose(mut self) -> Self {
        self.question.iter_mut().for_each(Question::add_prose);
        self
    }

    pub fn of(entry: Entry<'_>) -> Self {
        let name = |other: Entry<'_>| other.key().to_string();
        let why = entry.why().filter(|why| !why.is_empty() && entry.question().is_none());
        Self {
            key: name(entry),
            loop_key: entry.spec().key.clone(),
            id: entry.id().into(),
            title: entry.title().into(),
            state: entry.state(),
            reason: why.map(|why| text::abridge(&why, REASON_BYTES)),
            question: Question::of_item(entry),
            agent: entry.agent().map(String::from),
            parent: entry.parent().map(name),
            source: entry.source().map(name),
            needs: entry.needs().take(NEEDS_LISTED).map(name).collect(),
        }
    }
}
