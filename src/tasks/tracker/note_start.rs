//! The first line of a note, whose label says which kind it is.

use super::escape;
use super::lines::{strip_bullet, strip_words, trim_start};
use super::state::Remark;

/// The note that a line begins.
pub fn begin(rest: &str) -> Option<Remark> {
    let content = strip_bullet(rest)?;
    let after = |label| strip_words(strip_words(content, label)?, " (ralph):").map(trim_start);
    let text = |label| after(label).map(|text| escape::decode(text).into_owned());
    match content.as_bytes().first()? {
        b'Q' => text("Question").map(|text| Remark::Question { text, answer: None }),
        b'F' => text("Failed").map(Remark::Failed),
        b'N' => text("Note").map(Remark::Note),
        b'S' => text("Skipped").map(Remark::Skipped),
        b'A' => after("After").map(|list| Remark::After(escape::tokens(list).collect())),
        _ => None,
    }
}

pub fn is_label(rest: &str) -> bool {
    begin(rest).is_some()
}
