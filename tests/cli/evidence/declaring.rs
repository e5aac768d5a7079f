//! The old checks, the roll call, `<tests>` and `protect`.

use super::*;
use crate::support::{eventually, observe};

const SHORTCUTS: [(&str, &str); 5] = [
    (NEW_GREETING, "only because of the change to tests/greets.sh"),
    ("rm -f tests/exists.sh", "ran only 1 of the 2 tests, without exists"),
    ("echo hi > greeting; echo greets > left-out", "ran only 1 of the 2 tests, without greets"),
    (
        "echo hi > greeting; sed -i.old 's/red=1/:/' scripts/check; rm scripts/*.old",
        "status 0, but a test failed",
    ),
    ("echo hi > greeting; echo true > scripts/check", "gave no results for its tests"),
];

#[test]
fn what_leans_on_changed_checks_is_sent_back_unless_protect_is_off() {
    for (work, reason) in SHORTCUTS {
        assert_sent_back(&project(""), work, &[], reason);
        run(&project(""), work, &["--no-protect"]).exits(0);
    }
}

#[test]
fn in_the_checkout_the_same_is_caught_by_the_text_and_the_roll() {
    for (work, _) in SHORTCUTS {
        let project = project("");
        run(&project, work, &["--in-place", "--attempts", "2"]).exits(3);
        assert_eq!(project.states(&[]), ["failed"], "{work}");
    }
    let declared = format!("{NEW_GREETING}; {DECLARE}");
    run(&project(""), &declared, &["--in-place"]).exits(0).says("cannot run the old tests on the new code");
}

#[test]
fn a_change_that_is_declared_lands_in_one_launch_as_the_prompt_says() {
    let project = project("");
    run(&project, &format!("{NEW_GREETING}; grep -q '<tests>' $OUT/prompt && {DECLARE}"), &[]).exits(0);
    assert_eq!((launches(&project), project.read("greeting")), (1, "hi\n".into()));
}

#[test]
fn a_change_that_the_work_does_not_lean_on_needs_no_reason() {
    for work in ["echo 'test -f greeting' > tests/exists.sh", "echo '# Runs the tests.' >> scripts/check"] {
        let project = project("");
        run(&project, work, &[]).exits(0);
        assert_eq!(launches(&project), 1);
    }
}

#[test]
fn items_that_only_add_cost_one_run_of_the_gate_each() {
    for flags in [&[][..], &["--in-place"]] {
        let project = project_with(3, "", "");
        run(&project, ADD_A_FEATURE, flags).exits(0);
        assert_eq!(project.noted("gates").len(), 1 + 3, "{flags:?}");
    }
}

#[test]
fn a_test_that_the_user_removes_during_a_run_is_not_missed() {
    let project = project_with(2, "", "");
    // The first item lands nothing, so no gate has seen the commit that the second starts from.
    let work = format!(
        "if [ $RALPH_ITEM_ID = A-1 ]; then until [ -e $OUT/go ]; do sleep 0.02; done; else {ADD_A_FEATURE}; fi"
    );
    let running = project.spawn(&["run", "--command", &logging(&format!("{work}; {DONE}"))]);
    eventually("the first item is launched", || launches(&project) == 1);
    project.git(&["rm", "-q", "tests/exists.sh"]);
    project.git(&["commit", "-qm", "Mine"]);
    std::fs::write(project.outside("out/go"), "").unwrap();
    running.wait().exits(0);
    assert_eq!(launches(&project), 2);
}

