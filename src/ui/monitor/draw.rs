//! Shares the screen out among the panels. As it shrinks, the least urgent go first.

use chrono::{DateTime, Utc};
use crossterm::style::Stylize;

use super::frame::{Area, Frame, Line, width_of};
use super::keys;
use super::model::{InputLine, Model, Screen};
use super::panels::{self, toned, wrap};
use crate::model::launch::LaunchRecord;
use crate::model::text;
use crate::ui::view::{RunView, Tone};

/// From this width on, the items stand beside the rest.
const WIDE: usize = 100;

/// `launch` is the latest of the selected item.
pub fn screen(
    frame: &mut Frame,
    model: &mut Model,
    view: Option<&RunView>,
    launch: Option<&LaunchRecord>,
    now: DateTime<Utc>,
) {
    let mut rest = frame.area;
    let Area { width, height, .. } = rest;
    let mut foot = footer(model, width);
    let foot = foot.split_off(foot.len().saturating_sub((height / 2).max(1)));
    if matches!(model.prompt, Some(InputLine::Text(..) | InputLine::Filter)) {
        let column = foot.last().map_or(0, width_of).min(width.saturating_sub(1));
        frame.cursor = Some((column, height.saturating_sub(1)));
    }
    frame.fill(rest.take_bottom(foot.len()), foot);
    let head = panels::header(model, view, now, width);
    frame.fill(rest.take_top(head.len().min((height / 3).max(1))), head);

    let room = rest.height.saturating_sub(1);
    match model.page {
        Screen::Overview => overview(frame, rest, model, view, launch, now),
        Screen::Help => {
            let lines =
                keys::HELP.map(|(key, does)| vec![format!("{key:9}").bold(), does.to_owned().stylize()]);
            panel(frame, rest, "Keys", lines.into());
        }
        Screen::Events(back) => {
            let (back, lines) = window(panels::events(model, width, usize::MAX), back, room);
            model.page = Screen::Events(back);
            panel(frame, rest, "Log (Esc goes back)", lines);
        }
        Screen::Item(back) => {
            let mut lines = panels::about(model, view, launch, width);
            lines.extend(panels::transcript(model, width, usize::MAX));
            let (back, lines) = window(lines, back, room);
            model.page = Screen::Item(back);
            panel(frame, rest, &format!("{} (↑ scrolls, Esc goes back)", selected_name(model)), lines);
        }
    }
}

fn overview(
    frame: &mut Frame,
    mut rest: Area,
    model: &mut Model,
    view: Option<&RunView>,
    launch: Option<&LaunchRecord>,
    now: DateTime<Utc>,
) {
    let Area { width, height, .. } = rest;
    let needy = panels::needy(model, width, (height / 6).min(4));
    let title = format!("Needs you ({}): n selects, A answers, r retries", model.needy.len());
    let working = view.map(RunView::working).unwrap_or_default();
    let agents = panels::agents(&working, now, width, height / 4);
    for (title, lines) in [(title, needy), (format!("Agents ({} at work)", working.len()), agents)] {
        if !lines.is_empty() {
            panel(frame, rest.take_top(lines.len() + 1), &title, lines);
        }
    }
    let mut side = if rest.width >= WIDE {
        let left = rest.width * 9 / 20;
        let side = Area { left: left + 2, width: rest.width - left - 2, ..rest };
        rest.width = left;
        side
    } else {
        let for_items = (model.listed.len().max(1) + 1).min((rest.height / 2).max(6));
        let spare = rest.height.saturating_sub(for_items);
        rest.take_bottom(if spare < 3 { 0 } else { spare })
    };
    let items = panels::items(model, rest.width, rest.height.saturating_sub(1));
    let place = format!("{} of {}", model.listed.len().min(model.cursor + 1), model.listed.len());
    let filter = if model.filter.is_empty() { String::new() } else { format!("with \"{}\"", model.filter) };
    panel(frame, rest, &format!("Items ({})", text::join([place, filter], " ")), items);

    let width = side.width;
    if side.height >= 10 && model.selected().is_some() {
        let room = side.height / 2;
        let mut lines = panels::about(model, view, launch, width);
        lines.truncate(if model.transcript.is_empty() { room } else { room * 2 / 3 });
        lines.extend(panels::transcript(model, width, room - lines.len()));
        panel(frame, side.take_top(room + 1), &selected_name(model), lines);
    }
    panel(frame, side, "Log", panels::events(model, width, side.height.saturating_sub(1)));
}

fn footer(model: &mut Model, width: usize) -> Vec<Line> {
    let (tone, line) = match (&mut model.prompt, &model.message) {
        (Some(InputLine::Text(label, action)), _) => {
            (Tone::Plain, format!("{label}: {}", action.text().map_or("", |it| it)))
        }
        (Some(InputLine::Confirm(question, _)), _) => (Tone::Warning, format!("{question} y/n")),
        (Some(InputLine::Filter), _) => (Tone::Plain, format!("Find: {}", model.filter)),
        (None, Some(told)) => (told.tone, told.text.clone()),
        (None, None) => return vec![vec![toned(Tone::Routine, keys::HINTS, width)]],
    };
    wrap(tone, &line, width.saturating_sub(1))
}

fn selected_name(model: &Model) -> String {
    model.selected().map_or("No item".into(), |item| item.key.to_string())
}

/// The `room` lines that end `back` lines before the last, and `back` brought into range.
fn window(mut lines: Vec<Line>, back: usize, room: usize) -> (usize, Vec<Line>) {
    let spare = lines.len().saturating_sub(room);
    let back = back.min(spare);
    (back, lines.split_off(spare - back))
}

fn panel(frame: &mut Frame, mut area: Area, title: &str, lines: Vec<Line>) {
    // A single row is worth more as content than as a title.
    if area.height > 1 {
        let title = format!("{} ", text::line(title, area.width));
        let heading = vec![title.bold(), "─".repeat(area.width).dim()];
        frame.fill(area.take_top(1), vec![heading]);
    }
    frame.fill(area, lines);
}
