//! The live lines at the foot of the terminal: one for each agent, and a progress bar.

use chrono::{DateTime, Utc};
use console::{measure_text_width, style};

use super::colour::paint;
use crate::model::text;
use crate::ui::view::{RunView, Tone, agent_rows};

pub fn on_terminal(view: &RunView, now: DateTime<Utc>) -> Vec<String> {
    let (height, width) = console::Term::stdout().size();
    lines(view, now, width.into(), height.into())
}

/// Each is narrower than `width`, and together they leave room for the lines that scroll above.
pub fn lines(view: &RunView, now: DateTime<Utc>, width: usize, height: usize) -> Vec<String> {
    if view.holder.is_none() || view.is_over() {
        return Vec::new();
    }
    let width = width.saturating_sub(1);
    let mut footer = Vec::new();
    footer.extend(
        view.pause.as_ref().map(|pause| paint(Tone::Warning, &text::line(&pause.countdown(now), width))),
    );
    footer.push(progress(view, now, width));

    let rows = agent_rows(&view.working(), now, width, (height * 2 / 3).saturating_sub(footer.len()));
    let line = |[head, title, action]: [String; 3]| format!("{}{title}{}", style(head).cyan(), dim(&action));
    let mut lines: Vec<String> = rows.into_iter().map(line).collect();
    lines.extend(footer);
    lines.split_off(lines.len().saturating_sub(height))
}

fn dim(text: &str) -> String {
    if text.is_empty() { String::new() } else { style(text).dim().to_string() }
}

fn progress(view: &RunView, now: DateTime<Utc>, width: usize) -> String {
    let counts = view.counts;
    let closed = counts.done + counts.skipped;
    let some = |count: usize, word: &str| if count > 0 { format!("{count} {word}") } else { String::new() };
    let figures = [
        match counts.total {
            0 => text::count(view.launches.len(), "launch"),
            total => format!("{}/{total} done", counts.done),
        },
        some(counts.skipped, "skipped"),
        some(counts.failed, "failed"),
        some(counts.waiting, "waiting"),
        view.cost_against_limit(),
        text::timer(view.elapsed(now)),
        if view.stopping { "stopping".into() } else { String::new() },
    ];
    let figures = text::join(figures, " · ");
    let length = width.saturating_sub(measure_text_width(&figures) + 1).min(30);
    if counts.total == 0 || length < 5 {
        return text::fit(&figures, width);
    }
    let full = length * closed.min(counts.total) / counts.total;
    format!("{}{} {figures}", paint(Tone::Good, &"█".repeat(full)), dim(&"░".repeat(length - full)))
}

/// The bytes that replace the `old` live lines with lines that stay and `new` live ones.
///
/// The cursor rests at the start of the live lines. So they can be erased without counting them,
/// which still works after the window was resized or the terminal echoed a `^C`.
pub fn repaint(old: &[String], lasting: Vec<u8>, new: &[String]) -> Vec<u8> {
    if old.is_empty() && new.is_empty() {
        return lasting;
    }
    // The space keeps tmux from taking an erase at the top left corner for a screen to save.
    let mut bytes = b"\r \x1b[J\r".to_vec();
    bytes.extend(lasting);
    if !new.is_empty() {
        // Wrapping is off, in case the terminal draws some character wider than we reckon.
        bytes.extend(format!("\x1b[?7l{}\x1b[?7h\r", new.join("\n")).bytes());
    }
    if new.len() > 1 {
        bytes.extend(format!("\x1b[{}A", new.len() - 1).bytes());
    }
    bytes
}
