//! The cases in which a launch does not finish, through no fault of the item's.

use serde_json::{Value, json};

use super::{ITEM, exits, play, project, scene};
use crate::rig::Rig;
use crate::support::agents::{Expected, Reaction};
use crate::support::{DONE, Ran, eventually};

/// An agent that is out of action hands over to this, which shows that the only attempt was left.
fn fallback() -> String {
    format!("fallback: [{{command: \"{DONE}\"}}]")
}

#[track_caller]
fn assert_reacts(rig: &Rig, run: Ran, reaction: Reaction) {
    let outcome = match reaction {
        Reaction::Stops => {
            let run = exits(rig, run, 1).says("is not logged in");
            assert_eq!(run.events("launch_started").len(), 1);
            return assert_eq!(rig.states(&[]), ["pending"]);
        }
        Reaction::Outage => "outage",
        Reaction::UsageLimit => "rate_limited",
    };
    let run = exits(rig, run, 0);
    let outcomes: Vec<Value> =
        run.events("launch_finished").iter().map(|end| end["outcome"].clone()).collect();
    assert_eq!(outcomes, [outcome, "passed"], "{}", run.stdout);
}

fn meets_a_status(agent: Expected, status: u16, reaction: Reaction) {
    let step = json!({"status": status, "headers": {"retry-after-ms": 1}});
    // No setting keeps qwen from retrying for minutes, in silence.
    if agent.name == "qwen" && status != 401 {
        return falls_silent(agent, &step, reaction);
    }
    let rig = Rig::new(agent.name).with_few_retries();
    project(&rig, &fallback(), "", "");
    let run = play(&rig, json!([step]));
    assert!(!rig.requests().is_empty(), "{}", run.stdout);
    assert_reacts(&rig, run, reaction);
}

pub fn meets_a_401(agent: Expected) {
    meets_a_status(agent, 401, agent.on_401);
}

pub fn meets_a_429(agent: Expected) {
    meets_a_status(agent, 429, agent.on_429);
}

pub fn meets_a_500(agent: Expected) {
    meets_a_status(agent, 500, agent.on_500);
}

pub fn meets_a_hang(agent: Expected) {
    falls_silent(agent, &json!({"hang": true}), agent.on_hang);
}

fn falls_silent(agent: Expected, step: &Value, reaction: Reaction) {
    // On a busy machine an agent may be silent for longer than this before it reaches the model.
    for seconds in [8, 20, 60, 150] {
        let rig = Rig::new(agent.name);
        project(&rig, &format!("idle_timeout: {seconds}s, {}", fallback()), "", "");
        let run = play(&rig, json!([step]));
        if !rig.requests().is_empty() {
            return assert_reacts(&rig, run, reaction);
        }
    }
    panic!("{} never reached the model", agent.name);
}

/// Only `permissions: full` lets the agent start the command in the middle of which it is stopped.
pub fn is_cancelled(agent: Expected) {
    let rig = Rig::new(agent.name);
    rig.write("slow.sh", "echo $$ > $OUT/pid; exec sleep 600\n");
    project(&rig, "permissions: full", "", "");
    let scenes = json!([scene("Write the greeting", json!([{"shell": "sh slow.sh"}]))]);
    let running = rig.start_playing(&scenes, &["run", "--json"]);
    eventually("the agent reaches the model", || !rig.noted("requests").is_empty());
    eventually("the command runs", || !rig.noted("pid").is_empty());
    rig.ralph(&["stop", "--now"]).exits(0);
    assert_eq!(running.wait().events("launch_finished")[0]["outcome"], "cancelled");
    assert_eq!((rig.read("tasks.md").as_str(), rig.states(&[])), (ITEM, vec!["pending".to_owned()]));
    let command = std::fs::read(format!("/proc/{}/cmdline", rig.noted("pid")[0])).unwrap_or_default();
    assert!(!command.starts_with(b"sleep"));
}
