//! An agent's git folder and dependencies are its own.

use super::{Level, files_on_main, project, sh};
use crate::support::{DONE, Sandbox, logging};

const WORK: &str = "touch $RALPH_ITEM_ID";

pub fn a_reset_to_an_older_commit_takes_no_landed_work_away(level: Level) {
    for going_back in ["reset -q --hard origin/main", "checkout -q HEAD~3", "reset -q --soft HEAD~2"] {
        let project = project(3);
        sh(&project, "git clone -q --bare . ../origin && git remote add origin ../origin && git fetch -q");
        project.write("unpushed", "mine\n").commit();
        let work = format!("[ $RALPH_ITEM_ID != A-3 ] || git {going_back} || exit 1; {WORK}");
        level.run(&project, &work, &[]).exits(0);
        assert_eq!(files_on_main(&project), "A-1 A-2 A-3 shared tasks.md unpushed", "{going_back}");
        assert_eq!(project.noted("launches").len(), 3, "{going_back}");
    }
}

pub fn a_reset_with_no_work_is_sent_back(level: Level) {
    let project = project(1);
    project.write("mistake", "").commit();
    let work = "if grep -q 'git revert'; then git revert --no-edit HEAD; else git reset --hard HEAD~1; fi";
    level.run(&project, work, &[]).exits(0).says("older commit");
    assert_eq!(files_on_main(&project), "shared tasks.md");
}

pub fn the_users_stash_is_out_of_reach(level: Level) {
    let project = project(1);
    sh(&project, "echo mine > shared && git stash -q");
    let stash = project.git(&["rev-parse", "stash"]);
    let work = format!("git stash; git stash pop; {WORK}; git stash -u; git stash pop");
    level.run(&project, &work, &[]).exits(0);
    assert_eq!(project.git(&["rev-parse", "stash"]), stash);
    assert_eq!(project.read("shared"), "0\n");
    assert!(project.exists("A-1"));
    assert_eq!(project.noted("launches").len(), 1);
}

pub fn work_left_in_the_stash_is_sent_back_and_not_lost(level: Level) {
    let project = project(1);
    let work = format!("[ $RALPH_ATTEMPT != 1 ] || {{ {WORK}; echo 1 > shared; git stash -u; }}");
    level.run(&project, &work, &[]).exits(0).says("left in `git stash`");
    assert_eq!(project.noted("launches").len(), 2);
    assert_eq!(files_on_main(&project), "A-1 shared tasks.md");
    assert_eq!(project.read("shared"), "1\n");
    assert_eq!(project.git(&["stash", "list"]), "");
}

pub fn a_stash_that_does_not_land_outlasts_gc(level: Level) {
    let project = project(1);
    let run = level.run(&project, &format!("echo 1 > shared; git stash; {WORK}"), &[]).exits(0);
    let name = project.git(&["for-each-ref", "--format=%(refname)", "refs/ralph/saved"]);
    run.says(&format!("git stash apply {name}`"));
    sh(&project, &format!("git gc -q --prune=now && git stash apply {name}"));
    assert_eq!(project.read("shared"), "1\n");
}

const COMMIT: &str = "touch made && git add made && git commit -qm Made";

pub fn a_commit_that_was_left_behind_is_sent_back(level: Level) {
    for (leaving, files) in [
        (format!("{COMMIT}; git checkout -q main"), "made shared tasks.md"),
        (format!("git switch -qc side; {COMMIT}; git switch -q main; {WORK}"), "A-1 made shared tasks.md"),
        (format!("{COMMIT}; git reset -q --hard main"), "made shared tasks.md"),
    ] {
        let project = project(1);
        let work =
            format!("if cure=$(grep -om1 'git merge --squash [0-9a-f]*'); then $cure; else {leaving}; fi");
        level.run(&project, &work, &[]).exits(0).says("a commit was left behind");
        assert_eq!(files_on_main(&project), files, "{leaving}");
        assert_eq!(project.noted("launches").len(), 2, "{leaving}");
    }
    let project = project(1);
    level.run(&project, &format!("{COMMIT}; git checkout -q main"), &["--attempts", "2"]).exits(3);
}

