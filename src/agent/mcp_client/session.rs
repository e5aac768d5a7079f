//! One connection to a server, through rmcp.

use std::collections::BTreeMap;
use std::error::Error;
use std::time::Duration;

use reqwest::header::{HeaderName, HeaderValue};
use rmcp::model::{CallToolRequestParams, CallToolResult};
use rmcp::service::{ClientInitializeError, RunningService};
use rmcp::transport::StreamableHttpClientTransport;
use rmcp::transport::streamable_http_client::StreamableHttpClientTransportConfig;
use rmcp::{RoleClient, ServiceError, ServiceExt};
use serde_json::{Map, Value};

use super::config::{Reach, Server};
use crate::system::process::{Peer, Spec};

const GOODBYE: Duration = Duration::from_secs(2);

/// The first two are worded to follow the server's name.
pub enum Fault {
    /// Worth one more try.
    Unreachable(String),
    /// Another try would only be refused again.
    Denied(String),
    /// The server is well, and this call failed.
    Tool(String),
}

#[derive(Default)]
pub struct Session {
    client: Option<RunningService<RoleClient, ()>>,
    program: Option<Peer>,
}

impl Session {
    pub async fn call(
        &mut self,
        server: &Server,
        tool: &str,
        arguments: Map<String, Value>,
    ) -> Result<String, Fault> {
        let client = match self.client.take() {
            Some(client) => client,
            None => self.connect(server).await?,
        };
        let request = CallToolRequestParams::new(tool.to_owned()).with_arguments(arguments);
        match self.client.insert(client).call_tool(request).await {
            Ok(result) if result.is_error == Some(true) => Err(Fault::Tool(text_of(&result))),
            Ok(result) => Ok(text_of(&result)),
            Err(ServiceError::McpError(error)) => Err(Fault::Tool(error.message.into())),
            Err(ServiceError::TransportSend(error)) => Err(broken(&*error.error)),
            Err(error) => Err(broken(&error)),
        }
    }

    async fn connect(&mut self, server: &Server) -> Result<RunningService<RoleClient, ()>, Fault> {
        let connected = match &server.reach {
            Reach::Stdio { argv, cwd, env, inherited, .. } => {
                let env = inherited.clone().into_iter().chain(env.clone()).collect();
                let sandbox = server.sandbox.clone();
                let spec = Spec { argv: argv.clone(), env, sandbox, ..Spec::shell("", cwd, Duration::MAX) };
                let (program, output, input) = Peer::start(&spec).await.map_err(|error| broken(&error))?;
                self.program = Some(program);
                ().serve((output, input)).await
            }
            Reach::Http { url, headers } => ().serve(http(url, headers)?).await,
        };
        connected.map_err(|error| match error {
            ClientInitializeError::TransportError { error, .. } if self.program.is_none() => {
                broken(&*error.error)
            }
            ClientInitializeError::TransportError { .. } | ClientInitializeError::ConnectionClosed(_) => {
                Fault::Unreachable("ended before it answered".into())
            }
            error => broken(&error),
        })
    }

    /// Gives the end of what its program wrote to standard error.
    pub async fn close(self) -> String {
        if let Some(client) = self.client {
            let _ = tokio::time::timeout(GOODBYE, client.cancel()).await;
        }
        match self.program {
            Some(program) => program.end().await,
            None => String::new(),
        }
    }
}

fn http(
    url: &str,
    headers: &BTreeMap<String, String>,
) -> Result<StreamableHttpClientTransport<reqwest::Client>, Fault> {
    let header = |(name, value): (&String, &String)| {
        let pair = HeaderName::try_from(name).ok().zip(HeaderValue::try_from(value).ok());
        pair.ok_or_else(|| Fault::Denied(format!("has a header that HTTP does not allow: {name}")))
    };
    let headers = headers.iter().map(header).collect::<Result<_, _>>()?;
    let address =
        reqwest::Url::parse(url).map_err(|error| Fault::Denied(format!("has a bad url: {error}")))?;
    // It fails only when the provider is installed already.
    #[expect(deprecated, reason = "ring is what the NATS client uses, and it builds without CMake")]
    let _ = rustls::crypto::ring::default_provider().install_default();
    // A redirect would take the headers, and their secrets, to another host.
    let mut builder = reqwest::Client::builder().redirect(reqwest::redirect::Policy::none());
    if address.scheme() == "http" {
        // Plain HTTP has to work on a machine with no certificates.
        builder = builder.tls_certs_only([]);
    }
    if matches!(address.host_str(), Some("localhost" | "127.0.0.1" | "[::1]")) {
        builder = builder.no_proxy();
    }
    let config = StreamableHttpClientTransportConfig::with_uri(url).custom_headers(headers);
    Ok(StreamableHttpClientTransport::with_client(builder.build().map_err(|error| broken(&error))?, config))
}

/// Tells the deepest cause; the layers above it name rmcp's types and the whole address.
fn broken(error: &(dyn Error + 'static)) -> Fault {
    use rmcp::transport::streamable_http_client::StreamableHttpError as Http;
    let top: &(dyn Error + 'static) = match error.downcast_ref::<Http<reqwest::Error>>() {
        Some(Http::Client(inner)) => inner,
        Some(Http::AuthRequired(_) | Http::InsufficientScope(_)) => return Fault::Denied(DENIED.into()),
        _ => error,
    };
    let cause = std::iter::successors(Some(top), |&error| error.source()).last().unwrap_or(top).to_string();
    if ["HTTP 401", "HTTP 403", "401 Unauthorized", "403 Forbidden"]
        .iter()
        .any(|status| cause.contains(status))
    {
        return Fault::Denied(DENIED.into());
    }
    Fault::Unreachable(format!("cannot be reached: {cause}"))
}

const DENIED: &str = "refused the login; check its `headers`";

fn text_of(result: &CallToolResult) -> String {
    let blocks = serde_json::to_value(&result.content).unwrap_or_default();
    let texts = blocks.as_array().into_iter().flatten();
    let texts: Vec<&str> =
        texts.filter_map(|block| block["text"].as_str().or(block["resource"]["text"].as_str())).collect();
    match &result.structured_content {
        Some(value) if texts.is_empty() => value.to_string(),
        _ => texts.join("\n"),
    }
}