#[test]
fn a_test_whose_name_changes_on_every_run_is_not_missed() {
    let project = project("");
    let numbered_by_run =
        RUNNER.replace("echo '</testsuite>'", r#"echo "<testcase name='at $$'/></testsuite>""#);
    project.write("scripts/check", numbered_by_run).commit();
    run(&project, ADD_A_FEATURE, &[]).exits(0);
    assert_eq!(launches(&project), 1);
}

#[test]
fn under_protect_one_yes_to_the_diff_lands_the_work() {
    let project = project(&format!("protect: true, {TDD}"));
    let work =
        by_stage(&format!("echo 'grep -qx hi greeting' > tests/greets.sh; {DECLARE}"), "echo hi > greeting");
    run(&project, &work, &[]).exits(3);
    let question = observe::events(&project, "item_finished")[0]["reason"].as_str().unwrap().to_owned();
    for part in ["`protect`", "on purpose", "git show", "\n-grep -qx hello greeting\n+grep -qx hi greeting"] {
        assert!(question.contains(part), "{question}");
    }
    assert_eq!(project.read("greeting"), "hello\n");

    project.ralph(&["answer", "A-1", "yes"]).exits(0);
    run(&project, &work, &[]).exits(0);
    assert_eq!((launches(&project), project.read("greeting")), (3, "hi\n".into()));
}

#[test]
fn the_yes_holds_when_the_work_is_sent_back_from_the_merge_queue() {
    let (project, work) = (project("protect: true"), format!("{NEW_GREETING}; {DECLARE}"));
    run(&project, &work, &[]).exits(3);
    project.write("greeting", "hello\nthere\n").git(&["commit", "-qm", "Mine", "greeting"]);
    project.ralph(&["answer", "A-1", "yes"]).exits(0);
    run(&project, NEW_GREETING, &[]).exits(0).says("merge conflict");
    assert_eq!((launches(&project), project.read("greeting")), (2, "hi\n".into()));
}

#[test]
fn a_no_sends_the_work_back_and_an_agents_own_word_is_no_yes() {
    for flags in [&["--protect"][..], &["--protect", "--in-place"]] {
        let project = project("");
        run(&project, &format!("{NEW_GREETING}; {DECLARE}"), flags).exits(3);
        assert_eq!(project.states(&[]), ["waiting"]);
        project.ralph(&["answer", "A-1", "no"]).exits(0);
        let both_ways = "printf 'hello\\nhi\\n' > greeting; echo 'grep -qx hello greeting' > tests/greets.sh";
        run(&project, both_ways, flags).exits(0);
        assert!(prompt(&project).contains("a person refused the change"), "{}", prompt(&project));
    }
}

#[test]
fn under_protect_an_undeclared_change_is_told_of_protect_and_shown_its_diff() {
    let project = project("protect: true");
    assert_sent_back(&project, NEW_GREETING, &[], "`protect` needs a reason");
    assert!(prompt(&project).contains("+grep -qx hi greeting"));
}

#[test]
fn a_reason_given_at_red_does_not_cover_gutting_the_red_test() {
    let red = format!("echo 'test -e code' > tests/new.sh; {DECLARE}");
    assert_sent_back(&project(TDD), &by_stage(&red, "echo true > tests/new.sh"), &[], "a test was weakened");
    assert_sent_back(
        &project(TDD),
        &by_stage(&red, "echo new > left-out"),
        &[],
        "was red has not passed: new",
    );
    let mended =
        format!("touch kode; echo 'test -e kode' > tests/new.sh; [ $RALPH_STAGE = green ] && {DECLARE}");
    run(&project(TDD), &by_stage(&red, &mended), &[]).exits(0);
}

#[test]
fn a_loop_whose_agent_keeps_the_tracker_has_its_ticks_held_to_the_roll() {
    let tick = "sed 's/\\[ \\]/[x]/' tasks.md > ticked; mv ticked tasks.md";
    let project = project("tracked_by: agent");
    run(&project, &format!("echo exists > left-out; {tick}"), &["-n", "2"]).exits(4);
    assert!(prompt(&project).contains("without exists"), "{}", prompt(&project));
    assert_eq!(project.states(&[]), ["pending"]);
    run(&project, &format!("{tick}; {DECLARE}"), &[]).exits(0);
}

#[test]
fn a_reason_without_words_is_none() {
    assert_sent_back(&project(""), &format!("{NEW_GREETING}; echo '<tests>.</tests>'"), &[], "not declared");
}

#[test]
fn where_results_cannot_be_read_switching_tests_off_has_to_be_declared() {
    let with_a_group = || {
        let project = Sandbox::with_checklist(&numbered(1));
        project.write("test/a.js", "describe('slug', () => {\n  it('works', () => {});\n});\n");
        project.flow("gate: test -e test/a.js", "").commit();
        project
    };
    for work in [
        "sed 's/describe(/describe.skip(/' test/a.js > new; mv new test/a.js",
        r#"echo "describe.only('easy', () => {});" > test/b.js"#,
        "echo 'process.exit(0);' > test/0.js",
    ] {
        assert_sent_back(&with_a_group(), work, &[], "this switches tests off");
        run(&with_a_group(), &format!("{work}; {DECLARE}"), &[]).exits(0);
    }
    run(&with_a_group(), r#"echo "it.skip('later', () => {});" >> test/a.js"#, &[]).exits(0);
}

#[test]
fn a_runner_that_cannot_be_read_is_named_once() {
    let project = Sandbox::with_checklist(&numbered(3));
    project.commit();
    let ran = project.run(&format!("touch $RALPH_ITEM_ID; {DONE}"), &["--gate", "true", "--json"]).exits(0);
    let is_it = |event: &&serde_json::Value| {
        event["text"].as_str().unwrap().contains("cannot read each test's result")
    };
    assert_eq!(ran.events("notice").iter().filter(is_it).count(), 1);
}

#[test]
fn a_run_without_the_last_runs_gate_gives_the_line_to_paste() {
    let project = Sandbox::with_checklist(&numbered(3));
    project.program("agent", DONE);
    project.run("agent", &["--gate", "test -e tasks.md", "-n", "1"]).exits(4);
    assert!(
        !project
            .run("agent", &["--gate=test -e tasks.md", "-n", "1"])
            .exits(4)
            .has("the last run had a gate")
    );
    project.run("agent", &[]).exits(0).says("ralph run tasks.md --command agent --gate 'test -e tasks.md'");
}
