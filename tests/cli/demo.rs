//! `ralph demo`

use std::collections::BTreeSet;
use std::fs;

use serde_json::Value;

use crate::support::{Ran, Sandbox};

fn journal(project: &Sandbox) -> Vec<Value> {
    let mut runs = fs::read_dir(project.root.join(".ralph-flow/.state/tdd-implementation/runs")).unwrap();
    let text = fs::read_to_string(runs.next().unwrap().unwrap().path().join("journal.jsonl")).unwrap();
    text.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

#[test]
fn the_demo_meets_a_red_gate_a_conflict_and_a_gap_and_lands_only_green_commits() {
    let project = Sandbox::new();
    // No identity, and settings that would break an ordinary commit.
    fs::write(project.outside("home/.gitconfig"), "[commit]\ngpgsign = true\n[core]\nautocrlf = true\n")
        .unwrap();
    project.ralph(&["demo", "."]).exits(0).says("The model is scripted").says("ralph report");
    assert_eq!(project.states(&[]), ["done"; 11]);

    let events = journal(&project);
    let of = |kind: &'static str| events.iter().filter(move |event| event["type"] == kind);
    let distinct = |field: &str| {
        of("launch_started")
            .map(|event| event.pointer(field).unwrap().as_str())
            .collect::<BTreeSet<_>>()
            .len()
    };
    assert_eq!((distinct("/agent"), distinct("/item/loop")), (3, 4));
    let unfinished: Vec<_> =
        of("launch_finished").filter(|event| event["outcome"] == "gate_failed").collect();
    assert_eq!(unfinished.len(), 1, "{unfinished:?}");
    let sent_back: Vec<_> = of("sent_back").map(|event| event["reason"].as_str().unwrap()).collect();
    assert!(sent_back.len() == 1 && sent_back[0].contains("conflict"), "{sent_back:?}");

    let sh = |args: &[&str]| Ran::from(project.command("sh").args(args).output().unwrap()).exits(0).stdout;
    assert_eq!(sh(&["blog.sh", "slug", "Hello, World!"]), "hello-world\n");
    assert_eq!(sh(&["test.sh"]), "7 passed, 0 failed\n");
    let commits = project.git(&["rev-list", "--first-parent", "HEAD"]);
    assert!(commits.lines().count() > 3, "{commits}");
    for commit in commits.lines() {
        project.git(&["checkout", "-q", commit]);
        sh(&["test.sh"]);
    }
}

#[test]
fn the_demo_leaves_a_folder_that_is_in_use_alone() {
    let project = Sandbox::new();
    project.write("mine/notes.txt", "mine");
    for taken in ["mine", "mine/notes.txt"] {
        project.ralph(&["demo", taken]).exits(1).says("is not an empty folder");
    }
    assert_eq!(fs::read_dir(project.root.join("mine")).unwrap().count(), 1);
    assert_eq!(project.read("mine/notes.txt"), "mine");
}
