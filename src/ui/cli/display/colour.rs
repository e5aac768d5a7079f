//! Colours lines by their tone.

use crate::ui::view::{Told, Tone};

/// Colours text for stdout, unless that is no terminal or `NO_COLOR` is set.
pub fn paint(tone: Tone, text: &str) -> String {
    let text = console::style(text);
    match tone {
        Tone::Routine | Tone::Plain => text,
        Tone::Good => text.green(),
        Tone::Warning => text.yellow(),
        Tone::Bad => text.red(),
    }
    .to_string()
}

pub fn painted(lines: &[Told]) -> String {
    lines.iter().map(|told| paint(told.tone, &told.text)).collect::<Vec<_>>().join("\n")
}
