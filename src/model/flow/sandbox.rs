//! The `sandbox` key. Each of its parts is taken from the loop, or else from the flow.

use super::keys::{self, SandboxKeys};
use super::model::{Sandbox, SandboxLevel};
use super::reader::At;
use super::scope::Scope;
use super::shipping;
use crate::model::diagnostic::Result;
use crate::model::hosts::HostRule;

/// Their sockets must fit in one message.
const MOST_PORTS: usize = 100;

/// `layers` are the loop's key and then the flow's, each with the map that it stands under.
pub fn build(scope: &Scope, layers: [(&At, Option<&keys::Sandbox>); 2]) -> Result<Sandbox> {
    let reader = scope.reader;
    let mut built = Sandbox::default();
    if shipping::has_source(scope) {
        built.level = SandboxLevel::Strict;
    }
    let mut lists_at = None;
    for (at, written) in layers.into_iter().rev() {
        let at = at.key("sandbox");
        let written: &SandboxKeys = match written {
            None => continue,
            Some(keys::Sandbox::Level(level)) => {
                built.level = *level;
                continue;
            }
            Some(keys::Sandbox::Full(written)) => written,
        };
        built.level = written.level.unwrap_or(built.level);
        for (index, host) in written.hosts.iter().flatten().enumerate() {
            if let Err(problem) = host.parse::<HostRule>() {
                let help =
                    "write `example.com`, `\"*.example.com\"` or `example.com:8443`, with no scheme or path";
                return Err(reader.error(&at.key("hosts").key(index), problem).help(help));
            }
        }
        for (key, paths) in [("read", &written.read), ("write", &written.write)] {
            for (index, path) in paths.iter().flatten().enumerate() {
                if !path.starts_with('/') && !path.starts_with("~/") {
                    let problem =
                        reader.error(&at.key(key).key(index), format!("`{path}` is not a full path"));
                    return Err(problem.help("start it with `/` or `~/`"));
                }
            }
        }
        if let Some(ports) = &written.ports {
            if ports.len() > MOST_PORTS {
                let problem = format!("at most {MOST_PORTS} ports can be let in");
                return Err(reader
                    .error(&at.key("ports"), problem)
                    .help("list only the servers that tests need"));
            }
            built.ports = ports.iter().map(|port| port.get()).collect();
        }
        built.hosts = written.hosts.clone().unwrap_or(built.hosts);
        built.read = written.read.clone().unwrap_or(built.read);
        built.write = written.write.clone().unwrap_or(built.write);
        built.env = written.env.clone().unwrap_or(built.env);
        if written.level.is_none() {
            lists_at = Some(at);
        }
    }
    built.level = scope.flags.sandbox.unwrap_or(built.level);
    if let Some(at) = lists_at
        && built.level == SandboxLevel::Auto
    {
        let problem = reader.warning(&at, "these lists restrict nothing, as the sandbox is not strict");
        reader.note(problem.help("add `level: strict`, or run with --sandbox strict"));
    }
    Ok(built)
}
