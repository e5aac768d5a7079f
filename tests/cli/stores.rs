//! Task stores, read and written in place, and the plans that need `ralph import`.

use serde_json::{Value, json};

use crate::support::{DONE, Ran, Sandbox, eventually, logging, numbered};

const TASKS_JSON: &str = ".taskmaster/tasks/tasks.json";
const KEEP_PROMPT: &str = "cat > $OUT/prompt-$RALPH_ITEM_ID";

fn run(project: &Sandbox, plan: &str, agent: &str, flags: &[&str]) -> Ran {
    project.ralph(&[&["run", plan, "--command", &logging(agent)], flags].concat())
}

fn prompt(project: &Sandbox, id: &str) -> String {
    project.noted(&format!("prompt-{id}")).join("\n")
}

/// An agent that makes a file named after its item.
fn builder() -> String {
    format!("{KEEP_PROMPT}; echo made > $RALPH_ITEM_ID.txt; {DONE}")
}

fn prd_on(branch: &str) -> Sandbox {
    let project = Sandbox::new();
    let stories = json!([{"id": "US-1", "title": "Cart", "passes": false}]);
    let prd = json!({"description": "Prices are in cents.", "branchName": branch, "userStories": stories});
    project.write("prd.json", format!("{prd:#}\n")).commit();
    project
}

#[test]
fn a_bare_list_of_descriptions_and_steps_is_a_prd() {
    let text = r#"[
  {"id": "cart", "category": "ui", "description": "Show the cart", "steps": ["Open it", "Count"], "passes": false},
  {"description": "Pay by card\nNo cash.", "passes": false},
  {"description": "Log in", "passes": true}
]"#;
    let project = Sandbox::new();
    project.write("prd.json", text);
    let titles: Vec<Value> = project.items(&["prd.json"]).iter().map(|item| item["title"].clone()).collect();
    assert_eq!(titles, ["Show the cart", "Pay by card", "Log in"]);
    run(&project, "prd.json", &builder(), &[]).exits(0).says("read as a prd.json: 3 items (2 open)");
    assert!(prompt(&project, "cart").contains("Steps:\n- Open it\n- Count"));
    assert_eq!(project.read("prd.json"), text.replace("false", "true"));
}

#[test]
fn work_lands_on_the_branch_that_a_prd_names() {
    let project = prd_on("ralph/cart");
    run(&project, "prd.json", &builder(), &[])
        .exits(0)
        .says("branchName is ralph/cart")
        .says("git switch ralph/cart");
    assert!(prompt(&project, "US-1").contains("Prices are in cents."));
    assert_eq!(project.git(&["show", "ralph/cart:US-1.txt"]), "made");
    assert_eq!(project.git(&["branch", "--show-current"]), "main");
    assert!(!project.exists("US-1.txt"));

    project.ralph(&["undo", "US-1", "--flow", "prd.json"]).exits(0);
    assert_eq!(project.git(&["ls-tree", "--name-only", "ralph/cart"]), "prd.json");

    project.git(&["switch", "-q", "ralph/cart"]);
    assert!(
        !run(&project, "prd.json", &builder(), &[])
            .exits(0)
            .says("branchName is ralph/cart")
            .has("git switch")
    );
    assert!(project.exists("US-1.txt"));
}

#[test]
fn the_branch_of_a_prd_gives_way_to_a_flow_and_to_work_in_place() {
    let project = prd_on("ralph/cart");
    let flow = "version: 2\nworktree: {branch: night}\nloops: {work: {prompt: p.md, tracker: prd.json}}\n";
    project.write("flow.yaml", flow).write("p.md", "Work.\n");
    run(&project, "flow.yaml", &builder(), &[]).exits(0);
    assert_eq!(project.git(&["branch", "--format=%(refname:short)"]), "main\nnight");

    let project = prd_on("ralph/cart");
    run(&project, "prd.json", &builder(), &["--in-place"]).exits(0).says("ralph/cart, is not used");
    assert!(project.exists("US-1.txt"));
}

#[test]
fn a_bad_branch_name_is_refused_before_any_launch() {
    for name in ["my cart", "--force", "a..b"] {
        let project = prd_on(name);
        run(&project, "prd.json", DONE, &[]).exits(1).says("not a valid branch name").says("prd.json:3");
        assert!(project.noted("launches").is_empty());
    }
}

