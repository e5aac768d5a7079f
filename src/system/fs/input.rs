//! Text that people hand over: through a pipe, or in a file that they may be saving right now.

use std::fs::File;
use std::io::Read;
use std::path::Path;
use std::time::{Duration, Instant};

use super::read::{TextFile, decode, read_text, unix_line_ends};
use crate::model::diagnostic::{Diagnostic, Result};

/// An editor leaves a file missing or empty for far less than this while it saves.
const SAVING: Duration = Duration::from_millis(750);
const GLANCE: Duration = Duration::from_millis(25);

/// A file named on the command line, with LF line ends. `-` is stdin, and a pipe is read to its
/// end. `None` when there is no such file.
pub fn read_given(path: &Path, max_bytes: u64) -> Result<Option<String>> {
    let failed = |error| Diagnostic::io("read", path, &error);
    let stream: Box<dyn Read> = if path == Path::new("-") {
        Box::new(std::io::stdin())
    } else if path.metadata().is_ok_and(|found| !found.is_file() && !found.is_dir()) {
        Box::new(File::open(path).map_err(failed)?)
    } else {
        return Ok(read_text(path, max_bytes)?.map(TextFile::into_plain));
    };
    let mut bytes = Vec::new();
    stream.take(max_bytes.saturating_add(1)).read_to_end(&mut bytes).map_err(failed)?;
    Ok(Some(unix_line_ends(decode(path, &bytes, max_bytes)?.0)))
}

/// As [`read_text`], for a file that ought to hold text: if it is missing or empty, that is believed
/// only once a save would have ended.
pub fn read_saved(path: &Path, max_bytes: u64) -> Result<Option<TextFile>> {
    let give_up = Instant::now() + SAVING;
    loop {
        let file = read_text(path, max_bytes)?;
        if file.as_ref().is_some_and(|file| !file.text.is_empty()) || Instant::now() > give_up {
            return Ok(file);
        }
        std::thread::sleep(GLANCE);
    }
}
