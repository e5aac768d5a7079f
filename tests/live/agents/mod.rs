//! One suite for every real agent, held to the table in `support/agents.rs`.

mod trouble;
mod working;

use serde_json::{Value, json};

use crate::rig::Rig;
use crate::support::Ran;
use crate::support::agents::{AGENTS, expected};

/// Makes a test of each case for each agent.
macro_rules! suite {
    ($($agent:ident),*) => {
        #[test]
        fn every_agent_of_the_table_is_tested() {
            assert_eq!([$(stringify!($agent)),*], AGENTS.map(|agent| agent.name.replace('-', "_")));
        }
        $(mod $agent {
            suite!(@ $agent working: finishes_an_item, is_denied_an_action, resumes_in_another_workspace,
                works_in_the_strict_sandbox);
            suite!(@ $agent trouble: meets_a_401, meets_a_429, meets_a_500, meets_a_hang, is_cancelled);
        })*
    };
    (@ $agent:ident $file:ident: $($case:ident),*) => {$(
        #[test]
        fn $case() {
            super::$file::$case(super::expected(&stringify!($agent).replace('_', "-")));
        }
    )*};
}

suite!(claude, codex, gemini, opencode, copilot, qwen, kimi, pi, claude_agent_acp);

const PROMISE: &str = "All done.\n\n<promise>DONE</promise>";
const ITEM: &str = "- [ ] T-1: Write the greeting\n";

/// Commits a project whose one item gets one attempt, with more keys for the agent, the flow and the loop.
fn project(rig: &Rig, on_agent: &str, on_flow: &str, on_loop: &str) {
    let agent = format!("agent: {{{}, {on_agent}}}", rig.agent_keys());
    rig.flow(&format!("limits: {{attempts: 1}}\n{agent}\n{on_flow}"), on_loop)
        .write("tasks.md", ITEM)
        .commit();
}

fn scene(when: &str, steps: Value) -> Value {
    json!({"when": [when], "steps": steps})
}

fn play(rig: &Rig, steps: Value) -> Ran {
    rig.play(&json!([scene("Write the greeting", steps)]), &["run", "--json"])
}

/// Checks the exit code, and shows the launch's log if it is another.
#[track_caller]
fn exits(rig: &Rig, run: Ran, code: i32) -> Ran {
    assert_eq!(run.code, Some(code), "{}{}{}", run.stdout, run.stderr, rig.ralph(&["logs", "--raw"]).stdout);
    run
}
