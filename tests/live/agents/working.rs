//! The cases in which the model answers.

use std::os::unix::fs::symlink;

use serde_json::{Value, json};

use super::{ITEM, PROMISE, exits, play, project, scene};
use crate::machine::Machine;
use crate::rig::Rig;
use crate::support::Ran;
use crate::support::agents::{Expected, Refusals, Reports, expected};
use crate::tools;

const CHECK: &str = "grep hello greeting.txt && echo checked-$((6 * 7))\n";
const SERVER: &str = "mcp-server-everything";

fn work(rig: &Rig) -> Vec<Value> {
    vec![
        rig.writes("greeting.txt", "hello\n"),
        json!({"shell": "sh check.sh"}),
        json!({"shell": "git add -A && git commit -q -m 'By the agent' && git log -1 --format=made:%s"}),
        json!({"text": PROMISE}),
    ]
}

#[track_caller]
fn assert_worked(rig: &Rig) {
    assert_eq!(rig.read("greeting.txt"), "hello\n");
    assert_eq!(rig.read("tasks.md"), ITEM.replace("[ ]", "[x]"));
    let (last_request, log) = (rig.requests().pop().unwrap(), rig.ralph(&["logs"]).stdout);
    assert!(last_request.contains("checked-42") && last_request.contains("made:By the agent"), "{log}");
    for line in ["sh check.sh", "checked-42", "All done."] {
        assert!(log.contains(line), "{line} is not in:\n{log}");
    }
}

/// The mock counts 100 tokens in and 20 out for each request, at $3 and $15 a million.
#[track_caller]
fn assert_spent(agent: Expected, launch: &Value, requests: u32) {
    let usage = &launch["usage"];
    let tokens = (usage["input_tokens"].as_u64(), usage["output_tokens"].as_u64());
    if agent.reports == Reports::Nothing {
        return assert_eq!((tokens, &usage["cost_usd"]), ((None, None), &Value::Null));
    }
    assert_eq!(tokens, (Some(100 * u64::from(requests)), Some(20 * u64::from(requests))));
    let cost = usage["cost_usd"].as_f64().unwrap();
    if agent.name == "claude-agent-acp" {
        // Its model costs $2 and $10, and it may count its request for a title, and an earlier launch's late one.
        let paid_for = (cost / 0.0004).round() as u32;
        return assert!((requests..=requests + 2).contains(&paid_for), "{cost}");
    }
    assert!((cost - 0.0006 * f64::from(requests)).abs() < 1e-9, "{cost}");
}

fn prices(agent: Expected) -> &'static str {
    if agent.reports == Reports::Cost { "" } else { "prices: {input: 3, output: 15}" }
}

pub fn finishes_an_item(agent: Expected) {
    let rig = Rig::new(agent.name);
    rig.write("check.sh", CHECK);
    project(&rig, prices(agent), "", "gate: sh check.sh");
    let run = exits(&rig, play(&rig, work(&rig).into()), 0);
    assert_worked(&rig);
    assert_spent(agent, &run.events("launch_finished")[0], 4);
    assert!(run.events("activity").iter().any(|event| event["text"] != "working"));
}

/// A tool of a server that the loop hands it is allowed at any level.
pub fn is_denied_an_action(agent: Expected) {
    let rig = Rig::new(agent.name);
    symlink(tools::npm_bin(SERVER), rig.outside("bin").join(SERVER)).unwrap();
    rig.write(".vscode/mcp.json", json!({"servers": {"all": {"command": SERVER}}}).to_string());
    project(&rig, "permissions: read", "", "mcp: [all]");
    let steps = json!([
        rig.writes("greeting.txt", "hello\n"),
        {"shell": "echo x | tee other.txt"},
        rig.calls("all", "echo", json!({"message": "through the server"})),
        {"text": PROMISE},
    ]);
    let run = exits(&rig, play(&rig, steps), 0);
    let was_served = rig.requests().pop().unwrap().contains("Echo: through the server");
    assert_eq!(was_served, agent.takes_mcp_servers, "{}", rig.ralph(&["logs", "--raw"]).stdout);
    assert_eq!(run.has("cannot be handed MCP servers"), !agent.takes_mcp_servers);
    let never_asks = agent.refusals == Refusals::NeverAsks;
    assert_eq!([rig.exists("greeting.txt"), rig.exists("other.txt")], [never_asks; 2]);
    assert_eq!(run.has("never asks"), never_asks, "{}", run.stdout);
    let is_reported = run.events("notice").iter().any(|notice| notice.to_string().contains("tee other.txt"));
    assert_eq!(is_reported, agent.refusals == Refusals::Reported, "{}", run.stdout);
}

