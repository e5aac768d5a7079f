//! Ralph's side of the guards: starts the fork server, and keeps idle guards for the next command.

use std::fs::File;
use std::io::{self, Read, Write};
use std::net::Shutdown;
use std::os::fd::{AsRawFd, OwnedFd, RawFd};
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use nix::sys::resource::{Resource, getrlimit, setrlimit};
use nix::sys::socket::{MsgFlags, recv};
use tokio::io::Interest;
use tokio::io::unix::AsyncFd;

use super::fork_server;
use super::listening::Port;
use super::program::own_program;
use super::spec::Spec;
use super::start::start;
use super::wire::{self, Ending, GuardMessage, NewGuard};
use crate::model::diagnostic::Diagnostic;
use crate::system::fs::most_open_files;
use crate::system::sandbox::Confinement;
use crate::system::sandbox::proxy::Proxy;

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
    sandbox: Confinement,
    proxy: Option<Proxy>,
    /// Why the sandbox could not be made.
    refusal: Option<String>,
    on_listen: Option<fn(Port)>,
}

impl Guard {
    pub fn start(spec: &Spec, files: [RawFd; 3], interactive: bool) -> io::Result<Self> {
        let start = &start(spec)?;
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
        Ok(Self {
            socket,
            is_reusable: !interactive,
            has_reported: false,
            sandbox: spec.sandbox.clone(),
            proxy: None,
            refusal: None,
            on_listen: spec.on_listen,
        })
    }

    pub fn stop(&mut self) {
        // If the command ends first, the guard would read this as the start of the next one.
        self.is_reusable = false;
        let _ = self.socket.get_ref().write(&wire::STOP);
    }

    /// Waits until a strict command has its network, for a caller that is not about to await [`Self::report`].
    pub async fn confined(&mut self) -> io::Result<()> {
        if self.sandbox.strict.is_none() {
            return Ok(());
        }
        match self.next_message().await {
            (GuardMessage::Confined, listeners) => {
                self.serve(listeners);
                Ok(())
            }
            (GuardMessage::NotConfined(step), _) => Err(not_confined(&step)),
            _ => Err(io::Error::other("it could not be started")),
        }
    }

    fn serve(&mut self, listeners: Vec<OwnedFd>) {
        self.proxy = self.sandbox.strict.as_ref().map(|strict| Proxy::serve(listeners, &strict.hosts));
    }

    /// Serves the command until it has ended. An error means that it never started. Cancel-safe.
    pub async fn report(&mut self) -> io::Result<Ending> {
        loop {
            let (message, files) = self.next_message().await;
            match message {
                GuardMessage::Confined => self.serve(files),
                GuardMessage::NotConfined(step) => self.refusal = Some(step),
                GuardMessage::Listening(port) => {
                    if let Some(tell) = self.on_listen {
                        tell(port);
                    }
                }
                GuardMessage::Ended(ending) => {
                    self.has_reported = true;
                    self.refused_hosts().into_iter().for_each(|host| self.sandbox.note_refused(host));
                    return match self.refusal.take() {
                        Some(step) => Err(not_confined(&step)),
                        None => Ok(ending),
                    };
                }
            }
        }
    }

    pub fn refused_hosts(&self) -> Vec<String> {
        self.proxy.as_ref().map(Proxy::refused).unwrap_or_default()
    }

    /// The socket blocks, but a message is one small write, so it is whole once readable.
    async fn next_message(&mut self) -> (GuardMessage, Vec<OwnedFd>) {
        let peek = |socket: &UnixStream| {
            Ok(recv(socket.as_raw_fd(), &mut [0], MsgFlags::MSG_PEEK | MsgFlags::MSG_DONTWAIT)?)
        };
        // A broken socket is found again just below.
        let _ = self.socket.async_io(Interest::READABLE, peek).await;
        wire::receive(self.socket.get_ref()).unwrap_or_else(|_| {
            self.is_reusable = false;
            (GuardMessage::Ended(Ending::Signal(nix::libc::SIGKILL)), Vec::new())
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
            let _ = socket.read_to_end(&mut Vec::new());
        } else if self.is_reusable {
            locked(&IDLE).extend(socket.try_clone());
        }
    }
}

fn not_confined(step: &str) -> io::Error {
    io::Error::other(format!("the sandbox {step}"))
}

/// Starts a shell that does nothing under `confinement`. An error says what stands in the way.
pub fn probe(confinement: &Confinement, cwd: &Path) -> io::Result<()> {
    let spec = Spec { sandbox: confinement.clone(), ..Spec::shell(":", cwd, Duration::MAX) };
    let (socket, null) = (new_guard(false)?, File::options().read(true).write(true).open("/dev/null")?);
    wire::send(&socket, &start(&spec)?, &[null.as_raw_fd(); 3])?;
    loop {
        match wire::receive(&socket)?.0 {
            GuardMessage::Confined | GuardMessage::Listening(_) => {}
            GuardMessage::NotConfined(step) => return Err(not_confined(&step)),
            GuardMessage::Ended(Ending::NotStarted(errno)) => {
                return Err(io::Error::from_raw_os_error(errno));
            }
            GuardMessage::Ended(Ending::Code(0)) => break,
            GuardMessage::Ended(_) => return Err(io::Error::other("a shell does not run in it")),
        }
    }
    locked(&IDLE).push(socket);
    Ok(())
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
