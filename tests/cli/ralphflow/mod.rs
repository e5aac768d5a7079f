//! Version 1 flows, as ralphflow's users have them.

mod forms;

use forms::{AGENT, CODE_IMPLEMENTATION, TDD};

use crate::support::observe::wait_for_heartbeats;
use crate::support::{RALPH, Ran, Sandbox, eventually, on_path};

const SPECS: &str = ".ralph-flow/app/00-spec-loop";
const CASES: &str = ".ralph-flow/app/01-tdd-loop";

/// The TDD flow with these lines in the queue of its loop for several agents.
fn with_cases(lines: &str) -> Sandbox {
    let (sandbox, path) = (forms::flow(TDD), format!("{CASES}/tracker.md"));
    sandbox.write(&path, sandbox.read(&path).replace("Cases Queue\n", &format!("Cases Queue\n{lines}")));
    sandbox
}

fn run_cases(sandbox: &Sandbox, agents: &str) -> Ran {
    sandbox.ralph(&["run", "tdd", "--multi-agent", "--agents", agents, "--command", AGENT])
}

/// The TDD flow with a first loop that talks to a person, and a `claude` that notes how it was called.
fn with_interview(reply: &str) -> Sandbox {
    let sandbox = forms::flow(TDD);
    sandbox.write(&format!("{SPECS}/prompt.md"), "Use AskUserQuestion to learn what is wanted.\n");
    let result =
        serde_json::json!({"type": "result", "subtype": "success", "is_error": false, "result": reply});
    let script = format!(
        "echo \"$@\" | head -1 >> $OUT/arguments\nif [ -t 0 ]; then echo terminal >> $OUT/stdin; else cat >> $OUT/stdin; echo '{result}'; fi"
    );
    sandbox.program("claude", &script);
    sandbox
}

fn on_a_terminal(sandbox: &Sandbox, arguments: &str) -> Ran {
    let mut script = sandbox.command(on_path("script").expect("`script` gives the run a terminal"));
    let line = format!("{RALPH} {arguments}");
    if cfg!(target_os = "macos") {
        script.args(["-q", "/dev/null", "sh", "-c", &line]);
    } else {
        script.args(["-qec", &line, "/dev/null"]);
    }
    script.output().unwrap().into()
}

fn set_key(sandbox: &Sandbox, key: &str) {
    let path = ".ralph-flow/app/ralphflow.yaml";
    sandbox.write(path, sandbox.read(path).replace("order: 0\n", &format!("order: 0\n    {key}\n")));
}

#[test]
fn a_chain_takes_one_launch_for_each_item_however_many_agents_there_are() {
    let sandbox = with_cases(
        "- [ ] TC-1: Thing 1 {agent: -, status: pending}\n- [ ] TC-2: Thing 2 {agent: -, status: blocked}\n\
         - [ ] TC-3: Thing 3 {agent: -, status: blocked}\n",
    );
    let path = format!("{CASES}/tracker.md");
    sandbox.write(
        &path,
        sandbox.read(&path).replace("## Dependencies\n", "## Dependencies\n- TC-2: [TC-1]\n- TC-3: [TC-2]\n"),
    );
    run_cases(&sandbox, "4").exits(0).says("skip permission checks");
    assert_eq!(sandbox.noted("launches"), ["tdd-loop TC-1", "tdd-loop TC-2", "tdd-loop TC-3"]);
}

#[test]
fn a_quoted_phrase_beside_an_open_item_is_not_completion() {
    let sandbox = with_cases(
        "- [x] TC-1: Thing 1 {completed}\n- [ ] TC-2: Thing 2\n\n<promise>ALL OF tdd-loop DONE</promise>\n",
    );
    let status = sandbox.ralph(&["status", "--json"]).exits(0).json();
    assert_eq!(status["flows"][0]["loops"][1]["complete"], false);
    run_cases(&sandbox, "1").exits(0);
    assert_eq!(sandbox.noted("launches"), ["tdd-loop TC-2"]);
}

