//! Replies in JSON. Every failure is `{"error": "..."}`.

use axum::Json;
use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::json;

use crate::model::diagnostic::Diagnostic;
use crate::tasks::project::{Project, Refusal, RefusalKind};

pub type Reply = Result<Response, Failure>;

#[derive(Debug, PartialEq)]
pub struct Failure {
    pub status: StatusCode,
    message: String,
}

impl Failure {
    pub fn new(status: StatusCode, message: impl ToString) -> Self {
        Self { status, message: message.to_string() }
    }

    pub fn invalid(message: impl ToString) -> Self {
        Self::new(StatusCode::BAD_REQUEST, message)
    }

    pub fn missing(message: impl ToString) -> Self {
        Self::new(StatusCode::NOT_FOUND, message)
    }

    /// The request is sound, but the flow's files are not.
    pub fn unreadable(message: impl ToString) -> Self {
        Self::new(StatusCode::UNPROCESSABLE_ENTITY, message)
    }
}

impl From<Diagnostic> for Failure {
    fn from(problem: Diagnostic) -> Self {
        Self::new(StatusCode::INTERNAL_SERVER_ERROR, problem)
    }
}

impl From<Refusal> for Failure {
    fn from(refusal: Refusal) -> Self {
        let status = match refusal.kind {
            RefusalKind::Invalid => StatusCode::BAD_REQUEST,
            RefusalKind::Forbidden => StatusCode::FORBIDDEN,
            RefusalKind::Missing => StatusCode::NOT_FOUND,
            RefusalKind::Exists | RefusalKind::Busy => StatusCode::CONFLICT,
            RefusalKind::Broken => StatusCode::INTERNAL_SERVER_ERROR,
        };
        Self::new(status, refusal.problem)
    }
}

impl IntoResponse for Failure {
    fn into_response(self) -> Response {
        (self.status, Json(json!({ "error": self.message }))).into_response()
    }
}

pub fn refuse_if_broken(project: &Project) -> Result<(), Failure> {
    project.load_error().map_or(Ok(()), |problem| Err(Failure::unreadable(problem)))
}

pub fn ok(body: impl Serialize) -> Reply {
    Ok(Json(body).into_response())
}

pub fn created(body: impl Serialize) -> Reply {
    Ok((StatusCode::CREATED, Json(body)).into_response())
}

/// Reads a body whatever its `Content-Type`, as `curl -d` sends it. An empty one is `{}`.
pub fn parse<T: DeserializeOwned>(body: &[u8]) -> Result<T, Failure> {
    let body = body.strip_prefix("\u{feff}".as_bytes()).unwrap_or(body);
    serde_json::from_slice(if body.trim_ascii().is_empty() { b"{}" } else { body })
        .map_err(|error| Failure::invalid(format!("the body is not the JSON that this route takes: {error}")))
}

/// Gives axum's own refusals, which are plain text, the shape of ours.
pub async fn as_json(response: Response) -> Response {
    let status = response.status();
    let is_json = response.headers().get(header::CONTENT_TYPE).is_some_and(|kind| kind == "application/json");
    if is_json || !status.is_client_error() {
        return response;
    }
    let said = axum::body::to_bytes(response.into_body(), 4096).await.unwrap_or_default();
    let said = String::from_utf8_lossy(&said);
    let message = if said.is_empty() { status.canonical_reason().unwrap_or_default() } else { &said };
    Failure::new(status, message).into_response()
}
