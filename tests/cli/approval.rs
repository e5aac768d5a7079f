//! `approval: true`, and answers from a file.

use crate::support::Sandbox;

const FLOW: &str = "version: 2
loops:
  plan-loop: {prompt: prompt.md, tracker: plan.md}
  build-loop: {prompt: prompt.md, tracker: build.md, approval: true}
";

/// Keeps each prompt, and adds a line to a file named after its item.
const AGENT: &str = r#"cat > "$OUT/prompt-$RALPH_ITEM_ID"; echo "$RALPH_ITEM_ID" | tee -a "$OUT/launches" >> "$RALPH_ITEM_ID.txt"
printf 'I built the thing.\n<promise>DONE</promise>\n'"#;

fn project() -> Sandbox {
    let project = Sandbox::new();
    project
        .write("ralphflow.yaml", FLOW)
        .write("prompt.md", "Do it.\n")
        .write("plan.md", "- [ ] P-1: Plan\n");
    project.write("build.md", "- [ ] B-1: Build (depends on P-1)\n").commit();
    project
}

fn run(project: &Sandbox, answers: &str) -> crate::support::Ran {
    let file = project.outside("answers");
    std::fs::write(&file, answers).unwrap();
    project.ralph(&["run", "--command", AGENT, "--answers", file.to_str().unwrap()])
}

#[test]
fn work_waits_unlanded_until_continue_and_then_lands_with_no_launch() {
    let project = project();
    run(&project, "").exits(3);
    assert_eq!(project.states(&[]), ["done", "waiting"]);
    assert!(!project.exists("B-1.txt"));
    let tracker = project.read("build.md");
    assert!(tracker.contains("I built the thing.") && !tracker.contains("promise"), "{tracker}");

    project.ralph(&["answer", "B-1", "continue"]).exits(0);
    run(&project, "").exits(0);
    assert_eq!(project.git(&["show", "HEAD:B-1.txt"]), "B-1");
    assert_eq!(project.noted("launches"), ["P-1", "B-1"]);
}

#[test]
fn a_mistyped_answer_asks_again_and_pause_leaves_the_rest_unread() {
    let project = project();
    run(&project, "contnue\n\nyes\npause\ncontinue\n").exits(3).says("\"yes\" is not one of the choices");
    assert!(!project.exists("B-1.txt"));
    assert_eq!(project.noted("launches"), ["P-1", "B-1"]);
}

#[test]
fn refine_keeps_the_work_and_asks_anew() {
    let project = project();
    run(&project, "\u{feff}refine make it blue\r\n").exits(3);
    assert!(project.noted("prompt-B-1").concat().contains("make it blue"));
    run(&project, "continue").exits(0);
    assert_eq!(project.read("B-1.txt"), "B-1\nB-1\n");
}

#[test]
fn back_reopens_what_the_item_rests_on() {
    let project = project();
    run(&project, "back nowhere\nback plan think bigger\ncontinue\n")
        .exits(0)
        .says("`back` takes one of plan");
    assert_eq!(project.noted("launches"), ["P-1", "B-1", "P-1", "B-1"]);
    assert!(project.noted("prompt-P-1").concat().contains("think bigger"));
    assert_eq!(project.read("B-1.txt"), "B-1\n");
}

#[test]
fn an_approval_counts_once_and_only_for_work_that_is_still_there() {
    let project = project();
    run(&project, "continue").exits(0);
    project.ralph(&["retry", "B-1"]).exits(0);
    run(&project, "").exits(3);

    std::fs::remove_dir_all(project.root.join(".ralph-flow/.state")).unwrap();
    run(&project, "continue").exits(3);
    assert_eq!(project.noted("launches"), ["P-1", "B-1", "B-1", "B-1"]);
}

#[test]
fn the_answers_file_serves_an_agents_own_question() {
    let project = Sandbox::with_checklist("- [ ] Pick a port\n");
    let agent =
        "if grep -q 8080; then echo '<promise>DONE</promise>'; else echo '<question>Which?</question>'; fi";
    project.write("answers.txt", "8080\n");
    project.ralph(&["run", "tasks.md", "--command", agent, "--answers", "answers.txt"]).exits(0);
    project
        .ralph(&["run", "tasks.md", "--command", agent, "--answers", "none.txt"])
        .exits(1)
        .says("does not exist");
}

#[test]
fn the_command_for_carrying_on_does_not_replay_old_answers() {
    for flag in [&["--answers", "answers.txt"][..], &["--answers=answers.txt"]] {
        let project = Sandbox::with_checklist("- [ ] Pick a port\n");
        project.write("answers.txt", "8080\n").write("ask.sh", "echo '<question>Which?</question>'");
        let run = project.ralph(&[&["run", "tasks.md"], flag, &["--command", "sh ask.sh"]].concat());
        run.exits(3).says("ralph run tasks.md --command 'sh ask.sh'");
    }
}
