//! The checkout's own path shows the workspace.

use super::{project, ralph};
use crate::machine::Machine;
use crate::support::isolation::{files_on_main, sh};
use crate::support::{DONE, Ran, Sandbox};
use crate::tools;

const WITH_VIEW: [(Machine, &str); 4] =
    [(Machine::Root, "auto"), (Machine::User, "auto"), (Machine::Root, "strict"), (Machine::User, "strict")];

/// Its `node_modules` has a launcher that names the checkout, as those of installed packages do.
fn with_packages(items: usize, level: &str) -> Sandbox {
    let project = project(items, &format!("sandbox: {level}\nlimits: {{attempts: 1}}"), "");
    project.write(".gitignore", "node_modules\n.env\n").write("code", "good\n").commit();
    project.write("node_modules/pad/index.js", "pad\n").write(".env", "secret\n");
    project.write("node_modules/test", format!("grep good {}/code\n", project.root.display()));
    project
}

#[test]
fn what_is_done_by_the_checkouts_path_goes_through_the_gate() {
    for (machine, level) in WITH_VIEW {
        let project = with_packages(2, level);
        let agent = format!(
            "cd {} && case $RALPH_ITEM_ID in A-1) echo good work;; *) echo bad;; esac > code && \
             git commit -qam Direct && git gc -q && git fsck && git log --oneline main && {DONE}",
            project.root.display()
        );
        ralph(machine, &project, &["run", "--command", &agent, "--gate", "sh node_modules/test"])
            .exits(3)
            .says(&format!("sandbox: {level}, your checkout is hidden from agents"));
        assert_eq!(project.states(&[]), ["done", "failed"]);
        assert_eq!(project.read("code"), "good work\n");
        assert_eq!(project.git(&["rev-list", "--count", "main"]), "2");
    }
}

#[test]
fn dependencies_are_private_without_being_copied() {
    for (machine, level) in WITH_VIEW {
        let project = with_packages(1, level);
        project.write("node_modules/large", vec![1; 20 << 20]);
        let agent = format!(
            "wc -c < node_modules/large > size; echo changed > node_modules/pad/index.js; rm node_modules/test
             mkdir node_modules/new; cp node_modules/pad/index.js seen; {DONE}"
        );
        let gate = "grep pad node_modules/pad/index.js";
        ralph(machine, &project, &["run", "--command", &agent, "--gate", gate]).exits(0);
        assert_eq!(project.read("seen"), "changed\n");
        assert_eq!(project.read("size").trim(), (20 << 20).to_string());
        assert_eq!(sh(&project, "ls node_modules; cat node_modules/pad/*"), "large\npad\ntest\npad");
        assert_eq!(sh(&project, "find ../home -type f -size +1000k"), "");
    }
}

#[test]
fn dependencies_that_an_agent_cleans_away_come_back() {
    let project = with_packages(2, "auto");
    let agent = format!("git clean -fdx; cat node_modules/pad/index.js; touch $RALPH_ITEM_ID; {DONE}");
    ralph(Machine::User, &project, &["run", "--command", &agent, "--gate", "sh node_modules/test"]).exits(0);
    assert_eq!(project.read("node_modules/pad/index.js"), "pad\n");
}

#[test]
fn a_setup_that_makes_the_folder_itself_keeps_the_view() {
    for level in ["auto", "strict"] {
        let project = with_packages(1, level);
        let setup = "rm -rf node_modules && mkdir node_modules && echo fresh > node_modules/made";
        let agent = format!("ls node_modules > seen; {DONE}");
        let run = ralph(Machine::User, &project, &["run", "--command", &agent, "--setup", setup]).exits(0);
        assert!(!run.has("not hidden from agents"));
        assert_eq!(project.read("seen"), "made\n");
        assert!(project.exists("node_modules/test") && !project.exists("node_modules/made"));
    }
}

#[test]
fn an_untracked_agent_gate_and_tool_still_start() {
    for (machine, level) in WITH_VIEW {
        let mut project = with_packages(1, level);
        let root = project.root.display().to_string();
        project.write("my agent.sh", format!("tool > work; cat {root}/.env >> work; {DONE}"));
        project.write("gate.sh", "test -e code").write("tools/tool", "#!/bin/sh\necho from the tool");
        sh(&project, "chmod +x tools/tool");
        project.set_env("PATH", &format!("{root}/tools:{}", sh(&project, "echo $PATH")));
        let (agent, gate) = (format!("sh '{root}/my agent.sh'"), format!("sh {root}/gate.sh"));
        let run = ralph(machine, &project, &["run", "--command", &agent, "--gate", &gate]).exits(0);
        assert!(!run.has("not hidden from agents"));
        assert_eq!(project.read("work"), "from the tool\n");
    }
}

#[test]
fn a_gate_sees_that_a_committed_file_was_deleted() {
    let project = with_packages(1, "auto");
    let gate = format!("test -e {}/code", project.root.display());
    ralph(Machine::User, &project, &["run", "--command", &format!("rm code; {DONE}"), "--gate", &gate])
        .exits(3);
    assert!(project.exists("code"));
}

#[test]
fn an_agent_that_empties_the_cache_cannot_reach_the_checkout_through_it() {
    let project = with_packages(1, "auto");
    project.write("agent.sh", format!("[ -e $OUT/once ] || rm -rf ~/.cache; touch $OUT/once work; {DONE}"));
    ralph(Machine::User, &project, &["run", "--command", &format!("sh {}/agent.sh", project.root.display())])
        .exits(0)
        .says("workspace was deleted");
    assert!(project.exists("work"));
    assert_eq!(sh(&project, "cat code .env node_modules/pad/*"), "good\nsecret\npad");
    project.git(&["fsck", "--full"]);
}

