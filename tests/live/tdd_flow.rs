//! The main job, from `init` to a finished flow, on the real claude.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use crate::rig::Rig;
use crate::support::Ran;
use crate::support::observe::events;

const PROMISE: &str = "<promise>DONE</promise>";

fn scenes(rig: &Rig) -> Value {
    // claude adds the latest commits to the prompt, and they name other features.
    let (number, runs_tests) = ("(?s)## Your item.*?feature (?P<n>[0-9])", json!({"shell": "sh test.sh"}));
    let case =
        "<items to=\"tdd-loop\">\n## NEW-1: Prints the number of feature {{n}}\nIt prints {{n}}.\n</items>";
    let test = rig.writes("tests/feature{{n}}.sh", "test \"$(sh src/feature{{n}}.sh)\" = {{n}}\n");
    let code = rig.writes("src/feature{{n}}.sh", "echo {{n}}\n");
    json!([
        {"when": ["into test cases", number, "It is a script under src"], "steps": [{"meet": 3, "text": format!("{case}\n{PROMISE}")}]},
        {"when": ["is the red stage", number], "steps": [test, runs_tests, {"text": PROMISE}]},
        {"when": ["is the green stage", number], "steps": [code, runs_tests, {"text": PROMISE}]},
        {"when": ["is the refactor stage", number], "steps": [{"text": PROMISE}]},
        {"when": ["You verify", number, "It is a script under src"], "steps": [{"text": PROMISE}]},
    ])
}

#[test]
fn three_agents_take_six_specs_through_the_tdd_flow() {
    let rig = Rig::new("claude");
    rig.with_tests().commit();
    rig.ralph(&["init", "tdd-implementation"]).exits(0).says("npm test");
    let body = rig.outside("spec.md");
    std::fs::write(&body, "It is a script under src.").unwrap();
    for number in 1..=6 {
        rig.ralph(&["add", &format!("Add feature {number}"), "--body", body.to_str().unwrap()]).exits(0);
    }

    // The mock answers nobody until three agents are waiting for it.
    rig.play(&scenes(&rig), &["run", "spec-loop", "--agents", "3"]).exits(0);
    let mut launched = rig.launched_items();
    launched.sort();
    assert_eq!(launched, ["SPEC-1", "SPEC-2", "SPEC-3", "SPEC-4", "SPEC-5", "SPEC-6"]);
    let items = rig.items(&[]);
    let cases = items.iter().filter_map(|item| item["id"].as_str()).filter(|id| id.starts_with("TC-"));
    assert_eq!(Vec::from_iter(BTreeSet::from_iter(cases)), ["TC-1", "TC-2", "TC-3", "TC-4", "TC-5", "TC-6"]);

    rig.play(&scenes(&rig), &["run"]).exits(0);
    assert_eq!(
        rig.launched_items().len() - launched.len(),
        6 * 3 + 6,
        "three stages for each case, and a verdict on each spec"
    );
    assert_eq!(rig.states(&[]), ["done"; 18]);
    assert_eq!(events(&rig, "run_started")[1]["branch"], "main");
    let gates = events(&rig, "gate_finished");
    assert_eq!(
        gates.iter().filter(|gate| gate["expected_to_fail"] == true && gate["passed"] == false).count(),
        6
    );
    for number in 1..=6 {
        assert_eq!(rig.git(&["show", &format!("main:src/feature{number}.sh")]), format!("echo {number}"));
    }
    Ran::from(rig.command("sh").arg("test.sh").output().unwrap()).exits(0);
}
