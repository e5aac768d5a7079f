use std::fs::{self, File};
use std::io::Write;
use std::path::Path;

use chrono::TimeDelta;

use super::{JOURNAL, Tail, Writer, folder, new_run_id};
use crate::model::event::{Event, EventKind, LaunchEnding, RunEnding};
use crate::ui::view::tests::{RUN, at, events, finished, run_finished, run_started, started};

fn story() -> Vec<Event> {
    let placed = EventKind::LaunchPlaced { launch: 1, host: "far".into(), cli: "codex".into(), model: None };
    let end = run_finished(RunEnding::Complete);
    events([run_started(1), started(1, "é"), placed, finished(1, LaunchEnding::Passed, Some(0.5)), end])
}

fn write(state: &Path, run: &str, events: &[Event]) {
    let mut writer = Writer::create(state, run).unwrap();
    events.iter().for_each(|event| writer.append(event).unwrap());
}

fn append(state: &Path, bytes: impl AsRef<[u8]>) {
    fs::create_dir_all(folder(state, RUN)).unwrap();
    let file = File::options().append(true).create(true).open(folder(state, RUN).join(JOURNAL));
    file.unwrap().write_all(bytes.as_ref()).unwrap();
}

fn poll(tail: &mut Tail) -> Vec<Event> {
    let mut events = Vec::new();
    tail.poll(|_, event| events.push(event));
    events
}

fn lines(events: &[Event]) -> String {
    events.iter().map(|event| serde_json::to_string(event).unwrap() + "\n").collect()
}

#[test]
fn events_come_back_as_written_and_each_launch_has_a_metric() {
    let state = tempfile::tempdir().unwrap();
    write(state.path(), RUN, &story());
    assert_eq!(poll(&mut Tail::of_run(state.path(), RUN)), story());
    let metrics = fs::read_to_string(folder(state.path(), RUN).join("metrics.jsonl")).unwrap();
    let metric: serde_json::Value = serde_json::from_str(&metrics).unwrap();
    assert_eq!((&metric["host"], &metric["usage"]["cost_usd"]), (&"far".into(), &0.5.into()));
}

#[test]
fn a_journal_that_arrives_a_byte_at_a_time_gives_each_event_once() {
    let state = tempfile::tempdir().unwrap();
    let (mut tail, mut seen) = (Tail::recent(state.path(), 1), Vec::new());
    for byte in lines(&story()).bytes() {
        append(state.path(), [byte]);
        seen.extend(poll(&mut tail));
        assert_eq!(tail.problems(RUN, false), []);
    }
    assert_eq!((seen, tail.problems(RUN, true)), (story(), vec![]));
}

#[test]
fn damaged_and_torn_lines_are_named_and_the_rest_is_read() {
    let state = tempfile::tempdir().unwrap();
    append(state.path(), format!("\u{feff}{}", lines(&story()[..2]).replace('\n', "\r\n")));
    append(state.path(), b"\xff\0\0\n".repeat(10));
    append(state.path(), lines(&story()[2..]) + "{\"version\":1,\"ru");
    let mut tail = Tail::of_run(state.path(), RUN);
    assert_eq!(poll(&mut tail), story());
    let problems = tail.problems(RUN, true);
    let places: Vec<_> = problems.iter().map(|problem| problem.place.as_ref().unwrap().line).collect();
    assert_eq!(places, [3, 4, 5, 16]);
    assert!(problems[2].message.contains("7 more") && problems[3].message.contains("torn"));
}

#[test]
fn an_endless_line_is_skipped() {
    let state = tempfile::tempdir().unwrap();
    append(state.path(), "x".repeat(17 << 20) + "\n" + &lines(&story()));
    let mut tail = Tail::of_run(state.path(), RUN);
    assert_eq!((poll(&mut tail), tail.problems(RUN, true).len()), (story(), 1));
}

#[test]
fn a_newer_version_is_refused_by_name_and_a_newer_event_is_not() {
    let state = tempfile::tempdir().unwrap();
    append(state.path(), lines(&events([EventKind::Resumed])).replace("resumed", "invented_later"));
    append(state.path(), "{\"version\":7}\n".to_owned() + &lines(&story()));
    let mut tail = Tail::of_run(state.path(), RUN);
    assert_eq!(poll(&mut tail), events([EventKind::Unknown]));
    let problem = &tail.problems(RUN, true)[0];
    assert!(problem.is_error() && problem.message.contains("version 7"), "{problem}");
}

#[test]
fn old_runs_are_passed_over_unless_they_have_not_ended() {
    let state = tempfile::tempdir().unwrap();
    write(state.path(), "1", &story()[..2]);
    write(state.path(), "2", &story());
    write(state.path(), "3", &story());
    let mut tail = Tail::recent(state.path(), 1);
    write(state.path(), "4", &story());
    poll(&mut tail);
    assert_eq!(tail.runs().collect::<Vec<_>>(), ["1", "3", "4"]);
    fs::remove_dir_all(state.path().join("runs")).unwrap();
    assert_eq!((poll(&mut tail).len(), tail.runs().count()), (0, 0));
}

#[test]
fn run_ids_sort_by_time_within_a_second() {
    let ids = [0, 1, 15, 16, 999, 1000].map(|millis| new_run_id(at(0) + TimeDelta::milliseconds(millis)));
    assert!(ids.is_sorted_by(|a, b| a < b), "{ids:?}");
}
