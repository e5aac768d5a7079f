//! Drives schedulers through seeded histories: two processes on one tracker, with crashes, freezes,
//! hand edits, clock jumps, and every message delayed at random, in every mode of loop.
//!
//! `RALPH_HISTORIES=10000 cargo test --lib histories -- --nocapture` plays the long set.

mod forge;
mod perform;
mod progress;
mod trouble;
mod work;
mod world;

use world::{Tally, World};

/// What the histories must have met for their passing to mean anything.
const MET: &str = "crash, crash after a write, crash after landing, freeze, takeover, full disk, stop, \
    agents changed, clock set back, clock set forward, added, ticked, struck, deleted, moved, answered, retried, \
    old buffer saved, closed again, cancelled, refused, throttled, outage, usage limit, sent back, obstructed, \
    reworded, approved, refined, again, skip, findings landed, skipped tests landed, last steps, \
    verified without a launch, ticked by its agent, review accepted, review refused, review failed, lost a race, \
    started before a tick was written, pull request opened, pull request updated, returned with a comment, \
    came to conflict, merged under an agent, crash after a push, forge down, poll failed";

/// These broke a rule once, and lie beyond those that are played by default.
#[test]
fn rare_histories_hold_too() {
    for seed in [998, 1024, 1147, 1948] {
        World::new(seed).play();
    }
}

#[test]
fn seeded_histories_lose_nothing_and_double_nothing() {
    let count = std::env::var("RALPH_HISTORIES").map_or(400, |count| count.parse().unwrap());
    let (mut total, mut broken) = (Tally::new(), Vec::new());
    for seed in 0..count {
        match std::panic::catch_unwind(|| World::new(seed).play()) {
            Ok(tally) => tally.into_iter().for_each(|(what, times)| *total.entry(what).or_default() += times),
            Err(_) => broken.push(seed),
        }
    }
    assert!(broken.is_empty(), "the histories with these seeds broke a rule: {broken:?}");
    println!("{count} histories: {total:#?}");
    let unmet: Vec<&str> = MET.split(", ").filter(|what| !total.contains_key(what)).collect();
    assert!(unmet.is_empty(), "no history met: {unmet:?}");
}