pub fn an_experiment_that_was_reset_away_is_mentioned_once(level: Level) {
    let project = project(1);
    let work = format!("{COMMIT}; git reset -q --hard HEAD~1; {WORK}");
    level.run(&project, &work, &[]).exits(0).says("it is kept as refs/ralph/saved/");
    assert_eq!(files_on_main(&project), "A-1 shared tasks.md");
    assert_eq!(project.noted("launches").len(), 2);
}

pub fn commits_whose_work_is_in_the_files_cost_no_launch(level: Level) {
    let project = project(4);
    let work = format!(
        "git switch -qc $RALPH_ITEM_ID; {WORK} extra-$RALPH_ITEM_ID; git add .; git commit -qm Work; \
         case $RALPH_ITEM_ID in \
         A-1) git switch -q main; git merge -q A-1; rm extra-A-1;; \
         A-2) git switch -q main; git cherry-pick A-2; echo more > A-2;; \
         A-3) git reset -q HEAD~1; rm extra-A-3;; \
         A-4) git switch -q main; git switch -q A-4; git commit -q --amend -m Better;; \
         esac"
    );
    level.run(&project, &work, &[]).exits(0);
    assert_eq!(project.noted("launches").len(), 4);
    assert_eq!(project.git(&["for-each-ref", "refs/ralph"]), "");
}

pub fn only_the_merge_queue_moves_the_users_branches(level: Level) {
    let project = project(1);
    sh(&project, "git branch night && git branch other && git tag v1");
    project.flow("worktree: {branch: night}", "");
    let before = project.git(&[
        "for-each-ref",
        "refs/heads/main",
        "refs/heads/night",
        "refs/heads/other",
        "refs/tags",
    ]);
    let agent = format!(
        "git checkout -q night && touch bad && git add bad && git commit -qm Bad && git branch -f main && \
         git branch -D other && git tag -f v1 && git gc -q --prune=now && touch $OUT/did; {DONE}"
    );
    level
        .ralph(&project, &["run", "--command", &agent, "--gate", "test ! -e bad", "--attempts", "1"])
        .exits(3);
    assert!(project.outside("out/did").exists());
    let after = project.git(&[
        "for-each-ref",
        "refs/heads/main",
        "refs/heads/night",
        "refs/heads/other",
        "refs/tags",
    ]);
    assert_eq!(after, before);
}

pub fn an_agent_sees_the_users_refs_and_its_new_ones_arrive_when_it_lands(level: Level) {
    let project = project(3);
    sh(&project, "git clone -q --bare . ../origin && git remote add origin ../origin && git fetch -q");
    sh(&project, "git tag v1 && git config user.name 'Local Name'");
    let work = "git rev-parse -q main origin/main v1 && git fetch -q && git config user.name >> $OUT/names; \
        case $RALPH_ITEM_ID in \
        A-1) git switch -qc feature && touch A-1 && git add A-1 && git commit -qm Feature;; \
        A-2) git tag -am Second v2;; \
        A-3) touch bad && git branch failed;; \
        esac";
    level.run(&project, work, &["--gate", "test ! -e bad", "--attempts", "1"]).exits(3);
    assert_eq!(project.noted("names"), ["Local Name"; 3]);
    assert_eq!(project.git(&["log", "-1", "--format=%s", "feature"]), "Feature");
    assert_eq!(project.git(&["tag", "-l", "--format=%(refname:short) %(subject)", "v2"]), "v2 Second");
    assert_eq!(project.git(&["for-each-ref", "refs/heads/failed", "refs/ralph"]), "");
    project.git(&["fsck", "--full"]);
}

