//! Faults that users of loop runners meet, on loops where the engine keeps the books.

use nix::sys::signal::Signal;

use crate::support::observe::most_launches_at_once;
use crate::support::{DONE, Sandbox, eventually, logging, numbered};

fn ticked(count: usize) -> String {
    numbered(count).replace("[ ]", "[x]")
}

#[test]
fn a_date_in_brackets_is_not_a_box() {
    let project = Sandbox::with_checklist("- [x] a\n- [2026-01-29] note\n");
    project.run(&logging(DONE), &[]).exits(0).says("1 of 1 item done");
    assert!(project.noted("launches").is_empty());
}

#[test]
fn a_box_that_is_no_task_is_named_with_its_line_or_can_be_left_out() {
    let text = "- [x] a\n\n## Success criteria\n- [ ] Manual: try it\n";
    let project = Sandbox::with_checklist(text);
    let agent = logging("echo Only a person can do that.");
    project.run(&agent, &[]).exits(3).says("Manual: try it");
    project.ralph(&["status", "tasks.md"]).says("Manual: try it").says("line 4");
    assert_eq!(project.noted("launches").len(), 3);

    project.write("tasks.md", text).flow("", "ignore: [Success criteria]");
    project.ralph(&["run", "--command", &agent]).exits(0);
    assert_eq!(project.noted("launches").len(), 3);
}

#[test]
fn a_chain_runs_in_order_on_three_agents_and_an_unknown_dependency_holds_its_item() {
    let project = Sandbox::with_checklist(
        "- [ ] C-1: c (depends on B-1)\n- [ ] B-1: b (depends on A-1)\n- [ ] A-1: a\n- [ ] D-1: d (depends on D-9)\n",
    );
    let agent = format!("echo +$RALPH_ITEM_ID >> $OUT/log; echo -$RALPH_ITEM_ID >> $OUT/log; {DONE}");
    project.commit().run(&agent, &["--agents", "3"]).exits(3).says("D-9").says("tasks.md:4");
    assert_eq!(project.noted("log"), ["+A-1", "-A-1", "+B-1", "-B-1", "+C-1", "-C-1"]);
    assert_eq!(most_launches_at_once(&project), 1);
}

#[test]
fn an_agent_that_always_crashes_on_one_item_fails_that_item_alone() {
    let project = Sandbox::with_checklist(&numbered(2));
    project.run(&logging(&format!("{DONE}; [ $RALPH_ITEM_ID != A-1 ]")), &[]).exits(3);
    assert_eq!(project.noted("launches"), ["A-1", "A-2", "A-1", "A-1"]);
    assert_eq!(project.states(&["tasks.md"]), ["failed", "done"]);
    assert!(project.read("tasks.md").starts_with("- [ ] A-1"));
}

#[test]
fn a_decorated_promise_counts_and_with_nothing_open_nobody_is_launched() {
    let project = Sandbox::with_checklist(&numbered(1));
    let agent = logging("echo '**`<promise> done </promise>`**'");
    for _ in 0..2 {
        project.run(&agent, &[]).exits(0);
        assert_eq!(project.noted("launches"), ["A-1"]);
    }
}

#[test]
fn a_launch_that_wrote_only_an_error_is_tried_again_after_a_pause() {
    let project = Sandbox::with_checklist(&numbered(1));
    let ran = project.run("echo 'API Error: try later' >&2", &["--attempts", "2", "--json"]).exits(3);
    let time = |kind, number: usize| {
        chrono::DateTime::parse_from_rfc3339(ran.events(kind)[number]["at"].as_str().unwrap()).unwrap()
    };
    assert!((time("launch_started", 1) - time("launch_finished", 0)).num_milliseconds() >= 490);
    assert!(!project.read("tasks.md").contains("[x]"));
}

#[test]
fn talk_of_being_finished_ends_neither_an_item_nor_the_run() {
    let status = "---RALPH_STATUS---\nSTATUS: COMPLETE\nEXIT_SIGNAL: false\n---END_RALPH_STATUS---";
    for talk in ["done, all complete, finished", status] {
        let project = Sandbox::with_checklist(&numbered(3));
        let agent = format!("touch $RALPH_ITEM_ID; echo '{talk}'; [ $RALPH_ATTEMPT = 1 ] || {DONE}");
        project.run(&logging(&agent), &[]).exits(0);
        assert_eq!(project.noted("launches"), ["A-1", "A-2", "A-3", "A-1", "A-2", "A-3"]);
    }
}

#[test]
fn an_echo_of_the_prompt_is_no_promise_and_nor_is_an_empty_phrase() {
    let project = Sandbox::with_checklist(&numbered(1));
    project.flow("", "").write("prompt.md", "When you have finished, write:\n\n<promise>DONE</promise>\n");
    project.ralph(&["run", "--command", "cat"]).exits(3).says("no promise");

    project.write("tasks.md", numbered(1)).flow("", "completion: ''");
    let ran = project.ralph(&["run", "--command", "echo '<promise></promise>'"]);
    assert!(matches!(ran.code, Some(1 | 3)) && !project.read("tasks.md").contains("[x]"), "{ran:?}");
}

#[test]
fn a_promise_and_four_ticks_finish_only_the_item_that_was_handed_out() {
    let project = Sandbox::with_checklist(&numbered(15));
    let agent = format!(r"sed '1,4s/\[ \]/[x]/' tasks.md > new; mv new tasks.md; {DONE}");
    project.commit().run(&agent, &["-n", "1"]).exits(4).says("1 of 15 items done").says("14 to do");
}

