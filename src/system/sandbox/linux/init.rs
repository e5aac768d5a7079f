//! The two processes between the guard and a strict command.
//!
//! A process cannot enter the process namespace that it makes, so the guard's child stays outside
//! and ends as the command did. Its child is process 1 inside, and its grandchild the command.

use std::io::{self, PipeReader, PipeWriter, Read, Write};
use std::os::fd::{AsRawFd, RawFd};

use nix::libc;
use nix::sys::prctl::set_dumpable;
use nix::sys::signal::{SigSet, Signal};
use nix::sys::wait::waitpid;
use nix::unistd::{ForkResult, Pid, fork};

pub struct Init {
    /// For the command's wait status, since process 1 cannot die of a signal of its own.
    status: PipeWriter,
}

/// Returns in process 1.
pub fn become_init() -> io::Result<Init> {
    let (reader, writer) = io::pipe()?;
    // A signal to the whole group is meant for the command, which may need time to end.
    SigSet::all().thread_block()?;
    // SAFETY: this process has one thread.
    match unsafe { fork() }? {
        ForkResult::Child => Ok(Init { status: writer }),
        ForkResult::Parent { child } => end_like_the_command(child, reader),
    }
}

impl Init {
    /// Returns in process 2.
    pub fn become_command(mut self) -> io::Result<()> {
        // Process 1 has ralph's whole environment in its memory.
        set_dumpable(false)?;
        // SAFETY: this process has one thread.
        let ForkResult::Parent { child } = (unsafe { fork() })? else {
            return Ok(SigSet::empty().thread_set_mask()?);
        };
        close_all_but(self.status.as_raw_fd());
        let _ = self.status.write_all(&wait_for(child).to_ne_bytes());
        // The kernel now kills whatever else is in the namespace.
        exit(0)
    }
}

fn wait_for(command: Pid) -> libc::c_int {
    let awaited = SigSet::from_iter([Signal::SIGCHLD, Signal::SIGINT]);
    loop {
        // As under a guard, `kill -INT $PPID` ends the command.
        if awaited.wait() == Ok(Signal::SIGINT) {
            return libc::SIGINT;
        }
        let mut status = 0;
        // SAFETY: `status` outlives the call.
        while let pid @ 1.. = unsafe { libc::waitpid(-1, &mut status, libc::WNOHANG) } {
            if pid == command.as_raw() {
                return status;
            }
        }
    }
}

fn end_like_the_command(init: Pid, mut status: PipeReader) -> ! {
    close_all_but(status.as_raw_fd());
    let _ = waitpid(init, None);
    let mut bytes = [0; 4];
    let status = status.read_exact(&mut bytes).map_or(libc::SIGKILL, |()| libc::c_int::from_ne_bytes(bytes));
    if libc::WIFSIGNALED(status) {
        let _ = set_dumpable(false);
        // SAFETY: neither call touches memory.
        unsafe {
            libc::signal(libc::WTERMSIG(status), libc::SIG_DFL);
            libc::raise(libc::WTERMSIG(status));
        }
        let _ = SigSet::empty().thread_set_mask();
    }
    exit(libc::WEXITSTATUS(status))
}

/// The guard takes the closing of one of these to mean that the command has started.
fn close_all_but(kept: RawFd) {
    // SAFETY: the process exits without using or dropping any of them.
    unsafe {
        libc::syscall(libc::SYS_close_range, 0, kept - 1, 0);
        libc::syscall(libc::SYS_close_range, kept + 1, u32::MAX, 0);
    }
}

fn exit(code: libc::c_int) -> ! {
    // SAFETY: nothing that was inherited from the guard may be flushed or dropped.
    unsafe { libc::_exit(code) }
}
