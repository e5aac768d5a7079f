//! Independent items, against `xargs` running the same agent.

use crate::harness::{Bench, Line, Work, ralphy};

fn against_xargs(bench: &Bench, rounds: usize, title: &str, work: &Work, with_peer: bool) -> Line {
    let ralphy = || if with_peer && bench.with_peer { ralphy::run(work) } else { None };
    // A round with no time counts as the slowest.
    let [xargs, ours, peer] =
        bench.medians(rounds, || [work.xargs(), work.ralph(), ralphy().unwrap_or(f64::INFINITY)]);
    Line::against(title, ours, &format!("`xargs -P{}`", work.agents), xargs)
        .peer(peer.is_finite().then_some(peer / xargs))
}

pub fn instant(bench: &Bench) -> Vec<Line> {
    let title = "300 items, an agent that returns at once";
    vec![against_xargs(bench, 9, title, &Work::new(300, 1, ""), true).at_most(1.3)]
}

pub fn parallel(bench: &Bench) -> Vec<Line> {
    let work = Work::new(40, 4, "sleep 0.5");
    vec![
        against_xargs(bench, 3, "40 half-second items, 4 agents", &work, false).at_most(1.03),
        against_xargs(
            bench,
            3,
            "The same in worktrees, each item landing a commit",
            &work.in_worktrees(),
            true,
        )
        .at_most(1.08),
    ]
}

pub fn wide(bench: &Bench) -> Vec<Line> {
    let work = Work::new(512, 128, "sleep 1");
    let time = against_xargs(bench, 3, "512 one-second items, 128 agents", &work, false);
    // Sampling costs time, so memory has a run of its own.
    let memory = work.ralph_memory();
    vec![time.at_most(1.25), Line::alone("Memory in that run", memory, " MB").under(100.0)]
}

pub fn gated(bench: &Bench) -> Vec<Line> {
    let work = Work { gate: Some("sleep 1"), ..Work::new(40, 8, "sleep 1").in_worktrees() };
    let title = "40 items in worktrees, 8 agents, 1 s of work and a 1 s gate";
    vec![against_xargs(bench, 3, title, &work, false).at_most(1.35)]
}
