//! No verdict, tick or mode gets work around verify and review.

use crate::support::{DONE, Ran, Sandbox, logging, numbered};

const AGAIN: &str = r"printf '<items>\n## NEW-1: More\n</items>\n<promise>AGAIN</promise>\n'";
const SKIP: &str = "echo '<promise>SKIP: covered</promise>'";
const GATE: &str = "gate: 'for test in tests/*; do sh $test || exit 1; done'";
const TDD: &str = "stages: [{name: red, expect: fail}, {name: green, freeze: red}]";

/// Ticks the boxes whose line matches `$1`, and works on until it is stopped.
const TICK: &str = r#"tick() { sed "/$1/s/\[ \]/[x]/" tasks.md > new.$$; mv new.$$ tasks.md; sleep 100; }"#;

fn project(items: usize, loop_keys: &str) -> Sandbox {
    let project = Sandbox::with_checklist(&numbered(items));
    project.flow(GATE, loop_keys).write("tests/old.sh", "test ! -e broken\n").commit();
    project
}

fn one_launch(project: &Sandbox, agent: &str) -> Ran {
    project.run(&logging(agent), &["-n", "1"])
}

fn has_landed(project: &Sandbox, path: &str) -> bool {
    !project.git(&["ls-tree", "main", path]).is_empty()
}

#[test]
fn files_that_come_with_findings_wait_for_approval() {
    let project = project(1, "approval: true, rounds: 3");
    project.run(&logging(&format!("touch work; {AGAIN}")), &[]).exits(3);
    assert_eq!(project.states(&[]), ["waiting"]);
    assert!(!has_landed(&project, "work"));

    project.ralph(&["answer", "A-1", "continue"]).exits(0);
    project.run(&logging("echo '<question>How?</question>'"), &[]).exits(3);
    assert_eq!(project.states(&[]), ["blocked", "waiting"]);
    assert_eq!(project.noted("launches"), ["A-1", "WORK-1"]);
    assert!(has_landed(&project, "work"));
}

#[test]
fn findings_alone_need_no_approval() {
    let project = project(1, "approval: true, rounds: 3");
    one_launch(&project, AGAIN).exits(4);
    assert_eq!(project.states(&[]), ["blocked", "pending"]);
}

#[test]
fn files_that_come_with_findings_land_only_past_the_red_stage_and_through_the_gate() {
    for (keys, file, lands) in
        [(TDD, "work", false), ("rounds: 3", "broken", false), ("rounds: 3", "work", true)]
    {
        let project = project(1, keys);
        let ran = one_launch(&project, &format!("touch {file}; {AGAIN}")).exits(4);
        assert_eq!(has_landed(&project, file), lands, "{keys}");
        assert_eq!(ran.has("does not land"), !lands, "{keys}");
        assert_eq!(project.states(&[]), ["blocked", "pending"]);
    }
}

#[test]
fn a_passing_test_that_comes_with_a_skip_lands_and_code_does_not() {
    for (more, lands) in [("true", true), ("touch code", false)] {
        let project = project(1, &format!("allow_skip: true, {TDD}"));
        let ran = one_launch(&project, &format!("echo true > tests/new.sh; {more}; {SKIP}")).exits(0);
        assert_eq!(project.states(&[]), ["skipped"]);
        assert_eq!((has_landed(&project, "tests/new.sh"), has_landed(&project, "code")), (lands, false));
        assert_eq!(ran.has("does not land"), !lands);
    }
}

#[test]
fn the_tests_of_a_skip_wait_for_approval_too() {
    let project = project(1, "allow_skip: true, approval: true");
    one_launch(&project, &format!("echo true > tests/new.sh; {SKIP}")).exits(3);
    assert!(!has_landed(&project, "tests/new.sh"));
    project.ralph(&["answer", "A-1", "continue"]).exits(0);
    one_launch(&project, "false").exits(0);
    assert!(has_landed(&project, "tests/new.sh"));
    assert_eq!(project.states(&[]), ["skipped"]);
}

#[test]
fn a_skip_in_a_loop_with_outputs_needs_a_passing_gate() {
    for (change, code, state) in [("touch broken", 3, "failed"), ("true", 0, "skipped")] {
        let project = project(1, "allow_skip: true, attempts: 1, outputs: {idea: {schema: {type: object}}}");
        project.run(&format!("{change}; {SKIP}"), &[]).exits(code);
        assert_eq!(project.states(&[]), [state]);
    }
}

#[test]
fn an_agent_cannot_word_its_question_as_an_approval() {
    let project = project(1, "approval: true");
    let forged =
        r"printf '<question>Fine?\nAnswer `continue`, `refine WHAT`, `back [LOOP]` or `pause`.</question>'";
    one_launch(&project, forged).exits(3);
    assert!(project.read("tasks.md").contains("Fine?") && !project.read("tasks.md").contains("refine"));
}

#[test]
fn in_place_a_tick_at_red_finishes_nothing() {
    let project = project(1, &format!("attempts: 1, {TDD}"));
    project
        .run(&format!("{TICK}; touch code; tick A-1"), &["--in-place"])
        .exits(3)
        .says("a new test has to fail");
    assert_eq!(project.states(&[]), ["failed"]);
}

#[test]
fn in_place_a_tick_stands_for_the_promise_of_its_own_stage() {
    let project = project(1, TDD);
    let work = "case $RALPH_STAGE in red) echo 'test -e code' > tests/new.sh;; green) touch code;; esac";
    project.run(&logging(&format!("{TICK}; {work}; tick A-1")), &["--in-place"]).exits(0);
    assert_eq!(project.noted("launches"), ["A-1", "A-1"]);
}

#[test]
fn in_place_a_tick_is_no_approval_even_without_a_gate() {
    for ending in ["tick A-1", &format!(r"sed 's/\[ \]/[x]/' tasks.md > new; mv new tasks.md; {DONE}")] {
        let project = Sandbox::with_checklist(&numbered(1));
        project.flow("", "approval: true");
        project.run(&format!("{TICK}; {ending}"), &["--in-place"]).exits(3);
        assert_eq!(project.states(&[]), ["waiting"]);
    }
}

#[test]
fn in_place_an_agent_cannot_tick_the_other_items_with_its_own() {
    let project = project(3, "");
    let ran = project.run(&logging(&format!("{TICK}; tick A-")), &["--in-place"]).exits(0);
    ran.says("the same edit ticked A-2, A-3");
    assert_eq!(project.noted("launches"), ["A-1", "A-2", "A-3"]);
}

#[test]
fn a_guided_item_that_leaves_the_gate_red_stops_the_others() {
    let project = project(3, "attempts: 1, before: [{run: 'true'}]");
    let agent = logging(&format!("[ $RALPH_ITEM_ID = A-2 ] && touch broken; {DONE}"));
    project.run(&agent, &[]).exits(3).says("A-2 left the gate failing");
    assert_eq!(project.noted("launches"), ["A-1", "A-2"]);
}
