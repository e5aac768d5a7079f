//! The project's MCP servers, as a client sees them: where they are set up, and calling their tools.

mod config;
mod fault;
mod http;
mod session;
mod stdio;
#[cfg(test)]
mod tests;

use std::collections::HashMap;
use std::path::Path;
use std::time::Duration;

use serde_json::{Map, Value};

pub use self::config::{Server, find};
use self::fault::Fault;
use self::session::Session;
use crate::system::process::Secrets;

/// The servers among `names` in the form that a launch takes, and why any is left out.
pub fn for_cli(root: &Path, names: &[String]) -> (Option<Value>, Vec<String>) {
    let (mut servers, mut problems) = (Map::new(), Vec::new());
    for name in names {
        match find(root, name) {
            Ok(Some(server)) => _ = servers.insert(name.clone(), server.for_cli()),
            Ok(None) => problems.push(not_set_up(name)),
            Err(problem) => problems.push(format!("the MCP server {name} cannot be used: {problem}")),
        }
    }
    ((!servers.is_empty()).then(|| servers.into()), problems)
}

pub fn not_set_up(name: &str) -> String {
    format!("no MCP server named {name} is set up in .mcp.json")
}

/// The connections of a series of calls. A server that has failed twice is not tried again.
#[derive(Default)]
pub struct Sessions {
    open: HashMap<String, Session>,
    down: HashMap<String, String>,
}

impl Sessions {
    /// The tool's result as text. A broken connection or a timeout is tried once more.
    pub async fn call(
        &mut self,
        server: &Server,
        tool: &str,
        arguments: Map<String, Value>,
        timeout: Duration,
    ) -> Result<String, String> {
        if let Some(why) = self.down.get(&server.name) {
            return Err(why.clone());
        }
        let mut result = self.once(server, tool, arguments.clone(), timeout).await;
        if matches!(result, Err(Fault::Unreachable(_))) {
            result = self.once(server, tool, arguments, timeout).await;
        }
        let secrets = Secrets::with(&server.secrets);
        result.map(|text| secrets.mask(&text)).map_err(|fault| match fault {
            Fault::Tool(why) => secrets.mask(&why),
            Fault::Unreachable(why) | Fault::Denied(why) => {
                let why = secrets.mask(&format!("the MCP server {} {why}", server.name));
                self.down.insert(server.name.clone(), why.clone());
                why
            }
        })
    }

    async fn once(
        &mut self,
        server: &Server,
        tool: &str,
        arguments: Map<String, Value>,
        timeout: Duration,
    ) -> Result<String, Fault> {
        let mut session = self.open.remove(&server.name).unwrap_or_default();
        let late =
            || Fault::Unreachable(format!("gave no answer in {}", humantime::format_duration(timeout)));
        let result = tokio::time::timeout(timeout, session.call(server, tool, arguments)).await;
        match result.unwrap_or_else(|_| Err(late())) {
            Err(Fault::Unreachable(why)) => {
                let stderr = session.close().await;
                let last_words = stderr.lines().map(str::trim).rfind(|line| !line.is_empty());
                Err(Fault::Unreachable(last_words.map_or(why.clone(), |words| format!("{why} ({words})"))))
            }
            result => {
                self.open.insert(server.name.clone(), session);
                result
            }
        }
    }

    pub async fn close(&mut self) {
        for (_, session) in self.open.drain() {
            session.close().await;
        }
    }
}
