//! Workspaces belong to the project: plans share them, and `ralph clean` frees them.

use std::fs;
use std::path::PathBuf;

use serde_json::{Value, json};

use super::{Level, files_on_main, project, sh};
use crate::support::{DONE, Sandbox, eventually, logging};

fn home(project: &Sandbox) -> PathBuf {
    fs::read_dir(project.outside("home/.cache/ralph/workspaces")).unwrap().next().unwrap().unwrap().path()
}

fn collect_garbage(project: &Sandbox) {
    sh(project, "git reflog expire --expire=now --all && git gc -q --prune=now");
}

pub fn three_plans_share_their_workspaces_and_clean_frees_them(level: Level) {
    let project = project(1);
    project.write(".gitignore", "build\n").commit();
    let agent = format!("pwd >> $OUT/places; seq 200000 >> build; echo x >> shared; {DONE}");
    for plan in ["one.md", "two.md", "three.md"] {
        project.write(plan, "- [ ] Task\n");
        level.ralph(&project, &["run", plan, "--command", &agent, "--gate", "true"]).exits(0);
    }
    let places = project.noted("places");
    assert_eq!(places, [&*places[0]; 3]);
    assert_eq!(project.git(&["worktree", "list"]).lines().count(), 1);

    project.ralph(&["clean", "--dry-run"]).exits(0).says("Would remove 2 worktrees and 0 old runs");
    assert!(home(&project).join("agent-1/build").exists());
    let cleaned = project.ralph(&["clean"]).exits(0).says("Removed 2 worktrees").says(" MB.");
    assert_eq!(cleaned.stdout.lines().count(), 1, "{}", cleaned.stdout);
    assert_eq!(sh(&project, "cd ../home/.cache/ralph/workspaces/* && ls | grep -v lock$ || true"), "");
    project.ralph(&["clean"]).exits(0).says("Nothing to remove");
    level.run(&project, "touch work", &[]).exits(0);
}

pub fn clean_keeps_the_latest_run_and_recent_ones(level: Level) {
    let project = project(3);
    for code in [4, 4, 0] {
        level.run(&project, "touch $RALPH_ITEM_ID", &["-n", "1"]).exits(code);
    }
    let runs = || sh(&project, "ls .ralph-flow/.state/*/runs").lines().map(String::from).collect::<Vec<_>>();
    let before = runs();
    for run in [&before[0], &before[2]] {
        sh(&project, &format!("touch -t 200101010000 .ralph-flow/.state/*/runs/{run}/journal.jsonl"));
    }
    project.ralph(&["clean", "--dry-run"]).exits(0).says("1 old run,");
    assert_eq!(runs(), before);
    project.ralph(&["clean"]).exits(0).says("1 old run,");
    assert_eq!(runs(), before[1..]);
    project.ralph(&["clean", "--older-than", "1ms"]).exits(0);
    assert_eq!(runs(), before[2..]);
    assert_eq!(project.states(&["tasks.md"]), ["done"; 3]);
    project.ralph(&["clean", "--older-than", "soon"]).exits(2).says("not a duration");
}

pub fn clean_never_removes_work_that_has_not_landed(level: Level) {
    let project = project(2);
    let agent = "echo half > $RALPH_ITEM_ID; [ $RALPH_ITEM_ID = A-1 ] || { touch $OUT/working; sleep 600; }";
    let run = project.spawn(&[&["run", "tasks.md", "--command", agent], level.flags].concat());
    eventually("the second item is under way", || project.outside("out/working").exists());
    project.ralph(&["clean"]).exits(0).says("In use by a run: 1 worktree");
    assert!(home(&project).join("agent-1/A-2").exists());
    run.signal(nix::sys::signal::Signal::SIGKILL);
    run.wait();

    let mut said = String::new();
    eventually("the workspace is free", || {
        said = project.ralph(&["clean"]).exits(0).stdout;
        !said.contains("In use")
    });
    assert!(
        said.contains("the work on 1 item") && said.contains("kept as refs/ralph/saved/agent-1-"),
        "{said}"
    );
    collect_garbage(&project);
    assert_eq!(project.git(&["show", &format!("{}:A-2", said.split_whitespace().last().unwrap())]), "half");
    level.run(&project, "echo whole >> $RALPH_ITEM_ID", &[]).exits(0);
    assert_eq!(project.read("A-1"), "half\nwhole\n");
}

