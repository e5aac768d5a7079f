//! The rigs themselves: the stub keeps to GitHub's published schemas, and both forges behave alike.

use serde_json::{Value, json};

use super::team::{Forge, Team, Who};
use crate::support::{Ran, Sandbox};

fn gh(clone: &Sandbox, words: &str) -> Ran {
    Ran::from(clone.command("sh").args(["-c", &format!("gh {words}")]).output().unwrap())
}

#[test]
fn every_route_of_the_stub_keeps_to_the_published_schema() {
    let Team { clone, forge } = &Team::on_github();
    forge.open_issue(Who::Writer, "First", "", true);
    forge.open_issue(Who::Stranger, "Second", "Text", true);
    forge.depend(2, 1);
    clone.write("kite.txt", "A kite\n").commit().git(&["push", "-q", "origin", "HEAD:kite"]);
    let commit = clone.git(&["rev-parse", "HEAD"]);
    forge.set_status(&commit, Some("no wind"));
    let api = |words: &str| gh(clone, &format!("api repos/team/shop{words}"));
    api("/pulls -f head=kite -f base=main -f title=Kite -f body=Flies").exits(0);
    api("/pulls -f head=kite -f base=main -f title=Kite -f body=Flies").exits(1).says("already exists");
    forge.review(Who::Writer, 3, "Not yet", "kite.txt", "Red, please");
    let calls = [
        "",
        "/collaborators/writer/permission",
        "/issues",
        "/issues/2/dependencies/blocked_by",
        "/issues/1 -X PATCH -f state=closed",
        "/issues/1",
        "/issues/1/comments -f body=Hello",
        "/issues/1/comments",
        "/pulls",
        "/pulls/3 -X PATCH -f body=Soars",
        "/pulls/3/reviews",
        "/pulls/3/comments",
        &format!("/commits/{commit}/status"),
    ];
    for call in calls {
        assert_ne!(api(call).exits(0).json(), json!([]), "{call}");
    }
    let runs: Value = api(&format!("/commits/{commit}/check-runs")).exits(0).json();
    api(&format!("/actions/jobs/{}/logs", runs["check_runs"][0]["id"])).exits(0).says("no wind");
    assert_eq!(forge.departures(), json!([]));

    api("/issues/1/comments -f body=Hello -f colour=red").exits(0);
    gh(clone, "api graphql -f 'query={ viewer { shoeSize } }'").exits(1);
    let found = forge.departures().to_string();
    assert!(found.contains("colour") && found.contains("shoeSize"), "{found}");
}

#[test]
fn main_is_protected_on_both_forges() {
    fn refuses(team: Team<impl Forge>) {
        team.clone.write("kite.txt", "A kite\n").commit();
        let push = team.clone.command("git").args(["push", "origin", "main"]).output().unwrap();
        Ran::from(push).exits(1).says("protected");
        team.clone.git(&["push", "-q", "origin", "main:kite"]);
    }
    refuses(Team::on_gitea());
    refuses(Team::on_github());
}
