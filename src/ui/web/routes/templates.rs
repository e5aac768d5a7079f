//! ralphflow's routes for templates.

use axum::body::Bytes;
use axum::extract::{Path, State};
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::apps::{Content, NamedText, source_is_invalid};
use crate::tasks::project::templates::{self, Definition, Summary};
use crate::ui::web::failure::{Reply, created, ok, parse};
use crate::ui::web::server::Shared;

#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "camelCase")]
pub struct Template {
    name: String,
    r#type: TemplateKind,
    description: String,
    loop_count: usize,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "kebab-case")]
enum TemplateKind {
    BuiltIn,
    Custom,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "camelCase")]
pub struct MadeTemplate {
    ok: bool,
    /// The template that it is a copy of.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[cfg_attr(test, ts(optional))]
    source: Option<String>,
    template_name: String,
    message: String,
}

pub async fn list(State(server): Shared) -> Reply {
    let describe = |Summary { name, built_in, description, loop_count }| {
        let r#type = if built_in { TemplateKind::BuiltIn } else { TemplateKind::Custom };
        Template { name, r#type, description, loop_count }
    };
    server
        .work(move |server| ok(templates::list(&server.root).into_iter().map(describe).collect::<Vec<_>>()))
        .await
}

pub async fn create(State(server): Shared, body: Bytes) -> Reply {
    let definition: Definition = parse(&body)?;
    server
        .work(move |server| {
            templates::create(&server.root, &definition)?;
            let message = format!("Created the template {}", definition.name);
            created(MadeTemplate { ok: true, source: None, template_name: definition.name, message })
        })
        .await
}

pub async fn delete(State(server): Shared, Path(name): Path<String>) -> Reply {
    server
        .work(move |server| {
            templates::delete(&server.root, &name)?;
            ok(json!({ "ok": true, "templateName": name }))
        })
        .await
}

#[derive(Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "camelCase")]
pub struct TemplateCopy {
    new_name: String,
}

pub async fn clone(State(server): Shared, Path(source): Path<String>, body: Bytes) -> Reply {
    let TemplateCopy { new_name: name } = parse(&body)?;
    server
        .work(move |server| {
            templates::clone(&server.root, &source, &name).map_err(source_is_invalid)?;
            let message = format!("Copied {source} to {name}");
            created(MadeTemplate { ok: true, source: Some(source), template_name: name, message })
        })
        .await
}

pub async fn config(State(server): Shared, Path(name): Path<String>) -> Reply {
    server.work(move |server| ok(templates::open(&server.root, &name)?.config())).await
}

pub async fn prompt(State(server): Shared, Path((name, key)): Path<(String, String)>) -> Reply {
    server
        .work(move |server| {
            let (path, content) = templates::open(&server.root, &name)?.prompt(&key)?;
            ok(NamedText { path, content })
        })
        .await
}

pub async fn set_prompt(
    State(server): Shared,
    Path((name, key)): Path<(String, String)>,
    body: Bytes,
) -> Reply {
    let Content { content } = parse(&body)?;
    server
        .work(move |server| {
            templates::set_prompt(&server.root, &name, &key, &content)?;
            ok(json!({ "ok": true }))
        })
        .await
}
