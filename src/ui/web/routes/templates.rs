//! ralphflow's routes for templates.

use axum::body::Bytes;
use axum::extract::{Path, State};
use serde::Deserialize;
use serde_json::json;

use super::Shared;
use super::apps::Content;
use crate::tasks::project::templates::{self, Definition, Summary};
use crate::tasks::project::{Fault, Refusal};
use crate::ui::web::failure::{Reply, created, ok, parse};

/// ralphflow answers 400, not 404, when the template to copy from does not exist.
pub fn source_is_invalid(refusal: Refusal) -> Refusal {
    Refusal { kind: if refusal.kind == Fault::Missing { Fault::Invalid } else { refusal.kind }, ..refusal }
}

pub async fn list(State(site): Shared) -> Reply {
    let describe = |Summary { name, built_in, description, loop_count }| {
        let kind = if built_in { "built-in" } else { "custom" };
        json!({ "name": name, "type": kind, "description": description, "loopCount": loop_count })
    };
    site.work(move |site| ok(templates::list(&site.root).into_iter().map(describe).collect::<Vec<_>>())).await
}

pub async fn create(State(site): Shared, body: Bytes) -> Reply {
    let definition: Definition = parse(&body)?;
    site.work(move |site| {
        templates::create(&site.root, &definition)?;
        let name = definition.name;
        created(
            json!({ "ok": true, "templateName": name, "message": format!("Created the template {name}") }),
        )
    })
    .await
}

pub async fn delete(State(site): Shared, Path(name): Path<String>) -> Reply {
    site.work(move |site| {
        templates::delete(&site.root, &name)?;
        ok(json!({ "ok": true, "templateName": name }))
    })
    .await
}

pub async fn clone(State(site): Shared, Path(source): Path<String>, body: Bytes) -> Reply {
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Copy {
        new_name: String,
    }
    let Copy { new_name: name } = parse(&body)?;
    site.work(move |site| {
        templates::clone(&site.root, &source, &name).map_err(source_is_invalid)?;
        let message = format!("Copied {source} to {name}");
        created(json!({ "ok": true, "source": source, "templateName": name, "message": message }))
    })
    .await
}

pub async fn config(State(site): Shared, Path(name): Path<String>) -> Reply {
    site.work(move |site| ok(templates::open(&site.root, &name)?.config())).await
}

pub async fn prompt(State(site): Shared, Path((name, key)): Path<(String, String)>) -> Reply {
    site.work(move |site| {
        let (path, content) = templates::open(&site.root, &name)?.prompt(&key)?;
        ok(json!({ "path": path, "content": content }))
    })
    .await
}

pub async fn set_prompt(
    State(site): Shared,
    Path((name, key)): Path<(String, String)>,
    body: Bytes,
) -> Reply {
    let Content { content } = parse(&body)?;
    site.work(move |site| {
        templates::set_prompt(&site.root, &name, &key, &content)?;
        ok(json!({ "ok": true }))
    })
    .await
}
