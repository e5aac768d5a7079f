//! Flaky tests, and tests that failed before the work.

use super::*;
use crate::worktrees::meet;

/// A test that fails on these of its runs, counted from 1.
fn failing_on(runs: &str) -> String {
    format!("echo >> $OUT/tries; case $(($(wc -l < $OUT/tries))) in {runs}) false;; esac")
}

fn with_four_failing(items: usize, loop_keys: &str) -> Sandbox {
    let project = project_with(items, "", loop_keys);
    for number in 1..=4 {
        project.write(&format!("tests/old-{number}.sh"), format!("test -e mended-{number}\n"));
    }
    project.commit();
    project
}

#[test]
fn a_flaky_test_costs_no_launch_and_is_named() {
    let project = project_with(4, "", "");
    // Once it is known to flip, it may even fail twice running.
    project.write("tests/moody.sh", failing_on("2|5|6")).commit();
    run(&project, ADD_A_FEATURE, &[]).exits(0).says("the test moody is flaky");
    assert_eq!(launches(&project), 4);
    project.ralph(&["report"]).exits(0).says("moody");
}

#[test]
fn with_no_reruns_the_agent_is_blamed() {
    let project = project_with(1, "reruns: 0", "");
    project.write("tests/moody.sh", failing_on("2")).commit();
    run(&project, ADD_A_FEATURE, &[]).exits(0);
    assert_eq!(launches(&project), 2);
}

#[test]
fn the_merge_queue_reruns_too() {
    let project = project_with(2, "", "");
    let once_merged = format!("[ -e A-1 ] && [ -e A-2 ] || exit 0; {}", failing_on("1"));
    project.write("tests/moody.sh", once_merged).commit();
    run(&project, &format!("{}; {ADD_A_FEATURE}", meet(2)), &["--agents", "2"])
        .exits(0)
        .says("moody is flaky");
    assert_eq!(launches(&project), 2);
}

#[test]
fn an_items_own_flaky_test_goes_back_to_it_until_it_is_steady() {
    let add = format!("echo '{}' > tests/new.sh", failing_on("1|4"));
    assert_sent_back(&project(""), &add, &[], "a new test is flaky: new");

    let project = project("");
    run(&project, &format!("{add}; [ $RALPH_ATTEMPT = 1 ] || echo true > tests/new.sh"), &[]).exits(0);
    assert_eq!(launches(&project), 2);
}

#[test]
fn its_own_test_that_flips_in_the_merge_queue_goes_back_too() {
    let project = project_with(2, "", "");
    let test = format!("[ -e A-1 ] && [ -e A-2 ] || exit 0; {}", failing_on("1"));
    // The second item lands last, so that its test is new when the two are first seen together.
    let wait = "until [ -e $OUT/landed ]; do sleep 0.02; done";
    let second = format!("{wait}; echo '{test}' > tests/new.sh");
    let work = format!("{}; touch $RALPH_ITEM_ID; [ $RALPH_ITEM_ID = A-1 ] || {{ {second}; }}", meet(2));
    let running = project.spawn(&["run", "--agents", "2", "--command", &format!("{work}; {DONE}")]);
    crate::support::eventually("the first item has landed", || project.exists("A-1"));
    std::fs::write(project.outside("out/landed"), "").unwrap();
    running.wait().exits(0).says("A-2 goes back to an agent: a new test is flaky: new");
}

#[test]
fn a_flip_never_proves_red() {
    let red = format!("echo '{}' > tests/new.sh", failing_on("1|3|5|7"));
    assert_sent_back(&project(TDD), &by_stage(&red, "true"), &[], "a flaky failure proves nothing: new");
}

#[test]
fn nor_does_breaking_an_older_test() {
    let red = "echo true > tests/new.sh; echo hi > greeting";
    assert_sent_back(&project(TDD), &by_stage(red, "true"), &[], "not in a test that was added");
}

#[test]
fn tests_that_fail_already_are_named_to_the_user_and_the_agent() {
    let project = with_four_failing(1, "");
    let ran = run(&project, "touch mended-1 mended-2 mended-3 mended-4", &[]).exits(0);
    ran.says("4 tests fail already (old-1, old-2, old-3, old-4); with --known-failures");
    assert!(prompt(&project).contains("old-1\nold-2\nold-3\nold-4"), "{}", prompt(&project));

    run(&with_four_failing(1, TDD), "true", &[]).exits(1).says("--known-failures");
}

#[test]
fn with_known_failures_work_lands_as_long_as_no_other_test_fails() {
    let flags = ["--known-failures"];
    let project = with_four_failing(2, "");
    run(&project, &format!("{}; {ADD_A_FEATURE}", meet(2)), &["--known-failures", "--agents", "2"]).exits(0);
    assert!(launches(&project) == 2 && prompt(&project).contains("may go on failing"));
    run(&with_four_failing(2, ""), ADD_A_FEATURE, &["--known-failures", "--in-place"]).exits(0);
    let test_first = by_stage("echo 'test -e code' > tests/new.sh", "touch code");
    run(&with_four_failing(1, TDD), &test_first, &flags).exits(0);

    assert_sent_back(&with_four_failing(1, ""), "echo hi > greeting", &flags, "greets");
    assert_sent_back(&with_four_failing(1, ""), "echo old-1 > left-out", &flags, "without old-1");
}

#[test]
fn a_known_failure_that_was_mended_may_not_come_back() {
    let project = with_four_failing(2, "");
    let work = "if [ $RALPH_ITEM_ID = A-1 ]; then touch mended-1; else rm -f mended-1; fi";
    run(&project, work, &["--known-failures"]).exits(3);
    assert_eq!(project.states(&[]), ["done", "failed"]);
}
