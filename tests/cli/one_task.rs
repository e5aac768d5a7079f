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

#[test]
fn code_that_ends_a_run_of_tap_early_does_not_land() {
    let project = tested_project();
    project.write("lib.sh", "one() { true; }\ntwo() { true; }\n");
    project.write("test.sh", "echo 1..2; . ./lib.sh; one && echo ok 1 one; two && echo ok 2 two\n").commit();
    for code in ["exit 0", "two() { exit 0; }"] {
        let agent = format!("echo '{code}' >> lib.sh; {DONE}");
        task(&project, code, &agent, &["--attempts", "1"]).exits(3).says("gave no results for its tests");
    }
    assert!(!task(&project, "Write it", &worker(), &[]).exits(0).has("only its exit code"));
}

#[test]
fn the_last_lines_say_when_only_the_exit_code_was_checked() {
    let ran = task(&tested_project(), "Write it", &worker(), &[]).exits(0);
    ran.says("Not checked: ralph cannot read each test's result from `make test`, so only its exit code");
}

#[test]
fn each_task_is_found_on_its_own_branch_whatever_ran_since() {
    let project = tested_project();
    let files = |branch: &str| project.git(&["ls-tree", "--name-only", branch]).replace('\n', " ");
    task(&project, "One", &worker(), &["--branch", "first"]).exits(0);
    task(&project, "Two", &worker(), &[]).exits(0);
    task(&project, "Three", &worker(), &["--branch", "second"]).exits(0);
    project.ralph(&["diff", "TASK-1"]).exits(0).says("+work");
    project.ralph(&["undo", "TASK-1"]).exits(0).says("Reverted TASK-1 on first in");
    project.ralph(&["undo", "TASK-2"]).exits(0).says("Reverted TASK-2 in");
    assert_eq!([files("first"), files("main")], ["Makefile test.sh"; 2]);
    assert_eq!(files("second"), "Makefile TASK-2.txt TASK-3.txt test.sh");
}

#[test]
fn a_task_whose_branch_was_merged_is_undone_where_it_was_merged() {
    let project = tested_project();
    task(&project, "One", &worker(), &["--branch", "first"]).exits(0);
    project.git(&["merge", "-q", "first"]);
    project.ralph(&["undo", "TASK-1"]).exits(0).says("Reverted TASK-1 in");
    assert!(!project.exists("TASK-1.txt"));
}

const ASKS_IN_PLAIN_WORDS: &str = r"if grep -q French; then touch fr; echo '<promise>DONE</promise>'; else printf 'Which language?\n- Greek\n- Urdu\n'; fi";

#[test]
fn a_question_in_plain_words_is_put_after_one_launch() {
    let project = tested_project();
    let agent = logging(ASKS_IN_PLAIN_WORDS);
    task(&project, "Greet", &agent, &[]).exits(3).says("    Which language?\n    - Greek\n    - Urdu\n");
    assert_eq!(project.noted("launches").len(), 1);
    project.ralph(&["answer", "TASK-1", "French"]).exits(0);
    task(&project, "Greet", &agent, &[]).exits(0).says("TASK-1 landed");
}

#[test]
fn in_a_plan_such_a_question_waits_only_after_a_reminder() {
    let project = tested_project();
    project.write("tasks.md", "- [ ] A-1: Greet\n- [ ] A-2: Count\n");
    let goes_on = format!("if grep -q 'held no promise'; then touch a; {DONE}; else echo 'Shall I?'; fi");
    let agent = format!("if [ $RALPH_ITEM_ID = A-1 ]; then {ASKS_IN_PLAIN_WORDS}; else {goes_on}; fi");
    project.run(&logging(&agent), &[]).exits(3).says("Which language?");
    assert_eq!(project.states(&["tasks.md"]), ["waiting", "done"]);
    assert_eq!(project.noted("launches").len(), 4);
}

