//! The routes that ralphflow lacks: actions, an item's details, and those for monitors.

use axum::Json;
use axum::body::Bytes;
use axum::extract::{Path, Query, State};
use axum::http::{StatusCode, header};
use axum::response::IntoResponse;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

use crate::model::item::Key;
use crate::model::text;
use crate::tasks::board::Board;
use crate::ui::actions::{StartForm, UserAction};
use crate::ui::report::{self, Attempt, ItemDetail, RunOverview, Runs, Transcript};
use crate::ui::view::RunView;
use crate::ui::web::failure::{Failure, Reply, ok, parse, refuse_if_broken};
use crate::ui::web::server::Shared;

const TRANSCRIPT_BYTES: u64 = 512 << 10;
const SEARCHED_BYTES: usize = 64 << 10;
const TIMELINE_LAUNCHES: usize = 1_000;

pub async fn act<T: UserAction>(State(server): Shared, Path(app): Path<String>, body: Bytes) -> Reply {
    let order: T = parse(&body)?;
    server
        .in_any_flow(app, |server, project| {
            if !T::WORKS_WHEN_BROKEN {
                refuse_if_broken(project)?;
            }
            server.hub.announce(ok(order.carry_out(project).map_err(Failure::invalid)?))
        })
        .await
}

pub async fn start_form(State(server): Shared, Path(app): Path<String>) -> Reply {
    server.in_flow(app, |_, project| ok(StartForm::new(project))).await
}

pub async fn item(State(server): Shared, Path(app): Path<String>, Query(key): Query<Key>) -> Reply {
    server
        .work(move |server| {
            server
                .hub
                .with(&app, |flow| ok(ItemDetail::new(&flow.project, flow.board.as_ref(), &flow.runs, &key)))
        })
        .await
}

/// The texts of the items that have one, by key, for the page to search.
pub type Bodies = BTreeMap<String, String>;

pub async fn bodies(State(server): Shared, Path(app): Path<String>) -> Reply {
    server
        .work(move |server| {
            server.hub.with(&app, |flow| {
                let entries = flow.board.iter().flat_map(Board::entries);
                let bodies = entries
                    .map(|entry| (entry.key().to_string(), text::abridge(&entry.body(), SEARCHED_BYTES)));
                ok(Bodies::from_iter(bodies.filter(|(_, body)| !body.is_empty())))
            })
        })
        .await
}

#[derive(Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS), ts(optional_fields))]
pub struct TranscriptQuery {
    run: String,
    launch: u64,
    /// The `length` of an earlier reply. While the log has not grown, no lines are sent.
    known: Option<u64>,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct Log {
    /// `None` while the log has not grown.
    lines: Option<Vec<String>>,
    length: u64,
    /// Its start is left out.
    cut: bool,
}

pub async fn transcript(
    State(server): Shared,
    Path(app): Path<String>,
    Query(log): Query<TranscriptQuery>,
) -> Reply {
    server
        .work(move |server| {
            let (mut transcript, ended) = server.hub.with(&app, |flow| {
                let launch = run(&flow.runs, Some(&log.run))?.launch(log.launch);
                let launch = launch
                    .ok_or_else(|| Failure::missing(format!("the run has no launch {}", log.launch)))?;
                Ok((
                    Transcript::end_of(&flow.project.state, launch, TRANSCRIPT_BYTES),
                    launch.outcome.is_some(),
                ))
            })?;
            let length = transcript.length().unwrap_or(0);
            let lines = (ended || log.known != Some(length)).then(|| transcript.read_all(ended));
            ok(Log { lines, length, cut: length > TRANSCRIPT_BYTES })
        })
        .await
}

#[derive(Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS), ts(optional_fields))]
pub struct TimelineQuery {
    run: Option<String>,
    /// How many of the run's launches the caller has already, ended.
    from: Option<usize>,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct Timeline {
    runs: Vec<RunOverview>,
    from: usize,
    launches: Vec<Attempt>,
}

pub async fn timeline(
    State(server): Shared,
    Path(app): Path<String>,
    Query(span): Query<TimelineQuery>,
) -> Reply {
    server
        .work(move |server| {
            server.hub.with(&app, |flow| {
                let view = run(&flow.runs, span.run.as_deref())?;
                let from = view.launches.len().saturating_sub(TIMELINE_LAUNCHES).max(span.from.unwrap_or(0));
                let launches: Vec<_> =
                    view.launches.iter().skip(from).map(|it| Attempt::new(view, it)).collect();
                let runs: Vec<_> = flow.runs.all().rev().map(RunOverview::of).collect();
                ok(Timeline { runs, from, launches })
            })
        })
        .await
}

fn run<'a>(runs: &'a Runs, id: Option<&str>) -> Result<&'a RunView, Failure> {
    let view = id.map_or_else(|| runs.current(), |id| runs.ever().find(|view| view.run == id));
    view.ok_or_else(|| Failure::missing("there is no such run"))
}

pub async fn health(State(server): Shared) -> Reply {
    server
        .work(|server| {
            let health = report::health(&server.hub.found());
            let status = if health.is_ok() { StatusCode::OK } else { StatusCode::SERVICE_UNAVAILABLE };
            Ok((status, Json(health)).into_response())
        })
        .await
}

pub async fn metrics(State(server): Shared) -> Reply {
    let kind = [(header::CONTENT_TYPE, "text/plain; version=0.0.4; charset=utf-8")];
    server.work(|server| Ok((kind, report::health(&server.hub.found()).prometheus()).into_response())).await
}