/// As the release left it after a kill: each item's work is a commit that only a linked worktree's
/// HEAD and a claim name. A-1 has failed once, and A-2 has passed and was about to land.
fn left_by_the_release(level: Level) -> Sandbox {
    let project = project(2);
    // This gives the names of the claims and of the cache's folder, which have not changed.
    level.ralph(&project, &["run", "tasks.md", "--command", "touch x", "-n", "2"]).exits(4);
    let linked = project.outside("home/.cache/ralph/worktrees").join(home(&project).file_name().unwrap());
    sh(
        &project,
        "rm -rf ../home/.cache .git/refs/ralph .ralph-flow/.state/*/runs .ralph-flow/.state/*/*.json",
    );
    let base = project.git(&["rev-parse", "main"]);
    let mut claims: Vec<_> =
        fs::read_dir(project.state().join("claims")).unwrap().map(|entry| entry.unwrap().path()).collect();
    claims.sort();
    assert_eq!(claims.len(), 2);
    for (claim, number) in claims.iter().zip(1..) {
        let tree = linked.join(format!("tasks/agent-{number}")).display().to_string();
        let make = format!(
            "git worktree add -q --detach {tree} && cd {tree} && touch {tree}.lock {tree}.ignore && \
             echo half > A-{number} && git add . && head=$(git commit-tree -p HEAD -m Work $(git write-tree)) && \
             git checkout -q --detach $head && echo $head"
        );
        let verdict = if number == 2 { json!({"is": "done", "items": []}) } else { Value::Null };
        let progress = json!({
            "stage": 0, "failures": 2 - number, "feedback": "", "launched": false, "base": base,
            "head": sh(&project, &make), "conflicts": [], "has_conflicted": false, "frozen": {}, "items": [],
            "session": null, "verdict": verdict, "landing": null, "sign_off": "not_yet",
        });
        let text = fs::read_to_string(claim).unwrap();
        let taken: Value = serde_json::from_str(text.trim().lines().next().unwrap()).unwrap();
        let run = "20250602-111641-53600b";
        let take = json!({
            "version": 1, "epoch": 1, "run": run, "act": "take",
            "item": taken["item"], "holder": taken["holder"], "agent": format!("agent-{number}"),
        });
        let save = json!({"version": 1, "epoch": 1, "run": run, "act": "save", "progress": progress});
        fs::write(claim, format!("\n{take}\n\n{save}\n")).unwrap();
    }
    project
}

pub fn work_that_the_release_left_in_linked_worktrees_carries_on(level: Level) {
    for cleans_first in [false, true] {
        let project = left_by_the_release(level);
        if cleans_first {
            sh(&project, "echo loose > $(echo ../home/.cache/ralph/worktrees/*/tasks/agent-1)/notes");
            let cleaned =
                project.ralph(&["clean"]).exits(0).says("Removed 2 worktrees").says("work on 2 items");
            collect_garbage(&project);
            let saved = cleaned.stdout.split_whitespace().last().unwrap();
            assert_eq!(project.git(&["show", &format!("{saved}:notes")]), "loose");
            project.git(&["update-ref", "-d", saved]);
        }
        let agent = logging(&format!("echo whole >> $RALPH_ITEM_ID; {DONE}"));
        level.ralph(&project, &["run", "tasks.md", "--command", &agent, "--gate", "true"]).exits(0);
        assert_eq!(project.noted("launches"), ["A-1"]);
        assert_eq!([project.read("A-1"), project.read("A-2")], ["half\nwhole\n", "half\n"]);
        assert_eq!(files_on_main(&project), "A-1 A-2 shared tasks.md");

        project.ralph(&["clean"]).exits(0);
        assert_eq!(project.git(&["worktree", "list"]).lines().count(), 1);
        assert_eq!(project.git(&["for-each-ref", "refs/ralph"]), "");
        project.git(&["fsck", "--full"]);
    }
}
