//! A step that calls an MCP tool.

use std::time::Duration;

use serde_json::{Value, json};

use super::state::StepResult;
use super::steps::{Acted, Steps};
use crate::agent::mcp_client::{self, Server};
use crate::agent::outputs::at_path;
use crate::agent::prompt::Context;
use crate::model::diagnostic::Result;
use crate::model::event::Level;
use crate::model::flow::Call;
use crate::model::text;

const KEPT_BYTES: usize = 8 << 10;

/// The entries to call the tool for; one that is null for a call without `each`.
fn entries(call: &Call, context: &Context) -> Vec<Value> {
    let Some(path) = &call.each else { return vec![Value::Null] };
    at_path(&context.extra.clone().into(), path).into_iter().take(call.limit).cloned().collect()
}

impl Steps<'_> {
    /// `None`, with a notice, if the server cannot be used; and without one if there is nothing to ask it.
    pub fn server_for(&mut self, call: &Call, context: &Context) -> Option<Server> {
        if entries(call, context).is_empty() {
            return None;
        }
        let (level, why) = match mcp_client::find(&self.item.project.root, &call.server) {
            Ok(Some(mut server)) => {
                server.sandbox = self.item.sandbox.clone();
                return Some(server);
            }
            Ok(None) => (Level::Info, mcp_client::not_set_up(&call.server)),
            Err(problem) => {
                (Level::Warning, format!("the MCP server {} cannot be used: {problem}", call.server))
            }
        };
        self.item.tell(level, format!("{why}; going on without it"));
        None
    }

    /// It fails only if no call succeeds.
    pub async fn call(
        &mut self,
        call: &Call,
        server: &Server,
        timeout: Duration,
        mut context: Context,
    ) -> Result<Acted> {
        let pick = call.pick.as_deref().and_then(|pattern| regex::Regex::new(pattern).ok());
        let (mut result, mut failure) = (StepResult::default(), String::new());
        for entry in entries(call, &context) {
            context.extra.insert("it".into(), entry.clone());
            let arguments = self
                .item
                .fill_value(&call.with.clone().into(), &context)?
                .as_object()
                .cloned()
                .unwrap_or_default();
            let whole = match self.sessions.call(server, &call.tool, arguments, timeout).await {
                Ok(whole) => whole,
                Err(why) => {
                    failure = why;
                    continue;
                }
            };
            let picked = match &pick {
                Some(pattern) => pattern
                    .captures(&whole)
                    .and_then(|found| found.get(1).or(found.get(0)))
                    .map(|part| part.as_str()),
                None => Some(whole.trim()),
            };
            let Some(picked) = picked else {
                failure = "nothing in the result matches `pick`".into();
                continue;
            };
            let kept = text::abridge(picked, KEPT_BYTES);
            result.text = text::join([&result.text, &kept], "\n\n");
            result.json = if whole.len() <= 8 * KEPT_BYTES {
                serde_json::from_str(&whole).unwrap_or_default()
            } else {
                serde_json::Value::Null
            };
            result.each.push(json!({"it": entry, "text": kept}));
            result.ok = true;
        }
        Ok(if result.ok { Ok(result) } else { Err(("failed".into(), failure)) })
    }
}
