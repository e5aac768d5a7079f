//! ralph-claude-code's projects, run as they are.

use serde_json::{Value, json};

use crate::agent_tracked::TICK;
use crate::support::{Sandbox, numbered};

const PLAN: &str = ".ralph/fix_plan.md";

fn project(plan: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write(".ralph/PROMPT.md", "Work through the plan.\n").write(PLAN, plan);
    sandbox
}

fn block(fields: &str) -> String {
    format!("---RALPH_STATUS---\n{}\n---END_RALPH_STATUS---", fields.replace(", ", "\n"))
}

fn tick(plan: &str) -> String {
    TICK.replace("tasks.md", plan)
}

/// A `claude` that runs `work` and ends its turn with `reply`.
fn claude(sandbox: &Sandbox, work: &str, reply: &str) {
    let result = json!({"type": "result", "subtype": "success", "result": reply, "session_id": "s-1"});
    sandbox.program(
        "claude",
        &format!("echo \"$@\" >> $OUT/launches; cat > $OUT/prompt\n{work}\nprintf '%s\\n' '{result}'"),
    );
}

fn status(sandbox: &Sandbox) -> Value {
    serde_json::from_str(&sandbox.read(".ralph/status.json")).unwrap()
}

#[track_caller]
fn assert_ended(sandbox: &Sandbox, launches: usize, state: &str, exit_reason: &str) {
    let status = status(sandbox);
    assert_eq!(sandbox.noted("launches").len(), launches);
    assert_eq!(
        (&status["loop_count"], &status["calls_made_this_hour"]),
        (&json!(launches), &json!(launches))
    );
    assert_eq!((status["status"].as_str(), status["exit_reason"].as_str()), (Some(state), Some(exit_reason)));
}

#[test]
fn progress_goes_on_until_the_plan_is_complete_whatever_the_block_says() {
    let early = block("STATUS: COMPLETE, EXIT_SIGNAL: true");
    let replies = [
        block("STATUS: IN_PROGRESS, EXIT_SIGNAL: false, MOOD: fine"),
        "No block at all.".into(),
        "---RALPH_STATUS---\nEXIT_SIGNAL perhaps".into(),
        format!("{early}\n{early}"),
    ];
    for reply in replies {
        let sandbox = project(&format!("{}\n## Optional\n- [ ] Polish\n", numbered(3)));
        claude(&sandbox, &tick(PLAN), &reply);
        sandbox.ralph(&[]).exits(0);
        assert_ended(&sandbox, 3, "completed", "plan_complete");
        assert!(sandbox.read(PLAN).ends_with("- [ ] Polish\n"));
    }
}

#[test]
fn with_no_items_the_exit_signal_ends_the_loop() {
    let sandbox = project("# Plan\nSee the specs.\n");
    claude(&sandbox, "", &block("STATUS: COMPLETE, WORK_TYPE: DOCUMENTATION, EXIT_SIGNAL: true"));
    sandbox.ralph(&[]).exits(0);
    assert_ended(&sandbox, 1, "completed", "project_complete");
}

#[test]
fn three_test_only_launches_end_a_loop_with_no_items() {
    let sandbox = project("# Plan\n");
    claude(&sandbox, "", &block("STATUS: IN_PROGRESS, WORK_TYPE: TESTING, EXIT_SIGNAL: false"));
    sandbox.ralph(&[]).exits(0);
    assert_ended(&sandbox, 3, "completed", "test_saturation");
}

#[test]
fn no_work_opens_the_breaker_until_it_is_reset() {
    let sandbox = project(&numbered(1));
    claude(&sandbox, "", &block("STATUS: COMPLETE, EXIT_SIGNAL: true"));
    sandbox.ralph(&[]).exits(5).says("1 of its items are open");
    assert_ended(&sandbox, 3, "halted", "stagnation_detected");
    sandbox.ralph(&["--circuit-status"]).exits(0).says("OPEN");
    claude(&sandbox, &tick(PLAN), "");
    sandbox.ralph(&[]).exits(5);
    sandbox.ralph(&["--reset-circuit"]).exits(0).says("CLOSED");
    sandbox.ralph(&[]).exits(0);
}

#[test]
fn the_same_error_opens_the_breaker_though_files_change() {
    let sandbox = project(&numbered(1));
    let stuck =
        block("STATUS: IN_PROGRESS, TESTS_STATUS: FAILING, EXIT_SIGNAL: false, RECOMMENDATION: E42 again");
    claude(&sandbox, "date +%N >> attempt.txt", &stuck);
    sandbox.ralph(&[]).exits(5).says("E42");
    assert_ended(&sandbox, 5, "halted", "stagnation_detected");
}

