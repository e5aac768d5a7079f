//! A guard runs ralph's commands one at a time, and ends all that each one started.

use std::ffi::OsStr;
use std::io::{self, Read};
use std::os::fd::{AsRawFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Command, ExitStatus};
use std::time::Duration;

use nix::libc;
use nix::sys::signal::{Signal, killpg};
use nix::unistd::{Pid, setsid};

use super::listening::{Port, PortWatch};
use super::signals::Signals;
use super::sweep::{adopt_orphans, sweep};
use super::terminal::Terminal;
use super::wire::{self, Ending, GuardMessage, Start};
use crate::system::sandbox::{self, Plan};

/// From TERM to KILL.
const GRACE: Duration = Duration::from_secs(2);
/// With ralph gone, a new run may be about to use the same files.
const GRACE_UNATTENDED: Duration = Duration::from_millis(100);

/// Returns when ralph has no more use for this guard, or is gone.
pub fn serve(ralph: &UnixStream, interactive: bool) -> io::Result<()> {
    if !interactive {
        // With no terminal, a password prompt fails at once instead of stopping for ever.
        setsid()?;
    }
    adopt_orphans();
    let signals = Signals::catch()?;
    loop {
        let (start, files) = wire::receive::<Start>(ralph)?;
        signals.take();
        let terminal = match files.first() {
            Some(file) if interactive => Some(Terminal::borrow(file)?),
            _ => None,
        };
        let ports = start.watches_ports.then(PortWatch::new);
        let (report, is_clear) = match spawn(start, files, ralph, interactive) {
            Ok(child) => {
                let (report, grace) = attend(child, ralph, &signals, interactive, ports);
                let is_clear = sweep(child, grace, &signals);
                terminal.inspect(|terminal| terminal.give_back(child));
                (report, is_clear)
            }
            Err(error) => {
                terminal.inspect(|terminal| terminal.give_back(Pid::this()));
                (Ending::NotStarted(error.raw_os_error().unwrap_or(libc::EINVAL)), true)
            }
        };
        if !is_clear {
            // The next command must not inherit a process that would not die.
            ralph.shutdown(std::net::Shutdown::Read)?;
        }
        wire::send(ralph, &GuardMessage::Ended(report), &[])?;
    }
}

fn spawn(start: Start, files: Vec<OwnedFd>, ralph: &UnixStream, interactive: bool) -> io::Result<Pid> {
    let (program, args) = start.argv.split_first().ok_or(io::ErrorKind::InvalidInput)?;
    let [stdin, stdout, stderr]: [OwnedFd; 3] = files.try_into().or(Err(io::ErrorKind::InvalidInput))?;
    let mut command = Command::new(program);
    for name in start.withheld {
        command.env_remove(name);
    }
    // Some CLIs believe PWD over the real working directory.
    command.args(args).current_dir(&start.cwd).env("PWD", &start.cwd).envs(start.env);
    command.stdin(stdin).stdout(stdout).stderr(stderr).process_group(0);
    if interactive {
        // SAFETY: `take_foreground` makes only async-signal-safe calls.
        unsafe { command.pre_exec(Terminal::take_foreground) };
    }
    if let Some(plan) = start.sandbox {
        let ralph = ralph.try_clone()?;
        // SAFETY: a guard has one thread, so its child may call anything.
        unsafe { command.pre_exec(move || confine(&plan, &start.cwd, &ralph)) };
    }
    Ok(Pid::from_raw(command.spawn()?.id() as i32))
}

/// Runs in the child. Unless it succeeds, the command does not start.
fn confine(plan: &Plan, cwd: &OsStr, ralph: &UnixStream) -> io::Result<()> {
    match sandbox::enter(plan) {
        Ok(listeners) => {
            let listeners: Vec<_> = listeners.iter().map(AsRawFd::as_raw_fd).collect();
            wire::send(ralph, &GuardMessage::Confined, &listeners)?;
            // The working folder is still the one from before the mounts.
            std::env::set_current_dir(cwd)
        }
        Err(step) => {
            wire::send(ralph, &GuardMessage::NotConfined(step), &[])?;
            Err(io::Error::from_raw_os_error(libc::EPERM))
        }
    }
}

/// Waits until the child ends, signals us, or is no longer wanted.
fn attend(
    child: Pid,
    mut ralph: &UnixStream,
    signals: &Signals,
    interactive: bool,
    mut ports: Option<PortWatch>,
) -> (Ending, Duration) {
    loop {
        let ralph_spoke = signals.wait(Some(ralph), ports.as_ref().map(PortWatch::until_next_look));
        if let Some(port) = ports.as_mut().and_then(PortWatch::look) {
            let _ = wire::send(ralph, &GuardMessage::Listening(port), &[]);
            if let Port::Fixed(_) = port {
                ports = None;
            }
        }
        let sent = signals.take();
        let status = reap(child);
        // A child that signals us and then exits is reported the same way whichever we see first.
        if let Some(signal) = sent.or_else(|| status.and_then(|_| signals.take())) {
            return (Ending::Signal(signal as i32), GRACE);
        }
        match status.map(|status| (status.code(), status.signal())) {
            Some((Some(code), _)) => return (Ending::Code(code), GRACE),
            Some((_, Some(signal))) => return (Ending::Signal(signal), GRACE),
            // No shell would take the terminal back from a suspended child, so Ctrl-Z is undone.
            Some(_) if interactive => drop(killpg(child, Signal::SIGCONT)),
            _ => {}
        }
        if ralph_spoke {
            let is_there = matches!(ralph.read(&mut [0]), Ok(1));
            return (Ending::Stopped, if is_there { GRACE } else { GRACE_UNATTENDED });
        }
    }
}

/// Collects adopted orphans too. This is not nix's `waitpid`, which loses real-time signals.
fn reap(child: Pid) -> Option<ExitStatus> {
    let (mut status, mut found) = (0, None);
    // SAFETY: `status` outlives the call.
    while let pid @ 1.. = unsafe { libc::waitpid(-1, &mut status, libc::WNOHANG | libc::WUNTRACED) } {
        if pid == child.as_raw() {
            found = Some(ExitStatus::from_raw(status));
        }
    }
    found
}
