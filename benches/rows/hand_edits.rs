//! From a save of the tracker to the new text in front of the user. The slowest of 15 edits counts.

use std::time::{Duration, Instant};

use crate::harness::terminal::Terminal;
use crate::harness::{Bench, Line, Work, browser};

const ITEMS: usize = 1000;

pub fn monitor(_: &Bench) -> Vec<Line> {
    let work = Work::new(ITEMS, 1, "");
    let (sandbox, mut random) = (work.project(), fastrand::Rng::with_seed(0));
    let monitor = Terminal::open(&sandbox, &["monitor"]);
    monitor.await_text("A-1");
    let edit = |letter: char| {
        // A terminal is sent only the cells that change, so each title differs from the last in all of them.
        let title = letter.to_string().repeat(12);
        // So that edits do not keep step with a timer.
        std::thread::sleep(Duration::from_millis(random.u64(100..400)));
        let start = Instant::now();
        sandbox.write("tasks.md", format!("- [ ] A-0: {title}\n{}", work.checklist));
        monitor.await_text(&title);
        start.elapsed().as_secs_f64() * 1000.0
    };
    let slowest = ('A'..='O').map(edit).fold(0.0, f64::max);
    vec![Line::alone("A hand edit among 1,000 items reaches the monitor", slowest, " ms").under(1000.0)]
}

pub fn page(_: &Bench) -> Vec<Line> {
    let slowest = browser::measure("latency.mjs", &[&ITEMS.to_string()], "edit_worst_ms");
    vec![Line::alone("The same reaches the page in Chromium", slowest, " ms").under(1000.0)]
}
