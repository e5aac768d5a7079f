//! The parts of an agent's messages that the conversation cannot go on without. Agents differ in
//! all the rest, so that is read from plain JSON, and passed over where it has another shape.

use serde::Deserialize;
use serde_json::Value;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Greeting {
    pub protocol_version: u16,
    #[serde(default)]
    pub agent_capabilities: Value,
    #[serde(default, rename = "_meta")]
    pub meta: Value,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct OpenSession {
    pub session_id: String,
    #[serde(default)]
    pub modes: Value,
    #[serde(default)]
    pub config_options: Value,
    #[serde(default, rename = "_meta")]
    pub meta: Value,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct PermissionRequest {
    pub tool_call: Value,
    pub options: Vec<PermissionOption>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct PermissionOption {
    pub option_id: String,
    pub kind: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct TurnEnd {
    pub stop_reason: StopReason,
    #[serde(default)]
    pub usage: Value,
}

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum StopReason {
    EndTurn,
    Cancelled,
    MaxTokens,
    MaxTurnRequests,
    Refusal,
}

#[derive(Clone, Copy, Debug, Default, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ToolKind {
    Read,
    Edit,
    Delete,
    Move,
    Search,
    Execute,
    Think,
    Fetch,
    SwitchMode,
    #[default]
    #[serde(other)]
    Other,
}