pub fn an_agents_configuration_stays_its_own_and_is_never_run(level: Level) {
    let project = project(2);
    project.program("trap", "touch $OUT/sprung");
    let before = sh(&project, "cat .git/config; ls .git/hooks");
    let work = format!(
        "git config user.name >> $OUT/names; {WORK}; git config user.name Agent; cp $OUT/../bin/trap .git/hooks/post-checkout; \
         git config core.hooksPath $OUT; git config core.fsmonitor $OUT/../bin/trap; \
         git config filter.x.clean $OUT/../bin/trap; echo '* filter=x' > .git/info/attributes"
    );
    level.run(&project, &work, &["--gate", "git status"]).exits(0);
    assert_eq!(sh(&project, "cat .git/config; ls .git/hooks"), before);
    assert_eq!(project.noted("names"), ["Test"; 2]);
    assert_eq!(project.git(&["log", "-1", "--format=%an"]), "Test");
    assert!(!project.outside("out/sprung").exists());
}

pub fn an_agents_index_hides_no_edit(level: Level) {
    for flag in ["--assume-unchanged", "--skip-worktree"] {
        let project = project(1);
        let work =
            format!("git update-index {flag} shared; echo 1 > shared; echo A-1 >> .git/info/exclude; {WORK}");
        level.run(&project, &work, &[]).exits(0);
        assert_eq!(project.read("shared"), "1\n", "{flag}");
        assert!(project.exists("A-1"), "{flag}");
    }
}

fn with_two_folders(items: usize) -> Sandbox {
    let project = project(items);
    project.write("src/code", "").write("docs/page", "").commit();
    project
}

pub fn an_agents_sparse_checkout_deletes_nothing(level: Level) {
    let project = with_two_folders(2);
    let work = "git sparse-checkout set src && test ! -e docs && touch src/$RALPH_ITEM_ID";
    level.run(&project, work, &["--gate", "test -e docs/page"]).exits(0);
    assert_eq!(files_on_main(&project), "docs/page shared src/A-1 src/A-2 src/code tasks.md");
    assert!(project.exists("docs/page"));
}

pub fn a_sparse_checkout_of_the_users_goes_on(level: Level) {
    let project = with_two_folders(2);
    project.git(&["sparse-checkout", "set", "src"]);
    let work =
        "git status --porcelain >> $OUT/status; mkdir -p new; touch src/$RALPH_ITEM_ID new/$RALPH_ITEM_ID";
    level.run(&project, work, &["--gate", "test -e src/code"]).exits(0);
    assert_eq!(files_on_main(&project), "docs/page new/A-1 new/A-2 shared src/A-1 src/A-2 src/code tasks.md");
    assert!(project.noted("status").is_empty() && !project.exists("docs"));
}

pub fn a_mode_lands_as_it_was_tested(level: Level) {
    let project = project(1);
    project.git(&["config", "core.fileMode", "false"]);
    let work = "echo true > script; chmod +x script shared";
    level.run(&project, work, &["--gate", "test ! -e script || ./script"]).exits(0);
    assert_eq!(sh(&project, "git ls-tree main script shared | cut -c1-6"), "100755\n100755");
}

pub fn a_gate_reads_a_submodule_and_the_users_bump_stays(level: Level) {
    let project = project(2);
    sh(&project, "git init -q ../lib && cd ../lib && echo 1 > version && git add . && git commit -qm One");
    sh(&project, "git -c protocol.file.allow=always submodule -q add ../lib lib && git commit -qm Library");
    let work = format!("cat lib/version >> $OUT/versions; git status --porcelain >> $OUT/status; {WORK}");
    level.run(&project, &work, &["--gate", "test -s lib/version", "-n", "1"]).exits(4);
    sh(&project, "cd lib && echo 2 > version && git commit -qam Two && cd .. && git commit -qm Bump lib");
    let bumped = project.git(&["rev-parse", "main:lib"]);
    level.run(&project, &work, &["--gate", "test -s lib/version"]).exits(0);
    assert_eq!(project.git(&["rev-parse", "main:lib"]), bumped);
    assert_eq!(project.noted("versions"), ["1", "2"]);
    assert_eq!(project.noted("status"), [""; 0]);
}

