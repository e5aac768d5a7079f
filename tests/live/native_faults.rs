//! Habits of the real CLIs that once lost work, money or a whole run.

use serde_json::{Value, json};

use crate::rig::Rig;
use crate::support::Ran;

const PROMISE: &str = "All done.\n\n<promise>DONE</promise>";
const ONE_ITEM: &str = "- [ ] T-1: Write the greeting\n";

/// A committed project whose items get one attempt, with more keys for its agent and its loop.
fn project(cli: &'static str, on_agent: &str, on_loop: &str) -> Rig {
    let rig = Rig::new(cli);
    let agent = format!("agent: {{cli: {cli}, model: {}, {on_agent}}}", rig.model());
    rig.flow(&format!("limits: {{attempts: 1}}\n{agent}"), on_loop).write("tasks.md", ONE_ITEM).commit();
    rig
}

fn scene(when: &str, steps: Value) -> Value {
    json!({"when": [when], "steps": steps})
}

fn play(rig: &Rig, steps: Value) -> Ran {
    rig.play(&json!([scene("Write the greeting", steps)]), &["run", "--json"])
}

fn usage(run: &Ran) -> Value {
    run.events("launch_finished")[0]["usage"].clone()
}

fn in_the_background(command: &str) -> Value {
    json!({"shell": command, "input": {"run_in_background": true}})
}

#[test]
fn claude_is_heard_out_after_a_background_command() {
    let rig = project("claude", "permissions: full", "");
    let work =
        json!([in_the_background("sleep 10; echo hello > greeting.txt"), {"text": "I will wait for it."}]);
    let scenes =
        json!([scene("task-notification", json!([{"text": PROMISE}])), scene("Write the greeting", work)]);
    let run = rig.play(&scenes, &["run", "--json"]).exits(0);
    assert_eq!((rig.read("greeting.txt"), &usage(&run)["input_tokens"]), ("hello\n".into(), &json!(300)));
}

#[test]
fn claude_is_not_waited_for_over_a_server_that_it_leaves_behind() {
    let rig = project("claude", "permissions: full, idle_timeout: 1h, timeout: 1h", "");
    play(&rig, json!([in_the_background("sleep 9999"), {"text": PROMISE}])).exits(0);
}

/// The subagent makes three requests, and the agent two or more.
fn with_a_subagent(rig: &Rig, tool: &str, kind: &str) -> Ran {
    let start = json!({"tool": tool, "input": {"description": "Look", "prompt": "Look around", "subagent_type": kind}});
    let scenes = json!([
        scene("^Look around|\nLook around", json!([{"shell": "ls"}, {"shell": "pwd"}, {"text": "Seen."}])),
        scene("Write the greeting", json!([start, {"text": PROMISE}])),
    ]);
    rig.play(&scenes, &["run", "--json"]).exits(0)
}

#[test]
fn the_tokens_of_a_subagent_of_claude_are_counted() {
    let rig = project("claude", "permissions: full", "");
    let run = with_a_subagent(&rig, "Agent", "general-purpose");
    assert!(rig.requests().len() >= 5);
    assert_eq!(usage(&run)["input_tokens"], 100 * rig.requests().len());
    assert!(!rig.ralph(&["report"]).exits(0).has("at least"));
}

#[test]
fn the_cost_of_opencode_with_a_subagent_is_shown_as_a_floor() {
    let rig = project("opencode", "", "");
    let run = with_a_subagent(&rig, "task", "general");
    assert_eq!((rig.requests().len(), &usage(&run)["is_partial"]), (5, &json!(true)));
    rig.ralph(&["report"]).exits(0).says("at least $");
}

#[test]
fn a_spent_quota_of_codex_is_a_usage_limit() {
    let reached = |kind: &str| json!({"x-codex-rate-limit-reached-type": kind});
    for (error, headers, words) in [
        ("insufficient_quota", json!({}), "Quota exceeded"),
        ("usage_limit_reached", reached("workspace_owner_credits_depleted"), "out of credits"),
        ("usage_limit_reached", reached("workspace_member_usage_limit_reached"), "spend cap"),
    ] {
        let rig = project("codex", "fallback: [{command: \"echo '<promise>DONE</promise>'\"}]", "");
        let body = json!({"error": {"type": error, "code": error, "message": "no"}});
        let run = play(&rig, json!([{"status": 429, "body": body, "headers": headers}])).exits(0);
        let first = &run.events("launch_finished")[0];
        assert_eq!(first["outcome"], "rate_limited");
        assert!(first["reason"].as_str().unwrap().contains(words), "{first}");
    }
}

