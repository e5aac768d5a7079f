//! Carries out a plan. All of this runs in the guard's child, which has one thread.

mod init;
mod mounts;

use std::net::{Ipv4Addr, Ipv6Addr, TcpListener, UdpSocket};
use std::os::fd::{AsRawFd, OwnedFd};
use std::{fs, io};

use nix::errno::Errno;
use nix::libc;
use nix::sched::{CloneFlags, unshare};
use nix::unistd::{getegid, geteuid};
use rustix::thread::{CapabilitySet, CapabilitySets, set_capabilities, set_no_new_privs};

use super::plan::Plan;

/// Returns in the process that is to become the command, with the sockets that ralph is to serve.
/// An error says which step the kernel refused.
pub fn enter(plan: &Plan) -> Result<Vec<OwnedFd>, String> {
    let failed = |step: &'static str| move |error: io::Error| format!("cannot {step}: {error}");
    if !plan.is_strict {
        // Root needs no user namespace, in which it would lose its power over other users' files.
        if unshare(CloneFlags::CLONE_NEWNS).is_err() {
            unshare_as_user(CloneFlags::CLONE_NEWNS).map_err(failed("make a user namespace"))?;
        }
        mounts::apply(plan)?;
        return Ok(Vec::new());
    }
    let own = CloneFlags::CLONE_NEWNS | CloneFlags::CLONE_NEWPID | CloneFlags::CLONE_NEWIPC;
    unshare_as_user(own | CloneFlags::CLONE_NEWNET).map_err(failed("make a user namespace"))?;
    let listeners = listen(&plan.ports).map_err(failed("set up a private network"))?;
    let init = init::become_init().map_err(failed("start a process"))?;
    mounts::apply(plan)?;
    init.become_command().map_err(failed("start a process"))?;
    drop_privileges().map_err(failed("give up privileges"))?;
    Ok(listeners)
}

/// The user keeps their own ids.
fn unshare_as_user(namespaces: CloneFlags) -> io::Result<()> {
    let (user, group) = (geteuid(), getegid());
    unshare(namespaces | CloneFlags::CLONE_NEWUSER)?;
    fs::write("/proc/self/setgroups", "deny")?;
    fs::write("/proc/self/uid_map", format!("{user} {user} 1"))?;
    fs::write("/proc/self/gid_map", format!("{group} {group} 1"))
}

fn listen(ports: &[u16]) -> io::Result<Vec<OwnedFd>> {
    raise_loopback()?;
    let mut listeners = Vec::new();
    for &port in ports {
        listeners.push(TcpListener::bind((Ipv4Addr::LOCALHOST, port))?.into());
        // A kernel may have no IPv6.
        listeners.extend(TcpListener::bind((Ipv6Addr::LOCALHOST, port)).map(OwnedFd::from));
    }
    Ok(listeners)
}

fn raise_loopback() -> io::Result<()> {
    let socket = UdpSocket::bind((Ipv4Addr::UNSPECIFIED, 0))?;
    // SAFETY: all zeroes are a valid request.
    let mut request: libc::ifreq = unsafe { std::mem::zeroed() };
    request.ifr_name[..2].copy_from_slice(&b"lo".map(|byte| byte as libc::c_char));
    request.ifr_ifru.ifru_flags = libc::IFF_UP as libc::c_short;
    // SAFETY: the request outlives the call.
    Errno::result(unsafe { libc::ioctl(socket.as_raw_fd(), libc::SIOCSIFFLAGS as _, &request) })?;
    Ok(())
}

/// With no new privileges, not even root gets capabilities back by starting a program.
fn drop_privileges() -> io::Result<()> {
    // SAFETY: a null name asks for a new, empty keyring in place of the session's.
    // It fails only where keyrings cannot be used at all.
    unsafe { libc::syscall(libc::SYS_keyctl, libc::KEYCTL_JOIN_SESSION_KEYRING, std::ptr::null::<u8>()) };
    // A file that ralph itself inherited would be a way out.
    // SAFETY: this only sets a flag on each descriptor.
    Errno::result(unsafe { libc::syscall(libc::SYS_close_range, 3, u32::MAX, libc::CLOSE_RANGE_CLOEXEC) })?;
    set_no_new_privs(true)?;
    let none = CapabilitySet::empty();
    Ok(set_capabilities(None, CapabilitySets { effective: none, permitted: none, inheritable: none })?)
}
