//! A launch's log: the prompt, then the output as it arrives, masked and capped.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::PathBuf;

use super::request::LaunchRequest;
use crate::agent::backend::{AgentEnd, NOTE_MARK, PROMPT_MARK};
use crate::model::diagnostic::{Diagnostic, Result};
use crate::model::tail::Tail;
use crate::system::process::{MaskedStream, Secrets, Stream};

const HEAD: usize = 8 << 20;
/// Waits in memory until the launch ends.
const TAIL: usize = 2 << 20;

pub struct Log {
    path: PathBuf,
    file: File,
    secrets: Secrets,
    streams: [MaskedStream; 2],
    /// The stream whose line is unfinished.
    open_line: Option<Stream>,
    room: usize,
    tail: Option<Tail>,
    failure: Option<io::Error>,
}

impl Log {
    pub fn create(request: &LaunchRequest, secrets: &Secrets) -> Result<Self> {
        let path = request.log.clone();
        let file = File::create(&path).or_else(|_| {
            path.parent().map_or(Ok(()), fs::create_dir_all)?;
            File::create(&path)
        });
        let mut log = Self {
            file: file.map_err(|error| Diagnostic::io("write", &path, &error))?,
            path,
            secrets: secrets.clone(),
            streams: [secrets.stream(), secrets.stream()],
            open_line: None,
            room: HEAD,
            tail: None,
            failure: None,
        };
        let mut start = format!("{NOTE_MARK}{} in {}\n", request.agent.program.name(), request.cwd.display());
        start.extend(secrets.mask(&request.prompt).lines().flat_map(|line| [PROMPT_MARK, line, "\n"]));
        log.append(start.as_bytes());
        log.check()?;
        Ok(log)
    }

    pub fn output(&mut self, stream: Stream, bytes: &[u8]) {
        let masked = self.streams[stream as usize].push(bytes);
        self.append_from(Some(stream), &masked);
    }

    pub fn note(&mut self, text: &str) {
        let text = self.secrets.mask(text);
        let lines: String = text.lines().flat_map(|line| [NOTE_MARK, line, "\n"]).collect();
        self.append_from(None, lines.as_bytes());
    }

    pub fn has_failed(&self) -> bool {
        self.failure.is_some()
    }

    pub fn finish(mut self, end: &AgentEnd) -> Result<()> {
        for stream in [Stream::Stdout, Stream::Stderr] {
            let held = self.streams[stream as usize].finish();
            self.append_from(Some(stream), &held);
        }
        match end {
            AgentEnd::Replied => {}
            AgentEnd::Cancelled => self.note("stopped"),
            AgentEnd::Fatal(Diagnostic { message: why, .. })
            | AgentEnd::UsageLimit { message: why, .. }
            | AgentEnd::Failed(why)
            | AgentEnd::TimedOut(why)
            | AgentEnd::Outage(why) => self.note(why),
        }
        if let Some(mut tail) = self.tail.take() {
            self.write(format!("{NOTE_MARK}{} bytes are left out here\n", tail.dropped()).as_bytes());
            self.write(tail.bytes());
        }
        self.check()
    }

    /// Keeps the two streams, and our notes, off each other's lines.
    fn append_from(&mut self, source: Option<Stream>, bytes: &[u8]) {
        let Some(&last) = bytes.last() else { return };
        if self.open_line.is_some() && self.open_line != source {
            self.append(b"\n");
        }
        self.open_line = if last != b'\n' { source } else { None };
        self.append(bytes);
    }

    fn append(&mut self, bytes: &[u8]) {
        let (head, rest) = bytes.split_at(bytes.len().min(self.room));
        self.room -= head.len();
        self.write(head);
        if !rest.is_empty() && self.tail.is_none() {
            self.write(
                format!("\n{NOTE_MARK}this log is full; its end follows when the launch ends\n").as_bytes(),
            );
            self.tail = Some(Tail::new(TAIL));
        }
        if let Some(tail) = &mut self.tail {
            tail.push(rest);
        }
    }

    fn write(&mut self, bytes: &[u8]) {
        if self.failure.is_none() {
            self.failure = self.file.write_all(bytes).err();
        }
    }

    fn check(&self) -> Result<()> {
        self.failure.as_ref().map_or(Ok(()), |error| Err(Diagnostic::io("write", &self.path, error)))
    }
}
