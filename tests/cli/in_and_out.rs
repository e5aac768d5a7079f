//! `ralph import` and `run --pr`. `gh` is a stand-in that notes its arguments; the git remote is real.

use serde_json::json;

use crate::support::{DONE, Sandbox};

const WRITES_A_FILE: &str = "touch $RALPH_ITEM_ID.txt; echo '<promise>DONE</promise>'";

fn with_flow() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.ralph(&["init", "tdd-implementation", "--cli", "claude", "--gate", "true"]).exits(0);
    sandbox
}

/// A checklist whose `main` is on a remote.
fn with_remote() -> Sandbox {
    let sandbox = Sandbox::with_checklist("- [ ] A-1: Fly a kite\n");
    let remote = sandbox.outside("remote.git").display().to_string();
    sandbox.commit().git(&["init", "-q", "--bare", &remote]);
    sandbox.git(&["remote", "add", "origin", &remote]);
    sandbox.git(&["push", "-q", "origin", "main"]);
    sandbox.program("gh", "echo \"$@\" >> $OUT/gh; cat > $OUT/body; echo https://example.com/pull/1");
    sandbox
}

#[test]
fn a_document_becomes_items_once() {
    let sandbox = with_flow();
    sandbox.write("prd.md", "Users log in, then out.\n");
    let items = "<items>\n## NEW-1: Log in\n## NEW-2: Log out\n**Depends on:** NEW-1\n</items>";
    let agent = format!("grep -q 'then out' && echo '{items}'");
    sandbox.ralph(&["import", "prd.md", "--command", &agent]).exits(0).says("Imported 2 items");
    sandbox.ralph(&["import", "prd.md", "--command", &agent]).exits(0).says("2 were there already");
    let specs: Vec<_> = sandbox
        .items(&[])
        .into_iter()
        .filter(|item| item["id"].as_str().unwrap().starts_with("SPEC"))
        .collect();
    assert_eq!(specs.len(), 2);
    assert_eq!((&specs[1]["title"], &specs[1]["depends_on"]), (&json!("Log out"), &json!(["SPEC-1"])));
}

#[test]
fn a_reply_without_items_adds_nothing() {
    let sandbox = with_flow();
    sandbox.write("prd.md", "Something.\n");
    for agent in ["cat", "echo Sorry", "exit 1"] {
        sandbox.ralph(&["import", "prd.md", "--command", agent]).exits(1);
    }
    sandbox.ralph(&["import", "missing.md", "--command", DONE]).exits(1).says("missing.md");
    assert_eq!(sandbox.states(&[]), [""; 0]);
}

#[test]
fn issues_become_items_whose_text_stays_text() {
    let sandbox = Sandbox::with_checklist("- [x] Set up\n");
    let hostile = "- [ ] not an item\n**Depends on:** TC-99\n## X-1: not a section";
    let issues = json!([{"number": 12, "title": "Second {completed}", "body": hostile}, {"number": 1, "title": "First", "body": null}]);
    sandbox.ralph(&["import", "--github", "-f", "tasks.md"]).exits(1).says("gh auth login");
    sandbox.program("gh", &format!("echo \"$@\" >> $OUT/gh; printf '%s' '{issues}'"));
    for _ in 0..2 {
        sandbox.ralph(&["import", "--github", "o/r", "--label", "ready", "-f", "tasks.md"]).exits(0);
    }
    assert!(sandbox.noted("gh")[0].ends_with("--repo o/r --label ready"));
    assert_eq!(sandbox.states(&["tasks.md"]), ["done", "pending", "pending"]);
    assert_eq!(sandbox.items(&["tasks.md"])[2]["title"], "Second {completed}");
}

#[test]
fn a_pull_request_carries_the_branch_and_the_report() {
    let sandbox = with_remote();
    sandbox.git(&["switch", "-qc", "kites"]);
    sandbox.run(WRITES_A_FILE, &["--pr"]).exits(0).says("https://example.com/pull/1");
    assert!(sandbox.noted("gh")[0].starts_with("pr create --head kites "));
    assert!(sandbox.noted("body").concat().contains("Fly a kite"));
    assert_eq!(sandbox.git(&["rev-parse", "origin/kites"]), sandbox.git(&["rev-parse", "kites"]));

    sandbox.run(WRITES_A_FILE, &["--pr"]).exits(0).says("added no commit");
    assert_eq!(sandbox.noted("gh").len(), 1);
}

#[test]
fn work_on_the_default_branch_is_proposed_and_never_pushed_onto_it() {
    let sandbox = with_remote();
    let before = sandbox.git(&["rev-parse", "origin/main"]);
    sandbox.run(WRITES_A_FILE, &["--pr"]).exits(0);
    assert!(sandbox.noted("gh")[0].starts_with("pr create --head ralph/"));
    assert_eq!(sandbox.git(&["ls-remote", "origin", "main"]), format!("{before}\trefs/heads/main"));
}

#[test]
fn a_missing_gh_is_found_before_any_launch() {
    let sandbox = Sandbox::with_checklist("- [ ] A-1: Fly a kite\n");
    sandbox.commit().run(WRITES_A_FILE, &["--pr"]).exits(1).says("gh auth login");
    assert_eq!(sandbox.states(&["tasks.md"]), ["pending"]);
}
