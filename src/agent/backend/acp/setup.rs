//! The requests that come before the prompt: the session, its mode and its model.

use std::path::Path;

use agent_client_protocol_schema::ProtocolVersion;
use agent_client_protocol_schema::v1::{
    AGENT_METHOD_NAMES as METHODS, AgentCapabilities, EnvVariable, HttpHeader, Implementation,
    InitializeRequest, LoadSessionRequest, McpServer, McpServerHttp, McpServerSse, McpServerStdio,
    NewSessionRequest, NewSessionResponse, ResumeSessionRequest, SessionConfigKind,
    SessionConfigOptionCategory, SessionConfigSelectOption, SessionConfigSelectOptions, SessionConfigValueId,
    SetSessionConfigOptionRequest, SetSessionModeRequest,
};
use serde::Serialize;
use serde_json::{Map, Value, json};

use crate::agent::backend::fact::{list, text};
use crate::model::flow::{Agent, Permissions, Preset};
use crate::model::item::Session;

/// All that decides what is said to the agent.
#[derive(Clone, Copy, Debug)]
pub struct AcpRequest<'a> {
    pub agent: &'a Agent,
    pub preset: &'static Preset,
    pub model: Option<&'a str>,
    pub prompt: &'a str,
    /// Absolute.
    pub cwd: &'a Path,
    /// Another path at which the sandbox shows the agent its workspace.
    pub checkout: Option<&'a Path>,
    pub gate: Option<&'a str>,
    pub resume: Option<&'a Session>,
    /// By name: `{command, args, env}` or `{url, headers}`.
    pub mcp: Option<&'a Map<String, Value>>,
}

impl AcpRequest<'_> {
    pub(super) fn servers(&self) -> impl Iterator<Item = (&String, &Value)> {
        self.mcp.into_iter().flatten()
    }
}

/// A request of ours, and what its answer will be about.
pub struct Outgoing {
    pub method: &'static str,
    pub params: Value,
    pub topic: Topic,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Topic {
    Greeting,
    NewSession,
    OldSession(String),
    /// With what to say if it is refused.
    Setting(String),
    Prompt,
}

impl Outgoing {
    pub fn new(method: &'static str, params: impl Serialize, topic: Topic) -> Self {
        // Only a folder whose name is not UTF-8 fails here, and the agent then refuses the request.
        Self { method, params: serde_json::to_value(params).unwrap_or_default(), topic }
    }
}

pub fn greeting() -> Outgoing {
    let us = Implementation::new("ralph", env!("CARGO_PKG_VERSION"));
    let params = InitializeRequest::new(ProtocolVersion::V1).client_info(us);
    Outgoing::new(METHODS.initialize, params, Topic::Greeting)
}

/// Also gives the names of the servers that this agent cannot reach.
pub fn session(request: &AcpRequest, can: &AgentCapabilities) -> (Outgoing, Vec<String>) {
    let mut servers = Vec::new();
    let mut left_out = Vec::new();
    for (name, written) in request.servers() {
        match server(name, written) {
            McpServer::Http(_) if !can.mcp_capabilities.http => left_out.push(name.clone()),
            McpServer::Sse(_) if !can.mcp_capabilities.sse => left_out.push(name.clone()),
            server => servers.push(server),
        }
    }
    let opening = match request.resume.map(|session| session.id.clone()) {
        // Unlike loading, this does not replay the conversation.
        Some(id) if can.session_capabilities.resume.is_some() => {
            let params = ResumeSessionRequest::new(id.clone(), request.cwd).mcp_servers(servers);
            Outgoing::new(METHODS.session_resume, params, Topic::OldSession(id))
        }
        Some(id) if can.load_session => {
            let params = LoadSessionRequest::new(id.clone(), request.cwd).mcp_servers(servers);
            Outgoing::new(METHODS.session_load, params, Topic::OldSession(id))
        }
        _ => {
            let params = NewSessionRequest::new(request.cwd).mcp_servers(servers);
            Outgoing::new(METHODS.session_new, params, Topic::NewSession)
        }
    };
    (opening, left_out)
}

fn server(name: &str, written: &Value) -> McpServer {
    let pairs = |key: &str| written[key].as_object().into_iter().flatten();
    let headers = || pairs("headers").map(|(name, value)| HttpHeader::new(name, text(value))).collect();
    match written["url"].as_str() {
        Some(url) if written["type"] == "sse" => {
            McpServer::Sse(McpServerSse::new(name, url).headers(headers()))
        }
        Some(url) => McpServer::Http(McpServerHttp::new(name, url).headers(headers())),
        None => McpServer::Stdio(
            McpServerStdio::new(name, text(&written["command"]))
                .args(list(&written["args"]).iter().map(text).collect())
                .env(pairs("env").map(|(name, value)| EnvVariable::new(name, text(value))).collect()),
        ),
    }
}

/// Ralph decides what is permitted, so the agent must be in a mode in which it asks.
pub fn mode(request: &AcpRequest, session: &NewSessionResponse) -> Option<Outgoing> {
    let preset = request.preset;
    let wanted = match request.agent.permissions {
        Permissions::Read => preset.reading_mode.or(preset.asking_mode)?,
        Permissions::Edit | Permissions::Full => preset.asking_mode?,
    };
    let modes = session.modes.as_ref()?;
    let mode = modes.available_modes.iter().find(|mode| *mode.id.0 == *wanted)?;
    let params = SetSessionModeRequest::new(session.session_id.clone(), mode.id.clone());
    let topic = Topic::Setting(format!("it refused the mode `{wanted}`"));
    (modes.current_mode_id != mode.id).then(|| Outgoing::new(METHODS.session_set_mode, params, topic))
}

pub fn model(request: &AcpRequest, session: &NewSessionResponse) -> Option<Outgoing> {
    let wanted = request.model?;
    if request.preset.model_flag.is_some() {
        return None;
    }
    let refusal = format!("it refused the model `{wanted}`");
    let is_model = Some(SessionConfigOptionCategory::Model);
    let option = session.config_options.iter().flatten().find(|option| option.category == is_model);
    let Some((id, SessionConfigKind::Select(select))) = option.map(|option| (&option.id, &option.kind))
    else {
        // How a model was chosen before the protocol had options.
        let params = json!({ "sessionId": session.session_id, "modelId": wanted });
        return Some(Outgoing::new("session/set_model", params, Topic::Setting(refusal)));
    };
    let choices: Vec<&SessionConfigSelectOption> = match &select.options {
        SessionConfigSelectOptions::Ungrouped(choices) => choices.iter().collect(),
        SessionConfigSelectOptions::Grouped(groups) => {
            groups.iter().flat_map(|group| &group.options).collect()
        }
        _ => Vec::new(),
    };
    let by_value = choices.iter().find(|choice| *choice.value.0 == *wanted);
    let chosen = by_value.or_else(|| choices.iter().find(|choice| choice.name == wanted));
    // An agent may take more names than it lists.
    let value = chosen.map_or_else(|| SessionConfigValueId::new(wanted), |choice| choice.value.clone());
    if value == select.current_value {
        return None;
    }
    let offered: Vec<&str> = choices.iter().take(12).map(|choice| &*choice.value.0).collect();
    let topic = Topic::Setting(format!("{refusal} (it offers {})", offered.join(", ")));
    let params = SetSessionConfigOptionRequest::new(session.session_id.clone(), id.clone(), value);
    Some(Outgoing::new(METHODS.session_set_config_option, params, topic))
}
