use crossterm::event::{KeyCode, KeyEvent};

use super::background::{Action, Update};
use super::frame::{Frame, Line, width_of};
use super::items::{ItemList, ListedItem};
use super::model::{Model, Screen};
use super::{draw, keys};
use crate::model::diagnostic::Diagnostic;
use crate::model::event::{BreakerState, EventKind, Level};
use crate::model::item::State;
use crate::ui::report::Commands;
use crate::ui::view::tests::{at, events, gate, key, run_started, started};
use crate::ui::view::{Breaker, RunView};

struct Monitor {
    model: Model,
    view: RunView,
}

fn items(states: impl IntoIterator<Item = (usize, State)>) -> ItemList {
    let item = |(number, state)| ListedItem {
        key: key(&format!("T{number}")),
        title: format!("Task {number}"),
        state,
        why: if state == State::Waiting { "Which port?".into() } else { String::new() },
        body: String::new(),
    };
    ItemList { list: states.into_iter().map(item).collect(), ..ItemList::default() }
}

impl Monitor {
    fn new(items: ItemList, kinds: impl IntoIterator<Item = EventKind>) -> Self {
        let (mut model, mut view) = (Model { flow: "app".into(), ..Model::default() }, RunView::default());
        model.take(Update::Read(Ok(items)));
        for event in events(kinds) {
            view.apply(&event);
            model.hear(&view, &event);
        }
        Self { model, view }
    }

    fn busy() -> Self {
        let states = [State::Done, State::InProgress, State::Failed, State::Waiting, State::Pending];
        let activity = EventKind::Activity { launch: 1, text: "Edit src/a.rs".into() };
        Self::new(items((1..).zip(states)), [run_started(2), started(1, "T2"), activity])
    }

    fn screen(&mut self, width: usize, height: usize) -> String {
        let mut frame = Frame::blank(width, height);
        draw::screen(&mut frame, &mut self.model, Some(&self.view), self.view.launches.last(), at(61));
        assert!(frame.rows.iter().all(|row| width_of(row) <= width));
        let text = |row: &Line| row.iter().map(|span| span.content().as_str()).collect::<String>() + "\n";
        frame.rows.iter().map(text).collect()
    }

    #[track_caller]
    fn shows(&mut self, parts: &[&str]) {
        let screen = self.screen(80, 24);
        parts.iter().for_each(|part| assert!(screen.contains(part), "no {part:?} in\n{screen}"));
    }

    fn types(&mut self, text: &str) -> Vec<Action> {
        let code = |letter| match letter {
            '\n' => KeyCode::Enter,
            '\x1b' => KeyCode::Esc,
            '\x08' => KeyCode::Backspace,
            _ => KeyCode::Char(letter),
        };
        let press =
            |key| keys::press(&mut self.model, KeyEvent::from(key), Some(&self.view), &Commands::default());
        text.chars().map(code).filter_map(press).collect()
    }
}

#[test]
fn one_screen_tells_what_needs_a_person_what_happens_and_the_cost() {
    Monitor::busy().shows(&[
        "app  Running  1/5 done · $0.00 of $20.00 · 1m 01s",
        "breaker closed · limits: cost $20.00",
        "waiting T4 Task 4: Which port?",
        "agent-1  T2 (green)   1m 00s  Title of T2  Edit src/a.rs",
        ">working T2 Task 2",
        "T2: Edit src/a.rs",
    ]);
}

#[test]
fn a_dead_run_and_an_open_breaker_are_plain_to_see() {
    let mut monitor = Monitor::busy();
    monitor.view.observe_holder(Some(false));
    monitor.model.items.breaker = Breaker { state: BreakerState::Open, reason: "no progress".into() };
    monitor.shows(&["app  Dead", "breaker open (b closes it): no progress"]);
    assert!(!monitor.screen(80, 24).contains("at work"));
    assert_eq!(monitor.types("x+b"), [Action::ResetBreaker]);
    assert_eq!(monitor.types("s --agents 2\n"), [Action::Start("".into(), "ralph run --agents 2".into())]);
}

