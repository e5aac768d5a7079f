//! What a run has done so far, read from its journal and its claims, so that no test has to guess at time.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use serde_json::Value;

use super::{Sandbox, eventually};

fn entries(folder: &Path) -> Vec<PathBuf> {
    let mut paths: Vec<_> =
        fs::read_dir(folder).into_iter().flatten().map(|entry| entry.unwrap().path()).collect();
    paths.sort();
    paths
}

/// What is in the folder `name` of each flow's state. Nothing, until a run has made it.
fn stored(project: &Sandbox, name: &str) -> Vec<PathBuf> {
    entries(&project.root.join(".ralph-flow/.state"))
        .iter()
        .flat_map(|flow| entries(&flow.join(name)))
        .collect()
}

/// The events of every run, one run after another.
fn journal(project: &Sandbox) -> Vec<Value> {
    let read = |run: &PathBuf| fs::read_to_string(run.join("journal.jsonl")).unwrap_or_default();
    let texts: Vec<String> = stored(project, "runs").iter().map(read).collect();
    // The last line may be half written.
    texts.iter().flat_map(|text| text.lines()).filter_map(|line| serde_json::from_str(line).ok()).collect()
}

pub fn events(project: &Sandbox, kind: &str) -> Vec<Value> {
    journal(project).into_iter().filter(|event| event["type"] == kind).collect()
}

/// However short they were, two launches that the engine ran side by side show here.
pub fn most_launches_at_once(project: &Sandbox) -> usize {
    let (mut running, mut most) = (0, 0);
    for event in journal(project) {
        match event["type"].as_str() {
            Some("launch_started") => running += 1,
            Some("launch_finished") => running -= 1,
            _ => {}
        }
        most = most.max(running);
    }
    most
}

/// Waits until a claim exists, and then until its holder has kept it alive for longer than `span`.
pub fn wait_for_heartbeats(project: &Sandbox, span: Duration) {
    let last_beat = || {
        let claims = stored(project, "claims");
        claims.iter().filter_map(|claim| claim.metadata().ok()?.modified().ok()).max()
    };
    eventually("an item is claimed", || last_beat().is_some());
    let end = SystemTime::now() + span;
    eventually("the claim has been renewed for long enough", || last_beat() > Some(end));
}

/// Waits until a run of `tasks.md` has no launch going, and has started none though it had cause to think again.
pub fn wait_until_idle(project: &Sandbox) {
    let count = |kind| events(project, kind).len();
    eventually("the run starts no more launches", || {
        let started = count("launch_started");
        if count("launch_finished") < started {
            return false;
        }
        let total = project.read("tasks.md").matches("- [").count() + 1;
        let add = format!("echo '- [x] Z-{total}: Done by hand' >> tasks.md");
        assert!(project.command("sh").args(["-c", &add]).status().unwrap().success());
        eventually("the run has seen the new line", || {
            events(project, "progress").iter().any(|event| event["counts"]["total"] == total)
        });
        count("launch_started") == started
    });
}