fn task_master() -> String {
    let tasks = json!([
        {"id": 1, "title": "Docs", "status": "pending", "priority": "low", "dependencies": [], "estimate": 1.50},
        {"id": "2", "title": "Store", "details": "Use SQLite.", "status": "pending", "priority": "high", "subtasks": [
            {"id": 1, "title": "Queries", "status": "pending", "dependencies": [2], "testStrategy": "Run them."},
            {"id": 2, "title": "Schema", "status": "pending", "dependencies": []},
        ]},
        {"id": 3, "title": "API", "status": "pending", "priority": "high", "dependencies": ["2"], "subtasks": null},
        {"id": 4, "title": "Fax", "status": "cancelled"},
    ]);
    let other = json!([{"id": 1, "title": "Dark mode", "status": "in-progress"}]);
    format!(
        "{:#}\n",
        json!({"master": {"tasks": tasks, "metadata": {"created": "2025"}}, "ui": {"tasks": other}})
    )
}

#[test]
fn task_master_runs_by_its_dependencies_and_only_statuses_change() {
    for name in [TASKS_JSON, ".taskmaster"] {
        let project = Sandbox::new();
        project.write(TASKS_JSON, task_master()).commit();
        let agent = format!("echo '{{}}' > {TASKS_JSON}; {}", builder());
        run(&project, name, &agent, &[]).exits(0).says("only the tag master is read, not ui");
        assert_eq!(project.noted("launches"), ["2.2", "2.1", "3", "1"]);
        assert!(["Use SQLite.", "Run them."].iter().all(|text| prompt(&project, "2.1").contains(text)));
        assert_eq!(project.read(TASKS_JSON), task_master().replace("pending", "done"));
        assert_eq!(project.git(&["show", &format!("HEAD:{TASKS_JSON}")]), task_master().trim());
    }
}

