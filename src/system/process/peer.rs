//! A guarded program that we talk with over its standard input and output.

use std::fs::File;
use std::io::{self, Read, Seek};
use std::os::fd::AsRawFd;

use tokio::net::unix::pipe::{Receiver, Sender};

use super::pool::Guard;
use super::spec::Spec;
use super::wire::Ending;

const LAST_WORDS_BYTES: u64 = 2000;

/// Dropping it ends the program and all that it started.
pub struct Peer {
    guard: Guard,
    stderr: File,
}

impl Peer {
    /// The spec's input and timeouts are not used.
    pub async fn start(spec: &Spec) -> io::Result<(Self, Receiver, Sender)> {
        let (stdin, stdout, stderr) = (io::pipe()?, io::pipe()?, tempfile::tempfile()?);
        let theirs = [stdin.0.as_raw_fd(), stdout.1.as_raw_fd(), stderr.as_raw_fd()];
        let mut peer = Self { guard: Guard::start(spec, theirs, false)?, stderr };
        peer.guard.confined().await?;
        Ok((peer, Receiver::from_owned_fd(stdout.0.into())?, Sender::from_owned_fd(stdin.1.into())?))
    }

    /// Gives the end of its standard error, or why it never started.
    pub async fn end(mut self) -> String {
        self.guard.stop();
        if let Ok(Ending::NotStarted(errno)) = self.guard.report().await {
            return io::Error::from_raw_os_error(errno).to_string();
        }
        let length = self.stderr.metadata().map_or(0, |found| found.len());
        let mut bytes = Vec::new();
        let from = io::SeekFrom::Start(length.saturating_sub(LAST_WORDS_BYTES));
        let _ = self.stderr.seek(from).and_then(|_| self.stderr.read_to_end(&mut bytes));
        String::from_utf8_lossy(&bytes).into_owned()
    }
}
