//! The small versioned JSON files of the state folder.

#[cfg(test)]
mod samples;

use std::fs::{File, OpenOptions};
use std::io::{self, Write};
use std::path::Path;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::model::diagnostic::{Diagnostic, DiagnosticKind, Result};
use crate::system::fs;

const VERSION: u32 = 1;

#[derive(Serialize, Deserialize)]
struct Versioned<T> {
    version: u32,
    #[serde(flatten)]
    value: T,
}

fn encode<T: Serialize>(value: &T) -> Vec<u8> {
    serde_json::to_vec(&Versioned { version: VERSION, value })
        .expect("records are plain data with string keys")
}

/// `None` if the bytes are damaged.
fn decode<T: DeserializeOwned>(path: &Path, bytes: &[u8]) -> Result<Option<T>> {
    let read = serde_json::from_slice::<Versioned<T>>(bytes).ok();
    let version = read.as_ref().map(|read| read.version);
    match version.or_else(|| serde_json::from_slice::<Versioned<()>>(bytes).ok().map(|read| read.version)) {
        Some(version) if version > VERSION => {
            let problem =
                format!("{} has version {version}, and this ralph reads up to {VERSION}", path.display());
            Err(Diagnostic::error(problem).help("upgrade ralph"))
        }
        _ => Ok(read.map(|read| read.value)),
    }
}

/// `None` if the file is missing or damaged.
pub fn load<T: DeserializeOwned>(path: &Path) -> Result<Option<T>> {
    decode(path, &read(path)?)
}

/// Empty if the file is missing or cannot be read, unless the next try might read it.
pub fn read(path: &Path) -> Result<Vec<u8>> {
    match std::fs::read(path) {
        Err(error) if DiagnosticKind::of(&error) == DiagnosticKind::Exhausted => {
            Err(Diagnostic::io("read", path, &error))
        }
        read => Ok(read.unwrap_or_default()),
    }
}

pub fn save<T: Serialize>(path: &Path, value: &T) -> Result<()> {
    fs::write_atomic(path, &encode(value))
}

/// The whole records among these lines, in order.
pub fn lines<T: DeserializeOwned>(path: &Path, bytes: &[u8]) -> Result<Vec<T>> {
    let lines = bytes.split(|&byte| byte == b'\n').filter(|line| !line.is_empty());
    lines.filter_map(|line| decode(path, line).transpose()).collect()
}

/// Adds a line with one write, so that lines from several processes never mix.
pub fn append<T: Serialize>(path: &Path, value: &T) -> Result<File> {
    let open = || OpenOptions::new().append(true).create(true).open(path);
    let write = || -> io::Result<File> {
        let mut file = open()
            .or_else(|_| std::fs::create_dir_all(path.parent().unwrap_or(path)).and_then(|()| open()))?;
        // The first line break closes a line that a full disk left torn.
        file.write_all(&[b"\n", encode(value).as_slice(), b"\n"].concat())?;
        Ok(file)
    };
    write().map_err(|error| Diagnostic::io("write", path, &error))
}

/// A file name for any text. The hash keeps apart names that differ in case or punctuation.
pub fn file_name(text: &str) -> String {
    let plain = |character: char| if character.is_ascii_alphanumeric() { character } else { '-' };
    let readable: String = text.chars().take(60).map(plain).collect();
    let hash = crate::model::hash::short(text.as_bytes());
    format!("{readable}-{hash:08x}")
}
