//! Writing anybody's text into markdown so that it stays text, and reading it back.
//!
//! A line that would begin a structure gets one more backslash in front. A character that would
//! act within a line becomes a character reference.

mod references;
mod whole_lines;
mod within_line;

pub use references::{decode, list, token, tokens};
pub use whole_lines::{body, line, read_line, split_lines};
pub use within_line::{Place, inline, read_title, title};
