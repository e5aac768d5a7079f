//! Running other programs so that nothing they start outlives them, or us.
//!
//! Every command runs under a guard: a small process that is its parent, adopts its orphans, and
//! holds a socket from ralph as a lifeline. Guards are forked from one fork server and are reused.

mod fork_server;
mod guard;
mod peer;
mod pool;
mod secrets;
mod signals;
mod supervise;
mod sweep;
mod table;
mod terminal;
#[cfg(test)]
mod tests;
mod wire;

use std::fs::File;
use std::io;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Duration;

use nix::unistd::{AccessFlags, access, setsid};
use tokio_util::sync::CancellationToken;

use crate::model::tail::Tail;

pub use fork_server::serve_if_guard;
pub use peer::Peer;
pub use secrets::{MaskedStream, Secrets, mask};
pub use supervise::{interactive, run};
pub use table::{is_alive, me, pid_exists};
pub use terminal::has_terminal;

#[derive(Clone, Debug)]
pub struct Spec {
    pub argv: Vec<String>,
    pub cwd: PathBuf,
    /// Added to our own environment.
    pub env: Vec<(String, String)>,
    /// The child's whole input; it need not read it.
    pub stdin: Vec<u8>,
    pub timeout: Duration,
    /// The longest silence on both output streams.
    pub idle: Option<Duration>,
}

impl Spec {
    pub fn shell(line: &str, cwd: &Path, timeout: Duration) -> Self {
        let argv = vec!["sh".into(), "-c".into(), line.into()];
        Self { argv, cwd: cwd.into(), env: Vec::new(), stdin: Vec::new(), timeout, idle: None }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stream {
    Stdout,
    Stderr,
}

/// What a reader of the output wants to happen to the process.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Next {
    Continue,
    /// It has said its last word: end it in five seconds, unless `Continue` follows.
    Linger,
    End,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Exit {
    Code(i32),
    /// It died of this signal, or sent it to its parent.
    Signal(i32),
    TimedOut,
    Idle,
    Cancelled,
    /// On [`Next::Linger`] or [`Next::End`].
    Ended,
}

#[derive(Debug)]
pub struct Captured {
    pub exit: Exit,
    /// The end of both streams, with secrets masked.
    pub output: String,
}

pub async fn capture(spec: Spec, cancel: &CancellationToken, keep_bytes: usize) -> io::Result<Captured> {
    let secrets = Secrets::with(&spec.env);
    let mut streams = [secrets.stream(), secrets.stream()];
    let mut tail = Tail::new(keep_bytes);
    let exit = run(spec, cancel, |stream, bytes| {
        tail.push(&streams[stream as usize].push(bytes));
        Next::Continue
    })
    .await?;
    for stream in &mut streams {
        tail.push(&stream.finish());
    }
    Ok(Captured { exit, output: tail.text() })
}

/// The executable that `name` means for a command run in `cwd`.
pub fn which(name: &str, cwd: &Path) -> Option<PathBuf> {
    let runs = |path: &PathBuf| path.is_file() && access(path, AccessFlags::X_OK).is_ok();
    if name.contains('/') {
        return Some(cwd.join(name)).filter(runs);
    }
    std::env::split_paths(&std::env::var_os("PATH")?).map(|folder| cwd.join(folder).join(name)).find(runs)
}

/// This program. On Linux the path still works after an upgrade has replaced the file.
pub fn own_program() -> PathBuf {
    let installed = std::env::current_exe().ok().filter(|path| path.exists());
    installed.unwrap_or_else(|| format!("/proc/{}/exe", std::process::id()).into())
}

/// Starts a program in a session of its own, so that it outlives us and our terminal.
pub fn detach(argv: &[String], cwd: &Path, log: &Path) -> io::Result<u32> {
    let (program, args) = argv.split_first().ok_or(io::ErrorKind::InvalidInput)?;
    let log = File::options().create(true).append(true).open(log)?;
    let mut command = Command::new(program);
    command.args(args).current_dir(cwd).stdin(Stdio::null()).stdout(log.try_clone()?).stderr(log);
    // SAFETY: setsid is async-signal-safe.
    unsafe { command.pre_exec(|| Ok(setsid().map(drop)?)) };
    let mut child = command.spawn()?;
    let pid = child.id();
    // A long-lived caller, such as the dashboard, would otherwise collect zombies.
    std::thread::spawn(move || child.wait());
    Ok(pid)
}
