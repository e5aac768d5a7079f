//! ralphflow's routes for decisions and notifications.

use axum::body::Bytes;
use axum::extract::{Path, Query, State};
use chrono::{SecondsFormat, Utc};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::model::item::Key;
use crate::model::text;
use crate::tasks::board::Board;
use crate::tasks::store::runs::{self, RunRequest};
use crate::ui::web::failure::{Failure, Reply, ok, parse};
use crate::ui::web::posts::{Decision, Notice, Post, PostKind, Posts};
use crate::ui::web::random::random_id;
use crate::ui::web::server::{ServerState, Shared};

#[derive(Deserialize)]
pub struct PostOrigin {
    app: Option<String>,
    r#loop: Option<String>,
}

#[derive(Deserialize)]
struct PostedDecision {
    item: String,
    decision: String,
    agent: Option<String>,
    reasoning: Option<String>,
}

fn or_unknown(name: &Option<String>) -> &str {
    name.as_deref().filter(|name| !name.is_empty()).unwrap_or("unknown")
}

impl PostOrigin {
    fn post(&self) -> Result<Post, Failure> {
        Ok(Post {
            id: random_id()?,
            timestamp: Utc::now().to_rfc3339_opts(SecondsFormat::Millis, true),
            app: or_unknown(&self.app).into(),
            r#loop: or_unknown(&self.r#loop).into(),
        })
    }

    /// An id that the loop does not have, such as `DOCUMENT`, stands for the loop as a whole.
    fn subject(&self, board: Option<&Board>, item: &str) -> Key {
        let loop_key = or_unknown(&self.r#loop);
        let resolve =
            |board: &Board| board.resolve(&format!("{loop_key}/{item}")).or(board.resolve(item)).ok();
        board.and_then(resolve).unwrap_or_else(|| Key::whole_loop(loop_key))
    }
}

fn record(server: &ServerState, kind: PostKind, post: Value) -> Reply {
    Posts::add(&server.root, kind, post.clone())?;
    server.hub.announce(ok(post))
}

pub async fn notify(State(server): Shared, Query(sender): Query<PostOrigin>, body: Bytes) -> Reply {
    let payload = parse(&body).unwrap_or_else(|_| json!({}));
    let notice = Notice { post: sender.post()?, payload };
    server.work(move |server| record(server, PostKind::Notification, json!(notice))).await
}

pub async fn decide(State(server): Shared, Query(sender): Query<PostOrigin>, body: Bytes) -> Reply {
    let PostedDecision { item, decision, agent, reasoning } = parse(&body)?;
    if item.is_empty() || decision.is_empty() {
        return Err(Failure::invalid("a decision needs an `item` and a `decision`"));
    }
    server
        .work(move |server| {
            let (agent, reasoning) = (or_unknown(&agent), reasoning.unwrap_or_default());
            let addressee = server.hub.with(or_unknown(&sender.app), |flow| {
                let key = sender.subject(flow.board.as_ref(), &item);
                let run = flow.runs.live().rev().find(|view| view.loops.contains(&key.loop_key));
                Ok(run.map(|view| (flow.project.state.clone(), view.run.clone(), key)))
            });
            // The run puts it in its journal, and so in its report.
            if let Ok(Some((state, run, item))) = addressee {
                let text = text::join([&decision, &reasoning], ": ");
                runs::ask(&state, &run, &RunRequest::Decision { item, agent: agent.into(), text })?;
            }
            let made = Decision { post: sender.post()?, item, agent: agent.into(), decision, reasoning };
            record(server, PostKind::Decision, json!(made))
        })
        .await
}

pub async fn notifications(State(server): Shared) -> Reply {
    server.work(|server| ok(Posts::load(&server.root)?.list(PostKind::Notification))).await
}

pub async fn decisions(State(server): Shared) -> Reply {
    server.work(|server| ok(Posts::load(&server.root)?.list(PostKind::Decision))).await
}

pub async fn dismiss_notification(State(server): Shared, Path(id): Path<String>) -> Reply {
    server.work(move |server| dismiss(server, PostKind::Notification, &id)).await
}

pub async fn dismiss_decision(State(server): Shared, Path(id): Path<String>) -> Reply {
    server.work(move |server| dismiss(server, PostKind::Decision, &id)).await
}

fn dismiss(server: &ServerState, kind: PostKind, id: &str) -> Reply {
    if !Posts::dismiss(&server.root, kind, id)? {
        return Err(Failure::missing(format!("nothing has the id {id}")));
    }
    server.hub.announce(ok(json!({ "ok": true })))
}
