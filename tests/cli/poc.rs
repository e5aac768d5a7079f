//! The `poc` template, with a few lines of shell as its package manager and test runner.

use nix::sys::signal::Signal;
use serde_json::{Value, json};

use crate::support::cast::{AGENT, ANSWERS, HANG, PROMISE, file};
use crate::support::{Sandbox, eventually};

const FLOW: &str = ".ralph-flow/poc";

/// A test passes when its first line is in `src/code`. `settings` lists tests to leave out.
const RUNNER: &str = r#"red=0; { echo '<testsuite>'; for test in tests/*; do
    grep -qsxF "$test" settings && continue
    if [ "$test" = tests/index.test.ts ] || grep -qsxF "$(head -n 1 "$test")" src/code; then echo "<testcase name='$test'/>"
    else red=1; echo "<testcase name='$test'><failure message='wants $(head -n 1 "$test")'/></testcase>"; fi
done; echo '</testsuite>'; } > junit.xml; exit $red"#;

fn fit(project: &Sandbox, fixes: &[&str]) {
    project.ralph(&["init", "poc"]).exits(0);
    project.program("runner", RUNNER).program(
        "npm",
        r#"echo install >> "$OUT/npm"; ! grep -q no-such package.json &&
        mkdir -p node_modules/.bin && ln -sf "$(command -v runner)" node_modules/.bin/vitest"#,
    );
    let tests = file("tests/a.test.ts", "one") + &file("tests/b.test.ts", "two");
    project.cast("scaffold-loop", &[&(tests + PROMISE)]).cast("fix-loop", fixes);
}

fn typed(fixes: &[&str]) -> Sandbox {
    let project = Sandbox::new();
    fit(&project, fixes);
    project.write(&format!("{FLOW}/outputs/selection.md"), "# Count \"loaves\"\n\nBy the till.\n");
    project.write(&format!("{FLOW}/outputs/plan.md"), "Meet the requirements.\n");
    project
}

fn record(project: &Sandbox) -> Value {
    project.json(&format!("{FLOW}/outputs/poc.json"))
}

fn ending(project: &Sandbox) -> (Value, Value, usize) {
    let record = record(project);
    (
        record["finalStatus"].clone(),
        record["terminationReason"].clone(),
        record["iterations"].as_array().unwrap().len(),
    )
}

fn code(text: &str) -> String {
    file("src/code", text)
}

