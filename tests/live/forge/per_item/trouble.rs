//! Crashes, outages, refusals and request limits.

use std::time::Duration;

use nix::sys::signal::Signal;

use super::AGENT;
use crate::forge::github::Health;
use crate::forge::team::{Forge, Team, Who};
use crate::support::{Sandbox, eventually, observe};

const ONE: &str = "- [ ] A-1: Write a.txt\n";

#[test]
fn watching_fifty_pull_requests_launches_nothing_and_asks_little() {
    const POLLS_AN_HOUR: usize = 3600 / 30;
    const GITHUBS_LIMIT: usize = 5000;
    let team = Team::on_github();
    team.flow(&String::from_iter((1..=50).map(|it| format!("- [ ] A-{it}: Write {it}.txt\n"))), "");
    team.start(AGENT, &["--agents", "4"]).wait_for(Duration::from_secs(900)).exits(3).says("50 items wait");

    // Each poll of one run is one query of the stub, so all that comes between them counts against it.
    let run = team.start(AGENT, &["--watch"]);
    let is_poll = |request: &String| request.starts_with("POST /graphql");
    let since = |start: usize| team.forge.requests().split_off(start);
    let before = team.forge.requests().len();
    eventually("the run has started up", || since(before).iter().any(is_poll));
    let (start, began) = (team.forge.requests().len(), std::time::Instant::now());
    eventually("it has polled ten times", || since(start).iter().filter(|it| is_poll(it)).count() >= 10);
    let (requests, took) = (since(start), began.elapsed());
    drop(run);

    let polls = requests.iter().filter(|it| is_poll(it)).count();
    assert!(polls as u128 <= took.as_millis() / 300 + 2, "{polls} queries in {took:?}");
    let an_hour = requests.len() * POLLS_AN_HOUR / polls;
    println!("{} requests in {polls} polls: {an_hour} an hour", requests.len());
    assert!(an_hour < GITHUBS_LIMIT / 10, "{requests:#?}");
    assert_eq!((team.forge.pulls().len(), team.launches()), (50, 50));
}

/// Each run is killed one call of `gh` or of git's transport later than the last, before it sees the result.
#[test]
fn a_kill_after_any_push_or_request_repeats_nothing() {
    let team = Team::on_github();
    let clone = team.flow(ONE, "");
    for name in ["gh", "to-the-stub"] {
        let real = clone.outside("bin").join(format!("real-{name}"));
        std::fs::rename(clone.outside("bin").join(name), real).unwrap();
        let hang =
            "echo >> $OUT/calls; [ $(wc -l < $OUT/calls) = \"$LAST_CALL\" ] && touch $OUT/hangs && sleep 600";
        clone.program(name, &format!("real-{name} \"$@\"; code=$?; {hang}; exit $code"));
    }
    let run_with_kills = || {
        for last_call in 1.. {
            clone.write("../out/calls", "");
            let _ = std::fs::remove_file(clone.outside("out/hangs"));
            let mut command = clone.command(crate::support::RALPH);
            command
                .args(["run", "--pr-per-item", "--command", AGENT])
                .env("LAST_CALL", last_call.to_string());
            let mut run = clone.start(&mut command);
            eventually("the run ends or hangs", || run.has_ended() || clone.outside("out/hangs").exists());
            if run.has_ended() {
                return run.wait();
            }
            run.signal(Signal::SIGKILL);
        }
        unreachable!()
    };

    run_with_kills().exits(3);
    let pull = team.pull("a.txt");
    team.forge.comment(Who::Writer, pull.number, "please add one");
    run_with_kills().exits(3);
    assert_eq!(team.file(&pull.branch, "a.txt")[1..], ["one"]);
    assert_eq!(clone.git(&["rev-parse", &format!("{}^", team.fetch(&pull.branch))]), pull.commit);
    team.forge.merge(pull.number, "squash");
    run_with_kills().exits(0);

    assert_eq!((team.forge.pulls().len(), team.replies(pull.number).len()), (1, 1));
    assert_eq!(clone.git(&["ls-remote", "--heads", "origin", "ralph/*"]).lines().count(), 1);
    assert_eq!(observe::events(clone, "launch_finished").len(), 2);
}

