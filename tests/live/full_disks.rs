//! Real disks that fill up: each is a small tmpfs in a mount namespace of the test's own.

use crate::support::{DONE, RALPH, Ran, Sandbox, logging, numbered};
use crate::tools::system;

/// Writes until the disk of the current folder is full.
const FILL: &str = "cat /dev/zero > filler";

fn project() -> Sandbox {
    let project = Sandbox::with_checklist(&numbered(3));
    project.write("shared", "0\n").commit();
    project
}

/// Runs `script` with 4 MB mounted at `$DISK`. In it, `run` runs the checklist with `agent`.
fn with_small_disk(project: &Sandbox, agent: &str, script: &str) -> Ran {
    let disk = project.outside("small-disk");
    std::fs::create_dir(&disk).unwrap();
    let run = r#"run() { "$RALPH" run tasks.md --command "$AGENT" "$@"; }"#;
    let script = format!("\"$MOUNT\" -t tmpfs -o size=4m small \"$DISK\" || exit 99\n{run}\n{script}");
    let mut unshare = project.command(system("unshare"));
    unshare.args(["--map-root-user", "--mount", "sh", "-c", &script]);
    unshare.env("DISK", disk).env("MOUNT", system("mount")).env("RALPH", RALPH).env("AGENT", logging(agent));
    project.start(&mut unshare).wait()
}

#[track_caller]
fn assert_stops_at_once(project: &Sandbox, ran: Ran, launches: usize) {
    ran.exits(1).says(&format!("free some space on {} and", project.outside("small-disk").display()));
    assert_eq!(project.noted("launches").len(), launches);
    assert_eq!(project.states(&["tasks.md"]), ["pending"; 3]);
    project.run(&format!("touch $RALPH_ITEM_ID; {DONE}"), &[]).exits(0);
}

#[test]
fn a_cache_that_is_full_from_the_start_costs_no_launch() {
    let project = project();
    let script = format!("(cd $DISK; {FILL}); XDG_CACHE_HOME=$DISK run");
    assert_stops_at_once(&project, with_small_disk(&project, DONE, &script), 0);
}

#[test]
fn an_agent_that_meets_the_full_disk_is_not_blamed_or_believed() {
    for agent in [FILL.into(), format!("{FILL}; {DONE}"), format!("{FILL}; rm filler; exit 1")] {
        let project = project();
        assert_stops_at_once(&project, with_small_disk(&project, &agent, "XDG_CACHE_HOME=$DISK run"), 1);
    }
}

#[test]
fn a_gate_that_meets_the_full_disk_blames_no_agent() {
    for gate in [format!("{FILL} 2>/dev/null"), format!("{FILL}; rm filler; false")] {
        let project = project();
        let script = format!("XDG_CACHE_HOME=$DISK run --gate '! test -e work || {{ {gate}; }}'");
        assert_stops_at_once(&project, with_small_disk(&project, &format!("touch work; {DONE}"), &script), 1);
    }
}

#[test]
fn a_small_disk_with_room_is_enough() {
    let project = project();
    let agent = format!("touch $RALPH_ITEM_ID; test $RALPH_ATTEMPT = 1 && exit 1; {DONE}");
    with_small_disk(&project, &agent, "XDG_CACHE_HOME=$DISK run --gate true").exits(0);
}

#[test]
fn a_checkout_whose_disk_fills_during_a_landing_stays_whole() {
    let project = project();
    // It packs into a small object, and needs 3 MB in the checkout.
    let agent = format!("yes $RALPH_ITEM_ID | head -c 3000000 > shared; {DONE}");
    let script = "cp -R . $DISK/project; cd $DISK/project; head -c 2000000 /dev/zero > ../ballast
        run; echo $? >> $OUT/seen; git status --porcelain ':!tasks.md' >> $OUT/seen
        rm ../ballast; run; echo $? >> $OUT/seen; wc -c < shared >> $OUT/seen";
    let disk = format!("free some space on {} and", project.outside("small-disk").display());
    with_small_disk(&project, &agent, script).says(&disk);
    assert_eq!(project.noted("seen"), ["1", "0", "3000000"]);
}
