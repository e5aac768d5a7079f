//! The page for a person who may not use the dashboard. It stands alone, since the styles are refused too.

use axum::http::{HeaderMap, StatusCode, header};
use axum::response::{Html, IntoResponse, Response};

const FRAME: &str = include_str!("turned_away.html");
const POLICY: &str = "default-src 'none'; style-src 'unsafe-inline'; img-src data:; base-uri 'none'; \
    form-action 'self'; frame-ancestors 'none'";

const NO_TOKEN: &str = r#"<h1>This dashboard needs its token</h1>
<p>Open the whole address that was printed when the dashboard started, or paste the token from its end here.
If the dashboard has been started again, it may have a new one.</p>
<form action="/">
<input name="token" type="password" aria-label="Token" placeholder="Token" required autofocus />
<button>Open</button>
</form>"#;

const WRONG_ADDRESS: &str = "<h1>The dashboard does not answer at this address</h1>
<p>Open the address that was printed when it started. To reach it by another name, such as a proxy's,
start it with <code>ralph dashboard --allow-host NAME</code>.</p>";

/// Browsers ask for HTML by name when they open an address. Scripts do not.
pub fn is_wanted(headers: &HeaderMap) -> bool {
    let accepted = headers.get(header::ACCEPT).and_then(|value| value.to_str().ok());
    accepted.is_some_and(|kinds| kinds.contains("text/html"))
}

/// Nothing of the request goes into it.
pub fn page(status: StatusCode) -> Response {
    let reason = if status == StatusCode::UNAUTHORIZED { NO_TOKEN } else { WRONG_ADDRESS };
    let policy = [(header::CONTENT_SECURITY_POLICY, POLICY)];
    (status, policy, Html(FRAME.replace("<!-- reason -->", reason))).into_response()
}
