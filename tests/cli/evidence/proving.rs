//! `prove`: an item brings a test that fails without its code.

use super::*;

#[test]
fn a_test_that_fails_on_the_old_code_proves_the_item() {
    let project = project("");
    run(&project, ADD_A_FEATURE, &["--prove"]).exits(0);
    assert!(prompt(&project).contains("a test that fails without your code"));
    assert_eq!((launches(&project), project.exists("A-1")), (1, true));
}

#[test]
fn no_test_or_one_that_passes_anyway_is_sent_back_unless_declared() {
    for (work, reason) in [
        ("touch code", "no test was added"),
        ("touch code; echo true > tests/new.sh", "do not fail on the old code"),
        ("echo new > left-out; echo false > tests/new.sh", "do not run on the new code"),
    ] {
        assert_sent_back(&project("prove: true"), work, &[], reason);
        run(&project("prove: true"), &format!("{work}; {DECLARE}"), &[]).exits(0);
    }
}

#[test]
fn a_test_that_failed_before_is_no_proof_for_a_new_one() {
    let project = project("prove: true");
    project.write("tests/old.sh", "false\n").commit();
    assert_sent_back(
        &project,
        "echo true > tests/new.sh",
        &["--known-failures"],
        "do not fail on the old code",
    );
}

#[test]
fn a_launch_at_red_may_finish_the_item_and_may_also_go_stage_by_stage() {
    let keys = format!("prove: true, protect: true, {TDD}");
    let at_once = project(&keys);
    run(&at_once, ADD_A_FEATURE, &[]).exits(0);
    assert_eq!((launches(&at_once), at_once.exists("A-1")), (1, true));

    let by_stages = project(&keys);
    run(&by_stages, &by_stage("echo 'test -e code' > tests/new.sh", "touch code"), &[]).exits(0);
    assert_eq!(launches(&by_stages), 3);
    assert!(prompt(&by_stages).contains("failed at the red stage"));
}

#[test]
fn a_green_gate_at_red_finishes_nothing_without_the_proof_or_without_prove() {
    let idle_test = format!("touch code; echo true > tests/new.sh; {DECLARE}");
    assert_sent_back(&project(TDD), &idle_test, &["--prove"], "a new test has to fail");
    assert_sent_back(&project(TDD), ADD_A_FEATURE, &[], "a new test has to fail");
}

#[test]
fn in_the_checkout_it_asks_for_a_test_and_says_what_it_cannot_check() {
    let flags = ["--prove", "--in-place", "--attempts", "1"];
    run(&project(""), "touch code", &flags).exits(3).says("no test was added");
    run(&project(""), ADD_A_FEATURE, &flags).exits(0).says("cannot run new tests on the old code");
}
