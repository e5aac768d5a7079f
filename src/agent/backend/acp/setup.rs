//! The requests that come before the prompt: the session, its mode and its model.

use std::path::Path;

use serde_json::{Map, Value, json};

use super::messages::OpenSession;
use crate::agent::backend::fact::{list, text};
use crate::model::flow::{Agent, Permissions, Preset};
use crate::model::item::Session;
use crate::model::json_rpc;

pub const VERSION: u16 = 1;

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

pub fn greeting() -> Outgoing {
    let params = json!({
        "protocolVersion": VERSION,
        "clientCapabilities": { "fs": { "readTextFile": false, "writeTextFile": false }, "terminal": false },
        "clientInfo": json_rpc::implementation(),
    });
    Outgoing { method: "initialize", params, topic: Topic::Greeting }
}

/// Also gives the names of the servers that this agent cannot reach.
pub fn session(request: &AcpRequest, capabilities: &Value) -> (Outgoing, Vec<String>) {
    let mut servers = Vec::new();
    let mut left_out = Vec::new();
    for (name, written) in request.servers() {
        let server = server(name, written);
        match server["type"].as_str() {
            Some(kind) if capabilities["mcpCapabilities"][kind] != true => left_out.push(name.clone()),
            _ => servers.push(server),
        }
    }
    let mut params = json!({ "cwd": request.cwd.to_string_lossy(), "mcpServers": servers });
    // Unlike loading, resuming does not replay the conversation.
    let can_resume = capabilities["sessionCapabilities"]["resume"].is_object();
    let opening = match request.resume {
        Some(session) if can_resume || capabilities["loadSession"] == true => {
            params["sessionId"] = session.id.clone().into();
            let method = if can_resume { "session/resume" } else { "session/load" };
            Outgoing { method, params, topic: Topic::OldSession(session.id.clone()) }
        }
        _ => Outgoing { method: "session/new", params, topic: Topic::NewSession },
    };
    (opening, left_out)
}

fn server(name: &str, written: &Value) -> Value {
    let pairs = |key: &str| -> Vec<Value> {
        let pairs = written[key].as_object().into_iter().flatten();
        pairs.map(|(name, value)| json!({ "name": name, "value": text(value) })).collect()
    };
    match written["url"].as_str() {
        Some(url) => {
            let kind = if written["type"] == "sse" { "sse" } else { "http" };
            json!({ "type": kind, "name": name, "url": url, "headers": pairs("headers") })
        }
        None => json!({
            "name": name, "command": written["command"], "args": list(&written["args"]), "env": pairs("env"),
        }),
    }
}

/// Ralph decides what is permitted, so the agent must be in a mode in which it asks.
pub fn mode(request: &AcpRequest, session: &OpenSession) -> Option<Outgoing> {
    let preset = request.preset;
    let wanted = match request.agent.permissions {
        Permissions::Read => preset.reading_mode.or(preset.asking_mode)?,
        Permissions::Edit | Permissions::Full => preset.asking_mode?,
    };
    let is_offered = list(&session.modes["availableModes"]).iter().any(|mode| mode["id"] == wanted);
    if !is_offered || session.modes["currentModeId"] == wanted {
        return None;
    }
    Some(Outgoing {
        method: "session/set_mode",
        params: json!({ "sessionId": session.session_id, "modeId": wanted }),
        topic: Topic::Setting(format!("it refused the mode `{wanted}`")),
    })
}

pub fn model(request: &AcpRequest, session: &OpenSession) -> Option<Outgoing> {
    let wanted = request.model?;
    if request.preset.model_flag.is_some() {
        return None;
    }
    let refusal = format!("it refused the model `{wanted}`");
    let is_model = |option: &&Value| option["category"] == "model" && option["type"] == "select";
    let Some(option) = list(&session.config_options).iter().find(is_model) else {
        // How a model was chosen before the protocol had options.
        let params = json!({ "sessionId": session.session_id, "modelId": wanted });
        return Some(Outgoing { method: "session/set_model", params, topic: Topic::Setting(refusal) });
    };
    let choices = choices(option);
    let by_value = choices.iter().find(|choice| choice["value"] == wanted);
    let chosen = by_value.or_else(|| choices.iter().find(|choice| choice["name"] == wanted));
    // An agent may take more names than it lists.
    let value = chosen.and_then(|choice| choice["value"].as_str()).unwrap_or(wanted);
    if option["currentValue"] == value {
        return None;
    }
    let offered: Vec<String> = choices.iter().take(12).map(|choice| text(&choice["value"])).collect();
    Some(Outgoing {
        method: "session/set_config_option",
        params: json!({ "sessionId": session.session_id, "configId": option["id"], "value": value }),
        topic: Topic::Setting(format!("{refusal} (it offers {})", offered.join(", "))),
    })
}

/// An option lists its choices, or groups of them.
fn choices(option: &Value) -> Vec<&Value> {
    let mut choices = Vec::new();
    for entry in list(&option["options"]) {
        match entry["options"].as_array() {
            Some(group) => choices.extend(group),
            None => choices.push(entry),
        }
    }
    choices
}
