//! Drives schedulers through seeded histories: two processes on one tracker, with crashes,
//! hand edits, clock jumps, and every message delayed at random.
//!
//! `RALPH_HISTORIES=10000 cargo test --release histories` plays the long set.

mod world;

use world::World;

#[test]
fn seeded_histories_lose_nothing_and_double_nothing() {
    let count = std::env::var("RALPH_HISTORIES").map_or(150, |count| count.parse().unwrap());
    for seed in 0..count {
        if std::panic::catch_unwind(|| World::new(seed).play()).is_err() {
            panic!("the history with seed {seed} broke a rule");
        }
    }
}
