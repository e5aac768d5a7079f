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
fn the_title_follows_conventional_commits_where_the_history_does() {
    let sandbox = with_remote();
    for number in 0..20 {
        sandbox.git(&["commit", "-q", "--allow-empty", "-m", &format!("fix: mend part {number}")]);
    }
    sandbox.run(WRITES_A_FILE, &["--pr"]).exits(0);
    assert!(sandbox.noted("gh")[0].contains("chore: fly a kite"), "{:?}", sandbox.noted("gh"));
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

#[test]
fn work_that_was_reviewed_first_still_gets_its_pull_request() {
    let sandbox = with_remote();
    sandbox.git(&["switch", "-qc", "kites"]);
    sandbox.run(WRITES_A_FILE, &[]).exits(0);
    sandbox.run(WRITES_A_FILE, &["--pr"]).exits(0).says("https://example.com/pull/1");
    assert!(sandbox.noted("body").concat().contains("Fly a kite"));
}

#[test]
fn a_pull_request_that_is_open_already_is_updated() {
    let sandbox = with_remote();
    let gh = r#"echo "$@" >> $OUT/gh
        case $2 in
        create) printf 'a pull request for branch "x" already exists:\nhttps://example.com/pull/7\n' >&2; exit 1;;
        view) echo '{"body": "Written by hand."}';;
        edit) cat > $OUT/body;;
        esac"#;
    sandbox.program("gh", gh).run(WRITES_A_FILE, &["--pr"]).exits(0).says("pull/7 (updated)");
    let body = sandbox.noted("body").join("\n");
    assert!(body.starts_with("Written by hand.") && body.contains("Fly a kite"), "{body}");
}

#[test]
fn the_branch_goes_to_the_push_remote() {
    let sandbox = with_remote();
    let fork = sandbox.outside("me/remote.git").display().to_string();
    sandbox.git(&["init", "-q", "--bare", &fork]);
    sandbox.git(&["remote", "add", "fork", &fork]);
    sandbox.git(&["config", "remote.pushDefault", "fork"]);
    sandbox.git(&["switch", "-qc", "kites"]);
    sandbox.run(WRITES_A_FILE, &[]).exits(0);
    sandbox.ralph(&["pr"]).exits(0);
    assert!(sandbox.noted("gh")[0].starts_with("pr create --head me:kites "));
    assert!(sandbox.git(&["ls-remote", "fork", "kites"]).starts_with(&sandbox.git(&["rev-parse", "kites"])));
    assert_eq!(sandbox.git(&["ls-remote", "origin", "kites"]), "");
}

#[test]
fn a_missing_login_or_remote_is_found_before_any_launch() {
    let sandbox = with_remote();
    let (remote, address) = (sandbox.git(&["remote", "get-url", "origin"]), "https://github.com/team/shop");
    sandbox.git(&["config", &format!("url.{remote}.insteadOf"), address]);
    sandbox.git(&["remote", "set-url", "origin", address]);
    sandbox
        .program("gh", "exit 4")
        .run(WRITES_A_FILE, &["--pr"])
        .exits(1)
        .says("not logged in to github.com");
    sandbox.git(&["remote", "remove", "origin"]);
    sandbox.run(WRITES_A_FILE, &["--pr"]).exits(1).says("git remote add");
    assert_eq!(sandbox.states(&["tasks.md"]), ["pending"]);
}

#[test]
fn a_faulty_source_or_forge_is_refused_at_its_line() {
    let sandbox = Sandbox::with_checklist("- [ ] A-1: Fly a kite\n");
    for (keys, complaint) in [
        ("source: {issues: 'https://github.com/a/b', label: ralph}", "OWNER/REPO"),
        ("source: {label: ''}", "not one label"),
        ("source: {issues: a/b}", "label"),
        ("forge: {kind: gitea, url: 'https://me:secret@example.com'}", "no name or password"),
        ("pr: always", "item"),
    ] {
        sandbox.flow(keys, "").ralph(&["run", "--dry-run"]).exits(1).says(complaint).says("ralphflow.yaml:2");
    }
}

#[test]
fn an_imported_issue_names_no_dependency_in_a_data_file_either() {
    let sandbox = Sandbox::with_checklist("- [ ] A-1: Fly a kite\n");
    let issues = json!([{"number": 1, "title": "First", "body": "**Depends on:** A-1"}]);
    sandbox.flow("", "data_files: [items.md]").program("gh", &format!("printf '%s' '{issues}'"));
    sandbox.ralph(&["import", "--github"]).exits(0);
    assert_eq!(sandbox.states(&[]), ["pending", "pending"]);
}
