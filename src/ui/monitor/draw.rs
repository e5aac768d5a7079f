//! Shares the screen out among the panels. As it shrinks, the least urgent go first.

use chrono::{DateTime, Utc};
use ratatui::Frame;
use ratatui::layout::Rect;
use ratatui::style::Stylize;
use ratatui::text::Line;
use ratatui::widgets::{Block, Borders, Paragraph};

use super::keys;
use super::model::{InputLine, Model, Screen};
use super::panels::{self, toned, wrap};
use crate::model::launch::LaunchRecord;
use crate::model::text;
use crate::ui::view::{RunView, Tone};

/// From this width on, the items stand beside the rest.
const WIDE: u16 = 100;

/// `launch` is the latest of the selected item.
pub fn screen(
    frame: &mut Frame,
    model: &mut Model,
    view: Option<&RunView>,
    launch: Option<&LaunchRecord>,
    now: DateTime<Utc>,
) {
    let mut rest = frame.area();
    let (width, height) = (usize::from(rest.width), usize::from(rest.height));
    let foot = footer(model, width);
    let foot = &foot[foot.len().saturating_sub((height / 2).max(1))..];
    let foot_area = take_bottom(&mut rest, foot.len());
    frame.render_widget(Paragraph::new(foot.to_vec()), foot_area);
    if matches!(model.prompt, Some(InputLine::Text(..) | InputLine::Filter)) {
        let column = foot.last().map_or(0, Line::width).min(width.saturating_sub(1));
        frame.set_cursor_position((column as u16, foot_area.bottom().saturating_sub(1)));
    }
    let head = panels::header(model, view, now, width);
    let head_area = take_top(&mut rest, head.len().min((height / 3).max(1)));
    frame.render_widget(Paragraph::new(head), head_area);

    let room = usize::from(rest.height.saturating_sub(1));
    match model.page {
        Screen::Overview => overview(frame, rest, model, view, launch, now),
        Screen::Help => {
            let lines =
                keys::HELP.map(|(key, does)| Line::from(vec![format!("{key:9}").bold(), does.into()]));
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
    mut rest: Rect,
    model: &mut Model,
    view: Option<&RunView>,
    launch: Option<&LaunchRecord>,
    now: DateTime<Utc>,
) {
    let (width, height) = (usize::from(rest.width), usize::from(rest.height));
    let needy = panels::needy(model, width, (height / 6).min(4));
    let title = format!("Needs you ({}): n selects, A answers, r retries", model.needy.len());
    let working = view.map(RunView::working).unwrap_or_default();
    let agents = panels::agents(&working, now, width, height / 4);
    for (title, lines) in [(title, needy), (format!("Agents ({} at work)", working.len()), agents)] {
        if !lines.is_empty() {
            panel(frame, take_top(&mut rest, lines.len() + 1), &title, lines);
        }
    }
    let mut side = if rest.width >= WIDE {
        let left = rest.width * 9 / 20;
        let side = Rect { x: left + 2, width: rest.width - left - 2, ..rest };
        rest.width = left;
        side
    } else {
        let for_items = (model.listed.len().max(1) + 1).min(usize::from(rest.height / 2).max(6));
        let spare = usize::from(rest.height).saturating_sub(for_items);
        take_bottom(&mut rest, if spare < 3 { 0 } else { spare })
    };
    let items = panels::items(model, rest.width.into(), rest.height.saturating_sub(1).into());
    let place = format!("{} of {}", model.listed.len().min(model.cursor + 1), model.listed.len());
    let filter = if model.filter.is_empty() { String::new() } else { format!("with \"{}\"", model.filter) };
    panel(frame, rest, &format!("Items ({})", text::join([place, filter], " ")), items);

    let width = usize::from(side.width);
    if side.height >= 10 && model.selected().is_some() {
        let room = usize::from(side.height / 2);
        let mut lines = panels::about(model, view, launch, width);
        lines.truncate(if model.transcript.is_empty() { room } else { room * 2 / 3 });
        lines.extend(panels::transcript(model, width, room - lines.len()));
        panel(frame, take_top(&mut side, room + 1), &selected_name(model), lines);
    }
    panel(frame, side, "Log", panels::events(model, width, side.height.saturating_sub(1).into()));
}

fn footer(model: &mut Model, width: usize) -> Vec<Line<'static>> {
    let (tone, line) = match (&mut model.prompt, &model.message) {
        (Some(InputLine::Text(label, action)), _) => {
            (Tone::Plain, format!("{label}: {}", action.text().map_or("", |it| it)))
        }
        (Some(InputLine::Confirm(question, _)), _) => (Tone::Warning, format!("{question} y/n")),
        (Some(InputLine::Filter), _) => (Tone::Plain, format!("Find: {}", model.filter)),
        (None, Some(told)) => (told.tone, told.text.clone()),
        (None, None) => return vec![toned(Tone::Routine, keys::HINTS, width).into()],
    };
    wrap(tone, &line, width.saturating_sub(1))
}

fn selected_name(model: &Model) -> String {
    model.selected().map_or("No item".into(), |item| item.key.to_string())
}

/// The `room` lines that end `back` lines before the last, and `back` brought into range.
fn window(mut lines: Vec<Line<'static>>, back: usize, room: usize) -> (usize, Vec<Line<'static>>) {
    let spare = lines.len().saturating_sub(room);
    let back = back.min(spare);
    (back, lines.split_off(spare - back))
}

fn panel(frame: &mut Frame, area: Rect, title: &str, lines: Vec<Line<'static>>) {
    let title = format!("{} ", text::line(title, area.width.into())).bold().not_dim();
    let rule =
        Block::new().borders(Borders::TOP).border_style(ratatui::style::Style::new().dim()).title(title);
    // A single row is worth more as content than as a title.
    frame.render_widget(
        if area.height > 1 { Paragraph::new(lines).block(rule) } else { Paragraph::new(lines) },
        area,
    );
}

fn take_top(area: &mut Rect, rows: usize) -> Rect {
    let taken = Rect { height: rows.min(area.height.into()) as u16, ..*area };
    area.y = taken.bottom();
    area.height -= taken.height;
    taken
}

fn take_bottom(area: &mut Rect, rows: usize) -> Rect {
    let kept = take_top(area, usize::from(area.height).saturating_sub(rows));
    std::mem::replace(area, kept)
}
