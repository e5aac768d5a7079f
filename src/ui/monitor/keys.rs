//! What each key does.

use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};

use super::background::Action;
use super::model::{InputLine, Model, Screen};
use crate::model::item::State;
use crate::model::text;
use crate::ui::report::Commands;
use crate::ui::view::{RunView, Tone};

const PAGE: isize = 15;

pub const HINTS: &str =
    "? help  q quit  s start  x stop  a add  r retry  d skip  u undo  A answer  t tell  +/- agents  / find";

pub const HELP: [(&str, &str); 17] = [
    ("↑ ↓ j k", "move or scroll; also PgUp, PgDn, Home and End"),
    ("Enter", "show the selected item and its transcript; Esc goes back"),
    ("l", "show the log of events"),
    ("n", "select the next item that needs you"),
    ("/", "list only items with this text in their id, title or state"),
    ("s", "start a run, which outlives the monitor"),
    ("x", "stop once the running launches end"),
    ("X", "stop now"),
    ("+ -", "one more agent, or one fewer"),
    ("a", "add an item to the selected item's loop"),
    ("A", "answer the selected item's question"),
    ("t", "tell the selected item's agent something, also while it runs"),
    ("r", "retry the selected item, with a note if you like"),
    ("d", "skip the selected item"),
    ("u", "revert what the selected item landed, and reopen it"),
    ("b", "close the circuit breaker"),
    ("q", "quit; a run goes on"),
];

pub fn press(
    model: &mut Model,
    key: KeyEvent,
    view: Option<&RunView>,
    commands: &Commands,
) -> Option<Action> {
    model.message = None;
    let control = key.modifiers.contains(KeyModifiers::CONTROL);
    if control && key.code == KeyCode::Char('c') {
        model.quit = model.prompt.take().is_none();
        return None;
    }
    if model.prompt.is_some() {
        let action = reply(model, key.code, control);
        action.iter().for_each(|_| model.say(Tone::Plain, "working…"));
        return action;
    }
    match key.code {
        _ if control => {}
        _ if model.page == Screen::Help => model.page = Screen::Overview,
        KeyCode::Up | KeyCode::Char('k') => scroll(model, -1),
        KeyCode::Down | KeyCode::Char('j') => scroll(model, 1),
        KeyCode::PageUp => scroll(model, -PAGE),
        KeyCode::PageDown => scroll(model, PAGE),
        KeyCode::Home | KeyCode::Char('g') => scroll(model, -isize::MAX),
        KeyCode::End | KeyCode::Char('G') => scroll(model, isize::MAX),
        KeyCode::Esc | KeyCode::Enter | KeyCode::Char('q') if model.page != Screen::Overview => {
            model.page = Screen::Overview
        }
        KeyCode::Esc => model.set_filter(String::new()),
        KeyCode::Enter => model.page = Screen::Item(0),
        KeyCode::Char('l') => model.page = Screen::Events(0),
        KeyCode::Char('?') => model.page = Screen::Help,
        KeyCode::Char('q') => model.quit = true,
        KeyCode::Char('n') => model.select_needy(),
        KeyCode::Char('/') => (model.page, model.prompt) = (Screen::Overview, Some(InputLine::Filter)),
        KeyCode::Char(letter @ ('A' | 't' | 'r' | 'd' | 'u')) => ask_about_item(model, letter),
        KeyCode::Char(letter) => return steer(model, letter, view, commands),
        _ => {}
    }
    None
}

/// Pasted text is never taken for keys.
pub fn paste(model: &mut Model, pasted: &str) {
    edit(model, |typed| {
        typed.push_str(&text::clean(pasted.trim_end_matches(['\r', '\n'])).replace('\n', " "))
    });
}

fn scroll(model: &mut Model, down: isize) {
    match &mut model.page {
        Screen::Item(back) | Screen::Events(back) => *back = back.saturating_add_signed(-down),
        _ => {
            model.cursor = model.cursor.saturating_add_signed(down).min(model.listed.len().saturating_sub(1))
        }
    }
}

