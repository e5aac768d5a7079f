//! The small process that guards are forked from, so that they start at once and share its memory.

use std::io;
use std::os::fd::AsFd;
use std::os::unix::net::UnixStream;

use nix::sys::signal::{Signal, kill};
use nix::sys::wait::{WaitPidFlag, WaitStatus, waitpid};
use nix::unistd::{ForkResult, Pid, dup2_stdin, fork};

use super::guard;
use super::signals::Signals;
use super::sweep::adopt_orphans;
use super::table::descendants;
use super::wire::{self, Ending, GuardMessage, NewGuard};

pub(super) const ARGUMENT: &str = "__guard";

/// Never returns if this process was started as the fork server. Call it before any thread starts.
pub fn serve_if_guard() {
    if std::env::args_os().nth(1).is_some_and(|argument| argument == ARGUMENT) {
        // The only way out is the end of the socket, and nobody is left to tell.
        let _ = serve();
        std::process::exit(0);
    }
}

/// A test binary's `main` is not ours, so there the fork server starts before it.
#[cfg(test)]
#[used]
#[cfg_attr(target_os = "linux", unsafe(link_section = ".init_array"))]
#[cfg_attr(target_os = "macos", unsafe(link_section = "__DATA,__mod_init_func"))]
static BEFORE_TESTS: extern "C" fn() = {
    extern "C" fn hook() {
        serve_if_guard();
    }
    hook
};

fn serve() -> io::Result<()> {
    let ralph = UnixStream::from(io::stdin().as_fd().try_clone_to_owned()?);
    dup2_stdin(std::fs::File::open("/dev/null")?)?;
    // `killall -9 ralph` then spares the guards, which have the cleaning up to do.
    #[cfg(target_os = "linux")]
    let _ = nix::sys::prctl::set_name(c"ralph-guard");
    adopt_orphans();
    let signals = Signals::catch()?;
    let mut guards = Vec::new();
    loop {
        let is_asked = signals.wait(Some(&ralph), None);
        signals.take();
        reap(&mut guards);
        if !is_asked {
            continue;
        }
        let (NewGuard { interactive }, mut files) = wire::receive(&ralph)?;
        let Some(socket) = files.pop().map(UnixStream::from) else { continue };
        // SAFETY: this process has one thread.
        match unsafe { fork() } {
            Ok(ForkResult::Child) => {
                drop(ralph);
                return guard::serve(&socket, interactive);
            }
            Ok(ForkResult::Parent { child }) => guards.push(child),
            Err(errno) => {
                let _ = wire::send(&socket, &GuardMessage::Ended(Ending::NotStarted(errno as i32)), &[]);
            }
        }
    }
}

/// A guard that is killed leaves its children to us.
fn reap(guards: &mut Vec<Pid>) {
    let mut has_orphans = false;
    while let Ok(status) = waitpid(None, Some(WaitPidFlag::WNOHANG))
        && let Some(pid) = status.pid()
    {
        has_orphans |= matches!(status, WaitStatus::Signaled(..)) || !guards.contains(&pid);
        guards.retain(|&guard| guard != pid);
    }
    if has_orphans {
        for orphan in descendants(guards) {
            let _ = kill(orphan, Signal::SIGKILL);
        }
    }
}
