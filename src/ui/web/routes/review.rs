//! The routes of the review screen, which the item panel uses too.

use axum::extract::{Path, Query, State};
use serde::Deserialize;

use crate::model::item::Key;
use crate::tasks::landed;
use crate::tasks::project::life;
use crate::tasks::store::claims::Claims;
use crate::ui::report;
use crate::ui::review::{
    self, CommitChanges, FileDiff, ItemEvidence, ItemRecord, ItemWork, ReviewQueue, WorkState,
};
use crate::ui::view::RunView;
use crate::ui::web::failure::{Failure, Reply, ok};
use crate::ui::web::follow::FollowedFlow;
use crate::ui::web::server::Shared;
use crate::verify::test_guard::Matcher;

fn runs_of(flow: &FollowedFlow) -> Result<Vec<&RunView>, Failure> {
    Ok(flow.runs.of_life(&life::current(&flow.project)?).collect())
}

/// `None` for a loop, and for an item that has left its tracker.
fn record_of<'a>(flow: &'a FollowedFlow, key: &Key) -> Result<Option<ItemRecord<'a>>, Failure> {
    let Some(entry) = flow.board.as_ref().and_then(|board| board.entry(key)) else { return Ok(None) };
    Ok(Some(ItemRecord::new(entry, &runs_of(flow)?, &Claims::new(&flow.project, ""))))
}

pub async fn queue(State(server): Shared, Path(app): Path<String>) -> Reply {
    let read = |flow: &FollowedFlow| match &flow.board {
        Some(board) => ok(ReviewQueue::new(board, &runs_of(flow)?, &Claims::new(&flow.project, ""))),
        None => ok(ReviewQueue::default()),
    };
    server.work(move |server| server.hub.with(&app, read)).await
}

pub async fn evidence(State(server): Shared, Path(app): Path<String>, Query(key): Query<Key>) -> Reply {
    let read = move |flow: &FollowedFlow| {
        ok(record_of(flow, &key)?.as_ref().map(ItemEvidence::of).unwrap_or_default())
    };
    server.work(move |server| server.hub.with(&app, read)).await
}

pub async fn changes(State(server): Shared, Path(app): Path<String>, Query(key): Query<Key>) -> Reply {
    server
        .work(move |server| {
            let Some(repo) = server.repo() else { return ok(Vec::<CommitChanges>::new()) };
            // Git is asked only after the flow is given back, so that other requests need not wait.
            let (project, kept, merged) = server.hub.with(&app, |flow| {
                let kept = report::kept_branch(&flow.project, &flow.runs, &key);
                let merged = record_of(flow, &key)?.and_then(|record| record.merged_commit());
                Ok((flow.project.clone(), kept, merged))
            })?;
            let mut work = review::work_of(&project, repo, &key, kept)?;
            if work.is_empty() {
                work = review::work_of(&landed::on_branch_of(&project, repo, &key)?, repo, &key, None)?;
            }
            if work.is_empty() {
                work.extend(merged.and_then(|commit| ItemWork::find(repo, commit, WorkState::Landed)));
            }
            let spec = project.flow.loops.iter().find(|spec| spec.key == key.loop_key);
            let tests = Matcher::new(spec.map_or(&[], |spec| &spec.tests))?;
            ok(review::changes(repo, work, &tests)?)
        })
        .await
}

/// The ids of a file's contents, as `changes` gives them.
#[derive(Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS), ts(optional_fields = nullable))]
pub struct DiffQuery {
    old: Option<String>,
    new: Option<String>,
}

pub async fn diff(State(server): Shared, Query(DiffQuery { old, new }): Query<DiffQuery>) -> Reply {
    let is_id = |id: &String| matches!(id.len(), 40 | 64) && id.bytes().all(|byte| byte.is_ascii_hexdigit());
    if !old.iter().chain(&new).all(is_id) {
        return Err(Failure::invalid("`old` and `new` are the full ids of a file's contents"));
    }
    server
        .work(move |server| {
            let repo =
                server.repo().ok_or_else(|| Failure::missing("this project is in no git repository"))?;
            ok(FileDiff::load(repo, old.as_deref(), new.as_deref())?)
        })
        .await
}
