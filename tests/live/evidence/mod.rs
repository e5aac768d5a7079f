//! What a tick rests on, with real test runners.

mod honest;
mod runners;
mod shortcuts;
mod stacks;

use std::time::Duration;

use serde_json::Value;

use crate::support::{DONE, Ran, Sandbox};

/// One attempt by an agent that does `work`, and promises.
fn run(project: &Sandbox, work: &str, flags: &[&str]) -> Ran {
    let agent = format!("set -e; cat > $OUT/prompt; {work}; {DONE}");
    let arguments = [&["run", "--command", &agent, "--attempts", "1", "--json"], flags].concat();
    project.spawn(&arguments).wait_for(Duration::from_secs(900))
}

/// The event that ends the only item.
#[track_caller]
fn ending(ran: &Ran) -> Value {
    ran.events("item_finished").pop().unwrap_or_else(|| panic!("{}{}", ran.stdout, ran.stderr))
}

/// Checks every case, so that one failure does not hide the next.
#[track_caller]
fn assert_each<Case>(cases: &[Case], fault: impl Fn(&Case) -> Option<String>) {
    let faults: Vec<String> = cases.iter().filter_map(fault).collect();
    assert!(faults.is_empty(), "\n{}", faults.join("\n\n"));
}
