//! Odd output. `tests/live/evidence` reads each runner's usual output from the runner itself.

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

use super::*;

fn roll(output: &str) -> Roll {
    let (mut runners, mut roll) = (Runners::default(), Roll::default());
    for line in output.lines() {
        runners.read(line, &mut roll);
    }
    roll
}

fn results(output: &str) -> Vec<String> {
    roll(output).tests.iter().map(|(name, status)| format!("{status:?} {name}")).collect()
}

#[test]
fn a_run_that_never_reaches_its_closing_line_gives_nothing() {
    for output in [
        "a.py::test_one PASSED [ 50%]",
        "# Subtest: one\nok 1 - one",
        " ✓ a.test.js > one 1ms",
        "running 2 tests\ntest one ... ok",
        "--- FAIL: TestOne (0.00s)",
    ] {
        let roll = roll(output);
        assert!(!roll.is_read && roll.is_empty(), "{output}");
    }
}

#[test]
fn a_rust_test_program_that_ends_early_is_noticed_although_others_finish() {
    let whole = "running 1 test\ntest one ... ok\n\ntest result: ok. 1 passed; 0 failed\n";
    assert!(!roll(&whole.repeat(2)).is_cut_short);
    assert!(roll(&format!("running 2 tests\n{whole}")).is_cut_short);
    assert_eq!(results(&whole.repeat(2)), ["Passed one", "Passed one (2)"]);
}

#[test]
fn a_documentation_test_keeps_its_name_when_its_line_moves() {
    let at = |line: u32| {
        results(&format!("test src/lib.rs - slug (line {line}) ... ok\ntest result: ok. 1 passed"))
    };
    assert_eq!(at(3), at(30));
}

#[test]
fn a_second_try_replaces_the_first_and_a_failed_teardown_fails_its_test() {
    let tried_twice = "FAILED a.py::test_one - no\n1 failed in 0.1s\nPASSED a.py::test_one\n1 passed in 0.1s";
    assert_eq!(results(tried_twice), ["Passed a.py::test_one"]);
    let torn_down = "ERROR a.py::test_one[a b] - no\nPASSED a.py::test_one[a b]\n1 passed, 1 error in 0.1s";
    assert_eq!(results(torn_down), ["Failed a.py::test_one[a b]"]);
}

#[test]
fn failures_that_a_passing_go_test_prints_are_not_its_own() {
    let output = "--- FAIL: TestInner (0.00s)\n--- PASS: TestOuter (0.00s)\nPASS\nok  \tlib\t0.01s";
    assert_eq!(results(output), ["Passed lib TestOuter"]);
    assert_eq!(results("FAIL\tlib [build failed]"), ["Broken lib"]);
}

#[test]
fn older_nodes_print_tap() {
    let output = "# Subtest: slug\n    # Subtest: one\n    ok 1 - one\n    # Subtest: two\n    not ok 2 - two\n\
                  not ok 1 - slug\n# Subtest: later\nok 2 - later # SKIP\n1..2\n# duration_ms 40";
    assert_eq!(results(output), ["Skipped later", "Failed slug", "Passed slug > one", "Failed slug > two"]);
}

#[test]
fn in_tape_a_comment_names_the_test_and_the_results_are_its_assertions() {
    let output = "TAP version 13\n# one\nok 1 should be equal\nnot ok 2 has # hash\n  ---\n    actual: |-\n      \
                  not ok 7 quoted\n  ...\nok 3 should be equal\n# two\nok then\nok 4 sk # SKIP\nok 5 fine\n\
                  # two\nok 6 fine\n# SKIP three\n# TODO four\nnot ok 7 x # TODO\n\n1..7\n# tests 7\n# fail  1";
    assert_eq!(results(output), ["Skipped TODO four", "Failed one", "Passed two", "Passed two (2)"]);
    assert!(!roll(output).is_cut_short);
}

#[test]
fn in_other_tap_each_result_is_a_test() {
    let plan_first = "1..3\nnot ok 1 a\n# (in test file t.bats, line 1)\nok 2 b\nok 3 c # skip no";
    assert_eq!(results(plan_first), ["Failed a", "Passed b", "Skipped c"]);
    let plan_last =
        "# hi\nok 1 - a\nok 2\n# Subtest: s\n    ok 1 - in # time=2ms\n    1..1\nok 3 - s\nok 4 # SKIP\n1..4";
    assert_eq!(
        results(plan_last),
        ["Passed a", "Passed s", "Passed s > in", "Passed test 2", "Skipped test 4"]
    );
}

#[test]
fn tap_that_falls_short_of_its_plan_is_noticed_although_other_streams_finish() {
    let whole = "1..2\nok 1 a\nok 2 b\n";
    assert!(!roll(&whole.repeat(2)).is_cut_short);
    assert!(!roll("1..5").is_cut_short, "anything may print a range");
    for short in ["1..2\nok 1 c\n", "ok 1 c\n1..2\n"] {
        for output in [format!("{short}{whole}"), format!("{whole}{short}")] {
            assert!(roll(&output).is_cut_short, "{output}");
            assert_eq!(results(&output), ["Passed a", "Passed b"]);
        }
    }
    assert!(roll("TAP version 13\n# one\nok 1 fine").is_cut_short);
}

proptest! {
    #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn no_output_makes_a_reader_panic(
        output in r"(test |ok |ok 1|1\.\.1|TAP version 13|# |---|FAIL|PASSED|ERROR: |failures:|Ran 9|Tests: |▶ |✓ |::| > | \(1ms\)|99999999999|[ \n\n\t()\[\]é.])*",
    ) {
        prop_assert!(roll(&output).tests.len() <= output.lines().count());
    }
}
