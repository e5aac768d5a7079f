//! ralphflow's routes for flows, which it calls apps, and for their archives.

use std::path::PathBuf;

use axum::body::Bytes;
use axum::extract::{Path, State};
use chrono::Utc;
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::model::flow::Loop;
use crate::tasks::project::{Found, Project, Refusal, RefusalKind, archive, documents, flows, init};
use crate::ui::web::compat;
use crate::ui::web::failure::{Failure, Reply, created, ok, parse, refuse_if_broken};
use crate::ui::web::posts::Posts;
use crate::ui::web::server::Shared;

#[derive(Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct Content {
    pub content: String,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct NamedText {
    pub path: String,
    pub content: String,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "camelCase")]
pub struct Context {
    cwd: String,
    project_name: String,
    port: u16,
    /// The flow that the page opens with.
    flow: Option<String>,
}

pub async fn context(State(server): Shared) -> Reply {
    ok(Context {
        cwd: server.root.to_string_lossy().into(),
        project_name: server.root.file_name().unwrap_or_default().to_string_lossy().into(),
        port: server.port,
        flow: server.chosen.clone(),
    })
}

pub async fn list(State(server): Shared) -> Reply {
    let app =
        |found: &Found| compat::app(&found.name, found.project.as_ref().map_err(ToString::to_string), None);
    server.work(move |server| ok(server.hub.found().iter().map(app).collect::<Vec<_>>())).await
}

#[derive(Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS), ts(optional_fields = nullable))]
pub struct NewFlow {
    template: String,
    name: String,
    cli: Option<String>,
    gate: Option<String>,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "camelCase")]
pub struct MadeFlow {
    ok: bool,
    app_name: String,
    warning: Option<String>,
    commands: Vec<String>,
}

pub async fn create(State(server): Shared, body: Bytes) -> Reply {
    let NewFlow { template, name, cli, gate } = parse(&body)?;
    server
        .work(move |server| {
            let request = init::InitRequest { template, name: Some(name), cli, gate };
            let made = init::init(&server.root, &request).map_err(source_is_invalid)?;
            let problems: Vec<_> = made.problems.iter().map(ToString::to_string).collect();
            let warning = (!problems.is_empty()).then(|| problems.join("\n"));
            server.hub.announce(created(MadeFlow {
                ok: true,
                app_name: made.name,
                warning,
                commands: made.commands,
            }))
        })
        .await
}

pub async fn delete(State(server): Shared, Path(app): Path<String>) -> Reply {
    server
        .work(move |server| {
            flows::delete(&server.root, &app)?;
            Posts::forget_flow(&server.root, &app)?;
            server.hub.announce(ok(json!({ "ok": true, "appName": app })))
        })
        .await
}

pub async fn status(State(server): Shared, Path(app): Path<String>) -> Reply {
    server
        .in_flow(app, |_, project| {
            let board = crate::tasks::store::read(project).map_err(Failure::unreadable)?;
            ok((0..board.loops().len()).map(|index| compat::status(&board, index)).collect::<Vec<_>>())
        })
        .await
}

pub async fn loop_states(State(server): Shared, Path(app): Path<String>) -> Reply {
    server
        .work(move |server| {
            server.hub.with(&app, |flow| {
                refuse_if_broken(&flow.project)?;
                ok(flow
                    .board
                    .as_ref()
                    .map(|board| compat::loop_states(board, &flow.runs))
                    .unwrap_or_default())
            })
        })
        .await
}

pub async fn config(State(server): Shared, Path(app): Path<String>) -> Reply {
    server.in_flow(app, |_, project| ok(flows::config(project)?)).await
}

#[derive(Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS), ts(optional_fields = nullable))]
pub struct ModelChoice {
    r#loop: String,
    model: Option<String>,
}

