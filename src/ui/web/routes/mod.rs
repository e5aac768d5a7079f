//! Every route. `docs/http.md` lists them with their bodies.

pub mod apps;
pub mod editor;
pub mod page;
mod posts;
pub mod review;
mod socket;
pub mod templates;

use std::sync::Arc;

use axum::Router;
use axum::extract::DefaultBodyLimit;
use axum::routing::{delete, get, post, put};

use super::assets;
use super::server::ServerState;
use crate::tasks::project::documents;
use crate::ui::actions;

const MAX_BODY: usize = 2 << 20;
const MAX_EDIT: usize = documents::MAX_BYTES as usize;
const MAX_POST: usize = 64 << 10;

pub fn all() -> Router<Arc<ServerState>> {
    let of_flow = Router::new()
        .route("/status", get(apps::status))
        .route("/config", get(apps::config))
        .route("/config/model", put(apps::set_model))
        .route("/db", get(apps::loop_states))
        .route("/loops/{loop}/prompt", get(apps::prompt).put(apps::set_prompt))
        .route("/loops/{loop}/tracker", get(apps::tracker))
        .route("/loops/{loop}/files", get(apps::files))
        .route("/archive", post(apps::archive))
        .route("/archives", get(apps::archives))
        .route("/archives/{timestamp}/files", get(apps::archived_files))
        .route("/archives/{timestamp}/files/{*path}", get(apps::archived_file))
        .route("/start", get(page::start_form).post(page::act::<actions::Start>))
        .route("/stop", post(page::act::<actions::Stop>))
        .route("/agents", post(page::act::<actions::Agents>))
        .route("/add", post(page::act::<actions::Add>))
        .route("/answer", post(page::act::<actions::Answer>))
        .route("/tell", post(page::act::<actions::Tell>))
        .route("/retry", post(page::act::<actions::Retry>))
        .route("/skip", post(page::act::<actions::Skip>))
        .route("/undo", post(page::act::<actions::Undo>))
        .route("/reset-breaker", post(page::act::<actions::ResetBreaker>))
        .route("/item", get(page::item))
        .route("/bodies", get(page::bodies))
        .route("/review", get(review::queue))
        .route("/evidence", get(review::evidence))
        .route("/changes", get(review::changes))
        .route("/diff", get(review::diff))
        .route("/transcript", get(page::transcript))
        .route("/timeline", get(page::timeline))
        .route("/documents", get(editor::documents))
        .route("/document", get(editor::document).put(editor::save).layer(limit(MAX_EDIT)))
        .route("/check", post(editor::check).layer(limit(MAX_EDIT)));
    Router::new()
        .route("/api/context", get(apps::context))
        .route("/api/apps", get(apps::list).post(apps::create))
        .route("/api/apps/{app}", delete(apps::delete))
        .nest("/api/apps/{app}", of_flow)
        .route("/api/templates", get(templates::list).post(templates::create))
        .route("/api/templates/{name}", delete(templates::delete))
        .route("/api/templates/{name}/clone", post(templates::clone))
        .route("/api/templates/{name}/config", get(templates::config))
        .route("/api/templates/{name}/loops/{loop}/prompt", get(templates::prompt).put(templates::set_prompt))
        .route("/api/templates/{name}/loops/{loop}/document", put(editor::save_template))
        .route("/api/templates/{name}/check", post(editor::check_template))
        .route("/api/notifications", get(posts::notifications))
        .route("/api/notification/{id}", delete(posts::dismiss_notification))
        .route("/api/decisions", get(posts::decisions))
        .route("/api/decision/{id}", delete(posts::dismiss_decision))
        .merge(posts_only())
        .route("/health", get(page::health))
        .route("/metrics", get(page::metrics))
        .route("/ws", get(socket::ralphflow))
        .route("/live", get(socket::page))
        .fallback(assets::serve)
        .layer(limit(MAX_BODY))
}

/// What a run serves when there is no dashboard.
pub fn posts_only() -> Router<Arc<ServerState>> {
    Router::new()
        .route("/api/notification", post(posts::notify).layer(limit(MAX_POST)))
        .route("/api/decision", post(posts::decide).layer(limit(MAX_POST)))
}

fn limit(bytes: usize) -> DefaultBodyLimit {
    DefaultBodyLimit::max(bytes)
}
