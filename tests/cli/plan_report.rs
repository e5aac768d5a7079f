//! One report for a plan that took several runs.

use crate::support::{DONE, Sandbox, numbered};

fn writer() -> String {
    format!(
        "printf 'one\\ntwo\\n' > $RALPH_ITEM_ID.txt; echo \"<decision>Chose $RALPH_ITEM_ID</decision>\"; {DONE}"
    )
}

/// Three items, one in each run, with a commit of the user's after the first.
fn three_runs() -> Sandbox {
    let project = Sandbox::with_checklist(&numbered(3));
    project.commit();
    project.run(&writer(), &["-n", "1"]);
    project.write("mine.txt", "mine\n").commit();
    project.run(&writer(), &["-n", "1"]);
    project.run(&writer(), &[]).exits(0);
    project
}

#[test]
fn three_runs_of_one_plan_make_one_report_with_a_diffstat_and_the_commit_range() {
    let project = three_runs();
    let [from, to] = ["HEAD~4", "HEAD"].map(|name| project.git(&["rev-parse", name]));
    let range = format!("{from:.8}..{to:.8}, with 1 from elsewhere among them");
    let summary = format!("3 commits on main ({range}): 3 files changed, +6 -0");
    let report = project.ralph(&["report"]).exits(0).says("3 runs of tasks.md").says("3 of 3 items done");
    let report = report.says("3 launches").says(&summary).says("A-1.txt | +2 -0").says("decided: Chose A-1");
    assert!(!report.has("mine.txt"), "{}", report.stdout);
    project.ralph(&["report", "--html"]).says(&summary).says("Task 1");
    assert!(!project.ralph(&["report", "--run", "latest"]).says("1 launch in").has("Task 1"));

    let json = project.ralph(&["report", "--json"]).json();
    assert_eq!(json["items"].as_array().unwrap().len(), 1);
    assert_eq!(json["spend"]["launches"], 1);
    let plan = &json["plan"];
    assert_eq!(plan["runs"].as_array().unwrap().len(), 3);
    assert_eq!(plan["spend"]["launches"], 3);
    assert_eq!(plan["changes"]["from"], from);
    assert_eq!(plan["changes"]["files"][2]["path"], "A-3.txt");
}

#[test]
fn an_item_that_was_undone_is_no_longer_among_the_changes() {
    let project = three_runs();
    project.ralph(&["undo", "A-2"]).exits(0);
    let report =
        project.ralph(&["report"]).says("2 of 3 items done").says("2 commits on main").says("Done (2)");
    assert!(!report.has("A-2.txt"), "{}", report.stdout);
}

#[test]
fn a_checklist_that_is_written_anew_is_another_plan() {
    let project = three_runs();
    project.write("tasks.md", "- [ ] A-1: Something else\n");
    project.run(&format!("echo new > new.txt; {DONE}"), &[]).exits(0);
    let report = project.ralph(&["report"]).says("1 launch in").says("1 commit on main").says("new.txt");
    assert!(!report.has("Task 1"), "{}", report.stdout);
}

#[test]
fn diff_shows_the_plan_as_a_patch_that_git_takes_and_an_item_with_its_evidence() {
    let project = Sandbox::with_checklist(&numbered(3));
    project.commit();
    project.ralph(&["diff", "tasks.md"]).exits(0).says("Nothing of this plan has landed");
    let agent = format!("echo 'def test_it(): pass' > test_$RALPH_ITEM_ID.py; {DONE}");
    project.run(&agent, &["--gate", "test ! -e test_A-3.py", "--attempts", "1"]);

    let plan = project.ralph(&["diff"]).exits(0).says("2 commits on main").says("Tests added: test_it");
    project.write("../plan.patch", &plan.stdout).git(&["apply", "--reverse", "../plan.patch"]);
    assert!(!project.exists("test_A-1.py") && !project.exists("test_A-2.py"));
    assert!(!project.ralph(&["diff", "--stat"]).says("test_A-2.py | +1 -0").has("+def"));
    assert_eq!(project.ralph(&["diff", "--json"]).json()["items"][1]["item"], "tasks/A-2");

    let item = project.ralph(&["diff", "A-2"]).says("+++ b/test_A-2.py").says("Tests added: test_it");
    assert!(!item.has("test_A-1.py"));
    project.ralph(&["diff", "A-3"]).says("has not landed").says("+++ b/test_A-3.py");
    project.ralph(&["diff", "A-9"]).exits(1);
}
