//! How work reaches the branch, what stops it, and how it is taken back.

use crate::support::observe::wait_until_idle;
use crate::support::{DONE, Running, Sandbox, eventually, logging, numbered};
use crate::worktrees::{committed, files, meet};

/// Runs `gate` on every commit of the branch's first-parent line.
fn assert_history_is_green(project: &Sandbox, gate: &str) {
    project.git(&["clone", "-q", ".", "../clone"]);
    let each = format!(
        "cd ../clone; for c in $(git rev-list --first-parent HEAD); do git checkout -q $c && ({gate}) || exit 1; done"
    );
    assert!(project.command("sh").args(["-c", &each]).status().unwrap().success());
}

/// Starts a run whose agents do `work` once `$OUT/go` exists, and waits until `count` of them are up.
fn held(project: &Sandbox, count: usize, work: &str) -> Running {
    let agent = logging(&format!("until [ -e $OUT/go ]; do sleep 0.02; done; {work}; {DONE}"));
    let running = project.spawn(&["run", "tasks.md", "--command", &agent, "--gate", "true", "--agents", "2"]);
    eventually("the agents are up", || project.noted("launches").len() == count);
    running
}

fn go(project: &Sandbox) {
    std::fs::write(project.outside("out/go"), "").unwrap();
}

#[test]
fn of_two_items_that_fail_together_one_lands_and_one_is_sent_back() {
    let project = committed(2);
    let gate = "test ! -e A-1 -o ! -e A-2 || { echo both are here; false; }";
    let agent = format!("cat > $OUT/prompt-$RALPH_ATTEMPT; {}; touch $RALPH_ITEM_ID; {DONE}", meet(2));
    let ran = project.run(&agent, &["--agents", "2", "--gate", gate, "--attempts", "2", "--json"]).exits(3);
    let (landed, sent_back) = (ran.events("landed"), ran.events("sent_back"));
    assert_eq!((landed.len(), sent_back.len()), (1, 1));
    assert_ne!(landed[0]["item"], sent_back[0]["item"]);
    assert!(project.noted("prompt-2").contains(&"both are here".into()));
    assert_history_is_green(&project, gate);
}

#[test]
fn a_conflict_goes_back_to_an_agent_who_resolves_it() {
    let project = committed(2);
    let agent = format!(
        "cat > $OUT/prompt-$RALPH_ATTEMPT; {}
         if grep -q '^<<<' shared; then grep '^A-' shared | sort > new; mv new shared; else echo $RALPH_ITEM_ID > shared; fi; {DONE}",
        meet(2)
    );
    project.run(&agent, &["--agents", "2"]).exits(0);
    assert_eq!(project.read("shared"), "A-1\nA-2\n");
    assert!(project.noted("prompt-2").concat().contains("merge conflict in shared"));
}

#[test]
fn items_that_keep_resolving_conflicts_do_not_run_out_of_attempts() {
    let project = committed(6);
    let agent = format!(
        "{}; {{ grep '^A-' shared; echo $RALPH_ITEM_ID; }} | sort -u > new; mv new shared; {DONE}",
        meet(6)
    );
    project.run(&agent, &["--agents", "6", "--attempts", "2"]).exits(0);
    assert_eq!(project.read("shared"), "A-1\nA-2\nA-3\nA-4\nA-5\nA-6\n");
}

#[test]
fn a_conflict_that_nobody_resolves_fails_and_its_work_stays_on_a_branch() {
    let project = committed(2);
    let agent =
        logging(&format!("{}; [ $RALPH_ATTEMPT = 1 ] && echo $RALPH_ITEM_ID > shared; {DONE}", meet(2)));
    let ran = project.run(&agent, &["--agents", "2", "--json"]).exits(3);
    let failed = ran.events("item_finished").into_iter().find(|event| event["state"] == "failed").unwrap();
    let (id, branch) = (failed["item"]["id"].as_str().unwrap(), failed["branch"].as_str().unwrap());
    assert!(project.git(&["show", &format!("{branch}:shared")]).contains(id));
    assert_eq!(project.read("shared"), if id == "A-1" { "A-2\n" } else { "A-1\n" });
    assert_eq!(project.noted("launches").len(), 5, "the lost race costs none of the three attempts");
}

#[test]
fn with_one_agent_each_item_builds_on_the_one_before() {
    let project = committed(5);
    let agent = logging(&format!("echo $RALPH_ITEM_ID >> shared; {DONE}"));
    project.run(&agent, &["--gate", "true"]).exits(0);
    assert_eq!(project.read("shared"), "0\nA-1\nA-2\nA-3\nA-4\nA-5\n");
    assert_eq!(project.noted("launches").len(), 5);
}

