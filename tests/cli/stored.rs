//! What earlier releases stored must open, and what later ones store must be refused by name.

use std::path::{Path, PathBuf};

use serde_json::Value;

use crate::support::Sandbox;

const STATE: &str = ".ralph-flow/.state/shop";

fn sample(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/stored").join(name)
}

fn files(folder: &Path) -> Vec<PathBuf> {
    let paths = std::fs::read_dir(folder).into_iter().flatten().map(|entry| entry.unwrap().path());
    paths.flat_map(|path| if path.is_dir() { files(&path) } else { vec![path] }).collect()
}

fn restored(name: &str) -> Sandbox {
    let (project, from) = (Sandbox::new(), sample(name).join("project"));
    for file in files(&from) {
        let name = file.strip_prefix(&from).unwrap().to_str().unwrap().replace("dot-", ".");
        project.write(&name, std::fs::read(&file).unwrap());
    }
    project
}

/// Later releases may print more fields, but none of the old ones may go or change.
#[track_caller]
fn assert_keeps(now: &Value, then: &Value, at: &str) {
    match (now, then) {
        (Value::Object(_), Value::Object(fields)) => {
            fields.iter().for_each(|(key, old)| assert_keeps(&now[key], old, &format!("{at}.{key}")));
        }
        (Value::Array(new), Value::Array(old)) if new.len() == old.len() => {
            new.iter().zip(old).for_each(|(new, old)| assert_keeps(new, old, &format!("{at}[]")));
        }
        _ => assert_eq!(now, then, "{at}"),
    }
}

#[test]
fn every_sample_shows_what_it_showed_to_the_release_that_wrote_it() {
    let records: Vec<PathBuf> =
        files(&sample("")).into_iter().filter(|it| it.ends_with("shown.json")).collect();
    assert!(!records.is_empty());
    for record in records {
        let project = restored(record.parent().unwrap().to_str().unwrap());
        let shown: Value = serde_json::from_slice(&std::fs::read(&record).unwrap()).unwrap();
        for (command, then) in shown.as_object().unwrap() {
            let ran = project.ralph(&command.split(' ').collect::<Vec<_>>()).exits(0);
            assert_eq!(ran.stderr, "", "{command}");
            assert_keeps(&ran.json(), then, command);
        }
    }
}

#[test]
fn work_that_was_left_half_done_goes_on() {
    let project = restored("0.1/shop");
    project.ralph(&["archive", "--list"]).exits(0).says("2025-06-02");
    project.ralph(&["logs", "R-1"]).exits(0).says("tests/refund.sh");
    project.ralph(&["answer", "R-1", "in full"]).exits(0);
    let launches = project.ralph(&["run", "refunds", "--json"]).exits(0).events("launch_started");
    assert_eq!(launches.iter().map(|launch| &launch["stage"]).collect::<Vec<_>>(), ["green"]);

    for file in ["tasks.md", "prd.json"] {
        project.ralph(&["answer", "-f", file, "A-2", "The first"]).exits(0);
        let agent = format!("cat >> $OUT/{file}; {}", crate::support::DONE);
        project.ralph(&["run", file, "--command", &agent]).exits(3);
        assert_eq!(project.states(&[file])[..4], ["failed", "done", "skipped", "done"]);
        assert!(project.noted(file).join("\n").contains("There are two."));
    }
}

/// It was killed with one item landed, one in mid-launch, one waiting on a question and one behind another.
#[test]
fn a_run_of_three_agents_that_was_killed_is_finished_and_reported_whole() {
    let project = restored("0.1/killed");
    let here = format!("\"host\":{:?}", nix::unistd::gethostname().unwrap());
    for file in files(&project.root) {
        let text = std::fs::read_to_string(&file).unwrap();
        std::fs::write(file, text.replace("\"host\":\"laptop\"", &here)).unwrap();
    }
    project.git(&["init", "-q"]);
    let history = std::fs::File::open(sample("0.1/killed/history.txt")).unwrap();
    assert!(
        project.command("git").args(["fast-import", "--quiet"]).stdin(history).status().unwrap().success()
    );
    project.git(&["reset", "-q"]);
    assert_eq!(project.states(&[]), ["done", "pending", "waiting", "blocked"]);
    project.ralph(&["report"]).exits(0).says("the run died").says("Which currency?");

    project.ralph(&["answer", "A-3", "Euros"]).exits(0);
    std::fs::write(project.outside("out/go"), "").unwrap();
    project.run("sh agent.sh", &["--agents", "3", "--gate", "sh check.sh"]).exits(0);
    let mut finished = project.noted("finished");
    finished.sort();
    assert_eq!(finished, ["A-2", "A-3", "A-4"]);
    assert_eq!(project.states(&[]), ["done"; 4]);
    let report = project.ralph(&["report"]).exits(0);
    report.says("2 runs of tasks.md").says("4 of 4 items done").says("6 launches").says("4 commits on main");
    project.ralph(&["undo", "A-1"]).exits(0);
    assert!(!project.exists("A-1.txt"));
}

