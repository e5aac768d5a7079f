use std::time::{Duration, Instant};

use chrono::{DateTime, TimeDelta, Utc};

use crate::run::remote::coordinator::lease_watch::{LeaseState, LeaseWatch};
use crate::run::remote::coordinator::roster::{Exclusion, Roster};
use crate::run::remote::wire::{self, Hello, Lease, LeaseHolder};

fn holder(nonce: &str) -> LeaseHolder {
    LeaseHolder {
        nonce: nonce.into(),
        worker: "w".into(),
        host: "far".into(),
        cli: "claude".into(),
        model: None,
    }
}

fn held(nonce: &str, revision: u64) -> Option<(Lease, u64)> {
    Some((Lease::Held { by: holder(nonce) }, revision))
}

#[test]
fn a_worker_is_silent_only_after_a_whole_stale_time_in_plain_sight() {
    let (mut lease_watch, start) = (LeaseWatch::new(Duration::from_secs(60)), Instant::now());
    let at = |seconds| start + Duration::from_secs(seconds);
    assert_eq!(lease_watch.see(Some((Lease::Offered, 1)), at(0)), LeaseState::Untaken(1));
    assert_eq!(lease_watch.see(Some((Lease::Offered, 1)), at(500)), LeaseState::Untaken(1));
    for (revision, time) in [(2, 501), (2, 560), (3, 900), (3, 959)] {
        assert_eq!(lease_watch.see(held("a", revision), at(time)), LeaseState::Working);
    }
    lease_watch.lose_sight();
    assert_eq!(lease_watch.see(held("a", 3), at(2000)), LeaseState::Working);
    assert_eq!(lease_watch.see(held("a", 3), at(2060)), LeaseState::Silent(3));
    assert_eq!(lease_watch.see(Some((Lease::Done { by: holder("a") }, 4)), at(2061)), LeaseState::Done);
}

#[test]
fn a_lease_that_vanishes_or_goes_back_in_time_gives_no_result() {
    let another_won = Some((Lease::Done { by: holder("b") }, 9));
    for found in [None, Some((Lease::Offered, 1)), held("b", 2), another_won, Some((Lease::Closed, 3))] {
        let mut lease_watch = LeaseWatch::new(Duration::from_secs(60));
        lease_watch.see(held("a", 2), Instant::now());
        assert_eq!(lease_watch.see(found, Instant::now()), LeaseState::Forgotten);
        assert_eq!(lease_watch.holder, Some(holder("a")));
    }
}

fn hello(worker: &str, agents: usize) -> Hello {
    Hello { version: wire::VERSION, worker: worker.into(), host: worker.into(), agents }
}

fn at(seconds: i64) -> DateTime<Utc> {
    DateTime::UNIX_EPOCH + TimeDelta::seconds(seconds)
}

#[test]
fn the_roster_counts_the_agents_that_are_here_and_speak_our_protocol() {
    let mut roster = Roster::default();
    assert!(roster.hear(hello("a", 2), at(0)).is_some() && roster.hear(hello("a", 2), at(8)).is_none());
    roster.hear(hello("b", 3), at(0));
    let newer = roster.hear(Hello { version: 99, ..hello("c", 50) }, at(8)).unwrap();
    assert!(newer.1.contains("speaks protocol 99"));
    assert_eq!(roster.agents(), 5);
    assert_eq!((roster.expire(at(11)), roster.agents()), (vec!["b".into()], 2));
    roster.excuse(at(100));
    assert!(roster.expire(at(105)).is_empty());
    roster.hear(hello("a", 0), at(106));
    assert_eq!(roster.agents(), 0);
}

#[test]
fn a_workers_trouble_is_its_own_until_no_other_is_left() {
    let mut roster = Roster::default();
    for name in ["broken", "limited", "last"] {
        roster.hear(hello(name, 1), at(0));
    }
    let limit = || Exclusion::Until { cli: "claude".into(), time: at(60) };
    assert!(roster.exclude("broken", "claude", Exclusion::ForGood, at(0)));
    assert!(roster.exclude("limited", "claude", limit(), at(0)));
    assert!(!roster.exclude("last", "claude", limit(), at(1)));
    let admitted =
        |cli, time| ["broken", "limited", "last"].map(|worker| roster.admits(worker, cli, at(time)));
    assert_eq!(admitted("claude", 59), [false, false, true]);
    assert_eq!(admitted("codex", 59), [false, true, true]);
    assert_eq!(admitted("claude", 60), [false, true, true]);
    assert_eq!(roster.agents(), 2);
}