#[test]
fn many_items_land_as_a_history_that_is_green_at_every_step() {
    let project = committed(16);
    // The first attempts of pass alone and fail together.
    let gate = "test ! -e clash-3 -o ! -e clash-6";
    let agent = format!(
        "{}; touch $RALPH_ITEM_ID
         case $RALPH_ITEM_ID/$RALPH_ATTEMPT in A-[36]/1) touch clash-${{RALPH_ITEM_ID#A-}};; */2) rm -f clash-*;; esac; {DONE}",
        meet(8)
    );
    let ran = project.run(&agent, &["--agents", "8", "--gate", gate, "--json"]).exits(0);
    assert_eq!((ran.events("landed").len(), ran.events("sent_back").len()), (16, 1));
    let subjects = project.git(&["log", "--no-merges", "--format=%s"]);
    let times =
        |number| subjects.lines().filter(|line| *line == format!("A-{number}: Task {number}")).count();
    assert!((1..=16).all(|number| times(number) == 1), "{subjects}");
    assert_history_is_green(&project, gate);
}

#[test]
fn the_users_commits_during_a_run_are_built_upon() {
    let project = committed(1);
    let running = held(&project, 1, "touch $RALPH_ITEM_ID");
    project.write("mine", "").git(&["add", "mine"]);
    project.git(&["commit", "-q", "--amend", "-m", "Rewritten"]);
    go(&project);
    running.wait().exits(0);
    assert_eq!(project.git(&["log", "--format=%s"]), "A-1: Task 1\nRewritten");
    assert_eq!(files(&project, "main"), "A-1 mine shared tasks.md");
}

#[test]
fn uncommitted_edits_hold_up_only_their_item_which_lands_later_without_a_launch() {
    let project = committed(2);
    let running =
        held(&project, 2, "case $RALPH_ITEM_ID in A-1) echo agent > shared;; *) touch other;; esac");
    project.write("shared", "mine\n").write("staged", "").git(&["add", "staged"]);
    go(&project);
    running.wait().exits(3).says("commit, stash or move shared");
    assert_eq!(
        (project.states(&["tasks.md"]), project.read("shared")),
        (vec!["waiting".into(), "done".into()], "mine\n".into())
    );
    assert_eq!(
        (files(&project, "main"), project.git(&["stash", "list"])),
        ("other shared tasks.md".into(), "".into())
    );

    project.git(&["checkout", "shared"]);
    project.ralph(&["answer", "-f", "tasks.md", "A-1", "cleared"]).exits(0);
    project.run("exit 1", &["--gate", "true"]).exits(0);
    assert_eq!(project.read("shared"), "agent\n");
    assert_eq!(project.git(&["diff", "--cached", "--name-only"]), "staged");
}

#[test]
fn work_keeps_landing_on_its_branch_when_the_user_switches_away() {
    let project = committed(1);
    let running = held(&project, 1, "touch $RALPH_ITEM_ID");
    project.git(&["switch", "-qc", "elsewhere"]);
    go(&project);
    running.wait().exits(0);
    assert_eq!(files(&project, "main"), "A-1 shared tasks.md");
    assert_eq!((files(&project, "HEAD"), project.exists("A-1")), ("shared tasks.md".into(), false));
}

#[test]
fn a_named_branch_takes_the_work_and_the_checkout_stays_as_it_is() {
    let project = committed(2);
    project.flow("worktree: {branch: night/work}", "").commit();
    project.ralph(&["run", "--command", &format!("touch $RALPH_ITEM_ID; {DONE}")]).exits(0);
    project.ralph(&["undo", "A-1"]).exits(0);
    assert_eq!(project.git(&["diff", "--name-only", "main", "night/work"]), "A-2");
    assert!(!project.exists("A-2"));
}

#[test]
fn undo_reverts_an_item_and_reopens_it_or_changes_nothing() {
    let project = committed(2);
    let agent = logging(&format!("echo $RALPH_ITEM_ID > shared; {DONE}"));
    project.run(&agent, &[]).exits(0);
    project.ralph(&["undo", "-f", "tasks.md", "A-1"]).exits(1).says("conflict with its removal in shared");
    assert_eq!(project.states(&["tasks.md"]), ["done", "done"]);

    project.ralph(&["undo", "-f", "tasks.md", "A-2"]).exits(0);
    assert_eq!(
        (project.read("shared"), project.states(&["tasks.md"])),
        ("A-1\n".into(), vec!["done".into(), "pending".into()])
    );
    project.run(&agent, &[]).exits(0);
    assert_eq!((project.read("shared"), project.noted("launches").len()), ("A-2\n".into(), 3));
}

#[test]
fn a_title_stays_text_in_commits_and_branch_names() {
    let title = "--amend `touch owned` $(touch owned) ../.. @{u}";
    let project = Sandbox::with_checklist(&format!("- [ ] {title}\n- [ ] Doomed ~^:?*[\n"));
    project.commit();
    let agent = format!("echo \"$RALPH_ITEM_TITLE\" > title; {DONE}");
    project.run(&agent, &["--gate", "! grep -qs Doomed title", "--attempts", "1"]).exits(3);
    assert!(project.git(&["log", "-1", "--format=%s"]).ends_with(title));
    assert_eq!(files(&project, "main"), "tasks.md title");
    assert_eq!(project.git(&["branch", "--list", "ralph/*"]).lines().count(), 1);
}

#[test]
fn agents_do_not_run_far_ahead_of_a_merge_queue_that_stands_still() {
    let project = Sandbox::with_checklist(&numbered(60));
    project.commit();
    let agent = logging(&format!("touch $RALPH_ITEM_ID; {DONE}"));
    // Only a merged tree holds the files of two items and no agent's name.
    let gate = "[ -n \"$RALPH_AGENT\" ] || [ $(ls | grep -c A-) -lt 2 ] || until [ -e $OUT/go ]; do sleep 0.05; done";
    let run = project.spawn(&["run", "tasks.md", "--agents", "2", "--gate", gate, "--command", &agent]);
    eventually("the queue is full", || project.noted("launches").len() >= 16);
    wait_until_idle(&project);
    let landed = project.git(&["ls-tree", "--name-only", "main"]).matches("A-").count();
    assert!(project.noted("launches").len() <= landed + 16 + 2, "{}", run.output());
    std::fs::write(project.outside("out/go"), "").unwrap();
    run.wait().exits(0);
}
