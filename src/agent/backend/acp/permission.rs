//! Answers an agent that asks whether it may make a tool call.

use std::path::{Component, Path, PathBuf};

use serde_json::{Value, json};

use super::messages::{PermissionOption, ToolKind};
use super::setup::AcpRequest;
use super::turn::Call;
use crate::agent::backend::allow;
use crate::model::flow::Permissions;

pub fn allows(request: &AcpRequest, call: &Call) -> bool {
    let agent = request.agent;
    let listed: Vec<String> =
        agent.allowed_tools.iter().map(|entry| entry.trim_end_matches(" *").to_owned()).collect();
    if agent.permissions == Permissions::Full || listed.contains(&call.name) {
        return true;
    }
    let may_edit = agent.permissions == Permissions::Edit;
    let is_handed = || request.servers().any(|(server, _)| call.is_of_server(server));
    match call.kind {
        ToolKind::Read | ToolKind::Search | ToolKind::Think => true,
        ToolKind::Edit | ToolKind::Delete | ToolKind::Move => {
            may_edit && call.paths.iter().all(|path| is_inside(request, path))
        }
        ToolKind::Execute => {
            let starts = if may_edit && listed.is_empty() { allow::commands(request.gate) } else { listed };
            allow::covers(&starts, call.command.as_deref().unwrap_or(&call.title))
        }
        _ => is_handed(),
    }
}

/// Never one that the agent would remember, if it offers another.
pub fn choose(options: &[PermissionOption], is_allowed: bool) -> Value {
    let wanted = if is_allowed { ["allow_once", "allow_always"] } else { ["reject_once", "reject_always"] };
    match wanted.iter().find_map(|kind| options.iter().find(|option| option.kind == *kind)) {
        Some(option) => json!({ "outcome": "selected", "optionId": option.option_id }),
        None => cancelled(),
    }
}

pub fn cancelled() -> Value {
    json!({ "outcome": "cancelled" })
}

fn is_inside(request: &AcpRequest, path: &Path) -> bool {
    let mut plain = PathBuf::new();
    for part in request.cwd.join(path).components() {
        if part == Component::ParentDir {
            plain.pop();
        } else {
            plain.push(part);
        }
    }
    plain.starts_with(request.cwd) || request.checkout.is_some_and(|checkout| plain.starts_with(checkout))
}
