//! Claude Code: `claude -p --output-format stream-json`.

use chrono::DateTime;
use serde_json::{Map, Value, json};

use super::fact::{Background, Fact, TurnEnding, action, called, list, session, text};
use super::request::{CliRequest, Invocation};
use super::trouble::{Trouble, TroubleKind};
use super::{allow, usage};
use crate::model::flow::Permissions;
use crate::model::item::Usage;

pub fn invoke(call: &mut Invocation, request: &CliRequest) {
    if request.interactive.is_none() {
        call.add(["-p", "--output-format", "stream-json", "--verbose"]);
    }
    call.option("--model", request.model);
    call.option("--resume", request.resume);
    let mut tools = permit(call, request);
    if request.mcp.is_some() {
        let servers: Map<_, _> =
            request.servers().map(|(name, server)| (name.clone(), typed(server))).collect();
        call.mcp_config = Some(json!({ "mcpServers": servers }).to_string());
        call.option("--mcp-config", [request.mcp_file.to_string_lossy()]);
        tools.extend(request.servers().map(|(name, _)| format!("mcp__{name}")));
    }
    if !tools.is_empty() {
        call.add(["--allowedTools"]);
        call.add(tools);
    }
    call.add(&request.agent.args);
    // Without the dashes, a flag that takes a list would swallow the prompt.
    call.option("--", request.interactive);
}

/// Sets the mode, and returns the tools to allow besides.
fn permit(call: &mut Invocation, request: &CliRequest) -> Vec<String> {
    let (mode, usual) = match request.agent.permissions {
        Permissions::Read => ("dontAsk", Vec::new()),
        Permissions::Edit => (
            "acceptEdits",
            allow::commands(request.gate).iter().map(|start| format!("Bash({start} *)")).collect(),
        ),
        // claude refuses to skip permissions for root, so every tool that asks is allowed by name.
        Permissions::Full if request.is_root => (
            "acceptEdits",
            ["Bash", "Read", "Edit", "Write", "WebFetch", "WebSearch"].map(String::from).into(),
        ),
        Permissions::Full => {
            call.add(["--dangerously-skip-permissions"]);
            return request.agent.allowed_tools.clone();
        }
    };
    if !request.user_sets(&["--permission-mode", "--dangerously-skip-permissions"]) {
        call.add(["--permission-mode", mode]);
    }
    allow::tools(request, || usual)
}

/// claude and copilot want to be told that a server with a URL speaks HTTP.
pub fn typed(server: &Value) -> Value {
    let mut server = server.clone();
    if server["url"].is_string() && server["type"].is_null() {
        server["type"] = "http".into();
    }
    server
}

/// A wrapper or a stand-in may leave out the type.
pub fn is_result(event: &Value) -> bool {
    event["type"] == "result" || (event["type"].is_null() && event["result"].is_string())
}

pub fn facts(event: &Value) -> Vec<Fact> {
    let mut facts = Vec::from_iter(session(&event["session_id"]));
    match (event["type"].as_str(), event["subtype"].as_str()) {
        _ if is_result(event) => facts.extend(result(event)),
        (Some("assistant"), _) if event["is_api_error_message"] != true => facts.extend(assistant(event)),
        (Some("user"), _) => facts.extend(list(&event["message"]["content"]).iter().filter_map(tool_output)),
        // It starts a new turn by itself when a background task ends.
        (Some("system"), Some("init")) => facts.push(Fact::Working),
        (Some("system"), Some("background_tasks_changed")) => facts.push(background(list(&event["tasks"]))),
        (Some("system"), Some("permission_denied")) => facts.push(Fact::Denied(text(&event["tool_use_id"]))),
        (Some("system"), Some("api_retry")) => {
            let status = event["error_status"].as_u64();
            let message = format!("API error {}", text(&event["error"]).replace('_', " "));
            let message = status.map_or(message.clone(), |status| format!("{message} (HTTP {status})"));
            let unanswered = status.is_none().then_some(TroubleKind::Outage);
            facts.push(Fact::Retrying(Trouble::new(status, message).known_as(unanswered)));
        }
        (Some("rate_limit_event"), _) if event["rate_limit_info"]["status"] == "rejected" => {
            let at = event["rate_limit_info"]["resetsAt"].as_i64();
            facts.extend(at.and_then(|at| DateTime::from_timestamp(at, 0)).map(Fact::ResetsAt));
        }
        _ => {}
    }
    facts
}

