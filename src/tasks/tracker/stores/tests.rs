use std::path::Path;
use std::sync::Arc;

use serde_json::{Value, json};

use crate::tasks::tracker::{Backlog, Config, Edit, Mark, Options, TaskFile, Tracker};

fn task_master(tasks: Value) -> Tracker {
    let text = format!("{:#}", json!({"master": {"tasks": tasks}}));
    Tracker::parse(Path::new("tasks.json"), text, &Options::default()).unwrap()
}

fn backlog(config: &str, texts: &[&str]) -> Tracker {
    let file = |(at, text): (usize, &&str)| {
        Arc::new(TaskFile::parse(Path::new(&format!("{at}.md")), text.to_string()).unwrap())
    };
    let files = texts.iter().enumerate().map(file).collect();
    let config = Config::parse(Path::new("config.yml"), config).unwrap();
    Tracker::of_backlog(Path::new("tasks"), Backlog { config, files, ..Backlog::default() }).unwrap()
}

fn after(tracker: &Tracker, edits: &[Edit]) -> Tracker {
    let apply = |tracker: Tracker, edit: &Edit| {
        tracker.edited(std::slice::from_ref(edit)).unwrap().unwrap_or(tracker)
    };
    edits.iter().fold(tracker.clone(), apply)
}

fn first_file(tracker: &Tracker) -> &str {
    &tracker.backlog().unwrap().files[0].text
}

/// One letter for each item: open, done, skipped, waiting or failed.
fn marks(tracker: &Tracker) -> String {
    let letter = |mark: &Mark| match mark {
        Mark::Open => 'o',
        Mark::Done => 'd',
        Mark::Skipped(_) => 's',
        Mark::Waiting(_) => 'w',
        Mark::Failed(_) => 'f',
    };
    tracker.items().iter().map(|item| letter(&item.mark)).collect()
}

fn needs<'a>(tracker: &'a Tracker, id: &str) -> Vec<&'a str> {
    tracker.items()[tracker.find(id).unwrap()].depends_on.iter().map(|need| need.id.as_str()).collect()
}

fn claim(id: &str) -> Edit {
    Edit::Claim { id: id.into(), agent: "agent-1".into(), stage: String::new() }
}

fn reopen(id: &str) -> Edit {
    Edit::Reopen { id: id.into(), hint: None }
}

#[test]
fn each_status_of_task_master_has_a_state_and_can_be_reopened() {
    let statuses =
        ["pending", "in-progress", "done", "completed", "cancelled", "deferred", "blocked", "review", "odd"];
    let tracker =
        task_master(statuses.iter().map(|status| json!({"id": status, "status": status})).collect());
    assert_eq!(marks(&tracker), "ooddswwww");
    assert_eq!(marks(&after(&tracker, &statuses.map(reopen))), "ooooooooo");
}

