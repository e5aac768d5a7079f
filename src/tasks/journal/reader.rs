//! Reads one journal from where it last stopped.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom};
use std::path::PathBuf;

use serde::Deserialize;

use crate::model::diagnostic::Diagnostic;
use crate::model::event::{Event, VERSION};

/// Far more than any event takes. A longer line is damage, and is skipped without being held.
const LONGEST_LINE: u64 = 16 << 20;
/// Damaged lines past these are counted but not named.
const NAMED: usize = 3;

pub struct Reader {
    path: PathBuf,
    /// Where the first line that has not been taken starts.
    offset: u64,
    /// The file's length at the last read.
    length: u64,
    lines: usize,
    damaged: Vec<usize>,
    more_damaged: usize,
    /// Why nothing more can be read.
    refusal: Option<Diagnostic>,
}

#[derive(Deserialize)]
struct Versioned {
    version: u64,
}

impl Reader {
    pub fn new(path: PathBuf) -> Self {
        Self { path, offset: 0, length: 0, lines: 0, damaged: Vec::new(), more_damaged: 0, refusal: None }
    }

    /// Hands over the events that were added since the last call. With none it costs one `stat`.
    pub fn read(&mut self, take: &mut impl FnMut(Event)) {
        let length = self.path.metadata().map_or(0, |file| file.len());
        if length <= self.length || self.refusal.is_some() {
            return;
        }
        self.length = length;
        if let Err(error) = self.read_lines(take) {
            self.refusal = Some(Diagnostic::io("read", &self.path, &error));
        }
    }

    fn read_lines(&mut self, take: &mut impl FnMut(Event)) -> io::Result<()> {
        let mut file = File::open(&self.path)?;
        file.seek(SeekFrom::Start(self.offset))?;
        let mut file = BufReader::with_capacity(64 << 10, file.take(self.length - self.offset));
        let mut line = Vec::new();
        while self.refusal.is_none() {
            line.clear();
            let mut length = file.by_ref().take(LONGEST_LINE).read_until(b'\n', &mut line)?;
            if length as u64 == LONGEST_LINE && !line.ends_with(b"\n") {
                length += file.skip_until(b'\n')?;
            } else if !line.ends_with(b"\n") && serde_json::from_slice::<Versioned>(&line).is_err() {
                // The writer may be in the middle of it.
                break;
            }
            self.offset += length as u64;
            self.parse(&line).map(&mut *take);
            self.lines += usize::from(line.ends_with(b"\n") || length as u64 >= LONGEST_LINE);
        }
        Ok(())
    }

    fn parse(&mut self, line: &[u8]) -> Option<Event> {
        let line = line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(line).trim_ascii();
        match serde_json::from_slice::<Event>(line) {
            Ok(event) if event.version <= VERSION => return Some(event),
            _ if line.is_empty() => return None,
            _ => {}
        }
        match serde_json::from_slice(line) {
            Ok(Versioned { version }) if version > VERSION.into() => {
                let message =
                    format!("this journal has version {version}, and this ralph reads version {VERSION}");
                let refusal = Diagnostic::error(message).at_line(&self.path, self.lines + 1);
                self.refusal = Some(refusal.help("upgrade ralph to read it"));
            }
            _ if self.damaged.len() < NAMED => self.damaged.push(self.lines + 1),
            _ => self.more_damaged += 1,
        }
        None
    }

    /// A half-written last line is damage only once the writer is gone.
    pub fn problems(&self, writer_gone: bool) -> Vec<Diagnostic> {
        let warning = |message: &str, line| {
            let help = "only history is missing: the trackers hold the progress";
            Diagnostic::warning(message).at_line(&self.path, line).help(help)
        };
        let mut problems: Vec<_> =
            self.damaged.iter().map(|&line| warning("skipped a damaged line of the journal", line)).collect();
        if self.more_damaged > 0
            && let Some(last) = problems.last_mut()
        {
            last.message += &format!(", and {} more after it", self.more_damaged);
        }
        if writer_gone && self.refusal.is_none() && self.offset < self.length {
            problems.push(warning("skipped the journal's last line, which is torn", self.lines + 1));
        }
        problems.extend(self.refusal.clone());
        problems
    }
}

/// Whether a journal's last event is the end of its run, judged from its last bytes alone.
pub fn has_ended(path: &std::path::Path) -> bool {
    let mut end = Vec::new();
    let read = File::open(path).and_then(|mut file| {
        file.seek(SeekFrom::Start(file.metadata()?.len().saturating_sub(4096)))?;
        file.read_to_end(&mut end)
    });
    // Inside a JSON string these quotes would be escaped.
    read.is_ok() && memchr::memmem::find(&end, br#""type":"run_finished""#).is_some()
}
