//! Steps that call tools, against the protocol's reference server.

use std::os::unix::fs::symlink;

use serde_json::{Value, json};

use crate::rig::Rig;
use crate::support::cast::{AGENT, ANSWERS, PROMISE, WORKSHOP};
use crate::support::{RALPH, Ran, Sandbox};
use crate::tools;

const SERVER: &str = "mcp-server-everything";

/// Starts the server, and with `KILL` set kills it again, before it runs its arguments.
const WITH_HTTP_SERVER: &str = r#""$0" link set lo up || exit
PORT=3001 mcp-server-everything streamableHttp > "$OUT/server" 2>&1 & server=$!
until grep -qs 'listening on port' "$OUT/server"; do kill -0 $server || exit; sleep 0.1; done
[ -z "$KILL" ] || { kill -9 $server; wait $server; }
"$@"; code=$?; kill -9 $server 2> /dev/null; exit $code"#;

fn project() -> Sandbox {
    let project = Sandbox::with_checklist("- [ ] T-1: Look it up\n");
    symlink(tools::node(), project.outside("bin/node")).unwrap();
    symlink(tools::npm_bin(SERVER), project.outside("bin").join(SERVER)).unwrap();
    project
}

fn over_http() -> Value {
    json!({"type": "http", "url": "http://127.0.0.1:3001/mcp"})
}

/// The server listens on every address, so it gets a network of its own.
fn run_beside_server(project: &Sandbox, answers: &str) -> Ran {
    project.write("answers", answers);
    let mut command = project.command(tools::system("timeout"));
    command.args(["--signal=KILL", "600"]).arg(tools::system("unshare")).arg("--net");
    command.args((!nix::unistd::getuid().is_root()).then_some("--map-root-user"));
    command.args(["sh", "-c", WITH_HTTP_SERVER]).arg(tools::system("ip"));
    command.args([RALPH, "run", "--command", AGENT, "--answers", "answers"]).output().unwrap().into()
}

fn look_ups(project: &Sandbox) {
    let steps = json!([
        {"name": "echo", "call": "all/echo", "with": {"message": "{{item.title}}"}, "timeout": "2m"},
        {"name": "sum", "call": "all/get-sum", "with": {"a": 2, "b": "{{json attempt}}"}, "pick": "is (\\d+)"},
        {"name": "env", "call": "all/get-env"},
        {"name": "unknown", "call": "all/no-such-tool"},
        {"name": "slow", "call": "all/trigger-long-running-operation", "with": {"duration": 600}, "timeout": "3s"},
    ]);
    project.flow("", &format!("before: {steps}")).cast("work", &[PROMISE]);
    project.write("prompt.md", "{{steps.echo.text}}|{{steps.sum.text}}|{{steps.unknown.ok}}|{{#if steps.env.json.PLACE}}{{steps.env.json.PLACE}}{{/if}}|");
}

#[test]
fn tools_are_called_over_stdio_with_the_env_file() {
    let project = project();
    look_ups(&project);
    project.write(
        ".vscode/mcp.json",
        json!({"servers": {"all": {"command": SERVER, "args": ["stdio"]}}}).to_string(),
    );
    project
        .write(".env", "PLACE=bakery\n")
        .play("", &[])
        .exits(0)
        .says("no-such-tool not found")
        .says("gave no answer in 3s");
    assert!(
        project.prompt("work", 1).starts_with("Echo: Look it up|3|false|bakery|"),
        "{}",
        project.prompt("work", 1)
    );
}

#[test]
fn tools_are_called_over_http() {
    let project = project();
    look_ups(&project);
    project.write(".mcp.json", json!({"mcpServers": {"all": over_http()}}).to_string());
    run_beside_server(&project, "").exits(0).says("no-such-tool not found").says("gave no answer in 3s");
    assert!(
        project.prompt("work", 1).starts_with("Echo: Look it up|3|false||"),
        "{}",
        project.prompt("work", 1)
    );
}

#[test]
fn the_workshop_uses_a_live_server_and_finishes_with_a_dead_one() {
    for is_dead in [false, true] {
        let mut project = project();
        project.set_env("KILL", if is_dead { "yes" } else { "" });
        let flow = format!("{WORKSHOP}/ralphflow.yaml");
        project.workshop("Python").edit(&flow, "web/search", "web/echo").edit(
            &flow,
            "{query: \"Recent",
            "{message: \"Recent",
        );
        project.write(".mcp.json", json!({"mcpServers": {"web": over_http()}}).to_string());
        let ran =
            run_beside_server(&project, &ANSWERS.join("yes\n")).exits(0).says("The workshop is complete");
        assert_eq!(ran.has("the MCP server web cannot be reached"), is_dead, "{ran:?}");
        assert_eq!(project.prompt("ideate-loop", 1).contains("Echo: Recent news: A bakery"), !is_dead);
    }
}

#[test]
fn a_real_cli_uses_the_server_that_a_conversation_hands_it() {
    let rig = Rig::new("claude");
    symlink(tools::npm_bin(SERVER), rig.outside("bin").join(SERVER)).unwrap();
    rig.write(
        ".mcp.json",
        json!({"mcpServers": {"all": {"command": SERVER, "args": ["stdio"]}}}).to_string(),
    );
    let agent = format!("agent: {{cli: claude, model: {}, permissions: read}}", rig.model());
    rig.flow(&agent, "conversation: true, mcp: [all], outputs: {sum: {schema: {type: number}}}");
    rig.write("tasks.md", "- [ ] T-1: Add up\n").write("answers", "forty and two\ndone\n");
    let adds = json!([{"tool": "mcp__all__get-sum", "input": {"a": 40, "b": 2}}, {"text": "```json\n{\"sum\": 42}\n```"}]);
    let scenes = json!([{"when": ["forty and two"], "steps": adds}, {"when": ["Add up"], "steps": [{"text": "Which numbers?"}]}]);
    rig.play(&scenes, &["run", "--answers", "answers"]).exits(0).says("Which numbers?");
    assert!(rig.requests().last().unwrap().contains("The sum of 40 and 2 is 42"));
    assert_eq!(rig.json("outputs/sum.json"), 42);
}
