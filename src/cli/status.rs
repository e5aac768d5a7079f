//! `ralph status`

use std::io::Write;
use std::process::ExitCode;

use serde::Serialize;

use super::choice::{self, FlowChoice};
use super::display::paint;
use super::output;
use crate::board::{Board, BoardLoop, Entry};
use crate::diagnostic::{Diagnostic, Result};
use crate::event::BreakerState;
use crate::job::{Counts, State};
use crate::project::{self, Project};
use crate::view::{Tone, text};
use crate::{control, store};

/// How many items of each state are named without `--items`.
const NAMED: usize = 5;

/// Show progress, who works on what, and why anything is stuck
#[derive(Debug, Default, clap::Args)]
#[command(after_help = "Examples:\n  ralph status\n  ralph status tasks.md --json --items")]
pub struct Args {
    /// A bare checklist or prd.json; without it, every flow of the project
    #[arg(conflicts_with = "flow")]
    file: Option<String>,
    #[command(flatten)]
    choice: FlowChoice,
    /// Print JSON
    #[arg(long)]
    json: bool,
    /// List every item
    #[arg(long)]
    items: bool,
}

pub fn of(flow: String) -> Result<ExitCode> {
    execute(Args { file: Some(flow), ..Args::default() })
}

pub fn execute(args: Args) -> Result<ExitCode> {
    let choice = FlowChoice { flow: args.file.or(args.choice.flow) };
    let found = if choice.flow.is_none() { project::all(&super::working_dir()?) } else { Vec::new() };
    let projects: Vec<_> = if found.is_empty() {
        vec![choice.load()]
    } else {
        found.into_iter().map(|found| found.project).collect()
    };
    let (mut flows, mut code) = (Vec::new(), ExitCode::SUCCESS);
    for read in
        projects.into_iter().map(|project| project.and_then(|project| Ok((store::read(&project)?, project))))
    {
        match read {
            Ok((board, project)) => {
                choice::warn(
                    project.warnings.iter().filter(|problem| !problem.is_error()).chain(board.warnings()),
                );
                flows.push((project, board));
            }
            Err(problem) => {
                output::diagnostic(&problem);
                code = ExitCode::FAILURE;
            }
        }
    }
    let mut out = std::io::BufWriter::new(std::io::stdout().lock());
    if !args.json {
        let texts: Vec<String> =
            flows.iter().map(|(project, board)| describe(project, board, args.items)).collect();
        let _ = out.write_all(texts.join("\n").as_bytes());
    } else if !flows.is_empty() {
        let flows = flows.iter().map(|(_, board)| FlowJson::new(board, args.items)).collect();
        let _ = serde_json::to_writer(&mut out, &StatusJson { version: 1, flows });
        let _ = writeln!(out);
    }
    let _ = out.flush();
    // Freeing 100,000 items one by one would only delay the exit.
    std::mem::forget(flows);
    Ok(code)
}

#[derive(Serialize)]
struct StatusJson<'a> {
    version: u32,
    flows: Vec<FlowJson<'a>>,
}

#[derive(Serialize)]
struct FlowJson<'a> {
    name: &'a str,
    loops: Vec<LoopJson<'a>>,
}

#[derive(Serialize)]
struct LoopJson<'a> {
    key: &'a str,
    complete: bool,
    counts: Counts,
    #[serde(skip_serializing_if = "Option::is_none")]
    question: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    items: Option<Vec<ItemJson<'a>>>,
}

#[derive(Serialize)]
struct ItemJson<'a> {
    id: &'a str,
    title: &'a str,
    state: State,
    line: usize,
    parent: Option<&'a str>,
    depends_on: Vec<&'a str>,
    agent: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    reason: Option<String>,
}

impl<'a> FlowJson<'a> {
    fn new(board: &'a Board, with_items: bool) -> Self {
        let item = |entry: Entry<'a>| ItemJson {
            id: entry.id(),
            title: entry.title(),
            state: entry.state(),
            line: entry.line(),
            parent: entry.parent().map(|parent| parent.id()),
            depends_on: entry.depends_on(),
            agent: entry.agent(),
            reason: entry.why(),
        };
        let of_loop = |(index, summary): (usize, &'a BoardLoop)| LoopJson {
            key: &summary.key,
            complete: summary.complete,
            counts: summary.counts,
            question: summary.question.as_deref(),
            items: with_items.then(|| board.entries_of(index).map(item).collect()),
        };
        Self { name: &board.flow().name, loops: board.loops().iter().enumerate().map(of_loop).collect() }
    }
}

