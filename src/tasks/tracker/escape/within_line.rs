//! Text that shares its line with something else, as a title does.

use super::references::{decode, encode};
use crate::tasks::tracker::lines::trim;
use crate::tasks::tracker::{braces, fields, ids};

/// Where a text will stand.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Place {
    /// On or under an item's line, where nothing in it may act.
    Item,
    /// In a data file's section, where subheadings, boxes and dependencies are welcome.
    Section,
}

/// Text that follows something else on its line.
pub fn inline(text: &str, place: Place) -> String {
    encode(text, |from| place == Place::Item && fields::inline_dependencies(from).is_some())
}

/// Strips the backslash that was put before something that `acts`.
pub fn unguard(text: &str, acts: impl Fn(&str) -> bool) -> &str {
    text.strip_prefix('\\').filter(|rest| acts(rest.trim_start_matches('\\'))).unwrap_or(text)
}

pub fn guard(text: &str, acts: impl Fn(&str) -> bool) -> String {
    format!("{}{text}", if acts(text.trim_start_matches('\\')) { "\\" } else { "" })
}

fn title_acts(title: &str, after_id: bool) -> bool {
    title.starts_with("[P]") || title.starts_with("~~") || (!after_id && ids::leading(title).is_some())
}

pub fn title(text: &str, after_id: bool) -> String {
    let mut safe = inline(trim(text), Place::Item);
    if braces::split(&safe).is_some() {
        safe.replace_range(safe.len() - 1.., "&#125;");
    }
    guard(&safe, |title| title_acts(title, after_id))
}

pub fn read_title(text: &str, after_id: bool) -> String {
    decode(unguard(text, |title| title_acts(title, after_id))).into_owned()
}
