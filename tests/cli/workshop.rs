//! The `workshop` template, and `ralph export`.

use serde_json::json;

use crate::support::cast::{AGENT, ANSWERS, HANG, WORKSHOP};
use crate::support::{Sandbox, eventually};

const PHASES: [&str; 6] = ["discover", "ideate", "design", "select", "plan", "develop"];

fn output(project: &Sandbox, name: &str) -> serde_json::Value {
    project.json(&format!("{WORKSHOP}/outputs/{name}.json"))
}

#[test]
fn a_workshop_gives_all_its_outputs_and_exports_them() {
    let project = Sandbox::new();
    assert!(!project.workshop("Python").ralph(&["check", "--command", "cat"]).exits(0).has("known name"));
    project.play(&ANSWERS.concat(), &[]).exits(0).says("ralph init poc");
    assert_eq!(PHASES.map(|phase| project.launches(&format!("{phase}-loop"))), [2, 2, 1, 2, 1, 1]);

    let (first, extra) = (project.prompt("ideate-loop", 1), project.prompt("ideate-loop", 2));
    for expected in ["Unsold bread", "**Forecast**", "workflowStepIds", "Do not begin Design"] {
        assert!(first.contains(expected), "{expected}: {first}");
    }
    assert!(!first.contains("We bake bread"), "an earlier transcript is not context");
    assert!(
        extra.contains("How might we bake less?") && extra.contains(r#""s9" is not one of "s1", "s2""#),
        "{extra}"
    );
    assert!(project.prompt("select-loop", 1).contains("- i2: 4.1 of 5\n- i1: 2.9 of 5"));
    let selection = output(&project, "selection");
    assert_eq!((&selection["ideaId"], &selection["confirmedByUser"]), (&json!("i2"), &json!(true)));
    assert!(selection["confirmedAt"].is_string());

    project.ralph(&["export"]).exits(0).says("Wrote 7 files to exports/workshop");
    let expected = [
        "Order flour",
        "i2: Demand forecast",
        "```mermaid\nflowchart",
        "Confirmed by user: yes",
        "Forecast one shop",
        "give 3",
    ];
    for (phase, expected) in PHASES.iter().zip(expected) {
        let page = project.read(&format!("exports/workshop/{phase}.md"));
        assert!(page.split("## Conversation").next().unwrap().contains(expected), "{page}");
    }
    assert!(project.read("exports/workshop/discover.md").contains("**Person**\n\n> We bake bread."));
    let summary = project.json("exports/workshop/summary.json");
    assert_eq!((&summary["phase"], &summary["files"][5]["path"]), (&json!("Complete"), &json!("develop.md")));
    assert_eq!(summary["highlights"][1], "Ideate: Ideas (2): Flour bot, Demand forecast");
}

#[test]
fn a_killed_workshop_resumes_in_the_same_turn() {
    let project = Sandbox::new();
    project.workshop("Python").cast("ideate-loop", &["Which cards?", HANG, "Good choice."]);
    project.write("answers", format!("{}Forecast\n", ANSWERS[0]));
    let running = project.spawn(&["run", "--command", AGENT, "--answers", "answers"]);
    eventually("Ideate's second turn has its prompt", || {
        project.prompt("ideate-loop", 2).contains("Never ask and promise")
    });
    running.signal(nix::sys::signal::Signal::SIGKILL);
    running.wait();
    project.play("", &[]).exits(3).says("Good choice.");
    assert_eq!(project.prompt("ideate-loop", 3), project.prompt("ideate-loop", 2));
    assert_eq!(project.launches("discover-loop"), 2);
}

#[test]
fn look_ups_need_a_yes_and_reach_later_prompts() {
    let project = Sandbox::new();
    project.workshop("Python").tool_server(&["web", "workiq"], "Rye is in fashion");
    project
        .play(&format!("{}perhaps\nyes\nno\npause\n", ANSWERS[0]), &[])
        .exits(3)
        .says("\"perhaps\" is not yes or no");
    let tools: Vec<_> = project.calls().iter().map(|call| call["name"].clone()).collect();
    assert_eq!(tools, ["search"; 3]);
    let enrichment = &output(&project, "discovery")["enrichment"];
    assert_eq!(
        (&enrichment["companyNews"], &enrichment["sourcesUsed"]),
        (&json!(["Rye is in fashion"]), &json!(["websearch"]))
    );
    assert!(enrichment.get("workiqInsights").is_none());
    assert!(project.prompt("ideate-loop", 1).contains("Rye is in fashion"));
}

#[test]
fn an_export_of_half_a_workshop_has_every_file_and_replaces_only_its_own() {
    let project = Sandbox::new();
    project.workshop("Python").play("", &[]).exits(3);
    project
        .write("docs/plan.md", "Mine\n")
        .ralph(&["export", "--output", "docs"])
        .exits(1)
        .says("plan.md is not from an earlier export");
    assert!(!project.exists("docs/discover.md"));
    for _ in 0..2 {
        project.ralph(&["export", "--output", "out"]).exits(0);
    }
    assert!(project.read("out/plan.md").contains("Nothing has been recorded"));
    let summary = project.json("out/summary.json");
    assert_eq!(
        (&summary["status"], &summary["highlights"][0]),
        (&json!("Paused"), &json!("Discover: Welcome. What do you do?"))
    );
}
