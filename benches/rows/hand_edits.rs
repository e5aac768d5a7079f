//! From a save of the tracker to the new text in front of the user.

use std::time::{Duration, Instant};

use crate::harness::terminal::Terminal;
use crate::harness::{Bench, Line, Work};
use crate::support::Sandbox;

/// The slowest of ten edits, in milliseconds. `shown` returns once its text is on display.
fn slowest_edit(bench: &Bench, sandbox: &Sandbox, shown: impl Fn(&str)) -> f64 {
    let (rest, mut random) = (sandbox.read("tasks.md"), fastrand::Rng::with_seed(0));
    shown("A-1");
    let edit = |letter: char| {
        // A terminal is sent only the cells that change, so each title differs from the last in all of them.
        let title = letter.to_string().repeat(12);
        // So that edits do not keep step with a timer.
        std::thread::sleep(Duration::from_millis(random.u64(100..400)));
        let start = Instant::now();
        sandbox.write("tasks.md", format!("- [ ] A-0: {title}\n{rest}"));
        shown(&title);
        start.elapsed().as_secs_f64() * 1000.0
    };
    ('A'..='Z').cycle().take(bench.rounds(10)).map(edit).fold(0.0, f64::max)
}

pub fn edit(bench: &Bench) -> Vec<Line> {
    let sandbox = Work::new(1000, 1, "").project();
    let monitor = Terminal::open(&sandbox, &["monitor"]);
    let to_monitor = slowest_edit(bench, &sandbox, |text| monitor.await_text(text));
    vec![Line::alone("A hand edit among 1,000 items reaches the monitor", to_monitor, " ms").under(1000.0)]
}
