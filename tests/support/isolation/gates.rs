//! A gate judges the item's own tree, and what passes it by is named.

use super::{Level, files_on_main, project, sh};
use crate::support::{DONE, Sandbox, eventually};

const BREAK: &str = "echo broken > src/code.py";

/// Its one test reads its one source file.
fn with_code() -> Sandbox {
    let project = project(1);
    project.write("src/code.py", "fine\n").write("tests/test_code.py", "");
    project.write("tests/all.sh", "cd \"$(dirname \"$0\")/..\" && grep -q fine src/code.py\n").commit();
    project
}

pub fn a_gate_that_leads_to_the_checkout_never_lets_broken_work_land(level: Level) {
    for (gate, advice) in [
        ("cd ROOT && grep -q fine src/code.py", "--gate 'cd . && grep -q fine src/code.py'"),
        ("sh ROOT/tests/all.sh", "--gate 'sh ./tests/all.sh'"),
        ("wrapper", "what `wrapper` runs names your checkout"),
    ] {
        let project = with_code();
        let root = project.root.to_str().unwrap();
        project.program("wrapper", &format!("cd {root} && grep -q fine src/code.py"));
        let flags = ["--gate", &gate.replace("ROOT", root), "--attempts", "1"];
        let check = level.ralph(&project, &[&["check", "tasks.md", "--command", DONE], &flags[..]].concat());
        let run = level.run(&project, BREAK, &flags);
        if level.has_view {
            check.exits(0);
            run.exits(3);
        } else {
            check.exits(1).says(advice).says("Not ready");
            run.exits(1).says("does not test the agents' work").says(advice);
            assert!(project.noted("launches").is_empty(), "{gate}");
        }
        assert_eq!(project.git(&["show", "main:src/code.py"]), "fine", "{gate}");
        assert_eq!(project.read("src/code.py"), "fine\n");
    }
}

pub fn a_red_gate_that_leads_to_the_checkout_costs_no_launch_in_vain(level: Level) {
    let project = with_code();
    let gate = format!("cd {} && grep mended src/code.py", project.root.display());
    let run = level.run(&project, "echo mended > src/code.py", &["--gate", &gate]);
    if level.has_view {
        run.exits(0);
    } else {
        run.exits(1).says("--gate 'cd . && grep mended src/code.py'");
    }
    assert_eq!(project.noted("launches").len(), usize::from(level.has_view));
}

pub fn an_honest_gate_is_probed_once_and_may_name_the_checkout(level: Level) {
    let project = with_code();
    project.write("tool.sh", "grep -q fine src/code.py\n");
    let gate = "head -c 5 src/code.py | head -1 | cut -c1-4 >> $OUT/seen; sh tests/all.sh";
    let check = ["check", "tasks.md", "--command", DONE, "--gate", gate];
    level.ralph(&project, &check).exits(0).says("Ready to run");
    let run = level.run(&project, "touch work", &["--gate", gate]).exits(0);
    assert!(!run.has("does not test"));
    assert_eq!(project.noted("seen").iter().filter(|seen| *seen != "fine").count(), 1);

    project.write("tasks.md", "- [ ] A-2: Task\n");
    let gate = format!("ls {0}/tests && sh {0}/tool.sh", project.root.display());
    level.run(&project, "touch more", &["--gate", &gate]).exits(0);
    assert_eq!(
        files_on_main(&project),
        "more shared src/code.py tasks.md tests/all.sh tests/test_code.py work"
    );
}

pub fn a_gate_that_ignores_the_code_is_said_to(level: Level) {
    let project = with_code();
    level
        .run(&project, "touch work", &["--gate", "test -e shared"])
        .exits(0)
        .says("every source file broken");
    assert_eq!(project.read("src/code.py"), "fine\n");
}

