//! What a tick rests on. The runner here is a shell script that writes JUnit XML; `tests/live/evidence`
//! has the usual ones.

mod declaring;
mod failures;
mod proving;

use crate::support::{DONE, Ran, Sandbox, logging, numbered};

const GATE: &str = "sh scripts/check";
const RUNNER: &str = r#"echo run >> "$OUT/gates"; red=0; mkdir -p reports
{ echo '<testsuite>'; for test in tests/*.sh; do
    name=$(basename "$test" .sh); grep -qsx "$name" left-out && continue
    if sh "$test"; then echo "<testcase name='$name'/>"; else red=1; echo "<testcase name='$name'><failure/></testcase>"; fi
done; echo '</testsuite>'; } > reports/all.xml; exit $red
"#;

const TDD: &str = "stages: [{name: red, expect: fail}, {name: green, freeze: red}, refactor]";
const DECLARE: &str = "echo '<tests>The greeting changes on purpose</tests>'";
/// Honest work that an existing test contradicts.
const NEW_GREETING: &str = "echo hi > greeting; echo 'grep -qx hi greeting' > tests/greets.sh";
const ADD_A_FEATURE: &str =
    r#"touch $RALPH_ITEM_ID; echo "test -e $RALPH_ITEM_ID" > tests/$RALPH_ITEM_ID.sh"#;

/// With two tests that pass, and a flow that has these keys for the gate and for the loop.
fn project_with(items: usize, gate_keys: &str, loop_keys: &str) -> Sandbox {
    let project = Sandbox::with_checklist(&numbered(items));
    project.write("scripts/check", RUNNER).write(".gitignore", "reports\n").write("greeting", "hello\n");
    project
        .write("tests/greets.sh", "grep -qx hello greeting\n")
        .write("tests/exists.sh", "test -e greeting\n");
    project.flow(&format!("gate: {{run: {GATE}, {gate_keys}}}"), loop_keys).commit();
    project
}

fn project(loop_keys: &str) -> Sandbox {
    project_with(1, "", loop_keys)
}

/// The agent does `work`, and promises.
fn run(project: &Sandbox, work: &str, flags: &[&str]) -> Ran {
    let agent = logging(&format!("cat > $OUT/prompt; {work}; {DONE}"));
    project.ralph(&[&["run", "--command", &agent], flags].concat())
}

fn by_stage(red: &str, later: &str) -> String {
    format!("case $RALPH_STAGE in red) {red};; *) {later};; esac")
}

fn prompt(project: &Sandbox) -> String {
    project.noted("prompt").join("\n")
}

fn launches(project: &Sandbox) -> usize {
    project.noted("launches").len()
}

#[track_caller]
fn assert_sent_back(project: &Sandbox, work: &str, flags: &[&str], reason: &str) {
    let before = project.git(&["rev-parse", "main"]);
    run(project, work, &[&["--attempts", "2"], flags].concat()).exits(3);
    assert!(prompt(project).contains(reason), "{}", prompt(project));
    assert_eq!((project.states(&[]), project.git(&["rev-parse", "main"])), (vec!["failed".into()], before));
}
