//! What `init` prints and what a flow's own errors stop, seen through the other commands.

use crate::support::{DONE, RALPH, Sandbox, eventually};

#[test]
fn the_steps_that_init_prints_work_when_pasted() {
    let project = Sandbox::new();
    project.program("ralph", &format!("exec '{RALPH}' \"$@\"")).ralph(&["init", "research"]).exits(0);
    project.ralph(&["template", "new", "solo"]).exits(0);
    let script = "version: 1\nsteps:\n  - reply: <promise>DONE</promise>\n";
    project.write(".ralph-flow/.templates/solo/script.yaml", script).commit();
    let printed = project.ralph(&["init", "solo", "--cli", "script"]).exits(0).stdout;
    let pasted =
        project.command("sh").args(["-ec", printed.split_once("Next:").unwrap().1]).output().unwrap();
    assert!(pasted.status.success(), "{pasted:?}");
    assert_eq!(project.states(&["-f", "solo"]), ["done"]);
}

#[test]
fn a_flow_with_no_test_command_can_be_filled_but_not_run() {
    let project = Sandbox::new();
    project.ralph(&["init"]).exits(0);
    project.ralph(&["add", "A spec"]).exits(0);
    assert_eq!(project.states(&[])[0], "pending");
    project.ralph(&["check"]).exits(1).says("`vars.test` is empty");
    project.ralph(&["run", "--command", "touch \"$OUT/ran\""]).exits(1).says("`vars.test` is empty");
    assert!(!project.outside("out/ran").exists());
}

#[test]
fn a_sandbox_setting_stops_a_run_and_nothing_in_ralphrc_is_executed() {
    let project = Sandbox::new();
    project.write(".ralph/PROMPT.md", "Work.").write(".ralph/fix_plan.md", "- [ ] One\n");
    project.write(".ralphrc", "SANDBOX_PROVIDER=docker\nCLAUDE_MODEL=$(touch \"$OUT/ran\")\n");
    assert_eq!(project.states(&[]), ["pending"]);
    project.ralph(&["run", "--command", "touch \"$OUT/ran\""]).exits(1).says("docker sandbox");
    assert!(!project.outside("out/ran").exists());
}

#[test]
fn archive_waits_for_a_real_run_and_the_same_id_then_runs_afresh() {
    let project = Sandbox::new();
    project.ralph(&["template", "new", "solo"]).exits(0);
    project.ralph(&["init", "solo"]).exits(0);
    project.commit().ralph(&["add", "First"]).exits(0).says("WORK-1");
    let agent = format!(
        "echo \"$RALPH_ITEM_TITLE\" | tee -a done.txt >> \"$OUT/ran\"; until [ -e \"$OUT/go\" ]; do sleep 0.05; done; {DONE}"
    );
    let run = project.spawn(&["run", "--command", &agent]);
    eventually("the agent starts", || !project.noted("ran").is_empty());
    project.ralph(&["archive"]).exits(1).says("solo is running");
    std::fs::write(project.outside("out/go"), "").unwrap();
    run.wait().exits(0);

    project.ralph(&["archive"]).exits(0);
    project.ralph(&["add", "Second"]).exits(0).says("WORK-1");
    project.ralph(&["run", "--command", &agent]).exits(0);
    assert_eq!(project.read("done.txt"), "First\nSecond\n");
}
