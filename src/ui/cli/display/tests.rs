use std::io::{BufRead, BufReader, Read};

use console::{measure_text_width, strip_ansi_codes};

use super::{Display, Mode, frame};
use crate::model::event::{Event, EventKind, LaunchEnding, Level};
use crate::model::item::Counts;
use crate::ui::view::RunView;
use crate::ui::view::tests::{at, events, finished, fold, run_started, started};

fn drawn(view: &RunView, second: i64, width: usize, height: usize) -> Vec<String> {
    frame::lines(view, at(second), width, height).iter().map(|line| strip_ansi_codes(line).into()).collect()
}

#[test]
fn the_live_lines_show_each_agent_the_countdown_and_the_cost() {
    let view = fold([
        run_started(2),
        started(1, "TC-1"),
        finished(1, LaunchEnding::Passed, Some(1.25)),
        started(2, "TC-22"),
        EventKind::Activity { launch: 2, text: "Edit \x1b]0;x\x07src/a.rs\n".into() },
        EventKind::Progress {
            counts: Counts { total: 4, done: 2, failed: 1, in_progress: 1, ..Counts::default() },
        },
        EventKind::Paused { reason: "usage limit".into(), until: Some(at(200)) },
    ]);
    let expected = [
        "agent-2  TC-22 (green)   1m 05s  Title of TC-22  Edit src/a.rs",
        "paused for 2m 12s: usage limit",
        "███████████████░░░░░░░░░░░░░░░ 2/4 done · 1 failed · $1.25 of $20.00 · 1m 08s",
    ];
    assert_eq!(drawn(&view, 68, 80, 24), expected);
}

#[test]
fn many_agents_fit_any_window() {
    let view = fold([run_started(128)].into_iter().chain((1..=128).map(|launch| started(launch, "項目-1"))));
    for (width, height) in [(0, 0), (1, 1), (10, 2), (30, 5), (45, 10), (80, 24), (300, 300)] {
        let lines = drawn(&view, 200, width, height);
        assert!(lines.len() <= height, "{lines:?}");
        assert!(lines.iter().all(|line| measure_text_width(line) < width.max(1)), "{lines:?}");
    }
    let lines = drawn(&view, 200, 80, 24);
    assert!(lines[9].starts_with("agent-10 ") && lines[14] == "and 114 more at work", "{lines:?}");
}

#[test]
fn a_reader_that_sleeps_through_the_run_still_gets_every_event_that_matters() {
    let (reader, writer) = std::io::pipe().unwrap();
    let display = Display::writing_to(writer, Mode::Json);
    let text = "x".repeat(2000);
    let pair = [
        EventKind::Notice { level: Level::Info, text: text.clone() },
        EventKind::Activity { launch: 1, text },
    ];
    let sink = display.sink();
    events(pair.into_iter().cycle().take(4000)).iter().for_each(|event| sink(event));

    let parse = |line: std::io::Result<String>| serde_json::from_str::<Event>(&line.unwrap()).unwrap().seq;
    let reading = std::thread::spawn(move || BufReader::new(reader).lines().map(parse).collect::<Vec<_>>());
    display.finish();
    let seen = reading.join().unwrap();
    assert!(seen.is_sorted() && seen.len() < 4000);
    assert_eq!(seen.iter().filter(|seq| *seq % 2 == 0).count(), 2000);
}

#[test]
fn lines_wait_while_the_terminal_is_held() {
    let (mut reader, writer) = std::io::pipe().unwrap();
    let mut person = writer.try_clone().unwrap();
    let display = Display::writing_to(writer, Mode::Plain);
    let [before, during] = &events([started(1, "A"), started(2, "B")])[..] else { unreachable!() };
    display.sink()(before);
    let hold = display.terminal().hold();
    display.sink()(during);
    std::io::Write::write_all(&mut person, b"a question\n").unwrap();
    drop((hold, person));
    assert_eq!(display.finish().launches.len(), 2);
    let mut text = String::new();
    reader.read_to_string(&mut text).unwrap();
    let places = ["starts A", "a question", "starts B"].map(|part| text.find(part).unwrap());
    assert!(places.is_sorted(), "{text}");
}
