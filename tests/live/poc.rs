//! The `poc` template with real package managers and test runners, which install from the caches
//! that `.ci/install` has filled.

use std::fs;
use std::os::unix::fs::symlink;

use serde_json::{Value, json};

use crate::support::cast::{ANSWERS, PROMISE, file};
use crate::support::{Ran, Sandbox};
use crate::tools;

const OUTPUTS: &str = ".ralph-flow/poc/outputs";

fn project() -> Sandbox {
    let mut project = Sandbox::new();
    let python = tools::installed("venv/bin/python").canonicalize().unwrap();
    for (name, path) in
        [("node", tools::node()), ("npm", tools::installed("node/bin/npm")), ("python3", python)]
    {
        symlink(path, project.outside("bin").join(name)).unwrap();
    }
    project.set_env("npm_config_cache", tools::installed("poc/npm-cache").to_str().unwrap());
    project
        .set_env("npm_config_registry", fs::read_to_string(tools::installed("poc/address")).unwrap().trim());
    project.set_env("npm_config_offline", "true");
    project.set_env("PIP_FIND_LINKS", tools::installed("poc/wheels").to_str().unwrap());
    project.set_env("PIP_NO_INDEX", "1");
    project
}

/// A busy machine may need more than the template's minute.
fn init(project: &Sandbox) {
    project.ralph(&["init", "poc"]).exits(0);
    project.edit(".ralph-flow/poc/ralphflow.yaml", "timeout: 60s", "timeout: 10m");
}

fn record(project: &Sandbox) -> Value {
    project.json(&format!("{OUTPUTS}/poc.json"))
}

/// Each iteration's outcome, with its passed and failed tests.
fn history(project: &Sandbox) -> Value {
    let brief =
        |each: &Value| json!([each["outcome"], each["testResults"]["passed"], each["testResults"]["failed"]]);
    record(project)["iterations"].as_array().unwrap().iter().map(brief).collect()
}

fn checks(project: &Sandbox, program: impl AsRef<std::ffi::OsStr>, args: &[&str]) {
    Ran::from(project.command(program).current_dir(project.root.join("poc")).args(args).output().unwrap())
        .exits(0);
}

#[test]
fn a_workshop_becomes_typescript_that_passes_vitest() {
    let project = project();
    project.workshop("TypeScript on Node").play(&ANSWERS.concat(), &[]).exits(0);
    init(&project);
    let test = "import { expect, test } from 'vitest';\nimport { forecast, tomorrow } from '../src/shop/forecast';\n\
        test('averages', () => { expect(forecast([2, 4])).toBe(3); });\n\
        test('names the day', () => { expect(tomorrow('2024-02-28')).toBe('2024-02-29'); });";
    let source = |head: &str, forecast: &str, tomorrow: &str| {
        let code = format!(
            "{head}export const forecast = (sales: number[]): number => {forecast};\n\
             export const tomorrow = (day: string): string => {tomorrow};"
        );
        file("src/shop/forecast.ts", &code)
    };
    let mean = "sales.reduce((sum, each) => sum + each) / sales.length";
    let add_dayjs = r#"!sed -i 's/"private": true,/& "dependencies": {"dayjs": "*"},/' package.json"#;
    let with_dayjs =
        source("import dayjs from 'dayjs';\n", mean, "dayjs(day).add(1, 'day').format('YYYY-MM-DD')");
    project.cast(
        "scaffold-loop",
        &[&(file("tests/forecast.test.ts", test) + &source("", "0", "day") + PROMISE)],
    );
    project.cast("fix-loop", &[&source("", mean, "day"), &with_dayjs, add_dayjs]);
    project.play("", &["--flow", "poc"]).exits(0).says("success (tests-passing) after 4 iterations");

    let expected = json!([
        ["scaffold", 1, 2],
        ["tests-failing", 2, 1],
        ["tests-failing", 1, 1],
        ["tests-passing", 3, 0]
    ]);
    assert_eq!(history(&project), expected);
    let prompt = project.prompt("fix-loop", 1);
    assert!(
        prompt.contains("expected +0 to be 3") && prompt.contains("file=src/shop/forecast.ts"),
        "{prompt}"
    );
    assert!(!prompt.contains("lockfileVersion") && project.prompt("fix-loop", 3).contains("'dayjs'"));
    checks(&project, "npm", &["run", "check"]);
}

#[test]
fn a_typed_plan_becomes_python_that_passes_pytest_after_a_run_that_fails() {
    let project = project();
    init(&project);
    project.write(&format!("{OUTPUTS}/selection.md"), "Read out sales\n");
    project.write(&format!("{OUTPUTS}/plan.md"), "Its requirements are few. Write it in Python.\n");
    let test = "from src.words import spoken\n\n\ndef test_groups_digits() -> None:\n    assert spoken(12000) == \"12,000\"";
    let stub =
        file("src/words.py", "def spoken(sales: int) -> str:\n    return \"\"  # TODO: group the digits");
    let code = file(
        "src/words.py",
        "import humanize\n\n\ndef spoken(sales: int) -> str:\n    return humanize.intcomma(sales)",
    );
    let deselect = file("pytest.ini", "[pytest]\npythonpath = .\naddopts = -k 'not digits'");
    let mend = file("pytest.ini", "[pytest]\npythonpath = .")
        + &code
        + &file("requirements.txt", "pytest>=8\nhumanize");
    project.cast("scaffold-loop", &[&(file("tests/test_words.py", test) + &stub + PROMISE)]);
    project.cast("fix-loop", &[PROMISE, &deselect, &mend]);

    project.play("", &["--attempts", "2"]).exits(3).says("ran only 1 of the 2 tests");
    let ended = record(&project);
    assert_eq!(
        (&ended["finalStatus"], &ended["terminationReason"]),
        (&json!("partial"), &json!("max-iterations"))
    );
    let prompt = project.prompt("fix-loop", 1);
    assert!(prompt.contains("test_groups_digits") && prompt.contains("src/words.py:2:"), "{prompt}");

    project.ralph(&["retry", "FIX-1"]).exits(0);
    project.play("", &[]).exits(0);
    assert_eq!(
        (&history(&project)[3], &record(&project)["template"]),
        (&json!(["tests-passing", 2, 0]), &json!("python-pytest"))
    );
    checks(
        &project,
        tools::installed("venv/bin/ruff"),
        &["check", "--no-cache", "src/main.py", "tests/test_main.py"],
    );
    checks(
        &project,
        tools::installed("venv/bin/mypy"),
        &["--strict", "--cache-dir", "/dev/null", "src/main.py"],
    );
}
