//! The page's files, built into the binary.

use axum::http::{Method, Uri, header};
use axum::response::IntoResponse;
use include_dir::{Dir, include_dir};

use super::failure::{Failure, Reply};

static PAGE: Dir = include_dir!("$CARGO_MANIFEST_DIR/src/ui/web/page");

pub async fn serve(method: Method, uri: Uri) -> Reply {
    let name =
        Some(uri.path().trim_start_matches('/')).filter(|name| !name.is_empty()).unwrap_or("index.html");
    let kind = match name.rsplit('.').next() {
        Some("html") => Some("text/html; charset=utf-8"),
        Some("js") => Some("text/javascript; charset=utf-8"),
        Some("css") => Some("text/css; charset=utf-8"),
        Some("svg") => Some("image/svg+xml"),
        _ => None,
    };
    match kind.zip(PAGE.get_file(name)).filter(|_| method == Method::GET || method == Method::HEAD) {
        Some((kind, file)) => Ok(([(header::CONTENT_TYPE, kind)], file.contents()).into_response()),
        None => Err(Failure::missing(format!("there is no route {method} {}", uri.path()))),
    }
}
