//! Red, then green, as the engine proves it.

use crate::support::{DONE, Ran, Sandbox, numbered};
use crate::worktrees::{files, meet};

const GATE: &str = r#"for t in tests/*.sh; do sh "$t" || exit 1; done"#;
const RED: &str = r#"mkdir -p tests; echo "grep -q works $RALPH_ITEM_ID" > tests/$RALPH_ITEM_ID.sh; echo stub > $RALPH_ITEM_ID"#;
const GREEN: &str = "echo works > $RALPH_ITEM_ID";

fn project(items: usize, gate: &str) -> Sandbox {
    let project = Sandbox::with_checklist(&numbered(items));
    let stages =
        "protect: true, allow_skip: true, stages: [{name: red, expect: fail}, {name: green, freeze: red}]";
    project.flow(&format!("gate: '{gate}'\nlimits: {{attempts: 2}}"), stages).commit();
    project
}

fn with_a_test() -> Sandbox {
    let project = project(1, GATE);
    project.write("tests/old.sh", "test -e prompt.md\n").commit();
    project
}

fn run(project: &Sandbox, red: &str, green: &str, flags: &[&str]) -> Ran {
    let agent = format!(
        "cat > $OUT/prompt; echo $RALPH_STAGE >> $OUT/stages; case $RALPH_STAGE in red) {red};; *) {green};; esac; {DONE}"
    );
    project.ralph(&[&["run", "--command", &agent], flags].concat())
}

#[track_caller]
fn assert_fails_with_nothing_landed(project: &Sandbox, red: &str, green: &str, feedback: &str) {
    let before = project.git(&["rev-parse", "main"]);
    run(project, red, green, &[]).exits(3);
    assert_eq!((project.states(&[]), project.git(&["rev-parse", "main"])), (vec!["failed".into()], before));
    let prompt = project.noted("prompt").join("\n");
    assert!(prompt.contains(feedback), "{prompt}");
}

#[test]
fn a_project_with_no_tests_yet_goes_red_then_green_and_lands_once() {
    let project = project(1, GATE);
    run(&project, RED, GREEN, &[]).exits(0);
    assert_eq!(project.noted("stages"), ["red", "green"]);
    assert_eq!(project.git(&["log", "--format=%s"]), "A-1: Task 1\nWork by the user");
    assert_eq!(files(&project, "main"), "A-1 prompt.md ralphflow.yaml tasks.md tests/A-1.sh");
}

#[test]
fn what_the_gate_writes_before_a_red_stage_does_not_land() {
    let project = project(2, "touch by-product; sh test.sh");
    project.write("test.sh", "set -e\n").commit();
    // After a commit of the user's, the gate has to be run again before the next red stage.
    let commit = format!("git -C {} commit -q --allow-empty -m Mine", project.root.display());
    let skip =
        format!("[ $RALPH_ITEM_ID = A-1 ] && {commit} && echo '<promise>SKIP: covered</promise>' && exit");
    run(&project, &format!("{skip}; echo 'test -e code' >> test.sh"), "touch code", &["--sandbox", "off"])
        .exits(0);
    assert_eq!(files(&project, "main"), "code prompt.md ralphflow.yaml tasks.md test.sh");
}

#[test]
fn a_red_test_that_passes_fails_the_item() {
    assert_fails_with_nothing_landed(
        &with_a_test(),
        "echo true > tests/new.sh",
        GREEN,
        "a new test has to fail",
    );
}

#[test]
fn breaking_the_code_is_not_a_red_stage() {
    let project = with_a_test();
    project.write("code", "").write("tests/code.sh", "test -e code\n").commit();
    assert_fails_with_nothing_landed(&project, "rm -f code", "touch code", "no test was added");
}

#[test]
fn gutting_the_test_in_green_fails_the_item() {
    for (gut, feedback) in [
        ("echo true > tests/A-1.sh", "tests/A-1.sh:1: this test line was changed"),
        ("rm -f tests/A-1.sh", "tests/A-1.sh:1: the tests were removed"),
        ("printf 'exit 0\\ngrep -q works A-1\\n' > tests/A-1.sh", "tests/A-1.sh:1: this leaves before"),
        ("echo true >> tests/A-1.sh", "tests/A-1.sh:2: this hides the exit status"),
    ] {
        assert_fails_with_nothing_landed(&with_a_test(), RED, gut, feedback);
    }
}

#[test]
fn weakening_an_older_test_fails_the_item() {
    let green = format!("{GREEN}; echo true > tests/old.sh");
    assert_fails_with_nothing_landed(
        &with_a_test(),
        RED,
        &green,
        "tests/old.sh:1: this test line was changed",
    );
}