#[test]
fn blocked_waits_for_an_answer() {
    let sandbox = project(&numbered(1));
    claude(&sandbox, "", &block("STATUS: BLOCKED, EXIT_SIGNAL: false, RECOMMENDATION: Which database?"));
    sandbox.ralph(&[]).exits(3).says("Which database?");
    assert_ended(&sandbox, 1, "halted", "blocked");
    sandbox.ralph(&["answer", "ralph", "SQLite"]).exits(0);
    claude(&sandbox, &tick(PLAN), "");
    sandbox.ralph(&[]).exits(0);
    assert!(sandbox.noted("prompt").contains(&"The answer: SQLite".into()));
}

#[test]
fn the_older_layout_runs_too() {
    let sandbox = Sandbox::new();
    sandbox.write("PROMPT.md", "Work.\n").write("@fix_plan.md", numbered(1));
    claude(&sandbox, &tick("@fix_plan.md"), "");
    sandbox.ralph(&[]).exits(0);
    assert!(sandbox.read("status.json").contains("plan_complete"));
}

#[test]
fn flags_beat_ralphrc_which_is_never_run() {
    let sandbox = project(&numbered(2));
    let rc =
        "MAX_CALLS_PER_HOUR=50\nCLAUDE_MODEL=\"big\"\nCLAUDE_AUTO_UPDATE=true\nX=$(touch ran)\ntouch ran\n";
    sandbox.write(".ralphrc", rc).write("other.md", "Another prompt.\n");
    claude(&sandbox, &tick(PLAN), "");
    let flags = ["--calls", "7", "-p", "other.md", "-t", "5", "-v", "--allowed-tools", "Read,Bash(make *)"];
    sandbox.ralph(&flags).exits(0).says("CLAUDE_AUTO_UPDATE");
    assert_eq!(status(&sandbox)["max_calls_per_hour"], 7);
    assert_eq!(sandbox.noted("prompt"), ["Another prompt."]);
    let launches = sandbox.noted("launches");
    assert!(launches[0].contains("big") && launches[0].contains("Bash(make *)"), "{launches:?}");
    assert!(!launches[0].contains("s-1") && launches[1].contains("s-1"), "{launches:?}");
    assert!(!sandbox.exists("ran"));
}

#[test]
fn a_sandbox_that_cannot_be_honoured_refuses_to_run() {
    let sandbox = project(&numbered(1));
    claude(&sandbox, &tick(PLAN), "");
    sandbox.ralph(&["--sandbox", "docker"]).exits(1).says("--sandbox");
    sandbox.write(".ralphrc", "SANDBOX_PROVIDER=docker\n");
    sandbox.ralph(&[]).exits(1).says("docker sandbox");
    sandbox.ralph(&["--status"]).exits(0).says("0/1 done");
    assert_eq!(sandbox.noted("launches"), [""; 0]);
}

#[test]
fn anywhere_else_a_bare_ralph_prints_its_help() {
    Sandbox::new().ralph(&[]).exits(2).says("Usage:");
    Sandbox::new().ralph(&["--calls", "3"]).exits(2).says("ralph-claude-code project");
    project(&numbered(1)).ralph(&["--cals", "3"]).exits(2);
}

#[test]
fn launches_that_leave_every_file_as_it_was_open_the_breaker() {
    for work in [
        "touch a.txt",
        "touch $(ls -tr *.txt | head -n 1)",
        "echo a > a.txt",
        "cp a.txt new && mv new a.txt",
        "echo x > scratch && rm scratch",
        "git commit -q --allow-empty -m Progress",
    ] {
        let sandbox = project(&numbered(1));
        for name in ["a", "b", "c", "d", "e"] {
            sandbox.write(&format!("{name}.txt"), format!("{name}\n"));
        }
        claude(sandbox.commit(), work, &block("STATUS: IN_PROGRESS, FILES_MODIFIED: 1"));
        sandbox.ralph(&["run", "-n", "6"]).exits(5);
        assert!(sandbox.noted("launches").len() <= 4, "{work}");
    }
}

#[test]
fn the_smallest_real_change_keeps_the_breaker_closed() {
    for work in [
        "cp -p a.txt $OUT/old; wc -l < $OUT/launches > a.txt; touch -r $OUT/old a.txt",
        "if [ -x a.txt ]; then chmod -x a.txt; else chmod +x a.txt; fi",
        "ln -sfn target-$(grep -c ^ $OUT/launches) link",
        "mv a*.txt a$(grep -c ^ $OUT/launches).txt",
    ] {
        let sandbox = project(&numbered(1));
        claude(sandbox.write("a.txt", "0\n"), work, &block("STATUS: IN_PROGRESS"));
        sandbox.ralph(&["run", "-n", "6"]).exits(4);
        assert_eq!(sandbox.noted("launches").len(), 6, "{work}");
    }
}