#[test]
fn keys_ask_for_the_shared_actions() {
    let cases = [
        ("x", vec![Action::Stop { now: false }]),
        ("XnXy", vec![Action::Stop { now: true }]),
        ("++----", [3, 4, 3, 2, 1, 1].map(Action::Agents).into()),
        ("aquix\x08t\n", vec![Action::Add(Some("work".into()), "quit".into())]),
        ("aquit\x1b", vec![]),
        ("A8080\n", vec![Action::Answer(key("T4"), "8080".into())]),
        ("nnrhint\n", vec![Action::Retry(key("T3"), "hint".into())]),
        ("Gdy", vec![Action::Skip(key("T5"))]),
        ("/done\nuy", vec![Action::Undo(key("T1"))]),
        ("/nothing\nuy", vec![]),
        ("s", vec![]),
    ];
    for (typed, actions) in cases {
        let mut monitor = Monitor::busy();
        assert_eq!(monitor.types(typed), actions, "{typed:?}");
        assert!(!monitor.model.quit && monitor.model.prompt.is_none(), "{typed:?}");
    }
}

#[test]
fn pasted_text_is_never_keys() {
    let mut monitor = Monitor::busy();
    keys::paste(&mut monitor.model, "uy");
    monitor.types("A");
    keys::paste(&mut monitor.model, "two\r\nlines\n");
    assert_eq!(monitor.types("\n"), [Action::Answer(key("T4"), "two lines".into())]);
}

#[test]
fn the_selection_follows_its_item_through_hand_edits_and_a_broken_file() {
    let mut monitor = Monitor::busy();
    monitor.model.take(Update::Read(Ok(items([9, 8, 7, 2].map(|number| (number, State::Pending))))));
    monitor.model.take(Update::Read(Err(Diagnostic::error("conflict markers"))));
    monitor.shows(&[">pending T2", "conflict markers"]);
    monitor.model.take(Update::Read(Ok(items([]))));
    monitor.shows(&["No items"]);
}

#[test]
fn every_page_fits_every_window_with_many_items_and_agents() {
    let launches = (1..=128).map(|launch| started(launch, &format!("T{launch}")));
    let list = items(
        (1..=10_000).map(|number| (number, if number % 9 == 0 { State::Waiting } else { State::Pending })),
    );
    let mut monitor = Monitor::new(list, [run_started(128)].into_iter().chain(launches));
    monitor.model.extend_transcript(vec!["日本語".repeat(40); 3]);
    monitor.types("G");
    monitor.shows(&[">pending T10000", "more at work"]);
    monitor.types("a日本語");
    for page in [Screen::Overview, Screen::Item(usize::MAX), Screen::Events(3), Screen::Help] {
        for (width, height) in
            [0, 1, 2, 9, 40, 100].into_iter().flat_map(|w| [0, 1, 2, 3, 7, 30].map(|h| (w, h)))
        {
            monitor.model.page = page;
            let screen = monitor.screen(width, height);
            assert!(width < 40 || height == 0 || screen.contains("New item"), "{screen}");
        }
    }
}

#[test]
fn no_control_code_reaches_the_screen() {
    let evil = "a\x1b[2J\x1b]0;title\x07\u{9b}b";
    let mut list = items([(1, State::Failed)]);
    list.problem = Some(evil.into());
    list.list[0] = ListedItem {
        key: key(evil),
        title: evil.into(),
        state: State::Failed,
        why: evil.into(),
        body: evil.into(),
    };
    let said = [
        EventKind::Activity { launch: 1, text: evil.into() },
        EventKind::Notice { level: Level::Info, text: evil.into() },
    ];
    let mut monitor = Monitor::new(
        list,
        [run_started(1), started(1, evil), gate(&[evil], false, evil)].into_iter().chain(said),
    );
    monitor.model.extend_transcript(vec![evil.into()]);
    for typed in ["", "\n", "l", "d"] {
        monitor.types(typed);
        let screen = monitor.screen(120, 40).replace('\n', "");
        assert!(
            screen.contains("ab") && !screen.contains("[2J") && !screen.contains(char::is_control),
            "{screen}"
        );
    }
}
