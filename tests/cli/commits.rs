//! Commits that a team's hooks accept, and the files that stay out of them.

use std::os::unix::fs::{PermissionsExt, symlink};

use crate::support::{DONE, Sandbox, logging, numbered};

const CONVENTIONAL: &str = "head -n 1 \"$1\" | grep -Eq '^(feat|fix|chore|revert): ' && exit 0
echo 'start with feat: or fix:'; exit 1";
const WORK: &str = "echo work > $RALPH_ITEM_ID.txt";

fn hook(project: &Sandbox, path: &str, script: &str) {
    project.write(path, format!("#!/bin/sh\n{script}\n"));
    std::fs::set_permissions(project.root.join(path), PermissionsExt::from_mode(0o755)).unwrap();
}

fn with_hook(items: usize, name: &str, script: &str) -> Sandbox {
    let project = Sandbox::with_checklist(&numbered(items));
    project.commit();
    hook(&project, &format!(".git/hooks/{name}"), script);
    project
}

fn with_keys(items: usize, keys: &str) -> Sandbox {
    let project = Sandbox::with_checklist(&numbered(items));
    project.flow(keys, "").commit();
    project
}

fn tagging(message: &str) -> String {
    format!("{WORK}; printf '<commit>%b</commit>\\n' \"{message}\"; {DONE}")
}

fn last(project: &Sandbox, format: &str) -> String {
    project.git(&["log", "-1", &format!("--format={format}")])
}

#[test]
fn an_agents_own_conventional_commit_lands_with_its_message_and_is_undone_in_kind() {
    let project = with_hook(1, "commit-msg", CONVENTIONAL);
    let commit = "git add -A; git commit -qm 'feat: add constantCase' -m 'Callers asked for it.'";
    let agent = format!("cat > $OUT/prompt; {WORK}; {commit}; echo '<decision>No locale</decision>'; {DONE}");
    project.run(&logging(&agent), &[]).exits(0);
    assert!(project.noted("prompt").join("\n").contains("start with feat: or fix:"));
    assert_eq!(project.noted("launches").len(), 1);
    let message = last(&project, "%B");
    let start =
        "feat: add constantCase\n\nCallers asked for it.\n\nDecided: No locale\n\nRalph-Flow: tasks.md\n";
    assert!(message.starts_with(start) && message.contains("\nRalph-Item: tasks/A-1\n"), "{message}");

    project.ralph(&["undo", "A-1"]).exits(0);
    assert_eq!(last(&project, "%s"), "revert: feat: add constantCase");
    assert!(!project.exists("A-1.txt"));
}

#[test]
fn with_no_convention_the_subject_is_the_items_and_the_body_tells_the_rest() {
    let project = Sandbox::with_checklist(&numbered(1));
    project.commit();
    let reply = "echo 'Wrote the file.'; echo '<decision>Plain text</decision>'";
    let agent = format!("cat > $OUT/prompt; echo 'def test_it(): pass' > test_a.py; {reply}; {DONE}");
    project.run(&agent, &["--gate", "true"]).exits(0);
    assert!(!project.noted("prompt").join("\n").contains("<commit>"));
    let start = "A-1: Task 1\n\nWrote the file.\n\nDecided: Plain text\n\nTests added: test_it\n\nRalph-Flow";
    assert!(last(&project, "%B").starts_with(start), "{}", last(&project, "%B"));
}

#[test]
fn a_refused_message_costs_one_short_launch_no_attempt_and_no_second_review() {
    let project = with_hook(1, "commit-msg", CONVENTIONAL);
    let agent = format!(
        "cat > $OUT/prompt; if grep -q 'Change no file' $OUT/prompt; then echo '<commit>feat: add it</commit>'; \
         else {WORK}; echo 'Wrote the file.'; echo '<commit>Added stuff</commit>'; fi; {DONE}"
    );
    let reviewer = format!("echo review >> $OUT/launches; {DONE}");
    let ran = project.run(&logging(&agent), &["--attempts", "1", "--review-command", &reviewer]);
    ran.exits(0).says("the commit message was refused");
    assert_eq!(project.noted("launches"), ["A-1", "A-1", "review"]);
    let prompt = project.noted("prompt").join("\n");
    assert!(prompt.contains("The subject was: Added stuff") && !prompt.contains("+work"), "{prompt}");
    assert!(last(&project, "%B").starts_with("feat: add it\n\nWrote the file."));
}

#[test]
fn an_agent_that_never_gives_a_good_message_fails_its_item() {
    let project = with_hook(1, "commit-msg", CONVENTIONAL);
    project.run(&logging(&tagging("stuff")), &["--attempts", "2"]).exits(3).says("ralph/failed/");
    assert_eq!(project.noted("launches").len(), 3);
    assert_eq!(last(&project, "%s"), "Work by the user");
}