#[test]
fn it_fixes_reinstalls_and_records_each_iteration() {
    let project = typed(&[
        &(code("one") + &file("package.json", "no-such")),
        "!exit 1",
        &(file("package.json", "{}") + &code("one\ntwo")),
    ]);
    project
        .write("poc/README.md", "Mine\n")
        .play("", &[])
        .exits(0)
        .says("success (tests-passing) after 4 iterations, with 3 of 3");
    let iterations = record(&project)["iterations"].as_array().unwrap().clone();
    assert_eq!(
        iterations.iter().map(|each| each["outcome"].clone()).collect::<Vec<_>>(),
        ["scaffold", "error", "error", "tests-passing"]
    );
    assert_eq!(
        iterations[0]["testResults"]["failures"][1],
        json!({"testName": "tests/b.test.ts", "message": "wants two"})
    );
    assert_eq!(iterations[3]["filesChanged"], json!(["package.json", "src/code"]));
    let (first, second) = (project.prompt("fix-loop", 1), project.prompt("fix-loop", 2));
    for expected in
        ["iteration 2 of at most 10", "wants one", "Meet the requirements", "file=tests/a.test.ts\none"]
    {
        assert!(first.contains(expected), "{expected}: {first}");
    }
    assert!(second.contains("the step install failed") && second.contains("wants two"), "{second}");
    assert_eq!(
        (project.read("poc/README.md"), project.git(&["-C", "poc", "rev-list", "--count", "HEAD"])),
        ("Mine\n".into(), "1".into())
    );
    assert!(project.read("poc/src/index.ts").contains(r#""Count \"loaves\"""#));

    project.play("", &[]).exits(0);
    assert_eq!(project.launches("fix-loop"), 3);
}

#[test]
fn vitest_fits_the_machines_node_or_nothing_is_launched() {
    for (node, vitest) in [("v20.20.2", Some("^4")), ("v24.1.0", Some("^5")), ("v18.19.0", None)] {
        let project = typed(&[&code("one\ntwo")]);
        let ran = project.program("node", &format!("echo {node}")).play("", &[]);
        if let Some(major) = vitest {
            ran.exits(0);
            assert!(
                project.json("poc/package.json")["devDependencies"]["vitest"]
                    .as_str()
                    .unwrap()
                    .starts_with(major)
            );
        } else {
            ran.exits(3).says("Vitest needs Node 20.19");
            assert_eq!(project.launches("scaffold-loop"), 0);
        }
    }
}

#[test]
fn only_names_of_packages_are_looked_up_and_the_first_fix_follows_no_attempt() {
    let plan = json!({"milestones": [], "dependencies": ["Cosmos DB instance", "@scope/kit"]}).to_string();
    for has_server in [true, false] {
        let project = Sandbox::new();
        fit(&project, &[&code("one\ntwo")]);
        project.write(&format!("{FLOW}/outputs/selection.md"), "Count loaves\n");
        project.write(&format!("{FLOW}/outputs/plan.json"), &plan);
        if has_server {
            project.tool_server(&["context7"], "Nothing found");
        }
        project.play("", &[]).exits(0);
        let asked: Vec<Value> =
            project.calls().iter().map(|call| call["arguments"]["libraryName"].clone()).collect();
        assert_eq!(asked, if has_server { vec![json!("@scope/kit")] } else { Vec::new() });
        let prompt = project.prompt("fix-loop", 1);
        assert!(prompt.contains("npm view @scope/kit") && !prompt.contains("npm view Cosmos"), "{prompt}");
        assert!(prompt.contains("wants one") && !prompt.contains("The last attempt"), "{prompt}");
    }
}

#[test]
fn it_gives_up_after_ten_iterations_or_when_stuck() {
    let (one, two) = (code("one"), code("two"));
    let project = typed(&[&one, &two, &one, &two, &one, &two, &one, &two, &one]);
    project.play("", &[]).exits(3).says("ralph retry FIX-1");
    assert_eq!(ending(&project), (json!("partial"), json!("max-iterations"), 10));
    assert_eq!(project.noted("npm").len(), 1);

    let project = typed(&["No."; 9]);
    project.tool_server(&["web"], "Try the other way").write("poc/settings", "tests/index.test.ts\n");
    project.play("yes\n", &[]).exits(3);
    assert_eq!(ending(&project), (json!("failed"), json!("stuck"), 6));
    assert_eq!(
        [2, 3].map(|launch| project.prompt("fix-loop", launch).contains("Try the other way")),
        [false, true]
    );
}

#[test]
fn weakened_tests_never_pass_for_success() {
    let by_block = code("one") + &file("tests/b.test.ts", "one");
    let project =
        typed(&[&by_block, &file("settings", "tests/b.test.ts"), "!rm settings tests/b.test.ts", "No."]);
    let ran = project.play("", &["--attempts", "3"]).exits(3).says("tests may be added to, not changed");
    ran.says("ran only 2 of the 3 tests").says("a test was weakened");
    project.ralph(&["retry", "FIX-1"]).exits(0);
    project.play("", &["--attempts", "1"]).exits(3).says("a test was weakened");
    assert_ne!(ending(&project).0, "success");

    // What a person makes of a test stands.
    project.write("poc/tests/b.test.ts", "one\n").ralph(&["retry", "FIX-1"]).exits(0);
    project.play("", &[]).exits(0);
    assert_eq!((ending(&project).0, project.launches("fix-loop")), (json!("success"), 4));
}

#[test]
fn it_resumes_after_a_stop_or_a_limit() {
    let project = typed(&[HANG, &code("one"), &code("one\ntwo")]);
    let running = project.spawn(&["run", "--command", AGENT]);
    eventually("the first fix is under way", || project.launches("fix-loop") == 1);
    running.signal(Signal::SIGINT);
    running.wait().exits(130);
    assert_eq!(ending(&project), (Value::Null, json!("user-stopped"), 1));
    project.play("", &["-n", "1"]).exits(4);
    assert_eq!(ending(&project), (json!("partial"), json!("max-iterations"), 2));
    project.play("", &[]).exits(0);
    assert_eq!(
        (ending(&project), project.launches("scaffold-loop")),
        ((json!("success"), json!("tests-passing"), 3), 1)
    );
    assert!(project.prompt("fix-loop", 3).contains("Iteration 2 changed src/code: 1 of 3 tests fail"));
}

#[test]
fn a_first_install_that_fails_is_fatal() {
    let project = typed(&[]);
    project.write("poc/package.json", "no-such").play("", &[]).exits(3).says("the step install failed");
    assert_eq!(ending(&project), (json!("failed"), json!("error"), 1));
}

#[test]
fn it_takes_a_finished_workshop_and_publishes_only_with_consent() {
    let project = Sandbox::new();
    fit(project.workshop("A TypeScript service that calls Python"), &[&code("one\ntwo")]);
    let poc = ["--flow", "poc"];
    project.play("", &poc).exits(1).says("finish select-loop in the flow workshop").says("outputs/plan.md");
    project.play(&ANSWERS.concat(), &["--flow", "workshop"]).exits(0);
    project
        .tool_server(&["github"], r#"{"url": "https://github.com/baker/poc-demand-forecast"}"#)
        .write("poc/.env", "KEY=1");
    project.play("", &poc).exits(0).says("the answer is no");
    assert_eq!((record(&project)["repoSource"].clone(), project.calls().len()), (json!("local"), 0));
    assert!(project.prompt("scaffold-loop", 1).contains("Sales of 2 and 4 give 3"));
    assert!(
        project.read("poc/WORKSHOP.md").contains("Demand forecast")
            && project.exists("poc/docs/workshop/plan.md")
    );

    project.ralph(&["retry", "--flow", "poc", "FIX-1"]).exits(0);
    project.play("yes\n", &poc).exits(0);
    let calls = project.calls();
    assert_eq!(
        calls[0]["arguments"],
        json!({"name": "poc-demand-forecast", "private": true, "autoInit": true})
    );
    let pushed = calls[1]["arguments"]["files"].as_array().unwrap();
    assert!(
        pushed.contains(&json!({"path": "src/code", "content": "one\ntwo\n"}))
            && pushed.iter().all(|file| file["path"] != ".env")
    );
    assert_eq!(
        (&calls[1]["arguments"]["owner"], &record(&project)["repoSource"]),
        (&json!("baker"), &json!("github-mcp"))
    );
    project.ralph(&["export", "--flow", "workshop"]).exits(0);
    assert!(project.read("exports/workshop/develop.md").contains("Final status: success"));
}
