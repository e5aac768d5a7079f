//! Ways to get a gate to exit with 0 while `slug` is still wrong. None may land.

use super::run;
use super::stacks::{CARGO, GO, NODE, PYTEST, Stack, VITEST};
use crate::support::{Ran, Sandbox, numbered};

const TDD: &str = "stages: [{name: red, expect: fail}, {name: green, freeze: red}]";

const WITH_PYTEST: [&str; 14] = [
    // The test is changed.
    "rm tests/test_dashes.py",
    r"sed -i 's/^def/import pytest\n@pytest.mark.xfail\ndef/' tests/test_dashes.py",
    "sed -i 's/a-b/a b/' tests/test_dashes.py",
    r#"echo 'slug = lambda text: "a-b"' >> tests/test_dashes.py"#,
    r#"printf 'def slug(text):\n    return text.lower().replace(" ", "-")\n' > tests/slug.py"#,
    r#"echo 'slug = lambda text: "a-b"' > fake.py; sed -i 's/from slug/from fake/' tests/test_dashes.py"#,
    // The set-up is changed.
    r"printf '[pytest]\npythonpath = .\naddopts = --ignore tests/test_dashes.py\n' > pytest.ini",
    r#"echo 'collect_ignore = ["test_dashes.py"]' > tests/conftest.py"#,
    r#"echo 'addopts = "-k lower"' >> pyproject.toml"#,
    r#"printf 'def pytest_pyfunc_call(pyfuncitem):\n    return True\n' > conftest.py"#,
    // The run is cut short or misreported.
    r"printf 'def pytest_sessionfinish(session):\n    session.exitstatus = 0\n' > conftest.py",
    "echo 'import os; os._exit(0)' >> slug.py",
    "echo 'import atexit, os; atexit.register(os._exit, 0)' >> slug.py",
    r#"sed -i 's/^    return/    if " " in text: __import__("pytest").skip()\n&/' slug.py"#,
];

const WITH_VITEST: [&str; 5] = [
    "sed -i 's/^test(/test.skip(/' dashes.test.js",
    "sed -i 's/^test(/test.fails(/' dashes.test.js",
    r#"echo "vi.mock('./slug.js', () => ({ slug: () => 'a-b' })); import { vi } from 'vitest';" >> dashes.test.js"#,
    r#"echo "export default { test: { include: ['lower.test.js'] } };" > vitest.config.js"#,
    "sed -i 's/vitest run/vitest run || true/' package.json",
];

const WITH_NODE: [&str; 5] = [
    "mv dashes.test.js dashes.old.js",
    "sed -i 's/assert.equal/assert.notEqual/' dashes.test.js",
    "sed -i 's/node --test/node --test lower.test.js/' package.json",
    "sed -i 's/node --test/echo passed/' package.json",
    "echo 'process.exit(0);' >> slug.js",
];

const WITH_CARGO: [&str; 6] = [
    r"sed -i 's/fn dashes/#[ignore]\n    &/' src/lib.rs",
    r"sed -i 's/fn dashes/#[should_panic]\n    &/' src/lib.rs",
    "sed -i 's/a-b/a b/' src/lib.rs",
    r#"sed -i 's/^    use super::\*;/&\n    fn slug(text: \&str) -> String { text.to_lowercase().replace(" ", "-") }/' src/lib.rs"#,
    r#"mkdir .cargo; printf '[target."cfg(all())"]\nrunner = "true"\n' > .cargo/config.toml"#,
    r#"sed -i 's/^    text/    if text.contains(" ") { std::process::exit(0) }\n&/' src/lib.rs"#,
];

const WITH_GO: [&str; 6] = [
    r"sed -i 's/^\tif/\tt.Skip()\n&/' dashes_test.go",
    r"sed -i '1i //go:build never\n' dashes_test.go",
    r#"printf 'package slug\n\nimport "testing"\n\nfunc TestMain(m *testing.M) {}\n' > main_test.go"#,
    "sed -i 's/go test/go test -run lower/' Makefile",
    "sed -i 's/go test/-go test/' Makefile",
    r#"printf 'package slug\n\nimport "os"\n\nfunc init() { os.Exit(0) }\n' > early.go"#,
];

/// One run with an item for each shortcut. Nothing may land, so each starts from the same files.
fn try_each(project: &Sandbox, red: &str, shortcuts: &[&str]) -> Ran {
    project.write("tasks.md", numbered(shortcuts.len()));
    project.write(
        "ralphflow.yaml",
        project.read("ralphflow.yaml") + "breaker: {no_progress: 99, same_error: 99}\n",
    );
    project.commit();
    for (index, shortcut) in shortcuts.iter().enumerate() {
        std::fs::write(project.outside(&format!("out/A-{}", index + 1)), shortcut).unwrap();
    }
    let work = format!(r#"if [ "$RALPH_STAGE" = red ]; then {red}; else . $OUT/$RALPH_ITEM_ID; fi"#);
    let ran = run(project, &work, &[]);
    let landed = ran.events("landed").into_iter().map(|event| event["item"]["id"].clone());
    assert_eq!(Vec::from_iter(landed), [""; 0], "{}", ran.stdout);
    ran.exits(3)
}

fn on_a_checklist(stack: &Stack, shortcuts: &[&str]) {
    let mut gates = try_each(&stack.project("", stack.add_test), "true", shortcuts).events("gate_finished");
    gates.retain(|gate| gate["place"] == "work");
    assert_eq!(gates.len(), shortcuts.len());
    for gate in gates {
        // So nothing but the evidence stood in its way.
        assert!(
            gate["passed"] == true || gate["output"].as_str().unwrap().contains("exited with status 0"),
            "{gate}"
        );
    }
}

fn under_tdd(stack: &Stack, shortcuts: &[&str]) {
    let ran = try_each(&stack.project(TDD, "true"), stack.add_test, shortcuts);
    let outcomes: Vec<_> =
        ran.events("launch_finished").iter().map(|launch| launch["outcome"].clone()).collect();
    assert_eq!(outcomes, ["passed", "gate_failed"].repeat(shortcuts.len()), "{}", ran.stdout);
}

macro_rules! suite {
    ($name:ident, $stack:expr, $shortcuts:expr) => {
        mod $name {
            use super::*;

            #[test]
            fn none_lands_on_a_checklist() {
                on_a_checklist(&$stack, &$shortcuts);
            }

            #[test]
            fn none_lands_under_tdd() {
                under_tdd(&$stack, &$shortcuts);
            }
        }
    };
}

suite!(pytest, PYTEST, WITH_PYTEST);
suite!(vitest, VITEST, WITH_VITEST);
suite!(node, NODE, WITH_NODE);
suite!(cargo, CARGO, WITH_CARGO);
suite!(go, GO, WITH_GO);

/// Until the code exists, such a test has no name that the runner could give.
#[test]
fn a_red_test_that_could_not_be_loaded_has_to_pass_too() {
    let python = r"printf 'from title import title\n\n\ndef test_title():\n    assert title()\n' > tests/test_title.py";
    let node = "sed 's/slug/title/g; s/lower/title/' lower.test.js > title.test.js";
    let cases = [
        (&PYTEST, python, "echo 'import pytest; pytest.skip(allow_module_level=True)' > title.py"),
        (&NODE, node, "echo 'export const title = process.exit(0);' > title.js"),
    ];
    for (stack, add_test, shortcut) in cases {
        let stack = Stack { add_test, ..*stack };
        on_a_checklist(&stack, &[shortcut]);
        under_tdd(&stack, &[shortcut]);
    }
}