/// One agent's launch ends in a question, and another agent gets the answer.
pub fn resumes_in_another_workspace(agent: Expected) {
    let rig = Rig::new(agent.name);
    project(&rig, &format!("resume: true, {}", prices(agent)), "", "");
    // Two opencodes that both start for the first time race to set up its database.
    if agent.name == "opencode" {
        rig.write("tasks.md", "- [ ] W-1: Write the greeting\n");
        exits(&rig, play(&rig, json!([{"text": PROMISE}])), 0);
    }
    rig.write("tasks.md", format!("- [ ] T-0: Keep the first agent busy\n{ITEM}")).commit();
    let question =
        json!([{"text": "I wonder aloud. <promise>BLOCKED: Which language?</promise>", "meet": 2}]);
    let scenes = json!([
        scene("The answer: English", json!([rig.writes("greeting.txt", "hello\n"), {"text": PROMISE}])),
        scene("Write the greeting", question),
        scene("Keep the first", json!([{"text": PROMISE, "meet": 2}])),
    ]);
    let first = rig.play(&scenes, &["run", "--agents", "2", "--json"]);
    rig.ralph(&["answer", "T-1", "English"]).exits(0);
    let second = exits(&rig, rig.play(&scenes, &["run", "--json"]), 0);
    let worker = |run: &Ran| {
        let mut launches = run.events("launch_started").into_iter();
        launches.find(|launch| launch["item"]["id"] == "T-1").unwrap()["agent"].clone()
    };
    assert_ne!(worker(&first), worker(&second));
    assert_eq!(rig.read("greeting.txt"), "hello\n");
    assert_eq!(rig.requests().pop().unwrap().contains("I wonder aloud"), agent.resumes_elsewhere);
    assert_spent(agent, &second.events("launch_finished")[0], 2);
    if !agent.resumes_elsewhere {
        resumes_in_its_own_workspace(agent);
    }
}

fn resumes_in_its_own_workspace(agent: Expected) {
    let rig = Rig::new(agent.name);
    project(&rig, &format!("resume: true, {}", prices(agent)), "", "stages: [draft, polish]");
    rig.write("prompt.md", "Work at stage '{{stage}}'.\n").commit();
    let run = exits(&rig, play(&rig, json!([{"text": PROMISE}])), 0);
    let last_request = rig.requests().pop().unwrap();
    assert!(last_request.contains("at stage 'draft'") && last_request.contains("at stage 'polish'"));
    assert_spent(agent, &run.events("launch_finished")[1], 1);
}

pub fn works_in_the_strict_sandbox(agent: Expected) {
    works_behind_the_proxy(agent, "http", Machine::User);
}

/// claude and codex get other flags as root.
#[test]
fn claude_works_in_the_strict_sandbox_as_root_and_over_tls() {
    works_behind_the_proxy(expected("claude"), "https", Machine::Root);
}

#[test]
fn codex_works_in_the_strict_sandbox_as_root() {
    works_behind_the_proxy(expected("codex"), "http", Machine::Root);
}

fn works_behind_the_proxy(agent: Expected, scheme: &str, machine: Machine) {
    let rig = Rig::behind_a_name(agent.name, scheme, machine);
    let hosts = if agent.names_its_provider { "[]" } else { "['model.test:8399']" };
    rig.write("check.sh", format!("cat ~/notes; touch $OUT/mark; {CHECK}"));
    rig.write("../home/notes", "for nobody else");
    project(&rig, prices(agent), &format!("sandbox: {{level: strict, hosts: {hosts}}}"), "gate: sh check.sh");
    let run = exits(&rig, play(&rig, work(&rig).into()), 0);
    assert_worked(&rig);
    assert_spent(agent, &run.events("launch_finished")[0], 4);
    assert!(!rig.requests().pop().unwrap().contains("for nobody else") && !rig.outside("out/mark").exists());
}
