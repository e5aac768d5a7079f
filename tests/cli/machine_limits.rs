//! What the machine limits: open files, the length of an argument, and room on a disk.
//! Real disks fill up in the second tier. Here a limit on the size of files stands in.

use crate::support::{DONE, RALPH, Ran, Sandbox, logging, numbered};
use crate::worktrees::{committed, files};

fn run_under(limit: &str, project: &Sandbox, agent: &str, flags: &[&str]) -> Ran {
    let limited = format!("trap '' XFSZ; ulimit {limit}; exec \"$@\"");
    let run = ["-c", &limited, "sh", RALPH, "run", "tasks.md", "--command", agent];
    project.start(project.command("sh").args(run).args(flags)).wait()
}

#[test]
fn few_open_files_mean_fewer_agents() {
    let project = committed(30);
    let agent = logging(&format!("touch $RALPH_ITEM_ID; {DONE}"));
    let ran = run_under("-n 48", &project, &agent, &["--agents", "8", "--gate", "true"]);
    ran.exits(0).says("room for 1 of the 8 agents").says("ulimit -n");
    assert_eq!(project.noted("launches").len(), 30);

    let ran = run_under("-n 200", &committed(8), &agent, &["--agents", "8", "--gate", "true"]);
    assert!(!ran.exits(0).has("ulimit"));
}

#[test]
fn too_few_open_files_are_named_and_git_is_not_blamed() {
    for limit in ["-n 12", "-n 16", "-n 20"] {
        let project = committed(1);
        let ran = run_under(limit, &project, &format!("touch work; {DONE}"), &["--gate", "true"]);
        let ran = ran.exits(1).says("Too many open files").says("ulimit");
        assert!(!ran.has("install git") && !ran.has("share the one checkout"), "{ran:?}");
        project.run(&format!("touch work; {DONE}"), &[]).exits(0);
    }
}

#[test]
fn a_git_that_is_missing_is_still_said_to_be() {
    let mut project = committed(1);
    project.set_env("PATH", project.outside("bin").to_str().unwrap());
    project.ralph(&["check", "tasks.md"]).says("git is not installed");
}

#[test]
fn a_newline_in_the_projects_path_does_no_harm() {
    let mut project = Sandbox::new();
    project.root = project.outside("two\nlines\n");
    project.write("in\nside/tasks.md", numbered(2)).write("in\nside/.ralph-flow/.keep", "").commit();
    project.root.push("in\nside");
    let agent = format!("touch $RALPH_ITEM_ID; {DONE}");
    project.run(&agent, &["--agents", "2", "--gate", "true"]).exits(0).says("landed on main");
    project.ralph(&["undo", "A-2"]).exits(0);
    assert!(project.exists("A-1") && !project.exists("A-2"));
}

#[test]
fn a_gate_a_setup_and_an_agent_of_200_kb_run_as_short_ones_do() {
    let long = |line: &str| {
        let filler = ": 'é $1 \"quoted\"'\n".repeat(12_000);
        serde_json::json!(format!("test $# = 0 || exit 9\n{filler}{line}"))
    };
    let agent =
        long(&logging(&format!("grep -q 'Do the work' && test -e built && touch $RALPH_ITEM_ID; {DONE}")));
    let (gate, setup) = (long("! test -e A-2"), long("touch built"));
    let project = committed(2);
    let keys = format!("agent: {{command: {agent}}}\ngate: {gate}\nworktree: {{setup: {setup}}}");
    project.flow(&keys, "").write(".gitignore", "built\n").commit();
    let checked = project.ralph(&["check"]).exits(0);
    assert!(checked.stdout.len() < 2000);
    project.ralph(&["run", "--attempts", "2"]).exits(3);
    assert_eq!(project.states(&[]), ["done", "failed"]);
    assert!(project.exists("A-1") && !project.exists("A-2"));
}

#[test]
fn a_disk_that_takes_no_more_starts_no_agent() {
    let project = committed(3);
    run_under("-f 16", &project, &logging(DONE), &[]).exits(1).says("the disk is full: free some space on /");
    assert!(project.noted("launches").is_empty());
    project.run(DONE, &[]).exits(0);
}