#[test]
fn hooks_are_found_wherever_git_finds_them_and_no_agent_can_swap_them() {
    for (script, hooks_path) in [
        ("tools/check", None),
        (".githooks/commit-msg", Some(".githooks")),
        (".husky/commit-msg", Some(".husky/_")),
        (".husky/commit-msg", None),
    ] {
        let project = Sandbox::with_checklist(&numbered(2));
        hook(&project, script, CONVENTIONAL);
        if hooks_path == Some(".husky/_") {
            hook(&project, ".husky/_/commit-msg", "sh -e \"$(dirname \"$0\")/../commit-msg\" \"$@\"");
            project.write(".husky/_/.gitignore", "*");
        }
        project.commit();
        hooks_path.map(|path| project.git(&["config", "core.hooksPath", path]));
        if script == "tools/check" {
            symlink("../../tools/check", project.root.join(".git/hooks/commit-msg")).unwrap();
        }
        // The first item's swap lands, and still does not help the second.
        let swap = format!("printf '#!/bin/sh\\n' | tee {script} > .git/hooks/commit-msg");
        let message = "$(test $RALPH_ITEM_ID = A-1 && echo 'fix: ')swap";
        project.run(&format!("{swap}; {}", tagging(message)), &["--attempts", "1"]).exits(3);
        assert_eq!(project.states(&["tasks.md"]), ["done", "failed"], "{script} {hooks_path:?}");
        assert_eq!(last(&project, "%s"), "fix: swap");
    }
}

#[test]
fn an_agents_own_commits_run_none_of_the_users_hooks() {
    let agent = format!("{WORK}; git add -A && git commit -qm Draft && {DONE}");
    for folder in [".git/hooks", ".husky"] {
        let project = Sandbox::with_checklist(&numbered(1));
        project.commit();
        hook(&project, &format!("{folder}/post-commit"), "echo ran >> $OUT/hook");
        project.git(&["config", "core.hooksPath", folder]);
        project.commit().run(&agent, &[]).exits(0);
        assert_eq!(project.noted("hook"), ["ran"], "only for the user's own commit");
    }
}

#[test]
fn a_hook_that_cannot_run_is_found_before_any_launch_and_can_be_switched_off() {
    let project = with_keys(1, "");
    hook(&project, ".git/hooks/commit-msg", "no-such-linter \"$1\"");
    for flags in [&["--gate", "true"][..], &[]] {
        let ran = project.ralph(&[&["run", "--command", &logging(DONE)], flags].concat());
        ran.exits(1).says("no-such-linter").says("commit.message: item");
    }
    assert!(project.noted("launches").is_empty());
    project.flow("commit: {message: item}", "").ralph(&["run", "--command", &tagging("feat: x")]).exits(0);
    assert_eq!(last(&project, "%s"), "A-1: Task 1");
}

#[test]
fn what_a_hook_adds_is_kept_and_the_commit_is_still_found() {
    let project =
        with_hook(1, "commit-msg", "printf '\\nOn-Branch: %s\\n' $(git symbolic-ref --short HEAD) >> $1");
    project.run(&tagging("Add it"), &[]).exits(0);
    assert!(
        last(&project, "%(trailers)").starts_with("On-Branch: main\nRalph-Flow"),
        "{}",
        last(&project, "%B")
    );
    project.ralph(&["undo", "A-1"]).exits(0);
    assert!(!project.exists("A-1.txt"));
}

#[test]
fn a_history_alone_is_a_convention_and_never_costs_a_launch() {
    let project = Sandbox::with_checklist(&numbered(2));
    project.commit();
    for subject in ["feat: one", "fix(io): two", "docs: three"] {
        project.git(&["commit", "--allow-empty", "-qm", subject]);
    }
    project.run(DONE, &["--dry-run"]).says("Conventional Commits");
    let message = "$(test $RALPH_ITEM_ID = A-1 && echo 'feat: ')first";
    project.run(&logging(&format!("cat > $OUT/prompt; {}", tagging(message))), &[]).exits(0);
    assert!(project.noted("prompt").contains(&"fix(io): two".into()));
    assert_eq!(project.git(&["log", "-2", "--format=%s"]), "chore: task 2\nfeat: first");
    assert_eq!(project.noted("launches").len(), 2);
}

