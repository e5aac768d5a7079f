//! A bug's way from its report to its fix, on the real claude.

use serde_json::{Value, json};

use crate::rig::Rig;
use crate::support::Ran;

const TITLE: &str = "Totals are short";
const REPORT: &str = "Adding 2 and 3 gives minus 1";
const HYPOTHESIS: &str = "The sum subtracts";
const FIX: &str = "Add where the sum subtracts";
const CASE_FILE: &str = "docs/debugging/BUG-1.md";

/// The mock refuses a prompt that matches no scene, and each scene needs its item's own words.
fn scenes(rig: &Rig) -> Value {
    let hands_on = |to: &str, title: &str, promise: &str| {
        let item = format!("## NEW-1: {title}\nCase file: {CASE_FILE}");
        json!({"text": format!("<items to=\"{to}\">\n{item}\n</items>\n<promise>{promise}</promise>")})
    };
    let done = json!({"text": "<promise>DONE</promise>"});
    let names_case_file = format!("Case file: {CASE_FILE}");
    json!([
        {"when": ["You lead the search", TITLE, REPORT, "This is round 1"], "steps": [
            rig.writes(CASE_FILE, "Reproduced\n"),
            hands_on("hypothesize-loop", HYPOTHESIS, "AGAIN"),
        ]},
        {"when": ["You test one hypothesis", HYPOTHESIS, names_case_file], "steps": [
            {"tool": "Read", "input": {"file_path": CASE_FILE}},
            rig.writes(CASE_FILE, "Reproduced\nHYP-1 confirmed\n"),
            done,
        ]},
        {"when": ["You lead the search", TITLE, REPORT, "This is round 2"], "steps": [hands_on("fix-loop", FIX, "DONE")]},
        {"when": ["You fix one bug", FIX, names_case_file], "steps": [
            rig.writes("tests/sum.sh", "test \"$(sh sum.sh 2 3)\" = 5\n"),
            {"tool": "Read", "input": {"file_path": "sum.sh"}},
            rig.writes("sum.sh", "echo $(($1 + $2))\n"),
            {"shell": "sh test.sh"},
            done,
        ]},
    ])
}

#[test]
fn a_bug_is_investigated_proved_and_fixed_by_a_model_that_was_sent_its_text() {
    let rig = Rig::new("claude");
    rig.with_tests().write("sum.sh", "echo $(($1 - $2))\n").commit();
    rig.ralph(&["init", "systematic-debugging"]).exits(0).says("npm test");
    // Outside the project, so that only the prompt can bring it to the model.
    let report = rig.outside("report.md");
    std::fs::write(&report, REPORT).unwrap();
    rig.ralph(&["add", TITLE, "--body", report.to_str().unwrap()]).exits(0);

    rig.play(&scenes(&rig), &["run"]).exits(0);
    assert_eq!(rig.launched_items(), ["BUG-1", "HYP-1", "BUG-1", "FIX-1"]);
    assert!(rig.requests()[0].contains(&format!("BUG-1: {TITLE}\\n\\n{REPORT}")));
    assert_eq!(rig.states(&[]), ["done"; 3]);
    assert_eq!(rig.git(&["show", &format!("main:{CASE_FILE}")]), "Reproduced\nHYP-1 confirmed");
    assert_eq!(rig.git(&["show", "main:sum.sh"]), "echo $(($1 + $2))");
    Ran::from(rig.command("sh").arg("tests/sum.sh").output().unwrap()).exits(0);
}
