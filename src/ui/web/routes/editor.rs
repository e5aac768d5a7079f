//! The editor's routes: a flow's files, and what `ralph check` would say of an edit.

use std::path::PathBuf;

use axum::body::Bytes;
use axum::extract::{Path, Query, State};
use serde::{Deserialize, Serialize};

use super::apps::Content;
use crate::model::diagnostic::Diagnostic;
use crate::run::dispatch;
use crate::tasks::project::documents::{self, Document, Draft, Edit, Saved};
use crate::tasks::project::{Project, templates};
use crate::ui::web::failure::{Reply, ok, parse};
use crate::ui::web::server::Shared;

const REMARKS_SHOWN: usize = 50;

#[derive(Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct DocumentQuery {
    path: PathBuf,
}

/// One thing that `ralph check` would say.
#[derive(Debug, PartialEq, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct Remark {
    /// `None` if it is about no line of this file.
    line: Option<usize>,
    is_error: bool,
    /// The edit brings it: the file on disk has no such problem.
    is_new: bool,
    message: String,
    help: Option<String>,
}

pub async fn documents(State(server): Shared, Path(app): Path<String>) -> Reply {
    server.in_any_flow(app, |_, project| ok(documents::list(project))).await
}

pub async fn document(
    State(server): Shared,
    Path(app): Path<String>,
    Query(file): Query<DocumentQuery>,
) -> Reply {
    server.in_any_flow(app, move |_, project| ok(documents::read(project, &file.path)?)).await
}

pub async fn save(
    State(server): Shared,
    Path(app): Path<String>,
    Query(file): Query<DocumentQuery>,
    body: Bytes,
) -> Reply {
    server
        .in_any_flow(app, move |server, project| {
            server.hub.announce(ok(documents::save(project, &file.path, &parse(&body)?)?))
        })
        .await
}

pub async fn save_template(
    State(server): Shared,
    Path((name, key)): Path<(String, String)>,
    body: Bytes,
) -> Reply {
    let edit: Edit = parse(&body)?;
    server
        .work(move |server| {
            let (_, old) = templates::open(&server.root, &name)?.prompt(&key)?;
            match edit.applied_to(&old) {
                Ok(text) => {
                    templates::set_prompt(&server.root, &name, &key, &text)?;
                    ok(Saved::Written(Document::of(Some(text))))
                }
                Err(clashes) => ok(Saved::Clashed { clashes }),
            }
        })
        .await
}

pub async fn check(
    State(server): Shared,
    Path(app): Path<String>,
    Query(file): Query<DocumentQuery>,
    body: Bytes,
) -> Reply {
    server
        .in_any_flow(app, move |_, project| {
            let Content { content } = parse(&body)?;
            ok(remarks(project, &Draft { path: project.path(&file.path), text: content }))
        })
        .await
}

pub async fn check_template(
    State(server): Shared,
    Path(name): Path<String>,
    Query(file): Query<DocumentQuery>,
    body: Bytes,
) -> Reply {
    let Content { content } = parse(&body)?;
    server
        .work(move |server| {
            let project = templates::as_project(&server.root, &name)?;
            ok(remarks(&project, &Draft { path: project.path(&file.path), text: content }))
        })
        .await
}

/// The problems in the draft, and those that it would cause in other files. New ones come first.
fn remarks(project: &Project, draft: &Draft) -> Vec<Remark> {
    let on_disk = problems(project, None);
    let drafted = match documents::loaded_with(project, draft) {
        Ok(project) => problems(&project, Some(draft)),
        Err(problem) => vec![problem],
    };
    let mut remarks = Vec::new();
    for problem in drafted {
        let is_new = on_disk.iter().all(|known| known.message != problem.message);
        let line = problem.place.as_ref().filter(|place| place.path == draft.path).map(|place| place.line);
        let mut message = problem.message.clone();
        if let (None, Some(place)) = (line, &problem.place) {
            message = format!("{}:{}: {message}", place.path.display(), place.line);
        }
        let message = message.replace(&format!("{}/", project.dir.display()), "");
        let remark = Remark { line, is_error: problem.is_error(), is_new, message, help: problem.help };
        if (is_new || line.is_some()) && !remarks.contains(&remark) {
            remarks.push(remark);
        }
    }
    remarks.sort_by_key(|remark| !remark.is_new);
    remarks.truncate(REMARKS_SHOWN);
    remarks
}

fn problems(project: &Project, draft: Option<&Draft>) -> Vec<Diagnostic> {
    let every_loop: Vec<usize> = (0..project.flow.loops.len()).collect();
    dispatch::check_files(project, &every_loop, draft).problems
}
