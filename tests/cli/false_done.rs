//! Ways in which work could count although the gate fails on what the user is left with.

use crate::support::{DONE, Sandbox, eventually, logging, numbered};
use crate::worktrees::{committed, files};

fn ignoring(pattern: &str) -> Sandbox {
    let project = Sandbox::with_checklist(&numbered(1));
    project.write(".gitignore", pattern).write("check.sh", "true\n").commit();
    project
}

#[test]
fn work_that_needs_an_ignored_file_or_an_empty_folder_goes_back() {
    for (make, needed) in [("mkdir -p lib; touch lib/a", "lib/a"), ("mkdir -p out", "out")] {
        let project = ignoring("lib/\n");
        let agent = format!(
            "cat > $OUT/prompt; {make}; echo 'test -e {needed}' > check.sh; \
             if [ $RALPH_ATTEMPT = 2 ]; then touch {0}/a; git add -f {0}; fi; {DONE}",
            &needed[..3]
        );
        project.run(&agent, &["--gate", "sh check.sh"]).exits(0).says("in a clean checkout");
        assert!(project.exists(needed));
        assert!(project.noted("prompt").concat().contains(&format!("do not land: {}.", &needed[..3])));
    }
}

#[test]
fn caches_and_what_the_gate_itself_makes_cost_no_second_gate() {
    for made in ["build .pytest_cache", "node_modules dist"] {
        let project = ignoring("build\ndist\n");
        let agent = format!("for d in {made}; do mkdir -p $d; touch $d/x; done; touch work; {DONE}");
        project.run(&agent, &["--gate", "echo >> $OUT/gates; mkdir -p build; touch build/x"]).exits(0);
        assert_eq!(project.noted("gates").len(), 2, "one before any work, and one after the launch");
    }
}

#[test]
fn the_gate_sees_copied_files_as_the_user_has_them() {
    let project = ignoring(".env\n");
    project.flow("worktree: {copy: [.env]}\ngate: sh check.sh", "").commit().write(".env", "A\n");
    let agent = format!("echo B >> .env; echo 'grep -q B .env' > check.sh; {DONE}");
    project.run(&agent, &["--attempts", "1"]).exits(3);
    assert_eq!(project.read("check.sh"), "true\n");
}

/// Its item has passed with "first" in the file `made`, and has not landed.
pub fn with_work_held_back() -> Sandbox {
    let project = committed(1);
    project.write("made", "mine\n");
    project.run(&format!("echo first > made; {DONE}"), &[]).exits(3);
    std::fs::remove_file(project.root.join("made")).unwrap();
    project
}

#[test]
fn work_that_was_held_back_has_to_pass_a_gate_that_has_changed() {
    let project = with_work_held_back();
    project.ralph(&["answer", "A-1", "moved"]).exits(0);
    project.run(&format!("echo second > made; {DONE}"), &["--gate", "! grep -q first made"]).exits(0);
    assert_eq!(project.read("made"), "second\n");
}

#[test]
fn work_that_was_held_back_does_not_finish_another_item_with_its_id() {
    let reworded = numbered(1).replace('\n', ", too\n");
    for (checklist, made) in [("- [ ] A-1: Export as CSV\n", "second\n"), (&reworded, "first\nsecond\n")] {
        let project = with_work_held_back();
        project.write("tasks.md", checklist);
        project.run(&format!("echo second >> made; {DONE}"), &[]).exits(0);
        assert_eq!(project.read("made"), made);
    }
}

#[test]
fn a_new_checklist_under_a_watching_run_is_worked_on_though_its_ids_are_the_same() {
    let project = Sandbox::with_checklist("- [ ] 1. Read dates\n");
    project.program("agent", &logging(DONE));
    let run = project.spawn(&["run", "tasks.md", "--command", "agent", "--watch"]);
    eventually("the first tick", || project.read("tasks.md").contains("[x]"));
    project.write("tasks.md", "- [ ] 1. Write dates\n");
    eventually("the second tick", || project.read("tasks.md").contains("[x]"));
    project.ralph(&["stop"]).exits(0);
    run.wait();
    assert_eq!(project.noted("launches"), ["1", "1"]);
}

#[test]
fn work_that_git_cannot_record_is_named() {
    let project = ignoring("out/\n");
    project.write("tasks.md", numbered(2));
    let agent = format!("if [ $RALPH_ITEM_ID = A-1 ]; then mkdir out; touch out/page; fi; {DONE}");
    let run = project.run(&agent, &[]).exits(0).says("A-1 wrote to out, which git does not record");
    assert!(!run.has("A-2 wrote"));
}

#[test]
fn an_edit_inside_a_submodule_is_named() {
    let (project, library) = (committed(1), committed(1));
    let submodule = ["-c", "protocol.file.allow=always", "submodule"];
    project.git(&[&submodule[..], &["add", "-q", library.root.to_str().unwrap(), "lib"]].concat());
    project.commit();
    let setup = format!("git {} update --init", submodule.join(" "));
    let agent = format!("echo 1 > lib/shared; touch work; {DONE}");
    project.run(&agent, &["--setup", &setup]).exits(0).says("A-1 wrote to lib, which git does not record");
}

#[test]
fn in_the_checkout_no_verdict_excuses_a_weakened_test() {
    let again = r"printf '<items>\n## NEW-1: More\n</items>\n<promise>AGAIN</promise>\n'";
    for verdict in ["echo '<promise>SKIP: covered</promise>'", again] {
        let project = Sandbox::with_checklist(&numbered(1));
        project.flow("gate: 'true'", "protect: true, allow_skip: true").write("tests/a.sh", "test -e a\n");
        let agent = logging(&format!("echo true > tests/a.sh; {verdict}"));
        project.run(&agent, &["--attempts", "1"]).exits(3).says("a test was weakened");
        assert_eq!(project.noted("launches"), ["A-1"]);
    }
}

#[test]
fn started_from_a_git_hook_agents_still_commit_in_their_worktrees() {
    let mut project = committed(1);
    let git_folder = project.root.join(".git");
    project.set_env("GIT_DIR", git_folder.to_str().unwrap());
    let agent = format!("touch bad; git add -A; git commit -qm Ungated; {DONE}");
    project.run(&agent, &["--gate", "test ! -e bad", "--attempts", "1"]).exits(3);
    assert_eq!(files(&project, "main"), "shared tasks.md");
}
