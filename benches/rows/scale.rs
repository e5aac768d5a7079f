//! How cost grows with the size of the tracker.

use pulldown_cmark::{Event, Options, Parser};

use crate::harness::{Bench, Line, Work, timed};
use crate::support::{RALPH, Sandbox};

const PARSE: &str = "--parse-markdown";

pub fn long(bench: &Bench) -> Vec<Line> {
    let each = |items: usize| Work::new(items, 1, "").ralph() / items as f64;
    let [few, many] = bench.medians(3, || [each(500), each(5000)]);
    vec![Line::against("Time for each item at 5,000 items", many, "at 500", few).at_most(2.0)]
}

/// The baseline is this program run again, so that it too starts, reads the file and ends.
pub fn parse_if_asked() {
    if std::env::args().nth(1).as_deref() == Some(PARSE) {
        let text = std::fs::read_to_string("tasks.md").unwrap();
        let events = Parser::new_ext(&text, Options::ENABLE_TASKLISTS);
        println!("{}", events.filter(|event| matches!(event, Event::TaskListMarker(_))).count());
        std::process::exit(0);
    }
}

/// A checklist with a heading every hundred items, and the first third ticked.
fn big_checklist(items: usize) -> Sandbox {
    let line = |number: usize| {
        let heading = if number.is_multiple_of(100) {
            format!("\n## Part {}\n\n", number / 100)
        } else {
            String::new()
        };
        let mark = if number < items / 3 { 'x' } else { ' ' };
        format!("{heading}- [{mark}] A-{number}: Handle case {number} in the parser, with a test\n")
    };
    Sandbox::with_checklist(&(0..items).map(line).collect::<String>())
}

pub fn status(bench: &Bench) -> Vec<Line> {
    let (big, bigger) = (big_checklist(100_000), big_checklist(400_000));
    let counted = |sandbox: &Sandbox, seconds: f64, count: &str| {
        assert!(sandbox.noted("output").concat().contains(count), "the output lacks {count}");
        seconds
    };
    let status = |sandbox: &Sandbox, count| {
        counted(sandbox, timed(sandbox, sandbox.command(RALPH).args(["status", "tasks.md"])), count)
    };
    let parse =
        || counted(&big, timed(&big, big.command(std::env::current_exe().unwrap()).arg(PARSE)), "100000");
    let [bare, ours, ours_bigger] =
        bench.medians(15, || [parse(), status(&big, "/100000"), status(&bigger, "/400000")]);
    vec![
        Line::against("`status` on 100,000 items", ours, "a bare pulldown-cmark pass", bare).at_most(3.0),
        // Linear growth, with a quarter more for data that outgrows the processor's caches.
        Line::against("`status` on 400,000 items", ours_bigger, "4 × the time for 100,000", 4.0 * ours)
            .at_most(1.25),
    ]
}