#[test]
fn an_outage_a_rate_limit_and_a_lost_reply_only_delay() {
    let team = Team::on_github();
    let clone = team.flow(ONE, "");
    clone.ralph(&["check", "--pr-per-item", "--command", AGENT]).exits(0).says("work lands on origin/main");
    team.forge.set_health(Health::Down);
    let run = team.start(AGENT, &[]);
    eventually("the work waits", || run.output().contains("pull requests wait for the forge"));
    assert_eq!(team.forge.pulls(), []);
    team.forge.set_health(Health::LosesAReply);
    run.wait().exits(3).says("the forge answers again");

    let run = team.start(AGENT, &["--watch"]);
    eventually("the run watches", || run.output().contains("waits for a merge"));
    team.forge.set_health(Health::RateLimited(2));
    team.forge.comment(Who::Writer, 1, "please add one");
    eventually("the comment is answered", || !team.replies(1).is_empty());
    assert!(run.output().contains("takes no more requests"), "{}", run.output());
    assert_eq!((team.forge.pulls().len(), team.launches()), (1, 2));
}

#[test]
fn with_the_state_folder_gone_the_tracker_leads_to_the_pull_request() {
    let team = Team::on_github();
    let clone = team.flow(ONE, "");
    team.run(&[]).exits(3);
    team.forge.comment(Who::Writer, 1, "please add one");
    team.run(&[]).exits(3);
    std::fs::remove_dir_all(clone.root.join(".ralph-flow")).unwrap();
    team.run(&[]).exits(3);
    assert_eq!(team.launches(), 0);

    team.forge.comment(Who::Writer, 1, "please add two");
    team.run(&[]).exits(3);
    team.forge.merge(1, "merge");
    team.run(&[]).exits(0);
    assert_eq!(team.file("main", "a.txt")[1..], ["one", "two"]);
    assert_eq!(team.forge.pulls().len(), 1);
}

#[test]
fn a_refused_push_waits_with_the_reason_and_needs_no_second_launch() {
    let team = Team::on_github();
    let clone = team.flow(ONE, "");
    clone.program("../project/.git/hooks/pre-push", "echo 'not on a Friday' >&2; exit 1");
    team.run(&[]).exits(3).says("not on a Friday");
    std::fs::remove_file(clone.root.join(".git/hooks/pre-push")).unwrap();
    clone.ralph(&["answer", "A-1", "try again"]).exits(0);
    team.run(&[]).exits(3).says("waits for a merge");
    assert_eq!(team.launches(), 1);
}

#[test]
fn what_would_stop_it_is_found_before_the_first_launch() {
    let mut team = Team::on_gitea();
    team.flow(ONE, "worktree: {branch: develop}");
    team.run(&[]).exits(1).says("need the branch develop on origin");

    team.flow(ONE, "");
    team.clone.git(&["push", "-q", "origin", "main:ralph"]);
    team.run(&[]).exits(1).says("has a branch named ralph");
    team.clone.git(&["push", "-q", "origin", ":ralph"]);

    team.clone.git(&["config", "--global", "--remove-section", &format!("http.{}", site(&team))]);
    team.run(&[]).exits(1).says("has to push branches to origin");

    team.clone.set_env("GITEA_TOKEN", "expired");
    team.run(&[]).exits(1).says("GITEA_TOKEN");
    assert_eq!(team.launches(), 0);

    let no_git = Sandbox::with_checklist(ONE);
    no_git.run(AGENT, &["--pr-per-item"]).exits(1).says("needs agents that work in worktrees");
    no_git.commit().run(AGENT, &["--pr-per-item"]).exits(1).says("has no remote");
}

fn site(team: &Team<impl Forge>) -> String {
    team.forge.address("team").replace("/team/shop.git", "")
}
