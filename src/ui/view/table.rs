//! The agents at work, as the rows that the live display and the monitor both draw.

use chrono::{DateTime, Utc};
use console::{Alignment, measure_text_width, pad_str};

use crate::model::launch::LaunchRecord;
use crate::model::text;

/// At most `room` rows of at most `width` columns. Each is in three parts, to be coloured apart:
/// who does what since when, the item's title, and the latest action.
pub fn agent_rows(
    working: &[&LaunchRecord],
    now: DateTime<Utc>,
    width: usize,
    room: usize,
) -> Vec<[String; 3]> {
    let shown = &working[..if working.len() > room { room.saturating_sub(1) } else { working.len() }];
    let cells: Vec<_> =
        shown.iter().map(|it| [text::line(&it.who(), 24), text::line(&it.what(), 40)]).collect();
    let widths = [0, 1].map(|at| cells.iter().map(|row| measure_text_width(&row[at])).max().unwrap_or(0));
    let row = |(launch, cells): (&&LaunchRecord, &[String; 2])| {
        let [who, what] = [0, 1].map(|at| pad_str(&cells[at], widths[at], Alignment::Left, None));
        let head = format!("{who}  {what}  {:>7}  ", text::timer(launch.elapsed(now)));
        let left = width.saturating_sub(measure_text_width(&head));
        if left < 8 {
            return [text::line(&head, width), String::new(), String::new()];
        }
        if launch.activity.is_empty() {
            return [head, text::line(&launch.title, left), String::new()];
        }
        let title = text::line(&launch.title, left * 2 / 5) + "  ";
        let action = text::line(&launch.activity, left - measure_text_width(&title));
        [head, title, action]
    };
    let mut rows: Vec<_> = shown.iter().zip(&cells).map(row).collect();
    if shown.len() < working.len() && room > 0 {
        let more = text::fit(&format!("and {} more at work", working.len() - shown.len()), width);
        rows.push([String::new(), more, String::new()]);
    }
    rows
}
