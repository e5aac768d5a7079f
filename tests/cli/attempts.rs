//! When work counts: promises, gates, retries and questions.

use crate::support::{DONE, Sandbox, eventually, logging, numbered};

#[test]
fn a_promise_does_not_outrank_a_failing_gate() {
    let project = Sandbox::with_checklist("- [ ] Parse dates\n");
    let agent = format!("cat > $OUT/prompt-$RALPH_ATTEMPT; {DONE}");
    project.run(&agent, &["--gate", "echo expected $((2 + 2)) dates; false"]).exits(3).says("ralph retry");
    assert_eq!(project.states(&["tasks.md"]), ["failed"]);
    let has_feedback =
        |attempt| project.noted(&format!("prompt-{attempt}")).concat().contains("expected 4 dates");
    assert_eq!([1, 2, 3, 4].map(has_feedback), [false, true, true, false]);
}

#[test]
fn an_agent_that_ticks_its_own_box_still_faces_the_gate() {
    for rest in [DONE, "sleep 600"] {
        let project = Sandbox::with_checklist("- [ ] A-1: a\n");
        let agent = format!(
            "until grep -q agent tasks.md; do sleep 0.02; done; echo '- [x] A-1: a' > tasks.md; {rest}"
        );
        project.run(&agent, &["--gate", "false", "--attempts", "2"]).exits(3);
        assert_eq!(project.states(&["tasks.md"]), ["failed"]);
    }
}

#[test]
fn a_failed_item_stays_failed_until_it_is_retried_with_a_note() {
    let project = Sandbox::with_checklist("- [ ] A-1: a\n- [ ] A-2: b (depends on A-1)\n");
    let agent =
        logging(&format!("grep -q 'use the side door' && {DONE}; [ $RALPH_ITEM_ID = A-1 ] || {DONE}"));
    project.run(&agent, &["--attempts", "1"]).exits(3);
    project.run(&agent, &[]).exits(3);
    assert_eq!(project.noted("launches"), ["A-1"]);
    project.ralph(&["retry", "-f", "tasks.md", "--failed", "--note", "use the side door"]).exits(0);
    project.run(&agent, &[]).exits(0);
    assert_eq!(project.read("tasks.md"), "- [x] A-1: a\n- [x] A-2: b (depends on A-1)\n");
}

#[test]
fn one_hopeless_item_among_six_lets_five_land() {
    let project = Sandbox::with_checklist(&numbered(6));
    project.commit();
    let agent = logging(&format!("[ $RALPH_ITEM_ID = A-1 ] || {{ touch $RALPH_ITEM_ID; {DONE}; }}"));
    project.run(&agent, &[]).exits(3);
    assert_eq!(project.noted("launches"), ["A-1", "A-2", "A-3", "A-4", "A-5", "A-6", "A-1", "A-1"]);
    assert_eq!(project.git(&["ls-files", "A-*"]).lines().count(), 5);
}

#[test]
fn in_the_checkout_a_gated_loop_takes_turns_and_stops_when_an_item_leaves_it_red() {
    let project = Sandbox::with_checklist(&numbered(3));
    let agent = logging(&format!("[ $RALPH_ITEM_ID = A-2 ] && touch broken; {DONE}"));
    project
        .run(&agent, &["--agents", "3", "--gate", "! test -e broken"])
        .exits(3)
        .says("left the gate failing");
    assert_eq!(project.noted("launches"), ["A-1", "A-2", "A-2", "A-2"]);
    assert_eq!(project.states(&["tasks.md"]), ["done", "failed", "pending"]);
}

#[test]
fn a_missing_cli_stops_the_run_and_costs_no_attempt() {
    let project = Sandbox::with_checklist("- [ ] a\n");
    project.ralph(&["run", "tasks.md"]).exits(1).says("claude");
    assert_eq!(project.read("tasks.md"), "- [ ] a\n");
}

