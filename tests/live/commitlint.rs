//! Real commitlint, behind real husky, judges every commit of a run.

use std::os::unix::fs::symlink;

use crate::support::{DONE, Ran, Sandbox, logging};
use crate::tools;

fn project() -> Sandbox {
    let long = "very-".repeat(30);
    let project = Sandbox::with_checklist(&format!(
        "- [ ] A-1: Add a {long}long name, {}\n- [ ] A-2: Add another\n- [ ] A-3: Add a third\n",
        "and more words ".repeat(10)
    ));
    symlink(tools::node(), project.outside("bin/node")).unwrap();
    project.write(".gitignore", "node_modules\n").write("package.json", "{\"private\": true}\n");
    project.write(".commitlintrc.json", "{\"extends\": [\"@commitlint/config-conventional\"]}\n");
    run(&project, "cp", &["-a", tools::installed("commitlint/node_modules").to_str().unwrap(), "."]).exits(0);
    project
}

fn run(project: &Sandbox, program: &str, args: &[&str]) -> Ran {
    project.command(program).args(args).output().unwrap().into()
}

/// It words its first message badly for A-2, and mends that from what commitlint says.
fn agent() -> String {
    let words = "word ".repeat(60);
    logging(&format!(
        "cat > $OUT/prompt-$RALPH_ITEM_ID; echo \"def test_{}(): pass\" > test_$RALPH_ITEM_ID.py
         echo 'Summary: {words}'; echo '<decision>{words}</decision>'
         if test $RALPH_ITEM_ID = A-2 && ! grep -q subject-case $OUT/prompt-A-2; then echo '<commit>feat: Add It</commit>'
         else echo \"<commit>feat: add $RALPH_ITEM_ID</commit>\"; fi; {DONE}",
        "x".repeat(150)
    ))
}

fn assert_all_accepted(project: &Sandbox, start: &str) {
    run(project, "node", &["node_modules/.bin/commitlint", "--strict", "--from", start]).exits(0);
    let log = project.git(&["log", &format!("{start}..")]);
    assert!(
        log.contains("Summary: word") && log.contains("Decided: word") && log.contains("Tests added"),
        "{log}"
    );
}

#[test]
fn commitlint_accepts_every_commit_of_a_run_an_undo_included() {
    let project = project();
    project.write(".husky/commit-msg", "commitlint --edit \"$1\"\n").commit();
    run(&project, "node", &["node_modules/.bin/husky"]).exits(0);
    run(&project, "git", &["commit", "--allow-empty", "-m", "Not so"]).exits(1).says("type-empty");
    let start = project.git(&["rev-parse", "HEAD"]);

    project.run(&agent(), &["--agents", "3", "--gate", "true"]).exits(0);
    assert_eq!(project.noted("launches").len(), 4);
    project.ralph(&["undo", "A-1"]).exits(0);
    assert_eq!(project.git(&["log", "-1", "--format=%s"]), "revert: feat: add A-1");
    assert_all_accepted(&project, &start);
}

#[test]
fn commitlint_judges_by_itself_where_only_ci_would_run_it() {
    let project = project();
    let start = project.commit().git(&["rev-parse", "HEAD"]);
    project.run(&agent(), &["--gate", "true"]).exits(0).says("the commit message was refused");
    assert!(project.noted("prompt-A-1").join("\n").contains(".commitlintrc.json"));
    assert_all_accepted(&project, &start);
}
