//! ralphflow's routes for templates.

use axum::body::Bytes;
use axum::extract::{Path, State};
use serde::Deserialize;
use serde_json::json;

use super::apps::{Content, source_is_invalid};
use crate::tasks::project::templates::{self, Definition, Summary};
use crate::ui::web::failure::{Reply, created, ok, parse};
use crate::ui::web::server::Shared;

pub async fn list(State(server): Shared) -> Reply {
    let describe = |Summary { name, built_in, description, loop_count }| {
        let kind = if built_in { "built-in" } else { "custom" };
        json!({ "name": name, "type": kind, "description": description, "loopCount": loop_count })
    };
    server
        .work(move |server| ok(templates::list(&server.root).into_iter().map(describe).collect::<Vec<_>>()))
        .await
}

pub async fn create(State(server): Shared, body: Bytes) -> Reply {
    let definition: Definition = parse(&body)?;
    server.work(move |server| {
        templates::create(&server.root, &definition)?;
        let name = definition.name;
        created(
            json!({ "ok": true, "templateName": name, "message": format!("Created the template {name}") }),
        )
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

pub async fn clone(State(server): Shared, Path(source): Path<String>, body: Bytes) -> Reply {
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Copy {
        new_name: String,
    }
    let Copy { new_name: name } = parse(&body)?;
    server
        .work(move |server| {
            templates::clone(&server.root, &source, &name).map_err(source_is_invalid)?;
            let message = format!("Copied {source} to {name}");
            created(json!({ "ok": true, "source": source, "templateName": name, "message": message }))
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
            ok(json!({ "path": path, "content": content }))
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
