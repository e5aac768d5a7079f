//! Flows and trackers in the shapes that ralphflow 0.5.3 gives them.

use serde_json::{Value, json};

use crate::model::diagnostic::Result;
use crate::model::flow::Loop;
use crate::model::item::{Counts, State};
use crate::tasks::board::Board;
use crate::tasks::project::Project;
use crate::ui::report::Runs;

/// An entry of `/api/apps`. A broken flow has no loops, and an `error`.
pub fn app(name: &str, project: Result<&Project, String>, board: Option<&Board>) -> Value {
    let flow = match project {
        Ok(project) => &project.flow,
        Err(error) => {
            return json!({ "appName": name, "appType": "", "description": "", "loops": [], "error": error });
        }
    };
    let describe = |spec: &Loop| {
        let stages: Vec<_> =
            spec.stages.iter().map(|stage| &stage.name).filter(|name| !name.is_empty()).collect();
        let mut described = json!({
            "key": spec.key, "name": spec.name, "order": spec.order, "stages": stages,
            "multiAgent": spec.multi_agent, "model": spec.agent.model, "feeds": spec.feeds, "fed_by": spec.fed_by,
        });
        if let Some((board, index)) = board.and_then(|board| Some((board, board.flow().position(&spec.key)?)))
        {
            described["status"] = status(board, index);
        }
        described
    };
    let loops: Vec<_> = flow.loops.iter().map(describe).collect();
    json!({ "appName": name, "appType": flow.template, "description": flow.description, "loops": loops })
}

/// A `TrackerStatus` with its loop's key.
pub fn status(board: &Board, index: usize) -> Value {
    let (spec, counts) = (&board.flow().loops[index], board.loops()[index].counts);
    let tracker = board.snapshot(index).tracker.as_deref();
    let header = |key| tracker?.header(key).filter(|value| !value.is_empty() && *value != "none");
    let working = board.entries_of(index).find(|entry| entry.state() == State::InProgress);
    let stage = header("stage").or_else(|| working?.item().stage.as_deref());
    let active = header("active_story").or_else(|| header("active_task")).or_else(|| Some(working?.id()));
    let Counts { total, done, skipped, .. } = counts;
    let mut status = json!({
        "key": spec.key, "loop": spec.name, "stage": stage.unwrap_or("—"), "active": active.unwrap_or("none"),
        "completed": done + skipped, "total": total,
    });
    let rows = tracker.map(|tracker| tracker.agent_rows()).unwrap_or_default();
    if !rows.is_empty() {
        let agents = rows.into_iter().map(|row| {
            let task = row.item.unwrap_or_else(|| "—".into());
            json!({ "name": row.name, "activeTask": task, "stage": row.stage, "lastHeartbeat": row.heartbeat })
        });
        status["agents"] = agents.collect();
    }
    status
}

/// The rows of ralphflow's `loop_state` table, worked out from the latest run.
pub fn loop_states(board: &Board, runs: &Runs) -> Vec<Value> {
    let Some(view) = runs.current() else { return Vec::new() };
    let loops =
        board.flow().loops.iter().zip(board.loops()).filter(|(spec, _)| view.loops.contains(&spec.key));
    let rows = loops.map(|(spec, read)| {
        let launches = || view.launches.iter().filter(|launch| launch.item.loop_key == spec.key);
        let (status, completed_at) = match launches().any(|launch| launch.outcome.is_none()) {
            true => ("running", None),
            false if read.complete => ("complete", launches().filter_map(|launch| launch.finished).max()),
            false => ("pending", None),
        };
        json!({
            "flow_name": board.flow().name, "loop_key": spec.name, "status": status,
            "iterations_run": launches().count(), "completed_at": completed_at,
        })
    });
    rows.collect()
}
