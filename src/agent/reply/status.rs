//! The `RALPH_STATUS` block with which ralph-claude-code's prompts end a turn.

use serde::{Deserialize, Serialize};

use super::markdown::{is_decoration, without_list_marker};
use super::note::{MAX_NOTE_BYTES, shorten};

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct StatusBlock {
    pub exit_signal: Option<bool>,
    pub status: Option<Status>,
    pub tests_failing: bool,
    pub test_only: bool,
    pub recommendation: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    InProgress,
    Complete,
    Blocked,
}

pub fn opens(line: &str) -> bool {
    is_marker(line, "RALPH_STATUS")
}

fn is_marker(line: &str, name: &str) -> bool {
    let word = line.trim_matches(|c| is_decoration(c) || matches!(c, '-' | ':' | '#'));
    word.eq_ignore_ascii_case(name)
}

/// How many bytes of `rest` belong to the block just opened. Without its end marker, a block stops
/// at its last field.
pub fn length(rest: &str) -> usize {
    let mut read = 0;
    let mut unbroken = None;
    for line in rest.split_inclusive(['\n', '\r']) {
        if is_marker(line, "END_RALPH_STATUS") {
            return read + line.len();
        }
        if opens(line) || line.contains("```") || line.trim_start().starts_with('<') {
            break;
        }
        if unbroken.is_none() && field(line).is_none() && !line.trim().is_empty() {
            unbroken = Some(read);
        }
        read += line.len();
    }
    unbroken.unwrap_or(read)
}

/// `None` when no field can be read. A value that still lists its choices (`true | false`) is no value.
pub fn read(fields: &str) -> Option<StatusBlock> {
    let mut block = None;
    for (name, value) in fields.split(['\n', '\r']).filter_map(field) {
        let block: &mut StatusBlock = block.get_or_insert_default();
        let word = if value.contains('|') { String::new() } else { first_word(value) };
        match name.to_ascii_uppercase().as_str() {
            "EXIT_SIGNAL" => block.exit_signal = word.parse().ok(),
            "STATUS" => {
                block.status = match word.as_str() {
                    "in_progress" | "in" => Some(Status::InProgress),
                    "complete" | "completed" => Some(Status::Complete),
                    "blocked" => Some(Status::Blocked),
                    _ => None,
                }
            }
            "TESTS_STATUS" => block.tests_failing = word == "failing",
            "WORK_TYPE" => block.test_only = matches!(word.as_str(), "testing" | "test_only"),
            "RECOMMENDATION" => block.recommendation = shorten(value, MAX_NOTE_BYTES),
            _ => {}
        }
    }
    block
}

fn field(line: &str) -> Option<(&str, &str)> {
    let (name, value) = without_list_marker(line).split_once(':')?;
    let name = name.trim_matches(is_decoration);
    let is_name = !name.is_empty() && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
    is_name.then(|| (name, value.trim_start_matches('*').trim()))
}

fn first_word(value: &str) -> String {
    let mut words = value.split(|c: char| !c.is_alphanumeric() && c != '_');
    words.find(|word| !word.is_empty()).unwrap_or("").to_ascii_lowercase()
}
