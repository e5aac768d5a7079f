//! Ends whatever is left below a guard.

use std::time::{Duration, Instant};

use nix::sys::signal::{Signal, kill, killpg};
use nix::sys::wait::{WaitPidFlag, WaitStatus, waitpid};
use nix::unistd::Pid;

use super::signals::Signals;
use super::table::descendants;

const GLANCE: Duration = Duration::from_millis(20);
/// A process stuck in the kernel, or one of another user's, cannot be waited out.
const GIVE_UP: Duration = Duration::from_secs(10);

/// Makes orphans below this process its children, whatever session they moved to.
/// Only Linux has a way to.
pub fn adopt_orphans() {
    #[cfg(target_os = "linux")]
    let _ = nix::sys::prctl::set_child_subreaper(true);
}

/// Sends TERM, and after `grace` KILL. `group` is the child's process group.
/// Returns whether everything is gone, which in the usual case takes one system call.
pub fn sweep(group: Pid, grace: Duration, signals: &Signals) -> bool {
    if is_clear(group) {
        return true;
    }
    let start = Instant::now();
    let first_seen = descendants(&[]);
    for signal in [Signal::SIGTERM, Signal::SIGCONT] {
        send(signal, group, &first_seen);
    }
    // Without adoption, those whose parent has since died can be found no other way.
    let strays = if cfg!(target_os = "linux") { Vec::new() } else { first_seen };
    while !is_clear(group) || strays.iter().any(|&pid| kill(pid, None).is_ok()) {
        if start.elapsed() > grace + GIVE_UP {
            return false;
        }
        if start.elapsed() >= grace {
            send(Signal::SIGKILL, group, &[descendants(&[]), strays.clone()].concat());
        }
        signals.wait(None, Some(GLANCE));
        signals.take();
    }
    true
}

/// Each process gets the signal once, since many take a second TERM to mean "no clean-up".
fn send(signal: Signal, group: Pid, processes: &[Pid]) {
    let _ = killpg(group, signal);
    for &pid in processes.iter().filter(|&&pid| nix::unistd::getpgid(Some(pid)) != Ok(group)) {
        let _ = kill(pid, signal);
    }
}

fn is_clear(group: Pid) -> bool {
    loop {
        match waitpid(None, Some(WaitPidFlag::WNOHANG)) {
            Ok(WaitStatus::StillAlive) => return false,
            Err(nix::Error::ECHILD) => return cfg!(target_os = "linux") || killpg(group, None).is_err(),
            _ => {}
        }
    }
}
