//! `ralph check --agent`: one launch, with consent, of which nothing is kept.

use crate::support::{Ran, Sandbox};

/// Does what its prompt asks for, and commits it too.
const OBEYS: &str = r#"prompt=$(cat); echo x >> $OUT/launches
    echo "${prompt#*one word: }" | head -n 1 > "$(echo "$prompt" | sed -n 's/^Create the file \([^ ]*\) .*/\1/p')"
    git add -A && git commit -qm Stray
    echo "$prompt" | sed -n '/^```sh$/{n;p;}' | sh && echo 'GATE: ran'"#;

fn committed() -> Sandbox {
    let project = Sandbox::with_checklist("- [ ] A-1: Add a greeting\n");
    project.commit();
    project
}

fn check(project: &Sandbox, agent: &str, flags: &[&str]) -> Ran {
    project.ralph(&[&["check", "tasks.md", "--gate", "true", "--command", agent, "--agent"], flags].concat())
}

#[test]
fn the_launch_is_made_once_and_leaves_nothing() {
    for flags in [&["--yes"][..], &["--yes", "--in-place"]] {
        let project = committed();
        let before = project.git(&["for-each-ref"]);
        let ran = check(&project, OBEYS, flags).exits(0).says("login: command answered");
        ran.says("it wrote a file").says("it says that it ran the gate").says("neither cost nor tokens");
        assert_eq!(project.noted("launches").len(), 1);
        assert_eq!(project.git(&["for-each-ref"]), before);
        assert_eq!(project.git(&["status", "--porcelain"]), "");
    }
}

#[test]
fn nothing_is_launched_without_consent() {
    let project = committed();
    check(&project, OBEYS, &[]).exits(1).says("add --yes");
    project.ralph(&["check", "tasks.md", "--command", OBEYS]).exits(0);
    assert!(project.noted("launches").is_empty());
}

#[test]
fn an_agent_that_only_talks_or_fails_is_not_ready() {
    let project = committed();
    check(&project, OBEYS, &["--yes"]).exits(0);
    check(&project, "echo Done.", &["--yes"]).exits(1).says("did not write the file").says("not seen to run");
    let failed = check(&project, "echo broken >&2; exit 2", &["--yes"]).exits(1).says("broken");
    assert!(!failed.has("login:"));
}

#[test]
fn a_project_without_git_is_tried_in_an_empty_folder() {
    let project = Sandbox::with_checklist("- [ ] A-1: Add a greeting\n");
    check(&project, OBEYS, &["--yes"]).exits(0).says("it wrote a file").says("commands: not tried");
    assert!(!project.exists("ralph-check.txt"));
}
