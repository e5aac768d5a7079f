//! The lines of each panel. All text passes through `toned` or `wrap`, which strip control codes.

use chrono::{DateTime, Local, Utc};
use console::{Alignment, measure_text_width, pad_str};
use crossterm::style::{ContentStyle, Stylize};

use super::frame::{Line, Span};
use super::items::ListedItem;
use super::model::Model;
use crate::model::item::State;
use crate::model::launch::LaunchRecord;
use crate::model::text;
use crate::ui::view::{RunView, Tone, limit_text};

type Lines = Vec<Line>;

fn style(tone: Tone) -> ContentStyle {
    match tone {
        Tone::Routine => ContentStyle::new().dim(),
        Tone::Plain => ContentStyle::new(),
        Tone::Good => ContentStyle::new().dark_green(),
        Tone::Warning => ContentStyle::new().dark_yellow(),
        Tone::Bad => ContentStyle::new().dark_red(),
    }
}

pub fn toned(tone: Tone, line: &str, width: usize) -> Span {
    style(tone).apply(text::fit(&text::clean(line).replace('\n', " "), width))
}

/// Breaks at spaces where it can.
pub fn wrap(tone: Tone, paragraph: &str, width: usize) -> Lines {
    let mut lines = Vec::new();
    for mut rest in text::clean(paragraph).split('\n') {
        let overflow = |line: &str| {
            let mut used = 0;
            line.char_indices().find_map(|(at, c)| {
                used += if c.is_ascii() { 1 } else { measure_text_width(c.encode_utf8(&mut [0; 4])) };
                if used > width && at > 0 { Some(at) } else { None }
            })
        };
        while let Some(end) = overflow(rest) {
            let (line, more) =
                rest.split_at(rest[..end].rfind(' ').filter(|&at| at > end / 2).map_or(end, |at| at + 1));
            lines.push(vec![style(tone).apply(line.to_owned())]);
            rest = more;
        }
        lines.push(vec![style(tone).apply(rest.to_owned())]);
    }
    lines
}

pub fn header(model: &Model, view: Option<&RunView>, now: DateTime<Utc>, width: usize) -> Lines {
    let (tone, headline) = view.map_or((Tone::Plain, "Not run yet: s starts"), RunView::headline);
    let counts = model.counts;
    let mut figures = vec![format!("{}/{} done", counts.done + counts.skipped, counts.total)];
    if let Some(view) = view {
        let (time, launches) = (text::timer(view.elapsed(now)), text::count(view.launches.len(), "launch"));
        figures.extend([view.cost_against_limit(), time, text::count(view.agents, "agent"), launches]);
    }
    let mut lines = vec![vec![
        toned(Tone::Plain, &model.flow, width / 3).bold(),
        toned(tone, &format!("  {headline}  "), width).bold(),
        toned(Tone::Plain, &figures.join(" · "), width),
    ]];
    let mut add = |tone, line: &str| lines.push(vec![toned(tone, line, width)]);
    model.items.problem.iter().for_each(|problem| add(Tone::Bad, problem));
    let (breaker_tone, breaker) = Tone::of_breaker(model.items.breaker.state);
    let mut limits = Vec::new();
    match breaker_tone {
        Tone::Plain => limits.push(format!("breaker {breaker}")),
        _ => add(breaker_tone, &format!("breaker {breaker} (b closes it): {}", model.items.breaker.reason)),
    }
    if let Some(view) = view {
        view.pause.iter().for_each(|pause| add(Tone::Warning, &pause.countdown(now)));
        view.finish
            .iter()
            .filter(|finish| finish.exit_code != 0)
            .for_each(|finish| add(tone, &finish.reason));
        limits.push(format!("limits: {}", text::join(view.limits.iter().map(limit_text), ", ")));
    }
    add(Tone::Routine, &limits.join(" · "));
    model.damage.iter().for_each(|damage| add(Tone::Warning, damage));
    lines
}

pub fn needy(model: &Model, width: usize, room: usize) -> Lines {
    let line = |item: &ListedItem| {
        let head = format!("{:8}{} ", item.state.name(), item.key.label());
        let why = text::join([text::line(&item.title, width / 4), text::line(&item.why, width)], ": ");
        let room = width.saturating_sub(measure_text_width(&head));
        vec![toned(Tone::of_state(item.state), &head, width), toned(Tone::Plain, &why, room)]
    };
    model.needy.iter().take(room).map(|&index| line(&model.items.list[index])).collect()
}

pub fn agents(working: &[&LaunchRecord], now: DateTime<Utc>, width: usize, room: usize) -> Lines {
    let rows = crate::ui::view::agent_rows(working, now, width, room).into_iter();
    rows.map(|[head, title, action]| vec![head.dark_cyan(), title.stylize(), action.dim()]).collect()
}