#[test]
fn an_agent_that_asks_after_doing_the_work_is_only_reminded_of_its_promise() {
    let project = tested_project();
    let agent = format!("if [ -e new ]; then {DONE}; else touch new; echo 'Anything else?'; fi");
    task(&project, "Write it", &agent, &[]).exits(0);
}

#[test]
fn a_failure_shows_the_last_words_of_an_agent_that_stopped_short() {
    let project = tested_project();
    task(&project, "One", "echo I lack the key.", &[])
        .exits(3)
        .says("(3 attempts); its last words: I lack the key.");
    let agent = format!("echo It is there already.; {DONE}");
    task(&project, "Two", &agent, &[]).exits(3).says("nothing; its last words: It is there already.");
}

/// Its one failing test passes once the file `mended` exists.
fn red_project() -> Sandbox {
    let project = tested_project();
    let tests =
        "echo 1..2; echo ok 1 one; [ -e mended ] && echo ok 2 two && exit; echo not ok 2 two; exit 1\n";
    project.write("test.sh", tests).commit();
    project
}

#[test]
fn a_gate_that_stays_as_red_as_it_was_gets_two_launches_and_advice_that_works() {
    let project = red_project();
    task(&project, "Write it", &worker(), &[])
        .exits(3)
        .says("add --known-failures to let 1 test go on failing");
    assert_eq!(project.noted("launches").len(), 2);
    task(&project, "Write more", &worker(), &["--attempts", "4"]).exits(3).says("still is (4 attempts)");
    task(&project, "Write it", &worker(), &["--known-failures"]).exits(0).says("TASK-1 landed");

    let mends_at_the_second_try = format!("[ -e tried ] && touch mended; touch tried; {DONE}");
    task(&project, "Mend the test", &mends_at_the_second_try, &[]).exits(0);
}

#[test]
fn known_failures_is_not_advised_where_it_is_given_or_cannot_help() {
    let unreadable = tested_project();
    unreadable.write("broken", "").commit();
    for flags in [&[][..], &["--known-failures"]] {
        let ran = task(&unreadable, "Write it", &worker(), flags).exits(3);
        assert!(!ran.says("mend that first, or name another gate with --gate").has("add --known-failures"));
    }
    let ran = task(&red_project(), "Write it", "echo No.", &["--known-failures"]).exits(3);
    assert!(!ran.has("add --known-failures") && !ran.has("before the task began"));
}

#[test]
fn the_setup_is_not_shown_as_going_on_once_the_agent_works() {
    let ran = task(&tested_project(), "Write it", &worker(), &["--setup", "true", "--json"]).exits(0);
    let texts: Vec<_> = ran.events("activity").iter().map(|event| event["text"].clone()).collect();
    assert_eq!(texts[..2], ["setting up with `true`", "working"]);
}

#[test]
fn the_diff_of_a_protected_test_keeps_its_lines() {
    let project = tested_project();
    let agent = format!("echo true > test.sh; echo '<tests>It was wrong</tests>'; {DONE}");
    let ran = task(&project, "Loosen it", &agent, &["--protect"]).exits(3);
    let ran = ran.says("\n    -test ! -e broken\n    +true\n").says("Answer `yes` or `no`.");
    assert_eq!(ran.stdout.matches("--- a/test.sh").count(), 1);
    assert!(!project.ralph(&["status", "--items"]).exits(0).says("May it land?").has("--- a/"));
}

#[test]
fn a_gate_that_fails_only_in_a_worktree_shows_its_error_and_names_flags() {
    let project = tested_project();
    project.write("local.conf", "");
    let gate = r"test -e local.conf || { printf 'Error: no %s\n at a\n at b\n at c\n' settings; exit 1; }";
    let ran = task(&project, "Write it", &worker(), &["--gate", gate]).exits(1);
    assert!(!ran.says("| Error: no settings").says("| at c\nhelp: ").says("--setup").has("worktree.copy"));
}