fn steer(model: &mut Model, letter: char, view: Option<&RunView>, commands: &Commands) -> Option<Action> {
    let live = view.filter(|view| !view.is_over());
    match (letter, live) {
        ('a', _) => {
            let to = model
                .selected()
                .filter(|item| !item.key.is_whole_loop())
                .map(|item| item.key.loop_key.clone());
            let label = to.as_ref().map_or("New item".into(), |to| format!("New item in {to}"));
            model.prompt = Some(InputLine::Text(label, Action::Add(to, String::new())));
        }
        ('b', _) => return Some(Action::ResetBreaker),
        ('s', None) => {
            let (cwd, line) = commands.run_again(view);
            model.prompt = Some(InputLine::Text("Start".into(), Action::Start(cwd, line)));
        }
        ('s', Some(_)) => model.say(Tone::Warning, "a run is live already; + gives it another agent"),
        ('x', Some(_)) => return Some(Action::Stop { now: false }),
        ('X', Some(_)) => {
            let question = "Stop now, ending the running launches?".into();
            model.prompt = Some(InputLine::Confirm(question, Action::Stop { now: true }));
        }
        ('+' | '=' | '-', Some(view)) => {
            let step = if letter == '-' { -1 } else { 1 };
            let count = model.agents_asked.unwrap_or(view.agents).saturating_add_signed(step).max(1);
            model.agents_asked = Some(count);
            return Some(Action::Agents(count));
        }
        ('x' | 'X' | '+' | '=' | '-', None) => model.say(Tone::Warning, "no run is live; s starts one"),
        _ => {}
    }
    None
}

fn ask_about_item(model: &mut Model, letter: char) {
    if letter == 'A' && model.selected().is_none_or(|item| item.state != State::Waiting) {
        let first = model.needy.first().filter(|&&index| model.items.list[index].state == State::Waiting);
        if first.is_none() {
            return model.say(Tone::Warning, "nothing waits for an answer");
        }
        model.cursor = usize::MAX;
        model.select_needy();
    }
    let Some(key) = model.selected().map(|item| item.key.clone()) else {
        return model.say(Tone::Warning, "no item is selected");
    };
    let name = key.label().to_owned();
    model.prompt = Some(match letter {
        'A' => InputLine::Text(format!("Answer {name}"), Action::Answer(key, String::new())),
        't' => InputLine::Text(format!("Tell {name}"), Action::Tell(key, String::new())),
        'r' => {
            InputLine::Text(format!("Retry {name}, with a note or none"), Action::Retry(key, String::new()))
        }
        'd' => InputLine::Confirm(format!("Skip {name}?"), Action::Skip(key)),
        _ => InputLine::Confirm(format!("Revert what {name} landed, and reopen it?"), Action::Undo(key)),
    });
}

fn reply(model: &mut Model, key: KeyCode, control: bool) -> Option<Action> {
    match (model.prompt.take()?, key) {
        (InputLine::Confirm(_, action), KeyCode::Char('y' | 'Y'))
        | (InputLine::Text(_, action), KeyCode::Enter) => {
            return Some(action);
        }
        (InputLine::Filter, KeyCode::Esc) => model.set_filter(String::new()),
        (InputLine::Confirm(..), _) | (_, KeyCode::Esc | KeyCode::Enter) => {}
        (prompt, _) => {
            model.prompt = Some(prompt);
            edit(model, |typed| match (key, control) {
                (KeyCode::Backspace, _) | (KeyCode::Char('h'), true) => drop(typed.pop()),
                (KeyCode::Char('u'), true) => typed.clear(),
                (KeyCode::Char('w'), true) => {
                    typed.truncate(typed.trim_end().rfind(' ').map_or(0, |at| at + 1))
                }
                (KeyCode::Char(letter), false) => typed.push(letter),
                _ => {}
            });
        }
    }
    None
}

fn edit(model: &mut Model, change: impl FnOnce(&mut String)) {
    match &mut model.prompt {
        Some(InputLine::Filter) => {
            let mut filter = model.filter.clone();
            change(&mut filter);
            model.set_filter(filter);
        }
        Some(InputLine::Text(_, action)) => action.text().map_or((), change),
        _ => {}
    }
}

impl Action {
    /// The part that a person types.
    pub fn text(&mut self) -> Option<&mut String> {
        match self {
            Self::Start(_, text)
            | Self::Add(_, text)
            | Self::Retry(_, text)
            | Self::Answer(_, text)
            | Self::Tell(_, text) => Some(text),
            _ => None,
        }
    }
}
