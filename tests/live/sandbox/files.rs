//! What a strict command can read and write.

use std::fs;

use super::{project, ralph, write_outside};
use crate::machine::Machine;
use crate::support::{DONE, Sandbox};

/// Says what it can reach of the user's files, and leaves a mark wherever it may.
const LOOK: &str = r#"for file in "$HOME/.ssh/id_test" "$HOME/.npmrc" "$OUT/private" "$TOP/shown/data"; do
  cat "$file" 2>/dev/null
done
for folder in "$HOME" "$OUT" "$TOP/shown" "$TOP/open"; do touch "$folder/mark-$1" 2>/dev/null; done
echo scratch > "$(mktemp)" && echo "key=${TEST_API_KEY-} named=${NAMED_TOKEN-}""#;

fn furnished(flow_keys: &str, loop_keys: &str) -> Sandbox {
    let mut project = project(1, "", "");
    for (path, text) in [("home/.ssh/id_test", "ssh"), ("home/.npmrc", "npm"), ("out/private", "private")] {
        write_outside(&project, path, &format!("{text}\n"));
    }
    write_outside(&project, "shown/data", "shown\n");
    write_outside(&project, "open/keep", "");
    project.set_env("TOP", project.outside("").to_str().unwrap());
    project.set_env("TEST_API_KEY", "a");
    project.set_env("NAMED_TOKEN", "b");
    let (shown, open) = (project.outside("shown"), project.outside("open"));
    let sandbox =
        format!("sandbox: {{level: strict, read: [{shown:?}], write: [{open:?}], env: [NAMED_TOKEN]}}");
    project.flow(&format!("{sandbox}\n{flow_keys}"), loop_keys).write("look.sh", LOOK).commit();
    project
}

fn marks(project: &Sandbox) -> Vec<String> {
    let mut marks = Vec::new();
    for folder in ["home", "out", "shown", "open"] {
        let names = fs::read_dir(project.outside(folder)).unwrap().map(|entry| entry.unwrap().file_name());
        marks.extend(
            names.map(|name| format!("{folder}/{}", name.display())).filter(|it| it.contains("mark-")),
        );
    }
    marks.sort();
    marks
}

fn seen_by(project: &Sandbox, who: &str) -> String {
    fs::read_to_string(project.outside("open").join(who)).unwrap()
}

fn look(who: &str) -> String {
    format!("sh look.sh {who} > $TOP/open/{who}")
}

#[test]
fn the_agent_the_gate_and_setup_reach_only_what_is_listed() {
    for machine in [Machine::Root, Machine::User] {
        let project = furnished("", "");
        let agent =
            format!("{}; echo work > work; git add work; git commit -qm work && {DONE}", look("agent"));
        let run = ["run", "--command", &agent, "--gate", &look("gate"), "--setup", &look("setup")];
        ralph(machine, &project, &run).exits(0).says("sandbox: strict");
        assert_eq!(project.read("work"), "work\n");
        assert_eq!(seen_by(&project, "agent"), "shown\nkey=a named=b\n");
        assert_eq!([seen_by(&project, "gate"), seen_by(&project, "setup")], ["shown\nkey= named=b\n"; 2]);
        assert_eq!(marks(&project), ["open/mark-agent", "open/mark-gate", "open/mark-setup"]);
        project.ralph(&["report"]).says("Sandbox: strict");

        project.write("tasks.md", "- [ ] Again\n");
        ralph(
            machine,
            &project,
            &["run", "--command", &format!("{}; {DONE}", look("agent")), "--sandbox", "auto"],
        )
        .exits(0);
        assert_eq!(seen_by(&project, "agent"), "ssh\nnpm\nprivate\nshown\nkey=a named=b\n");
        assert!(marks(&project).contains(&"home/mark-agent".into()));
    }
}

#[test]
fn in_the_checkout_steps_are_confined_too_and_the_rules_cannot_be_changed() {
    for machine in [Machine::Root, Machine::User] {
        let step = format!("{} && \"$RALPH_EXE\" --version", look("step"));
        let project = furnished("", &format!("before: [{{run: {step:?}}}]"));
        let before = [project.read("ralphflow.yaml"), project.read(".git/config")];
        let agent = format!(
            "echo 'sandbox: off' >> ralphflow.yaml; git config user.name Agent; touch .git/hooks/pre-commit
             echo work > work; git add work; git commit -qm 'By the agent'; {DONE}"
        );
        ralph(machine, &project, &["run", "--in-place", "--command", &agent]).exits(0);
        assert_eq!(seen_by(&project, "step"), "shown\nkey= named=b\n");
        assert_eq!(marks(&project), ["open/mark-step"]);
        assert_eq!([project.read("ralphflow.yaml"), project.read(".git/config")], before);
        assert!(!project.exists(".git/hooks/pre-commit"));
        assert_eq!(project.git(&["log", "-1", "--format=%an: %s"]), "Test: By the agent");
    }
}

#[test]
fn a_strict_command_ends_as_it_would_outside_and_leaves_nothing_running() {
    let project = furnished("limits: {attempts: 1}", "");
    let held = project.outside("open/held");
    let linger = format!(
        "python3 -c 'import fcntl, os, time; fcntl.flock(os.open({held:?}, os.O_CREAT), fcntl.LOCK_EX); os.fork() or (os.setsid(), time.sleep(600))'"
    );
    for (ending, told) in [("exit 7", "7"), ("kill -KILL $$", "signal 9"), ("sleep 600", "3s")] {
        project.write("tasks.md", "- [ ] Work\n");
        let run = ["run", "--json", "--timeout", "3s", "--command", &format!("{linger}; {ending}")];
        let finished = ralph(Machine::User, &project, &run).events("launch_finished");
        assert!(finished[0]["reason"].as_str().unwrap().contains(told), "{finished:?}");
        fs::File::open(&held).unwrap().try_lock().expect("its daemon is gone");
        project.ralph(&["reset-breaker"]);
    }
}

#[test]
fn a_scripted_agent_plays_under_strict() {
    let project = project(1, "sandbox: strict", "");
    project.commit().write("script.yaml", "steps: [{write: {work: done}, reply: <promise>DONE</promise>}]");
    ralph(Machine::User, &project, &["run", "--script", "script.yaml"]).exits(0);
    assert_eq!(project.read("work"), "done");
}

#[test]
fn where_strict_cannot_be_had_nothing_runs() {
    let project = project(1, "sandbox: strict", "gate: touch $OUT/ran");
    project.commit();
    for command in ["check", "run"] {
        ralph(Machine::NoNamespaces, &project, &[command, "--command", "touch $OUT/ran"])
            .exits(1)
            .says("the strict sandbox cannot be had here")
            .says("cannot make a user namespace");
    }
    assert!(!project.outside("out/ran").exists());
    ralph(Machine::User, &project, &["check", "--command", DONE]).says("ok  sandbox: strict");
}

#[test]
fn a_link_that_an_agent_plants_in_the_checkout_shows_the_next_command_nothing() {
    let project = furnished("", "");
    let agent = format!("ln -s $OUT/private .mcp.json; {DONE}");
    let gate = "cat .mcp.json $OUT/private > $TOP/open/gate; true";
    ralph(Machine::User, &project, &["run", "--in-place", "--command", &agent, "--gate", gate]).exits(0);
    assert_eq!(project.read(".mcp.json"), "private\n");
    assert_eq!(seen_by(&project, "gate"), "");
}
