//! What each CLI is told. The second tier shows that the real ones accept it.

use std::path::Path;

use serde_json::json;

use super::*;
use crate::model::flow::Cli::*;

fn request(agent: &Agent) -> CliRequest<'_> {
    CliRequest {
        agent,
        model: None,
        gate: Some("./check --all"),
        resume: None,
        interactive: None,
        mcp: None,
        mcp_file: Path::new("mcp.json"),
        usage_file: Path::new("usage.json"),
        git_folders: &[],
        is_root: false,
        is_confined: false,
    }
}

/// The arguments, then the values of the variables, then the MCP file.
fn line(cli: Cli, request: &CliRequest) -> String {
    let call = invocation(cli, vec![cli.name().into()], request);
    let values = call.env.into_iter().map(|(_, value)| value);
    call.argv.into_iter().chain(values).chain(call.mcp_config).collect::<Vec<_>>().join(" ")
}

fn with(cli: Cli, permissions: Permissions) -> Agent {
    Agent { permissions, ..agent(program(cli)) }
}

#[test]
fn each_level_allows_more_than_the_last() {
    for (cli, edit, full) in [
        (Claude, "Bash(./check --all *)", "--dangerously-skip-permissions"),
        (Codex, "workspace-write", "--dangerously-bypass-approvals-and-sandbox"),
        (Gemini, "run_shell_command(./check --all)", "yolo"),
        (Opencode, r#""./check --all *":"allow""#, "--auto"),
        (Copilot, "shell(./check:*)", "--allow-all"),
    ] {
        let allows = |permissions| {
            let line = line(cli, &request(&with(cli, permissions)));
            (line.contains(edit), line.contains(full))
        };
        let levels = [Permissions::Read, Permissions::Edit, Permissions::Full].map(allows);
        assert_eq!(levels, [(false, false), (true, false), (false, true)], "{cli:?}");
    }
}

#[test]
fn root_gets_the_form_that_claude_accepts() {
    let line = line(Claude, &CliRequest { is_root: true, ..request(&with(Claude, Permissions::Full)) });
    assert!(line.contains("acceptEdits --allowedTools Bash ") && !line.contains("dangerously"), "{line}");
}

#[test]
fn the_users_own_settings_replace_ours() {
    let tools = Agent { allowed_tools: vec!["Read".into()], ..agent(program(Claude)) };
    assert!(line(Claude, &request(&tools)).ends_with("--allowedTools Read"));
    let sandbox = Agent { args: vec!["--sandbox=read-only".into()], ..agent(program(Codex)) };
    assert_eq!(
        line(Codex, &CliRequest { resume: Some("id"), model: Some("m"), ..request(&sandbox) }),
        "codex exec --json --skip-git-repo-check -m m --sandbox=read-only -C . resume id -"
    );
}

#[test]
fn an_interactive_prompt_is_never_taken_for_a_flag() {
    for (cli, end) in [
        (Claude, " -- - item"),
        (Codex, " -- - item"),
        (Gemini, " --prompt-interactive=- item"),
        (Opencode, " --prompt=- item"),
        (Copilot, " --interactive=- item"),
    ] {
        let line =
            line(cli, &CliRequest { interactive: Some("- item"), ..request(&with(cli, Permissions::Full)) });
        assert!(line.ends_with(end) && !line.contains("-format") && !line.contains("--json"), "{line}");
    }
}

#[test]
fn mcp_servers_are_spelt_for_each_cli() {
    let servers = json!({"a.b": {"command": "x", "env": {"K": "v"}}, "web": {"url": "http://localhost/mcp"}});
    for (cli, expected) in [
        (Claude, r#""web":{"url":"http://localhost/mcp","type":"http"}"#),
        (Codex, r#"-c mcp_servers.a_b.env={"K"="v"}"#),
        (Opencode, r#""a.b":{"type":"local","command":["x"],"environment":{"K":"v"}}"#),
        (Copilot, "--additional-mcp-config @mcp.json --allow-tool a.b --allow-tool web"),
    ] {
        let line = line(cli, &CliRequest { mcp: servers.as_object(), ..request(&agent(program(cli))) });
        assert!(line.contains(expected), "{line}");
    }
}
