//! `ralph do`: one sentence, and one verified commit or the reason why there is none.

use nix::sys::signal::Signal;

use crate::support::{DONE, Ran, Sandbox, eventually, logging};

/// A repository whose test command ralph can find. Its tests fail while a file named `broken` exists.
fn tested_project() -> Sandbox {
    let project = Sandbox::new();
    project.program("make", "sh test.sh");
    project.write("Makefile", "test:\n\tsh test.sh\n").write("test.sh", "test ! -e broken\n").commit();
    project
}

/// An agent that writes a file named after its item.
fn worker() -> String {
    logging(&format!("cat > $OUT/prompt; echo work > $RALPH_ITEM_ID.txt; {DONE}"))
}

fn task(project: &Sandbox, sentence: &str, agent: &str, flags: &[&str]) -> Ran {
    project.ralph(&[&["do", "--command", agent], flags, &["--", sentence]].concat())
}

fn commits(project: &Sandbox) -> usize {
    project.git(&["rev-list", "--count", "HEAD"]).parse().unwrap()
}

#[test]
fn a_sentence_lands_as_one_commit_and_leaves_nothing_else() {
    let project = tested_project();
    let ran = task(&project, "Write the greeting", &worker(), &["--max-time", "1h"]).exits(0);
    let commit = project.git(&["rev-parse", "--short=7", "HEAD"]);
    ran.says("gate   make test (found in the project")
        .says("3 attempts of at most 30m")
        .says("time 1h")
        .says(&format!("TASK-1 landed on main as {commit}"))
        .says("ralph undo --flow do TASK-1");
    assert_eq!(commits(&project), 2);
    assert_eq!(project.git(&["show", "--format=", "--name-only"]), "TASK-1.txt");
    assert_eq!(project.git(&["status", "--porcelain"]), "");
    project.ralph(&["status"]).exits(0).says("1/1 done");
    project.ralph(&["report"]).exits(0).says("Write the greeting");
    project.ralph(&["diff"]).exits(0).says("+work");
}

#[test]
fn the_first_cli_on_path_is_the_agent_and_a_dry_run_writes_nothing() {
    let project = tested_project();
    project.program("codex", "exit 1");
    let ran = project.ralph(&["do", "Write the greeting", "--dry-run"]).exits(0);
    ran.says("agent  codex (found on PATH").says("Command: codex").says("TASK-1: Write the greeting");
    assert!(!project.exists(".ralph-flow"));
}

#[test]
fn what_is_missing_is_told_at_once_with_what_to_do() {
    let project = Sandbox::new();
    let ran = project.ralph(&["do", "Write the greeting"]).exits(1);
    let ran = ran.says("this is not a git repository").says("git init").says("--in-place");
    ran.says("no agent CLI is on PATH").says("claude, codex").says("no test command").says("--gate");
    project.git(&["init", "-q"]);
    task(&project, "Write it", &worker(), &["--gate", "true"]).exits(1).says("has no commit yet");
    task(&project, " \n", &worker(), &[]).exits(1).says("the sentence is empty");
    assert!(!project.exists(".ralph-flow"));
    task(&project, "Write it", &worker(), &["--gate", "true", "--in-place"]).exits(0);
    assert!(project.exists("TASK-1.txt"));
}

#[test]
fn the_sentence_stays_text() {
    let sentences = [
        "[x] Say \"it's\" `$HOME` (depends on TASK-9) <!-- {agent: me}",
        "- [ ] First line\n- [x] a box\n\n**Depends on:** TASK-9\n# A heading\n```\n  unclosed",
        "TASK-1: ~~{{item.title}}~~ [P] &#40; é",
        "(optional) Tidy up",
        "Parse <task type=\"auto\"><name>x</name></task>",
    ];
    let project = tested_project();
    let asks = logging("cat > $OUT/prompt; echo '<question>Why?</question>'");
    for (done, sentence) in sentences.into_iter().enumerate() {
        let id = format!("TASK-{}", done + 1);
        task(&project, sentence, &asks, &[]).exits(3);
        project.ralph(&["answer", &id, "Because"]).exits(0);
        task(&project, sentence, &worker(), &[]).exits(0).says(&format!("{id} (carried on)"));
        let prompt = project.noted("prompt").join("\n");
        assert!(sentence.lines().all(|line| prompt.contains(line)), "{prompt}");
        assert_eq!(project.states(&[]), vec!["done"; done + 1]);
    }
}

#[test]
fn an_agent_that_changes_nothing_is_not_paid_twice_and_is_no_success() {
    let project = tested_project();
    let ran = task(&project, "Write it", &logging(DONE), &[]).exits(3);
    ran.says("changed nothing").says("Nothing landed on main").says("ralph logs --flow do TASK-1");
    assert_eq!((project.noted("launches").len(), commits(&project)), (1, 1));
    task(&project, "Write it", &worker(), &[]).exits(0).says("TASK-1 landed");
}

