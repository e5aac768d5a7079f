//! A run ends when it should, and calls nothing done that is not.

use crate::support::{DONE, Sandbox, eventually, logging};

fn with_loop(keys: &str) -> Sandbox {
    let project = Sandbox::new();
    project.write("ralphflow.yaml", format!("version: 2\nloops: {{work: {{prompt: prompt.md, {keys}}}}}\n"));
    project.write("prompt.md", "Work.\n");
    project
}

#[test]
fn a_step_that_is_added_during_a_launch_gets_a_launch_of_its_own() {
    let project = Sandbox::with_checklist("- [ ] a\n  - [ ] early\n");
    let add = "[ $RALPH_ITEM_TITLE = a ] && echo '  - [ ] late' >> tasks.md";
    project.run(&format!("echo $RALPH_ITEM_TITLE >> $OUT/titles; {add}; {DONE}"), &[]).exits(0);
    assert_eq!(project.noted("titles"), ["a", "late"]);
    assert_eq!(project.read("tasks.md"), "- [x] a\n  - [x] early\n  - [x] late\n");
}

#[test]
fn only_running_tests_finishes_no_loop_whose_tests_or_gate_fail() {
    for (keys, tests, exit) in
        [("gate: false", "PASSING", 0), ("gate: false", "FAILING", 4), ("gate: exit 1", "PASSING", 4)]
    {
        let agent =
            format!("echo x >> log; echo RALPH_STATUS:; echo WORK_TYPE: TESTING; echo TESTS_STATUS: {tests}");
        with_loop(keys).ralph(&["run", "-n", "5", "--command", &agent]).exits(exit);
    }
}

#[test]
fn a_skip_ends_a_loop_without_items() {
    let project = with_loop("allow_skip: true");
    project
        .ralph(&["run", "--command", "echo x >> $OUT/launches; echo '<promise>SKIP: no need</promise>'"])
        .exits(0);
    assert_eq!(project.noted("launches").len(), 1);
}

#[test]
fn a_crash_now_and_then_does_not_keep_an_unticked_item_going() {
    let project = with_loop("tracker: tasks.md, tracked_by: agent, multi_agent: true");
    project.write("tasks.md", "- [ ] A-1: a\n");
    let agent = logging("echo x >> log; [ $(wc -l < log) != 20 ]");
    project.ralph(&["run", "-n", "40", "--command", &agent]).exits(3).says("not ticked after 30 launches");
    assert_eq!(project.noted("launches").len(), 30);
}

#[test]
fn the_time_limit_ends_a_watch_that_a_cycle_has_paused() {
    let project = Sandbox::with_checklist("- [ ] A-1: a\n");
    let run = project.spawn(&["run", "tasks.md", "--watch", "--max-time", "5s", "--command", DONE]);
    eventually("the tick", || project.read("tasks.md").contains("[x]"));
    project.write("tasks.md", "- [x] A-1: a\n- [ ] A-2: b (depends on A-2)\n- [ ] A-3: c\n");
    run.wait().exits(4);
}