fn describe(project: &Project, board: &Board, all_items: bool) -> String {
    let live = if control::live_runs(project).is_empty() { "" } else { "  (running)" };
    let mut lines = vec![format!("{}{live}", console::style(text::clean(&project.flow.name)).bold())];
    let width = board.loops().iter().map(|summary| summary.key.len()).max().unwrap_or(0);
    for (index, summary) in board.loops().iter().enumerate() {
        let tracker = board.ledger(index).tracker.as_deref().filter(|_| !summary.complete);
        let headers =
            tracker.map(|tracker| [("stage", tracker.header("stage")), ("active", tracker.active())]);
        let stage: String = headers
            .into_iter()
            .flatten()
            .filter_map(|(name, value)| Some(format!("  {name}: {}", value?)))
            .collect();
        lines.push(format!("  {:width$}  {}{}", summary.key, progress(summary), text::clean(&stage)));
        lines.extend(
            summary.question.iter().map(|question| format!("    waiting      {}", text::line(question, 300))),
        );
        if all_items {
            lines.extend(board.entries_of(index).map(item_line));
            continue;
        }
        let Counts { in_progress, waiting, failed, blocked, pending, .. } = summary.counts;
        // Blocked items are only worth naming when nothing that could unblock them is under way.
        let stuck = if pending + in_progress == 0 { blocked } else { 0 };
        let named = [
            (State::InProgress, in_progress),
            (State::Waiting, waiting),
            (State::Failed, failed),
            (State::Blocked, stuck),
        ];
        for (state, count) in named.into_iter().filter(|&(_, count)| count > 0) {
            let shown = if state == State::InProgress { count } else { NAMED };
            lines.extend(
                board.entries_of(index).filter(|entry| entry.state() == state).take(shown).map(item_line),
            );
            lines.extend(
                (count > shown).then(|| {
                    format!("    {:12} and {} more; --items lists them", state.name(), count - shown)
                }),
            );
        }
    }
    lines.extend(advice(project, board));
    lines.join("\n") + "\n"
}

fn progress(summary: &BoardLoop) -> String {
    const BAR: usize = 16;
    let counts = summary.counts;
    if counts.total == 0 {
        return "no items".into();
    }
    let filled = (counts.total - counts.open()) * BAR / counts.total;
    let tone = if counts.failed > 0 {
        Tone::Bad
    } else if summary.complete {
        Tone::Good
    } else {
        Tone::Plain
    };
    let others = [
        (counts.in_progress, "in progress"),
        (counts.pending, "pending"),
        (counts.blocked, "blocked"),
        (counts.waiting, "waiting"),
        (counts.failed, "failed"),
        (counts.skipped, "skipped"),
    ];
    let others: String = others
        .iter()
        .filter(|(count, _)| *count > 0)
        .map(|(count, name)| format!(", {count} {name}"))
        .collect();
    let bar = paint(tone, &("█".repeat(filled) + &"░".repeat(BAR - filled)));
    format!("{bar} {}/{} done{others}", counts.done, counts.total)
}

fn item_line(entry: Entry<'_>) -> String {
    let tone = match entry.state() {
        State::Failed => Tone::Bad,
        State::Waiting => Tone::Warning,
        State::Done => Tone::Good,
        _ => Tone::Plain,
    };
    let state = paint(tone, &format!("{:12}", entry.state().name()));
    let mut line = format!("    {state} {}  {}", text::clean(entry.id()), text::line(entry.title(), 70));
    if let Some(agent) = entry.agent() {
        let stage = entry.item().stage.as_ref().map(|stage| format!(", {stage}")).unwrap_or_default();
        line += &text::clean(&format!("  ({agent}{stage})"));
    }
    if let Some(why) = entry.why().filter(|why| !why.is_empty()) {
        line += &format!("\n    {:12} line {}: {}", "", entry.line(), text::line(&why, 300));
    }
    line
}

fn advice(project: &Project, board: &Board) -> Vec<String> {
    let mut lines = Vec::new();
    let breaker = control::breaker(project).unwrap_or_else(|_: Diagnostic| Default::default());
    if breaker.state == BreakerState::Open {
        let reason = text::line(&breaker.reason, 300);
        lines.push(paint(
            Tone::Bad,
            &format!("The circuit breaker is open: {reason}. `ralph reset-breaker` closes it."),
        ));
    }
    let any = |count: fn(&Counts) -> usize| board.loops().iter().any(|summary| count(&summary.counts) > 0);
    if any(|counts| counts.waiting) || board.loops().iter().any(|summary| summary.question.is_some()) {
        lines.push("Answer a question with `ralph answer ID TEXT`, or edit the line that is named.".into());
    }
    if any(|counts| counts.failed) {
        lines
            .push("See why an item failed with `ralph logs ID`, and reopen it with `ralph retry ID`.".into());
    }
    if !any(|counts| counts.total) && board.loops().iter().all(|summary| summary.complete) {
        lines.push("Add the first item with `ralph add \"what you want\"`.".into());
    }
    lines
}
