//! Gemini CLI: `gemini -o stream-json`. It has no flag for MCP servers.

use serde_json::Value;

use super::fact::{Fact, TurnEnding, called, session, text};
use super::request::{CliRequest, Invocation};
use super::trouble::Trouble;
use super::{allow, usage};
use crate::model::flow::Permissions;

pub fn invoke(call: &mut Invocation, request: &CliRequest) {
    if request.interactive.is_none() {
        call.add(["-o", "stream-json"]);
    }
    // A worktree is a folder that gemini has never seen.
    call.add(["--skip-trust"]);
    call.option("-m", request.model);
    call.option("--resume", request.resume);
    let (mode, commands) = match request.agent.permissions {
        Permissions::Read => ("default", Vec::new()),
        Permissions::Edit => ("auto_edit", allow::commands(request.gate)),
        Permissions::Full => ("yolo", Vec::new()),
    };
    if !request.user_sets(&["--approval-mode", "--yolo", "-y"]) {
        call.add(["--approval-mode", mode]);
    }
    let usual = || commands.iter().map(|start| format!("run_shell_command({start})")).collect();
    call.option("--allowed-tools", allow::tools(request, usual));
    call.add(&request.agent.args);
    call.add(request.interactive.map(|prompt| format!("--prompt-interactive={prompt}")));
}

pub fn facts(event: &Value) -> Vec<Fact> {
    match event["type"].as_str().unwrap_or_default() {
        "init" => session(&event["session_id"]).into_iter().collect(),
        "message" if event["role"] == "assistant" => vec![Fact::Saying(text(&event["content"]))],
        "tool_use" => vec![called(&event["tool_id"], &event["tool_name"], &event["parameters"])],
        "tool_result" => match event["error"]["type"].as_str() {
            Some("policy_violation" | "tool_not_registered") => vec![Fact::Denied(text(&event["tool_id"]))],
            _ => vec![Fact::ToolOutput(text(&event["output"]))],
        },
        "result" => {
            let [input, output, cached] =
                ["input_tokens", "output_tokens", "cached"].map(|key| event["stats"][key].as_u64());
            // The model's thinking is billed as output, but shows only in the total.
            let produced =
                event["stats"]["total_tokens"].as_u64().zip(input).map(|(all, i)| all.saturating_sub(i));
            let ending = match event["status"].as_str() {
                Some("error") => TurnEnding::Error(Trouble::new(None, text(&event["error"]["message"]))),
                _ => TurnEnding::Success(None),
            };
            vec![
                Fact::Total(usage::with_cache_inside(input, output.max(produced), cached)),
                Fact::Ended(ending),
            ]
        }
        _ => Vec::new(),
    }
}

/// After an API error the exit code is the HTTP status modulo 256, which no event gives.
pub fn status(exit_code: i32) -> Option<u64> {
    const NO_LOGIN: i32 = 41;
    let known: [u64; _] = [401, 402, 403, 404, 408, 429, 500, 502, 503, 504, 529];
    let status = known.into_iter().find(|&status| i32::from(status as u8) == exit_code);
    status.or((exit_code == NO_LOGIN).then_some(401))
}
