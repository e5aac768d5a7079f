//! Tests of the fold, and the events that other modules' tests feed it.

use std::time::Duration;

use chrono::{DateTime, Utc};

use super::run_view::{RunView, Status};
use super::{Tone, tell};
use crate::model::event::{Event, EventKind, GatePlace, LaunchEnding, LimitInForce, RunEnding, VERSION};
use crate::model::item::{Counts, Holder, Key, State, Usage};
use crate::model::text;

pub const RUN: &str = "20260102-030405-000000";

pub fn at(second: i64) -> DateTime<Utc> {
    DateTime::from_timestamp(1_767_323_045 + second, 0).unwrap()
}

/// One event a second.
pub fn events(kinds: impl IntoIterator<Item = EventKind>) -> Vec<Event> {
    let event = |(kind, seq)| Event { version: VERSION, run: RUN.into(), seq, at: at(seq as i64), kind };
    kinds.into_iter().zip(0..).map(event).collect()
}

pub fn fold(kinds: impl IntoIterator<Item = EventKind>) -> RunView {
    let mut view = RunView::default();
    events(kinds).iter().for_each(|event| view.apply(event));
    view
}

pub fn key(id: &str) -> Key {
    Key::new("work", id)
}

pub fn run_started(agents: usize) -> EventKind {
    EventKind::RunStarted {
        flow: "app".into(),
        loops: vec!["work".into()],
        agents,
        holder: Holder { host: "elsewhere".into(), pid: 1, started: 1 },
        limits: vec![LimitInForce { name: "cost_usd".into(), value: 20.0, source: "--max-cost".into() }],
        branch: Some("main".into()),
        invocation: None,
    }
}

pub fn started(launch: u64, id: &str) -> EventKind {
    EventKind::LaunchStarted {
        purpose: None,
        launch,
        item: key(id),
        title: format!("Title of {id}"),
        agent: format!("agent-{launch}"),
        stage: "green".into(),
        attempt: 1,
        cli: "claude".into(),
        model: None,
        log: format!("runs/{RUN}/logs/{launch}.log"),
    }
}

pub fn finished(launch: u64, outcome: LaunchEnding, cost_usd: Option<f64>) -> EventKind {
    let usage = Usage { cost_usd, ..Usage::default() };
    EventKind::LaunchFinished { launch, outcome, reason: String::new(), usage, millis: 1000 }
}

pub fn settled(id: &str, state: State, reason: &str) -> EventKind {
    EventKind::ItemFinished {
        evidence: None,
        item: key(id),
        title: format!("Title of {id}"),
        state,
        reason: reason.into(),
        branch: None,
    }
}

pub fn gate(ids: &[&str], passed: bool, output: &str) -> EventKind {
    let (items, output) = (ids.iter().map(|id| key(id)).collect(), output.into());
    EventKind::GateFinished {
        items,
        launch: None,
        place: GatePlace::Merged,
        passed,
        expected_to_fail: false,
        millis: 5,
        output,
    }
}

pub fn run_finished(ending: RunEnding) -> EventKind {
    EventKind::RunFinished { ending, exit_code: ending.exit_code(), reason: String::new() }
}

#[test]
fn an_item_gathers_its_launches_gates_and_commits() {
    let view = fold([
        run_started(2),
        started(1, "A"),
        started(2, "B"),
        finished(1, LaunchEnding::GateFailed, Some(0.1)),
        started(3, "A"),
        finished(3, LaunchEnding::Passed, Some(0.2)),
        gate(&["A", "B"], true, "ok"),
        EventKind::Landed { item: key("A"), commit: "abc".into() },
        settled("A", State::Done, ""),
    ]);
    let history = view.history(&key("A")).unwrap();
    assert_eq!(view.launches_of(history).map(|launch| launch.launch).collect::<Vec<_>>(), [1, 3]);
    assert_eq!(view.gates_of(history).count(), 1);
    assert_eq!((history.spend.cost_usd, history.commits.as_slice()), (Some(0.3), &["abc".to_owned()][..]));
    assert_eq!(view.working().iter().map(|launch| launch.item.label()).collect::<Vec<_>>(), ["B"]);
    assert_eq!(view.done, 1);
}

#[test]
fn an_item_that_is_reopened_is_not_counted_twice() {
    let view = fold([settled("A", State::Done, ""), started(1, "A"), settled("A", State::Done, "")]);
    assert_eq!(view.done, 1);
}

