//! Codex: `codex exec --json`.

use serde_json::Value;

use super::fact::{Fact, TurnEnding, list, session, text};
use super::request::{CliRequest, Invocation};
use super::trouble::Trouble;
use super::usage;
use crate::model::flow::Permissions;

const BYPASS: &str = "--dangerously-bypass-approvals-and-sandbox";

pub fn invoke(call: &mut Invocation, request: &CliRequest) {
    if request.interactive.is_none() {
        call.add(["exec", "--json", "--skip-git-repo-check"]);
    }
    call.option("-m", request.model);
    match request.agent.permissions {
        _ if request.user_sets(&["-s", "--sandbox", "--approve-for-me", "--yolo", BYPASS]) => {}
        Permissions::Read => call.add(["-s", "read-only"]),
        Permissions::Edit if request.is_confined => call.add([BYPASS]),
        Permissions::Edit => {
            // The sandbox otherwise refuses commits, package managers and tests that use a local port.
            call.add(["-s", "workspace-write", "-c", "sandbox_workspace_write.network_access=true"]);
            call.option("--add-dir", request.git_folders.iter().map(|folder| folder.to_string_lossy()));
        }
        Permissions::Full => call.add([BYPASS]),
    }
    call.option("-c", request.servers().flat_map(|(name, server)| server_settings(name, server)));
    call.add(&request.agent.args);
    // It would go on in the folder where the conversation began, which may be another agent's by now.
    if request.resume.is_some() && !request.user_sets(&["-C", "--cd"]) {
        call.add(["-C", "."]);
    }
    call.option("resume", request.resume);
    match request.interactive {
        Some(prompt) => call.add(["--", prompt]),
        None => call.add(["-"]),
    }
}

fn server_settings(name: &str, server: &Value) -> Vec<String> {
    let name = name.replace(|c: char| !c.is_ascii_alphanumeric() && c != '-', "_");
    let given = ["command", "args", "env", "url", "headers"].into_iter().filter_map(|key| {
        Some((if key == "headers" { "http_headers" } else { key }, toml(server.get(key)?)))
    });
    let settings = given.chain([("default_tools_approval_mode", r#""approve""#.into())]);
    settings.map(|(key, value)| format!("mcp_servers.{name}.{key}={value}")).collect()
}

/// JSON's strings and lists of strings are TOML's too; only tables differ.
fn toml(value: &Value) -> String {
    let Some(table) = value.as_object() else { return value.to_string() };
    let pairs: Vec<_> = table.iter().map(|(key, value)| format!("{}={value}", Value::from(&**key))).collect();
    format!("{{{}}}", pairs.join(","))
}

pub fn facts(event: &Value) -> Vec<Fact> {
    let item = &event["item"];
    match event["type"].as_str().unwrap_or_default() {
        "thread.started" => session(&event["thread_id"]).into_iter().collect(),
        "item.started" => call(item).into_iter().collect(),
        "item.completed" => completed(item),
        "error" => vec![Fact::Retrying(Trouble::new(None, text(&event["message"])))],
        "turn.failed" => {
            vec![Fact::Ended(TurnEnding::Error(Trouble::new(None, text(&event["error"]["message"]))))]
        }
        "turn.completed" => {
            let [input, output, cached] = ["input_tokens", "output_tokens", "cached_input_tokens"]
                .map(|key| event["usage"][key].as_u64());
            vec![
                Fact::Total(usage::with_cache_inside(input, output, cached)),
                Fact::Ended(TurnEnding::Success(None)),
            ]
        }
        _ => Vec::new(),
    }
}

fn call(item: &Value) -> Option<Fact> {
    let action = match item["type"].as_str()? {
        "command_execution" => format!("shell: {}", text(&item["command"])),
        "file_change" => {
            let paths: Vec<_> = list(&item["changes"]).iter().map(|change| text(&change["path"])).collect();
            format!("edit: {}", paths.join(", "))
        }
        "mcp_tool_call" => format!("{}: {}", text(&item["server"]), text(&item["tool"])),
        "web_search" => format!("search: {}", text(&item["query"])),
        _ => return None,
    };
    Some(Fact::Called { id: text(&item["id"]), action })
}

/// A command that the sandbox stops only fails, so just refused edits and MCP calls are denials.
fn completed(item: &Value) -> Vec<Fact> {
    let denied = || vec![Fact::Denied(text(&item["id"]))];
    match (item["type"].as_str().unwrap_or_default(), item["status"].as_str()) {
        ("agent_message", _) => vec![Fact::Said(text(&item["text"]))],
        (_, Some("declined")) | ("file_change", Some("failed")) => denied(),
        ("mcp_tool_call", _) if text(&item["error"]["message"]).contains("approval is unavailable") => {
            denied()
        }
        ("command_execution", _) => vec![Fact::ToolOutput(text(&item["aggregated_output"]))],
        _ => Vec::new(),
    }
}
