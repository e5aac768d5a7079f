//! Each real agent CLI under the strict sandbox, where the proxy is its only way to the model.

use serde_json::json;

use crate::machine::Machine;
use crate::rig::Rig;

macro_rules! on_each_machine {
    ($($cli:ident),*) => {$(
        mod $cli {
            use super::{Machine, Rig, finishes_an_item};

            #[test]
            fn as_root() {
                finishes_an_item(Rig::behind_a_name(stringify!($cli), "http", Machine::Root));
            }

            #[test]
            fn as_an_ordinary_user() {
                finishes_an_item(Rig::behind_a_name(stringify!($cli), "http", Machine::User));
            }
        }
    )*};
}

on_each_machine!(claude, codex, gemini, opencode, copilot);

#[test]
fn claude_over_tls() {
    finishes_an_item(Rig::behind_a_name("claude", "https", Machine::User));
}

fn finishes_an_item(rig: Rig) {
    // The others name their provider in a variable, from which ralph allows it.
    let hosts = if matches!(rig.cli, "codex" | "opencode") { "['model.test:8399']" } else { "[]" };
    let agent = format!("agent: {{cli: {}, model: {}}}", rig.cli, rig.model());
    let keys = format!("{agent}\nlimits: {{attempts: 1}}\nsandbox: {{level: strict, hosts: {hosts}}}");
    rig.flow(&keys, "gate: sh check.sh").write("tasks.md", "- [ ] Write the greeting\n");
    let check = "cat ~/notes; touch $OUT/mark; grep hello greeting.txt && echo checked-$((6 * 7))\n";
    rig.write("check.sh", check).write("../home/notes", "for nobody else").commit();
    let steps = json!([
        rig.writes("greeting.txt", "hello\n"),
        {"shell": "sh check.sh"},
        {"shell": "git add -A && git commit -q -m 'By the agent' && git log -1 --format=made:%s"},
        {"text": "All done.\n\n<promise>DONE</promise>"},
    ]);
    let run = rig.play(&json!([{"when": ["Write the greeting"], "steps": steps}]), &["run", "--json"]);
    let log = rig.ralph(&["logs"]).stdout;
    assert_eq!(run.code, Some(0), "{}{}{log}", run.stdout, run.stderr);
    assert_eq!(rig.read("greeting.txt"), "hello\n");
    let last_request = rig.requests().pop().unwrap();
    assert!(last_request.contains("checked-42") && last_request.contains("made:By the agent"), "{log}");
    assert!(!last_request.contains("for nobody else") && !rig.outside("out/mark").exists());
    assert_eq!(run.events("launch_finished")[0]["usage"]["input_tokens"], 400);
}
