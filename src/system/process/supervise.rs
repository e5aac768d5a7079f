//! Feeds a guarded command, reads its output, and decides when it has had long enough.

use std::io;
use std::os::fd::AsRawFd;
use std::pin::pin;
use std::time::Duration;

use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::unix::pipe::{Receiver, Sender};
use tokio::sync::mpsc;
use tokio::time::sleep;
use tokio_util::sync::CancellationToken;

use super::pool::Guard;
use super::spec::{Exit, Next, Spec, Stream};
use super::wire::Ending;
use crate::model::hosts;

const LINGER: Duration = Duration::from_secs(5);
const CHUNK: usize = 32 * 1024;
/// More than a pipe holds.
const LAST_CHUNKS: usize = 64;

/// When this returns, or its future is dropped, nothing that the command started is left.
/// An error means that it could not be started.
pub async fn run(
    spec: Spec,
    cancel: &CancellationToken,
    on_output: impl FnMut(Stream, &[u8]) -> Next + Send,
) -> io::Result<Exit> {
    let (_, no_more_input) = mpsc::channel(1);
    converse(spec, no_more_input, cancel, on_output).await
}

/// [`run`], with an input that stays open for as long as `more_input` has a sender.
pub async fn converse(
    spec: Spec,
    mut more_input: mpsc::Receiver<Vec<u8>>,
    cancel: &CancellationToken,
    mut on_output: impl FnMut(Stream, &[u8]) -> Next + Send,
) -> io::Result<Exit> {
    if cancel.is_cancelled() {
        return Ok(Exit::Cancelled);
    }
    let (stdin, stdout, stderr) = (io::pipe()?, io::pipe()?, io::pipe()?);
    let theirs = [stdin.0.as_raw_fd(), stdout.1.as_raw_fd(), stderr.1.as_raw_fd()];
    let mut guard = Guard::start(&spec, theirs, false)?;
    drop((stdin.0, stdout.1, stderr.1));
    let mut input = Sender::from_owned_fd(stdin.1.into())?;
    let (mut stdout, mut stderr) = (Output::new(stdout.0)?, Output::new(stderr.0)?);

    let mut feed = pin!(async move {
        input.write_all(&spec.stdin).await?;
        while let Some(bytes) = more_input.recv().await {
            input.write_all(&bytes).await?;
        }
        io::Result::Ok(())
    });
    let mut deadline = pin!(sleep(spec.timeout));
    let mut last_call = pin!(sleep(LINGER));
    let mut silence = pin!(sleep(spec.idle.unwrap_or(Duration::MAX)));
    let (mut is_fed, mut is_lingering) = (false, false);
    let mut stopped_as = None;
    let report = loop {
        let is_running = stopped_as.is_none();
        // In this order a flood cannot put off a deadline, and a ralph that was suspended
        // finds the result and the output before it finds that time has passed.
        let reason = tokio::select! {
            biased;
            report = guard.report() => break report,
            () = cancel.cancelled(), if is_running => Exit::Cancelled,
            () = &mut deadline, if is_running => Exit::TimedOut,
            () = &mut last_call, if is_running && is_lingering => Exit::Ended,
            _ = &mut feed, if !is_fed => {
                is_fed = true;
                continue;
            }
            (stream, bytes) = either(&mut stdout, &mut stderr) => {
                if let Some(idle) = spec.idle {
                    silence.set(sleep(idle));
                }
                match on_output(stream, bytes) {
                    Next::End if is_running => Exit::Ended,
                    next => {
                        if !is_lingering {
                            last_call.set(sleep(LINGER));
                        }
                        is_lingering = next == Next::Linger;
                        continue;
                    }
                }
            }
            () = &mut silence, if is_running && !is_lingering && spec.idle.is_some() => Exit::Idle,
        };
        stopped_as = Some(reason);
        guard.stop();
    };
    stdout.drain(|bytes| on_output(Stream::Stdout, bytes));
    stderr.drain(|bytes| on_output(Stream::Stderr, bytes));
    let refused = guard.refused_hosts();
    if !refused.is_empty() {
        // Most programs say only that the proxy turned them away.
        on_output(Stream::Stderr, format!("\n{}\n", hosts::refusal(&refused)).as_bytes());
    }
    exit(report, stopped_as)
}

/// Gives the command our terminal and the foreground, and restores both afterwards.
/// `stdin` and `idle` do not apply.
pub async fn interactive(spec: Spec, cancel: &CancellationToken) -> io::Result<Exit> {
    let mut guard = Guard::start(&spec, [0, 1, 2], true)?;
    let reason = tokio::select! {
        biased;
        report = guard.report() => return exit(report, None),
        () = cancel.cancelled() => Exit::Cancelled,
        () = sleep(spec.timeout) => Exit::TimedOut,
    };
    guard.stop();
    exit(guard.report().await, Some(reason))
}

fn exit(report: io::Result<Ending>, stopped_as: Option<Exit>) -> io::Result<Exit> {
    match report? {
        Ending::NotStarted(errno) => Err(io::Error::from_raw_os_error(errno)),
        Ending::Code(code) => Ok(Exit::Code(code)),
        Ending::Signal(signal) => Ok(Exit::Signal(signal)),
        Ending::Stopped => Ok(stopped_as.unwrap_or(Exit::Cancelled)),
    }
}

struct Output {
    pipe: Option<Receiver>,
    chunk: Vec<u8>,
}

impl Output {
    fn new(pipe: io::PipeReader) -> io::Result<Self> {
        Ok(Self { pipe: Some(Receiver::from_owned_fd(pipe.into())?), chunk: Vec::with_capacity(CHUNK) })
    }

    /// Cancel-safe, and pending for ever once the pipe has ended.
    async fn read(&mut self) -> &[u8] {
        self.chunk.clear();
        if let Some(pipe) = &mut self.pipe
            && let Ok(1..) = pipe.read_buf(&mut self.chunk).await
        {
            return &self.chunk;
        }
        self.pipe = None;
        std::future::pending().await
    }

    /// Reads what is there without waiting for the end, in case a stranger holds the pipe open.
    fn drain(mut self, mut on_bytes: impl FnMut(&[u8]) -> Next) {
        let Some(pipe) = self.pipe else { return };
        self.chunk.resize(CHUNK, 0);
        for _ in 0..LAST_CHUNKS {
            let Ok(count @ 1..) = nix::unistd::read(&pipe, &mut self.chunk) else { return };
            on_bytes(&self.chunk[..count]);
        }
    }
}

async fn either<'a>(stdout: &'a mut Output, stderr: &'a mut Output) -> (Stream, &'a [u8]) {
    tokio::select! {
        bytes = stdout.read() => (Stream::Stdout, bytes),
        bytes = stderr.read() => (Stream::Stderr, bytes),
    }
}
