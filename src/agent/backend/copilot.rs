//! GitHub Copilot CLI: `copilot --output-format json`.

use serde_json::{Map, Value, json};

use super::fact::{Fact, TurnEnding, called, session, text};
use super::request::{CliRequest, Invocation};
use super::trouble::{Trouble, TroubleKind};
use super::{allow, claude, usage};
use crate::model::flow::Permissions;
use crate::model::item::Usage;

pub fn invoke(call: &mut Invocation, request: &CliRequest) {
    if request.interactive.is_none() {
        call.add(["--output-format", "json", "--no-ask-user"]);
    }
    call.option("--usage-output-file", [request.usage_file.to_string_lossy()]);
    call.option("--model", request.model);
    call.add(request.resume.map(|id| format!("--resume={id}")));
    // It would go on in the folder where the conversation began, which may be another agent's by now.
    if request.resume.is_some() && !request.user_sets(&["-C"]) {
        call.add(["-C", "."]);
    }
    let mut usual = Vec::new();
    match request.agent.permissions {
        Permissions::Read => {}
        Permissions::Edit => {
            usual.push("write".into());
            usual.extend(allow::commands(request.gate).iter().filter_map(|start| shell_rule(start)));
        }
        Permissions::Full => call.add(["--allow-all"]),
    }
    call.option("--allow-tool", allow::tools(request, || usual));
    if request.mcp.is_some() {
        let servers: Map<_, _> = request.servers().map(|(name, each)| (name.clone(), server(each))).collect();
        call.mcp_config = Some(json!({ "mcpServers": servers }).to_string());
        call.option("--additional-mcp-config", [format!("@{}", request.mcp_file.display())]);
        call.option("--allow-tool", request.servers().map(|(name, _)| name));
    }
    call.add(&request.agent.args);
    call.add(request.interactive.map(|prompt| format!("--interactive={prompt}")));
}

/// A rule names a program, or one of git's verbs, and never arguments.
fn shell_rule(command: &str) -> Option<String> {
    let mut words = command.split(' ');
    match words.next().filter(|program| !program.contains('='))? {
        "git" => Some(format!("shell(git {})", words.next()?)),
        program => Some(format!("shell({program}:*)")),
    }
}

fn server(server: &Value) -> Value {
    let mut server = claude::typed(server);
    if let Some(fields) = server.as_object_mut() {
        fields.insert("tools".into(), json!(["*"]));
        if fields.contains_key("command") {
            fields.entry("args").or_insert(json!([]));
        }
    }
    server
}

pub fn facts(event: &Value) -> Vec<Fact> {
    let data = &event["data"];
    let fact = match event["type"].as_str().unwrap_or_default() {
        "assistant.message" if data["parentToolCallId"].is_null() && event["agentId"].is_null() => {
            Fact::Said(text(&data["content"]))
        }
        "tool.execution_start" => called(&data["toolCallId"], &data["toolName"], &data["arguments"]),
        "tool.execution_complete" if data["error"]["code"] == "denied" => {
            Fact::Denied(text(&data["toolCallId"]))
        }
        "tool.execution_complete" => {
            Fact::ToolOutput(text(&data["result"]["content"]) + &text(&data["error"]["message"]))
        }
        "session.error" => {
            let kind = match data["errorType"].as_str() {
                Some("authentication" | "authorization") => Some(TroubleKind::Login),
                Some("quota") => Some(TroubleKind::Limit),
                _ => None,
            };
            Fact::Retrying(Trouble::new(data["statusCode"].as_u64(), text(&data["message"])).known_as(kind))
        }
        "result" => {
            // After a failure, the last `session.error` has the cause.
            let ended = if event["exitCode"].as_i64().unwrap_or(0) == 0 {
                Some(TurnEnding::Success(None))
            } else {
                None
            };
            return session(&event["sessionId"]).into_iter().chain(ended.map(Fact::Ended)).collect();
        }
        _ => return Vec::new(),
    };
    vec![fact]
}

/// The stream has no token counts; `--usage-output-file` has them for each model.
pub fn usage_in(file: &Value) -> Option<Usage> {
    let of_model = |metrics: &Value| {
        let [input, output, cached] =
            ["inputTokens", "outputTokens", "cacheReadTokens"].map(|key| metrics["usage"][key].as_u64());
        usage::with_cache_inside(input, output, cached)
    };
    file["modelMetrics"].as_object()?.values().map(of_model).reduce(usage::sum)
}
