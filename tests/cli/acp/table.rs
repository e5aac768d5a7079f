//! The manual's table of agents is made from what the second tier expects of them.

use std::fs;

use serde_json::Value;

use crate::support::agents::{AGENTS, Expected, Reaction, Refusals, Reports, Route};

const PAGE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/docs/agents.md");
const HEAD: &str = "| Agent | Version | Reports | A refused action | 401 | 429 | 500 | No answer | In another workspace | MCP servers |";

fn row(agent: Expected, versions: &Value) -> String {
    let name = match agent.route {
        Route::Native => format!("`{}`", agent.name),
        Route::Preset => format!("`{}` (ACP)", agent.name),
        Route::AcpCommand => format!("`--acp {}`", agent.name),
    };
    let reaction = |reaction| match reaction {
        Reaction::Stops => "run stops",
        Reaction::Outage => "outage",
        Reaction::UsageLimit => "usage limit",
    };
    let cells = [
        name.as_str(),
        versions[agent.package].as_str().unwrap(),
        match agent.reports {
            Reports::Cost => "cost, tokens",
            Reports::Tokens => "tokens",
            Reports::Nothing => "nothing",
        },
        match agent.refusals {
            Refusals::Reported => "reported",
            Refusals::Unreported => "not reported",
            Refusals::NeverAsks => "never asks",
        },
        reaction(agent.on_401),
        reaction(agent.on_429),
        reaction(agent.on_500),
        reaction(agent.on_hang),
        if agent.resumes_elsewhere { "resumes" } else { "starts afresh" },
        if agent.takes_mcp_servers { "yes" } else { "no" },
    ];
    format!("| {} |\n", cells.join(" | "))
}

#[test]
fn the_manual_says_what_each_agent_is_tested_to_do() {
    let packages: Value = serde_json::from_str(include_str!("../../live/package.json")).unwrap();
    let rows: String = AGENTS.into_iter().map(|agent| row(agent, &packages["dependencies"])).collect();
    let table = format!("{HEAD}\n{}|\n{rows}", "|---".repeat(HEAD.matches('|').count() - 1));

    let page = fs::read_to_string(PAGE).unwrap();
    let start = page.find("| Agent | Version |").unwrap();
    let end = start + page[start..].find("\n\n").unwrap() + 1;
    if std::env::var_os("RALPH_UPDATE_DOCS").is_some() {
        return fs::write(PAGE, [&page[..start], &table, &page[end..]].concat()).unwrap();
    }
    assert_eq!(page[start..end], table, "run `RALPH_UPDATE_DOCS=1 cargo test --test cli manual`");
}