fn background(tasks: &[Value]) -> Fact {
    let is_command = |task: &Value| task["task_type"] == "local_bash";
    Fact::Background(Background {
        has_commands: tasks.iter().any(is_command),
        has_agents: !tasks.iter().all(is_command),
    })
}

fn assistant(event: &Value) -> Vec<Fact> {
    let message = &event["message"];
    let is_subagent = event["parent_tool_use_id"].is_string();
    let block = |block: &Value| match block["type"].as_str()? {
        "text" if is_subagent => Some(Fact::ToolOutput(text(&block["text"]))),
        "text" => Some(Fact::Said(text(&block["text"]))),
        "tool_use" => Some(called(&block["id"], &block["name"], &block["input"])),
        _ => None,
    };
    // These counts miss most of the output, but are all there is if the launch is cut short.
    let step = Fact::Step { id: text(&message["id"]), usage: tokens(&message["usage"]) };
    list(&message["content"]).iter().filter_map(block).chain([step]).collect()
}

fn tool_output(block: &Value) -> Option<Fact> {
    let parts = || list(&block["content"]).iter().map(|part| text(&part["text"])).collect();
    let output = block["content"].as_str().map_or_else(parts, String::from);
    if block["type"] == "tool_result" { Some(Fact::ToolOutput(output)) } else { None }
}

fn result(event: &Value) -> [Fact; 4] {
    let cost_usd =
        event["total_cost_usd"].as_f64().or(event["cost_usd"].as_f64()).filter(|cost| *cost >= 0.0);
    let denied = |denial: &Value| action(&denial["tool_name"], &denial["tool_input"]);
    let of_last_turn = tokens(&event["usage"]);
    let of_all = conversation_tokens(&event["modelUsage"]).unwrap_or(of_last_turn);
    [
        Fact::Total(Usage { cost_usd, ..of_all }),
        Fact::AtLeast(of_last_turn),
        Fact::Denials(list(&event["permission_denials"]).iter().map(denied).collect()),
        Fact::Ended(ending(event)),
    ]
}

/// The subtype says `success` even when the API failed.
fn ending(event: &Value) -> TurnEnding {
    let (subtype, reason) = (text(&event["subtype"]), text(&event["terminal_reason"]));
    if event["is_error"] != true && !subtype.starts_with("error") {
        return TurnEnding::Success(event["result"].as_str().map(String::from));
    }
    if reason.starts_with("aborted") {
        return TurnEnding::Interrupted;
    }
    let errors = list(&event["errors"]).iter().map(text).collect::<Vec<_>>().join("; ");
    let message = [text(&event["result"]), errors, subtype].into_iter().find(|text| !text.is_empty());
    let trouble = Trouble::new(event["api_error_status"].as_u64(), message.unwrap_or("error".into()));
    let is_unanswered = reason == "api_error" && event["api_error_status"].is_null();
    let kind = match event["api_error"].as_str() {
        Some("usage_limit_reached") => Some(TroubleKind::Limit),
        Some("no_credential") => Some(TroubleKind::Login),
        Some("request_timeout") => Some(TroubleKind::Outage),
        Some(code) if is_unanswered && code.contains("connect") => Some(TroubleKind::Outage),
        _ => None,
    };
    TurnEnding::Error(trouble.known_as(kind))
}

fn tokens(counts: &Value) -> Usage {
    let count = |key: &str| counts[key].as_u64();
    Usage {
        input_tokens: usage::tokens([count("input_tokens"), count("cache_creation_input_tokens")]),
        output_tokens: count("output_tokens"),
        cached_tokens: count("cache_read_input_tokens"),
        ..Usage::default()
    }
}

/// Unlike `usage`, this covers subagents, and every turn of the conversation.
fn conversation_tokens(by_model: &Value) -> Option<Usage> {
    let of_model = |counts: &Value| {
        let count = |key: &str| counts[key].as_u64();
        Usage {
            input_tokens: usage::tokens([count("inputTokens"), count("cacheCreationInputTokens")]),
            output_tokens: count("outputTokens"),
            cached_tokens: count("cacheReadInputTokens"),
            ..Usage::default()
        }
    };
    by_model.as_object()?.values().map(of_model).reduce(usage::sum)
}