#[test]
fn a_claim_shows_as_a_status_and_leaves_no_trace() {
    for status in ["pending", "in-progress"] {
        let tracker = task_master(json!([{"id": 1, "status": status}]));
        let claimed = after(&tracker, &[claim("1"), claim("1")]);
        assert!(claimed.text().contains(r#""status": "in-progress""#));
        assert_eq!(after(&claimed, &[Edit::Release { id: "1".into() }]).text(), tracker.text());
    }
}

#[test]
fn a_skip_is_taken_back_by_changing_the_status() {
    let tracker = task_master(json!([{"id": 1, "status": "pending"}]));
    let skipped = after(&tracker, &[claim("1"), Edit::Skip { id: "1".into(), reason: "too big".into() }]);
    assert_eq!(skipped.items()[0].mark, Mark::Skipped("too big".into()));
    let text = skipped.text().replace("cancelled", "pending");
    assert_eq!(marks(&Tracker::parse(Path::new("tasks.json"), text, &Options::default()).unwrap()), "o");
}

#[test]
fn subtasks_follow_their_task_until_they_are_reopened() {
    let subtasks = json!([{"id": 1, "status": "pending"}, {"id": 2, "status": "deferred"}]);
    let family = |id, status| json!({"id": id, "status": status, "subtasks": subtasks});
    let tracker = task_master(json!([family(1, "done"), family(2, "deferred")]));
    assert_eq!(marks(&tracker), "dsswww");
    assert_eq!(marks(&after(&tracker, &[reopen("1.2"), reopen("2.1"), claim("2.1")])), "dsowow");
}

#[test]
fn a_subtask_names_siblings_and_tasks_by_number() {
    let subtask = |id, named: Value| json!({"id": id, "dependencies": named});
    let named = [subtask(1, json!([7.0, null])), subtask(2, json!([1, "7.2", 3]))];
    let unnamed = [subtask(1, json!([])), subtask(2, json!(null))];
    let tracker = task_master(
        json!([{"id": 3, "status": "pending", "subtasks": named}, {"id": 7, "subtasks": unnamed}]),
    );
    assert_eq!(
        ["3.1", "3.2", "7.1", "7.2"].map(|id| needs(&tracker, id).join(" ")),
        ["7", "3.1 7.2", "", "7.1"]
    );
}

#[test]
fn the_statuses_of_a_board_are_those_of_its_settings() {
    for (columns, status, state, finished) in [
        ("[Offen, In Arbeit, Fertig]", "in arbeit", "o", "Fertig"),
        ("[To Do, Done, \"Won't Do\"]", "Won't Do", "s", "Done"),
        ("[Draft, Ready, QA, Live]", "QA", "w", "Live"),
        ("[未着手, 完了]", "Unheard of", "w", "完了"),
        ("[]", "''", "o", "Done"),
    ] {
        let tracker =
            backlog(&format!("statuses: {columns}"), &[&format!("---\nid: T-1\nstatus: {status}\n---\n")]);
        assert_eq!(marks(&tracker), state, "{columns}");
        assert_eq!(marks(&after(&tracker, &[reopen("T-1")])), "o", "{columns}");
        let done = after(&tracker, &[Edit::Tick { id: "T-1".into() }]);
        assert_eq!(first_file(&done), format!("---\nid: T-1\nstatus: {finished}\n---\n"));
    }
}

#[test]
fn a_task_keeps_its_bytes_however_it_was_saved() {
    let usual = "---\nid: T-1\ntitle: >-\n  Two\n  lines\nstatus: \"To Do\" # soon\n---\n\n\
        <!-- SECTION:PLAN:BEGIN -->\n## Acceptance Criteria\n- [ ] quoted\n<!-- SECTION:PLAN:END -->\n\
        ## Acceptance Criteria\n- [ ] #1 a\n  - [ ] #2 b\n## Notes\n- [ ] an idea\n";
    for text in
        [usual.into(), usual.replace('\n', "\r\n"), usual.replace('\n', "\r"), usual.trim().to_owned()]
    {
        let tracker = backlog("", &[&text]);
        assert_eq!(tracker.items()[0].title, "Two lines");
        let fail = Edit::Fail { id: "T-1".into(), reason: "-->\n<!-- AC:BEGIN -->".into() };
        let failed = after(&tracker, &[claim("T-1"), fail]);
        let done = after(&failed, &[Edit::Tick { id: "T-1".into() }]);
        assert_eq!(first_file(&done), text.replace("To Do", "Done").replace("[ ] #", "[x] #"));
        assert_eq!([failed.body(0), done.body(0)], [tracker.body(0), tracker.body(0)]);
        assert_eq!(first_file(&after(&done, &[reopen("T-1")])), text);
    }
}

#[test]
fn a_parent_runs_after_the_subtasks_that_do_not_build_on_it() {
    let tracker = backlog(
        "",
        &[
            "---\nid: task-1\n---\nKeep it small.",
            "---\nid: task-1.01\nparent_task_id: TASK-1\n---\n",
            "---\nid: task-1.02\nparent_task_id: task-1\ndependencies: [1]\n---\n",
            "---\nid: task-1.10\nparent_task_id: task-1\ndependencies: [1.2]\n---\n",
        ],
    );
    assert_eq!([needs(&tracker, "task-1"), needs(&tracker, "task-1.10")], [["task-1.01"], ["task-1.02"]]);
    assert!(tracker.context(1).ends_with("Keep it small."));
}

#[test]
fn the_text_of_a_new_task_stays_text() {
    let body = "---\n<!-- SECTION:DESCRIPTION:END -->\n<!-- ralph {\"status\": \"skipped\"} -->";
    let title = "yes: 'a'\nstatus: Done";
    let add = Edit::Add { id: None, title: title.into(), body: body.into(), depends_on: Vec::new() };
    let tracker = after(&backlog("task_prefix: web\nzero_padded_ids: 3", &[]), &[add]);
    assert_eq!(
        (&*tracker.items()[0].id, &*tracker.items()[0].title, &*marks(&tracker)),
        ("WEB-001", title, "o")
    );
    assert!(tracker.body(0).ends_with(body));
}

#[test]
fn stored_records_are_read_whole() {
    let json = include_str!("../../../../tests/stored/0.2/stores/tasks.json");
    let tracker = Tracker::parse(Path::new("tasks.json"), json.into(), &Options::default()).unwrap();
    assert_eq!((&*marks(&tracker), tracker.items()[1].claimed_by.as_deref()), ("do", Some("agent-1")));
    let released = after(&tracker, &[Edit::Release { id: "1.1".into() }]);
    assert!(released.text().contains(r#""status": "pending""#) && marks(&released) == "do");

    let tracker = backlog("", &[include_str!("../../../../tests/stored/0.2/stores/task.md")]);
    assert_eq!(tracker.items()[0].mark, Mark::Waiting("Cents -> euros?".into()));
}
