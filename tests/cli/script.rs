//! The built-in stand-in for a model.

use crate::support::Sandbox;

fn playing(script: &str) -> Sandbox {
    let sandbox = Sandbox::with_checklist("- [ ] T-1: Parse dates\n");
    let flow = "version: 2\nagent: {cli: script, script: script.yaml}\n\
        loops: {work: {prompt: prompt.md, tracker: tasks.md}}\n";
    sandbox.write("ralphflow.yaml", flow).write("prompt.md", "Do the item.\n").write("script.yaml", script);
    sandbox
}

#[test]
fn a_script_edits_files_replies_and_reports_its_cost() {
    let sandbox = playing(
        "version: 1
steps:
  - {when: {attempt: 1}, reply: Out of ideas, exit: 1}
  - when: {loop: work, item: T-1, prompt: Out of ideas}
    write: {'src/{{item.id}}.txt': '{{item.title}}'}
    append: {'src/{{item.id}}.txt': ', try {{attempt}}'}
    delete: [old]
    run: cp src/$RALPH_ITEM_ID.txt copy.txt
    reply: <promise>DONE</promise>
    cost: 0.25
    tokens: {input: 7, output: 3}
",
    );
    sandbox.write("old/file", "");
    let launches = sandbox.ralph(&["run", "--json"]).exits(0).events("launch_finished");
    assert_eq!((sandbox.read("copy.txt").as_str(), sandbox.exists("old")), ("Parse dates, try 2", false));
    let (first, second) = (&launches[0]["usage"], &launches[1]["usage"]);
    assert_eq!([&first["cost_usd"], &second["cost_usd"], &second["input_tokens"]], [0.0, 0.25, 7.0]);
    sandbox.ralph(&["logs"]).exits(0).says("Write: src/T-1.txt");
}

#[test]
fn a_launch_that_no_step_matches_fails_and_says_so() {
    let sandbox = playing("steps: [{when: {item: T-2}, reply: <promise>DONE</promise>}]");
    sandbox.ralph(&["run", "--attempts", "1"]).exits(3).says("matches loop `work`, item `T-1`");
}

#[test]
fn a_script_writes_only_in_its_folder() {
    let sandbox = playing("steps: [{write: {../out/note: x}, reply: <promise>DONE</promise>}]");
    sandbox.ralph(&["run", "--attempts", "1"]).exits(3).says("is refused");
    assert!(sandbox.noted("note").is_empty());
}

#[test]
fn a_mistake_in_a_script_is_found_before_any_launch() {
    let sandbox = playing("steps:\n  - when: {itme: T-1}\n");
    sandbox.ralph(&["check"]).exits(1).says("script.yaml:2").says("unknown key `itme`");
    assert!(sandbox.ralph(&["run", "--json"]).exits(1).events("launch_started").is_empty());
}
