//! What the checks on tests cost, in runs of the gate and in launches.

use crate::harness::{Bench, Line, Work};

/// Runs each of `tests/*.sh`, and writes the results as JUnit XML.
const RUNNER: &str = r#"echo >> $OUT/gates; red=0
{ echo '<testsuite>'; for test in tests/*.sh; do
    if sh $test; then echo "<testcase name='$test'/>"; else red=1; echo "<testcase name='$test'><failure/></testcase>"; fi
done; echo '</testsuite>'; } > junit.xml; exit $red"#;
const ADD_A_TEST: &str = r#"touch $RALPH_ITEM_ID; echo "test -e $RALPH_ITEM_ID" > tests/$RALPH_ITEM_ID.sh"#;
/// Fails one run in five.
const BY_CHANCE: &str = "test $(od -An -N2 -tu2 /dev/urandom) -ge 13107";

/// The runs of the gate and the launches, once every item has landed.
fn counts(items: usize, agents: usize, gate: &'static str, first_test: &str, flags: &[&str]) -> (f64, f64) {
    let work = Work { gate: Some(gate), ..Work::new(items, agents, ADD_A_TEST) };
    let project = work.project();
    project
        .program("runner", RUNNER)
        .write("tests/first.sh", first_test)
        .write(".gitignore", "junit.xml\n")
        .commit();
    let running = project.spawn(&[&["run", "--agents", &agents.to_string()], flags].concat());
    running.wait_for(std::time::Duration::from_secs(600)).exits(0);
    assert_eq!(project.git(&["ls-files", "tests"]).lines().count(), items + 1, "tests landed");
    (project.noted("gates").len() as f64, project.noted("launches").len() as f64)
}

pub fn adding(_: &Bench) -> Vec<Line> {
    // The difference leaves out what a run does once.
    let each = |flags: &[&str]| {
        (counts(20, 1, "runner", "true", flags).0 - counts(10, 1, "runner", "true", flags).0) / 10.0
    };
    vec![
        Line::alone("Runs of the gate for an item that adds code and a test", each(&[]), "").at_most(1.0),
        Line::alone("The same with `--prove`", each(&["--prove"]), ""),
    ]
}

pub fn flaky(_: &Bench) -> Vec<Line> {
    let named = counts(100, 4, "runner", BY_CHANCE, &[]).1;
    let unnamed = counts(100, 4, BY_CHANCE, "true", &[]).1;
    vec![
        Line::alone(
            "Launches for 100 good items, 4 agents, and a test that fails one run in five",
            named,
            "",
        )
        .at_most(105.0),
        Line::alone("The same with a gate that names no tests", unnamed, "").at_most(105.0),
    ]
}
