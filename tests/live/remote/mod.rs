//! Runs and workers that meet on a real NATS server, each in folders of its own.

mod chaos;
mod faults;
mod network;
mod page;
mod security;
mod working;

use std::ops::Deref;

use crate::support::nats::Nats;
use crate::support::{DONE, Running, Sandbox, eventually, numbered};

/// A worker, with the home, cache and `$OUT` of a machine of its own.
struct Worker {
    process: Running,
    machine: Sandbox,
}

impl Deref for Worker {
    type Target = Sandbox;

    fn deref(&self) -> &Sandbox {
        &self.machine
    }
}

impl Worker {
    fn join(nats: &Nats, name: &str, flags: &[&str]) -> Self {
        Self::join_from(Sandbox::new(), nats, name, flags)
    }

    fn join_from(machine: Sandbox, nats: &Nats, name: &str, flags: &[&str]) -> Self {
        let process = machine.spawn(&[&["worker", "--remote", &nats.url(), "--name", name], flags].concat());
        hears(&process, "waits for jobs");
        Self { process, machine }
    }

    /// Waits until an agent that runs [`LINGERS`] has started, and gives its pid.
    fn lingering(&self) -> String {
        eventually("an agent lingers", || !self.noted("pid").is_empty());
        self.noted("pid").remove(0)
    }
}

/// An agent that stays until its machine has `$OUT/go`.
const LINGERS: &str = "echo thinking; echo $$ >> $OUT/pid; until [ -e $OUT/go ]; do sleep 0.05; done";

/// An agent that does this first, and then an item's work.
fn working(first: &str) -> String {
    format!(
        "echo $RALPH_ITEM_ID >> $OUT/launches; {first}; echo $RALPH_ITEM_ID >> $RALPH_ITEM_ID.txt; {DONE}"
    )
}

/// A committed one-loop flow. It names the default agent CLI, which no machine here has.
fn project(items: usize, flow_keys: &str, loop_keys: &str) -> Sandbox {
    let project = Sandbox::with_checklist(&numbered(items));
    project.flow(flow_keys, loop_keys).commit();
    project
}

fn start(project: &Sandbox, nats: &Nats, flags: &[&str]) -> Running {
    project.spawn(&[&["run", "--remote", &nats.url()], flags].concat())
}

#[track_caller]
fn hears(process: &Running, text: &str) {
    let deadline = std::time::Instant::now() + std::time::Duration::from_secs(90);
    while !process.output().contains(text) {
        assert!(std::time::Instant::now() < deadline, "no {text:?} in:\n{}", process.output());
        std::thread::sleep(std::time::Duration::from_millis(20));
    }
}

fn is_running(pid: &str) -> bool {
    std::path::Path::new("/proc").join(pid).exists()
}

#[track_caller]
fn assert_each_landed_once(project: &Sandbox, items: usize) {
    let history = project.git(&["log", "--format=%B"]);
    for id in (1..=items).map(|number| format!("A-{number}")) {
        let trailer = format!("Ralph-Item: work/{id}");
        assert_eq!(history.lines().filter(|line| *line == trailer).count(), 1, "{id} in:\n{history}");
        assert_eq!(project.git(&["show", &format!("HEAD:{id}.txt")]), id);
    }
    let tracker = project.read("tasks.md");
    assert!(tracker.starts_with(&numbered(items).replace("[ ]", "[x]")), "{tracker}");
    project.git(&["fsck", "--no-dangling"]);
}