pub async fn set_model(State(server): Shared, Path(app): Path<String>, body: Bytes) -> Reply {
    let ModelChoice { r#loop: key, model } = parse(&body)?;
    server
        .in_flow(app, move |server, project| {
            let model = model.as_deref().map(str::trim).filter(|model| !model.is_empty());
            flows::set_model(project, &key, model)?;
            server.hub.announce(ok(json!({ "ok": true, "loop": key, "model": model })))
        })
        .await
}

/// One of a loop's files, relative to the flow's folder.
fn file_of(project: &Project, key: &str, pick: fn(&Loop) -> Option<&PathBuf>) -> Result<PathBuf, Failure> {
    let spec = project.flow.loops.iter().find(|spec| spec.key == key);
    let spec = spec.ok_or_else(|| Failure::missing(format!("{} has no loop {key}", project.flow.name)))?;
    pick(spec).cloned().ok_or_else(|| Failure::missing(format!("{key} has no such file")))
}

pub async fn prompt(State(server): Shared, Path((app, key)): Path<(String, String)>) -> Reply {
    server
        .in_flow(app, move |_, project| {
            let path = file_of(project, &key, |spec| spec.prompt.as_ref())?;
            match documents::read(project, &path)? {
                absent if absent.revision.is_empty() => {
                    Err(Failure::missing(format!("{} is missing", path.display())))
                }
                file => ok(json!({ "path": path, "content": file.content })),
            }
        })
        .await
}

pub async fn set_prompt(
    State(server): Shared,
    Path((app, key)): Path<(String, String)>,
    body: Bytes,
) -> Reply {
    let Content { content } = parse(&body)?;
    server
        .in_flow(app, move |server, project| {
            let edit = documents::Edit { content, ..documents::Edit::default() };
            documents::save(project, &file_of(project, &key, |spec| spec.prompt.as_ref())?, &edit)?;
            server.hub.announce(ok(json!({ "ok": true })))
        })
        .await
}

pub async fn tracker(State(server): Shared, Path((app, key)): Path<(String, String)>) -> Reply {
    server
        .in_flow(app, move |_, project| {
            let path = file_of(project, &key, |spec| spec.tracker.as_ref())?;
            ok(json!({ "path": path, "content": documents::read(project, &path)?.content }))
        })
        .await
}

pub async fn files(State(server): Shared, Path((app, key)): Path<(String, String)>) -> Reply {
    server
        .in_flow(app, move |_, project| {
            let path = file_of(project, &key, |spec| spec.tracker.as_ref().or(spec.prompt.as_ref()))?;
            let entries = documents::beside(project, &path)?.into_iter();
            let files: Vec<_> =
                entries.map(|(name, is_folder)| json!({ "name": name, "isDirectory": is_folder })).collect();
            ok(json!({ "files": files }))
        })
        .await
}

#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "camelCase")]
pub struct MadeArchive {
    ok: bool,
    archive_path: String,
    timestamp: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    #[cfg_attr(test, ts(optional))]
    warning: Option<String>,
}

pub async fn archive(State(server): Shared, Path(app): Path<String>) -> Reply {
    server
        .in_flow(app, |server, project| {
            let archive::Archived { path, timestamp, warning } = archive::archive(project, Utc::now())?;
            Posts::forget_flow(&server.root, &project.flow.name)?;
            let archive_path = path.strip_prefix(&server.root).unwrap_or(&path).to_string_lossy().into();
            server.hub.announce(ok(MadeArchive { ok: true, archive_path, timestamp, warning }))
        })
        .await
}

pub async fn archives(State(server): Shared, Path(app): Path<String>) -> Reply {
    server.work(move |server| ok(archive::list(&server.root, &app)?)).await
}

#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "camelCase")]
pub struct ArchivedFile {
    path: String,
    is_directory: bool,
}

pub async fn archived_files(State(server): Shared, Path((app, timestamp)): Path<(String, String)>) -> Reply {
    server
        .work(move |server| {
            let paths = archive::files(&server.root, &app, &timestamp)?.into_iter();
            ok(paths.map(|path| ArchivedFile { path, is_directory: false }).collect::<Vec<_>>())
        })
        .await
}

pub async fn archived_file(
    State(server): Shared,
    Path((app, timestamp, path)): Path<(String, String, String)>,
) -> Reply {
    server
        .work(move |server| {
            ok(NamedText { content: archive::read(&server.root, &app, &timestamp, &path)?, path })
        })
        .await
}

/// ralphflow answers 400, not 404, when the template to copy from does not exist.
pub fn source_is_invalid(refusal: Refusal) -> Refusal {
    Refusal {
        kind: if refusal.kind == RefusalKind::Missing { RefusalKind::Invalid } else { refusal.kind },
        ..refusal
    }
}