fn asks_first() -> String {
    logging(&format!(
        "if [ $RALPH_ITEM_ID = A-1 ] && ! grep -q Postgres; then echo '<question>Which database?</question>'
         else echo '<decision>Kept it small</decision>'; {DONE}; fi"
    ))
}

#[test]
fn a_question_parks_one_item_until_it_is_answered() {
    let project = Sandbox::with_checklist(&numbered(2));
    project.run(&asks_first(), &[]).exits(3).says("Which database?").says("ralph answer");
    assert_eq!(project.states(&["tasks.md"]), ["waiting", "done"]);
    project.ralph(&["answer", "-f", "tasks.md", "A-2", "no"]).exits(1).says("no open question");
    project.ralph(&["answer", "-f", "tasks.md", "A-1", "Postgres"]).exits(0);
    let decisions = project.run(&asks_first(), &["--json"]).exits(0).events("decision");
    assert_eq!(decisions[0]["text"], "Kept it small");
    assert_eq!(project.read("tasks.md"), numbered(2).replace("[ ]", "[x]"));
}

#[test]
fn an_answer_typed_under_the_question_resumes_a_watching_run() {
    let project = Sandbox::with_checklist(&numbered(1));
    let run = project.spawn(&["run", "tasks.md", "--watch", "--command", &asks_first()]);
    eventually("it asks", || project.read("tasks.md").contains("Answer:"));
    project.write("tasks.md", project.read("tasks.md").replace("Answer:", "Answer: Postgres"));
    eventually("it is done", || project.read("tasks.md").starts_with("- [x]"));
    project.ralph(&["stop"]).exits(0);
    run.wait().exits(130);
    assert_eq!(project.noted("launches").len(), 2);
}

#[test]
fn a_person_is_notified_of_a_question_and_of_the_end() {
    let project = Sandbox::with_checklist(&numbered(1));
    project.flow("notify: {command: 'echo \"$RALPH_EVENT $RALPH_MESSAGE\" >> $OUT/told'}", "");
    project.ralph(&["run", "--command", "echo '<promise>BLOCKED: no $(key)</promise>'"]).exits(3);
    let mut told = project.noted("told");
    told.sort();
    assert_eq!(
        told,
        [
            "finished The run has ended with 0 of 1 done: what is left needs a person",
            "waiting A-1 needs you: no $(key)"
        ]
    );
}

#[test]
fn a_loop_without_a_tracker_repeats_its_prompt_until_the_promise() {
    let project = Sandbox::new();
    project
        .write("ralphflow.yaml", "version: 2\nloops:\n  work: {prompt: prompt.md}\n")
        .write("prompt.md", "first\n");
    let agent =
        format!("head -n 1 >> seen; echo second > prompt.md; [ $(wc -l < seen) = 3 ] && {DONE}; true");
    project.ralph(&["run", "--command", &agent]).exits(0);
    assert_eq!(project.read("seen"), "first\nsecond\nsecond\n");
    project.ralph(&["run", "--command", &logging("echo . >> busy")]).exits(4);
    assert_eq!(project.noted("launches").len(), 30);
}

#[test]
fn models_are_chosen_by_retry_then_item_then_stage_then_loop() {
    let project = Sandbox::with_checklist("- [ ] A-1: a\n- [ ] A-2: b\n  **Model:** of-item\n");
    project.flow(
        "agent: {model: of-loop, retry_model: of-retry}",
        "stages: [one, {name: two, model: of-stage}]",
    );
    let agent = format!("[ $RALPH_ITEM_ID$RALPH_STAGE$RALPH_ATTEMPT = A-2two1 ] || {DONE}");
    project.program(
        "claude",
        &format!(r#"printf '{{"type":"result","subtype":"success","result":"%s"}}\n' "$({agent})""#),
    );
    let launches = project.ralph(&["run", "--json"]).exits(0).events("launch_started");
    let models: Vec<_> = launches.iter().map(|launch| launch["model"].as_str().unwrap()).collect();
    assert_eq!(models, ["of-loop", "of-stage", "of-item", "of-item", "of-retry"]);
}