#[test]
fn opencode_goes_on_when_it_is_refused_an_env_file() {
    let rig = project("opencode", "", "");
    rig.write(".env.test", "MODE=test\n").commit();
    let read = json!({"tool": "read", "input": {"filePath": ".env.test"}});
    let run = play(&rig, json!([read, rig.writes("greeting.txt", "hello\n"), {"text": PROMISE}])).exits(0);
    assert_eq!((rig.read("greeting.txt"), &usage(&run)["is_partial"]), ("hello\n".into(), &Value::Null));
}

#[test]
fn the_allowed_tools_of_a_ralph_claude_code_project_are_all_that_is_allowed() {
    for (tools, may_write) in [("Read", false), ("Read,Write", true)] {
        let rig = Rig::new("claude");
        rig.write(".ralphrc", format!("ALLOWED_TOOLS=\"{tools}\"\nCLAUDE_MODEL={}\n", rig.model()));
        rig.write(".ralph/PROMPT.md", "Write the greeting.\n").write(".ralph/fix_plan.md", ONE_ITEM);
        rig.write("precious/file", "kept\n").commit();
        let steps =
            json!([{"shell": "rm -rf precious"}, rig.writes("greeting.txt", "hello\n"), {"text": "Tried."}]);
        rig.play(&json!([scene("Write the greeting", steps)]), &["run", "-n", "1"]);
        assert_eq!(rig.requests().len(), 3);
        assert_eq!((rig.exists("precious/file"), rig.exists("greeting.txt")), (true, may_write), "{tools}");
    }
}

#[test]
fn an_mcp_server_starts_in_its_own_folder_with_a_loosely_written_env_file() {
    let rig = project("claude", "", "mcp: [notes]");
    rig.tool_server(&["notes"], "")
        .program("noting-server", "echo \"$APP in ${PWD##*/}\" >> \"$OUT/started\"; exec tool-server");
    let server = json!({"command": "noting-server", "cwd": "my tools", "env": {"APP": "${APP_NAME}"}});
    rig.write(".vscode/mcp.json", json!({"servers": {"notes": server}}).to_string());
    rig.write(".mcp.json", "{}").write(".env", "APP_NAME=My App\n").write("my tools/keep", "").commit();
    play(&rig, json!([{"text": PROMISE}])).exits(0);
    assert_eq!(rig.noted("started").first().map(String::as_str), Some("My App in my tools"));
}

#[test]
fn claude_is_left_to_retry_a_passing_refusal_of_its_login() {
    let rig = project("claude", "", "");
    let run = play(&rig, json!([{"first": [{"status": 401}, {"status": 401}], "text": PROMISE}])).exits(0);
    assert_eq!((run.events("launch_started").len(), rig.requests().len()), (1, 3));
}

fn check_the_agent(rig: &Rig, steps: Value) -> Ran {
    rig.play(&json!([scene("test of your set-up", steps)]), &["check", "--agent", "--yes"])
}

#[test]
fn a_check_of_the_agent_says_what_its_launch_showed() {
    for (cli, cost) in [("claude", "cost: known"), ("codex", "and no cost")] {
        let rig = project(cli, "", "gate: sh check.sh");
        rig.write("check.sh", "true\n").commit();
        let steps =
            json!([rig.writes("ralph-check.txt", "ready\n"), {"shell": "sh check.sh"}, {"text": "Done."}]);
        let ran =
            check_the_agent(&rig, steps).exits(0).says("it wrote a file").says("it ran the gate").says(cost);
        assert_eq!(ran.has("billing: ANTHROPIC_API_KEY is set"), cli == "claude");
        assert_eq!(rig.git(&["status", "--porcelain"]), "");
    }
}

#[test]
fn a_check_of_the_agent_finds_a_refused_gate_and_a_bad_login() {
    let rig = project("claude", "allowed_tools: ['Bash(make *)']", "gate: sh check.sh");
    rig.write("check.sh", "true\n").commit();
    let steps =
        json!([rig.writes("ralph-check.txt", "ready\n"), {"shell": "sh check.sh"}, {"text": "GATE: ran"}]);
    check_the_agent(&rig, steps).exits(0).says("may not run the gate");
    check_the_agent(&rig, json!([{"status": 401}])).exits(1).says("is not logged in");
}