#[test]
fn boxes_left_open_on_purpose_are_no_work() {
    let closed = "- [x] TC-1: a {agent: agent-1, status: completed}\n- [ ] TC-2: b {agent: -, status: skipped}\n\
        - [ ] TC-3: c {agent: -, status: rejected}\n- [ ] ~~TC-4: d~~\n";
    run_cases(&with_cases(closed), "2").exits(0);
    let sandbox = with_cases(&format!("{closed}- [ ] TC-5: e {{agent: -, status: escalated}}\n"));
    run_cases(&sandbox, "2").exits(3);
    assert_eq!(sandbox.states(&[]), ["done", "skipped", "skipped", "skipped", "waiting"]);
    assert_eq!(sandbox.noted("launches"), [""; 0]);
}

#[test]
fn what_an_absent_agent_left_behind_is_cleared() {
    let sandbox = with_cases("- [ ] TC-1: Thing 1 {agent: agent-4, status: in_progress}\n");
    let lock = format!("{CASES}/.tracker-lock");
    sandbox
        .write(&format!("{CASES}/.agents/agent-4.lock"), "4194000")
        .write(&lock, "agent-4 2020-01-01T00:00:00Z\n");
    assert!(sandbox.command("touch").args(["-t", "202001010000", &lock]).status().unwrap().success());
    run_cases(&sandbox, "1").exits(0);
    assert_eq!(sandbox.noted("launches"), ["tdd-loop TC-1"]);
    assert!(!sandbox.exists(&lock));
}

#[test]
fn a_live_ralphflow_keeps_its_name_its_item_and_its_lock() {
    let sandbox =
        with_cases("- [ ] TC-1: Thing 1 {agent: agent-1, status: in_progress}\n- [ ] TC-2: Thing 2\n");
    let (tracker, lock) = (format!("{CASES}/tracker.md"), format!("{CASES}/.tracker-lock"));
    sandbox
        .write(&format!("{CASES}/.agents/agent-1.lock"), std::process::id().to_string())
        .write(&lock, "agent-1 now\n");
    let before = sandbox.read(&tracker);
    let mut run = sandbox.spawn(&["run", "tdd", "--command", AGENT]);
    eventually("the run has taken a name", || sandbox.exists(&format!("{CASES}/.agents/agent-2.lock")));
    wait_for_heartbeats(&sandbox, std::time::Duration::ZERO);
    assert_eq!(sandbox.read(&tracker), before);

    std::fs::remove_file(sandbox.root.join(lock)).unwrap();
    eventually("the other item is done", || {
        sandbox.read(&tracker).contains("[x] TC-2") && sandbox.noted("launches").len() == 1
    });
    assert!(!run.has_ended());
    sandbox.write(&tracker, sandbox.read(&tracker).replace("[ ] TC-1", "[x] TC-1"));
    run.wait().exits(0);
    assert_eq!(sandbox.noted("launches"), ["tdd-loop TC-2"]);
}

#[test]
fn an_empty_queue_gets_one_launch_and_one_agent() {
    let sandbox = forms::flow(TDD);
    for _ in 0..2 {
        sandbox
            .ralph(&["run", "spec", "--agents", "3", "--command", AGENT])
            .exits(0)
            .says("written for one agent");
    }
    assert_eq!(sandbox.noted("launches"), ["spec-loop idle"]);
}

#[test]
fn delivery_feedback_starts_another_cycle_but_not_for_ever() {
    let sandbox = forms::flow(CODE_IMPLEMENTATION);
    forms::ask_for(&sandbox, CODE_IMPLEMENTATION, 1);
    let prompt = ".ralph-flow/app/02-delivery-loop/prompt.md";
    sandbox.write(prompt, sandbox.read(prompt) + "to=00-story-loop/stories.md to_id=STORY\n");
    // Each delivery asks for the story with the next number.
    let agent = sandbox
        .read("agent.sh")
        .replace("produce() {", "produce() {\n[ \"$closes\" != moved ] || set -- $(($1 + 1))");
    sandbox.write("agent.sh", agent);
    sandbox.ralph(&["e2e", "--command", AGENT]).exits(4).says("`rounds`");
    let delivered: Vec<String> = sandbox
        .noted("launches")
        .into_iter()
        .filter(|line| line.starts_with("delivery-loop STORY"))
        .collect();
    assert_eq!(delivered, (1..=4).map(|number| format!("delivery-loop STORY-{number}")).collect::<Vec<_>>());
}

