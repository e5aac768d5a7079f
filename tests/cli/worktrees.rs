//! Where agents work, and what of their worktrees reaches the branch.

use crate::support::observe::most_launches_at_once;
use crate::support::{DONE, Sandbox, numbered};

pub fn committed(items: usize) -> Sandbox {
    let project = Sandbox::with_checklist(&numbered(items));
    project.write("shared", "0\n").commit();
    project
}

/// Shell that waits until `count` items have been launched, so that all start from one commit.
pub fn meet(count: usize) -> String {
    format!(
        "mkdir -p $OUT/up; touch $OUT/up/$RALPH_ITEM_ID; until [ $(ls $OUT/up | wc -l) -ge {count} ]; do sleep 0.02; done"
    )
}

pub fn files(project: &Sandbox, commit: &str) -> String {
    project.git(&["ls-tree", "-r", "--name-only", commit]).replace('\n', " ")
}

#[test]
fn each_agent_has_a_worktree_outside_the_project() {
    let project = committed(3);
    let agent =
        format!("touch $RALPH_ITEM_ID; {}; pwd >> $OUT/places; echo A-* >> $OUT/seen; {DONE}", meet(3));
    project.run(&agent, &["--agents", "3"]).exits(0);
    let (mut places, mut seen) = (project.noted("places"), project.noted("seen"));
    places.sort();
    places.dedup();
    seen.sort();
    assert_eq!((places.len(), seen), (3, vec!["A-1".into(), "A-2".into(), "A-3".into()]));
    assert!(places.iter().all(|place| place.starts_with(project.outside("home/.cache").to_str().unwrap())));
    assert_eq!(files(&project, "main"), "A-1 A-2 A-3 shared tasks.md");
    assert_eq!(project.git(&["status", "--porcelain"]), "M tasks.md");
}

#[test]
fn caches_stay_warm_between_items_and_runs_and_nothing_but_work_lands() {
    let project = Sandbox::with_checklist(&numbered(2));
    let keys = "worktree: {setup: 'echo once >> $OUT/setups; mkdir deps; touch deps/lib', copy: [.env]}\n\
                gate: {run: 'test -e deps/lib && touch by-product report.xml', report: report.xml}";
    project.flow(keys, "").write(".gitignore", "cache\n").commit().write(".env", "secret\n");
    let agent = format!(
        "cat .env >> cache; wc -l < cache >> $OUT/warmth; touch $RALPH_ITEM_ID report.xml; git add -A; {DONE}"
    );
    project.ralph(&["run", "--command", &agent, "-n", "1"]).exits(4);
    project.ralph(&["run", "--command", &agent]).exits(0);
    assert_eq!(project.noted("setups"), ["once"; 2], "the agent's worktree and the merge queue's");
    assert_eq!(project.noted("warmth").iter().map(|count| count.trim()).collect::<Vec<_>>(), ["1", "2"]);
    assert_eq!(files(&project, "main"), ".gitignore A-1 A-2 prompt.md ralphflow.yaml tasks.md");
}

#[test]
fn a_gate_that_needs_uncommitted_files_gets_a_hint() {
    let project = committed(1);
    project.write("local.conf", "");
    let ran = project.run(DONE, &["--gate", "test -e local.conf", "--attempts", "1"]).exits(1);
    ran.says("will not see your uncommitted changes to local.conf")
        .says("passes in your checkout")
        .says("--setup 'cp -R ");
}

#[test]
fn a_setup_that_fails_stops_the_run_before_any_launch() {
    let project = committed(1);
    let ran = project.run("touch $OUT/launched", &["--setup", "echo no registry; exit 9"]).exits(1);
    ran.says("the setup `echo no registry; exit 9` failed")
        .says("\nno registry\nhelp: name another with --setup");
    assert!(!project.outside("out/launched").exists());
    assert_eq!(project.states(&["tasks.md"]), ["pending"]);
}

#[test]
fn an_agent_that_breaks_the_setup_gets_to_mend_it() {
    let project = committed(1);
    project.write("package.json", "good\n").commit();
    let agent = format!(
        "if [ $RALPH_ATTEMPT = 1 ]; then echo bad > package.json; else echo good 2 > package.json; {DONE}; fi"
    );
    project.run(&agent, &["--setup", "grep -q good package.json"]).exits(0);
    assert_eq!(project.read("package.json"), "good 2\n");
}

#[test]
fn an_item_starts_from_a_commit_that_holds_its_dependencies() {
    let project =
        Sandbox::with_checklist("- [ ] A-1: One\n- [ ] A-2: Two\n- [ ] A-3: Both\n  Depends on: A-1, A-2\n");
    project.commit();
    let agent = format!(
        "{}; echo A-* > $RALPH_ITEM_ID; git add -A; git commit -qm \"Write $RALPH_ITEM_ID\"; {DONE}",
        meet(2)
    );
    project.run(&agent, &["--agents", "3", "--gate", "true"]).exits(0);
    assert_eq!(project.read("A-3"), "A-1 A-2\n");
    assert!(
        project.git(&["log", "-1", "--format=%B"]).starts_with("A-3: Both\n\n- Write A-3\n\nRalph-Flow: ")
    );
}

#[test]
fn an_agents_changes_to_the_flow_do_not_land() {
    let project = committed(2);
    project.flow("gate: test ! -e A-2", "").commit();
    let before = project.git(&["rev-parse", "main"]);
    let agent = format!(
        "echo '- [x] A-2: Ticked' > tasks.md; echo 'gate: false' >> ralphflow.yaml; rm prompt.md; \
         touch $RALPH_ITEM_ID; git add -A; git commit -qm Everything; {DONE}"
    );
    project.ralph(&["run", "--command", &agent, "--attempts", "1"]).exits(3);
    assert_eq!(project.git(&["diff", "--name-only", &before, "main"]), "A-1");
    assert_eq!(project.states(&[]), ["done", "failed"]);
}

#[test]
fn without_a_commit_agents_take_turns_in_the_checkout() {
    for (has_git, said) in [(false, "not a git repository"), (true, "no commit yet")] {
        let project = Sandbox::with_checklist(&numbered(3));
        if has_git {
            project.git(&["init", "-q"]);
        }
        let agent = format!("mkdir busy || touch overlapped; touch $RALPH_ITEM_ID; rm -r busy; {DONE}");
        project.run(&agent, &["--agents", "3", "--gate", "true"]).exits(0).says(said).says("takes turns");
        assert!(project.exists("A-3") && !project.exists("overlapped"));
        assert_eq!(most_launches_at_once(&project), 1);
    }
}

#[test]
fn a_project_in_a_subfolder_lands_there_with_no_identity_configured() {
    let project = Sandbox::new();
    project.write("app/tasks.md", numbered(1)).flow("", "");
    for file in ["ralphflow.yaml", "prompt.md"] {
        std::fs::rename(project.root.join(file), project.root.join("app").join(file)).unwrap();
    }
    project.commit();
    std::fs::remove_file(project.outside("home/.gitconfig")).unwrap();
    project.ralph(&["run", "-f", "app/ralphflow.yaml", "--command", &format!("touch made; {DONE}")]).exits(0);
    assert!(project.exists("app/made"));
    assert_eq!(project.git(&["log", "-1", "--format=%an"]), "ralph");
}
