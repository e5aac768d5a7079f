//! What a person should do after a run.

use serde::Serialize;

use super::Row;
use super::commands::Commands;
use crate::model::event::RunEnding;
use crate::model::flow::Loop;
use crate::model::item::State;
use crate::model::text::quoted;
use crate::tasks::board::Board;
use crate::ui::view::{RunView, Status};

#[derive(Debug, PartialEq, Serialize)]
pub struct Step {
    pub command: String,
    pub purpose: &'static str,
}

/// `open`: the run's loops still have work.
pub fn next_steps(
    commands: &Commands,
    view: &RunView,
    rows: &[Row],
    open: bool,
    board: Option<&Board>,
) -> Vec<Step> {
    let mut steps = Vec::new();
    let mut add = |command, purpose| steps.push(Step { command, purpose });
    let now = |state| rows.iter().filter(move |row| row.current_state() == state);
    for command in now(State::Waiting).filter_map(|row| row.next.clone()).take(3) {
        add(command, "answer its question");
    }
    if let Some(row) = now(State::Failed).find(|row| !row.launches.is_empty()) {
        add(commands.on("logs", &row.name), "see what went wrong");
    }
    match now(State::Failed).take(2).collect::<Vec<_>>()[..] {
        [] => {}
        [row] => add(commands.on("retry", &row.name), "reopen it; --note TEXT gives the agent a hint"),
        _ => add(commands.plain("retry --failed"), "reopen the failed items"),
    }
    let is_do_list = board.is_some_and(|board| board.flow().loops[0].is_do_list);
    if is_do_list && let Some(row) = now(State::Done).rfind(|row| !row.commits.is_empty()) {
        add(commands.on("diff", &row.name), "read the change");
        add(commands.on("undo", &row.name), "take it back");
    }
    let ending = view.finish.as_ref().map(|finish| finish.ending);
    if ending == Some(RunEnding::Breaker) && open {
        add(commands.plain("reset-breaker"), "once the cause is mended");
    }
    match ending {
        None if view.status != Status::Dead => add(commands.plain("monitor"), "watch the run"),
        _ if !open => steps.extend(board.and_then(|board| more_work(commands, view, board))),
        Some(RunEnding::Limit) => add(commands.rerun(view), "carry on; a run's limits start afresh"),
        Some(RunEnding::Broken) => add(commands.rerun(view), "carry on, once the error is mended"),
        _ if now(State::Waiting).any(|row| row.pull_request.is_some()) => {
            add(commands.rerun(view), "carry on, once a pull request is merged or has news");
        }
        _ => add(commands.rerun(view), "carry on"),
    }
    steps
}

/// Where work is to come from, once the run's own loops have none left.
fn more_work(commands: &Commands, view: &RunView, board: &Board) -> Option<Step> {
    if board.loops().iter().any(|each| !each.complete) {
        let agents = if view.agents > 1 { format!(" --agents {}", view.agents) } else { String::new() };
        return Some(Step {
            command: commands.plain("run") + &agents,
            purpose: "run the flow's other loops",
        });
    }
    let takes_items = |spec: &&Loop| spec.tracker.is_some() && spec.for_each.is_none();
    let first = board.flow().loops.iter().filter(takes_items).find(|spec| view.loops.contains(&spec.key));
    let add = commands.plain(&format!("add --loop {}", quoted(&first?.key)));
    view.had_nothing_to_do()
        .then(|| Step { command: add + " 'What you want done'", purpose: "add the first item" })
}