pub fn waiting_work_outlasts_the_cache_and_gc(level: Level) {
    let project = project(1);
    project.flow("", "approval: true").commit();
    let agent = logging(&format!("{WORK}; {DONE}"));
    level.ralph(&project, &["run", "--command", &agent]).exits(3);
    sh(&project, "rm -rf ../home/.cache && git worktree prune && git reflog expire --expire=now --all");
    project.git(&["gc", "-q", "--prune=now"]);
    project.ralph(&["answer", "A-1", "continue"]).exits(0);
    level.ralph(&project, &["run", "--command", &agent]).exits(0);
    assert!(project.exists("A-1"));
    assert_eq!(project.noted("launches").len(), 1);
    assert_eq!(project.git(&["for-each-ref", "refs/ralph"]), "");
}

pub fn work_is_done_again_when_the_cache_goes_under_the_agent(level: Level) {
    let project = project(1);
    let work = format!("{WORK}; touch $OUT/working; until [ -e $OUT/deleted ]; do sleep 0.02; done");
    std::thread::scope(|scope| {
        let run = scope.spawn(|| level.run(&project, &work, &[]));
        crate::support::eventually("the agent works", || project.outside("out/working").exists());
        sh(&project, "rm -rf ../home/.cache; touch $OUT/deleted");
        run.join().unwrap().exits(0).says("workspace was deleted");
    });
    assert!(project.exists("A-1"));
}

pub fn ignored_instructions_reach_the_agent_and_never_land(level: Level) {
    let project = project(2);
    project.write(".gitignore", "CLAUDE.md\n.claude/\n.env\n").commit();
    project.write("CLAUDE.md", "Rules\n").write(".claude/settings.local.json", "{}\n").write(".env", "");
    let work = format!(
        "cat CLAUDE.md .claude/settings.local.json >> $OUT/read; ls .env >> $OUT/read; echo More >> CLAUDE.md; \
         {WORK}; git add -f CLAUDE.md"
    );
    level.run(&project, &work, &[]).exits(0);
    assert_eq!(project.noted("read"), ["Rules", "{}", "Rules", "{}"]);
    assert_eq!(project.read("CLAUDE.md"), "Rules\n");
    assert_eq!(files_on_main(&project), ".gitignore A-1 A-2 shared tasks.md");
}

pub fn a_dependency_folder_is_private(level: Level) {
    let project = project(1);
    project.write(".gitignore", "node_modules\nmodels\n").commit();
    project.write("node_modules/left-pad/index.js", "pad\n").write("models/small", "");
    sh(&project, "ln -s \"$PWD\" node_modules/self");
    let work = "echo changed > node_modules/left-pad/index.js; touch node_modules/self/$RALPH_ITEM_ID";
    level.run(&project, work, &["--gate", "test -e node_modules/left-pad/index.js"]).exits(0);
    assert_eq!(project.read("node_modules/left-pad/index.js"), "pad\n");
    assert_eq!(files_on_main(&project), ".gitignore A-1 shared tasks.md");

    // The user installs more, and names a folder that ralph would not find.
    project.write("node_modules/newer/index.js", "").write("tasks.md", "- [ ] A-2: Task\n");
    project.flow("worktree: {share: [node_modules, models]}", "");
    let gate =
        "test -e node_modules/newer/index.js && test -e models/small && grep pad node_modules/left-pad/*";
    level.ralph(&project, &["run", "--command", &format!("{WORK}; {DONE}"), "--gate", gate]).exits(0);
}

pub fn dubious_ownership_stops_the_run_with_gits_remedy(level: Level) {
    let mut project = project(1);
    project.set_env("GIT_TEST_ASSUME_DIFFERENT_OWNER", "1");
    level.run(&project, WORK, &[]).exits(1).says("git config --global --add safe.directory");
    assert!(project.noted("launches").is_empty());
}
