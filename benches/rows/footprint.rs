//! What ralph takes from the machine while it waits, and while an agent floods it.

use std::time::{Duration, Instant};

use crate::harness::terminal::Terminal;
use crate::harness::{Bench, Line, Work, usage};
use crate::support::eventually;

/// Long enough to take in the slowest timer, the heartbeat.
const IDLE: Duration = Duration::from_secs(20);
/// Spare threads end after ten seconds, and take their processor time out of the count.
const SETTLING: Duration = Duration::from_secs(12);

pub fn idle(_: &Bench) -> Vec<Line> {
    let work = Work::new(100, 4, "");
    let sandbox = work.project();
    let terminal = Terminal::open(&sandbox, &["run", "--agents", "4", "--watch"]);
    eventually("the items are done", || !sandbox.read("tasks.md").contains("[ ]"));
    std::thread::sleep(SETTLING);

    let (start, before) = (Instant::now(), usage::processor_time(terminal.child.id()));
    std::thread::sleep(IDLE);
    let share = (usage::processor_time(terminal.child.id()) - before) / start.elapsed().as_secs_f64();
    let launches = sandbox.noted("launches").len() - work.items;

    sandbox.write("tasks.md", sandbox.read("tasks.md") + "- [ ] One more\n");
    eventually("the run shows that it was still watching", || !sandbox.read("tasks.md").contains("[ ]"));
    vec![
        Line::alone("`--watch` on a terminal with nothing to do: share of a core", share * 100.0, "%")
            .under(0.1),
        Line::alone("Launches in that time", launches as f64, "").at_most(0.0),
    ]
}

pub fn flood(_: &Bench) -> Vec<Line> {
    let printing = |source: &str| Work::new(1, 1, &format!("{source} | head -c 500000000; echo"));
    let lines = printing("yes 'test parser::reads_a_nested_list_with_boxes ... ok'");
    let one_line = printing("tr '\\0' x < /dev/zero");
    vec![
        Line::alone("Memory while an agent prints 500 MB", lines.ralph_memory(), " MB").under(64.0),
        Line::alone("The same with no line break", one_line.ralph_memory(), " MB").under(64.0),
    ]
}