#[test]
fn a_batch_follows_the_convention() {
    let project = with_hook(3, "commit-msg", CONVENTIONAL);
    // The first landing holds the queue until the two others wait behind it.
    let gate = "case $PWD in */merge) if test -e A-1.txt && ! test -e $OUT/held; then touch $OUT/held; \
                until test $(grep -c '\"type\":\"launch_finished\"' $OUT/events) = 3; do sleep 0.05; done; fi; esac";
    let wait = "if test $RALPH_ITEM_ID = A-1; then mkdir empty; else until test -e $OUT/held; do sleep 0.05; done; fi";
    let agent = format!("{wait}; {}", tagging("feat: add $RALPH_ITEM_ID"));
    let line =
        "\"$0\" run tasks.md --json --agents 3 --sandbox off --gate \"$1\" --command \"$2\" > $OUT/events";
    project
        .start(project.command("sh").args(["-c", line, crate::support::RALPH, gate, &agent]))
        .wait()
        .exits(0);
    assert!(last(&project, "%s").starts_with("chore: land A-"), "{}", project.git(&["log"]));
}

#[test]
fn a_template_gives_the_subject_and_a_mistake_in_it_loses_no_work() {
    let keys = |template| format!("vars: {{ticket: AB-7}}\ncommit: {{message: \"{template}\"}}");
    let project = with_keys(1, &keys("{{ item.titel }}"));
    let run = || project.ralph(&["run", "--command", &logging(&format!("{WORK}; {DONE}"))]);
    run().exits(1).says("`item.titel` has no value").says("ralphflow.yaml:3");
    hook(&project, ".git/hooks/commit-msg", CONVENTIONAL);
    project.flow(&keys("{{item.title}}"), "");
    run().exits(1).says("start with feat: or fix:");
    project.flow(&keys("feat: {{item.title}} ({{vars.ticket}})"), "");
    run().exits(0);
    assert_eq!(last(&project, "%s"), "feat: Task 1 (AB-7)");
    assert_eq!(project.noted("launches").len(), 1);
}

#[test]
fn a_secret_and_a_large_dump_are_sent_back_by_name() {
    let project = with_hook(1, "pre-commit", "! git diff --cached --name-only | grep .env");
    let litter = "echo KEY=1 > .env.local; head -c 120000000 /dev/zero > dump.sql; echo KEY= > .env.example";
    let agent = format!(
        "cat > $OUT/prompt; if grep -q 'should not land' $OUT/prompt; then rm .env.local dump.sql; else {litter}; fi; {DONE}"
    );
    project.run(&agent, &[]).exits(0).says(".env.local looks like a secret, dump.sql is 115 MB");
    assert_eq!(project.git(&["ls-files"]), ".env.example\ntasks.md");
}

#[test]
fn such_a_file_lands_if_the_item_names_it_or_the_flow_allows_it() {
    let project = with_keys(0, "commit: {allow: [fixtures/**]}");
    project.write("tasks.md", "- [ ] Add a default `.env.test`.\n");
    let agent = format!("mkdir fixtures; echo A=1 | tee .env.test > fixtures/id_rsa; {DONE}");
    project.ralph(&["run", "--command", &agent, "--attempts", "1"]).exits(0);
    assert!(project.exists(".env.test") && project.exists("fixtures/id_rsa"));
}

#[test]
fn with_commit_hooks_the_pre_commit_hook_sees_the_work_staged_and_cannot_be_disarmed() {
    let project = Sandbox::with_checklist(&numbered(1));
    hook(
        &project,
        "check.sh",
        "if git diff --cached | grep '^+.*TODO'; then echo 'no loose ends'; exit 1; fi",
    );
    project.flow("commit: {hooks: true}", "").commit();
    hook(&project, ".git/hooks/pre-commit", "./check.sh");
    let agent = format!(
        "if grep -q 'no loose ends'; then git checkout -q main -- check.sh; echo done > a.txt; \
         else echo TODO > a.txt; echo true | tee check.sh > .git/hooks/pre-commit; fi; {DONE}"
    );
    project.ralph(&["run", "--command", &agent]).exits(0).says("the pre-commit hook failed");
    assert_eq!(project.read("a.txt"), "done\n");
}

#[test]
fn work_lands_on_the_branch_of_the_flag_and_later_commands_look_there() {
    let project = Sandbox::with_checklist(&numbered(3));
    project.commit();
    let agent = format!("{WORK}; {DONE}");
    project.run(&agent, &["--branch", "a..b"]).exits(1).says("not a valid branch name");
    project.run(&agent, &["--branch", "ralph/night", "-n", "2"]);
    assert_eq!(last(&project, "%s"), "Work by the user");
    project.ralph(&["diff", "A-1"]).says("+++ b/A-1.txt");
    project.ralph(&["undo", "A-2"]).exits(0);
    project.ralph(&["report"]).says("1 commit on ralph/night");
    project.run(&agent, &[]).says("add --branch ralph/night");
}