#[test]
fn a_task_that_waited_goes_on_under_its_sentence() {
    let project = restored("0.2/do");
    assert_eq!(project.states(&["--flow", "do"]), ["done", "waiting"]);
    project.ralph(&["answer", "--flow", "do", "TASK-2", "French"]).exits(0);
    let agent = format!("grep -q French && touch greeting && {}", crate::support::DONE);
    let sentence = "Greet (depends on TASK-9)\n- [ ] politely";
    project
        .commit()
        .ralph(&["do", sentence, "--command", &agent, "--gate", "true"])
        .exits(0)
        .says("TASK-2 landed");
}

#[test]
fn the_reply_to_a_finding_reaches_the_next_round() {
    let project = restored("0.2/mended");
    let agent = format!("grep -q 'It was the comma' && {}", crate::support::DONE);
    project.ralph(&["run", "--command", &agent]).exits(0);
}

/// A conversation that waited and a build that failed, both ready to go on.
fn studio() -> Sandbox {
    let project = restored("0.1/studio");
    project.ralph(&["answer", "-f", "talk", "H-1", "In the shed"]).exits(0);
    project.ralph(&["retry", "-f", "build", "B-1", "--note", "Use oak"]).exits(0);
    project
}

#[test]
fn a_conversation_its_outputs_and_a_record_go_on() {
    let project = studio();
    project.ralph(&["run", "-f", "talk"]).exits(0);
    let heard = project.read("heard");
    assert!(
        ["Where does it sleep?", "In the shed", "Rex"].iter().all(|said| heard.contains(said)),
        "{heard}"
    );

    project.ralph(&["run", "-f", "build"]).exits(0);
    assert!(project.read("built").starts_with("Build for Rex of talk, who is 40 cm tall."));
    assert_eq!(project.read("measured"), "once\n");
    let record: Value = serde_json::from_str(&project.read(".ralph-flow/build/outputs/result.json")).unwrap();
    let then = std::fs::read(sample("0.1/studio/project/dot-ralph-flow/build/outputs/result.json")).unwrap();
    let then: Value = serde_json::from_slice(&then).unwrap();
    assert_keeps(&record["iterations"][0], &then["iterations"][0], "the first iteration");
    assert_eq!(record["iterations"][1]["outcome"], "tests-passing");
}

#[test]
fn a_file_from_a_later_release_is_refused_by_name_and_left_as_it_is() {
    let run: &[&str] = &["run", "refunds"];
    let json = ("\"version\":1", "\"version\":9");
    for (place, change, command) in [
        (".ralph-flow/shop/ralphflow.yaml", ("version: 2", "version: 9"), run),
        (".ralph-flow/shop/script.yaml", ("version: 1", "version: 9"), run),
        (".ralph-flow/shop/build/tracker.md", ("ralph v1", "ralph v9"), run),
        ("prd.json", json, &["status", "prd.json"]),
        (&format!("{STATE}/breaker.json"), json, run),
        (&format!("{STATE}/hourly.jsonl"), json, run),
        (&format!("{STATE}/claims/refunds-"), json, run),
        (&format!("{STATE}/loops/"), json, run),
        (&format!("{STATE}/tests-before/"), json, run),
        (&format!("{STATE}/runs/"), json, &["report"]),
    ] {
        let project = restored("0.1/shop");
        project.ralph(&["answer", "R-1", "in full"]).exits(0);
        assert_refused(&project, place, change, command);
        assert!(!project.exists("refund.txt"), "{place}: an agent ran");
    }
    let (talk, build): (&[&str], &[&str]) = (&["run", "-f", "talk"], &["run", "-f", "build"]);
    for (place, change, command) in [
        (".ralph-flow/talk/conversations/", ("version 1", "version 9"), talk),
        (".ralph-flow/build/steps/", json, build),
        (".ralph-flow/build/outputs/result.json", ("\"version\": 1", "\"version\": 9"), build),
    ] {
        let project = studio();
        assert_refused(&project, place, change, command);
        assert!(!project.exists("heard") && !project.exists("built"), "{place}: an agent ran");
    }
}

/// Makes the change in every file whose path starts with `place`.
#[track_caller]
fn assert_refused(project: &Sandbox, place: &str, (old, new): (&str, &str), command: &[&str]) {
    let prefix = project.root.join(place).display().to_string();
    let mut newer = Vec::new();
    for file in files(&project.root).into_iter().filter(|file| file.to_str().unwrap().starts_with(&prefix)) {
        let text = std::fs::read_to_string(&file).unwrap().replace(old, new);
        std::fs::write(&file, &text).unwrap();
        newer.push((file, text));
    }
    let refused = project.ralph(command);
    let is_named = refused.has("version 9") && refused.has(place.trim_start_matches(STATE));
    assert!(refused.code == Some(1) && is_named, "{place}: {refused:?}");
    for (file, text) in newer {
        assert_eq!(std::fs::read_to_string(file).unwrap(), text, "{place}");
    }
}
