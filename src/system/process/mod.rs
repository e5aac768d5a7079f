//! Running other programs so that nothing they start outlives them, or us.
//!
//! Every command runs under a guard: a small process that is its parent, adopts its orphans, and
//! holds a socket from ralph as a lifeline. Guards are forked from one fork server and are reused.

mod forge_login;
mod fork_server;
mod guard;
mod listening;
mod peer;
mod pool;
mod program;
mod secrets;
mod signals;
mod spec;
mod start;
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
use std::path::Path;
use std::process::{Command, Stdio};

use nix::unistd::setsid;
use tokio_util::sync::CancellationToken;

use crate::model::tail::Tail;
use crate::system::fs::check_room;

pub use forge_login::{forge_login, withhold_forge_login};
pub use fork_server::serve_if_guard;
pub use listening::Port;
pub use peer::Peer;
pub use pool::{most_commands, probe};
pub use program::{own_program, which};
pub use secrets::{MaskedStream, Secrets, mask};
pub use spec::{Exit, Next, Spec, Stream};
pub use supervise::{converse, interactive, run};
pub use table::{is_alive, me, pid_exists};
pub use terminal::has_terminal;

#[derive(Debug)]
pub struct Captured {
    pub exit: Exit,
    /// The end of both streams, with secrets masked.
    pub output: String,
}

/// A command that fails on a full disk gives the disk's error, as its failure says nothing of its work.
pub async fn capture(spec: Spec, cancel: &CancellationToken, keep_bytes: usize) -> io::Result<Captured> {
    capture_watching(spec, cancel, keep_bytes, |_| {}).await
}

/// [`capture`], while `watch` sees the output as it comes, with secrets masked.
pub async fn capture_watching(
    spec: Spec,
    cancel: &CancellationToken,
    keep_bytes: usize,
    mut watch: impl FnMut(&[u8]) + Send,
) -> io::Result<Captured> {
    let secrets = Secrets::with(&spec.env);
    let mut streams = [secrets.stream(), secrets.stream()];
    let mut tail = Tail::new(keep_bytes);
    let cwd = spec.cwd.clone();
    let exit = run(spec, cancel, |stream, bytes| {
        let masked = streams[stream as usize].push(bytes);
        watch(&masked);
        tail.push(&masked);
        Next::Continue
    })
    .await?;
    for stream in &mut streams {
        tail.push(&stream.finish());
    }
    let output = tail.text();
    if matches!(exit, Exit::Code(1..) | Exit::Signal(_)) {
        check_room(&cwd, &output)?;
    }
    Ok(Captured { exit, output })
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
