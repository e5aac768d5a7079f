//! Faults that loop runners are known for, where the agent ticks the boxes itself.

use serde_json::json;

use crate::support::{Ran, Sandbox, eventually, numbered};

/// Shell that ticks the first open box of `tasks.md`.
pub const TICK: &str = r#"awk '!done && sub(/^- \[ \]/, "- [x]") { done = 1 } 1' tasks.md > $OUT/next && cat $OUT/next > tasks.md"#;

fn project(plan: &str) -> Sandbox {
    let sandbox = Sandbox::with_checklist(plan);
    sandbox.flow("", "tracked_by: agent, completion: ALL DONE");
    sandbox
}

fn run(sandbox: &Sandbox, agent: &str, flags: &[&str]) -> Ran {
    sandbox.ralph(&[&["run", "--command", &format!("echo launch >> $OUT/launches; {agent}")], flags].concat())
}

fn launches(sandbox: &Sandbox) -> usize {
    sandbox.noted("launches").len()
}

#[test]
fn prose_never_ends_a_run() {
    let sandbox = project(&numbered(3));
    run(&sandbox, &format!("{TICK}; echo done, all complete, finished"), &[]).exits(0);
    assert_eq!(launches(&sandbox), 3);
}

#[test]
fn a_status_of_complete_without_the_exit_signal_gets_another_turn() {
    let sandbox = project(&numbered(2));
    let block = "---RALPH_STATUS---\nSTATUS: COMPLETE\nEXIT_SIGNAL: false\n---END_RALPH_STATUS---";
    run(&sandbox, &format!("{TICK}; echo '{block}'"), &[]).exits(0);
    assert_eq!(launches(&sandbox), 2);
}

#[test]
fn a_promise_beside_open_items_is_rejected() {
    let sandbox = project(&numbered(15));
    let agent = format!(
        "test -e $OUT/once || for n in 1 2 3 4; do {TICK}; done; touch $OUT/once; echo '<promise>ALL DONE</promise>'"
    );
    run(&sandbox, &agent, &[]).exits(5).says("11 of its items are open");
}

#[test]
fn an_agent_that_echoes_its_prompt_finishes_nothing() {
    let sandbox = project(&numbered(1));
    sandbox.write("prompt.md", "When finished, say:\n<promise>ALL DONE</promise>\n");
    run(&sandbox, "cat", &[]).exits(5);
    assert_eq!(sandbox.states(&[]), ["pending"]);
}

#[test]
fn with_every_box_ticked_nobody_is_launched() {
    let sandbox = project("- [x] a\n- [2026-01-29] note\n");
    run(&sandbox, "echo '**<promise>ALL DONE</promise>**'", &[]).exits(0);
    assert_eq!(launches(&sandbox), 0);
}

#[test]
fn a_box_that_no_agent_will_tick_is_named_or_left_out() {
    let sandbox = project("- [x] a\n\n## Success criteria\n- [ ] Manual: try it\n");
    run(&sandbox, "true", &[]).exits(5).says("tasks.md:4: Manual: try it");
    sandbox.flow("", "tracked_by: agent, ignore: [Success criteria]");
    run(&sandbox, "true", &[]).exits(0);
}

#[test]
fn progress_is_read_from_the_boxes_and_not_from_output() {
    for (count, output) in [(5, "Working."), (8, r#"{"type": "result", "result": "ok"}"#)] {
        let sandbox = project(&numbered(count));
        run(&sandbox, &format!("{TICK}; echo '{output}'"), &[]).exits(0);
        assert_eq!(launches(&sandbox), count);
    }
}

#[test]
fn a_denial_stops_the_run_only_if_nothing_got_done() {
    let denial = json!({"tool_name": "Bash", "tool_input": {"command": "make deploy"}});
    let result =
        json!({"type": "result", "subtype": "success", "result": "ok", "permission_denials": [denial]});
    for (work, code) in [(TICK, 0), ("true", 3)] {
        let sandbox = project(&numbered(2));
        sandbox.program("claude", &format!("echo launch >> $OUT/launches; {work}; echo '{result}'"));
        sandbox.ralph(&["run"]).exits(code).says("make deploy");
        assert_eq!(launches(&sandbox), if code == 0 { 2 } else { 1 });
    }
}

#[test]
fn an_agent_that_fails_once_is_launched_again() {
    let sandbox = project(&numbered(1));
    run(&sandbox, &format!("test -e $OUT/once || {{ touch $OUT/once; exit 1; }}; {TICK}"), &[]).exits(0);
    assert_eq!(launches(&sandbox), 2);
}

#[test]
fn an_agent_that_never_finishes_gets_exactly_its_launches() {
    let sandbox = project(&numbered(1));
    run(&sandbox, "date +%N >> work.txt", &["--max-iterations=3"]).exits(4);
    assert_eq!(launches(&sandbox), 3);
    run(&sandbox, "date +%N >> work.txt", &[]).exits(4).says("30 launches");
    assert_eq!(launches(&sandbox), 33);
}

#[test]
fn a_tick_that_the_gate_does_not_bear_out_is_taken_back() {
    let sandbox = project(&numbered(1));
    let agent = format!("{TICK}; grep -q 'no such luck' && touch fixed");
    run(&sandbox, &format!("{agent}; true"), &["--gate", "test -e fixed || ! echo no such luck"]).exits(0);
    assert_eq!(launches(&sandbox), 2);
}

#[test]
fn an_item_ticked_before_a_crash_is_not_launched_again() {
    let sandbox = project(&numbered(1));
    let first = sandbox.spawn(&["run", "--command", &format!("{TICK}; sleep 60")]);
    eventually("the box is ticked", || sandbox.read("tasks.md").contains("[x]"));
    drop(first);
    run(&sandbox, "true", &[]).exits(0);
    assert_eq!(launches(&sandbox), 0);
}
