//! A second agent reads the work before it lands.

use crate::support::{DONE, Ran, Sandbox, logging};

const ITEM: &str = "- [ ] A-1: Add slug\n  Spaces become hyphens.\n";

/// Takes a shortcut, unless its prompt has a reviewer's findings.
const AUTHOR: &str = r#"if grep -q 'knows the test'; then echo general > slug; echo 'Now it is general.';
    else echo 'if text == "A b"' > slug; fi; echo '<promise>DONE</promise>'"#;

/// Keeps each prompt, and goes by the change in it.
const REVIEWER: &str = r#"tee -a $OUT/reviews | if grep -q '^+if text =='; then echo 'slug:1 knows the test.';
    else echo '<promise>DONE</promise>'; fi"#;

fn committed(checklist: &str) -> Sandbox {
    let project = Sandbox::with_checklist(checklist);
    project.commit();
    project
}

fn run(project: &Sandbox, author: &str, reviewer: &str, flags: &[&str]) -> Ran {
    project.run(&logging(author), &[&["--review-command", reviewer], flags].concat())
}

fn prompts(project: &Sandbox) -> Vec<String> {
    let all = project.noted("reviews").join("\n");
    all.split("You are reviewing").skip(1).map(String::from).collect()
}

fn stubborn() -> String {
    format!(r#"echo 'if text == "A b"' > slug; {DONE}"#)
}

#[test]
fn findings_go_back_to_the_author_and_the_mended_work_lands() {
    let project = committed(ITEM);
    let ran = run(&project, AUTHOR, REVIEWER, &["--gate", "test -s slug", "--attempts", "1"]).exits(0);
    ran.says("4 launches").says("1 item deserves a look").says("sent back by the reviewer at first");
    assert_eq!(project.read("slug"), "general\n");

    let prompts = prompts(&project);
    for part in ["A-1: Add slug", "Spaces become hyphens.", "test -s slug", "+++ b/slug"] {
        assert!(prompts.iter().all(|prompt| prompt.contains(part)), "{part}: {prompts:?}");
    }
    assert!(prompts[1].contains("slug:1 knows the test.") && prompts[1].contains("Now it is general."));

    let review = &project.ralph(&["report", "--json"]).json()["items"][0]["evidence"]["review"];
    assert_eq!(
        (&review["accepted"], &review["findings"][0]),
        (&true.into(), &"slug:1 knows the test.".into())
    );
    let message = project.git(&["log", "-1", "--format=%B", "--grep=Ralph-Item"]);
    assert!(message.contains("Review: accepted by command in round 2"), "{message}");
}

#[test]
fn after_the_last_round_a_person_decides() {
    let project = committed(ITEM);
    run(&project, &stubborn(), REVIEWER, &[]).exits(3);
    assert_eq!((prompts(&project).len(), project.exists("slug")), (2, false));
    assert!(project.read("tasks.md").contains("slug:1 knows the test."));

    project.ralph(&["answer", "A-1", "continue"]).exits(0);
    run(&project, "false", "false", &[]).exits(0).says("0 launches").says("not accepted by the reviewer");
    assert!(project.exists("slug"));
}

#[test]
fn what_a_person_asks_for_is_reviewed_too() {
    let project = committed(ITEM);
    run(&project, &stubborn(), REVIEWER, &[]).exits(3);
    project.ralph(&["answer", "A-1", "refine it knows the test, as the reviewer says"]).exits(0);
    run(&project, AUTHOR, REVIEWER, &[]).exits(0);
    assert_eq!(project.read("slug"), "general\n");
    assert!(prompts(&project)[2].contains("as the reviewer says"));
}

#[test]
fn nothing_that_the_reviewer_writes_lands() {
    let project = committed("- [ ] A-1: One\n- [ ] A-2: Two\n");
    let meddler =
        format!("echo mine > A-1; touch extra; git add -A; git commit -qm mine; touch more; {DONE}");
    run(&project, &format!("echo own > $RALPH_ITEM_ID; {DONE}"), &meddler, &[]).exits(0);
    assert_eq!(project.read("A-1"), "own\n");
    assert!(!project.exists("extra") && !project.exists("more"));
}

#[test]
fn in_place_a_reviewer_that_writes_leaves_the_decision_to_a_person() {
    for (reviewer, code) in [("touch extra", 3), ("cat work", 0)] {
        let project = committed(ITEM);
        let (author, reviewer) = (format!("touch work; {DONE}"), format!("{reviewer}; {DONE}"));
        run(&project, &author, &reviewer, &["--in-place"]).exits(code);
        assert_eq!(project.read("tasks.md").contains("The reviewer changed files"), code == 3);
    }
}

#[test]
fn a_reviewer_that_fails_or_repeats_its_prompt_accepts_nothing() {
    for reviewer in ["exit 7", "true", "cat"] {
        let project = committed(ITEM);
        run(&project, &format!("{DONE} > promise; {DONE}"), reviewer, &["--attempts", "1"]).exits(3);
        assert_eq!((project.states(&[]), project.exists("promise")), (vec!["waiting".into()], false));
    }
}

#[test]
fn its_launch_counts_against_the_limit_and_the_next_run_starts_with_it() {
    let project = committed(ITEM);
    let author = format!("touch work; {DONE}");
    run(&project, &author, REVIEWER, &["-n", "1"]).exits(4);
    assert!(prompts(&project).is_empty() && !project.exists("work"));
    run(&project, &author, REVIEWER, &["-n", "1"]).exits(0);
    assert_eq!((project.noted("launches").len(), prompts(&project).len()), (1, 1));
}

#[test]
fn work_that_waited_for_a_reviewer_lands_once_the_review_is_switched_off() {
    let project = committed(ITEM);
    run(&project, &format!("touch work; {DONE}"), REVIEWER, &["-n", "1"]).exits(4);
    project.run("false", &[]).exits(0);
    assert!(project.exists("work"));
}

#[test]
fn a_flow_gives_its_own_prompt_and_rounds_and_approval_still_follows() {
    let project = committed(ITEM);
    project.flow("review: {prompt: review.md, rounds: 1}", "approval: true");
    run(&project, AUTHOR, REVIEWER, &[]).exits(1).says("review.md does not exist");
    assert!(project.noted("launches").is_empty());

    project.write("review.md", "You are reviewing {{item.id}} for licences.\n");
    run(&project, &format!("touch work; echo 'All done.'; {DONE}"), REVIEWER, &[]).exits(3);
    assert!(
        prompts(&project)[0].starts_with(" A-1 for licences.") && prompts(&project)[0].contains("b/work")
    );
    let tracker = project.read("tasks.md");
    assert!(tracker.contains("All done.") && tracker.contains("ready for your approval"), "{tracker}");
}

#[test]
fn a_huge_file_does_not_crowd_the_code_out_of_the_prompt() {
    let project = committed(ITEM);
    run(&project, &format!("seq 100000 > a.lock; echo code > z; {DONE}"), REVIEWER, &[]).exits(0);
    let prompt = &prompts(&project)[0];
    assert!(prompt.len() < 10_000 && prompt.contains("+code") && prompt.contains("a.lock"), "{prompt}");
}

#[test]
fn a_loop_whose_agent_ticks_is_said_to_have_no_reviewer() {
    let project = committed(ITEM);
    project.flow("review: true", "tracked_by: agent");
    project
        .run(r"sed 's/\[ \]/[x]/' tasks.md > new; mv new tasks.md", &[])
        .exits(0)
        .says("work gets no reviewer");
}

#[test]
fn items_that_changed_nothing_are_named_at_the_end_and_in_the_report() {
    let project = committed("- [ ] A-1: Idle\n- [ ] A-2: Busy\n");
    let ran = project.run(&format!("[ $RALPH_ITEM_ID = A-2 ] && touch work; {DONE}"), &[]).exits(0);
    ran.says("1 item deserves a look").says("A-1 Idle: changed nothing");
    project.ralph(&["report"]).says("Deserves a look (1)").says("A-1  Idle  [changed nothing]");
    let items = &project.ralph(&["report", "--json"]).json()["items"];
    assert_eq!(items[0]["concerns"][0], "changed_nothing");
    assert_eq!(items[1]["concerns"], serde_json::json!([]));
}