/// Only the rows on the screen are built, so the number of items does not matter.
pub fn items(model: &mut Model, width: usize, room: usize) -> Lines {
    if model.listed.is_empty() {
        let hint =
            if model.filter.is_empty() { "No items: a adds one." } else { "No item matches: Esc lists all." };
        return vec![vec![toned(Tone::Routine, hint, width)]];
    }
    let room = room.max(1);
    let lowest = (model.cursor + 1).saturating_sub(room);
    model.top = model.top.min(model.listed.len().saturating_sub(room)).clamp(lowest, model.cursor);
    let shown: Vec<&ListedItem> =
        model.listed[model.top..].iter().take(room).map(|&at| &model.items.list[at]).collect();
    let id_width = shown.iter().map(|item| measure_text_width(item.key.label())).max().unwrap_or(0).min(16);
    let row = |(item, place): (&&ListedItem, usize)| {
        let (tone, word) = match item.state {
            State::InProgress => (Tone::Plain, "working"),
            State::Pending | State::Blocked | State::Skipped => (Tone::Routine, item.state.name()),
            state => (Tone::of_state(state), state.name()),
        };
        // The mark shows the selection where there is no colour or reverse video.
        let state = toned(tone, &format!("{}{word:8}", if place == model.cursor { '>' } else { ' ' }), width);
        let name = format!("{} {}", pad_str(item.key.label(), id_width, Alignment::Left, None), item.title);
        let line = [state, toned(Tone::Plain, &name, width.saturating_sub(9))];
        if place == model.cursor { line.map(Stylize::reverse).into() } else { line.into() }
    };
    shown.iter().zip(model.top..).map(row).collect()
}

/// The selected item: why it stands as it does, what the run did to it, and its text.
pub fn about(model: &Model, view: Option<&RunView>, launch: Option<&LaunchRecord>, width: usize) -> Lines {
    let Some(item) = model.selected() else { return Vec::new() };
    let bold = |line: Line| line.into_iter().map(Stylize::bold).collect();
    let mut lines: Lines = wrap(Tone::Plain, &item.title, width).into_iter().map(bold).collect();
    let mut add = |tone, text: &str| {
        if !text.is_empty() {
            lines.extend(wrap(tone, text, width));
        }
    };
    add(Tone::of_state(item.state), &item.why);
    if let Some(launch) = launch {
        let reason = if launch.reason == item.why { "" } else { &launch.reason };
        let last = format!("{} {} [{}]", launch.what(), launch.result(), launch.who());
        add(launch.tone(), &text::join([&last, reason], ": "));
    }
    if let Some((view, history)) = view.and_then(|view| Some((view, view.history(&item.key)?))) {
        let cost = if history.spend.launches > 0 {
            Some(format!("cost {}", history.spend.cost_text()))
        } else {
            None
        };
        let commits =
            history.commits.iter().map(|commit| format!("landed as {}", text::short_commit(commit)));
        let kept = history.branch.iter().map(|branch| format!("work kept on {branch}"));
        let facts = [text::count(history.launches.len(), "launch")]
            .into_iter()
            .chain(cost)
            .chain(commits)
            .chain(kept);
        add(Tone::Routine, &text::join(facts, ", "));
        history.decisions.iter().for_each(|decision| add(Tone::Plain, &format!("decided: {decision}")));
        if let Some(gate) = view.gates_of(history).next_back().filter(|gate| !gate.went_well()) {
            add(Tone::Bad, &gate.verdict());
            add(Tone::Routine, gate.output.trim());
        }
    }
    add(Tone::Plain, item.body.trim());
    lines
}

pub fn transcript(model: &Model, width: usize, room: usize) -> Lines {
    let barred = |line: Line| [vec!["│ ".to_owned().dim()], line].concat();
    let wrapped =
        |line: &String| wrap(Tone::Plain, line, width.saturating_sub(2)).into_iter().map(barred).collect();
    last_lines(model.transcript.iter().map(wrapped), room)
}

pub fn events(model: &Model, width: usize, room: usize) -> Lines {
    let wrapped = model.events.iter().map(|(at, told)| {
        let mut lines = wrap(told.tone, &told.text, width.saturating_sub(9));
        let mut time = at.with_timezone(&Local).format("%H:%M:%S ").to_string();
        for line in &mut lines {
            line.insert(0, format!("{:9}", std::mem::take(&mut time)).dim());
        }
        lines
    });
    last_lines(wrapped, room)
}

/// Works from the end, so that only what is shown gets wrapped.
fn last_lines(entries: impl DoubleEndedIterator<Item = Lines>, room: usize) -> Lines {
    let mut lines: Lines = entries.rev().flat_map(|entry| entry.into_iter().rev()).take(room).collect();
    lines.reverse();
    lines
}
