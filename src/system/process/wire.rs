//! Messages between ralph and its guards: a length, then JSON, with open files attached.

use std::ffi::OsString;
use std::io::{self, IoSlice, IoSliceMut, Read, Write};
use std::os::fd::{AsRawFd, FromRawFd, OwnedFd, RawFd};
use std::os::unix::net::UnixStream;

use nix::errno::Errno;
use nix::fcntl::{FcntlArg, FdFlag, fcntl};
use nix::sys::socket::{ControlMessage, ControlMessageOwned, MsgFlags, recvmsg, sendmsg};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::listening::Port;
use crate::system::sandbox::Plan;

/// As many as Linux allows in one message.
const MOST_FILES: usize = 253;

/// To the fork server, with the new guard's end of a socket.
#[derive(Serialize, Deserialize)]
pub struct NewGuard {
    /// Stay in ralph's session, so as to share its terminal.
    pub interactive: bool,
}

/// To a guard, with the child's standard input, output and error.
#[derive(Serialize, Deserialize)]
pub struct Start {
    pub argv: Vec<String>,
    pub cwd: OsString,
    pub env: Vec<(String, String)>,
    /// Variables of the guard's own that the child does not get.
    pub withheld: Vec<String>,
    pub sandbox: Option<Plan>,
    pub watches_ports: bool,
}

/// To a guard while its child runs. The end of the socket means the same, with less patience.
pub const STOP: [u8; 1] = [0];

/// From a guard, or from its child before that becomes the command.
#[derive(Debug, Serialize, Deserialize)]
pub enum GuardMessage {
    /// With the sockets that listen inside the sandbox.
    Confined,
    /// With the step that the kernel refused. `NotStarted` follows.
    NotConfined(String),
    Listening(Port),
    /// The last, once the child and everything below it are gone.
    Ended(Ending),
}

#[derive(Debug, Serialize, Deserialize)]
pub enum Ending {
    Code(i32),
    Signal(i32),
    /// With the number of the system's error.
    NotStarted(i32),
    Stopped,
}

pub fn send(mut socket: &UnixStream, message: &impl Serialize, files: &[RawFd]) -> io::Result<()> {
    let body = serde_json::to_vec(message)?;
    let frame = [&(body.len() as u32).to_ne_bytes()[..], &body].concat();
    let rights = [ControlMessage::ScmRights(files)];
    let attached = if files.is_empty() { &[][..] } else { &rights };
    let parts = [IoSlice::new(&frame)];
    let sent = retry(|| sendmsg::<()>(socket.as_raw_fd(), &parts, attached, MsgFlags::empty(), None))?;
    socket.write_all(&frame[sent..])
}

pub fn receive<T: DeserializeOwned>(mut socket: &UnixStream) -> io::Result<(T, Vec<OwnedFd>)> {
    let mut length = [0; 4];
    let mut space = nix::cmsg_space!([RawFd; MOST_FILES]);
    let (read, files) = retry(|| {
        let mut parts = [IoSliceMut::new(&mut length)];
        let message = recvmsg::<()>(socket.as_raw_fd(), &mut parts, Some(&mut space), MsgFlags::empty())?;
        let mut files = Vec::new();
        for attached in message.cmsgs()? {
            if let ControlMessageOwned::ScmRights(numbers) = attached {
                // SAFETY: the kernel has just opened these for us, and nothing else knows of them.
                files.extend(numbers.into_iter().map(|number| unsafe { OwnedFd::from_raw_fd(number) }));
            }
        }
        Ok((message.bytes, files))
    })?;
    for file in &files {
        fcntl(file, FcntlArg::F_SETFD(FdFlag::FD_CLOEXEC))?;
    }
    socket.read_exact(&mut length[read..])?;
    let mut body = vec![0; u32::from_ne_bytes(length) as usize];
    socket.read_exact(&mut body)?;
    Ok((serde_json::from_slice(&body)?, files))
}

fn retry<T>(mut call: impl FnMut() -> nix::Result<T>) -> nix::Result<T> {
    loop {
        match call() {
            Err(Errno::EINTR) => {}
            result => return result,
        }
    }
}
