//! OpenCode: `opencode run --format json`.

use serde_json::{Map, Value, json};

use super::fact::{Fact, TurnEnding, called, list, session, text};
use super::request::{CliRequest, Invocation};
use super::trouble::{Trouble, TroubleKind};
use super::{allow, usage};
use crate::model::flow::Permissions;
use crate::model::item::Usage;

/// No result event exists, and the step that summarises a long conversation stops like a last one.
/// After a step with a context this large, only the exit tells them apart.
const MAY_BE_SUMMARY: u64 = 20_000;

pub const CONFIG: &str = "OPENCODE_CONFIG_CONTENT";

pub fn invoke(call: &mut Invocation, request: &CliRequest) {
    if request.interactive.is_none() {
        call.add(["run", "--format", "json"]);
    }
    call.option("-m", request.model);
    call.option("-s", request.resume);
    match request.agent.permissions {
        Permissions::Read => permit(call, request, "deny", Vec::new()),
        Permissions::Edit => permit(call, request, "allow", allow::commands(request.gate)),
        Permissions::Full => call.add(["--auto"]),
    }
    let mut config = Map::new();
    // Headless, any question is refused, such as one about reading `.env.test`, and that would end the launch.
    if request.interactive.is_none() {
        config.insert("experimental".into(), json!({ "continue_loop_on_deny": true }));
    }
    if request.mcp.is_some() {
        let servers: Map<_, _> = request.servers().map(|(name, each)| (name.clone(), server(each))).collect();
        config.insert("mcp".into(), servers.into());
    }
    if !config.is_empty() {
        call.env.push((CONFIG.into(), Value::from(config).to_string()));
    }
    call.add(&request.agent.args);
    call.add(request.interactive.map(|prompt| format!("--prompt={prompt}")));
}

fn permit(call: &mut Invocation, request: &CliRequest, edits: &str, commands: Vec<String>) {
    let otherwise = if request.interactive.is_some() { "ask" } else { "deny" };
    let patterns = allow::tools(request, || commands.iter().map(|start| format!("{start} *")).collect());
    let mut shell = Map::from_iter([("*".into(), otherwise.into())]);
    shell.extend(patterns.into_iter().map(|pattern| (pattern, "allow".into())));
    let rules = json!({ "edit": edits, "bash": shell, "external_directory": otherwise });
    call.env.push(("OPENCODE_PERMISSION".into(), rules.to_string()));
}

fn server(server: &Value) -> Value {
    let table = |key| server.get(key).cloned().unwrap_or(json!({}));
    if server["url"].is_string() {
        return json!({ "type": "remote", "url": server["url"], "headers": table("headers") });
    }
    let command: Vec<_> = [&server["command"]].into_iter().chain(list(&server["args"])).collect();
    json!({ "type": "local", "command": command, "environment": table("env") })
}

pub fn facts(event: &Value) -> Vec<Fact> {
    let part = &event["part"];
    let mut facts = Vec::from_iter(session(&event["sessionID"]));
    match event["type"].as_str().unwrap_or_default() {
        "step_start" => facts.push(Fact::Working),
        "text" => facts.push(Fact::Said(text(&part["text"]))),
        "tool_use" => facts.extend(tool(part).into_iter().chain(subagent(part))),
        "step_finish" => facts.extend(step(part)),
        "error" => facts.push(Fact::Ended(TurnEnding::Error(trouble(&event["error"])))),
        _ => {}
    }
    facts
}

fn tool(part: &Value) -> [Fact; 2] {
    let (state, error) = (&part["state"], text(&part["state"]["error"]));
    let refusals = ["The user has specified a rule", "The user rejected permission"];
    let outcome = if refusals.iter().any(|refusal| error.starts_with(refusal)) {
        Fact::Denied(text(&part["callID"]))
    } else {
        Fact::ToolOutput(text(&state["output"]) + &error)
    };
    [called(&part["callID"], &part["tool"], &state["input"]), outcome]
}

/// A subagent has a conversation of its own, whose steps are not in the stream.
fn subagent(part: &Value) -> Option<Fact> {
    let has_run = part["tool"] == "task" && part["state"]["metadata"]["sessionId"].is_string();
    let usage = Usage { is_partial: true, ..Usage::default() };
    has_run.then(|| Fact::Step { id: text(&part["id"]), usage })
}

fn step(part: &Value) -> Vec<Fact> {
    let (counts, cache) = (&part["tokens"], &part["tokens"]["cache"]);
    let usage = Usage {
        input_tokens: usage::tokens([counts["input"].as_u64(), cache["write"].as_u64()]),
        output_tokens: usage::tokens([counts["output"].as_u64(), counts["reasoning"].as_u64()]),
        cached_tokens: cache["read"].as_u64(),
        // A model that opencode has no prices for costs 0.
        cost_usd: part["cost"].as_f64().filter(|cost| *cost > 0.0),
        is_partial: false,
    };
    let is_large = usage::tokens([usage.input_tokens, usage.cached_tokens]) > Some(MAY_BE_SUMMARY);
    let ending = if is_large { TurnEnding::Pause } else { TurnEnding::Success(None) };
    let ended = if part["reason"] == "stop" { Some(Fact::Ended(ending)) } else { None };
    [Fact::Step { id: text(&part["id"]), usage }].into_iter().chain(ended).collect()
}

fn trouble(error: &Value) -> Trouble {
    let data = &error["data"];
    let mut message = data["message"].as_str().map_or_else(|| text(&error["name"]), String::from);
    if let Some(seconds) = data["responseHeaders"]["retry-after"].as_str() {
        message += &format!("; retry after {seconds}s");
    }
    let kind = match error["name"].as_str() {
        Some("ProviderAuthError") => Some(TroubleKind::Login),
        // All that it says about a model that it does not know.
        Some("UnknownError") if data["ref"].is_string() => Some(TroubleKind::Refused),
        Some("APIError") if data["statusCode"].is_null() && data["isRetryable"] == true => {
            Some(TroubleKind::Outage)
        }
        _ => None,
    };
    Trouble::new(data["statusCode"].as_u64(), message).known_as(kind)
}