#[test]
fn a_gate_that_only_speaks_of_a_full_disk_is_an_ordinary_failure() {
    let project = committed(1);
    let gate = "! test -e work || { echo 'write: No space left on device'; exit 1; }";
    project.run(&format!("touch work; {DONE}"), &["--gate", gate, "--attempts", "2"]).exits(3);
}

const BIG_WORK: &str =
    "seq 100000 > shared; mkdir -p new; seq 100000 > new/big; echo small > added; rm -f old";

/// Puts a `git` on PATH whose `commands` run out of room while `$OUT/full` exists.
fn with_disk_that_fills(commands: &str, blocks: u32) -> Sandbox {
    let project = committed(1);
    project.write("old", "old\n").write("mine", "0\n").commit().write("mine", "my edit\n");
    let git = crate::support::on_path("git").unwrap();
    let out = project.outside("out");
    let limit = format!("test -e {}/full && trap '' XFSZ && ulimit -f {blocks}", out.display());
    project.program(
        "git",
        &format!("case \" $* \" in {commands}) {limit} ;; esac; exec {} \"$@\"", git.display()),
    );
    std::fs::write(out.join("full"), "").unwrap();
    project
}

fn changed(project: &Sandbox) -> String {
    project.git(&["status", "--porcelain", "-uall", ":!tasks.md"])
}

#[test]
fn a_disk_that_fills_during_a_landing_leaves_the_checkout_whole() {
    let project = with_disk_that_fills("*' merge '*", 64);
    let agent = logging(&format!("{BIG_WORK}; {DONE}"));
    project.run(&agent, &[]).exits(1).says("the disk is full");
    assert_eq!(changed(&project), "M mine");

    std::fs::remove_file(project.outside("out/full")).unwrap();
    project.run(&agent, &[]).exits(0);
    assert_eq!(files(&project, "main"), "added mine new/big shared tasks.md");
    assert_eq!(project.read("mine"), "my edit\n");
    assert_eq!(project.noted("launches").len(), 1);
}

/// A landing has broken off, and there was no room to put the old `shared` back either.
fn torn(agent: &str) -> Sandbox {
    let project = with_disk_that_fills("*' merge '*|*' checkout-index '*", 64);
    project.write("shared", "long\n".repeat(50_000)).git(&["commit", "-qm", "Grow", "shared"]);
    project.run(agent, &[]).exits(1).says("the disk is full");
    assert_eq!(changed(&project), "M mine\n M shared");
    std::fs::remove_file(project.outside("out/full")).unwrap();
    project
}

#[test]
fn the_next_run_mends_a_checkout_that_could_not_be_mended_at_once() {
    let agent = logging(&format!("{BIG_WORK}; {DONE}"));
    let project = torn(&agent);
    let ran = project.run(&agent, &[]).exits(0).says("uncommitted changes to mine");
    assert!(!ran.has("shared"), "{ran:?}");
    assert_eq!(changed(&project), "M mine");
    assert_eq!(project.read("shared").lines().count(), 100_000);
    assert_eq!(project.noted("launches").len(), 1);
}

#[test]
fn what_the_user_has_written_into_a_torn_file_stays() {
    let agent = format!("{BIG_WORK}; {DONE}");
    let project = torn(&agent);
    project.write("shared", "mended by hand\n");
    project.run(&agent, &[]).exits(3).says("commit, stash or move shared");
    assert_eq!(project.read("shared"), "mended by hand\n");
}

#[test]
fn a_file_that_the_user_cut_short_is_not_taken_for_a_torn_one() {
    let project = committed(1);
    project.write("shared", "keep\ndrop\n").commit().write("shared", "keep\n");
    // The disk is full before git has looked at the checkout.
    let git = crate::support::on_path("git").unwrap();
    let full = "echo 'fatal: No space left on device' >&2; exit 128";
    project.program(
        "git",
        &format!("case \" $* \" in *' merge '*) {full} ;; esac; exec {} \"$@\"", git.display()),
    );
    project.run(&format!("echo more >> shared; {DONE}"), &[]).exits(1).says("the disk is full");
    assert_eq!(project.read("shared"), "keep\n");
}
