//! Lets the single-threaded fork server and guards wait for a signal and a socket at once.

use std::io::{self, PipeReader, PipeWriter, Read};
use std::os::fd::{AsFd, AsRawFd};
use std::os::unix::net::UnixStream;
use std::sync::atomic::{AtomicI32, Ordering};
use std::time::Duration;

use nix::errno::Errno;
use nix::fcntl::{FcntlArg, OFlag, fcntl};
use nix::libc;
use nix::poll::{PollFd, PollFlags, PollTimeout, poll};
use nix::sys::signal::{SaFlags, SigAction, SigHandler, SigSet, Signal, sigaction};

/// Each of these would otherwise kill a guard and set its children free.
const ENDING: [Signal; 7] = [
    Signal::SIGINT,
    Signal::SIGTERM,
    Signal::SIGHUP,
    Signal::SIGQUIT,
    Signal::SIGUSR1,
    Signal::SIGUSR2,
    Signal::SIGALRM,
];

static WRITE_END: AtomicI32 = AtomicI32::new(-1);

extern "C" fn note(signal: libc::c_int) {
    let (byte, errno) = (signal as u8, Errno::last_raw());
    // SAFETY: write is async-signal-safe, and the byte outlives the call.
    unsafe { libc::write(WRITE_END.load(Ordering::Relaxed), (&raw const byte).cast(), 1) };
    Errno::set_raw(errno);
}

pub struct Signals {
    pipe: (PipeReader, PipeWriter),
}

impl Signals {
    /// Leaves no signal ignored or blocked, since children would inherit that. Handlers they do not.
    pub fn catch() -> io::Result<Self> {
        let pipe = io::pipe()?;
        for end in [pipe.0.as_fd(), pipe.1.as_fd()] {
            fcntl(end, FcntlArg::F_SETFL(OFlag::O_NONBLOCK))?;
        }
        WRITE_END.store(pipe.1.as_raw_fd(), Ordering::Relaxed);
        for signal in Signal::iterator().filter(|each| !matches!(each, Signal::SIGKILL | Signal::SIGSTOP)) {
            let caught = ENDING.contains(&signal) || matches!(signal, Signal::SIGCHLD | Signal::SIGPIPE);
            let handler = if caught { SigHandler::Handler(note) } else { SigHandler::SigDfl };
            // SAFETY: the handler only writes to a pipe.
            unsafe { sigaction(signal, &SigAction::new(handler, SaFlags::SA_RESTART, SigSet::empty())) }?;
        }
        SigSet::empty().thread_set_mask()?;
        Ok(Self { pipe })
    }

    /// Sleeps until a signal comes. Returns whether it was `socket` that woke us instead.
    pub fn wait(&self, socket: Option<&UnixStream>, at_most: Option<Duration>) -> bool {
        let watched = [self.pipe.0.as_fd()].into_iter().chain(socket.map(AsFd::as_fd));
        let mut watched: Vec<_> = watched.map(|file| PollFd::new(file, PollFlags::POLLIN)).collect();
        let timeout = at_most.and_then(|time| time.try_into().ok()).unwrap_or(PollTimeout::NONE);
        poll(&mut watched, timeout).is_ok() && watched.get(1).is_some_and(|file| file.any() == Some(true))
    }

    /// Forgets the signals so far, and returns the first that asked this process to end.
    pub fn take(&self) -> Option<Signal> {
        let (mut noted, mut first) = ([0; 64], None);
        while let Ok(count @ 1..) = (&self.pipe.0).read(&mut noted) {
            let ending = |&byte: &u8| ENDING.into_iter().find(|&signal| signal as u8 == byte);
            first = first.or(noted[..count].iter().find_map(ending));
        }
        first
    }
}

impl Drop for Signals {
    /// The handlers stay. One that wrote to the closing pipe would raise SIGPIPE, and so itself, for ever.
    fn drop(&mut self) {
        WRITE_END.store(-1, Ordering::Relaxed);
    }
}

#[cfg(test)]
mod tests {
    use nix::sys::wait::{WaitStatus, waitpid};
    use nix::unistd::{ForkResult, fork};

    use super::*;

    #[test]
    fn no_handler_writes_once_the_pipe_is_gone() {
        // SAFETY: the child makes only async-signal-safe calls. Its handlers must not be this process's.
        let ForkResult::Parent { child } = unsafe { fork() }.unwrap() else {
            let was_dropped = Signals::catch().map(drop).is_ok();
            let is_quiet = was_dropped && WRITE_END.load(Ordering::Relaxed) == -1;
            unsafe { libc::_exit(i32::from(!is_quiet)) }
        };
        assert_eq!(waitpid(child, None), Ok(WaitStatus::Exited(child, 0)));
    }
}
