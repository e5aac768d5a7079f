use super::*;
use crate::verify::junit;

async fn ran_in(cwd: &Path, line: &str, timeout: Duration) -> GateResult {
    let gate = Gate { run: line.into(), timeout, report: Some("junit.xml".into()), ..Gate::default() };
    run(&gate, cwd, &[], &Confinement::default(), &CancellationToken::new()).await.unwrap()
}

async fn ran(line: &str) -> GateResult {
    ran_in(tempfile::tempdir().unwrap().path(), line, Duration::from_secs(300)).await
}

const WRITE_REPORT: &str = r#"{ echo '<testsuite>'; for n in $(seq 12); do
    echo "<testcase name='case $n'><failure message='expected $n to be 0'>at $PWD/a.js:$n:1</failure></testcase>"
    done; echo '</testsuite>'; } > junit.xml"#;

#[tokio::test]
async fn a_report_becomes_ten_failures_and_the_end_of_the_output() {
    let ran = ran(&format!("{WRITE_REPORT}; yes é | head -n 5000; echo last; exit 1")).await;
    assert_eq!(ran.counts, Some(junit::TestCounts { tests: 12, failed: 12, skipped: 0 }));
    let (failures, output) = ran.feedback.split_once("\n\nThe end of its output:\n").unwrap();
    let last = "10. case 10 (a.js:10)\n   expected 10 to be 0\n   expected: 0\n   actual:   10";
    assert!(
        failures.contains("12 of 12 tests failed; these are the first 10") && failures.ends_with(last),
        "{failures}"
    );
    assert_eq!((output.chars().count(), output.ends_with("é\nlast")), (2000, true));
}

#[tokio::test]
async fn without_a_roll_call_the_exit_status_decides_whatever_the_report_says() {
    assert!(ran(WRITE_REPORT).await.passed());
    assert!(!ran("echo '<testsuite><testcase/></testsuite>' > junit.xml; exit 1").await.passed());
}

#[tokio::test]
async fn an_old_report_is_never_read() {
    let folder = tempfile::tempdir().unwrap();
    ran_in(folder.path(), WRITE_REPORT, Duration::from_secs(300)).await;
    let ran = ran_in(folder.path(), "exit 2", Duration::from_secs(300)).await;
    assert_eq!(
        ran.feedback,
        "The gate `exit 2` failed with exit status 2.\n\nIt wrote no report at junit.xml."
    );
}

#[tokio::test]
async fn a_gate_that_hangs_or_cannot_start_is_told_apart() {
    let hung = ran_in(tempfile::tempdir().unwrap().path(), "sleep 300", Duration::from_millis(20)).await;
    assert!(
        hung.status == GateStatus::TimedOut
            && hung.feedback.starts_with("The gate `sleep 300` timed out after 20ms.")
    );
    let missing = ran("no-such-runner tests/").await;
    assert_eq!(missing.status, GateStatus::NotFound);
}

#[tokio::test]
async fn shell_runners_with_no_tests_yet_are_recognised() {
    for line in [
        r#"for t in tests/*.sh; do sh "$t" || exit 1; done"#,
        "./test.sh",
        "sh tests/run.sh",
        "cd tests && sh all",
    ] {
        let ran = ran(line).await;
        assert_eq!(ran.status, GateStatus::NoTests, "{}", ran.feedback);
    }
}

#[test]
fn runners_that_found_nothing_are_told_from_runners_that_failed() {
    for output in [
        "collected 0 items\n\n====== no tests ran in 0.01s ======",
        "\nno tests ran in 0.00s\nERROR: file or directory not found: tests",
        "collected 0 items\n\n====== 1 warning in 0.01s ======",
        "Ran 0 tests in 0.000s\n\nNO TESTS RAN",
        "ImportError: Start directory is not importable: 'tests'",
        "No tests found, exiting with code 1",
        "No test files found, exiting with code 1",
        "Error: No test files found: \"test\"",
        "Could not find '/project/tests'",
        "go: warning: \"./...\" matched no packages\nno packages to test",
        "npm error Missing script: \"test\"",
        "make: *** No rule to make target 'test'.  Stop.",
    ] {
        assert!(no_tests::said("make test", output), "{output}");
    }
    for output in [
        "",
        "ERROR tests/test_a.py\n!!! Interrupted: 1 error during collection !!!",
        "no tests ran in 0.01s\nTests: 1 failed, 1 total",
        "E   assert 'No tests found' == ''",
        "tests/slug.sh: 2: .: cannot open ./slug.sh: No such file",
        "tests/slug.sh: 2: ./slug: not found",
        "cat: tests/fixtures/a.txt: No such file or directory",
        "sh: 1: pytest: not found",
    ] {
        assert!(!no_tests::said("sh tests/slug.sh", output), "{output}");
    }
}
