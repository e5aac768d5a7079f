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
                  not ok 1 - slug\n# Subtest: later\nok 2 - later # SKIP\n# duration_ms 40";
    assert_eq!(results(output), ["Skipped later", "Failed slug", "Passed slug > one", "Failed slug > two"]);
}

proptest! {
    #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn no_output_makes_a_reader_panic(
        output in r"(test |ok |FAIL|PASSED|ERROR: |failures:|Ran 9|Tests: |▶ |✓ |::| > | \(1ms\)|99999999999|[ \n\n\t()\[\]é.])*",
    ) {
        prop_assert!(roll(&output).tests.len() <= output.lines().count());
    }
}
