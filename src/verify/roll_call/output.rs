//! A gate's output as it comes: each line is read for results, and the end is kept for the agent.

use std::path::Path;

use super::runners::{Line, Runners};
use crate::model::roll::Roll;
use crate::model::tail::Tail;
use crate::system::process::{MaskedStream, Secrets, Stream};

const KEPT_BYTES: usize = 32 << 10;
/// A longer line is no test's result.
const MAX_LINE_BYTES: usize = 8 << 10;

pub struct Output {
    streams: [(MaskedStream, Lines); 2],
    seen: Seen,
}

#[derive(Default)]
struct Lines {
    unfinished: Vec<u8>,
    /// The start of this line has gone to the tail unread.
    is_too_long: bool,
    runners: Runners,
}

struct Seen {
    /// Left out of names, which must be the same in every workspace.
    folder: String,
    roll: Roll,
    tail: Tail,
}

impl Output {
    pub fn new(cwd: &Path, env: &[(String, String)]) -> Self {
        let secrets = Secrets::with(env);
        Self {
            streams: [(); 2].map(|()| (secrets.stream(), Lines::default())),
            seen: Seen {
                folder: format!("{}/", cwd.display()),
                roll: Roll::default(),
                tail: Tail::new(KEPT_BYTES),
            },
        }
    }

    pub fn push(&mut self, stream: Stream, bytes: &[u8]) {
        let (masked, lines) = &mut self.streams[stream as usize];
        lines.push(&masked.push(bytes), &mut self.seen);
    }

    /// The results, and the end of the output with secrets masked and without the tests that passed.
    pub fn finish(mut self) -> (Roll, String) {
        for (masked, lines) in &mut self.streams {
            lines.push(&masked.finish(), &mut self.seen);
            lines.end_line(&mut self.seen);
        }
        (self.seen.roll, console::strip_ansi_codes(&self.seen.tail.text()).into_owned())
    }
}

impl Lines {
    fn push(&mut self, bytes: &[u8], seen: &mut Seen) {
        for piece in bytes.split_inclusive(|&byte| byte == b'\n') {
            self.unfinished.extend_from_slice(piece);
            if self.unfinished.len() > MAX_LINE_BYTES {
                seen.tail.push(&self.unfinished);
                self.unfinished.clear();
                self.is_too_long = true;
            }
            if piece.ends_with(b"\n") {
                self.end_line(seen);
            }
        }
    }

    fn end_line(&mut self, seen: &mut Seen) {
        if std::mem::take(&mut self.is_too_long) || self.read(seen) == Line::Keep {
            seen.tail.push(&self.unfinished);
        }
        self.unfinished.clear();
    }

    fn read(&mut self, seen: &mut Seen) -> Line {
        let mut line = String::from_utf8_lossy(&self.unfinished);
        if line.contains('\x1b') {
            line = console::strip_ansi_codes(&line).into_owned().into();
        }
        if line.len() > seen.folder.len() && line.contains(&seen.folder) {
            line = line.replace(&seen.folder, "").into();
        }
        self.runners.read(line.trim_end(), &mut seen.roll)
    }
}