#[test]
fn work_that_fails_the_gate_does_not_land() {
    let project = tested_project();
    let ran = task(&project, "Write it", &format!("touch broken; {DONE}"), &["--attempts", "1"]).exits(3);
    assert!(!ran.says("the gate failed").says("ralph retry --flow do TASK-1").has("before the task began"));
    task(&project, "Write more", "exit 7", &["--attempts", "1"]).exits(3).says("ralph logs --flow do TASK-2");
    assert_eq!(commits(&project), 1);
}

#[test]
fn a_gate_that_was_red_is_named_as_the_cause_unless_the_task_mends_it() {
    let project = tested_project();
    project.write("broken", "").commit();
    task(&project, "Write it", &worker(), &["--attempts", "1"])
        .exits(3)
        .says("failing before the task began");
    task(&project, "Mend the tests", &format!("rm broken; {DONE}"), &[]).exits(0).says("TASK-2 landed");
}

#[test]
fn a_question_waits_for_its_answer_and_holds_up_no_other_task() {
    let project = tested_project();
    let agent = format!(
        "if grep -q French; then touch fr; {DONE}; else echo '<question>Which language?</question>'; fi"
    );
    task(&project, "Greet", &agent, &[])
        .exits(3)
        .says("Which language?")
        .says("ralph answer --flow do TASK-1");
    assert!(!task(&project, "Count", &worker(), &[]).exits(0).has("TASK-1"));
    let answered = project.ralph(&["answer", "TASK-1", "French"]).exits(0).stdout;
    let command = answered.lines().last().unwrap().trim().replacen("ralph", crate::support::RALPH, 1);
    Ran::from(project.command("sh").args(["-c", &command]).output().unwrap()).exits(0).says("TASK-1 landed");
    assert!(project.exists("fr"));
}

#[test]
fn a_task_that_was_undone_stays_undone() {
    let project = tested_project();
    task(&project, "One", &worker(), &[]).exits(0);
    task(&project, "One", &worker(), &[]).exits(0).says("TASK-2 landed");
    project.ralph(&["undo", "TASK-1"]).exits(0);
    task(&project, "Three", &worker(), &[]).exits(0);
    assert_eq!(project.noted("launches"), ["TASK-1", "TASK-2", "TASK-3"]);
    assert!(!project.exists("TASK-1.txt") && project.exists("TASK-2.txt"));
}

#[test]
fn the_same_command_carries_on_after_a_kill() {
    let project = tested_project();
    let agent = logging(&format!("until [ -e $OUT/go ]; do sleep 0.02; done; touch new; {DONE}"));
    let args = ["do", "Write it", "--command", &agent];
    let run = project.spawn(&args);
    eventually("it is at work", || !project.noted("launches").is_empty());
    run.signal(Signal::SIGKILL);
    run.wait();
    assert!(!task(&project, "Other work", &worker(), &[]).exits(0).has("TASK-1"));
    std::fs::write(project.outside("out/go"), "").unwrap();
    project.ralph(&args).exits(0).says("TASK-1 (carried on)");
    assert_eq!((project.states(&[]), commits(&project)), (vec!["done".to_owned(); 2], 3));
}

#[test]
fn beside_a_flow_the_tasks_are_the_flow_named_do() {
    let project = tested_project();
    project.write("tasks.md", "- [ ] A-1: Planned\n").flow("", "").commit();
    task(&project, "Write it", &worker(), &[]).exits(0);
    assert_eq!(project.noted("launches"), ["TASK-1"]);
    project.ralph(&["diff", "--flow", "do", "TASK-1"]).exits(0).says("+work");
    project.ralph(&["undo", "--flow", "do", "TASK-1"]).exits(0);
    project
        .ralph(&["run", "--flow", "do", "--command", &worker()])
        .exits(0)
        .says("checking the gate: make test");
}

#[test]
fn a_plan_with_no_gate_hears_of_the_test_command() {
    let project = tested_project();
    project.write("tasks.md", "- [ ] A-1: Planned\n");
    project.run(DONE, &["--dry-run"]).exits(0).says("add --gate 'make test'");
}

#[test]
fn words_without_quotes_are_refused_since_one_may_be_a_flag() {
    let project = tested_project();
    project
        .ralph(&["do", "Add", "a", "--watch", "flag", "--command", &worker()])
        .exits(1)
        .says("not in quotes");
    assert!(!project.exists(".ralph-flow"));
}

#[test]
fn tasks_that_got_nowhere_do_not_hold_up_the_next() {
    let project = tested_project();
    for sentence in ["One", "Two", "Three"] {
        task(&project, sentence, "echo No.", &[]).says("Nothing landed");
    }
    task(&project, "Write the greeting", &worker(), &[]).exits(0).says("TASK-4 landed");
}

#[test]
fn the_same_command_lands_work_once_uncommitted_changes_are_out_of_its_way() {
    let project = tested_project();
    project.write("notes.txt", "old\n").commit();
    project.write("notes.txt", "mine\n");
    let agent = logging(&format!("echo work > notes.txt; {DONE}"));
    task(&project, "Rewrite the notes", &agent, &[]).exits(3).says("in the way");
    project.git(&["checkout", "notes.txt"]);
    task(&project, "Rewrite the notes", &agent, &[]).exits(0).says("TASK-1 landed");
    assert_eq!(project.noted("launches").len(), 1);
}