#[test]
fn the_tag_in_use_is_run_and_undone_apart_from_the_others() {
    let project = Sandbox::new();
    project.write(TASKS_JSON, task_master()).commit();
    run(&project, ".taskmaster", &builder(), &[]).exits(0);
    project.write(".taskmaster/state.json", r#"{"currentTag": "ui"}"#);
    run(&project, ".taskmaster", &format!("touch dark.txt; {DONE}"), &[]).exits(0).says("Dark mode");
    assert!(!project.read(TASKS_JSON).contains("in-progress"));
    project.ralph(&["undo", "1", "--flow", ".taskmaster"]).exits(0);
    assert!(project.exists("1.txt") && !project.exists("dark.txt"));
}

#[test]
fn new_tasks_get_task_masters_numbers() {
    let project = Sandbox::new();
    project.write("tasks.json", r#"{"tasks": [{"id": 7, "title": "Plan", "status": "pending"}]}"#);
    let items = "<items>\n## NEW-1: Second\n**Depends on:** NEW-2\n\n## NEW-2: First\n</items>";
    run(&project, "tasks.json", &format!("[ $RALPH_ITEM_ID = 7 ] && echo '{items}'; {DONE}"), &[]).exits(0);
    assert_eq!(project.noted("launches"), ["7", "9", "8"]);
    project.ralph(&["add", "Ship", "--after", "8", "--flow", "tasks.json"]).exits(0).says("10");
    let file: Value = serde_json::from_str(&project.read("tasks.json")).unwrap();
    assert_eq!((&file["tasks"][3]["id"], &file["tasks"][3]["dependencies"]), (&json!(10), &json!([8])));
}

fn task_path(number: &str) -> String {
    format!("backlog/tasks/task-{number} - Some-work.md")
}

fn task(number: &str, status: &str, keys: &str) -> String {
    format!(
        "---\nid: TASK-{number}\ntitle: 'Work: {number}'\nstatus: {status}\nassignee: @me\n{keys}\n---\n\n\
         ## Description\n\nDo part {number}.\n\n## Acceptance Criteria\n<!-- AC:BEGIN -->\n\
         - [ ] #1 It is fast\n- [ ] #2 It is right\n<!-- AC:END -->\n"
    )
}

fn backlog(tasks: &[(&str, &str)]) -> Sandbox {
    let project = Sandbox::new();
    project.write("backlog/config.yml", "statuses: [\"Open\", \"Doing\", \"Review\", \"Shipped\"]\n");
    project.write("backlog/tasks/readme.md", "# Tasks\n- [ ] not a task\n");
    for (number, keys) in tasks {
        project.write(&task_path(number), task(number, "Open", keys));
    }
    project
}

fn shipped(number: &str, keys: &str) -> String {
    task(number, "Shipped", keys).replace("[ ]", "[x]")
}

#[test]
fn a_backlog_runs_in_its_order_and_only_statuses_and_ticks_change() {
    let tasks = [
        ("1", "ordinal: 2000"),
        ("2", "ordinal: 1000"),
        ("3", "priority: high\ndependencies:\n  - task-09"),
        ("10", "labels: []"),
    ];
    for name in ["backlog", "backlog/tasks"] {
        let project = backlog(&tasks);
        project.write("backlog/completed/task-9 - Old.md", shipped("9", "")).commit();
        let agent =
            format!("rm backlog/config.yml backlog/tasks/*; echo why >> backlog/notes.md; {}", builder());
        run(&project, name, &agent, &[]).exits(0).says("read as Backlog.md tasks: 4 items");
        assert_eq!(project.noted("launches"), ["TASK-3", "TASK-2", "TASK-1", "TASK-10"]);
        assert!(
            ["Do part 3.", "#2 It is right", &task_path("3")]
                .iter()
                .all(|text| prompt(&project, "TASK-3").contains(text))
        );
        for (number, keys) in tasks {
            assert_eq!(project.read(&task_path(number)), shipped(number, keys));
        }
        assert_eq!(project.git(&["diff", "--name-only", "HEAD~4", "HEAD", "backlog"]), "backlog/notes.md");
    }
}

#[test]
fn one_task_file_is_one_item_that_waits_for_what_it_needs() {
    let project = backlog(&[("1", ""), ("2", "dependencies: [TASK-1]"), ("3", "")]);
    let ran = run(&project, &task_path("2"), DONE, &[]).says("it depends on TASK-1, which is not done");
    assert_ne!(ran.code, Some(0));
    run(&project, &task_path("1"), DONE, &[]).exits(0);
    project.ralph(&["add", "More", "--flow", &task_path("2")]).exits(1).says("--flow backlog");
    let agent = format!("[ $RALPH_ITEM_ID = TASK-2 ] && echo '<items>\n## NEW-1: Tidy up\n</items>'; {DONE}");
    run(&project, &task_path("2"), &agent, &[]).exits(0);
    assert_eq!(project.noted("launches"), ["TASK-1", "TASK-2", "TASK-4"]);
    assert_eq!(project.states(&["backlog"]), ["done", "done", "pending", "done"]);
}

#[test]
fn a_backlog_takes_new_tasks_skips_failures_and_answers() {
    let project = backlog(&[("1", ""), ("2", ""), ("3", "")]);
    project.write("backlog/archive/tasks/task-7 - Gone.md", task("7", "Open", ""));
    let steer = |args: &[&str]| project.ralph(&[args, &["--flow", "backlog"]].concat()).exits(0);
    steer(&["add", "Say: \"hi\" # ../twice", "--after", "TASK-2"]).says("TASK-8");
    assert!(project.exists("backlog/tasks/task-8 - Say-hi-twice.md"));
    steer(&["skip", "TASK-3"]);
    let agent =
        "case $RALPH_ITEM_ID in TASK-1) exit 1;; *) echo '<question>Tabs --> or not?</question>';; esac";
    run(&project, "backlog", agent, &["--attempts", "1"]);
    assert_eq!(project.states(&["backlog"]), ["failed", "waiting", "skipped", "blocked"]);
    assert!(project.read(&task_path("1")).starts_with(&task("1", "Open", "")));

    steer(&["answer", "TASK-2", "Spaces."]);
    steer(&["retry", "TASK-1"]);
    steer(&["retry", "TASK-3"]);
    assert_eq!(project.read(&task_path("3")), task("3", "Open", ""));
    run(&project, "backlog", &builder(), &[]).exits(0).says("Say: \"hi\" # ../twice");
    assert!(["Tabs --> or not?", "Spaces."].iter().all(|text| prompt(&project, "TASK-2").contains(text)));
    assert_eq!(project.read(&task_path("2")), shipped("2", ""));
}

#[test]
fn edits_to_a_backlog_are_seen_during_a_run() {
    let project = backlog(&[("1", "")]);
    let agent = logging(&format!("until [ -e $OUT/go ]; do sleep 0.05; done; {DONE}"));
    let running = project.spawn(&["run", "backlog", "--agents", "2", "--command", &agent]);
    eventually("the board shows the claim", || project.read(&task_path("1")).contains("status: Doing"));
    project.write(&task_path("2"), task("2", "Review", ""));
    project.write(&task_path("3"), task("3", "Open", ""));
    eventually("the new task starts", || project.noted("launches").len() == 2);
    project.write(&task_path("3"), task("3", "Shipped", ""));
    project.write(&task_path("2"), task("2", "Open", ""));
    eventually("the reopened task starts", || project.noted("launches").len() == 3);
    std::fs::write(project.outside("out/go"), "").unwrap();
    running.wait().exits(0);
    assert_eq!(project.noted("launches"), ["TASK-1", "TASK-3", "TASK-2"]);
}

#[test]
fn a_flow_may_have_a_store_as_its_tracker() {
    let project = backlog(&[("1", "")]);
    project.write("ralphflow.yaml", "version: 2\nloops: {work: {prompt: p.md, tracker: backlog}}\n");
    project.write("p.md", "Work.\n");
    run(&project, "backlog", DONE, &[]).exits(0);
    assert_eq!(project.states(&[]), ["done"]);
}

#[test]
fn a_loop_outranks_a_folder_of_the_same_name() {
    let project = backlog(&[("1", "")]);
    project.write("ralphflow.yaml", "version: 2\nloops: {backlog: {prompt: p.md, tracker: tasks.md}}\n");
    project.write("p.md", "Work.\n").write("tasks.md", numbered(1));
    run(&project, "backlog", DONE, &[]).exits(0);
    run(&project, "./backlog", DONE, &[]).exits(0);
    assert_eq!(project.noted("launches"), ["A-1", "TASK-1"]);
}

#[test]
fn a_broken_task_is_named_and_never_left_out() {
    for (text, cause) in
        [("No header\n", "has no header"), (&task("2", "Open", "dependencies: [a"), "must be a list")]
    {
        let project = backlog(&[("1", "")]);
        project.write(&task_path("2"), text);
        run(&project, "backlog", DONE, &[]).exits(1).says(cause).says("task-2 - Some-work.md");
    }
    run(&backlog(&[]), "backlog", DONE, &[]).exits(1).says("no items");
}

#[test]
fn any_other_plan_is_refused_with_an_import_line_that_works() {
    for (name, text, kind) in [
        (".beads/issues.jsonl", "{\"id\":\"b-1\",\"title\":\"Cart\",\"issue_type\":\"task\"}\n", "beads"),
        ("issues.json", "{\"title\":\"Cart\"}\n{\"title\":\"Pay\"}\n", "JSON lines"),
        ("a.plan.md", "---\ntodos:\n  - id: a\n    content: Cart\n---\n- [ ] Tests pass\n", "Cursor"),
        ("tasks.yaml", "tasks:\n  - title: Cart\n    completed: false\n", "ralphy"),
        ("PLAN.md", "<tasks>\n<task type=\"auto\">Cart</task>\n</tasks>\n\n- [ ] It builds\n", "XML"),
        ("my plan.md", "| Task | State |\n|---|---|\n| Cart | ⬜ |\n", "emoji"),
        ("tasks.md", "# Shop\n## Cart\nBuild it.\n## Pay\nThen this.\n", "headings"),
        ("work.json", "{\"tasks\": [{\"title\": \"Cart\", \"completed\": false}]}", "JSON that is neither"),
    ] {
        let project = Sandbox::new();
        project.write(name, text);
        let refusal = run(&project, name, DONE, &[]).exits(1).says(kind).stderr;
        let commands = refusal.split('`').filter(|part| part.starts_with("ralph ")).map(shlex::split);
        let [Some(import), Some(then)] = &Vec::from_iter(commands)[..] else { panic!("{refusal}") };
        let follow = |words: &[String], agent: &str| {
            let words = words[1..].iter().map(String::as_str).chain(["--command", agent]);
            project.ralph(&Vec::from_iter(words)).exits(0)
        };
        follow(import, "grep -q Cart && echo '<items>\n## NEW-1: Build the cart\n</items>'");
        follow(then, DONE).says("done: Build the cart");
        assert_eq!(project.read(name), text);
    }
}

#[test]
fn a_checklist_that_only_quotes_another_kind_of_plan_runs() {
    let text = "---\nid: PLAN-1\ntitle: Shop\nstatus: draft\ntodos: []\n---\n- [ ] a\n- [ ] b\n\n```xml\n<task>a</task>\n```\n";
    assert_eq!(Sandbox::with_checklist(text).states(&["tasks.md"]), ["pending"; 2]);
}

#[test]
fn nothing_starts_while_the_tracker_is_in_doubt() {
    for remains in ["", "# All done"] {
        let project = Sandbox::with_checklist(&numbered(3));
        let agent = format!(
            "until grep -q in_progress tasks.md; do sleep 0.02; done; printf '{remains}' > tasks.md; {DONE}"
        );
        run(&project, "tasks.md", &agent, &[]).exits(1).says("was emptied");
        assert_eq!(project.noted("launches"), ["A-1"]);

        project.write("tasks.md", numbered(3));
        run(&project, "tasks.md", DONE, &[]).exits(0);
        assert_eq!(project.noted("launches"), ["A-1", "A-2", "A-3"]);
    }
}

#[test]
fn nothing_is_added_after_an_id_that_two_items_have() {
    let text = "- [ ] A-1: a\n- [ ] A-1: b\n- [ ] A-2: c\n";
    let project = Sandbox::with_checklist(text);
    project
        .ralph(&["add", "d", "--after", "A-1", "--flow", "tasks.md"])
        .exits(1)
        .says("two items have the id A-1");
    assert_eq!(project.read("tasks.md"), text);
    project.ralph(&["add", "d", "--after", "A-2", "--flow", "tasks.md"]).exits(0);
    assert_eq!(project.states(&["tasks.md"]), ["pending", "pending", "pending", "blocked"]);
}