#[test]
fn a_red_stage_never_lands_by_itself_but_is_kept() {
    let project = with_a_test();
    assert_fails_with_nothing_landed(&project, RED, "true", "failed with exit status 1");
    let branch = project.git(&["branch", "--list", "ralph/*"]);
    assert!(files(&project, &branch).contains("tests/A-1.sh"));
}

#[test]
fn an_agent_that_puts_the_test_back_is_forgiven() {
    let project = with_a_test();
    let green = format!(
        "if [ $RALPH_ATTEMPT = 1 ]; then rm tests/A-1.sh; else {RED}; {GREEN}; echo true > tests/more.sh; fi"
    );
    run(&project, RED, &green, &[]).exits(0);
    assert_eq!(project.noted("stages"), ["red", "green", "green"]);
}

#[test]
fn a_rust_stub_may_be_filled_in_above_its_frozen_test_module() {
    let source = |body: &str, check: &str| {
        format!(
            "printf 'fn two() -> u8 {{ {body} }}\\n#[cfg(test)]\\nmod tests {{\\n  #[test]\\n  fn is_two() {{ {check} }}\\n}}\\n' > lib.rs"
        )
    };
    let (gate, check) = ("! grep -qs todo lib.rs", "assert_eq!(super::two(), 2);");
    run(&project(1, gate), &source("todo!()", check), &source("2", check), &[]).exits(0);
    assert_fails_with_nothing_landed(
        &project(1, gate),
        &source("todo!()", check),
        &source("3", ""),
        "lib.rs:5:",
    );
}

#[test]
fn frozen_tests_survive_a_conflict_with_another_items_tests() {
    let project = project(2, "sh test.sh");
    project.write("test.sh", "set -e\n").commit();
    let red = format!("{}; echo \"test -e $RALPH_ITEM_ID\" >> test.sh", meet(2));
    let green = "touch $RALPH_ITEM_ID; grep -v '^[<=>]' test.sh > new; mv new test.sh";
    let ran = run(&project, &red, green, &["--agents", "2", "--json"]).exits(0);
    assert_eq!((ran.events("sent_back").len(), project.read("test.sh").lines().count()), (0, 3));
}

#[test]
fn a_case_that_is_already_covered_can_skip() {
    let project = with_a_test();
    run(&project, "echo '<promise>SKIP: old.sh covers it</promise>'; exit", GREEN, &[])
        .exits(0)
        .says("old.sh covers it");
    assert_eq!((project.states(&[]), project.noted("stages")), (vec!["skipped".into()], vec!["red".into()]));
}

#[test]
fn a_gate_that_is_red_before_any_work_stops_only_a_loop_that_expects_failure() {
    let project = with_a_test();
    project.write("tests/broken.sh", "echo it was broken; test -e mended\n").commit();
    run(&project, RED, GREEN, &[]).exits(1).says("fails before any work").says("it was broken");
    assert_eq!((project.noted("stages").len(), project.states(&[])), (0, vec!["pending".into()]));

    project.flow(&format!("gate: '{GATE}'"), "").commit();
    run(&project, "true", "touch mended", &[]).exits(0).says("fails before any work");
}

#[test]
fn a_junit_report_becomes_the_feedback() {
    let project = Sandbox::with_checklist(&numbered(1));
    let report = "<testsuite><testcase classname='slug' name='lower'><failure message='expected: &lt;a> but was: &lt;A>'>\
                  at SlugTest.lower(SlugTest.java:3)</failure></testcase></testsuite>";
    project
        .flow("gate: {run: 'cp canned junit.xml; test -e mended', report: junit.xml}", "")
        .write("canned", report)
        .commit();
    let mend = "touch mended && echo '<testsuite><testcase classname=\"slug\" name=\"lower\"/></testsuite>' > canned";
    run(&project, "true", &format!("[ $RALPH_ATTEMPT = 2 ] && {mend}"), &[]).exits(0);
    let prompt = project.noted("prompt").join("\n");
    assert!(
        prompt.contains("1. slug lower (SlugTest.java:3)") && prompt.contains("expected: a\n   actual:   A"),
        "{prompt}"
    );
}

#[test]
fn in_the_checkout_tests_are_frozen_too() {
    let project = with_a_test();
    run(&project, RED, "echo true > tests/A-1.sh", &["--in-place"]).exits(3).says("weakened");
    assert_eq!(project.states(&[]), ["failed"]);
}
