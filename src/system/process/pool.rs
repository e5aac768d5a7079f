//! Ralph's side of the guards: starts the fork server, and keeps idle guards for the next command.

use std::io::{self, Read, Write};
use std::net::Shutdown;
use std::os::fd::{AsRawFd, OwnedFd, RawFd};
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Stdio};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use nix::sys::resource::{Resource, getrlimit, setrlimit};
use nix::sys::socket::{MsgFlags, recv};
use tokio::io::Interest;
use tokio::io::unix::AsyncFd;

use super::fork_server;
use super::program::own_program;
use super::wire::{self, GuardMessage, NewGuard, Start};
use crate::model::diagnostic::Diagnostic;
use crate::system::fs::most_open_files;

/// These open the server that hands out jobs, so no agent or gate inherits them.
const WITHHELD: [&str; 2] = ["RALPH_REMOTE_PASSWORD", "RALPH_REMOTE_TOKEN"];

/// Git sets these for a hook or an alias. They would send an agent's commits to the user's branch.
const OTHER_CHECKOUT: [&str; 3] = ["GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE"];

static IDLE: Mutex<Vec<UnixStream>> = Mutex::new(Vec::new());
static FORK_SERVER: Mutex<Option<(UnixStream, Child)>> = Mutex::new(None);

/// A guard at work. Dropping it ends the command.
pub struct Guard {
    socket: AsyncFd<UnixStream>,
    is_reusable: bool,
    has_reported: bool,
}

impl Guard {
    pub fn start(start: &Start, files: [RawFd; 3], interactive: bool) -> io::Result<Self> {
        // An idle guard may have been killed since it was last used.
        let mut idle = std::iter::from_fn(|| if interactive { None } else { locked(&IDLE).pop() });
        let socket = match idle.find(|socket| wire::send(socket, start, &files).is_ok()) {
            Some(socket) => socket,
            None => {
                let socket = new_guard(interactive)?;
                wire::send(&socket, start, &files)?;
                socket
            }
        };
        // SAFETY: the stream owns its descriptor, and is never replaced while it is registered.
        let socket = unsafe { AsyncFd::register_with_interest(socket, Interest::READABLE) }?;
        Ok(Self { socket, is_reusable: !interactive, has_reported: false })
    }

    pub fn stop(&mut self) {
        // If the command ends first, the guard would read this as the start of the next one.
        self.is_reusable = false;
        let _ = self.socket.get_ref().write(&wire::STOP);
    }

    /// Cancel-safe. The socket blocks, but a report is one small write, so it is whole once readable.
    pub async fn report(&mut self) -> GuardMessage {
        let peek = |socket: &UnixStream| {
            Ok(recv(socket.as_raw_fd(), &mut [0], MsgFlags::MSG_PEEK | MsgFlags::MSG_DONTWAIT)?)
        };
        // A broken socket is found again just below.
        let _ = self.socket.async_io(Interest::READABLE, peek).await;
        self.has_reported = true;
        wire::receive(self.socket.get_ref()).map(|(report, _)| report).unwrap_or_else(|_| {
            self.is_reusable = false;
            GuardMessage::Signal(nix::libc::SIGKILL)
        })
    }
}

impl Drop for Guard {
    fn drop(&mut self) {
        let mut socket = self.socket.get_ref();
        if !self.has_reported {
            // The caller may use the command's files next, so wait out the guard's short grace.
            let _ = socket.set_read_timeout(Some(Duration::from_secs(5)));
            let _ = socket.shutdown(Shutdown::Write);
            let _ = socket.read_exact(&mut [0]);
        } else if self.is_reusable {
            locked(&IDLE).extend(socket.try_clone());
        }
    }
}

fn new_guard(interactive: bool) -> io::Result<UnixStream> {
    let (ours, theirs) = UnixStream::pair()?;
    let ask =
        |fork_server: &UnixStream| wire::send(fork_server, &NewGuard { interactive }, &[theirs.as_raw_fd()]);
    let mut fork_server = locked(&FORK_SERVER);
    if fork_server.as_ref().is_none_or(|(socket, _)| ask(socket).is_err()) {
        if let Some((_, mut dead)) = fork_server.take() {
            let _ = dead.try_wait();
        }
        ask(&fork_server.insert(start_fork_server()?).0)?;
    }
    Ok(ours)
}

fn start_fork_server() -> io::Result<(UnixStream, Child)> {
    let (ours, theirs) = UnixStream::pair()?;
    let mut command = Command::new(own_program());
    command.arg(fork_server::ARGUMENT).current_dir("/");
    for name in WITHHELD.into_iter().chain(OTHER_CHECKOUT) {
        command.env_remove(name);
    }
    command.stdin(OwnedFd::from(theirs)).stdout(Stdio::null()).stderr(Stdio::null());
    // In a group of its own, neither Ctrl-C nor a kill of ralph's whole group reaches it.
    let child = command.process_group(0).spawn();
    let child =
        child.map_err(|error| io::Error::other(Diagnostic::caused("cannot start ralph's guard", error)))?;
    raise_file_limit();
    Ok((ours, child))
}

/// Each running command costs us five open files. The fork server has already inherited the user's limit.
fn raise_file_limit() {
    /// The most that macOS grants.
    const WANTED: nix::libc::rlim_t = 10_240;
    if let Ok((soft, hard)) = getrlimit(Resource::RLIMIT_NOFILE) {
        let _ = setrlimit(Resource::RLIMIT_NOFILE, soft.max(hard.min(WANTED)), hard);
    }
}

/// How many commands can run side by side within the limit on open files, each with its log, its
/// locks and the git commands around it. Never less than one.
pub fn most_commands() -> usize {
    const FOR_THE_RUN: usize = 36;
    const FOR_EACH: usize = 12;
    (most_open_files().saturating_sub(FOR_THE_RUN) / FOR_EACH).max(1)
}

fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
