//! Lends ralph's terminal to an interactive child.

use std::io::{self, IsTerminal};
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};

use nix::sys::signal::{SigSet, Signal, killpg};
use nix::sys::termios::{SetArg, Termios, tcgetattr, tcsetattr};
use nix::unistd::{Pid, getpgrp, tcgetpgrp, tcsetpgrp};

pub struct Terminal {
    file: OwnedFd,
    modes: Termios,
    foreground: Pid,
}

/// Whether standard input and output are a terminal, and we are its foreground job: one in the
/// background would be stopped by its first read.
pub fn has_terminal() -> bool {
    io::stdout().is_terminal() && tcgetpgrp(io::stdin()) == Ok(getpgrp())
}

impl Terminal {
    pub fn borrow(file: &OwnedFd) -> io::Result<Self> {
        Ok(Self { file: file.try_clone()?, modes: tcgetattr(file)?, foreground: tcgetpgrp(file)? })
    }

    /// Called by the child before it executes, or its first read would stop it.
    pub fn take_foreground() -> io::Result<()> {
        // SAFETY: standard input is open for the whole of the call.
        let stdin = unsafe { BorrowedFd::borrow_raw(0) };
        Ok(from_background(|| tcsetpgrp(stdin, getpgrp()))?)
    }

    /// Does nothing if the user's shell has the terminal already, as it does once ralph is killed.
    pub fn give_back(&self, child: Pid) {
        let file = self.file.as_fd();
        if tcgetpgrp(file).is_ok_and(|holder| holder == child || killpg(holder, None).is_err()) {
            let _ = from_background(|| {
                tcsetattr(file, SetArg::TCSANOW, &self.modes)?;
                tcsetpgrp(file, self.foreground)
            });
        }
    }
}

/// A background process is stopped for changing the terminal, unless it blocks the signal.
fn from_background(change: impl FnOnce() -> nix::Result<()>) -> nix::Result<()> {
    let stop = SigSet::from(Signal::SIGTTOU);
    stop.thread_block()?;
    change().and(stop.thread_unblock())
}