#[test]
fn where_the_kernel_refuses_the_run_goes_on_with_copies_and_says_so_once() {
    let project = with_packages(3, "auto");
    let agent = format!("cp node_modules/pad/index.js $RALPH_ITEM_ID; {DONE}");
    let run = ralph(Machine::NoNamespaces, &project, &["run", "--agents", "3", "--command", &agent]).exits(0);
    assert_eq!(
        (run.stdout + &run.stderr).matches("not hidden from agents: the sandbox cannot make a user").count(),
        1
    );
    assert_eq!(project.read("A-3"), "pad\n");
}

#[test]
fn tests_that_fail_in_the_checkout_too_cost_no_second_setup() {
    let project = with_packages(1, "auto");
    project.write("gate.sh", "printf '1..2\\nok 1 old\\nnot ok 2 new\\n'; exit 1").commit();
    let flags = ["--gate", "sh gate.sh", "--setup", "true", "--attempts", "1"];
    let run = ralph(Machine::User, &project, &[&["run", "--command", DONE], &flags[..]].concat()).exits(3);
    assert!(run.has("fails before any work") && !run.has("copying node_modules"));
}

#[test]
fn a_gate_or_a_setup_that_fails_only_in_the_view_costs_the_view_and_no_launch() {
    for (flag, reason) in [("--gate", "the gate fails when it is"), ("--setup", "the setup fails when it is")]
    {
        let project = with_packages(2, "auto");
        project.write("needs.sh", format!("test -e {}/.env", project.root.display())).commit();
        let agent = format!("cp node_modules/pad/index.js $RALPH_ITEM_ID; {DONE}");
        let run =
            ralph(Machine::User, &project, &["run", "--json", "--command", &agent, flag, "sh needs.sh"])
                .exits(0);
        assert_eq!((run.events("launch_started").len(), run.events("sandbox").len()), (2, 2));
        assert!(files_on_main(&project).contains("A-1 A-2"));
        project
            .ralph(&["report"])
            .says(&format!("Sandbox: auto, your checkout is not hidden from agents: {reason}"));
    }
}

#[test]
fn a_gate_that_fails_everywhere_keeps_the_view() {
    let project = with_packages(1, "auto");
    let run =
        ["run", "--command", &format!("touch mended; {DONE}"), "--gate", "test -e mended", "--setup", "true"];
    assert!(!ralph(Machine::User, &project, &run).exits(0).has("not hidden from agents"));
}

#[test]
fn a_cache_inside_the_checkout_is_not_covered() {
    for level in ["auto", "strict"] {
        let mut project = with_packages(1, level);
        project.write(".git/info/exclude", ".cache\n");
        project.set_env("XDG_CACHE_HOME", project.root.join(".cache").to_str().unwrap());
        let agent = format!("cp node_modules/pad/index.js work; git add work; git commit -qm Work && {DONE}");
        ralph(Machine::User, &project, &["run", "--command", &agent])
            .exits(0)
            .says("not hidden from agents: that would also hide");
        assert_eq!(project.read("work"), "pad\n");
    }
}

#[test]
fn a_workspace_that_its_agent_removes_does_not_land_as_a_deletion() {
    let project = with_packages(1, "auto");
    let agent =
        format!("if [ -e $OUT/once ]; then touch work; else touch $OUT/once; rm -rf $PWD; fi; {DONE}");
    ralph(Machine::User, &project, &["run", "--command", &agent]).exits(0).says("workspace was deleted");
    assert!(project.exists("work") && project.exists("code"));
}

#[test]
fn where_a_copy_on_write_folder_is_refused_the_run_goes_on_with_copies() {
    for level in ["auto", "strict"] {
        let project = with_packages(2, level);
        // An ordinary user's namespace may not uncover what lies under another's mount.
        let mount =
            format!("{} -t tmpfs tmpfs node_modules/pad && exec \"$@\"", tools::system("mount").display());
        let agent = format!("sh node_modules/test > $RALPH_ITEM_ID; {DONE}");
        let mut command = Machine::User.ralph(&project, &["sh", "-c", &mount, "sh"]);
        let run =
            Ran::from(command.args(["run", "--agents", "2", "--command", &agent]).output().unwrap()).exits(0);
        let told =
            format!("sandbox: {level}, your checkout is not hidden from agents: the sandbox cannot mount");
        assert_eq!((run.stdout + &run.stderr).matches(&told).count(), 1);
        assert_eq!(project.read("A-2"), "good\n");
    }
}

#[test]
fn an_agent_that_strict_hides_is_named_before_any_launch() {
    let project = with_packages(1, "strict");
    project.write("../elsewhere/agent.sh", format!("touch work; {DONE}"));
    let script = project.outside("elsewhere/agent.sh");
    let agent = format!("sh {}", script.display());
    for verb in ["check", "run"] {
        ralph(Machine::User, &project, &[verb, "--command", &agent]).exits(1).says("sandbox.read");
    }
    project.flow(&format!("sandbox: {{level: strict, read: [{}]}}", script.display()), "");
    ralph(Machine::User, &project, &["run", "--command", &agent]).exits(0);
    assert!(project.exists("work"));
}
