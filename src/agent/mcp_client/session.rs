//! One connection to a server: the greeting, and calls of its tools.

use std::time::Duration;

use serde_json::{Map, Value, json};

use super::config::{Reach, Server};
use super::fault::Fault;
use super::http::Http;
use super::stdio::Stdio;
use crate::model::json_rpc::{self, Message, RpcError};
use crate::system::process::Spec;

/// A server may answer with an older one. Tools are called alike in all of them.
const VERSION: &str = "2025-11-25";

enum Transport {
    Stdio(Box<Stdio>),
    Http(Box<Http>),
}

#[derive(Default)]
pub struct Session {
    transport: Option<Transport>,
    last_id: u64,
}

impl Session {
    pub async fn call(
        &mut self,
        server: &Server,
        tool: &str,
        arguments: Map<String, Value>,
    ) -> Result<String, Fault> {
        if self.transport.is_none() {
            self.transport = Some(Transport::open(server).await?);
            self.greet().await?;
        }
        match self.ask("tools/call", json!({ "name": tool, "arguments": arguments })).await? {
            Ok(result) if result["isError"] == true => Err(Fault::Tool(text_of(&result))),
            Ok(result) => Ok(text_of(&result)),
            Err(error) => Err(Fault::Tool(error.message)),
        }
    }

    /// Gives the end of what its program wrote to standard error.
    pub async fn close(self) -> String {
        match self.transport {
            Some(Transport::Stdio(stdio)) => return stdio.close().await,
            Some(Transport::Http(http)) => http.close().await,
            None => {}
        }
        String::new()
    }

    async fn greet(&mut self) -> Result<(), Fault> {
        let us = json_rpc::implementation();
        let params = json!({ "protocolVersion": VERSION, "capabilities": {}, "clientInfo": us });
        let answer = self.ask("initialize", params).await?;
        let answer = answer.map_err(|error| Fault::Unreachable(format!("refused us: {}", error.message)))?;
        let transport = self.transport.as_mut().ok_or_else(Fault::ended)?;
        if let Transport::Http(http) = transport {
            http.set_version(answer["protocolVersion"].as_str().unwrap_or(VERSION));
        }
        let method = "notifications/initialized".into();
        transport.send(Message::Notification { method, params: json!({}) }).await
    }

    /// Sends a request and waits for its answer. Meanwhile the server may ask things of us.
    async fn ask(&mut self, method: &str, params: Value) -> Result<Result<Value, RpcError>, Fault> {
        let transport = self.transport.as_mut().ok_or_else(Fault::ended)?;
        self.last_id += 1;
        transport.send(Message::Request { id: self.last_id.into(), method: method.into(), params }).await?;
        loop {
            match Message::read(transport.receive().await?) {
                Ok(Message::Answer { id, outcome }) if self.last_id == number_in(&id) => return Ok(outcome),
                // A server that cannot read a request answers without its id.
                Ok(Message::Answer { id: Value::Null, outcome: Err(error) }) => return Ok(Err(error)),
                Ok(Message::Request { id, method, .. }) => {
                    let outcome = match method.as_str() {
                        "ping" => Ok(json!({})),
                        "roots/list" => Ok(json!({ "roots": [] })),
                        _ => Err(RpcError::method_not_found()),
                    };
                    transport.send(Message::Answer { id, outcome }).await?;
                }
                _ => {}
            }
        }
    }
}

impl Transport {
    async fn open(server: &Server) -> Result<Self, Fault> {
        match &server.reach {
            Reach::Stdio { argv, cwd, env, inherited, .. } => {
                let env = inherited.clone().into_iter().chain(env.clone()).collect();
                let sandbox = server.sandbox.clone();
                let spec = Spec { argv: argv.clone(), env, sandbox, ..Spec::shell("", cwd, Duration::MAX) };
                Ok(Self::Stdio(Box::new(Stdio::start(&spec).await?)))
            }
            Reach::Http { url, headers } => Ok(Self::Http(Box::new(Http::new(url, headers)?))),
        }
    }

    async fn send(&mut self, message: Message) -> Result<(), Fault> {
        match self {
            Self::Stdio(stdio) => stdio.send(message.to_line()).await,
            Self::Http(http) => http.send(message.to_line()).await,
        }
    }

    async fn receive(&mut self) -> Result<Value, Fault> {
        match self {
            Self::Stdio(stdio) => stdio.receive().await,
            Self::Http(http) => http.receive().await,
        }
    }
}

/// Some servers give a number back as text. Ours start at 1.
fn number_in(id: &Value) -> u64 {
    id.as_u64().or_else(|| id.as_str()?.parse().ok()).unwrap_or(0)
}

fn text_of(result: &Value) -> String {
    let blocks = result["content"].as_array().into_iter().flatten();
    let texts: Vec<&str> =
        blocks.filter_map(|block| block["text"].as_str().or(block["resource"]["text"].as_str())).collect();
    match result.get("structuredContent") {
        Some(value) if texts.is_empty() => value.to_string(),
        _ => texts.join("\n"),
    }
}