#[test]
fn e2e_counts_launches_for_each_loop() {
    let sandbox = forms::flow(TDD);
    (1..=2).for_each(|number| forms::ask_for(&sandbox, TDD, number));
    sandbox.ralph(&["e2e", "-n", "2", "--command", AGENT]).exits(4).says("2 launches for spec-loop");
    sandbox.ralph(&["e2e", "-n", "3", "--command", AGENT]).exits(0);
    assert_eq!(sandbox.noted("launches").len(), 8);
}

#[test]
fn without_a_terminal_a_question_makes_the_loop_wait() {
    let sandbox = with_interview("<question>What shall we build?</question>");
    sandbox.ralph(&["run", "spec-loop"]).exits(3).says("What shall we build?");
    assert!(sandbox.noted("arguments")[0].contains("stream-json"));
    assert!(sandbox.noted("stdin").contains(&"## Nobody is at the terminal".into()));
    sandbox.ralph(&["run", "spec-loop"]).exits(3);
    assert_eq!(sandbox.noted("arguments").len(), 1);

    sandbox.ralph(&["answer", "spec-loop", "A kite"]).exits(0);
    sandbox.ralph(&["run", "spec-loop"]).exits(3);
    assert!(sandbox.noted("stdin").contains(&"The answer: A kite".into()));
}

#[test]
fn on_a_terminal_a_loop_that_talks_gets_the_interactive_cli() {
    let sandbox = with_interview("");
    on_a_terminal(&sandbox, "run spec-loop").exits(0);
    assert_eq!(sandbox.noted("stdin"), ["terminal"]);
    assert!(sandbox.noted("arguments")[0].ends_with("Use AskUserQuestion to learn what is wanted."));
}

#[test]
fn the_interactive_key_overrides_either() {
    let sandbox = with_interview("Nothing to do.");
    set_key(&sandbox, "interactive: false");
    on_a_terminal(&sandbox, "run spec-loop").exits(0);
    assert!(sandbox.noted("arguments")[0].contains("stream-json"));

    let sandbox = with_interview("Nothing to do.");
    set_key(&sandbox, "interactive: true");
    sandbox.ralph(&["run", "spec-loop"]).exits(0);
    assert!(!sandbox.noted("arguments")[0].contains("stream-json"));
}

#[test]
fn status_shows_the_stage_and_the_active_item() {
    let (sandbox, path) = (forms::flow(TDD), format!("{SPECS}/tracker.md"));
    let tracker = sandbox.read(&path).replace("thing: none", "thing: SPEC-7");
    sandbox.write(&path, tracker.replace("Specs Queue\n", "Specs Queue\n- [ ] SPEC-7: Kites\n"));
    sandbox.ralph(&["status"]).exits(0).says("stage: first  active: SPEC-7");
    sandbox.write(&path, sandbox.read(&path).replace("stage: first", "stage: second"));
    sandbox.ralph(&["run", "spec", "--command", AGENT]).says("spec-loop (second)");
}

#[test]
fn summarize_saves_the_reply_in_the_archive() {
    let sandbox = with_interview("Three specs were written.");
    sandbox.write(".ralph-flow/.archives/app/2026-01-02_03-04/ralphflow.yaml", "");
    sandbox.ralph(&["summarize", "app", "2026-01-02_03-04", "-m", "small"]).exits(0);
    assert_eq!(
        sandbox.read(".ralph-flow/.archives/app/2026-01-02_03-04/summary.md"),
        "Three specs were written.\n"
    );
    assert!(sandbox.noted("arguments")[0].contains("small"));
    sandbox.ralph(&["summarize", "app", "1999"]).exits(1).says("1999");
}