#[test]
fn an_unknown_cost_is_never_zero() {
    assert_eq!(fold([run_started(1)]).cost_against_limit(), "$0.00 of $20.00");
    let unknown = fold([run_started(1), finished(1, LaunchEnding::Passed, None)]);
    assert_eq!(
        (unknown.cost_against_limit(), unknown.spend.tokens_text()),
        ("cost unknown".into(), "unknown".into())
    );
    let partly =
        fold([finished(1, LaunchEnding::Passed, None), finished(2, LaunchEnding::Passed, Some(1.5))]);
    assert_eq!(partly.spend.cost_text(), "at least $1.50");
}

#[test]
fn a_dead_run_has_nobody_working_and_its_clock_stands() {
    let counts = Counts { total: 1, in_progress: 1, ..Counts::default() };
    let mut view = fold([run_started(1), started(1, "A"), EventKind::Progress { counts }]);
    view.observe_holder(Some(false));
    view.observe_holder(Some(true));
    assert_eq!((view.status, view.counts.in_progress, view.counts.pending), (Status::Dead, 0, 1));
    assert!(view.working().is_empty());
    assert_eq!(view.elapsed(at(500)), Duration::from_secs(2));
    assert_eq!(view.spend.cost_text(), "unknown");
}

#[test]
fn a_finished_run_is_not_dead_when_its_process_is() {
    let mut view = fold([run_started(1), started(1, "A"), run_finished(RunEnding::Complete)]);
    view.observe_holder(Some(false));
    assert_eq!(view.headline(), (Tone::Good, "Complete"));
}

#[test]
fn any_events_may_be_missing() {
    let story = events([
        run_started(1),
        started(1, "A"),
        EventKind::Activity { launch: 1, text: "Edit".into() },
        finished(1, LaunchEnding::Passed, Some(1.0)),
        gate(&["A"], false, "no"),
        settled("A", State::Done, ""),
        run_finished(RunEnding::Complete),
    ]);
    for kept in 0..1 << story.len() {
        let mut view = RunView::default();
        for event in story.iter().filter(|event| kept >> event.seq & 1 == 1) {
            view.apply(event);
            tell(&view, event);
        }
        assert_eq!(view.spend.cost_usd.is_some(), kept >> 3 & 1 == 1);
    }
}

#[test]
fn the_start_names_each_limit_and_its_source() {
    let told = tell(&fold([run_started(3)]), &events([run_started(3)])[0]).unwrap();
    assert_eq!(told.text, "running app with 3 agents, work lands on main\nlimits: cost $20.00 (--max-cost)");
}

#[test]
fn figures_read_well_at_their_edges() {
    let durations = [0, 450, 9_050, 59_999, 60_000, 3_600_000, 90_000_000].map(Duration::from_millis);
    assert_eq!(durations.map(text::duration), ["0.0s", "0.4s", "9s", "59s", "1m 00s", "1h 00m", "1d 1h"]);
    assert_eq!([0.0, 1e-6, 0.004, 12.5].map(text::dollars), ["$0.00", "<$0.0001", "$0.0040", "$12.50"]);
    assert_eq!([999, 1000, 999_949, 999_950].map(text::tokens), ["999", "1.0k", "999.9k", "1.0M"]);
}

#[test]
fn control_codes_go_and_the_text_stays() {
    let cases = [
        ("\x1b[1;31mred\x1b[0m\x1b[2J", "red"),
        ("a\x1b]0;title\x07b\x1b]52;c;eA==\x1b\\c", "abc"),
        ("\x1b]8;;never closed\nnext", "\nnext"),
        ("a\x1bcb\x1b(Bc\x1b", "abc"),
        ("a\r\nb\rc\x08\0\u{9b}\u{202e}é", "a\nb\ncé"),
    ];
    for (raw, clean) in cases {
        assert_eq!(text::clean(raw), clean, "{raw:?}");
    }
}

#[test]
fn a_line_never_outgrows_its_width() {
    for width in 0..12 {
        let line = text::line("日本語\tの \n\x1b[1mテキスト and more", width);
        assert!(console::measure_text_width(&line) <= width && !line.contains(char::is_control), "{line:?}");
    }
    assert_eq!(text::abridge("ééééé", 5), "é\n[6 bytes left out]\né");
}
