//! Requests to Gitea or Forgejo, with the token from GITEA_TOKEN.

use std::time::Duration;

use reqwest::header::{AUTHORIZATION, CONTENT_TYPE, HeaderValue, IF_NONE_MATCH};

use super::reply::{NoReply, Reply, Request};
use crate::model::diagnostic::{Diagnostic, Result};
use crate::system::http;

const TIMEOUT: Duration = Duration::from_secs(60);

pub const TOKEN_HELP: &str = "set GITEA_TOKEN to an access token that may write to repositories and issues, \
    and read its user (Settings, Applications)";

pub struct Client {
    client: reqwest::Client,
    /// The address of the front page.
    pub site: String,
    authorization: HeaderValue,
}

impl Client {
    pub fn new(site: String) -> Result<Self> {
        let token = std::env::var("GITEA_TOKEN").unwrap_or_default();
        if token.trim().is_empty() {
            return Err(Diagnostic::error(format!("there is no token for {site}")).help(TOKEN_HELP));
        }
        let mut authorization = HeaderValue::from_str(&format!("token {}", token.trim()))
            .map_err(|error| Diagnostic::caused("GITEA_TOKEN holds no token", error).help(TOKEN_HELP))?;
        authorization.set_sensitive(true);
        let client = http::client().timeout(TIMEOUT).build();
        let client = client.map_err(|error| Diagnostic::caused("cannot set up an HTTP client", error))?;
        Ok(Self { client, site, authorization })
    }

    pub async fn send(&self, request: &Request<'_>) -> Result<Reply, NoReply> {
        let method = request.method.parse().unwrap_or_default();
        let mut outgoing = self
            .client
            .request(method, format!("{}/api/v1/{}", self.site, request.path))
            .header(AUTHORIZATION, &self.authorization);
        if let Some(etag) = &request.etag {
            outgoing = outgoing.header(IF_NONE_MATCH, etag);
        }
        if let Some(body) = request.body {
            outgoing = outgoing.header(CONTENT_TYPE, "application/json").body(body.to_string());
        }
        let response = outgoing.send().await.map_err(no_reply)?;
        let status = response.status().as_u16();
        let headers = response.headers().iter();
        let headers = headers
            .filter_map(|(name, value)| Some((name.to_string(), value.to_str().ok()?.into())))
            .collect();
        Ok(Reply { status, headers, body: response.text().await.map_err(no_reply)? })
    }
}

fn no_reply(error: reqwest::Error) -> NoReply {
    if error.is_builder() {
        return NoReply::Refused(Diagnostic::caused("cannot ask the forge", error).help("check `forge.url`"));
    }
    NoReply::Unreachable(http::deepest_cause(&error))
}
