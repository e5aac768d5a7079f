//! The status for people.

use crate::model::event::BreakerState;
use crate::model::item::{Counts, State};
use crate::model::{question, text};
use crate::run::control;
use crate::tasks::board::{Board, BoardLoop, Entry};
use crate::tasks::project::Project;
use crate::ui::cli::display::paint;
use crate::ui::view::Tone;

/// How many items of each state are named without `--items`.
const NAMED: usize = 5;

pub fn describe(project: &Project, board: &Board, all_items: bool) -> String {
    let live = if control::live_runs(project).is_empty() { "" } else { "  (running)" };
    let mut lines = vec![format!("{}{live}", console::style(text::clean(&project.flow.name)).bold())];
    let width = board.loops().iter().map(|summary| summary.key.len()).max().unwrap_or(0);
    for (index, summary) in board.loops().iter().enumerate() {
        let tracker = if summary.complete { None } else { board.snapshot(index).tracker.as_deref() };
        let headers =
            tracker.map(|tracker| [("stage", tracker.header("stage")), ("active", tracker.active())]);
        let stage: String = headers
            .into_iter()
            .flatten()
            .filter_map(|(name, value)| Some(format!("  {name}: {}", value?)))
            .collect();
        lines.push(format!("  {:width$}  {}{}", summary.key, progress(summary), text::clean(&stage)));
        lines.extend(board.reading(index).iter().map(|line| format!("    {}", text::clean(line))));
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
            if count > shown {
                lines.push(format!("    {:12} and {} more; --items lists them", state.name(), count - shown));
            }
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
        line +=
            &format!("\n    {:12} line {}: {}", "", entry.line(), text::line(question::in_brief(&why), 300));
    }
    line
}

fn advice(project: &Project, board: &Board) -> Vec<String> {
    let mut lines = Vec::new();
    let breaker = control::breaker(project).unwrap_or_default();
    if breaker.state == BreakerState::Open {
        let reason = text::line(&breaker.reason, 300);
        lines.push(paint(
            Tone::Bad,
            &format!("The circuit breaker is open: {reason}. `ralph reset-breaker` closes it."),
        ));
    }
    let any = |count: fn(&Counts) -> usize| board.loops().iter().any(|summary| count(&summary.counts) > 0);
    let waiting: usize = board.loops().iter().map(|summary| summary.counts.waiting).sum();
    let proposed =
        if waiting == 0 { 0 } else { board.entries().filter(|it| it.pull_request().is_some()).count() };
    if proposed > 0 {
        lines.push(
            "Review and merge the pull requests; a run with --pr-per-item then ticks their items.".into(),
        );
    }
    if waiting > proposed || board.loops().iter().any(|summary| summary.question.is_some()) {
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
