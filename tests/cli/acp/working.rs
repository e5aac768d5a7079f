//! An agent that keeps to the protocol.

use nix::sys::signal::Signal;
use serde_json::json;

use super::{OPEN, outcomes, project, project_with, run, run_flow, sent};
use crate::support::{Sandbox, eventually};

#[test]
fn the_reply_is_what_follows_the_last_tool_call_and_the_log_reads_well() {
    let mut project = project(
        r#"echo 'Welcome to the agent'
        turn() {
            say '<promise>BLOCKED: not '; say 'yet</promise>'; call 'Read dates.txt'
            say '<promise>BLOCKED: a subagent</promise>' another-session
            update '"sessionUpdate":"news_from_a_later_version"'
            send '"id":7,"method":"fs/read_text_file","params":{}'; hear
            say 'The key is hunter2'; say 'hunter2. <promise>DO'; say 'NE</promise>'; stop; exit 9
        }"#,
    );
    project.set_env("MY_TOKEN", "hunter2hunter2");
    run(&project, &[]).exits(0);
    assert!(
        sent(&project, "session/prompt")[0]["prompt"][0]["text"].as_str().unwrap().contains("Parse dates")
    );
    assert!(project.noted("sent").last().unwrap().contains("-32601"));
    let log = project
        .ralph(&["logs"])
        .says("→ Read dates.txt")
        .says("The key is [masked]. <promise>DONE</promise>");
    assert!(!log.has("jsonrpc") && !project.ralph(&["logs", "--raw"]).has("hunter2"));
}

#[test]
fn each_level_of_permissions_allows_what_it_should() {
    let asks = r#"turn() {
        try() { if ask "$2"; then echo "$1" >> $OUT/allowed; fi; }
        shell() { try "$1" "\"kind\":\"execute\",\"title\":\"Shell\",\"rawInput\":{\"command\":\"$2\"}"; }
        try read '"kind":"read"'
        try edit '"kind":"edit","locations":[{"path":"src/a.rs"}]'
        try outside '"kind":"edit","locations":[{"path":"src/../../a.rs"}]'
        shell test 'cargo test | tail'; shell gate 'true now'; shell docker 'docker ps'
        try tool '"title":"mcp__web__search"'
        try other '"title":"mcp__website__publish"'
        finish
    }"#;
    for (keys, allowed) in [
        ("permissions: read", "read tool"),
        ("permissions: edit", "read edit test gate tool"),
        ("allowed_tools: ['docker *', mcp__website__publish]", "read edit docker tool other"),
        ("permissions: full", "read edit outside test gate docker tool other"),
    ] {
        let project = project(asks);
        project.tool_server(&["web"], "");
        let ran = run_flow(&project, &format!("acp: [agent], {keys}"), "gate: true now, mcp: [web]").exits(0);
        assert_eq!(project.noted("allowed").join(" "), allowed, "{keys}");
        let is_reported = ran.events("notice").iter().any(|notice| notice.to_string().contains("docker ps"));
        assert_eq!(is_reported, !allowed.contains("docker"), "{keys}");
        assert_eq!(sent(&project, "session/new")[0]["mcpServers"][0]["name"], "web");
    }
}

#[test]
fn an_agent_that_stops_at_a_refusal_is_told_to_go_on_but_not_for_ever() {
    let push = r#"ask '"kind":"execute","title":"git push"'"#;
    let once = project(&format!("turn() {{ {push}; stop; turn() {{ finish; }}; }}"));
    run(&once, &[]).exits(0);
    assert!(sent(&once, "session/prompt")[1].to_string().contains("not permitted"));

    let stubborn = project(&format!("turn() {{ {push}; stop; }}"));
    run(&stubborn, &[]).exits(3).says("git push");
    assert_eq!(sent(&stubborn, "session/prompt").len(), 21);
}

const CHOICES: &str = r#"open() { answer '{"sessionId":"s1",
    "modes":{"currentModeId":"yolo","availableModes":[{"id":"yolo","name":"Y"},{"id":"default","name":"D"}]},
    "configOptions":[{"id":"m","name":"Model","category":"model","type":"select","currentValue":"a/small",
    "options":[{"value":"a/small","name":"small"},{"value":"a/large","name":"large"}]}]}' | tr -d '\n'; echo; }"#;

#[test]
fn the_model_and_a_mode_that_asks_are_set_before_the_prompt() {
    let project = project(CHOICES);
    run(&project, &["--model", "large"]).exits(0);
    assert_eq!(sent(&project, "session/set_config_option")[0]["value"], "a/large");
    assert_eq!(sent(&project, "session/set_mode")[0]["modeId"], "default");
}

