//! A server at a URL: each message is posted, and what follows it comes back as JSON or as events.

use std::collections::{BTreeMap, VecDeque};
use std::time::Duration;

use futures_util::StreamExt;
use reqwest::header::{ACCEPT, CONTENT_TYPE, HeaderMap, HeaderName, HeaderValue};
use reqwest::{Body, Client, Method, RequestBuilder, StatusCode, Url};
use serde_json::Value;
use sse_stream::SseStream;

use super::fault::Fault;

const SESSION_ID: &str = "mcp-session-id";
const EVENTS: &str = "text/event-stream";
const GOODBYE: Duration = Duration::from_secs(2);

pub struct Http {
    client: Client,
    url: Url,
    /// The user's, and those that the session has added.
    headers: HeaderMap,
    received: VecDeque<Value>,
    events: Option<SseStream<Body>>,
    /// A server may end a stream early, and have us ask for the rest after a pause.
    last_event: Option<String>,
    pause: Duration,
}

impl Http {
    pub fn new(url: &str, written: &BTreeMap<String, String>) -> Result<Self, Fault> {
        let mut headers = HeaderMap::new();
        for (name, value) in written {
            let (Ok(name), Ok(value)) = (HeaderName::try_from(name), HeaderValue::try_from(value)) else {
                return Err(Fault::Denied(format!("has a header that HTTP does not allow: {name}")));
            };
            headers.insert(name, value);
        }
        let url = Url::parse(url).map_err(|error| Fault::Denied(format!("has a bad url: {error}")))?;
        // A redirect would take the headers, and their secrets, to another host.
        let mut builder = crate::system::http::client().redirect(reqwest::redirect::Policy::none());
        if url.scheme() == "http" {
            // Plain HTTP has to work on a machine with no certificates.
            builder = builder.tls_certs_only([]);
        }
        if matches!(url.host_str(), Some("localhost" | "127.0.0.1" | "[::1]")) {
            builder = builder.no_proxy();
        }
        Ok(Self {
            client: builder.build().map_err(Fault::broken)?,
            url,
            headers,
            received: VecDeque::new(),
            events: None,
            last_event: None,
            pause: Duration::from_secs(1),
        })
    }

    /// Every request after the greeting names the version that was agreed.
    pub fn set_version(&mut self, version: &str) {
        if let Ok(version) = HeaderValue::try_from(version) {
            self.headers.insert("mcp-protocol-version", version);
        }
    }

    pub async fn send(&mut self, message: String) -> Result<(), Fault> {
        let request = self.request(Method::POST).header(CONTENT_TYPE, "application/json").body(message);
        self.exchange(request).await
    }

    pub async fn receive(&mut self) -> Result<Value, Fault> {
        loop {
            if let Some(message) = self.received.pop_front() {
                return Ok(message);
            }
            match self.events.as_mut().ok_or_else(Fault::ended)?.next().await {
                Some(Ok(event)) => {
                    if event.id.is_some() {
                        self.last_event = event.id;
                    }
                    self.pause = event.retry.map_or(self.pause, Duration::from_millis);
                    self.received.extend(event.data.and_then(|data| serde_json::from_str(&data).ok()));
                }
                _ => self.resume().await?,
            }
        }
    }

    pub async fn close(self) {
        if self.headers.contains_key(SESSION_ID) {
            // A server need not let us end the session.
            let _ = self.request(Method::DELETE).timeout(GOODBYE).send().await;
        }
    }

    async fn resume(&mut self) -> Result<(), Fault> {
        self.events = None;
        let last_event = self.last_event.clone().ok_or_else(Fault::ended)?;
        tokio::time::sleep(self.pause).await;
        self.exchange(self.request(Method::GET).header("last-event-id", &last_event)).await?;
        self.last_event = Some(last_event);
        Ok(())
    }

    fn request(&self, method: Method) -> RequestBuilder {
        let request = self.client.request(method, self.url.clone()).headers(self.headers.clone());
        request.header(ACCEPT, format!("application/json, {EVENTS}"))
    }

    async fn exchange(&mut self, request: RequestBuilder) -> Result<(), Fault> {
        let response = request.send().await.map_err(Fault::broken)?;
        let status = response.status();
        if matches!(status, StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN) {
            return Err(Fault::Denied("refused the login; check its `headers`".into()));
        }
        if !status.is_success() {
            let body = response.text().await.unwrap_or_default();
            return Err(Fault::Unreachable(format!("answered HTTP {status}: {:.200}", body.trim())));
        }
        if let Some(session) = response.headers().get(SESSION_ID) {
            self.headers.insert(SESSION_ID, session.clone());
        }
        let kind = response.headers().get(CONTENT_TYPE);
        if kind.is_some_and(|kind| kind.as_bytes().starts_with(EVENTS.as_bytes())) {
            self.events = Some(SseStream::new(response.into()));
            self.last_event = None;
        } else {
            let body = response.bytes().await.map_err(Fault::broken)?;
            self.received.extend(serde_json::from_slice(&body).ok());
        }
        Ok(())
    }
}
