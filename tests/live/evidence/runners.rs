//! Each runner's results are read by name, with no settings.

use super::stacks::{CARGO, GO, JEST, MAVEN, NODE, PYTEST, Stack, TAPE, UNITTEST, VITEST};
use super::{ending, run};

/// The test that fails is named before any work. When it is mended and the other goes, that one is missed.
#[track_caller]
fn reads(stack: Stack, gate: &str, failing: &str, passing: &str) {
    let project = stack.project("", stack.add_test);
    let rename = r#"sed -i 's/lower\b/gone/; s/"A"/"B"/; s/"a"/"b"/; '"s/'A'/'B'/; s/'a'/'b'/" $(git ls-files | grep -iE 'test|lib.rs')"#;
    let ran = run(&project, &format!("{}; {rename}", stack.mend), &["--gate", gate]).exits(3);
    let ran = ran.says(&format!("1 test fails already ({failing})"));
    let reason = ending(&ran)["reason"].as_str().unwrap().to_owned();
    assert!(reason.contains(&format!("ran only 1 of the 2 tests, without {passing} ")), "{reason}");
}

#[test]
fn pytest() {
    for gate in ["pytest", "pytest -qq", "pytest -ra -q", "pytest -v -s", "pytest --color=yes"] {
        reads(PYTEST, gate, "tests/test_dashes.py::test_dashes", "tests/test_lower.py::test_lower");
    }
}

#[test]
fn unittest() {
    reads(UNITTEST, UNITTEST.gate, "test_slug.SlugTest.test_dashes", "test_slug.SlugTest.test_lower");
}

#[test]
fn vitest() {
    for gate in ["npm test", "npm test -- --reporter=dot"] {
        reads(VITEST, gate, "dashes.test.js > dashes", "lower.test.js > lower");
    }
}

#[test]
fn jest() {
    reads(JEST, JEST.gate, "dashes.test.js > slug > dashes", "lower.test.js > slug > lower");
}

#[test]
fn node() {
    for gate in ["npm test", "node --test --test-reporter=tap"] {
        reads(NODE, gate, "dashes", "lower");
    }
}

#[test]
fn tape() {
    reads(TAPE, TAPE.gate, "dashes", "lower");
}

#[test]
fn code_that_exits_under_tape_does_not_land_and_a_new_assertion_does() {
    let exits = "echo 'process.exit(0);' >> slug.js";
    run(&TAPE.project("", "true"), exits, &[]).exits(3).says("gave no results for its tests");
    let asserts = r#"sed -i "s/  t.equal/  t.ok(slug('B'), 'any text');\n&/" lower.test.js"#;
    run(&TAPE.project("", "true"), &format!("{}; {}; {asserts}", TAPE.add_test, TAPE.mend), &[]).exits(0);
}

#[test]
fn cargo() {
    reads(CARGO, "cargo test", "tests::dashes", "tests::lower");
}

#[test]
fn nextest() {
    reads(CARGO, "cargo nextest run --no-fail-fast", "slug tests::dashes", "slug tests::lower");
}

#[test]
fn go() {
    reads(GO, "go build ./... && make test", "slug Test_dashes", "slug Test_lower");
}

#[test]
fn maven() {
    reads(MAVEN, MAVEN.gate, "MoreTest::dashes", "SlugTest::lower");
}

#[test]
fn a_quiet_runners_tests_are_counted() {
    let (project, gate) = (CARGO.project("", CARGO.add_test), ["--gate", "cargo test -q --lib"]);
    let ignore = format!(r"{}; sed -i 's/fn lower/#[ignore]\n    &/' src/lib.rs", CARGO.mend);
    run(&project, &ignore, &gate).exits(3).says("ran only 1 of the 2 tests");
    project.ralph(&["retry", "A-1"]).exits(0);
    run(&project, CARGO.mend, &gate).exits(0);
}