#[test]
fn the_same_words_at_every_launch_are_no_stall() {
    let json = r#"echo '{"type":"result","subtype":"success","result":"<promise>DONE</promise>"}'"#;
    for (count, agent) in [(5, DONE), (8, json)] {
        let project = Sandbox::with_checklist(&numbered(count));
        let ran = project.run(agent, &["--json"]).exits(0);
        assert_eq!((ran.events("launch_started").len(), ran.events("breaker").len()), (count, 0));
        assert_eq!(project.read("tasks.md"), ticked(count));
    }
}

#[test]
fn an_agent_that_never_finishes_gets_exactly_the_launches_allowed() {
    let project = Sandbox::with_checklist(&numbered(9));
    let agent = logging("echo . >> busy");
    project.run(&agent, &["--max-iterations=3"]).exits(4).says("3 launches");
    project.run(&agent, &["--max-iteratons=3"]).exits(2);
    assert_eq!(project.noted("launches").len(), 3);
}

#[test]
fn eight_runs_that_start_together_launch_one_item_once() {
    for _ in 0..5 {
        let project = Sandbox::with_checklist(&numbered(1));
        let runs = [(); 8].map(|()| project.spawn(&["run", "tasks.md", "--command", &logging(DONE)]));
        runs.into_iter().for_each(|run| drop(run.wait().exits(0)));
        assert_eq!((project.noted("launches").len(), project.read("tasks.md")), (1, ticked(1)));
    }
}

#[test]
fn eight_runs_that_finish_together_lose_no_tick() {
    let project = Sandbox::with_checklist(&numbered(8));
    let agent = format!("{}; {DONE}", crate::worktrees::meet(8));
    let runs = [(); 8].map(|()| project.spawn(&["run", "tasks.md", "--command", &agent]));
    runs.into_iter().for_each(|run| drop(run.wait().exits(0)));
    assert_eq!(project.read("tasks.md"), ticked(8));
}

#[test]
fn an_item_that_is_ticked_while_a_dead_run_holds_it_is_not_launched_again() {
    let project = Sandbox::with_checklist(&numbered(2));
    let run = project.spawn(&["run", "tasks.md", "--command", &logging("sleep 600")]);
    eventually("its claim shows", || project.read("tasks.md").contains("agent-1"));
    eventually("it is at work", || project.noted("launches").len() == 1);
    drop(run);
    project.write("tasks.md", project.read("tasks.md").replacen("[ ]", "[x]", 1));
    project.run(&logging(DONE), &[]).exits(0);
    assert_eq!(project.noted("launches"), ["A-1", "A-2"]);
}

#[test]
fn however_a_run_is_interrupted_the_command_in_its_report_carries_on() {
    for how in ["SIGINT", "SIGTERM", "SIGHUP", "SIGKILL", "stop --now"] {
        let project = Sandbox::with_checklist(&numbered(3));
        let agent =
            logging(&format!("touch $RALPH_ITEM_ID; [ $(wc -l < $OUT/launches) = 2 ] && sleep 600; {DONE}"));
        let run = project.commit().spawn(&["run", "tasks.md", "--command", &agent]);
        eventually("one item is done", || project.read("tasks.md").starts_with("- [x]"));
        eventually("the next is at work", || project.noted("launches").len() == 2);
        match how.parse::<Signal>() {
            Ok(signal) => run.signal(signal),
            Err(_) => drop(project.ralph(&["stop", "--now"]).exits(0)),
        }
        let ran = run.wait();
        if how != "SIGKILL" {
            ran.exits(130).says("Interrupted").says("1 of 3 items done");
        }
        let report = project.ralph(&["report", "--json"]).exits(0).json();
        crate::watching::type_in(&project, report["next"][0]["command"].as_str().unwrap()).exits(0);
        assert_eq!(project.noted("launches"), ["A-1", "A-2", "A-2", "A-3"], "{how}");
        assert_eq!(project.git(&["ls-files", "A-*"]), "A-1\nA-2\nA-3");
    }
}

#[test]
fn blanking_the_owner_in_the_tracker_does_not_free_a_live_claim() {
    let project = Sandbox::with_checklist(&numbered(2));
    let waits = logging(&format!("until [ -e $OUT/go ]; do sleep 0.02; done; {DONE}"));
    let first = project.spawn(&["run", "tasks.md", "--command", &waits]);
    eventually("its claim shows", || project.read("tasks.md").contains("agent: agent-1"));
    eventually("it is at work", || project.noted("launches").len() == 1);
    project.write("tasks.md", project.read("tasks.md").replace("agent: agent-1", "agent: "));
    let second = project.spawn(&["run", "tasks.md", "--command", &logging(DONE)]);
    eventually("the other item is done", || project.read("tasks.md").contains("[x] A-2"));
    std::fs::write(project.outside("out/go"), "").unwrap();
    [first, second].into_iter().for_each(|run| drop(run.wait().exits(0)));
    assert_eq!(project.noted("launches"), ["A-1", "A-2"]);
}

#[test]
fn empty_binary_and_misencoded_output_harm_nothing() {
    let project = Sandbox::with_checklist(&numbered(1));
    let agent = format!(
        r"case $RALPH_ATTEMPT in 2) head -c 100000 /dev/urandom;; 3) printf 'caf\351 \0\377\n'; {DONE};; esac"
    );
    let ran = project.run(&agent, &["--json"]).exits(0);
    let outcomes: Vec<_> = ran.events("launch_finished").iter().map(|it| it["outcome"].clone()).collect();
    assert_eq!(outcomes, ["unfinished", "unfinished", "passed"]);
    project.ralph(&["logs"]).exits(0).says("caf");
    project.ralph(&["report", "--html"]).exits(0);
}
