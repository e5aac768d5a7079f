//! `kill -9` at any moment, and a disk that fills up.

use std::time::{Duration, Instant};

use nix::sys::signal::Signal;

use crate::support::{DONE, RALPH, Ran, Sandbox, eventually, logging, numbered};

fn setting(name: &str, default: usize) -> usize {
    std::env::var(name).map_or(default, |value| value.parse().unwrap())
}

/// Killed or not, a zombie runs nothing.
fn is_running(pid: &str) -> bool {
    let listed = std::process::Command::new("ps").args(["-o", "stat=", "-p", pid]).output().unwrap();
    listed.stdout.trim_ascii().first().is_some_and(|&state| state != b'Z')
}

/// `RALPH_KILLS=1000 RALPH_ITEMS=10000` makes this the soak.
#[test]
fn killed_at_random_moments_each_item_lands_exactly_once() {
    let (kills, count) = (setting("RALPH_KILLS", 100), setting("RALPH_ITEMS", 100));
    let project = Sandbox::with_checklist(&numbered(count));
    project.write(".gitattributes", "lines-* merge=union\n").write(".gitignore", "node_modules\n").commit();
    project.write("node_modules/package/index.js", "");
    let agent = format!(
        "echo $RALPH_ITEM_ID >> lines-$((${{RALPH_ITEM_ID#A-}} % 16)); $(command -v setsid) sleep 600 & echo $! >> $OUT/pids; {DONE}"
    );
    let args =
        ["run", "tasks.md", "--agents", "3", "--attempts", "20", "--gate", "true", "--command", &agent];
    let mut random = fastrand::Rng::with_seed(7);
    let mut killed = 0;
    while killed < kills {
        // Kills follow the ticks, so that they fall on all of the work however fast the machine is.
        // Following launches would end each run before its merge queue had landed anything.
        let ticks = || project.read("tasks.md").matches("[x]").count();
        let share = count.saturating_sub(ticks()) / (kills - killed);
        let goal = ticks() + random.usize(..=share.saturating_sub(1) * 3 / 2);
        let mut run = project.spawn(&args);
        // A soak at low priority may stand still for minutes beside a build.
        let give_up = Instant::now() + Duration::from_secs(600);
        while !run.has_ended() && ticks() < goal {
            assert!(Instant::now() < give_up, "stuck after {killed} kills:\n{}", run.output());
            std::thread::sleep(Duration::from_millis(20));
        }
        std::thread::sleep(Duration::from_millis(random.u64(..250)));
        if run.has_ended() {
            run.wait().exits(0);
            let next = format!("- [ ] A-{}: More\n", ticks() + 1);
            project.write("tasks.md", project.read("tasks.md") + &next);
        } else {
            run.signal(Signal::SIGKILL);
            killed += 1;
        }
    }
    project.spawn(&args).wait_for(Duration::from_secs(240 + count as u64)).exits(0);

    let files = project.git(&["ls-files", "lines-*"]);
    let mut lines: Vec<String> = files
        .lines()
        .flat_map(|file| project.read(file).lines().map(String::from).collect::<Vec<_>>())
        .collect();
    let mut ids: Vec<String> =
        project.items(&["tasks.md"]).iter().map(|item| item["id"].as_str().unwrap().into()).collect();
    lines.sort();
    ids.sort();
    assert_eq!(lines, ids);
    assert_eq!(project.git(&["status", "--porcelain"]), "M tasks.md");
    let pids = project.noted("pids");
    eventually("no process is left", || pids.chunks(500).all(|pids| !is_running(&pids.join(","))));
    // A mount that a view made would be in the table of some process that still has that view.
    let scratch = project.outside("").display().to_string();
    eventually("no mount is left", || {
        let processes = std::fs::read_dir("/proc").into_iter().flatten().flatten();
        let mut tables =
            processes.flat_map(|process| std::fs::read_to_string(process.path().join("mountinfo")));
        !tables.any(|table| table.contains(&scratch))
    });
    println!("{} items, {kills} kills, {} launches: none lost, none doubled", ids.len(), pids.len());
}

#[test]
fn after_a_crash_an_item_goes_on_from_its_last_finished_stage() {
    let project = Sandbox::with_checklist(&numbered(1));
    project.flow("", "stages: [one, two]").commit();
    let agent = format!(
        "echo $RALPH_STAGE >> work; echo $RALPH_STAGE$RALPH_ATTEMPT >> $OUT/stages
         [ $(wc -l < $OUT/stages) = 2 ] && sleep 600; {DONE}"
    );
    let run = project.spawn(&["run", "--command", &agent]);
    eventually("it is in its second stage", || project.noted("stages").len() == 2);
    drop(run);
    assert_eq!(project.states(&[]), ["pending"]);
    project.ralph(&["run", "--command", &agent]).exits(0);
    assert_eq!(project.noted("stages"), ["one1", "two1", "two1"]);
    assert_eq!(project.read("work"), "one\ntwo\n");
}

#[test]
fn work_that_waited_to_land_is_not_redone() {
    let project = Sandbox::with_checklist(&numbered(1));
    project.commit();
    // The user's commit makes the queue gate the merged tree, which is where the crash comes.
    let agent = logging(&format!(
        "touch work; git -C '{}' commit -q --allow-empty -m x -- user; {DONE}",
        project.root.display()
    ));
    project.write("user", "x").git(&["add", "user"]);
    let gate = "[ -e user -a -e work -a ! -e $OUT/merging ] && touch $OUT/merging && sleep 600; true";
    let run = project.spawn(&["run", "tasks.md", "--sandbox", "off", "--gate", gate, "--command", &agent]);
    eventually("it is merging", || project.outside("out/merging").exists());
    drop(run);
    project.run(&agent, &["--gate", gate]).exits(0);
    assert!(project.exists("work") && project.noted("launches").len() == 1);
}

#[test]
fn deleting_the_state_folder_loses_no_progress() {
    let project = Sandbox::with_checklist(&numbered(3));
    project.run(&logging(DONE), &["-n", "2"]).exits(4);
    std::fs::remove_dir_all(project.root.join(".ralph-flow")).unwrap();
    project.run(&logging(DONE), &[]).exits(0);
    assert_eq!(project.noted("launches"), ["A-1", "A-2", "A-3"]);
}

#[test]
fn a_full_disk_is_a_clear_error_and_leaves_the_tracker_whole() {
    let text =
        numbered(2) + &"\nPadding, so that the tracker is the file that no longer fits.\n".repeat(2000);
    let project = Sandbox::with_checklist(&text);
    let limited = "trap '' XFSZ; ulimit -f 64; exec \"$@\"";
    let args = ["-c", limited, "sh", RALPH, "run", "tasks.md", "--command", DONE];
    Ran::from(project.command("sh").args(args).output().unwrap()).exits(1).says("the disk is full");
    assert_eq!(project.read("tasks.md"), text);
    project.run(DONE, &[]).exits(0);
}

#[test]
fn a_run_can_still_be_stopped_after_git_clean_took_its_state() {
    let project = Sandbox::with_checklist(&numbered(1));
    project.flow("", "lock: {stale_seconds: 2}").program("agent", &logging("sleep 600")).commit();
    let run = project.spawn(&["run", "--command", "agent"]);
    eventually("the launch", || !project.noted("launches").is_empty());
    std::fs::rename(project.root.join(".ralph-flow"), project.outside("gone")).unwrap();
    eventually("the run to show again", || project.ralph(&["stop", "--now"]).has("Stopped."));
    run.wait().exits(130);
}
