//! Cutting an agent's words to a length that a tracker can hold.

/// For one question, decision or reason; the rest is cut, and stays in the launch's log.
pub const MAX_NOTE_BYTES: usize = 16 * 1024;

pub fn shorten(text: &str, bytes: usize) -> String {
    let text = text.trim();
    let kept = text[..text.floor_char_boundary(bytes)].replace("\r\n", "\n");
    if text.len() > bytes { kept + "…" } else { kept }
}
