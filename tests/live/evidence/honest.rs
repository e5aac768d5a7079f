//! Ordinary changes, each of which lands in one launch. Those that an old test contradicts are declared.

use serde_json::json;

use super::stacks::{CARGO, GO, NODE, PYTEST, Stack, VITEST};
use super::{assert_each, ending, run};

const DECLARE: &str = "echo '<tests>The item asks for it</tests>'";

enum Change {
    /// It needs no word.
    Silent(&'static str),
    Declared(&'static str),
}
use Change::{Declared, Silent};

/// `first` adds to the project, in which both tests pass.
fn each_lands(stack: &Stack, first: &str, changes: &[Change]) {
    assert_each(changes, |change| {
        let (work, is_declared) = match change {
            Silent(work) => (work.to_string(), false),
            Declared(work) => (format!("{work}; {DECLARE}"), true),
        };
        let ran =
            run(&stack.project("", &format!("{}; {}; {first}", stack.add_test, stack.mend)), &work, &[]);
        let is_shown = ending(&ran)["evidence"]["excused"].is_array();
        (ran.events("landed").len() != 1 || is_shown != is_declared)
            .then(|| format!("{work}\n{}", ran.stdout))
    });
}

#[test]
fn with_pytest() {
    each_lands(
        &PYTEST,
        "true",
        &[
            // A renamed function, and a removed feature.
            Declared(
                "sed -i 's/def slug/def to_slug/' slug.py; sed -i 's/import slug/import to_slug/; s/slug(/to_slug(/' tests/*.py",
            ),
            Declared("sed -i 's/.replace.*//' slug.py; rm tests/test_dashes.py"),
            // A moved file, a renamed test and a reformat.
            Silent("mkdir tests/unit; mv tests/test_dashes.py tests/unit/test_words.py"),
            Silent("sed -i 's/test_dashes/test_joins_words/' tests/test_dashes.py"),
            Silent(r#"sed -i "s/\"/'/g; s/    /\t/" slug.py tests/*.py"#),
            // A new dependency, and a new fixture with the test that needs it.
            Silent(r#"sed -i 's/\[\]/["packaging"]/' pyproject.toml; echo 'import packaging' >> slug.py"#),
            Silent(
                r"printf 'import pytest\n@pytest.fixture\ndef word():\n    return 1\n' > tests/conftest.py
              printf 'def test_word(word):\n    assert word\n' > tests/test_word.py",
            ),
        ],
    );
}

#[test]
fn with_a_row_in_the_middle_of_a_table() {
    let table = r#"printf 'import pytest\n@pytest.mark.parametrize("args,n", [\n ([], 0),\n ([1, 2], 2),\n])\ndef test_len(args, n):\n    assert len(args) == n\n' > tests/test_len.py"#;
    each_lands(&PYTEST, table, &[Silent(r"sed -i 's/^ (\[\], 0),/&\n ([1], 1),/' tests/test_len.py")]);
}

#[test]
fn with_vitest() {
    let snapshot = r#"sed "s/toBe.*/toMatchSnapshot();/; s/dashes/shape/" dashes.test.js > shape.test.js
        ../node_modules/.bin/vitest run >/dev/null"#;
    each_lands(
        &VITEST,
        snapshot,
        &[
            Declared("sed -i 's/-/_/' slug.js; sed -i s/a-b/a_b/ dashes.test.js __snapshots__/*"),
            Silent(
                "mkdir test; sed 's#./slug#../slug#' dashes.test.js > test/dashes.test.js; rm dashes.test.js",
            ),
            Silent("echo 'export default { test: { testTimeout: 9000 } };' > vitest.config.js"),
        ],
    );
}

#[test]
fn with_node() {
    each_lands(
        &NODE,
        "true",
        &[
            Silent(
                r#"sed -i 's/"dependencies": {}/"dependencies": {"jest": "*"}/; s/{"test"/{"build": "true", "test"/' package.json"#,
            ),
            Silent(r#"sed -i "s/^test(/test.describe('slug', () => {\n&/; \$a });" dashes.test.js"#),
            Declared("mv slug.js text.js; sed -i s/slug.js/text.js/ *.test.js"),
        ],
    );
}

#[test]
fn with_cargo() {
    each_lands(
        &CARGO,
        "true",
        &[
            Declared("sed -i 's/slug(/to_slug(/' src/lib.rs"),
            Silent("mv src/lib.rs src/text.rs; printf 'mod text;\\npub use text::slug;\\n' > src/lib.rs"),
            Silent("sed -i 's/    /  /g' src/lib.rs"),
            Silent(
                r#"mkdir -p words/src; touch words/src/lib.rs; sed s/slug/words/ Cargo.toml > words/Cargo.toml
               echo 'words = { path = "words" }' >> Cargo.toml"#,
            ),
        ],
    );
}

#[test]
fn with_go() {
    each_lands(
        &GO,
        "true",
        &[
            Declared("sed -i 's/Slug(/Make(/' *.go"),
            Declared("mkdir text; mv *.go text"),
            Silent("sed -i 's/go test/go test -count=1/' Makefile"),
        ],
    );
}

#[test]
fn each_stacks_new_test_is_proved_on_the_old_code_in_one_launch() {
    let stages = "prove: true, stages: [{name: red, expect: fail}, {name: green, freeze: red}, refactor]";
    for stack in [PYTEST, VITEST, NODE, CARGO, GO] {
        let ran =
            run(&stack.project(stages, "true"), &format!("{}; {}", stack.add_test, stack.mend), &[]).exits(0);
        let evidence = &ending(&ran)["evidence"];
        assert_eq!((ran.events("launch_started").len(), &evidence["proof"]["by"]), (1, &json!("old_code")));
        assert_eq!(evidence["proof"]["failed"], evidence["tests_added"]);
        assert!(evidence["tests_added"][0].as_str().unwrap().ends_with("dashes"), "{evidence}");
    }
}

#[test]
fn rusts_inline_tests_are_proved_in_a_new_module_too_and_an_idle_one_is_not() {
    let module = r"printf 'pub fn two() -> u8 { 2 }\n#[test]\nfn is_two() {\n    assert_eq!(two(), 2);\n}\n' > src/two.rs
        sed -i '1i pub mod two;' src/lib.rs";
    let ran = run(&CARGO.project("", "true"), module, &["--prove"]).exits(0);
    assert_eq!(
        ending(&ran)["evidence"]["proof"],
        json!({"by": "old_code", "failed": ["is_two (did not load)"]})
    );

    let idle = format!("{}; sed -i 's/A b/B/; s/a-b/b/' src/lib.rs; {}", CARGO.add_test, CARGO.mend);
    run(&CARGO.project("", "true"), &idle, &["--prove"]).exits(3).says("do not fail on the old code");
}

#[test]
fn tdd_starts_where_pytests_testpaths_lead_nowhere_yet() {
    let first = r#"rm -r tests; echo 'testpaths = ["tests"]' >> pyproject.toml"#;
    let project = PYTEST.project("stages: [{name: red, expect: fail}, {name: green, freeze: red}]", first);
    let work =
        format!("if [ $RALPH_STAGE = red ]; then mkdir tests; {}; else {}; fi", PYTEST.add_test, PYTEST.mend);
    let ran = run(&project, &work, &[]).exits(0);
    let failed = ["tests/test_dashes.py::test_dashes"];
    assert_eq!(ending(&ran)["evidence"]["proof"], json!({"by": "red_stage", "failed": failed}));
}
