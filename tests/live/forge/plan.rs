//! `ralph pr`, `--pr` and `import --github`.

use super::team::{Forge, Team, Who};
use crate::support::{Sandbox, logging};

const WRITES_A_FILE: &str = "touch $RALPH_ITEM_ID.txt; echo '<promise>DONE</promise>'";
const KITE: &str = "- [ ] A-1: Fly a kite\n";

fn run(clone: &Sandbox, flags: &[&str]) -> crate::support::Ran {
    clone.ralph(&[&["run", "--command", &logging(WRITES_A_FILE)], flags].concat())
}

fn opens_then_updates(team: Team<impl Forge>) {
    let clone = team.flow(KITE, "");
    clone.ralph(&["pr"]).exits(0).says("main has no commit that origin/main lacks");
    clone.write(".github/PULL_REQUEST_TEMPLATE.md", "- [ ] I have read the guide\n").commit();
    run(clone, &[]).exits(0);
    let opened = clone.ralph(&["pr", "--json"]).exits(0).json();
    let [pull] = &team.forge.pulls()[..] else { panic!() };
    assert!(opened["url"].as_str().unwrap().ends_with(&format!("/{}", pull.number)));
    assert_eq!((&*pull.title, &*pull.base), ("Fly a kite", "main"));
    assert!(
        pull.body.starts_with("- [ ] I have read the guide") && pull.body.contains("Fly a kite"),
        "{}",
        pull.body
    );

    team.forge.edit_issue(Who::Writer, pull.number, "Kites", &pull.body.replace("[ ] I have", "[x] I have"));
    clone.write("tasks.md", clone.read("tasks.md") + "- [ ] A-2: Land it\n");
    run(clone, &["--pr"]).exits(0).says("(updated)");
    let tip = clone.git(&["rev-parse", "HEAD"]);
    crate::support::eventually("the forge has the push", || team.forge.pulls()[0].commit == tip);
    let [pull] = &team.forge.pulls()[..] else { panic!() };
    assert_eq!(pull.title, "Kites");
    assert!(pull.body.starts_with("- [x] I have") && pull.body.contains("Land it"), "{}", pull.body);
    assert_eq!(pull.body.matches("<!-- ralph:report -->").count(), 1);

    let theirs = team.push_to(&pull.branch, "theirs.txt", "Mine\n");
    clone.write("tasks.md", clone.read("tasks.md") + "- [ ] A-3: Fold it\n");
    run(clone, &["--pr"]).exits(1).says("has commits that main lacks").says("git pull");
    assert_eq!(clone.noted("launches"), ["A-1", "A-2"]);
    assert!(clone.git(&["ls-remote", "origin", &pull.branch]).starts_with(&theirs));

    clone.git(&["pull", "-q", "--no-rebase", "origin", &pull.branch]);
    team.forge.merge(pull.number, "squash");
    clone.ralph(&["pr"]).exits(0).says("this work was merged in");
    assert_eq!(team.forge.pulls().len(), 1);
}

#[test]
fn one_pull_request_follows_the_plan_on_gitea() {
    opens_then_updates(Team::on_gitea());
}

#[test]
fn one_pull_request_follows_the_plan_on_github() {
    opens_then_updates(Team::on_github());
}

fn comes_from_the_fork(team: Team<impl Forge>) {
    let clone = team.flow(KITE, "pr: run");
    team.forge.fork();
    clone.git(&["remote", "add", "fork", &team.forge.address("bot")]);
    clone.git(&["config", "remote.pushDefault", "fork"]);
    clone.git(&["switch", "-qc", "kites"]);
    run(clone, &[]).exits(0).says("Pull request: ");
    clone.ralph(&["pr"]).exits(0).says("(updated)");
    let [pull] = &team.forge.pulls()[..] else { panic!() };
    assert_eq!((&*pull.owner, &*pull.branch), ("bot", "kites"));
    assert_eq!(clone.git(&["ls-remote", "origin", "kites"]), "");
}

#[test]
fn a_pull_request_comes_from_the_push_remote_on_gitea() {
    comes_from_the_fork(Team::on_gitea());
}

#[test]
fn a_pull_request_comes_from_the_push_remote_on_github() {
    comes_from_the_fork(Team::on_github());
}

#[test]
fn a_missing_or_wrong_login_is_found_before_any_launch() {
    fn stops(mut team: Team<impl Forge>, variable: &str, advice: &str) {
        for token in ["", "dummy-wrong-token"] {
            team.clone.set_env(variable, token);
            run(team.flow(KITE, ""), &["--pr"]).exits(1).says(advice);
            run(team.flow(KITE, "source: {label: ralph}\nsandbox: auto"), &[]).exits(1).says(advice);
        }
        assert_eq!(team.clone.noted("launches"), [""; 0]);
    }
    stops(Team::on_gitea(), "GITEA_TOKEN", "set GITEA_TOKEN");
    stops(Team::on_github(), "GH_TOKEN", "gh auth login");
}

#[test]
fn every_page_of_issues_is_imported_whatever_the_colours() {
    let mut team = Team::on_github();
    for number in 1..=130 {
        team.forge.open_issue(Who::Writer, &format!("Issue {number}"), "", number <= 110);
    }
    team.clone.set_env("CLICOLOR_FORCE", "1");
    team.clone.set_env("GH_FORCE_TTY", "1");
    let clone = team.flow("- [x] Set up\n", "");
    clone
        .ralph(&["import", "--github", "--limit", "5"])
        .exits(0)
        .says("Imported 5 items")
        .says("left out older");
    clone.ralph(&["import", "--github", "--label", "ralph"]).exits(0).says("Imported 110 items");
    clone.ralph(&["import", "--github"]).exits(0).says("Imported 15 items");
    assert_eq!(clone.items(&[]).len(), 131);
}
