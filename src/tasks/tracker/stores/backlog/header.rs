//! The top-level entries of a YAML mapping, each with its place.
//!
//! Only the entries that are asked for are parsed. Backlog.md accepts `assignee: @me` and the like,
//! which YAML does not, and such a file must still be read.

use std::collections::HashMap;
use std::ops::Range;
use std::path::Path;

use serde::de::DeserializeOwned;

use crate::model::diagnostic::{Diagnostic, Result};
use crate::tasks::tracker::lines::{lines, trim};

pub struct Header<'a> {
    path: &'a Path,
    text: &'a str,
    /// Each key, with its line and the range from the key to the end of its value.
    entries: HashMap<&'a str, (usize, Range<usize>)>,
    /// Where the closing `---` begins.
    pub end: usize,
}

impl<'a> Header<'a> {
    /// The entries between the `---` lines that open a markdown file.
    pub fn front_matter(path: &'a Path, text: &'a str) -> Option<Self> {
        let mut filled = lines(text, 0).filter(|line| !line.is_blank());
        let opening = filled.next().filter(|line| trim(line.text) == "---")?;
        let closing = filled.find(|line| line.text.trim_end() == "---")?;
        Some(Self::within(path, text, opening.end()..closing.start))
    }

    pub fn whole_file(path: &'a Path, text: &'a str) -> Self {
        Self::within(path, text, 0..text.len())
    }

    fn within(path: &'a Path, text: &'a str, range: Range<usize>) -> Self {
        let mut entries: HashMap<&str, (usize, Range<usize>)> = HashMap::new();
        let mut current = None;
        for line in lines(&text[..range.end], 0).filter(|line| line.start >= range.start) {
            if line.is_blank() || line.text.starts_with('#') {
                continue;
            }
            let starts_entry = line.text.starts_with(char::is_alphabetic);
            if starts_entry && let Some((key, _)) = line.text.split_once(':') {
                current = Some(key.trim_end());
                entries.insert(key.trim_end(), (line.number, line.start..line.end()));
            } else if let Some((_, range)) = current.and_then(|key| entries.get_mut(key)) {
                range.end = line.end();
            }
        }
        Self { path, text, entries, end: range.end }
    }

    pub fn place(&self, key: &str) -> Option<(usize, Range<usize>)> {
        self.entries.get(key).cloned()
    }

    /// An entry that is absent or null reads as `None`.
    pub fn get<T: DeserializeOwned>(&self, key: &str, kind: &str) -> Result<Option<T>> {
        let Some((line, range)) = self.place(key) else { return Ok(None) };
        let entry = format!("{}\n", &self.text[range]);
        let mut read: HashMap<String, Option<T>> = serde_saphyr::from_str(&entry).map_err(|_| {
            Diagnostic::error(format!("`{key}` must be {kind}"))
                .at_line(self.path, line)
                .help("this is YAML: put text that holds a colon in quotes, and a list in brackets")
        })?;
        Ok(read.remove(key).flatten())
    }

    pub fn text(&self, key: &str) -> Result<String> {
        Ok(self.get::<String>(key, "text")?.map(|text| trim(&text).into()).unwrap_or_default())
    }

    pub fn list(&self, key: &str) -> Result<Vec<String>> {
        Ok(self.get(key, "a list")?.unwrap_or_default())
    }
}

/// `text` as a YAML value, in the quotes that the value `like` has if they will do.
pub fn scalar(text: &str, like: &str) -> String {
    let is_simple = text.chars().all(|letter| letter.is_alphanumeric() || " -._".contains(letter));
    let is_keyword = ["true", "false", "null", "yes", "no", "on", "off", "y", "n"]
        .iter()
        .any(|word| word.eq_ignore_ascii_case(text));
    let may_be_bare = is_simple && text.starts_with(char::is_alphabetic) && !is_keyword;
    if like.starts_with('\'') && !text.contains(char::is_control) {
        return format!("'{}'", text.replace('\'', "''"));
    }
    if may_be_bare && !like.starts_with('"') {
        return text.into();
    }
    let escape = |letter: char| match letter {
        '"' | '\\' => format!("\\{letter}"),
        '\u{2028}' | '\u{2029}' | '\u{feff}' | '\u{fffe}' | '\u{ffff}' => {
            format!("\\u{:04x}", u32::from(letter))
        }
        _ if letter.is_control() => format!("\\u{:04x}", u32::from(letter)),
        _ => letter.into(),
    };
    format!("\"{}\"", text.chars().map(escape).collect::<String>())
}