pub fn a_gate_that_passes_only_in_the_checkout_costs_nothing(level: Level) {
    let project = project(1);
    project.write(".gitignore", "*.conf\n").commit().write("local.conf", "").write("other.conf", "");
    let flags = ["--gate", "cat local.conf"];
    let copy = format!("cp -R {}/local.conf .", project.root.display());
    let advice = &format!("--setup '{copy}'");
    level
        .ralph(&project, &[&["check", "tasks.md", "--command", DONE], &flags[..]].concat())
        .exits(1)
        .says(advice);
    level.run(&project, "touch work", &flags).exits(1).says("passes in your checkout").says(advice);
    assert!(project.noted("launches").is_empty());

    let check = ["check", "tasks.md", "--command", DONE, flags[0], flags[1], "--setup", &copy];
    level.ralph(&project, &check).exits(0).says("the gate passes in a worktree");

    sh(&project, "rm -rf ../home/.cache");
    let advice = r#"worktree: {copy: ["local.conf"]}"#;
    project.flow("", "");
    level.ralph(&project, &["check", "--command", DONE, flags[0], flags[1]]).exits(1).says(advice);
    project.flow(advice, "");
    level.ralph(&project, &["run", "--command", &format!("touch work; {DONE}"), flags[0], flags[1]]).exits(0);
    assert!(project.exists("work"));
}

pub fn a_gate_that_is_red_only_on_the_landing_branch_lets_agents_mend_it(level: Level) {
    let project = project(1);
    sh(&project, "git branch night && touch needed && git add needed && git commit -qm Needed");
    project.flow("worktree: {branch: night}\ngate: test -e needed", "");
    level.ralph(&project, &["run", "--command", &format!("touch needed; {DONE}")]).exits(0);
}

pub fn an_edit_by_the_checkouts_path_is_gated_or_named(level: Level) {
    for (act, named) in [
        (BREAK.to_owned(), "src/code.py"),
        (format!("{BREAK}; git commit -qam Broken"), "src/code.py"),
        (format!("{BREAK}; git config user.name Agent"), ".git/config"),
    ] {
        let project = with_code();
        let work = format!("cd {}; {act}", project.root.display());
        let run = level.run(&project, &work, &["--gate", "sh tests/all.sh", "--attempts", "1"]);
        if level.has_view {
            run.exits(3);
            assert_eq!(project.read("src/code.py"), "fine\n");
            assert_eq!(project.git(&["log", "-1", "--format=%s"]), "Work by the user");
        } else {
            run.says("A-1 changed nothing in its worktree").says(named);
        }
    }
}

pub fn the_user_may_edit_and_commit_during_a_run(level: Level) {
    let project = project(2);
    project.write("draft", "from before\n");
    let work = "touch $RALPH_ITEM_ID $OUT/working; until [ -e $OUT/edited ]; do sleep 0.02; done";
    let run = std::thread::scope(|scope| {
        let run = scope.spawn(|| level.run(&project, work, &["--gate", "true"]));
        eventually("the agent works", || project.outside("out/working").exists());
        sh(
            &project,
            "touch mine && git add mine && git commit -qm Mine && echo 1 > shared; touch $OUT/edited",
        );
        run.join().unwrap().exits(0)
    });
    assert_eq!(run.has("without passing the gate: mine, shared."), !level.has_view, "{}", run.stdout);
    assert_eq!(files_on_main(&project), "A-1 A-2 mine shared tasks.md");
    assert_eq!(project.read("shared"), "1\n");

    project.write("tasks.md", "- [ ] A-3: Task\n");
    assert!(!level.run(&project, work, &["--gate", "true"]).exits(0).has("without passing the gate"));
}

pub fn setup_shows_its_progress(level: Level) {
    let project = project(1);
    let setup = "echo fetching left-pad; until [ -e $OUT/seen ]; do sleep 0.02; done";
    let args = ["run", "tasks.md", "--command", DONE, "--gate", "true", "--setup", setup];
    let run = project.spawn(&[&args, level.flags].concat());
    eventually("the setup's line is shown", || run.output().contains("s: fetching left-pad"));
    sh(&project, "touch $OUT/seen");
    run.wait().exits(0).says("setting up with");
}
