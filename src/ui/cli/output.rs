//! Printing that survives a closed pipe and honours `NO_COLOR`.

use std::io::Write;

use crate::model::diagnostic::Diagnostic;

/// Writes a line to stdout. A reader that has gone, as in `ralph status | head`, is no error.
pub fn line(text: impl std::fmt::Display) {
    let _ = writeln!(std::io::stdout().lock(), "{text}");
}

/// Writes a value to stdout as one line of JSON.
pub fn json(value: &impl serde::Serialize) {
    let mut out = std::io::BufWriter::new(std::io::stdout().lock());
    let _ = serde_json::to_writer(&mut out, value).map(|()| writeln!(out));
}

pub fn diagnostic(problem: &Diagnostic) {
    let here = std::env::current_dir().unwrap_or_default();
    let text = problem.render(&here, console::colors_enabled_stderr());
    let _ = writeln!(std::io::stderr().lock(), "{text}");
}
