//! Each real agent CLI, started by `ralph run`.

use serde_json::{Value, json};

use crate::rig::Rig;
use crate::support::Ran;

/// Makes a test for each CLI out of a function that takes its name.
macro_rules! on_each_cli {
    ($($test:ident),*) => {$(
        mod $test {
            on_each_cli!(@ $test: claude, codex, gemini, opencode, copilot);
        }
    )*};
    (@ $test:ident: $($cli:ident),*) => {$(
        #[test]
        fn $cli() {
            super::$test(stringify!($cli));
        }
    )*};
}

on_each_cli!(finishes_an_item, a_bad_login_stops_the_run, resumes_across_stages, keeps_to_its_permissions);

const PROMISE: &str = "All done.\n\n<promise>DONE</promise>";

/// A committed project with one item, and a flow with these extra lines on its agent and its loop.
fn project(cli: &'static str, on_agent: &str, on_loop: &str) -> Rig {
    let rig = Rig::new(cli);
    let agent = format!("agent:\n  cli: {cli}\n  model: {}\n  {on_agent}\n", rig.model());
    let work = format!("loops:\n  work:\n    prompt: prompt.md\n    tracker: tasks.md\n    {on_loop}\n");
    rig.write("ralphflow.yaml", format!("version: 2\nlimits: {{attempts: 1}}\n{agent}{work}"));
    rig.write("prompt.md", "Work on the item, at stage '{{stage}}'.\n")
        .write("tasks.md", "- [ ] Write the greeting\n");
    rig.write("check.sh", "grep hello greeting.txt && echo checked-$((6 * 7))\n").commit();
    rig
}

fn play(rig: &Rig, steps: Value) -> Ran {
    rig.play(&json!([{"when": ["Write the greeting"], "steps": steps}]), &["run", "--json"])
}

fn tokens(run: &Ran) -> Vec<(u64, u64)> {
    let count = |launch: &Value, key| launch["usage"][key].as_u64().unwrap();
    run.events("launch_finished")
        .iter()
        .map(|each| (count(each, "input_tokens"), count(each, "output_tokens")))
        .collect()
}

fn finishes_an_item(cli: &'static str) {
    let rig = project(cli, "prices: {input: 3, output: 15}", "gate: sh check.sh");
    let steps = json!([
        rig.writes("greeting.txt", "hello\n"),
        {"shell": "sh check.sh"},
        {"shell": "git add -A && git commit -q -m 'By the agent' && git log -1 --format=made:%s"},
        {"text": PROMISE},
    ]);
    let run = play(&rig, steps).exits(0);
    assert_eq!(
        (rig.read("greeting.txt"), rig.read("tasks.md")),
        ("hello\n".into(), "- [x] Write the greeting\n".into())
    );
    let last_request = rig.requests().pop().unwrap();
    let log = rig.ralph(&["logs"]).stdout;
    assert!(last_request.contains("checked-42") && last_request.contains("made:By the agent"), "{log}");
    assert_eq!(tokens(&run), [(400, 80)]);
    let cost = run.events("launch_finished")[0]["usage"]["cost_usd"].as_f64().unwrap();
    assert!((cost - 0.0024).abs() < 1e-9, "{cost}");
}

fn a_bad_login_stops_the_run(cli: &'static str) {
    let rig = project(cli, "", "");
    let run = play(&rig, json!([{"status": 401}])).exits(1).says("is not logged in");
    assert_eq!((run.events("launch_started").len(), rig.states(&[])), (1, vec!["pending".to_owned()]));
}

fn resumes_across_stages(cli: &'static str) {
    let rig = project(cli, "resume: true", "stages: [draft, polish]");
    let run = play(&rig, json!([{"text": PROMISE}])).exits(0);
    let last_request = rig.requests().pop().unwrap();
    assert!(last_request.contains("at stage 'draft'") && last_request.contains("at stage 'polish'"));
    assert_eq!(tokens(&run), [(100, 20), (100, 20)]);
}

fn keeps_to_its_permissions(cli: &'static str) {
    for (level, may_write) in [("read", false), ("full", true)] {
        let rig = project(cli, &format!("permissions: {level}"), "");
        let steps = json!([rig.writes("greeting.txt", "hello\n"), {"shell": "echo x | tee other.txt"}, {"text": PROMISE}]);
        play(&rig, steps).exits(0);
        assert_eq!([rig.exists("greeting.txt"), rig.exists("other.txt")], [may_write; 2], "{level}");
    }
}
