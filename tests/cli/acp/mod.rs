//! Agents that speak the Agent Client Protocol, played by `agent.sh`.

mod failing;
mod table;
mod working;

use serde_json::Value;

use crate::support::{Ran, Sandbox};

const OPEN: &str = "- [ ] T-1: Parse dates\n";

/// A checklist, and on PATH an agent called `name` with these functions of its own.
fn project_with(name: &str, functions: &str) -> Sandbox {
    let project = Sandbox::with_checklist(OPEN);
    project.program(name, &format!("{}\n{functions}\nserve", include_str!("agent.sh")));
    project
}

fn project(functions: &str) -> Sandbox {
    project_with("agent", functions)
}

fn run(project: &Sandbox, flags: &[&str]) -> Ran {
    project.ralph(&[&["run", "tasks.md", "--acp", "agent", "--attempts", "1", "--json"], flags].concat())
}

/// Runs a flow whose item gets one attempt, with more keys for its agent and its loop.
fn run_flow(project: &Sandbox, on_agent: &str, on_loop: &str) -> Ran {
    project.flow(&format!("limits: {{attempts: 1}}\nagent: {{{on_agent}}}"), on_loop);
    project.ralph(&["run", "--json"])
}

fn outcomes(run: &Ran) -> Vec<String> {
    run.events("launch_finished").iter().map(|launch| launch["outcome"].as_str().unwrap().into()).collect()
}

/// The parameters of each message with this method that the agent got.
fn sent(project: &Sandbox, method: &str) -> Vec<Value> {
    let messages =
        project.noted("sent").into_iter().map(|line| serde_json::from_str::<Value>(&line).unwrap());
    messages.filter(|message| message["method"] == method).map(|message| message["params"].clone()).collect()
}