#[test]
fn a_model_that_is_refused_stops_the_run() {
    let project =
        project(&format!(r#"{CHOICES}; configure() {{ refuse '{{"code":-32602,"message":"No"}}'; }}"#));
    run(&project, &["--model", "huge"])
        .exits(1)
        .says("refused the model `huge` (it offers a/small, a/large)");
    assert!(sent(&project, "session/prompt").is_empty());
}

#[test]
fn a_resumed_launch_skips_the_replay_and_counts_only_its_own_cost() {
    let project = project(
        r#"cost=0.25
        load() { cost=0.75; say '<promise>BLOCKED: from before</promise>'; answer null; }
        turn() {
            update "\"sessionUpdate\":\"usage_update\",\"used\":9,\"size\":99,\"cost\":{\"amount\":$cost,\"currency\":\"USD\"}"
            say '<promise>DONE</promise>'
            answer '{"stopReason":"end_turn","usage":{"inputTokens":100,"outputTokens":20,"cachedReadTokens":30,"totalTokens":120}}'
        }"#,
    );
    let ran = run_flow(&project, "acp: agent, resume: true", "stages: [draft, polish]").exits(0);
    let spent: Vec<_> = ran.events("launch_finished").iter().map(|end| end["usage"].clone()).collect();
    let usage =
        |cost| json!({"input_tokens": 70, "output_tokens": 20, "cached_tokens": 30, "cost_usd": cost});
    assert_eq!(spent, [usage(0.25), usage(0.5)]);
}

#[test]
fn a_conversation_that_is_gone_starts_afresh() {
    let project = project(r#"load() { refuse '{"code":-32002,"message":"Resource not found"}'; }"#);
    let ran = run_flow(&project, "acp: agent, resume: true", "stages: [draft, polish]").exits(0);
    assert_eq!((outcomes(&ran).len(), sent(&project, "session/new").len()), (2, 2));
}

#[test]
fn a_stop_cancels_the_turn_whether_or_not_the_agent_listens() {
    for after in ["stop cancelled", "sleep 999"] {
        let project = project(&format!("turn() {{ touch $OUT/started; hear; {after}; }}"));
        let running = project.spawn(&["run", "tasks.md", "--acp", "agent", "--json"]);
        eventually("the turn starts", || project.outside("out/started").exists());
        running.signal(Signal::SIGTERM);
        assert_eq!(outcomes(&running.wait()), ["cancelled"]);
        assert_eq!((sent(&project, "session/cancel").len(), project.read("tasks.md").as_str()), (1, OPEN));
    }
}

#[test]
fn an_agent_can_review_with_no_leave_to_edit() {
    let project = project(r#"turn() { ask '"kind":"edit"' || say '<promise>DONE</promise>'; stop; }"#);
    project
        .flow("review: {acp: [agent]}\nagent: {command: \"echo x > a; echo '<promise>DONE</promise>'\"}", "")
        .commit();
    let ran = project.ralph(&["run", "--json"]).exits(0);
    assert_eq!(ran.events("launch_started")[1]["cli"], "acp");
}

#[test]
fn each_preset_starts_its_program_or_says_how_to_get_it() {
    for (preset, program, args) in [
        ("qwen", "qwen", "--acp --model big"),
        ("kimi", "kimi", "acp"),
        ("pi", "pi-acp", ""),
        ("cursor", "cursor-agent", "acp"),
        ("goose", "goose", "acp"),
        ("kiro", "kiro-cli", "acp"),
        ("droid", "droid", "exec --output-format acp"),
    ] {
        let flags = ["run", "tasks.md", "--cli", preset, "--model", "big"];
        Sandbox::with_checklist(OPEN)
            .ralph(&flags)
            .exits(1)
            .says(&format!("`{program}` was not found"))
            .says("install");
        let project = project_with(program, "echo \"$*\" > $OUT/args");
        project.ralph(&flags).exits(0);
        assert_eq!(project.noted("args"), [args]);
    }
}

#[test]
fn a_cost_limit_is_refused_for_an_agent_that_reports_nothing() {
    let priced = "prices: {input: 3, output: 15}";
    let kimi = project_with("kimi", "");
    kimi.flow(&format!("agent: {{cli: kimi, {priced}}}"), "");
    kimi.ralph(&["run", "--max-cost", "5"]).exits(1).says("reports neither cost nor tokens");
    kimi.ralph(&["run", "--max-tokens", "5", "--dry-run"]).exits(0).says("the token limit cannot hold");
    assert!(kimi.noted("sent").is_empty());

    // Of any other agent, the first reply tells.
    let other = project("");
    other.write("tasks.md", "- [ ] One\n- [ ] Two\n");
    assert_eq!(outcomes(&run(&other, &["--max-cost", "5"]).exits(1).says("--max-cost cannot hold")).len(), 1);
}

#[test]
fn a_note_steers_an_agent_that_takes_it_and_otherwise_gets_a_launch() {
    for (outcome, launches) in [("injected", 1), ("promptRequired", 2)] {
        let project = project(&format!(
            r#"greet() {{ answer '{{"protocolVersion":1,"_meta":{{"steering":{{"supported":true}}}}}}'; }}
            turn() {{
                case $line in *'In French'*) finish; return ;; esac
                hear; asked=${{line#*'"id":'}}
                send "\"id\":${{asked%%,*}},\"result\":{{\"outcome\":\"{outcome}\"}}"; finish
            }}"#
        ));
        let run = project.spawn(&["run", "tasks.md", "--acp", "agent", "--attempts", "1", "--json"]);
        crate::support::eventually("it has the prompt", || {
            project.noted("sent").concat().contains("session/prompt")
        });
        project.ralph(&["tell", "-f", "tasks.md", "T-1", "In French"]).exits(0);
        assert_eq!(run.wait().exits(0).events("launch_started").len(), launches);
        assert_eq!(
            sent(&project, "_session/steering")[0]["prompt"][0]["text"],
            "A note from the user: In French"
        );
    }
}
