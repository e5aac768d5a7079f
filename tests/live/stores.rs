//! The real `backlog` and `openspec` programs write a plan, and show it as done after a run.

use std::os::unix::fs::symlink;

use serde_json::{Value, json};

use crate::support::{DONE, Ran, Sandbox, logging};
use crate::tools;

fn project() -> Sandbox {
    let mut project = Sandbox::new();
    project.set_env("OPENSPEC_TELEMETRY", "0");
    symlink(tools::node(), project.outside("bin/node")).unwrap();
    project.commit();
    project
}

fn tool(project: &Sandbox, name: &str, args: &[&str]) -> Ran {
    project.start(project.command(tools::npm_bin(name)).args(args)).wait().exits(0)
}

/// Some fields of each task that `backlog` lists, in the order of their ids.
fn listed(project: &Sandbox, fields: &[&str]) -> Value {
    let list = tool(project, "backlog", &["task", "list", "--json", "--sort", "id"]).json();
    let row = |task: &Value| Value::from_iter(fields.iter().map(|field| task[field].clone()));
    list["tasks"].as_array().unwrap().iter().map(row).collect()
}

#[test]
fn backlog_shows_its_tasks_as_done() {
    let project = project();
    let backlog = |args: &[&str]| tool(&project, "backlog", args);
    backlog(&["init", "shop", "--defaults", "--integration-mode", "none"]);
    backlog(&["task", "create", "Cart: add", "--ac", "It adds", "--ac", "It counts"]);
    backlog(&["task", "create", "Pay", "--ac", "It charges", "--dep", "1", "--priority", "high"]);
    backlog(&["task", "create", "Cards", "--parent", "2"]);
    project.ralph(&["add", "Say: \"thanks\"", "--after", "TASK-2", "--flow", "backlog"]).exits(0);
    project.commit();

    // A question outlasts an edit through the tool, which writes the whole file again.
    project.ralph(&["run", "backlog", "--command", "echo '<question>Which?</question>'"]);
    backlog(&["task", "edit", "1", "--notes", "Asked on Monday"]);
    assert_eq!(project.states(&["backlog"]), ["blocked", "waiting", "waiting", "blocked"]);
    for id in ["TASK-1", "TASK-2.1"] {
        project.ralph(&["answer", id, "This one.", "--flow", "backlog"]).exits(0);
    }

    let agent = logging(&format!("touch $RALPH_ITEM_ID; {DONE}"));
    project.ralph(&["run", "backlog", "--command", &agent]).exits(0);
    assert_eq!(project.noted("launches"), ["TASK-1", "TASK-2.1", "TASK-2", "TASK-3"]);
    assert_eq!(
        listed(&project, &["title", "status", "acceptanceCriteriaCompleted"]),
        json!([
            ["Cart: add", "Done", 2],
            ["Pay", "Done", 1],
            ["Cards", "Done", 0],
            ["Say: \"thanks\"", "Done", 0]
        ])
    );
    backlog(&["task", "create", "Next"]).says("TASK-4");
}

#[test]
fn openspec_shows_its_change_as_complete() {
    let project = project();
    tool(&project, "openspec", &["init", "--tools", "none"]);
    tool(&project, "openspec", &["new", "change", "add-cart"]);
    let tasks = "openspec/changes/add-cart/tasks.md";
    let text =
        "## 1. Storage\n\n- [ ] 1.1 Add the table\n- [ ] 1.2 Fill it\n\n## 2. Checks\n\n- [ ] 2.1 Test it\n";
    project.write(tasks, text).commit();
    let progress = || {
        let change = tool(&project, "openspec", &["list", "--json"]).json()["changes"][0].clone();
        json!([change["completedTasks"], change["totalTasks"], change["status"]])
    };
    assert_eq!(progress(), json!([0, 3, "in-progress"]));
    project.ralph(&["run", tasks, "--command", &format!("touch $RALPH_ITEM_ID; {DONE}")]).exits(0);
    assert_eq!(progress(), json!([3, 3, "complete"]));
}
